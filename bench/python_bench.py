"""Python: how often the answer is right, on real code too, and what a sample costs beside its peers.

$PYTHON_VERSIONS chooses among VERSIONS, such as "3.10 3.14t" or "all". $PYTHON_SECONDS is each run's length.
"""

import json
import os
import re
import shutil
import socket
import time
import urllib.request
from contextlib import chdir
from pathlib import Path
from signal import SIGINT

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, ratio
from recording import (
    RUNTIMES,
    USERS,
    Stacks,
    folded,
    percent_of,
    record_here,
    running,
    warm_microseconds_a_sample,
)

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]
SECONDS = os.environ.get("PYTHON_SECONDS", "1.5")
WORKLOADS = RUNTIMES / "python-workloads"
PURE_PACKAGES = [
    "sympy",
    "mpmath",
    "django",
    "asgiref",
    "sqlparse",
    "gunicorn",
    "packaging",
    "typing_extensions.py",
]
CPUS = sorted(os.sched_getaffinity(0))
RECORDER_CPU = ["taskset", "-c", str(CPUS[0])]
PYTHON_CPU = ["taskset", "-c", str(CPUS[-1])]


def python(version: str) -> list[str | Path]:
    folder = f"python-freethreading-{version[:-1]}" if version.endswith("t") else f"python-{version}"
    program = Path("/usr/bin/python3.11") if version == "3.11" else RUNTIMES / folder / "bin/python"
    if not program.exists():
        raise Skip(f"Python {version} is not installed; ./dev runtimes does that")
    return [*PYTHON_CPU, program]


def known_frames(frames: list[str]) -> list[tuple[str, int]]:
    found = (re.fullmatch(r"(\S+) \(.*known\.py(?::(\d+))?\)", frame) for frame in frames)
    return [(match[1], int(match[2] or 0)) for match in found if match]


def known_workload(version: str, name: str, user: Command) -> None:
    rate = "9999" if name == "root" else "2999"
    out = record_here([*user, *RECORDER_CPU], "-F", rate, "--", *python(version), "known.py", SECONDS)
    truth = json.loads(out.splitlines()[0])
    lines = folded("--by", "line")
    stacks = [(known_frames(frames), count) for frames, count in lines]

    def weight(wanted) -> int:
        return sum(count for frames, count in stacks if any(map(wanted, frames)))

    def widest_gap(shares: dict, frame_has) -> float:
        weights = {key: weight(lambda frame: frame_has(frame, key)) for key in shares}
        return 100 * max(abs(weights[key] / sum(weights.values()) - shares[key]) for key in shares)

    def is_impossible(frames: list[tuple[str, int]]) -> bool:
        return any(
            callee in truth["callers"] and line not in truth["callers"][callee].get(caller, [])
            for (caller, line), (callee, _) in zip([("", 0), *frames], frames)
        )

    what = f"known.py on {version}, {name}"
    figure(
        f"{what}: phases off by", widest_gap(truth["share"], lambda frame, key: frame[0] == key), "points", 3
    )
    figure(
        f"{what}: lines off by",
        widest_gap(truth["lines"], lambda frame, key: frame[1] == int(key)),
        "points",
        5,
    )
    impossible = sum(
        count for frames, count in lines if is_whole(frames) and is_impossible(known_frames(frames))
    )
    beside = f"of {sum(count for _, count in stacks)}; {100 - complete(lines):.2g} % labelled"
    figure(f"{what}: impossible stacks", impossible, "", 0, beside=beside)


def is_whole(frames: list[str]) -> bool:
    """A stack counts only if it reaches its root and every Python frame in it has a name."""
    return not any(
        frame.startswith(("[truncated", "[unknown: Python", "[unknown: C frames")) for frame in frames
    )


def complete(stacks: Stacks) -> float:
    return percent_of([each for each in stacks if not each[0][0].startswith("[not sampled")], is_whole)


def show_completeness(what: str) -> None:
    figure(f"complete stacks, {what}", complete(folded()), "%", at_least=99.5)


def record_django(version: str, user: Command) -> None:
    Path("profile.hotline").unlink(missing_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = [*python(version), "-m", "gunicorn", "-w2", f"-bfd://{listener.fileno()}", "shop"]
        with running([*user, *server], pass_fds=[listener.fileno()]) as master:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            urllib.request.urlopen(url, timeout=60).read()
            with running([*user, "./hotline", "record", "-F", "999", "-p", str(master.pid)]) as recorder:
                end = time.monotonic() + float(SECONDS)
                while time.monotonic() < end:
                    urllib.request.urlopen(url, timeout=60).read()
                recorder.send_signal(SIGINT)
                recorder.wait()


def real_programs(version: str, name: str, user: Command) -> None:
    record_here(user, "-F", "999", "--", *python(version), "algebra.py", SECONDS)
    show_completeness(f"SymPy on {version}, {name}")
    record_django(version, user)
    show_completeness(f"Django on {version}, {name}")


def recorder_cost(version: str, peers: dict[str, Command]) -> None:
    """The peers sample by the wall clock, and are charged for 999 samples a second though some take fewer."""
    with running([*python(version), "algebra.py", "60"], "ready") as target:
        pid = str(target.pid)
        ours = warm_microseconds_a_sample([*RECORDER_CPU, "./hotline", "record", "-p", pid], target.pid)
        figure(f"recorder CPU for each sample, SymPy on {version}", ours, "µs", at_most=20)
        for name, command in peers.items():
            theirs = warm_microseconds_a_sample(
                [*RECORDER_CPU, *command, pid], target.pid, by_clock=True, warm_up=1
            )
            if theirs <= 0:
                print(f"    {name} ended early")
                continue
            ratio(f"  beside {name}", ours, theirs, "µs", name, at_most=0.1 if "py-spy" in name else None)


def costs() -> None:
    spy = [WORKLOADS / "bin/py-spy", "record", "-r999", "-fraw", "-ospy.txt"]
    peers: dict[str, Command] = {
        f"py-spy {mode}".strip(): [*spy, *mode.split(), "-p"] for mode in ("", "--nonblocking", "--native")
    }
    recorder_cost("3.13", peers | {"Austin": [WORKLOADS / "bin/austin", "-i1000", "-oaustin.txt", "-p"]})
    sampler = [
        python("3.15")[-1],
        "-m",
        "profiling.sampling",
        "attach",
        "-r999",
        "--collapsed",
        "-osampler.txt",
    ]
    recorder_cost("3.15", {"3.15's sampler": sampler})


def link_packages(scratch: Path) -> None:
    if not WORKLOADS.exists():
        raise Skip(
            f"micromamba create -p {WORKLOADS} python=3.13 sympy django=5.2 numpy gunicorn py-spy austin"
        )
    for package in PURE_PACKAGES:
        (scratch / package).symlink_to(WORKLOADS / "lib/python3.13/site-packages" / package)


def run(scratch: Path) -> None:
    link_packages(scratch)
    for file in [HOTLINE, ROOT / "tests/python/programs/known.py", *(ROOT / "bench/python").glob("*.py")]:
        shutil.copy(file, scratch)
    chosen = os.environ.get("PYTHON_VERSIONS", "3.11").split()
    with chdir(scratch):
        for version in VERSIONS if chosen == ["all"] else chosen:
            output_of([*python(version), "algebra.py", "0"])  # It leaves compiled files.
            for name, user in USERS.items():
                known_workload(version, name, user)
                real_programs(version, name, user)
        for name, user in USERS.items():
            record_here(user, "-F", "999", "--", WORKLOADS / "bin/python", "model.py", SECONDS)
            show_completeness(f"NumPy on 3.13, {name}")
        if "root" in USERS:
            costs()
