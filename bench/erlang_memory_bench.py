"""`record --alloc` on Erlang: bytes by process against the VM's own figures, and what that costs."""

import os
import shutil
import statistics
import time
from contextlib import chdir
from pathlib import Path
from unittest import mock

from erlang_bench import DEBIAN, RELEASES
from harness import HOTLINE, ROOT, Command, Skip, figure, output_of
from recording import USERS, cpu_seconds, record_here, report_of, running


def workload(name: str, prefix: Path = DEBIAN) -> Command:
    return [prefix / "bin/erl", "+sbwt", "none", "+sbwtdcpu", "none", "-noshell", "-run", "allocating", name]


def numbers_in(output: str) -> dict[str, int]:
    return {name: int(number) for name, number in map(str.split, output.splitlines())}


def by_task(measure: str) -> dict[str, int]:
    return {row["name"]: row["self"] for row in report_of("--event", measure, "--by", "task")["rows"]}


def shares() -> None:
    for name, user in USERS.items():
        for release in (min(RELEASES), max(RELEASES)):
            truth = numbers_in(record_here(user, "--alloc", "--", *workload("mixed", RELEASES[release])))
            ours = by_task("alloc")
            whole, our_whole = sum(truth.values()), sum(ours.values())
            gaps = {
                task: abs(100 * ours.get(task, 0) / our_whole - 100 * truth[task] / whole) for task in truth
            }
            worst = max(gaps, key=gaps.__getitem__)
            case = f"four at once, OTP {release}, {name}"
            figure(
                f"widest error in a process's share, {case}", gaps[worst], "points", at_most=5, beside=worst
            )
            figure(f"error in the total, {case}", 100 * abs(our_whole / whole - 1), "%", at_most=6)


def cost(program: str, runs: int = 3) -> None:
    """The program times itself, and the ways of running it take turns."""
    alone = []
    times: dict[str, list[int]] = {name: [] for name in USERS}
    errors: dict[str, list[float]] = {name: [] for name in USERS}
    for _ in range(runs):
        alone.append(numbers_in(output_of(workload(program))))
        for name, user in USERS.items():
            said = numbers_in(record_here(user, "--alloc", "--", *workload(program)))
            times[name].append(said["microseconds"])
            errors[name].append(100 * abs(sum(by_task("alloc").values()) / said[program] - 1))
    plain = statistics.median(said["microseconds"] for said in alone)
    beside = f"{1e6 * alone[0]['collections'] / plain:,.0f} collections a second, for {plain / 1e6:.1f} s"
    for name in USERS:
        slowdown = 100 * (statistics.median(times[name]) / plain - 1)
        figure(f"slowdown of the {program}, with time recorded too, {name}", slowdown, "%", beside=beside)
        figure(f"widest error in the total, {program}, {name}", max(errors[name]), "%", at_most=6)


def crowd() -> None:
    seconds = 5
    with running(workload("crowd", RELEASES[max(RELEASES)]), "ready") as node:
        record = ["./hotline", "record", "--alloc", "-p", str(node.pid)]
        record_here([], *record[2:], "-d", "0.1")
        if next(iter(by_task("queue").items())) != ("last", 5000):
            raise SystemExit("the longest queue was not found")
        with running([*record, "-o", "crowd.hotline"]) as recorder:
            time.sleep(3)  # The first sweeps have CPU time to spare.
            before = cpu_seconds(recorder.pid)
            time.sleep(seconds)
            used = cpu_seconds(recorder.pid) - before
    figure("recorder's CPU beside 100,000 processes", 100 * used / seconds, "% of a core", at_most=3)


def run(scratch: Path) -> None:
    if not DEBIAN.exists():
        raise Skip("Erlang is not unpacked; scripts/unpack.sh test bench does that")
    shutil.copy(HOTLINE, scratch / "hotline")  # Where an ordinary user can run it.
    with chdir(scratch), mock.patch.dict(os.environ, HOME=str(scratch)):
        output_of([DEBIAN / "bin/erlc", ROOT / "bench/erlang/allocating.erl"])
        shares()
        cost("compiler")
        cost("loop")
        crowd()
