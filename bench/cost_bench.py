"""The recorder's CPU for each sample of real programs, as root. `jvm` and `erlang` have their own."""

import shutil
from contextlib import chdir
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure
from node_bench import TYPESCRIPT
from php_bench import OPCACHE, PHP, RECORDER_CPU, busy_wiki, install_wiki, worker_of
from python_bench import link_packages, python
from recording import IS_ROOT, RUNTIMES, running, warm_microseconds_a_sample
from ruby_bench import DOCUMENTS, ruby


def show_cost(what: str, pid: int, at_most: float = 20) -> None:
    cost = warm_microseconds_a_sample([*RECORDER_CPU, HOTLINE, "record", "--capture=bpf", f"-p{pid}"], pid)
    figure(f"recorder CPU for each sample, {what}", cost, "µs", at_most=at_most)


def run(scratch: Path) -> None:
    if not IS_ROOT:
        raise Skip("it needs root")
    for folder in ("tests/php/programs", "bench/php", "bench/programs", "bench/python", "bench/ruby"):
        shutil.copytree(ROOT / folder, scratch, dirs_exist_ok=True)
    link_packages(scratch)
    programs: dict[str, Command] = {
        "Twig, compiling ever new templates": [*PHP, "twig.php", "60"],
        "SymPy": [*python("3.13"), "algebra.py", "60"],
        "RDoc": [*ruby("3.4"), "rdoc.rb", "60", *(ROOT / "docs" / name for name in DOCUMENTS)],
        "tsc": [RUNTIMES / "nodejs-26/bin/node", "compile.js", TYPESCRIPT, "1000"],
    }
    with chdir(scratch):
        with running([*PHP, "render.php", "1000000"]) as target:
            show_cost("Twig, rendering", target.pid, at_most=6.5)
        for name, command in programs.items():
            with running(command, "ready") as target:
                show_cost(name, target.pid)
        wiki = install_wiki(scratch)
        for name, options, most in (("MediaWiki", OPCACHE, 16), ("MediaWiki without opcache", [], 47.5)):
            with busy_wiki(scratch, wiki, [], options) as master:
                show_cost(name, worker_of(master), at_most=most)
