"""The packed file: its size, its start, a fleet's load pushed from it, and PHP in other systems.
ROOTS names the folders of those systems, such as debootstrap makes, each with a php; that part needs root."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import HOTLINE, ROOT, Skip, figure, output_of, ratio, side_by_side
from jvm_bench import RELEASES, javac_on_java_util
from recording import report_of, running

BUILD = Path(HOTLINE).parent
PACKED = BUILD / "packed/hotline"


def size_and_start(scratch: Path) -> None:
    figure("size of the packed file", PACKED.stat().st_size / 1e6, "MB", at_most=15)
    record = ["record", "-o", scratch / "true.hotline", "--", "true"]
    packed, plain = side_by_side([PACKED, *record], [HOTLINE, *record], runs=21)
    ratio("record -- true", 1e3 * packed.seconds, 1e3 * plain.seconds, "ms", "the plain build", at_most=1)
    ratio("its CPU time", 1e3 * packed.cpu_seconds, 1e3 * plain.cpu_seconds, "ms", "the plain build")


def pushed_javac(scratch: Path) -> None:
    """Two compilers keep two cores busy for one interval of the documented length."""
    javac = javac_on_java_util(RELEASES[-1], scratch)
    if not javac:
        return print(f"  skipped: no JDK {RELEASES[-1]} with src.zip")
    output_of(["cmake", "--build", BUILD, "--target", "serve_ingest"])
    again = [Path(javac[0]).with_name("java"), ROOT / "bench/programs/Recompile.java", *javac[1:]]
    recording = scratch / "javac.hotline"
    with ExitStack() as stack:
        server = stack.enter_context(
            running([BUILD / "tests/serve_ingest"], stdin=subprocess.PIPE, cwd=scratch)
        )
        assert server.stdin and server.stdout
        url = server.stdout.readline().strip()
        pids = ",".join(str(stack.enter_context(running(again)).pid) for _ in range(2))
        output_of([PACKED, "record", "-p", pids, "-d", "15", "-o", recording, "--push", url])
        server.stdin.close()
        if server.wait() != 0:
            raise SystemExit(f"a request was malformed:\n{server.stdout.read()}")
    taken = list(scratch.glob("*-200.pb.gz"))
    recorded = report_of(recording)["total"]
    figure(
        "samples of 15 s of javac that the test server took",
        100 * sum(report_of(part)["total"] for part in taken) / recorded,
        "%",
        at_least=100,
        beside=f"of {recorded}, in {len(taken)} requests",
    )
    figure("requests that it refused", len(list(scratch.glob("*.pb.gz"))) - len(taken), "", at_most=0)


def php_in(root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root / "tmp") as name:
        folder = Path(name)
        for file in (PACKED, ROOT / "tests/php/programs/hot_line.php", ROOT / "tests/php/programs/clock.php"):
            shutil.copy(file, folder)
        inside = ["unshare", "--mount", "--root", root, "--mount-proc", "--wd", f"/tmp/{folder.name}"]
        version = output_of([*inside, "php", "-r", "echo PHP_VERSION;"])
        for command in ("record", "count"):
            output_of([*inside, "./hotline", command, "--", "php", "hot_line.php", "1"])
            stacks = output_of(
                [*inside, "./hotline", "export", "--format", "folded", "--by", "line", "-o", "-"]
            )
            weights = [(stack, int(weight)) for stack, weight in re.findall(r"(.*) (\d+)\n", stacks)]
            hot = sum(weight for stack, weight in weights if "hot_line.php:8" in stack)
            share = 100 * hot / sum(weight for _, weight in weights)
            figure(f"{command}, PHP {version} in {root.name}: the hot line", share, "%", at_least=80)


def run(scratch: Path) -> None:
    if not PACKED.exists():
        raise Skip("run ./dev package first")
    size_and_start(scratch)
    pushed_javac(scratch)
    for root in os.environ.get("ROOTS", "").split():
        php_in(Path(root))
