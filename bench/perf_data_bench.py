"""Reading 1 GB of perf.data with DWARF stacks, beside `perf report` and `samply import`."""

import json
import subprocess
from pathlib import Path

from harness import HOTLINE, figure, measure, output_of, peer, ratio, side_by_side

# Two processes of 3 s at 20 kHz, with perf's default of 8 KB of stack for each sample.
WORKLOAD = """
import ast, json, os, pathlib, time, zlib
child = os.fork()
sources = [path.read_text() for path in sorted(pathlib.Path(os.__file__).parent.glob("*.py"))]
while time.process_time() < 3.05:
    source = sources.pop(0)
    sources.append(source)
    tree = ast.parse(source)
    compile(tree, "", "exec")
    zlib.compress(json.dumps([type(node).__name__ for node in ast.walk(tree)]).encode())
if child:
    os.wait()
"""


def run(scratch: Path) -> None:
    perf = peer("perf")
    data = scratch / "perf.data"
    subprocess.run(
        [
            perf,
            "record",
            "-q",
            "--no-buildid-cache",
            "-e",
            "cpu-clock",
            "-F",
            "20000",
            "-m",
            "4M",
            "--call-graph",
            "dwarf",
            "-o",
            data,
            "/usr/bin/python3",
            "-c",
            WORKLOAD,
        ],
        check=True,
    )
    report = [HOTLINE, "report", "--by", "function", "--json", str(data)]
    totals = json.loads(output_of(report))
    print(f" {data.stat().st_size / 1e9:.2f} GB, {totals['total']} samples of CPython")
    (ours,) = side_by_side(report, runs=3)
    figure("peak memory", ours.peak_mb, "MB", at_most=300)

    # perf at its quickest: it neither looks up inlined functions, as we do, nor builds a call graph.
    theirs = measure([perf, "report", "--stdio", "--no-inline", "-g", "none", "--sort", "sym", "-i", data])
    figure(
        "speed beside perf report --no-inline",
        theirs.seconds / ours.seconds,
        "x",
        at_least=10,
        beside=f"{ours.seconds:.2f} s; perf {theirs.seconds:.2f} s",
    )

    samply = [peer("samply", "SAMPLY"), "import", "--save-only", "-o", str(scratch / "out.json"), str(data)]
    ours, theirs = side_by_side(report, samply, runs=3)
    figure(
        "speed beside samply import, which names nothing",
        theirs.seconds / ours.seconds,
        "x",
        at_least=2,
        beside=f"{ours.seconds:.2f} s; samply {theirs.seconds:.2f} s",
    )
    ratio("CPU time", ours.cpu_seconds, theirs.cpu_seconds, "s", "samply")
