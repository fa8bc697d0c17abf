"""`record --alloc` on PHP: known splits of the heap at its peak, a planted leak, and what it costs."""

import os
import shutil
import statistics
import subprocess
from collections import Counter
from pathlib import Path

from harness import HOTLINE, ROOT, Command, figure, output_of, peer
from recording import RUNTIMES, USERS, folded, record_here

KEPT = ["strings=35", "objects=25", "buffers=20", "text=10", "lines=10"]
FREED = ["freed_block=30", "freed_buffers=30", "freed_rows=20", "temporaries=10"]
# It prints its own time, which leaves out the recorder's start and its report.
CLOCK = """<?php $began = hrtime(true);
register_shutdown_function(fn() => print("\\n" . (hrtime(true) - $began) . ' ' . memory_get_peak_usage()));"""


def live_by_step() -> Counter[str]:
    steps: Counter[str] = Counter()
    for frames, size in folded("--event", "live"):
        steps[frames[1] if frames[0] == "memory.php" and len(frames) > 1 else frames[0]] += size
    return steps


def errors_of(user: Command, php: str | Path, *steps: str) -> tuple[float, float]:
    """The widest error in a step's share, in points, and that of the total, in percent."""
    printed = record_here(user, "--alloc", "--", php, "-n", "memory.php", *steps).splitlines()[1:]
    truth = {name: int(size) for name, size in map(str.split, printed)}
    peak, live = truth.pop("peak"), live_by_step()
    gap = max(abs(live[name] / live.total() - size / peak) for name, size in truth.items())
    return 100 * gap, 100 * abs(live.total() / peak - 1)


def known_splits(name: str, user: Command) -> None:
    versions = [Path(peer("php8.2")), *sorted(RUNTIMES.glob("php-*/bin/php"))]
    errors = {php: errors_of(user, php, "60", *FREED, *KEPT) for php in versions}
    for index, (what, unit, target) in enumerate([("a line's share", "points", 5), ("the total", "%", 6)]):
        error, php = max((both[index], php) for php, both in errors.items())
        figure(f"widest error in {what}, {name}", error, unit, at_most=target, beside=str(php))
    gap, _ = errors_of(user, "php8.2", "40", "strings=30", "leak=70")
    figure(f"error in a leak among 200 times its number, {name}", gap, "points", at_most=5)
    dying = [*user, "./hotline", "record", "--alloc", "--", "php8.2", "-n", "memory.php"]
    Path("profile.hotline").unlink()
    subprocess.run([*dying, "100", "strings=30", "objects=500"], capture_output=True)
    figure(f"part of memory_limit explained at death, {name}", live_by_step().total() / 2**27 * 100, "%")


def slowdown(what: str, user: Command, script: Command, at_most: float | None) -> None:
    php = ["php8.2", "-dauto_prepend_file=clock.php", *script]
    rounds = [(output_of(php), record_here(user, "--alloc", "--", *php)) for _ in range(3)]
    plain, recorded = (statistics.median(int(run.split()[-2]) for run in runs) for runs in zip(*rounds))
    live = live_by_step()
    named = sum(size for step, size in live.items() if not step.startswith("[not sampled"))
    peak = int(rounds[-1][1].split()[-1])
    beside = (
        f"of {plain / 1e9:.2f} s; live is {live.total() / peak:.1%} of the peak, {named / peak:.0%} on lines"
    )
    figure(f"slowdown of {what}", 100 * (recorded / plain - 1), "%", at_most=at_most, beside=beside)


def run(scratch: Path) -> None:
    os.chdir(scratch)
    for file in HOTLINE, ROOT / "tests/php/programs/memory.php", ROOT / "bench/programs/parse.php":
        shutil.copy(file, scratch)
    Path("clock.php").write_text(CLOCK)
    for name, user in USERS.items():
        known_splits(name, user)
        slowdown(f"PHP-Parser, {name}", user, ["parse.php"], 10 if name == "root" else None)
        slowdown(f"8 KB temporaries, {name}", user, ["memory.php", "300", "temporaries"], None)
        slowdown(f"filling 100 MB, {name}", user, ["memory.php", "100", *KEPT], None)
