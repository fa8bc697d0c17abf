"""What a default recording takes from a loop under 60 frames. `pause` and `erlang` have their own."""

import shutil
from contextlib import chdir
from pathlib import Path

from go_bench import built
from harness import HOTLINE, ROOT
from php_bench import PHP, RECORDER_CPU
from python_bench import PYTHON_CPU, python
from recording import RUNTIMES, show_slowdown
from ruby_bench import ruby


def run(scratch: Path) -> None:
    shutil.copy(HOTLINE, scratch / "hotline")  # Where an ordinary user can run it.
    for file in (ROOT / "bench").glob("*/pause.*"):
        shutil.copy(file, scratch)
    node = [*PYTHON_CPU, RUNTIMES / "nodejs-26/bin/node"]
    with chdir(scratch):
        show_slowdown("Python 3.13", [*python("3.13"), "pause.py", "60"], RECORDER_CPU)
        show_slowdown("Python 3.11, 20 frames", [*python("3.11"), "pause.py", "20"], RECORDER_CPU)
        show_slowdown("PHP", [*PHP, "pause.php"], RECORDER_CPU)
        show_slowdown("Ruby", [*ruby("3.1"), "--disable-gems", "pause.rb"], RECORDER_CPU)
        show_slowdown("Node", [*node, "pause.js"], RECORDER_CPU, [*node, "--cpu-prof", "pause.js"])
        go = [built(scratch, "pause"), "0.7"]
        show_slowdown("Go", go, peer_loop=[*go, "pprof"])
