"""Kotlin's compiler as a large Kotlin program, and a small one whose hot lines are known."""

import json
from pathlib import Path

from harness import HOTLINE, ROOT, figure, measure, output_of, peer

SOURCE = ROOT / "bench/programs/Shapes.kt"


def run(scratch: Path) -> None:
    recording, jar = scratch / "kotlin.hotline", scratch / "shapes.jar"
    record = [HOTLINE, "record", "-o", recording, "--"]
    measure([*record, peer("kotlinc", "KOTLINC"), SOURCE, "-include-runtime", "-d", jar])
    report = json.loads(output_of([HOTLINE, "report", recording, "--json"]))
    figure("kotlinc: complete stacks", 100 * report["complete"] / report["total"], "%", at_least=99.5)

    measure([*record, peer("java"), "-jar", jar])
    by_line = ["--json", "--by", "line", "--focus", "ShapesKt"]
    report = json.loads(output_of([HOTLINE, "report", recording, *by_line]))
    lines = SOURCE.read_text().splitlines()
    for marker, share in ("the inline call", 75), ("the coroutine", 25):
        place = SOURCE.name, next(number for number, text in enumerate(lines, 1) if marker in text)
        found = sum(row["self"] for row in report["rows"] if (row.get("file"), row.get("line")) == place)
        distance = abs(100 * found / report["total"] - share)
        figure(f"the line of {marker}: distance from {share}%", distance, "points", at_most=6)
