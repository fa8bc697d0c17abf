"""What the benchmarks of `hotline record` share."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import HOTLINE, ROOT, Command, figure, output_of, peer

IS_ROOT = os.geteuid() == 0
AS_ORDINARY_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []
USERS = {"root": [], "ordinary user": AS_ORDINARY_USER} if IS_ROOT else {"ordinary user": []}
RUNTIMES = Path(os.environ.get("HOTLINE_RUNTIMES", "/var/tmp/hotline-runtimes"))
PERF_RECORD = ["record", "--quiet", "--no-bpf-event", "--no-buildid-cache", "-e", "cpu-clock"]

Stacks = list[tuple[list[str], int]]


def compiled(scratch: Path, source: str) -> Path:
    program = scratch / Path(source).stem
    output_of(["gcc", "-O2", "-g", "-pthread", ROOT / source, "-o", program])
    return program


def recorders(scratch: Path) -> dict[str, list[str | Path]]:
    """`hotline record` for each back end, as the user who would get it; each writes scratch/NAME.hotline."""
    # An ordinary user may be unable to reach the checkout.
    record: list[str | Path] = [shutil.copy(HOTLINE, scratch), "record"]
    ways = {
        "bpf": record + ["--capture", "bpf"],
        "perf": [*AS_ORDINARY_USER, *record, "--capture", "perf"],
        "ptrace": [*AS_ORDINARY_USER, *record, "--capture", "ptrace"],
        "denied": [*AS_ORDINARY_USER, compiled(scratch, "bench/programs/without_perf.c"), *record],
    }
    return {
        name: command + ["-o", scratch / f"{name}.hotline"]
        for name, command in ways.items()
        if IS_ROOT or name != "bpf"
    }


@contextmanager
def running(command: Command, ready: str = "", **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Gives a program once it has printed `ready`, and ends it and its children afterwards."""
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0, **options) as process:
        try:
            if ready and not any(ready in line for line in process.stdout or []):
                raise SystemExit(f"{command} did not start")
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            for leftover in (f"/tmp/perf-{process.pid}.map", f"/tmp/jit-{process.pid}.dump"):
                Path(leftover).unlink(missing_ok=True)


def record_here(user: Command, *arguments: str | Path) -> str:
    """With the copy of Hotline in the current folder, which an ordinary user can reach."""
    Path("profile.hotline").unlink(missing_ok=True)
    return output_of([*user, "./hotline", "record", *arguments])


def gaps(*commands: Command, runs: int = 3) -> list[list[float]]:
    """Runs clock-reading loops in turn. For each, the median of every figure on its last line."""
    rounds = [[output_of(command).splitlines()[-1].split() for command in commands] for _ in range(runs)]
    return [[statistics.median(map(float, words)) for words in zip(*same)] for same in zip(*rounds)]


def show_slowdown(what: str, loop: Command, recorder_prefix: Command = (), peer_loop: Command = ()) -> None:
    """The loop prints the percentage of its time that it lost, last. A median gap would not do: an ordinary
    user's sample makes two gaps, of very different lengths. `peer_loop` is the loop under another profiler.
    """
    timer = [*recorder_prefix, peer("perf"), *PERF_RECORD, "-F", "999", "-o", "timer.data", "--", *loop]
    ours = (
        [*user, *recorder_prefix, "./hotline", "record", "-o", f"{name}.hotline", "--", *loop]
        for name, user in USERS.items()
    )
    peers = [peer_loop] if peer_loop else []
    alone, floor, *recorded = (each[-1] for each in gaps(loop, timer, *ours, *peers, runs=5))
    theirs = f"; its own profiler {recorded[-1] - alone:.3g} %" if peer_loop else ""
    for name, lost in zip(USERS, recorded):
        figure(
            f"time taken by default, {what}, {name}",
            lost - alone,
            "%",
            at_most=round(floor - alone + 0.5, 2) if name == "root" else 3,
            beside=f"the bare timer {floor - alone:.3g} %{theirs}",
        )


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def warm_microseconds_a_sample(
    recorder: Command, target: int, rate: int = 999, by_clock: bool = False, warm_up: int = 3
) -> float:
    """A recorder's own CPU time, once warm. Most take samples by the target's CPU time; some by the clock."""

    def readings(pid: int) -> tuple[float, float]:
        return cpu_seconds(pid), time.monotonic() if by_clock else cpu_seconds(target)

    with running(recorder) as process:
        time.sleep(warm_up)
        before = readings(process.pid)
        time.sleep(3)
        after = readings(process.pid)
    return 1e6 * (after[0] - before[0]) / (rate * (after[1] - before[1]))


def report_of(*arguments: str | Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(output_of([HOTLINE, "report", "--json", *arguments]))
    return report


def folded(*options: str | Path) -> Stacks:
    text = output_of([HOTLINE, "export", "--format", "folded", *options])
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return [(stack.split(";"), int(count)) for stack, count in lines]


def percent_of(stacks: Stacks, wanted: Callable[[list[str]], bool]) -> float:
    return 100 * sum(count for frames, count in stacks if wanted(frames)) / sum(count for _, count in stacks)
