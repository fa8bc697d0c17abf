"""Ruby: how often the answer is right, on RDoc too, and what a sample costs beside rbspy ($RBSPY).

$RUBY_VERSIONS chooses among VERSIONS, such as "3.2 3.3" or "all".
"""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, peer, ratio
from recording import (
    RUNTIMES,
    USERS,
    folded,
    percent_of,
    record_here,
    running,
    warm_microseconds_a_sample,
)

VERSIONS = ["3.1", "3.2", "3.3", "3.4", "4.0"]
PEERS_VERSION = "3.4"  # rbspy needs symbols, and a patch release that it knows.
CPUS = sorted(os.sched_getaffinity(0))
RECORDER_CPU = ["taskset", "-c", str(CPUS[0])]
DOCUMENTS = ["architecture.md", "java.md", "reports.md"]


def ruby(version: str) -> list[str | Path]:
    program = Path("/usr/bin/ruby3.1") if version == "3.1" else RUNTIMES / f"ruby-{version}/bin/ruby"
    if not program.exists():
        raise Skip(f"Ruby {version} is not installed; ./dev runtimes does that")
    return ["taskset", "-c", str(CPUS[-1]), program]


def known_workload(what: str, user: Command, program: Command) -> None:
    truth = json.loads(record_here([*user, *RECORDER_CPU], "-F", "2999", "--", *program, "known.rb", "2"))
    phases: Counter[str] = Counter()
    calls: Counter[bool] = Counter()
    for frames, count in folded("--by", "line"):
        found = (re.search(r"Known[#.](\w+) \(.*known\.rb(?::(\d+))?\)", frame) for frame in frames)
        own = [(match[1], int(match[2] or 0)) for match in found if match]
        names = ("fibers" if name == "initialize" else name for name, _ in own)
        if phase := next((name for name in names if name in truth["share"]), None):
            phases[phase] += count
        for (caller, line), (callee, _) in zip(own, own[1:]):
            if caller != callee and callee in truth["callers"]:
                calls[line in truth["callers"][callee].get(caller, [])] += count
    gap = max(abs(phases[phase] / phases.total() - share) for phase, share in truth["share"].items())
    figure(f"known.rb, {what}: phases off by", 100 * gap, "points", at_most=3)
    figure(f"known.rb, {what}: possible calls", 100 * calls[True] / calls.total(), "%", at_least=99.9)


def rdoc_completeness(what: str, user: Command, program: Command) -> None:
    """A stack counts only if it reaches its root and every Ruby frame in it has a name."""
    record_here([*user, *RECORDER_CPU], "--", *program, "rdoc.rb", "1.5", *DOCUMENTS)
    broken = re.compile(r"\[truncated|\[unknown: (Ruby|C frames|generated)")
    sampled = [each for each in folded() if not each[0][0].startswith("[not sampled")]
    whole = percent_of(sampled, lambda frames: not any(map(broken.match, frames)))
    figure(f"complete stacks, RDoc, {what}", whole, "%", at_least=99)


def beside_rbspy() -> None:
    program = ruby(PEERS_VERSION)
    rbspy = [*RECORDER_CPU, peer("rbspy", "RBSPY"), "record", "--silent", "-r999", "-fspy", "--raw-file=raw"]
    hotline = [*RECORDER_CPU, "./hotline", "record", "--capture", "bpf"]
    with running([*program, "rdoc.rb", "60", *DOCUMENTS], "ready") as target:
        ours = warm_microseconds_a_sample([*hotline, "-p", str(target.pid)], target.pid)
        theirs = warm_microseconds_a_sample(
            [*rbspy, "-p", str(target.pid)], target.pid, by_clock=True, warm_up=1
        )
    ratio("recorder CPU for each sample, RDoc", ours, theirs, "µs", "rbspy", at_most=0.5)
    # It may stop the target for more than a millisecond.
    loop = [*program, "pause.rb", "20"]
    alone, ours, theirs = (
        float(output_of([*each, *loop]).split()[0]) for each in ([], [*hotline, "--"], [*rbspy, "--"])
    )
    ratio("time taken under 60 frames, beside rbspy", ours - alone, theirs - alone, "%", "rbspy", at_most=0.5)


def run(scratch: Path) -> None:
    programs = [ROOT / "tests/ruby/programs/known.rb", *(ROOT / "bench/ruby").iterdir()]
    for file in (HOTLINE, *programs, *(ROOT / "docs" / name for name in DOCUMENTS)):
        shutil.copy(file, scratch)  # Where an ordinary user can reach it.
    chosen = os.environ.get("RUBY_VERSIONS", f"{VERSIONS[0]} {VERSIONS[-1]}")
    with chdir(scratch):
        for version in VERSIONS if chosen == "all" else chosen.split():
            for name, user in USERS.items():
                known_workload(f"{version}, {name}", user, ruby(version))
                rdoc_completeness(f"{version}, {name}", user, ruby(version))
        name, user = next(iter(USERS.items()))
        rdoc_completeness(f"{PEERS_VERSION} with YJIT, {name}", user, [*ruby(PEERS_VERSION), "--yjit"])
        if "root" in USERS:
            beside_rbspy()
