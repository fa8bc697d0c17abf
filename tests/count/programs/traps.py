"""Each scene is named by an argument. What it prints must be the same when it is counted."""

import os
import sys


def work(times):
    total = 0
    for number in range(times):
        total += number * 3  # MULTIPLY
    return total


def nested(depth, last_step):
    """Its ^ runs before the last step, and its | only if that returns."""
    before = depth ^ 1
    nested(depth - 1, last_step) if depth else last_step()
    return before | 1


def forks():
    def fork():
        if os.fork() == 0:
            return children.append(work(10))
        os.wait()

    children = []
    nested(2, fork)
    if children:
        nested(0, lambda: os._exit(0))


def ends():
    """Each of 5 processes stands in two frames of nested() when it ends."""
    import functools
    import signal
    import subprocess
    import threading

    def in_fork(last_step):
        if os.fork() == 0:
            nested(1, last_step)
        print(os.wait()[1])

    in_fork(lambda: os._exit(3))
    in_fork(lambda: os.execvp("true", ["true"]))
    in_fork(lambda: os.kill(os.getpid(), signal.SIGTERM))
    signal.signal(signal.SIGTERM, signal.signal(signal.SIGTERM, print))
    in_fork(lambda: os.kill(os.getpid(), signal.SIGTERM))
    subprocess.run(["true"], preexec_fn=lambda: work(5))

    # Once a byte has come, the thread is in a call that it cannot finish.
    source, sink = os.pipe()
    last_step = functools.partial(os.write, sink, bytes(1 << 22))
    threading.Thread(target=nested, args=[1, last_step], daemon=True).start()
    os.read(source, 1)


def children():
    import multiprocessing
    import subprocess

    for method in ["fork", "spawn", "forkserver"]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(work, [100, 100]))
    for options in [["-I"], ["-S"], ["-E"]]:
        subprocess.run([sys.executable, *options, __file__, "once"], check=True)


def once():
    print(work(1000))


def threads():
    import threading

    team = [threading.Thread(target=lambda: [work(100) for _ in range(500)]) for _ in range(4)]
    for step in [threading.Thread.start, threading.Thread.join]:
        for thread in team:
            step(thread)


def made_code():
    import marshal
    import types

    source = compile("work(1)", "made", "eval")
    for _ in range(7):
        eval(source)
    exec("def made(): return 2 * len('')\nmade()", {})
    types.FunctionType(marshal.loads(marshal.dumps([work.__code__]))[0], {})(10)
    made_code.__code__ = work.__code__.replace(co_qualname="renamed")
    made_code(20)


def looks():
    import dis
    import marshal
    import traceback
    import types

    dis.dis(work)
    code = nested.__code__
    print(code.co_consts, code.co_stacksize, list(code.co_positions()), code.co_exceptiontable)
    print(marshal.loads(marshal.dumps(code)) == code, sys._getframe().f_code is looks.__code__)
    print(types.CodeType.replace(code, co_name="other").co_name)
    print(sys._getframe().f_lasti, sys.path, getattr(sys.modules.get("sitecustomize"), "__file__", None))

    events = []

    def trace(frame, event, argument):
        events.append((event, frame.f_lineno, frame.f_lasti if event != "line" else 0))
        return trace

    sys.settrace(trace)
    try:
        work(2)
        nested(1, lambda: work(None))
    except TypeError as error:
        sys.settrace(None)
        last = error.__traceback__.tb_next
        copy = types.TracebackType(None, last.tb_frame, last.tb_lasti, last.tb_lineno)
        traceback.print_tb(copy, file=sys.stdout)
    if monitoring := getattr(sys, "monitoring", None):
        monitoring.use_tool_id(1, "test")
        for event in [monitoring.events.JUMP, monitoring.events.PY_RETURN]:
            monitoring.register_callback(1, event, lambda code, *rest: events.append(rest))
        monitoring.set_local_events(1, work.__code__, monitoring.events.JUMP | monitoring.events.PY_RETURN)
        work(2)
        print(monitoring.register_callback(1, monitoring.events.JUMP, None).__name__)
    print(events)
    nested(1, lambda: 1 + work(1) / 0)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
