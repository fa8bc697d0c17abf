"""`record --alloc` on malloc: how right its bytes are, and what it costs beside heaptrack."""

import shutil
import statistics
from pathlib import Path

from harness import ROOT, Command, figure, measure, output_of, peer
from recording import compiled, folded, percent_of, recorders

PYTHON = "/usr/bin/python3"
RUNS = 5


def show_errors(name: str, recorder: Command, workload: Command, shares: dict[str, int], ours: str) -> None:
    """`shares` are by function. `ours` is the function beneath which they add up, if more is allocated."""
    splits, totals, leaks, leak_is_first = [], [], [], 0
    for _ in range(RUNS):
        _, allocated, _, leaked = output_of([*recorder, "--alloc", "--", *workload]).split()
        everything = folded("--event", "alloc", recorder[-1])
        known = [(frames, size) for frames, size in everything if frames[-1] in shares]
        splits.append(max(abs(percent_of(known, lambda f: f[-1] == each) - shares[each]) for each in shares))
        totals.append(abs(sum(size for frames, size in everything if ours in frames) / int(allocated) - 1))
        live = folded("--event", "live", recorder[-1])
        leak_is_first += max(live, key=lambda stack: stack[1])[0][-1] == "leak"
        leaks.append(abs(sum(size for frames, size in live if "leak" in frames[-1]) / int(leaked) - 1))
    figure(f"{name}: widest error of a share", max(splits), "points", at_most=5)
    figure(f"{name}: error of the total", 100 * max(totals), "%", at_most=6)
    beside = f"its size is off by {100 * statistics.median(leaks):.2g}%"
    figure(f"{name}: the leak is first in live", leak_is_first, "runs", at_least=RUNS, beside=beside)


def own_seconds(command: Command) -> float:
    return float(next(line for line in output_of(command).splitlines() if line.startswith("took")).split()[1])


def show_slowdown(
    name: str, workload: Command, ways: dict[str, list[str | Path]], scratch: Path, at_most: float | None
) -> None:
    commands = [workload, *([*recorder, "--alloc", "--", *workload] for recorder in ways.values())]
    rounds = [[own_seconds(command) for command in commands] for _ in range(RUNS)]
    plain, *recorded = (statistics.median(times) for times in zip(*rounds))
    # With its helper processes, and a tenth of the work, which it does at a steady rate.
    tenth = [*workload[:-1], str(int(str(workload[-1])) // 10)]
    theirs = (
        measure([peer("heaptrack"), "-o", scratch / "heap", *tenth]).cpu_seconds / measure(tenth).cpu_seconds
    )
    for way, seconds in zip(ways, recorded):
        beside = f"of {plain:.2g} s; heaptrack takes {theirs:.2g} times the CPU"
        figure(f"slowdown of {name}, {way}", 100 * (seconds / plain - 1), "%", at_most, beside=beside)


def run(scratch: Path) -> None:
    ways = {name: command for name, command in recorders(scratch).items() if name in ("bpf", "denied")}
    native = compiled(scratch, "tests/memory/programs/known_bytes.c")
    script = shutil.copy(ROOT / "tests/memory/programs/known_bytes.py", scratch)
    for way, recorder in ways.items():
        for megabytes in ("30", "1000"):
            shares = {"small": 40, "zeroed": 20, "large": 30, "leak": 10}
            show_errors(f"C, {megabytes} MB, {way}", recorder, [native, megabytes], shares, "main")
        shares = {"small": 40, "large": 30, "leak": 20, "leak_large": 10}
        show_errors(f"Python, 50 MB, {way}", recorder, [PYTHON, script, "50"], shares, "take_steps")

    allocating = scratch / "allocating"
    output_of(["g++", "-O2", "-g", ROOT / "bench/programs/allocating.cpp", "-o", allocating])
    documents = shutil.copy(ROOT / "bench/python/documents.py", scratch)
    show_slowdown("C++ maps of strings", [allocating, "index", "1200"], ways, scratch, 5)
    show_slowdown("a loop of malloc and free", [allocating, "bare", "800"], ways, scratch, None)
    show_slowdown("Python's JSON", [PYTHON, documents, "150"], ways, scratch, None)
