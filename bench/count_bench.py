"""What `hotline count` costs: CPU time against the plain run, with start-up and the writing of the result."""

import os
import re
import statistics
import zipfile
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, peer, ratio, side_by_side
from recording import RUNTIMES

PROGRAMS = ROOT / "bench" / "programs"
JACOCO = Path("/usr/share/java/org.jacoco.agent.jar")
RUNS = int(os.environ.get("HOTLINE_BENCH_RUNS", "1"))
SCALE = int(os.environ.get("HOTLINE_BENCH_SCALE", "1"))  # Lengthens the Java programs.
JARS = [Path("/usr/share/java/guava.jar"), RUNTIMES / "libtomcat10-embed-java/usr/share/java/h2.jar"]
# The class and method in bench/counted, the rounds that take one or two seconds, and the thread.
JAVA_PROGRAMS = {
    "charAt and Math.min": ("Own", "text", 240, "worker"),
    "recursion": ("Own", "recursion", 300, "worker"),
    "matrix product": ("Own", "matrix", 120, "main"),
    "trees of records": ("Own", "trees", 18_000, "main"),
    "maps and strings": ("Jdk", "maps", 20_000_000, "main"),
    "streams": ("Jdk", "streams", 3000, "worker"),
    "sorting and TreeMap": ("Jdk", "sorting", 80, "main"),
    "regular expressions": ("Jdk", "regex", 350, "worker"),
    "formatting and exceptions": ("Jdk", "formatting", 35_000, "main"),
    "XML": ("Jdk", "xml", 100, "worker"),
    "a pool of four threads": ("Jdk", "pool", 1200, "main"),
    "SHA-256": ("Jdk", "sha256", 1000, "main"),
    "Guava": ("Libraries", "guava", 400, "worker"),
    "H2": ("Libraries", "database", 100, "main"),
}


def compare(what: str, command: Command, scratch: Path, at_most: float | None) -> float:
    counted = [HOTLINE, "count", "-o", scratch / "count.hotline", "--", *command]
    plain, ours = side_by_side(command, counted, runs=RUNS)
    ratio(what, ours.cpu_seconds, plain.cpu_seconds, "s", "plain", at_most)
    return plain.cpu_seconds


def java(scratch: Path) -> None:
    for jar in JARS:
        if not jar.exists():
            raise Skip(f"{jar} is missing; install what scripts/packages lists for the benchmarks")
    path = ":".join(map(str, [scratch, *JARS]))
    output_of([peer("javac"), "-cp", path, "-d", scratch, *(ROOT / "bench" / "counted").glob("*.java")])
    count = [HOTLINE, "count", "-o", scratch / "count.hotline"]
    # Any class of the JDK costs it its intrinsics. This one runs only at the start.
    floor = [*count, "--only", r"^java\.lang\.VersionProps\."]
    ratios, floors = [], []
    for what, (program, method, rounds, thread) in JAVA_PROGRAMS.items():
        command = [peer("java"), "-cp", path, "work.Main", program, method, str(rounds * SCALE), thread]
        only = [*count, "--only", r"^work\.", "--", *command]
        costs = side_by_side(command, [*count, "--", *command], only, [*floor, "--", *command], runs=RUNS)
        plain, whole, part, least = (cost.cpu_seconds for cost in costs)
        ratio(f"Java, {what} ({thread})", whole, plain, "s", "plain", None if method == "sha256" else 2.0)
        ratio("  --only the program's own package", part, plain, "s", "plain", 1.3)
        ratio("  the floor, without counters", least, plain, "s", "plain")
        ratios.append(whole / plain)
        floors.append(least / plain)
    figure("Java, geometric mean", statistics.geometric_mean(ratios), "x", 1.4)
    figure("  that of the floors", statistics.geometric_mean(floors), "x")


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


def run(scratch: Path) -> None:
    java(scratch)
    javac(scratch)
