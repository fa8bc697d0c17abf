"""--holders on programs that measure their own waiting, and what locks add to the cost of --wall.

BASELINE may name another build of Hotline, whose cost is then shown beside this one's."""

import os
import time
from pathlib import Path

from harness import HOTLINE, ROOT, Command, figure, output_of, peer
from recording import compiled, cpu_seconds, folded, percent_of, recorders, running

SECONDS = "3"


def show_shares(what: str, recorder: list[str | Path], workload: Command) -> None:
    for_audits, in_all = map(float, output_of([*recorder, "--wall", "--", *workload]).split())
    stacks = folded("--holders", recorder[-1])

    def share(function: str) -> float:
        return percent_of(stacks, lambda frames: any(frame.split(".")[-1] == function for frame in frames))

    truth = 100 * for_audits / in_all
    figure(
        f"{what}: the long section's error",
        abs(share("audit") - truth),
        "points",
        at_most=5,
        beside=f"{share('audit'):.1f}% for {truth:.1f}%; the brief one {share('post'):.1f}%; "
        f"code outside the lock {share('prepare'):.1f}%",
    )


def share_of_a_core(hotline: str, scratch: Path, pid: int) -> float:
    with running([hotline, "record", "--wall", "-o", scratch / "cost.hotline", "-p", str(pid)]) as recorder:
        time.sleep(1.5)
        before = cpu_seconds(recorder.pid)
        time.sleep(2)
        return 100 * (cpu_seconds(recorder.pid) - before) / 2


def show_cost(what: str, scratch: Path, workload: Command, ready: str = "") -> None:
    with running(workload, ready) as target:
        ours = share_of_a_core(HOTLINE, scratch, target.pid)
        baseline = os.environ.get("BASELINE")
        beside = f"baseline {share_of_a_core(baseline, scratch, target.pid):.2g} %" if baseline else ""
    figure(f"recorder's share of a core, {what}", ours, "%", beside=beside)


def run(scratch: Path) -> None:
    sections = compiled(scratch, "tests/record/programs/sections.c")
    sources = [ROOT / "tests/hotspot/programs/Sections.java", ROOT / "bench/programs/IdlePool.java"]
    output_of([peer("javac"), "-d", scratch, *sources])
    java: list[str | Path] = [peer("java"), "-cp", scratch]
    workloads: dict[str, Command] = {
        "mutex": [sections, SECONDS, "3", "300", "spin"],
        "mutex held asleep": [sections, SECONDS, "3", "300", "sleep"],
        "monitor": [*java, "Sections", SECONDS, "3", "300", "spin", "monitor"],
        "ReentrantLock": [*java, "Sections", SECONDS, "3", "300", "spin", "reentrant"],
    }
    for way, recorder in recorders(scratch).items():
        for name, workload in workloads.items() if way != "ptrace" else ():
            show_shares(f"{name}, {way}", recorder, workload)

    sleeper = compiled(scratch, "tests/record/programs/sleeper.c")
    show_cost("2,000 idle threads", scratch, [sleeper, "60", "400", "2000"], "started")
    show_cost("a Java pool of 2,000", scratch, [*java, "IdlePool"], "started")
    show_cost("200 threads on one mutex", scratch, [sections, "60", "200", "300", "sleep"])
