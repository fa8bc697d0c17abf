"""Reads the clock, and prints the percentage of its time that gaps took. Usage: pause.py FRAMES"""

import sys
import time


def watch(seconds):
    clock = time.perf_counter_ns
    lost = 0
    previous = start = clock()
    while previous - start < seconds * 1e9:
        now = clock()
        if 1500 < now - previous < 1_000_000:
            lost += now - previous
        previous = now
    return 100 * lost / (previous - start)


def call_0():
    watch(0.25)  # A recording's first samples carry more.
    return watch(0.25)


# Different functions, two to a file, as a real program has them.
depth = int(sys.argv[1]) - 3
for level in range(1, depth + 1):
    exec(compile(f"def call_{level}(): return call_{level - 1}()", f"/project/part_{level // 2}.py", "exec"))
print(globals()[f"call_{depth}"]())
