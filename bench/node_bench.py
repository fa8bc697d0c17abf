"""Node: how often the answer is right, on tsc and an HTTP server too, and its cost beside --cpu-prof.

NODE_VERSIONS, such as "18 22 26", chooses the versions; the default is the oldest and the newest."""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure
from recording import (
    RUNTIMES,
    USERS,
    folded,
    percent_of,
    record_here,
    running,
    warm_microseconds_a_sample,
)

TYPESCRIPT = Path("/usr/share/nodejs/typescript")
BROKEN = r"\[(truncated|unknown: (JavaScript|a built-in|an inlined|perhaps|generated))"


def known_program(node: Path, user: Command, what: str) -> None:
    truth = json.loads(record_here(user, "-F", "4999", "--", node, "known.js", "1.5"))["shares"]
    rounds = [each for each in folded() if "round" in each[0]]
    gap = max(abs(percent_of(rounds, lambda frames: name in frames) - 100 * truth[name]) for name in truth)
    figure(f"known.js, widest gap of a phase, {what}", gap, "points", at_most=3)

    callees = {line.split()[0]: line.split()[1:] for line in Path("known.txt").open()}
    edges: Counter[bool] = Counter()
    for frames, count in folded():
        for caller, callee in pairwise(name for name in frames if name in callees or name[:8] == "[unknown"):
            if caller in callees and callee in callees:
                edges[callee in callees[caller]] += count
    figure(f"known.js, possible call edges, {what}", 100 * edges[True] / edges.total(), "%", at_least=99.9)


def show_completeness(what: str) -> None:
    """A stack counts only if it reaches its root and each frame of JavaScript has a name."""
    whole = percent_of(
        [each for each in folded() if not each[0][0].startswith("[not sampled")],
        lambda frames: not any(re.match(BROKEN, name) for name in frames),
    )
    figure(f"complete stacks, {what}", whole, "%", at_least=99)


def recorder_cost(what: str, pid: int) -> None:
    if "root" in USERS:
        cost = warm_microseconds_a_sample(["./hotline", "record", "--capture", "bpf", "-p", str(pid)], pid)
        figure(f"recorder CPU for each sample, {what}", cost, "µs", at_most=20)


def server(node: Path, user: Command, what: str, with_cost: bool) -> None:
    with running([*user, node, "server.js"]) as target:
        port = target.stdout.readline().strip() if target.stdout else ""
        with running([node, "load.js", port]):
            record_here(user, "-p", str(target.pid), "-d", "2")
            show_completeness(f"an HTTP server, {what}")
            if with_cost:
                recorder_cost(f"an HTTP server, {what}", target.pid)


def run(scratch: Path) -> None:
    versions = os.environ.get("NODE_VERSIONS", "18 26").split()
    nodes = {f"Node {each}": RUNTIMES / f"nodejs-{each}/bin/node" for each in versions}
    if not all(path.exists() for path in [TYPESCRIPT, *nodes.values()]):
        raise Skip("it needs node-typescript, and the versions of Node that ./dev runtimes installs")
    for program in [
        *(ROOT / "bench/programs").glob("*.js"),
        *(ROOT / "tests/v8/programs").glob("known.*"),
    ]:
        shutil.copy(program, scratch)
    shutil.copy(HOTLINE, scratch / "hotline")
    newest = list(nodes)[-1]
    with chdir(scratch):
        for version, node in nodes.items():
            for name, user in USERS.items():
                what = f"{version}, {name}"
                known_program(node, user, what)
                record_here(user, "--", node, "compile.js", TYPESCRIPT, "1")
                show_completeness(f"tsc, {what}")
                server(node, user, what, with_cost=version == newest and name == "root")
