"""Go's compiler and an HTTP server: whole stacks, shares beside Go's own pprof, and the cost."""

import os
import shutil
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

from harness import HOTLINE, ROOT, Command, figure, output_of, peer
from recording import (
    USERS,
    report_of,
    running,
    warm_microseconds_a_sample,
)

# Debian's Go has its library and pprof built.
ENVIRONMENT = os.environ | {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false"}


def built(scratch: Path, name: str) -> Path:
    command = [peer("go", "GO"), "build", "-ldflags=-s -w", "-o", scratch / name, f"{name}.go"]
    subprocess.run(command, check=True, cwd=ROOT / "bench/programs", env=ENVIRONMENT)
    return scratch / name


def show_completeness(what: str, *profiles: Path) -> None:
    report = report_of(*profiles)
    figure(
        f"whole stacks, {what}",
        100 * report["complete"] / report["total"],
        "%",
        at_least=99.9,
        beside=f"of {report['total']}",
    )


def totals(*profiles: Path) -> Counter[str]:
    """Each function's share of the sampled time, callees included."""
    shares: Counter[str] = Counter()
    lines = output_of([HOTLINE, "export", *profiles, "--format", "folded"]).splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines if not line.startswith("[not sampled")]
    whole = sum(int(weight) for _, weight in stacks)
    for stack, weight in stacks:
        shares.update({name: 100 * int(weight) / whole for name in set(stack.split(";"))})
    return shares


def show_agreement(what: str, profiles: list[Path], theirs: list[Path]) -> None:
    ours, pprof = totals(*profiles), totals(*theirs)
    name = max((name for name, _ in pprof.most_common(100)), key=lambda name: abs(ours[name] - pprof[name]))
    figure(
        f"worst of 100 functions' shares beside pprof, {what}",
        abs(ours[name] - pprof[name]),
        "points",
        at_most=3,
        beside=f"{name}: {ours[name]:.1f}%; pprof {pprof[name]:.1f}%",
    )


def compiler(scratch: Path, record: Command) -> None:
    """It compiles go/types: often as root, since pprof takes only 100 samples a second."""
    go = peer("go", "GO")
    imports = scratch / "imports"
    exports = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
    imports.write_text(output_of([go, "list", "-export", "-deps", "-f", exports, "go/types"]))
    files = output_of(
        [go, "list", "-f", '{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\\n"}}{{end}}', "go/types"]
    ).split()
    command = [
        *output_of([go, "tool", "-n", "compile"]).split(),
        "-std",
        "-p",
        "go/types",
        "-importcfg",
        imports,
    ]
    for name, user in USERS.items():
        ours = [scratch / f"compile {name} {run}" for run in range(16 if name == "root" else 2)]
        theirs = [path.with_suffix(".pprof") for path in ours]
        for profile, pprof in zip(ours, theirs):
            compile_it = [*command, "-o", profile.with_suffix(".o"), "-cpuprofile", pprof, *files]
            output_of([*user, *record, "-o", profile, "--", *compile_it])
        show_completeness(f"the compiler, {name}", *ours)
        if name == "root":
            show_agreement("the compiler", ours, theirs)


def server(scratch: Path, record: Command) -> None:
    program = built(scratch, "server")
    for name, user in USERS.items():
        with running([*user, program]) as target:
            address = target.stdout.readline().strip() if target.stdout else ""
            with running([program, address]):
                ours, theirs = (scratch / f"server {name}.{kind}" for kind in ("hotline", "pprof"))
                attach = [*user, *record, "-F", "999", "-p", str(target.pid), "-o", ours]
                with subprocess.Popen([*attach, "-d", "12"], stderr=subprocess.DEVNULL):
                    with urllib.request.urlopen(f"http://{address}/debug/pprof/profile?seconds=12") as answer:
                        theirs.write_bytes(answer.read())
                show_completeness(f"the server, {name}", ours)
                show_agreement(f"the server, {name}", [ours], [theirs])
                if name == "root":
                    cost = warm_microseconds_a_sample(attach, target.pid)
                    figure("recorder CPU a sample, the server", cost, "µs", at_most=20)


def run(scratch: Path) -> None:
    # An ordinary user may be unable to reach the checkout.
    record = [shutil.copy(HOTLINE, scratch), "record"]
    compiler(scratch, record)
    server(scratch, record)
