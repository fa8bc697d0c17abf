"""`record --alloc` on the JVM: known splits, and its cost on javac beside async-profiler and JFR."""

import os
import re
import shutil
from pathlib import Path

from harness import HOTLINE, ROOT, figure, output_of, peer, side_by_side
from jvm_bench import RELEASES, javac_on_java_util, jdk_home
from recording import USERS, record_here, report_of

WORKLOAD = ROOT / "tests/hotspot/programs/Allocating.java"


def known_splits() -> None:
    lines = enumerate(WORKLOAD.read_text().splitlines(), 1)
    truth = {number: int(found[1]) for number, text in lines if (found := re.search(r"// (\d+)%", text))}
    homes = {release: home for release in RELEASES if (home := jdk_home(release))}
    for name, user in USERS.items():
        gaps, errors = {}, {}
        for release, home in homes.items():
            for collector in ["G1", "Parallel"] + ["Z"] * (release >= 17):
                java = [home / "bin/java", f"-XX:+Use{collector}GC", "-Xmx256m", "Allocating", "8000", "1"]
                allocated = int(record_here(user, "--alloc", "--", *java).split()[-1])
                report = report_of("profile.hotline", "--event", "alloc", "--by", "line")
                rows = [row for row in report["rows"] if row["name"] == "Allocating.allocate"]
                shares = {row["line"]: 100 * row["self"] / report["total"] for row in rows}
                case = f"JDK {release}, {collector}"
                gaps[case] = max(abs(shares.get(line, 0) - share) for line, share in truth.items())
                errors[case] = 100 * abs(report["total"] / allocated - 1)
        for what, figures, unit, target in ("line's share", gaps, "points", 3), ("total", errors, "%", 6):
            worst = max(figures, key=figures.__getitem__)
            figure(f"widest error in a {what}, {name}", figures[worst], unit, at_most=target, beside=worst)


def cost_on_javac(scratch: Path) -> None:
    javac = javac_on_java_util(17, scratch) or javac_on_java_util(RELEASES[-1], scratch) or []

    def with_option(option: str) -> list[str]:
        return [javac[0], f"-J{option}", *javac[1:]]

    record = [HOTLINE, "record", "-o", "javac.hotline"]
    ways = {
        "record": [*record, "--", *javac],
        "record --alloc": [*record, "--alloc", "--", *javac],
        "JFR": with_option("-XX:StartFlightRecording=settings=profile,filename=peer.jfr"),
    }
    if agent := os.environ.get("ASYNC_PROFILER"):
        ways["async-profiler"] = with_option(f"-agentpath:{agent}=start,event=cpu,alloc,file=peer.jfr")
    plain, *costs = side_by_side(javac, *ways.values(), runs=3)
    for name, cost in zip(ways, costs):
        beside = f"CPU time, with the recorder's, {100 * (cost.cpu_seconds / plain.cpu_seconds - 1):+.1f} %"
        figure(f"javac's slowdown under {name}", 100 * (cost.seconds / plain.seconds - 1), "%", beside=beside)
    timed = costs[0].seconds
    figure("what --alloc adds to a recording", 100 * (costs[1].seconds / timed - 1), "%", at_most=2)


def run(scratch: Path) -> None:
    os.chdir(scratch)
    shutil.copy(HOTLINE, scratch)
    output_of([peer("javac"), "-source", "8", "-target", "8", "-d", scratch, WORKLOAD])
    known_splits()
    cost_on_javac(scratch)
