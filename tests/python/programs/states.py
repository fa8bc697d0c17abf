"""Stays for ever in one known state, which its argument names. It prints "ready" once it is there."""

import asyncio
import ctypes
import gc
import itertools
import os
import sys
import threading
import time


def stay_in_c():
    print("ready", flush=True)
    sum(itertools.repeat(0))  # stays in C


def in_task():
    """A named task of a named thread, while the main thread wants the GIL."""

    async def zähle():
        await asyncio.sleep(0)
        stay_in_c()  # in the coroutine

    async def serve():
        await zähle()  # awaits

    def run():
        loop = asyncio.new_event_loop()
        loop.run_until_complete(loop.create_task(serve(), name="invoice-task"))

    threading.Thread(target=run, name="a-thread-with-a-long-name").start()
    while True:
        time.sleep(0.001)


class Garbage:
    def __del__(self):
        stay_in_c()  # in the finalizer


def in_collection():
    garbage = Garbage()
    garbage.cycle = garbage
    del garbage
    gc.collect()  # collects


def in_import():
    with open("slow_module.py", "w") as module:
        module.write("import __main__\n__main__.stay_in_c()\n")
    import slow_module  # noqa: F401 # imports


def in_greenlet():
    import greenlet

    greenlet.greenlet(stay_in_c).switch()


def in_child():
    if os.fork() == 0:
        print("child", os.getpid())
        stay_in_c()  # in the child
    os.wait()


def asleep():
    """Without a list of robust futexes, as under musl, /proc does not lead to a sleeper's thread pointer."""

    def sleep():
        assert ctypes.CDLL(None).syscall(273, ctypes.c_void_p(0), ctypes.c_size_t(24)) == 0
        sleeping.release()
        time.sleep(1000)  # sleeps

    def spin():
        for _ in range(3):
            sleeping.acquire()
        add()

    sleeping = threading.Semaphore(0)
    threading.Thread(target=lambda: sleep(), name="first").start()  # starts the first
    threading.Thread(target=lambda: sleep(), name="second").start()  # starts the second
    threading.Thread(target=spin).start()
    sleep()  # rests in the main thread


def descend(depth):
    return descend(depth - 1) if depth else add()


def in_deep_calls():
    sys.setrecursionlimit(100_000)
    descend(int(sys.argv[2]))


def add():
    x = 0
    print("ready", flush=True)
    for _ in itertools.repeat(None):
        x = x + 1 - 1 + 1 - 1 + 1 - 1 + 1 - 1 + 1 - 1 + 1 - 1  # adds


def in_loop():
    for _ in map(lambda _: add(), [0]):  # calls back
        pass


def in_fleeting_code():
    """Functions that take turns at one address. Each calls a function that lasts and tells which it is."""

    def spin():
        for _ in range(3000):
            pass

    def is_even():
        spin()

    def is_odd():
        spin()

    print("ready", flush=True)
    for count in itertools.count():
        name, check = ("evn", is_even) if count % 2 == 0 else ("odd", is_odd)
        names = {}
        exec(compile(f"def {name}_{count % 7}(check):\n    check()\n", f"<{name}>", "exec"), names)
        names.pop(f"{name}_{count % 7}")(check)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
