"""What the benchmarks share: running commands side by side, and printing figures beside their targets."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOTLINE = os.environ.get("HOTLINE", str(ROOT / "build" / "hotline"))

Command = Sequence[str | Path]


class Skip(Exception):
    """A peer or a workload is missing."""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def peer(name: str, variable: str = "") -> str:
    """Finds a program through an environment variable, or on PATH."""
    found = os.environ.get(variable) or shutil.which(name)
    if not found:
        raise Skip(f"{name} is not on PATH" + (f", and {variable} is not set" if variable else ""))
    return found


def measure(command: Command, stdin: Path | None = None, stdout: Path | None = None) -> Cost:
    """Runs a command once. Its cost includes the children that it waited for."""
    with open(stdin or os.devnull) as source, open(stdout or os.devnull, "w") as sink, tempfile.TemporaryFile(
        "w+"
    ) as errors, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        # Our own memory would count towards a direct child's peak.
        timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command]
        process = subprocess.Popen(timed, stdin=source, stdout=sink, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def side_by_side(*commands: Command, runs: int = 5, stdin: Path | None = None) -> list[Cost]:
    """The median cost of each command. They take turns, so that noise falls on all alike."""
    rounds = [[measure(command, stdin) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
            statistics.median(cost.peak_mb for cost in costs),
        )
        for costs in zip(*rounds)
    ]


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def figure(
    what: str,
    value: float,
    unit: str,
    at_most: float | None = None,
    at_least: float | None = None,
    beside: str = "",
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {what:<58} {value:>9.4g} {unit:<7} {verdict:<24} {beside}".rstrip(), flush=True)


def ratio(
    what: str, ours: float, theirs: float, unit: str, peer_name: str, at_most: float | None = None
) -> None:
    """Prints our cost as a multiple of the peer's."""
    figure(what, ours / theirs, "x", at_most, beside=f"{ours:.4g} {unit}; {peer_name} {theirs:.4g} {unit}")
