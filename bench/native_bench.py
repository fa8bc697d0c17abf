"""From starting a native program to its hottest lines, beside perf."""

import subprocess
import time
from pathlib import Path

from harness import HOTLINE, ROOT, figure, measure, output_of, peer, ratio, side_by_side
from recording import PERF_RECORD, folded, percent_of, recorders, report_of

PYTHON = "/usr/bin/python3"
CUTS = ("[truncated", "[unknown: C frames")
WORD_COUNT = (ROOT / "examples/word_count.py").read_text()
FIXED_WORK = (
    "import argparse\ntext = open(argparse.__file__).read()\nfor _ in range(70): compile(text, '', 'exec')"
)
# The workload's last words are its own CPU time, so that the rest is the profiler's.
OWN_CPU = "\nprint(__import__('time').process_time())"


def against_perf(scratch: Path, what: str, command: list[str | Path]) -> None:
    recording, data, printed = scratch / "profile.hotline", scratch / "perf.data", scratch / "printed"

    def profiler_cpu(*recorder: str | Path) -> float:
        total = measure([*recorder, "--", *command], stdout=printed).cpu_seconds
        return total - float(printed.read_text().split()[-1])

    ours = profiler_cpu(HOTLINE, "record", "-o", recording)
    ours += measure([HOTLINE, "report", recording, "--by", "line", "--vm-frames"]).seconds
    theirs = profiler_cpu(peer("perf"), *PERF_RECORD, "-F", "999", "--call-graph", "dwarf", "-o", data)
    # By the clock: perf script does not wait for its addr2line processes, so their CPU time is not its own.
    theirs += measure(["perf", "script", "-i", data, "--inline", "-F", "ip,sym,srcline"]).seconds
    ratio(f"cost to record and report by line, {what}", ours, theirs, "s", "perf", at_most=0.1)
    ratio(
        "size of the file",
        recording.stat().st_size / 1e6,
        data.stat().st_size / 1e6,
        "MB",
        "perf",
        at_most=0.01,
    )


def completeness(scratch: Path) -> None:
    for name, recorder in recorders(scratch).items():
        output_of(
            [
                *recorder,
                "--",
                PYTHON,
                "-c",
                "import os\nchild = os.fork()\n" + WORD_COUNT + "if child: os.wait()",
            ]
        )
        report = report_of(scratch / f"{name}.hotline")
        # Python's own frames go on past a cut in its C frames.
        stacks = folded("--vm-frames", scratch / f"{name}.hotline")
        cut = percent_of(stacks, lambda frames: any(each.startswith(CUTS) for each in frames))
        figure(
            f"complete stacks of CPython on two busy cores, {name}",
            100 - cut,
            "%",
            at_least=99.9,
            beside=f"{report['total']} samples, {report['lost']} lost",
        )


def start_and_end(scratch: Path) -> None:
    record = [HOTLINE, "record", "-o", scratch / "profile.hotline", "--"]
    ours, theirs = side_by_side(
        [*record, "true"],
        [peer("perf"), "record", "--no-bpf-event", "-o", scratch / "perf.data", "--", "true"],
        runs=21,
    )
    ratio("record -- true", 1e3 * ours.seconds, 1e3 * theirs.seconds, "ms", "perf", at_most=0.5)
    figure("the same", 1e3 * ours.seconds, "ms", at_most=100)

    ten_seconds = (
        WORD_COUNT.replace("< 3", "< 10") + "print(time.monotonic(), flush=True)\n__import__('os')._exit(0)"
    )
    done = subprocess.run([*record, PYTHON, "-c", ten_seconds], check=True, capture_output=True, text=True)
    figure(
        "from CPython's exit to the answer, after 10 s",
        time.monotonic() - float(done.stdout.split()[-1]),
        "s",
        at_most=0.3,
    )


def slowdown(scratch: Path) -> None:
    timed = [
        PYTHON,
        "-c",
        f"import time\nstart = time.monotonic()\n{FIXED_WORK}\nprint(time.monotonic() - start)",
    ]
    ways = recorders(scratch)
    commands = [timed, *([*recorder, "--", *timed] for recorder in ways.values())]
    # Noise only ever adds time, so the fastest run of each is the fairest.
    alone, *recorded = map(min, zip(*([float(output_of(command)) for command in commands] for _ in range(7))))
    for name, seconds in zip(ways, recorded):
        figure(
            f"slowdown of CPython at 999 Hz, {name}",
            100 * (seconds / alone - 1),
            "%",
            at_most=1 if name == "bpf" else 3,
        )


def run(scratch: Path) -> None:
    start_and_end(scratch)
    completeness(scratch)
    slowdown(scratch)
    against_perf(scratch, "CPython", [PYTHON, "-c", WORD_COUNT + OWN_CPU])
    # A large C++ program with debug information: Hotline itself, naming the addresses of CPython.
    addresses = scratch / "addresses"
    addresses.write_text("".join(f"{address:x}\n" for address in range(0x420000, 0x6A0000, 4)))
    script = (
        "import os\nfor _ in range(3): "
        f"os.system('{HOTLINE} symbolize -e {PYTHON} <{addresses} >/dev/null')\n"
        "print(sum(os.times()[:4]))"
    )
    against_perf(scratch, "C++", [PYTHON, "-c", script])
