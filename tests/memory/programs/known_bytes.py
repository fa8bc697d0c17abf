"""usage: known_bytes.py MEGABYTES [thread]. Allocates known shares at random, and keeps two."""

import _thread
import random
import sys

ROUNDS = int(sys.argv[1]) * 25
HEADER = sys.getsizeof(b"")
# All else is made beforehand, so that a step allocates its blocks and next to nothing more.
SMALL, LARGE, KEPT, LARGE_KEPT = (slice(size - HEADER) for size in (400, 4000, 400, 2000))
TEN = range(10)
SOURCE = bytes(10000)
PLACES = list(range(ROUNDS * 22))
kept = [None] * len(PLACES)
free_places = iter(PLACES)


def small():
    for _ in TEN:
        SOURCE[SMALL]  # 40%


def large():
    SOURCE[LARGE]  # 30%


def leak():
    for _ in TEN:
        kept[next(free_places)] = SOURCE[KEPT]  # 20%


def leak_large():
    kept[next(free_places)] = SOURCE[LARGE_KEPT]  # 10%


def take_steps(steps):
    for step in steps:
        step()


if sys.argv[2:] == ["thread"]:
    _thread.start_new_thread(int, ())
order = ([small] * 4 + [large] * 3 + [leak] * 2 + [leak_large] * 2) * ROUNDS
random.Random(1).shuffle(order)
take_steps(order)
print("allocated", ROUNDS * 40000, "leaked", ROUNDS * 12000)
