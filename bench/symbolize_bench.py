"""`hotline symbolize` beside llvm-symbolizer 19, on 100,000 addresses of optimised programs."""

import os
import random
import re
from pathlib import Path

from harness import HOTLINE, Cost, Skip, figure, measure, output_of, peer, ratio, side_by_side

ADDRESSES = 100_000
CPYTHON = Path("/usr/bin/python3").resolve()
CEPH = Path("/usr/lib/x86_64-linux-gnu/ceph/libceph-common.so.2")  # C++, from librados2 and librados2-dbg.

Place = tuple[str, str]


def debug_file(program: Path) -> Path:
    notes = output_of(["readelf", "-n", program]) if program.exists() else ""
    found = re.search(r"Build ID: (..)(\w+)", notes)
    path = Path(f"/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug") if found else None
    if path is None or not path.exists():
        raise Skip(f"{program} or its debug file is not installed")
    return path


def write_addresses(program: Path, count: int, path: Path) -> None:
    text = re.search(r" \.text +PROGBITS +(\w+) \w+ (\w+)", output_of(["readelf", "-SW", program]))
    assert text
    start, size = int(text[1], 16), int(text[2], 16)
    generator = random.Random(1)
    path.write_text("".join(f"{start + generator.randrange(size):#x}\n" for _ in range(count)))


def places(answers: Path) -> list[list[Place]]:
    """For each address, the file's name and the line of every frame."""

    def place(text: str) -> Place:
        path, line = text.split(":")[:2]
        return (os.path.basename(path), line) if line != "0" else ("", "")

    return [
        [place(text) for text in answer.split("\n")[1::2]]
        for answer in answers.read_text().strip().split("\n\n")
    ]


def compare(title: str, program: Path, folder: Path, runs: int, has_targets: bool) -> Cost:
    print(f" {title}: {debug_file(program).stat().st_size / 1e6:.0f} MB of compressed debug information")
    ours = [HOTLINE, "symbolize", "-e", str(program)]
    theirs = [peer("llvm-symbolizer-19"), "--no-debuginfod", "-e", str(program)]
    addresses = folder / "addresses"
    write_addresses(program, ADDRESSES, addresses)
    measure(ours, addresses, folder / "ours")
    measure(theirs, addresses, folder / "theirs")
    # Timed apart from that: storing Ceph's 300 MB of answers would measure the file system.
    us, them = side_by_side(ours, theirs, runs=runs, stdin=addresses)
    figure(
        "speed beside llvm-symbolizer-19",
        them.seconds / us.seconds,
        "x",
        at_least=4 if has_targets else None,
        beside=f"{us.seconds:.3f} s; llvm-symbolizer-19 {them.seconds:.3f} s",
    )
    ratio("CPU time", us.cpu_seconds, them.cpu_seconds, "s", "llvm-symbolizer-19")
    ratio("peak memory", us.peak_mb, them.peak_mb, "MB", "llvm-symbolizer-19", 0.6 if has_targets else None)
    same = sum(a == b for a, b in zip(places(folder / "ours"), places(folder / "theirs"), strict=True))
    figure("addresses with the same file and line in every frame", 100 * same / ADDRESSES, "%", at_least=99)

    write_addresses(program, 1, addresses)
    first, their_first = side_by_side(ours, theirs, runs=runs, stdin=addresses)
    ratio("time to the first answer", first.seconds, their_first.seconds, "s", "llvm-symbolizer-19")
    return us


def run(scratch: Path) -> None:
    small = compare("CPython", CPYTHON, scratch, runs=5, has_targets=True)
    large = compare("Ceph", CEPH, scratch, runs=3, has_targets=False)
    growth = debug_file(CEPH).stat().st_size / debug_file(CPYTHON).stat().st_size
    figure(
        f"our time with {growth:.1f} times the debug information",
        large.seconds / small.seconds,
        "x",
        at_most=round(1.2 * growth, 1),
    )
