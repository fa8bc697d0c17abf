"""Reading pprof files beside Go's pprof, and a recording's size beside samply's file."""

import gzip
import json
import random
from pathlib import Path

from harness import HOTLINE, ROOT, Command, output_of, peer, ratio, side_by_side

LARGE_PPROF = ROOT.parent / "shared" / "data" / "pprof" / "large.cpu"


def write_stacks(path: Path, count: int) -> None:
    """Random walks through one call graph, which share their outer frames as real stacks do."""
    dice = random.Random(1)
    callees = [[dice.randrange(5000) for _ in range(4)] for _ in range(5000)]
    with path.open("w") as file:
        for _ in range(count):
            stack = [0]
            for depth in range(dice.randrange(10, 40)):
                stack.append(callees[stack[-1]][dice.randrange(4) if dice.random() < depth / 60 else 0])
            names = (f"example.com/pkg{function % 97}.Function{function}" for function in stack)
            print(";".join(names), dice.randrange(1, 9), file=file)


def compare_pprof(what: str, path: Path, pprof: str) -> None:
    ours, theirs = side_by_side([HOTLINE, "report", path], [pprof, "-top", "-symbolize=none", path], runs=3)
    ratio(f"report, {what}", ours.seconds, theirs.seconds, "s", "pprof -top", at_most=0.5)
    ratio("  its memory", ours.peak_mb, theirs.peak_mb, "MB", "pprof -top")


def compare_size(scratch: Path) -> None:
    """Both record the same work at the same rate. samply's file has no names or lines, and ours has."""
    samply = peer("samply", "SAMPLY")
    ours, theirs, perf_data = scratch / "python.hotline", scratch / "samply.json.gz", scratch / "perf.data"
    twice = "import runpy, sys\nfor path in [sys.argv.pop()] * 2: runpy.run_path(path, run_name='__main__')"
    workload: Command = ["--", "/usr/bin/python3", "-c", twice, ROOT / "examples" / "word_count.py"]
    output_of([HOTLINE, "record", "-F", "15000", "-o", ours, *workload])
    output_of(
        [
            peer("perf"),
            "record",
            "-e",
            "cpu-clock",
            "-F",
            "15000",
            "--call-graph",
            "dwarf",
            "-o",
            perf_data,
            *workload,
        ]
    )
    output_of([samply, "import", "--save-only", "-o", theirs, perf_data])
    our_samples = json.loads(output_of([HOTLINE, "report", ours, "--json"]))["total"]
    their_samples = sum(thread["samples"]["length"] for thread in json.load(gzip.open(theirs))["threads"])
    ratio(
        f"bytes for each of {our_samples} samples of CPython",
        ours.stat().st_size / our_samples,
        theirs.stat().st_size / their_samples,
        "B",
        "samply",
        at_most=0.5,
    )


def run(scratch: Path) -> None:
    # The tool itself, so that the go command's own start is not held against it.
    pprof = output_of([peer("go", "GO"), "tool", "-n", "pprof"]).strip()
    for count in (1000, 200_000):
        stacks, profile = scratch / "stacks.txt", scratch / "cpu.pb.gz"
        write_stacks(stacks, count)
        output_of([HOTLINE, "export", stacks, "--format", "pprof", "-o", profile])
        compare_pprof(f"pprof file of {count} stacks", profile, pprof)
    if LARGE_PPROF.exists():
        compare_pprof("pprof's own large.cpu", LARGE_PPROF, pprof)
    compare_size(scratch)
