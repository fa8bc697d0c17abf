"""What `hotline count` costs PHP: CPU time against the plain run, with start-up and writing the result."""

from pathlib import Path

from count_bench import PROGRAMS, compare
from harness import ROOT, peer

SHAPES = ["arithmetic", "recursion", "arrays", "objects", "strings", "routing"]


def run(scratch: Path) -> None:
    scripts: dict[str, list[str | Path]] = {
        "PHP-Parser": [PROGRAMS / "parse.php"],
        "Twig": [PROGRAMS / "render.php"],
        **{name: [ROOT / "bench/php/shapes.php", name] for name in SHAPES},
    }
    for what, script in scripts.items():
        for opcache in [0, 1]:
            command = [peer("php"), f"-dopcache.enable_cli={opcache}", *script]
            compare(f"{what}, {'with' if opcache else 'without'} opcache", command, scratch, 1.2)
