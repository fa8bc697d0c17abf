"""What naming may cost: one binary in a hundred sandboxes, and a debuginfod server that never answers."""

import os
import socket
import subprocess
import time
from pathlib import Path

from harness import HOTLINE, Skip, figure, measure
from recording import compiled


def silent_server(scratch: Path) -> None:
    split = compiled(scratch, "tests/record/programs/split.c")
    subprocess.run(["strip", split], check=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = [
            f"DEBUGINFOD_URLS=http://127.0.0.1:{server.getsockname()[1]}",
            f"DEBUGINFOD_CACHE_PATH={scratch / 'cache'}",
            "no_proxy=*",
        ]
        cost = measure(["env", *settings, HOTLINE, "record", "-o", scratch / "profile", "--", split, "0.1"])
    figure("Record 0.1 s with a silent debuginfod server", cost.seconds, "s", at_most=5)


def sandboxes(scratch: Path) -> None:
    if os.geteuid() != 0:
        raise Skip("sandboxes need root")
    ended = scratch / "ended"
    python = "unshare -m /usr/bin/python3 -c 'sum(i * i for i in range(200000))'"
    loop = f"for i in $(seq 100); do {python}; done; date +%s.%N"
    cost = measure([HOTLINE, "record", "-o", scratch / "profile", "--", "sh", "-c", loop], stdout=ended)
    figure(
        "100 sandboxed Pythons: answer after the exit", time.time() - float(ended.read_text()), "s", at_most=1
    )
    figure("100 sandboxed Pythons: the recorder's memory", cost.peak_mb, "MB", at_most=150)


def run(scratch: Path) -> None:
    silent_server(scratch)
    sandboxes(scratch)
