"""Ten times the samples, threads, processes or mappings: the CPU time and memory to record and report."""

from pathlib import Path

from harness import HOTLINE, figure, measure
from recording import compiled


def run(scratch: Path) -> None:
    split = compiled(scratch, "tests/record/programs/split.c")
    mapper = compiled(scratch, "bench/programs/many_mappings.c")
    recording, used = scratch / "profile.hotline", scratch / "used"
    workloads = {
        "samples": lambda scale: f"{split} {0.5 * scale}",
        "threads": lambda scale: f"{split} 0.004 {100 * scale}",
        "processes": lambda scale: f"for i in $(seq {100 * scale}); do {split} 0.003; done",
        "mappings": lambda scale: f"{mapper} {6000 * scale}",
    }
    for what, workload in workloads.items():
        costs = []
        for scale in 1, 10:
            # bash's `times` gives the workload's own CPU time, to the millisecond.
            record = measure(
                [
                    HOTLINE,
                    "record",
                    "-F",
                    "10000",
                    "-o",
                    recording,
                    "--",
                    "bash",
                    "-c",
                    f"({workload(scale)}) >/dev/null; times",
                ],
                stdout=used,
            )
            workload_seconds = sum(float(word.split("m")[1][:-1]) for word in used.read_text().split())
            report = measure([HOTLINE, "report", recording, "--by", "line"])
            costs.append((record.cpu_seconds - workload_seconds + report.cpu_seconds, record.peak_mb))
        (small, small_mb), (large, large_mb) = costs
        figure(
            f"CPU to record and report ten times the {what}",
            large / small,
            "x",
            at_most=12,
            beside=f"{small:.3f} s, then {large:.3f} s; {small_mb:.0f} MB, then {large_mb:.0f} MB",
        )
