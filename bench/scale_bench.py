"""Reading 1,000 rotated files of real programs, and printing a tree of two million nodes."""

import itertools
import os
import subprocess
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Cost, figure, measure
from jvm_bench import javac_on_java_util
from recording import report_of
from view_bench import make_recording

FILES = 1000


def rotated_files(folder: Path, rate: int, command: Command) -> list[Path]:
    """Recording 19 million samples would take too long, so the whole seconds of a short run are repeated."""
    folder.mkdir()
    record = [HOTLINE, "record", "-F", str(rate), "--rotate", "1s", "-o", folder / "run.hotline"]
    subprocess.run([*record, "--", *command], capture_output=True, check=False)
    recorded = sorted(folder.glob("run.*.hotline"))[1:-1]
    if not recorded:
        raise SystemExit(f"recording {command[0]} gave no whole second")
    files = [folder / f"{number:04}.hotline" for number in range(FILES)]
    for file, source in zip(files, itertools.cycle(recorded)):
        os.link(source, file)
    return files


def show(what: str, cost: Cost, seconds: float | None = None, megabytes: float | None = None) -> None:
    figure(what, cost.seconds, "s", at_most=seconds, beside=f"{cost.cpu_seconds:.1f} s of CPU")
    figure("  its memory", cost.peak_mb, "MB", at_most=megabytes)


def first_answer(name: str, files: list[Path]) -> None:
    cost = measure([HOTLINE, "report", *files])
    samples = report_of(*files[: FILES // 10])["total"] * 10
    show(f"report, {FILES} files of {name}, {samples / 1e6:.0f} million samples", cost, 3, 300)


def other_commands(files: list[Path]) -> None:
    summed = [f"report --by {key}" for key in ("own", "line", "thread", "task")]
    summed += ["report --from 1 --to 2", "report --tree", "annotate doDisplay"]
    summed += [f"export --format {form}" for form in ("folded", "pprof", "svg")]
    for command in summed:
        show(f"  {command}", measure([HOTLINE, *command.split(), *files]), 3, 300)
    show("  view, which needs each sample's time", measure([HOTLINE, "view", "-o", "-", *files]))


def run(scratch: Path) -> None:
    tree = make_recording(scratch, "unrelated", 1_000_000)
    for options in ("", " --by line", " --json"):
        cost = measure([HOTLINE, "report", "--tree", "--all", *options.split(), tree])
        show(f"report --tree --all{options}, 2 million nodes", cost, 2, 500)

    twig = f"while php {ROOT / 'bench/programs/render.php'}; do :; done"
    files = rotated_files(scratch / "twig", 19000, ["timeout", "7", "sh", "-c", twig])
    first_answer("Twig", files)
    other_commands(files)
    if javac := javac_on_java_util(21, scratch):
        first_answer("javac", rotated_files(scratch / "javac", 9500, javac))
    else:
        print("  skipped: no JDK 21 with src.zip")
