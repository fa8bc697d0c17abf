"""Allocates known shares at random, and ends with two of them still held."""

import _thread
import random
import sys

kept = []
large_kept = []
HEADER = sys.getsizeof(b"")
SMALL, LARGE, KEPT, LARGE_KEPT = (size - HEADER for size in (400, 4000, 200, 2000))


def small(source):
    for _ in (0, 0, 0, 0, 0, 0, 0, 0, 0, 0):
        source[:SMALL]  # small


def large(source):
    source[:LARGE]  # passing


def leak(source):
    for _ in (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0):
        block = source[:KEPT]  # kept
        kept.append(block)


def leak_large(source):
    block = source[:LARGE_KEPT]  # large kept
    large_kept.append(block)


def main(rounds):
    source = bytes(10000)
    steps = [small] * 4 + [large] * 3 + [leak] * 2 + [leak_large] * 2
    order = steps * rounds
    random.Random(1).shuffle(order)
    for step in order:
        step(source)
    print("allocated", rounds * 40000, "leaked", rounds * 12000)


if sys.argv[2:] == ["thread"]:
    _thread.start_new_thread(int, ())
main(int(sys.argv[1]) * 25)
