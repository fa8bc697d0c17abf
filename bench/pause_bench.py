"""What a sample costs the target and the recorder, on each back end, beside perf."""

from pathlib import Path

from harness import figure, peer, ratio
from recording import (
    AS_ORDINARY_USER,
    PERF_RECORD,
    compiled,
    gaps,
    recorders,
    running,
    warm_microseconds_a_sample,
)


def run(scratch: Path) -> None:
    loop = compiled(scratch, "bench/programs/pause.c")  # Prints the median pause, and the percentage lost.
    ways = recorders(scratch)
    perf = [peer("perf"), *PERF_RECORD, "-o", scratch / "perf.data"]
    perf_dwarf = [*perf, "--call-graph", "dwarf,16384"]

    for stack in [], ["changing"]:
        at_5_khz = ["-F", "5000", "--", loop, "0.6", *stack]
        floor, theirs, *ours = gaps(
            *([*recorder, *at_5_khz] for recorder in [perf, perf_dwarf, *ways.values()])
        )
        ratio(
            f"pause, {'changing' if stack else 'fixed'} stack: perf's DWARF mode",
            theirs[0],
            floor[0],
            "µs",
            "bare timer",
        )
        for name, (pause, _) in zip(ways, ours):
            ratio(
                f"the same, {name}",
                pause,
                floor[0],
                "µs",
                "bare timer",
                at_most=1.8 if name == "bpf" else None,
            )

    bare_stop, traced = gaps(
        [compiled(scratch, "bench/programs/bare_stop.c"), "5000", loop, "0.6"],
        [*ways["ptrace"], "-F", "5000", "--", loop, "0.6"],
    )
    ratio("pause, ptrace", traced[0], bare_stop[0], "µs", "a stop that reads nothing")

    alone, timer, *recorded = gaps(
        [loop, "1"], *([*recorder, "--", loop, "1"] for recorder in [[*perf, "-F", "999"], *ways.values()])
    )
    for name, (_, lost) in zip(ways, recorded):
        figure(
            f"time taken from the target by default, {name}",
            lost - alone[1],
            "%",
            at_most=round(timer[1] - alone[1] + 0.5, 2) if name == "bpf" else 3,
        )

    with running([*AS_ORDINARY_USER, loop, "600", "changing"], ready="started") as target:
        attach = ["-F", "999", "-p", str(target.pid)]
        theirs_cpu = warm_microseconds_a_sample([*perf_dwarf, *attach], target.pid)
        for name, recorder in ways.items():
            figure(
                f"recorder CPU a sample, unwinding included, {name}",
                warm_microseconds_a_sample([*recorder, *attach], target.pid),
                "µs",
                at_most=20 if name == "bpf" else None,
                beside=f"perf record, without unwinding, {theirs_cpu:.3g} µs",
            )
