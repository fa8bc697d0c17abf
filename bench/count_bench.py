"""What `hotline count` costs: CPU time against the plain run, with start-up and the writing of the result."""

import os
import re
import zipfile
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, output_of, peer, ratio, side_by_side

PROGRAMS = ROOT / "bench" / "programs"
JACOCO = Path("/usr/share/java/org.jacoco.agent.jar")
RUNS = int(os.environ.get("HOTLINE_BENCH_RUNS", "1"))


def compare(what: str, command: Command, scratch: Path, at_most: float | None) -> float:
    counted = [HOTLINE, "count", "-o", scratch / "count.hotline", "--", *command]
    plain, ours = side_by_side(command, counted, runs=RUNS)
    ratio(what, ours.cpu_seconds, plain.cpu_seconds, "s", "plain", at_most)
    return plain.cpu_seconds


def numeric(scratch: Path) -> None:
    output_of([peer("javac"), "-d", scratch, PROGRAMS / "Numeric.java"])
    java = [peer("java"), "-cp", scratch, "Numeric"]
    for kernel in ["matrix", "sieve", "collatz", "fibonacci", "bodies", "sorting"]:
        compare(f"Java, {kernel}", [*java, kernel], scratch, 1.7)
    for kernel in ["bodies", "fibonacci"]:
        compare(f"Java, {kernel}, outside the main thread", [*java, kernel, "worker"], scratch, 1.7)


def javac(scratch: Path) -> None:
    archive = Path(peer("javac")).resolve().parent.parent / "lib" / "src.zip"
    if not archive.exists():
        raise Skip(f"{archive} is missing; install the JDK's sources")
    with zipfile.ZipFile(archive) as sources:
        names = [name for name in sources.namelist() if re.fullmatch(r"java.base/java/util/.*\.java", name)]
        sources.extractall(scratch, names)
    options = [
        "-nowarn",
        "-d",
        scratch / "classes",
        f"--patch-module=java.base={scratch}/java.base",
        *(scratch / name for name in names),
    ]
    plain = compare(f"javac, the {len(names)} files of java.util", [peer("javac"), *options], scratch, 2.2)
    if JACOCO.exists():
        with zipfile.ZipFile(JACOCO) as package:
            agent = package.extract("jacocoagent.jar", scratch)
        [theirs] = side_by_side([peer("javac"), f"-J-javaagent:{agent}=output=none", *options], runs=RUNS)
        ratio("  JaCoCo: yes or no, for the compiler's classes only", theirs.cpu_seconds, plain, "s", "plain")


def php(scratch: Path) -> None:
    for what, script in [("PHP-Parser", "parse.php"), ("Twig", "render.php")]:
        for opcache in [0, 1]:
            command = [peer("php"), f"-dopcache.enable_cli={opcache}", PROGRAMS / script]
            compare(f"{what}, {'with' if opcache else 'without'} opcache", command, scratch, 1.3)


def run(scratch: Path) -> None:
    php(scratch)
    numeric(scratch)
    javac(scratch)
