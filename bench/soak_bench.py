"""Twenty minutes beside a recompiling JVM and 10,000 short processes. SOAK_MINUTES changes the length."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import HOTLINE, ROOT, figure, output_of, peer
from recording import compiled, running

SECONDS = int(60 * float(os.environ.get("SOAK_MINUTES", "20")))
PROCESSES = 10_000


def footprint(pid: int) -> tuple[float, int]:
    """Resident megabytes, mapped files and rings included, and open descriptors."""
    resident = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return int(resident) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def run(scratch: Path) -> None:
    programs = ROOT / "tests/hotspot/programs"
    output_of([peer("javac"), "-d", scratch, programs / "Churn.java", programs / "Work.java"])
    child = compiled(scratch, "tests/record/programs/lifetimes.c")
    # The shell starts a short process for each line that it is sent.
    script = (
        f"java -XX:ReservedCodeCacheSize=8m -Xmx64m -XX:+UseSerialGC -cp {scratch} "
        f"Churn {1000 * SECONDS + 60_000} & "
        f"while read -r _; do {child} child; done; kill $!"
    )
    with subprocess.Popen(
        ["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0
    ) as service, running(
        [
            HOTLINE,
            "record",
            "-o",
            scratch / "soak.hotline",
            "--rotate",
            f"{max(SECONDS // 20, 1)}s",
            "--keep",
            "3",
            "-p",
            str(service.pid),
        ]
    ) as recorder:
        assert service.stdin
        readings = []
        start = time.monotonic()
        for started in range(1, PROCESSES + 1):
            service.stdin.write(b"\n")
            time.sleep(max(0, start + SECONDS * started / PROCESSES - time.monotonic()))
            if started % 10 == 0:
                readings.append(footprint(recorder.pid))
        service.stdin.close()

    # The first quarter is warm-up.
    megabytes, descriptors = zip(*readings)
    quarter = len(readings) // 4
    early, late = slice(quarter, 2 * quarter), slice(3 * quarter, None)
    figure(f"the recorder's peak memory in {SECONDS / 60:g} minutes", max(megabytes), "MB", at_most=150)
    figure(
        "growth from the second quarter to the last",
        100 * (max(megabytes[late]) / max(megabytes[early]) - 1),
        "%",
        at_most=2,
        beside=f"{max(megabytes[early]):.1f} MB, then {max(megabytes[late]):.1f} MB",
    )
    figure(
        "descriptors gained meanwhile",
        statistics.median(descriptors[late]) - statistics.median(descriptors[early]),
        "",
        at_most=0,
        beside=f"{max(descriptors)} at most",
    )
    figure("files kept", len(list(scratch.glob("soak.*.hotline"))), "", at_most=3)
