"""What `hotline count` costs Python, beside its tracing tools: CPU time against the plain run."""

import os
import subprocess
from pathlib import Path

from count_bench import PROGRAMS, RUNS, compare
from harness import Skip, ratio, side_by_side

PYTHON = os.environ.get("HOTLINE_BENCH_PYTHON", "/usr/bin/python3")


def has(module: str) -> bool:
    return subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode == 0


def run(scratch: Path) -> None:
    if not has("sympy"):
        raise Skip("SymPy is missing; install python3-sympy")
    script = PROGRAMS / "counted_python.py"
    peers = {
        "coverage": ["run", f"--data-file={scratch}/coverage", "--pylib"],
        "cProfile": ["-o", scratch / "profile"],
        "line_profiler": None,
    }
    for what, workload in [("A tight loop", "loop"), ("SymPy", "sympy"), ("Recursive Fibonacci", "calls")]:
        is_target = workload != "calls"
        plain = compare(what, [PYTHON, script, workload], scratch, 1.3 if is_target else None)
        for name in filter(has, peers if is_target else []):
            command = [PYTHON, "-m", name, *peers[name]] if peers[name] else [PYTHON, PROGRAMS / "by_line.py"]
            [theirs] = side_by_side([*command, script, workload], runs=RUNS)
            ratio(f"  {name}", theirs.cpu_seconds, plain, "s", "plain")
