"""Reading JFR beside the JDK's `jfr view`, and the text of `perf script`; writing the viewers' formats."""

import os
from pathlib import Path

from harness import HOTLINE, ROOT, Skip, figure, measure, output_of, peer, ratio, side_by_side

MEGABYTE = 1_000_000


def repeat_to(size: int, content: bytes, path: Path) -> float:
    """Both formats may be joined with cat. Gives the size in MB."""
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(content)
        return file.tell() / MEGABYTE


def compare_jfr(scratch: Path) -> None:
    jdk = Path(os.environ.get("HOTLINE_RUNTIMES", "/var/tmp/hotline-runtimes")) / "openjdk-21" / "bin"
    if not jdk.exists():
        raise Skip("`jfr view` needs JDK 21; see ./dev runtimes")
    chunk, large = scratch / "javac.jfr", scratch / "large.jfr"
    options = f"filename={chunk},settings=profile,jdk.ExecutionSample#period=1ms"
    sources = sorted(ROOT.glob("tests/hotspot/programs/*.java"))
    output_of([jdk / "javac", f"-J-XX:StartFlightRecording:{options}", "-d", scratch, *sources])
    size = repeat_to(100 * MEGABYTE, chunk.read_bytes(), large)
    ours, theirs = side_by_side(
        [HOTLINE, "report", large], [jdk / "jfr", "view", "hot-methods", large], runs=1
    )
    ratio(
        f"report, {size:.0f} MB of JFR from javac", ours.seconds, theirs.seconds, "s", "jfr view", at_most=0.2
    )
    ratio("  its CPU time", ours.cpu_seconds, theirs.cpu_seconds, "s", "jfr view")
    ratio("  its memory", ours.peak_mb, theirs.peak_mb, "MB", "jfr view")
    for name in ("a.svg", "a.json", "a.speedscope.json"):
        cost = measure([HOTLINE, "export", large, "-o", scratch / name])
        written = (scratch / name).stat().st_size / MEGABYTE
        figure(f"  export -o {name}", cost.cpu_seconds, "s", beside=f"{written:.1f} MB")


def time_perf_script(scratch: Path) -> None:
    data, text = scratch / "perf.data", scratch / "script.txt"
    record = [
        peer("perf"),
        "record",
        "-qN",
        "-e",
        "cpu-clock",
        "-F",
        "2000",
        "--call-graph",
        "dwarf",
        "-o",
        data,
    ]
    output_of([*record, "/usr/bin/python3", ROOT / "examples" / "word_count.py"])
    size = repeat_to(300 * MEGABYTE, output_of(["perf", "script", "--no-inline", "-i", data]).encode(), text)
    (cost,) = side_by_side([HOTLINE, "report", text], runs=3)
    beside = f"{size / cost.cpu_seconds:.0f} MB for each second of CPU"
    figure(f"report, {size:.0f} MB of perf script", size / cost.seconds, "MB/s", at_least=300, beside=beside)


def run(scratch: Path) -> None:
    time_perf_script(scratch)
    compare_jfr(scratch)
