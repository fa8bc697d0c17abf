"""Each reading command on 100,000 samples, and on ten times the samples, stacks and functions."""

from pathlib import Path

from harness import HOTLINE, Command, figure, output_of, side_by_side
from view_bench import make_recording

FUNCTION = "method17("


def commands_on(recording: Path) -> dict[str, Command]:
    commands: dict[str, Command] = {"report": ["report", recording]}
    keys = [f"--by {key}" for key in ("own", "line", "opcode", "module", "thread")]
    for options in (*keys, "--json", "--tree", "--tree --json", f"--callers {FUNCTION}"):
        commands[f"report {options}"] = ["report", recording, *options.split()]
    for form in ("folded", "pprof", "callgrind"):
        commands[f"export --format {form}"] = ["export", recording, "--format", form]
    pprof = recording.with_suffix(".pb.gz")
    output_of([HOTLINE, "export", recording, "--format", "pprof", "-o", pprof])
    return commands | {
        "report of a pprof file": ["report", pprof],
        "report of two files": ["report", recording, recording],
        "annotate": ["annotate", FUNCTION, recording],
        "view": ["view", recording, "-o", "-"],
        "diff": ["diff", recording, recording],
        "dump": ["dump", recording],
    }


def run(scratch: Path) -> None:
    small, large = (commands_on(make_recording(scratch, "branching", size)) for size in (100_000, 1_000_000))
    for name in small:
        less, more = side_by_side([HOTLINE, *small[name]], [HOTLINE, *large[name]], runs=3)
        beside = f"{less.cpu_seconds:.3f} s; {more.cpu_seconds:.3f} s and {more.peak_mb:.0f} MB"
        figure(name, more.cpu_seconds / less.cpu_seconds, "x", at_most=12, beside=beside)
