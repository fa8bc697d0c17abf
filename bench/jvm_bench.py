"""The JVM beside async-profiler, whose libasyncProfiler.so is named by ASYNC_PROFILER."""

import os
import re
import select
import shutil
import subprocess
import time
import zipfile
from collections import Counter
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure, measure, output_of, peer, ratio
from recording import PERF_RECORD, RUNTIMES, report_of, running, warm_microseconds_a_sample

RELEASES = [int(each) for each in os.environ.get("JDK_RELEASES", "8 11 17 21 25").split()]
BACK_END = "bpf" if os.geteuid() == 0 else "perf"
RIGHT_LINES = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]

Stacks = list[tuple[list[str], int]]


def jdk_home(release: int) -> Path | None:
    folder = Path("/usr/lib/jvm/java-17-openjdk-amd64") if release == 17 else RUNTIMES / f"openjdk-{release}"
    return (folder / "bin/javac").resolve().parent.parent if (folder / "bin/javac").exists() else None


def javac_on_java_util(release: int, scratch: Path) -> list[str] | None:
    home = jdk_home(release)
    archive = home and home / ("src.zip" if release == 8 else "lib/src.zip")
    if not home or not archive or not archive.exists():
        return None
    sources = scratch / f"src{release}"
    with zipfile.ZipFile(archive) as zipped:
        names = list(filter(re.compile(r"(java\.base/)?java/util/.*\.java").fullmatch, zipped.namelist()))
        zipped.extractall(sources, names)
    (sources / "list").write_text("\n".join(str(sources / name) for name in names))
    patch = [] if release == 8 else ["--patch-module", f"java.base={sources}/java.base"]
    return [
        str(home / "bin/javac"),
        "-nowarn",
        "-XDignore.symbol.file",
        *patch,
        "-d",
        str(scratch),
        f"@{sources}/list",
    ]


def with_agent(javac: list[str], options: str) -> list[str]:
    agent = peer("libasyncProfiler.so", "ASYNC_PROFILER")
    return [
        javac[0],
        *(f"-J{option}" for option in RIGHT_LINES),
        f"-J-agentpath:{agent}=start,event=cpu,{options}",
        *javac[1:],
    ]


def record(recording: Path, command: Command, *options: str) -> dict[str, int]:
    measure([HOTLINE, "record", "-o", recording, *options, "--", *command])
    return report_of(recording)


def complete_share(report: dict[str, int]) -> float:
    return 100 * report["complete"] / report["total"]


def parse_folded(text: str) -> Stacks:
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2])) for line in text.splitlines()]


def java_methods(frames: list[str]) -> list[str]:
    """Spelled so that both profilers agree: no parameters, and nothing of a lambda's address."""
    names = (
        re.sub(r"\$\$Lambda.*(?=\.\w+$)", "$$Lambda", frame.split("(")[0].replace("/", "."))
        for frame in frames
    )
    return [name for name in names if re.match(r"(java|jdk|com|sun)\.", name)]


def top_methods(stacks: Stacks, inclusive: bool) -> Counter[str]:
    """Each method's percentage of the samples in Java threads."""
    counts: Counter[str] = Counter()
    java = [(methods, count) for frames, count in stacks if (methods := java_methods(frames))]
    total = sum(count for _, count in java)
    for methods, count in java:
        for method in set(methods) if inclusive else methods[-1:]:
            counts[method] += count
    return Counter({method: 100 * count / total for method, count in counts.items()})


def completeness(scratch: Path) -> None:
    for release in RELEASES:
        javac = javac_on_java_util(release, scratch)
        if not javac:
            print(f"  skipped: no JDK {release} with src.zip")
            continue
        report = record(scratch / f"javac{release}.hotline", javac, "--capture", "perf")
        figure(
            f"javac {release} on java.util: complete stacks, perf",
            complete_share(report),
            "%",
            at_least=99.5,
            beside=f"{report['total']} samples",
        )


def beside_async_profiler(scratch: Path) -> None:
    javac = javac_on_java_util(RELEASES[-1], scratch)
    if not javac:
        raise Skip(f"no JDK {RELEASES[-1]} with src.zip")
    # Both watch one run, since the compilers decide differently each time.
    both = scratch / "both.hotline"
    report = record(both, with_agent(javac, f"interval=1ms,collapsed,file={scratch}/peer.folded"))
    theirs = parse_folded((scratch / "peer.folded").read_text())
    ours = parse_folded(output_of([HOTLINE, "export", both, "--format", "folded"]))
    broken = sum(count for frames, count in theirs if re.match(r"\[?(break_|unknown|not_walk)", frames[0]))
    their_share = 100 - 100 * broken / sum(count for _, count in theirs)
    figure(
        f"the same, both profilers in one run: complete, {BACK_END}",
        complete_share(report),
        "%",
        at_least=99.5,
        beside=f"async-profiler {their_share:.4g} %",
    )
    for inclusive, what in (False, "self"), (True, "total"):
        mine, other = top_methods(ours, inclusive), top_methods(theirs, inclusive)
        top = [method for method, _ in other.most_common(20)]
        shared = len(set(top) & {method for method, _ in mine.most_common(20)})
        widest = max(abs(mine[each] - other[each]) for each in top)
        figure(
            f"top 20 methods by {what} that are async-profiler's too",
            shared,
            "of 20",
            beside=f"its 20 differ by at most {widest:.2f} points",
        )


def file_size(scratch: Path) -> None:
    """The rate is raised to get about 100,000 samples from one run."""
    javac = javac_on_java_util(RELEASES[-1], scratch) or []
    ours, theirs = scratch / "large.hotline", scratch / "peer.jfr"
    samples = record(ours, javac, "-F", "6667")["total"]
    measure(with_agent(javac, f"interval=150us,jfr,file={theirs}"))
    summary = output_of([Path(peer("java")).resolve().parent / "jfr", "summary", theirs])
    their_samples = int(re.findall(r"jdk\.ExecutionSample +(\d+)", summary)[0])
    ratio(
        f"javac, {samples} samples: bytes a sample",
        ours.stat().st_size / samples,
        theirs.stat().st_size / their_samples,
        "B",
        f"JFR, of {their_samples},",
        at_most=0.5,
    )


def deep_loop(scratch: Path, seconds: int, *options: str) -> list[str]:
    return [
        peer("java"),
        "-cp",
        str(scratch),
        *RIGHT_LINES,
        "-XX:MaxRecursiveInlineLevel=0",
        *options,
        "Pause",
        str(seconds),
    ]


def recorder_cpu(scratch: Path) -> None:
    with running(deep_loop(scratch, 600), "warm") as jvm:
        recorder = [HOTLINE, "record", "-o", scratch / "deep.hotline", "-p", str(jvm.pid)]
        figure(
            f"recorder CPU a sample, 60 frames, warm, {BACK_END}",
            warm_microseconds_a_sample(recorder, jvm.pid),
            "µs",
            at_most=20,
        )


def recorder_on_javac(scratch: Path) -> None:
    """The JIT never settles here, so many samples fall on addresses that are new even when warm."""
    javac = javac_on_java_util(RELEASES[-1], scratch)
    if not javac:
        return print(f"  skipped: no JDK {RELEASES[-1]} with src.zip")
    recording = scratch / "javac.hotline"
    record = [HOTLINE, "record", "-o", recording]
    with subprocess.Popen([*record, "--", *javac], stderr=subprocess.DEVNULL) as recorder:
        time.sleep(1)
        jvm = int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())
        select.select([os.pidfd_open(jvm)], [], [])
        exited = time.monotonic()
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        figure("from javac's exit to the answer", time.monotonic() - exited, "s", at_most=0.3)
        ticks = sum(map(int, Path(f"/proc/{recorder.pid}/stat").read_text().split()[13:15]))
    cold = 1e6 * ticks / os.sysconf("SC_CLK_TCK") / report_of(recording)["total"]
    figure(f"recorder CPU a sample, the whole of that run, {BACK_END}", cold, "µs")

    again = [Path(javac[0]).with_name("java"), *RIGHT_LINES, ROOT / "bench/programs/Recompile.java"]
    with running([*again, *javac[1:]], "compiled") as daemon:
        warm = warm_microseconds_a_sample([*record, "-p", str(daemon.pid)], daemon.pid, warm_up=40)
    figure("the same, after 40 s of compiling again and again", warm, "µs", at_most=12.5)


def pause(scratch: Path) -> None:
    def median_gap(command: Command) -> float:
        return float(re.findall(r"^[\d.]+$", output_of(command), re.MULTILINE)[0])

    loop = deep_loop(scratch, 2)
    ours = median_gap([HOTLINE, "record", "-o", scratch / "pause.hotline", "-F", "5000", "--", *loop])
    if shutil.which("perf"):
        floor = median_gap(["perf", *PERF_RECORD, "-F", "5000", "-o", scratch / "perf.data", "--", *loop])
        ratio(f"pause a sample, 60 frames, {BACK_END}", ours, floor, "µs", "bare timer", at_most=1.8)
    agent = peer("libasyncProfiler.so", "ASYNC_PROFILER")
    option = f"-agentpath:{agent}=start,event=cpu,interval=200us,file={scratch}/pause.jfr"
    ratio("the same", ours, median_gap(deep_loop(scratch, 2, option)), "µs", "async-profiler")


def run(scratch: Path) -> None:
    output_of([peer("javac"), "-d", scratch, ROOT / "bench/programs/Pause.java"])
    recorder_cpu(scratch)
    recorder_on_javac(scratch)
    completeness(scratch)
    pause(scratch)
    beside_async_profiler(scratch)
    file_size(scratch)
