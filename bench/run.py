"""Runs the benchmarks named, or all: each bench/NAME_bench.py has a run(scratch) function."""

import importlib
import sys
import tempfile
from pathlib import Path

from harness import Skip


def main() -> None:
    known = sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    for name in sys.argv[1:] or known:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="hotline-bench-") as scratch:
            Path(scratch).chmod(0o777)
            try:
                importlib.import_module(f"{name}_bench").run(Path(scratch))
            except Skip as reason:
                print(f"  skipped: {reason}")


if __name__ == "__main__":
    main()
