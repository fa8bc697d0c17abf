"""Erlang: how complete the answer is on real programs, whether perf agrees, and what it costs."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, peer
from recording import (
    PERF_RECORD,
    RUNTIMES,
    USERS,
    record_here,
    report_of,
    running,
    show_slowdown,
    warm_microseconds_a_sample,
)

DEBIAN = RUNTIMES / "erlang-base/usr"
PREFIXES = {25: DEBIAN} | {release: RUNTIMES / f"erlang-{release}" for release in range(26, 30)}
RELEASES = {release: prefix for release, prefix in PREFIXES.items() if prefix.exists()}
PERF_FLAGS = ["+JPperf", "true"]
ERLANG_FUNCTION = re.compile(r":.*/\d+$")


@contextmanager
def node(command: Command) -> Iterator[int]:
    with running(command, "ready") as process:
        yield process.pid


def workload(prefix: Path, *arguments: str, flags: Command = ()) -> Command:
    return [prefix / "bin/erl", *flags, "-noshell", "-run", "workloads", *arguments]


def show_completeness(what: str) -> None:
    """The VM has no line table, and so no file, for its preloaded modules such as erlang and prim_inet."""

    def percent_with_line(rows: list[dict]) -> float:
        return 100 * sum(row["self"] for row in rows if "line" in row) / sum(row["self"] for row in rows)

    lines = report_of("--by", "line")
    in_modules = [row for row in lines["rows"] if ERLANG_FUNCTION.search(row["name"])]
    with_table = percent_with_line([row for row in in_modules if "file" in row])
    figure(f"complete stacks, {what}", 100 * lines["complete"] / lines["total"], "%", at_least=99)
    figure(
        f"module code with a line, {what}",
        percent_with_line(in_modules),
        "%",
        at_least=99,
        beside=f"{with_table:.4g} % where the VM has lines",
    )


def show_agreement(what: str, pid: int) -> None:
    """Both sample the same seconds. Shares are of the samples in Erlang functions and shared fragments."""

    def shares(rows: list[tuple[str, int]]) -> dict[str, float]:
        counts: Counter[str] = Counter()
        for name, count in rows:
            name = name.lstrip("$").replace("'", "").removesuffix("-CodeInfoPrologue")
            if ERLANG_FUNCTION.search(name) or name.startswith("global::"):
                counts[name] += count
        return {name: 100 * count / counts.total() for name, count in counts.items()}

    with subprocess.Popen([peer("perf"), *PERF_RECORD, "-F", "4001", "-p", str(pid), "sleep", "3"]):
        record_here([], "-F", "3989", "-d", "3", "-p", str(pid))
    ours = shares([(row["name"], row["self"]) for row in report_of()["rows"]])
    table = output_of([peer("perf"), "report", "--stdio", "-q", "-F", "sample,sym"])
    theirs = shares([(name.strip(), int(count)) for count, name in re.findall(r"(\d+)\s+\[\.\] (.*)", table)])
    worst = max(ours | theirs, key=lambda name: abs(ours.get(name, 0) - theirs.get(name, 0)))
    figure(
        f"widest gap to perf's shares, {what}",
        abs(ours.get(worst, 0) - theirs.get(worst, 0)),
        "points",
        at_most=3,
        beside=f"{worst}: {ours.get(worst, 0):.3g} %; perf {theirs.get(worst, 0):.3g} %",
    )


def show_recorder_cost(what: str, pid: int) -> None:
    if "root" not in USERS:
        return
    command = ["./hotline", "record", "-o", "cost.hotline", "-p", str(pid)]
    figure(
        f"recorder CPU for each sample, {what}", warm_microseconds_a_sample(command, pid), "µs", at_most=20
    )


def compiler() -> None:
    for release, prefix in RELEASES.items():
        for name, user in USERS.items():
            record_here(user, "--", *workload(prefix, "compiler", "2"))
            show_completeness(f"compiler, OTP {release}, {name}")
    for release in (min(RELEASES), max(RELEASES)):
        with node(workload(RELEASES[release], "compiler", "60", flags=PERF_FLAGS)) as pid:
            show_agreement(f"compiler, OTP {release}", pid)
    with node(workload(DEBIAN, "compiler", "60")) as pid:
        show_recorder_cost("compiler", pid)


@contextmanager
def busy_rabbitmq(user: Command, flags: list[str]) -> Iterator[int]:
    """A broker, its epmd and a client, in a network namespace that has only loopback.

    Whatever it is told, a starting broker tries its distribution port on every interface.
    """
    home = next((RUNTIMES / "rabbitmq-server/usr/lib/rabbitmq/lib").glob("rabbitmq_server-*"), None)
    if home is None or "root" not in USERS:
        raise Skip("RabbitMQ needs root, and scripts/unpack.sh test bench")
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    folder.chmod(0o777)
    environment = {
        "PATH": f"{DEBIAN}/bin:/usr/sbin:/usr/bin",
        "HOME": folder,
        "LANG": "C.UTF-8",
        "ERL_LIBS": home / "plugins",
        "ERL_FLAGS": "-start_epmd false",
        "RABBITMQ_NODENAME": "bench@localhost",
        "RABBITMQ_CONFIG_FILE": folder / "none",
        "RABBITMQ_CONF_ENV_FILE": folder / "none",
        "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
        "RABBITMQ_MNESIA_BASE": folder,
        "RABBITMQ_LOG_BASE": folder,
        "RABBITMQ_ALLOW_INPUT": "1",  # The script then becomes the broker.
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": " ".join(["-noinput", *flags]),
    }
    with running(
        ["unshare", "--net", "sh", "-c", "ip link set lo up && echo ready && exec epmd"],
        "ready",
        env=environment,
    ) as epmd:
        inside = ["nsenter", f"--net=/proc/{epmd.pid}/ns/net"]
        server = [*inside, *user, home / "sbin/rabbitmq-server"]
        client = [*inside, *workload(DEBIAN, "publish", "5672", flags=["+sbwt", "none"])]
        with running(server, "completed with", env=environment) as broker, running(
            client, "ready", env=environment
        ):
            yield broker.pid


def rabbitmq() -> None:
    with busy_rabbitmq(USERS["ordinary user"], []) as pid:
        for name, user in USERS.items():
            record_here(user, "-d", "4", "-p", str(pid))
            show_completeness(f"RabbitMQ, {name}")
        show_recorder_cost("RabbitMQ", pid)
    with busy_rabbitmq([], PERF_FLAGS) as pid:
        show_agreement("RabbitMQ", pid)


def crowd() -> None:
    """From starting the command to the first sample that has its process, and so its whole stack."""
    for release, prefix in RELEASES.items():
        with node([*USERS["ordinary user"], *workload(prefix, "crowd")]) as pid:
            for name, user in USERS.items():
                started = time.time()
                record_here(user, "-d", "0.6", "-p", str(pid))
                dump = output_of([HOTLINE, "dump", "profile.hotline"])
                began = float(re.findall(r"^header .* start=([\d.]+)", dump, re.M)[0])
                first = float(re.findall(r"^sample time=([\d.]+) .*task=", dump, re.M)[0])
                figure(
                    f"first sample among 100,000 processes, OTP {release}, {name}",
                    began + first - started,
                    "s",
                    at_most=0.5,
                )
            if release == min(RELEASES):
                show_recorder_cost("100,000 processes", pid)


def run(scratch: Path) -> None:
    if not DEBIAN.exists():
        raise Skip("Erlang is not unpacked; scripts/unpack.sh test bench does that")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no broker is left behind.
    shutil.copy(HOTLINE, scratch / "hotline")  # Where an ordinary user can run it.
    with chdir(scratch), mock.patch.dict(os.environ, HOME=str(scratch)):
        output_of([DEBIAN / "bin/erlc", ROOT / "bench/erlang/workloads.erl"])
        compiler()
        crowd()
        show_slowdown("60 frames", workload(DEBIAN, "pause", flags=["+S", "1"]))
        rabbitmq()
