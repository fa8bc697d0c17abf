"""A million samples over 100,000 stacks: the report beside Go's pprof, and the page beside speedscope."""

import json
from pathlib import Path

from harness import HOTLINE, ROOT, figure, measure, output_of, peer, ratio, side_by_side

BUILD = Path(HOTLINE).parent


def make_recording(scratch: Path, shape: str, samples: int) -> Path:
    recording = scratch / f"{shape}-{samples}.hotline"
    output_of(["cmake", "--build", BUILD, "--target", "large_profile"])
    output_of([BUILD / "tests" / "large_profile", recording, shape, str(samples)])
    return recording


def compare_report(recording: Path) -> None:
    # The export has one entry for each stack, so pprof reads a tenth of the samples that we do.
    exported = recording.with_suffix(".pb.gz")
    output_of([HOTLINE, "export", recording, "--format", "pprof", "-o", exported])
    pprof = output_of([peer("go", "GO"), "tool", "-n", "pprof"]).strip()
    ours, same_file, theirs = side_by_side(
        [HOTLINE, "report", recording],
        [HOTLINE, "report", exported],
        [pprof, "-top", "-symbolize=none", exported],
        runs=1,
    )
    ratio("  report of the recording", ours.seconds, theirs.seconds, "s", "pprof -top", at_most=0.5)
    ratio("  report of pprof's file", same_file.seconds, theirs.seconds, "s", "pprof -top", at_most=0.5)


def compare_page(recording: Path) -> None:
    page, folded = recording.with_suffix(".html"), recording.with_suffix(".txt")
    figure("  writing the page", measure([HOTLINE, "view", recording, "-o", page]).seconds, "s")
    figure("  its size", page.stat().st_size / 1e6, "MB", at_most=10)
    output_of([HOTLINE, "export", recording, "--format", "folded", "-o", folded])
    peer("chromium", "CHROMIUM")
    timer = [ROOT / "tests/web/run.sh", ROOT / "web/tests/view_timing.ts"]
    times = json.loads(output_of([*timer, page, folded]))
    ratio("  opening it, until drawn", times["draw"], times["speedscope"], "ms", "speedscope", at_most=0.5)
    figure(f"  the slowest of {len(times['zooms'])} zooms", max(times["zooms"]), "ms", at_most=100)


def run(scratch: Path) -> None:
    for shape in ("branching", "unrelated"):
        print(f"  {shape} stacks", flush=True)
        recording = make_recording(scratch, shape, 1_000_000)
        compare_report(recording)
        compare_page(recording)
