"""Faults at random moments, overload and idle threads: what an operator would fear."""

import os
import random
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

from harness import HOTLINE, figure, output_of
from recording import AS_ORDINARY_USER, compiled, cpu_seconds, recorders, report_of, running

RUNS = int(os.environ.get("FAULT_RUNS", "200"))
FAULTS = ["recorder killed", "target killed", "exec", "disk full"]


def is_making_progress(pid: int) -> bool:
    for _ in range(100):
        before = cpu_seconds(pid)
        time.sleep(0.02)
        states = {path.read_text().rsplit(") ")[1][0] for path in Path(f"/proc/{pid}/task").glob("*/stat")}
        if cpu_seconds(pid) > before and not states & set("tTZ"):
            return True
    return False


def recorded_seconds(recording: Path) -> float | None:
    """Up to the last sample; None if the file cannot be read."""
    dump = subprocess.run([HOTLINE, "dump", recording], capture_output=True, text=True)
    times = re.findall(r"^sample time=([\d.]+)", dump.stdout, re.MULTILINE)
    return max(map(float, times), default=0.0) if dump.returncode == 0 else None


def run_with_fault(
    recorder: list[str | Path], split: Path, fault: str, dice: random.Random
) -> tuple[bool, float | None]:
    """Whether the target came to no harm, and the seconds lost from the recording's end."""
    # Most runs are short, to be many; some are long enough to have a second to lose.
    moment = dice.uniform(0, 2.5 if dice.random() < 0.1 else 0.25)
    room = dice.randrange(20, 3000) if fault == "disk full" else resource.RLIM_INFINITY
    script = (
        f"trap 'exec {split} 60 2' USR1; echo started; while :; do :; done"
        if fault == "exec"
        else f"exec {split} 60 2"
    )
    with running([*AS_ORDINARY_USER, "sh", "-c", script], ready="started") as target, subprocess.Popen(
        [*recorder, "-p", str(target.pid)],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    ) as process:
        assert process.stderr and b"recording with" in process.stderr.readline()
        start = time.monotonic()
        time.sleep(moment)
        if fault == "exec":
            target.send_signal(signal.SIGUSR1)
            time.sleep(dice.uniform(0, 0.01))
        if fault == "target killed":
            target.kill()
        else:
            process.send_signal(signal.SIGKILL if fault == "recorder killed" else signal.SIGINT)
        ran = time.monotonic() - start
        process.communicate(timeout=20)
        unharmed = (
            target.wait(20) == -signal.SIGKILL if fault == "target killed" else is_making_progress(target.pid)
        )
    seconds = recorded_seconds(Path(recorder[-1]))
    return unharmed, None if seconds is None else 0 if fault == "disk full" else ran - seconds


def faults(scratch: Path, split: Path) -> None:
    dice = random.Random(1)
    for name, recorder in recorders(scratch).items():
        outcomes = [run_with_fault(recorder, split, FAULTS[run % len(FAULTS)], dice) for run in range(RUNS)]
        figure(
            f"targets harmed or left stopped in {RUNS} faults, {name}",
            sum(not ok for ok, _ in outcomes),
            "",
            at_most=0,
        )
        figure("files that cannot be read", sum(lost is None for _, lost in outcomes), "", at_most=0)
        figure("most lost from a recording's end", max(lost or 0 for _, lost in outcomes), "s", at_most=1)


def overload(scratch: Path, split: Path) -> None:
    for name, recorder in recorders(scratch).items():
        for rate in 20000, 999:
            output_of([*recorder, "-F", str(rate), "--", split, "0.1", "64"])
            report = report_of(scratch / f"{name}.hotline")
            dump = output_of([HOTLINE, "dump", scratch / f"{name}.hotline"])
            implied = float(re.findall(r"cpu_time=([\d.]+)", dump)[-1]) * rate
            figure(
                f"64 threads at {rate} Hz, unaccounted for, {name}",
                abs(100 * (report["total"] + report["lost"]) / implied - 100),
                "%",
                at_most=2,
            )
            figure(
                "lost",
                100 * report["lost"] / implied,
                "%",
                at_most=1 if (name, rate) == ("bpf", 999) else None,
            )


def idle_threads(scratch: Path) -> None:
    sleeper = compiled(scratch, "tests/record/programs/sleeper.c")
    ways = recorders(scratch)
    for name in ways.keys() & {"bpf", "perf"}:
        costs = []
        for threads in "0", "1000":
            with running(
                [*AS_ORDINARY_USER, sleeper, "60", "10000", threads], ready="started"
            ) as target, running([*ways[name], "--wall", "-p", str(target.pid)]) as recorder:
                time.sleep(1.5)
                before = cpu_seconds(recorder.pid)
                time.sleep(3)
                costs.append(100 * (cpu_seconds(recorder.pid) - before) / 3)
        figure(
            f"--wall: 1,000 idle threads add, {name}",
            costs[1] - costs[0],
            "% CPU",
            beside=f"to {costs[0]:.2g}% without",
        )


def run(scratch: Path) -> None:
    split = compiled(scratch, "tests/record/programs/split.c")
    idle_threads(scratch)
    overload(scratch, split)
    faults(scratch, split)
