"""What the benchmarks of `hotline record` share."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import HOTLINE, ROOT, Command, output_of

IS_ROOT = os.geteuid() == 0
AS_ORDINARY_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []
PERF_RECORD = ["record", "--quiet", "--no-bpf-event", "--no-buildid-cache", "-e", "cpu-clock"]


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
        "ptrace-timer": [*AS_ORDINARY_USER, compiled(scratch, "bench/programs/without_perf.c"), *record],
    }
    return {
        name: command + ["-o", scratch / f"{name}.hotline"]
        for name, command in ways.items()
        if IS_ROOT or name != "bpf"
    }


@contextmanager
def running(command: Command, wait_for_line: bool = False) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            if wait_for_line and process.stdout:
                process.stdout.readline()
            yield process
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def warm_microseconds_a_sample(
    recorder: Command, target: int, rate: int = 999, by_clock: bool = False
) -> float:
    """A recorder's own CPU time, once warm. Most take samples by the target's CPU time; some by the clock."""

    def readings(pid: int) -> tuple[float, float]:
        return cpu_seconds(pid), time.monotonic() if by_clock else cpu_seconds(target)

    with running(recorder) as process:
        time.sleep(1.5)
        before = readings(process.pid)
        time.sleep(3)
        after = readings(process.pid)
    return 1e6 * (after[0] - before[0]) / (rate * (after[1] - before[1]))


def report_of(recording: Path, *options: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(output_of([HOTLINE, "report", recording, "--json", *options]))
    return report
