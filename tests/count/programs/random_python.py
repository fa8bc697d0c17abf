"""Prints a random program for the seed in its argument. That prints its results and tracebacks."""

import random
import sys

PRELUDE = """
import gc, threading, traceback, types, zlib

# A collection runs abandoned generators, at times that differ and unseen if a tracer set it off.
gc.disable()

class Dice:
    def __init__(self, seed):
        self.state, self.fuel, self.digest = seed, 0, 0
    def __call__(self, sides):
        self.state = (self.state * 1103515245 + 12345) % 2**31
        return (self.state >> 8) % sides
    def spend(self):
        self.fuel -= 1
        return self.fuel > 0
    @property
    def risky(self):
        return 5 // self(9)
    def __getitem__(self, key):
        return [1, 2, 3, 4, 5, 6][self(7)]
    def __enter__(self):
        return self.risky
    def __exit__(self, *error):
        return self(2)
    async def __aenter__(self):
        return await pause(self)
    async def __aexit__(self, *error):
        return await pause(self)

@types.coroutine
def pause(r):
    yield r(3)
    return r(2)

def drive(r, steps):
    try:
        steps.send(None)
        for _ in range(r(9)):
            steps.throw(KeyError()) if r(5) == 0 else steps.send(r(3))
    except StopIteration as stop:
        return stop.value or 0
    finally:
        finish(steps)
    return 0

def finish(steps):
    for _ in range(1000):
        try:
            return steps.close()
        except Exception:
            pass

def run(r):
    for function in FUNCTIONS * 5:
        r.fuel = 12
        try:
            result = function(r, r(4))
        except Exception as error:
            result = [(frame.f_code.co_name, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        r.digest = zlib.crc32(repr(result).encode(), r.digest)
"""

ENDING = """
import sys
sys.unraisablehook = lambda _: None
dice = [Dice(seed) for seed in range(3)]
threads = [threading.Thread(target=run, args=[r]) for r in dice[1:]]
for thread in threads: thread.start()
run(dice[0])
for thread in threads: thread.join()
gc.collect()
print([r.digest for r in dice])
"""


class Writer:
    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.made: dict[str, list[str]] = {"plain": [], "generator": [], "coroutine": [], "stream": []}
        self.kind = "plain"

    def earlier(self, kind: str, form: str) -> list[str]:
        names = self.made[kind]
        return [form.format(f"{self.random.choice(names)}(r, x)")] if names else []

    def value(self, depth: int = 2) -> str:
        if depth == 0:
            return self.random.choice(["x", "y", "r(2)", "r(3)", "r(5)", "1"])
        forms = [
            "(@ + @) % 7",
            "(@ and @)",
            "(@ or @)",
            "(@ if @ else @)",
            "int(@ < @ <= @)",
            "(9 // r(8) + @)",
        ]
        forms += [
            "r.risky",
            "r[@]",
            "len([x, y, None][r(12) // 11 * 2].__class__.__name__ * @)",
            "int(not @)",
        ]
        forms += ["sum(i + r.risky for i in range(r(3)) if i != x)", "len([r[i] for i in range(r(3)) if i])"]
        forms += ["any(r(2) for _ in range(3))", "(lambda: x + r(2))()", "len(r(9) and 'ab')", "@", "@", "@"]
        calls = self.earlier("plain", "{}") + self.earlier("generator", "drive(r, {})")
        calls += self.earlier("coroutine", "drive(r, {})")
        if self.kind == "generator":
            calls += ["(yield @)", *self.earlier("generator", "(yield from {})")] * 3
        if self.kind in ["coroutine", "stream"]:
            calls += ["await pause(r)", *self.earlier("coroutine", "await {}")] * 3
        forms += [f"(r.spend() and {call} or 0)" for call in calls]
        first, *rest = self.random.choice(forms).split("@")
        return first + "".join(self.value(depth - 1) + part for part in rest)

    def simple(self, in_loop: bool) -> list[str]:
        choices = [f"x = {self.value()}", f"y += {self.value()}", f"x, y = y, {self.value()}", "pass"]
        choices += ["if r(6) == 0: raise KeyError(x)", f"assert {self.value(1)} or r(3)"]
        choices += ["if r(5) == 0: return" + ("" if self.kind == "stream" else f" {self.value(1)}")]
        choices += ["if r(3) == 0: break", "if r(3) == 0: continue"] * in_loop
        choices += ["yield x"] * 3 * (self.kind in ["generator", "stream"])
        if self.random.randrange(90) == 0:  # Long jumps, and many constants.
            return [f"y = (y + {1000 + n}) % 7 if x else 1" for n in range(self.random.choice([12, 30, 280]))]
        return [self.random.choice(choices)]

    def block(self, depth: int, in_loop: bool) -> list[str]:
        lines = [
            line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth - 1, in_loop)
        ]
        return ["    " + line for line in lines]

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        if depth == 0 or self.random.randrange(3) == 0:
            return self.simple(in_loop)
        loops = ["for i in range(r(4)):", "while r(3) and r.spend():", "for i in [x, y]:"]
        loops += self.earlier("generator", "for i in {} if r.spend() else ():")
        managers = ["with r:", "with r as y, r:"]
        if self.kind in ["coroutine", "stream"]:
            loops += self.earlier("stream", "async for i in {}:") * 2
            managers += ["async with r:"] * 2
        loop, condition = self.random.choice(loops), self.value()
        shapes = [[f"if {condition}:"], [f"if {condition}:", "elif r(2):", "else:"], [loop], [loop, "else:"]]
        shapes += [["try:", "except KeyError:"], ["try:", "finally:"], [self.random.choice(managers)]]
        shapes += [["try:", "except (ArithmeticError, IndexError) as error:", "else:", "finally:"]]
        heads = self.random.choice(shapes)
        lines = [line for head in heads for line in [head, *self.block(depth, in_loop or head == loop)]]
        others = [
            ["try:", "    x = r.risky + r[0]", "except* IndexError:", "    y = r.risky"],
            ["match [x, r(3)]:", "    case [0, y] if r(2): x = 2", "    case [int(), 1 | 2]: y = r.risky"],
            ["while True:", "    if r(2): break"],
        ]
        return lines + (self.random.choice(others) if self.random.randrange(6) == 0 else [])

    def function(self, number: int) -> str:
        self.kind = self.random.choice(list(self.made))
        name = f"{self.kind}{number}"
        lines = [f"{'async ' * (self.kind in ['coroutine', 'stream'])}def {name}(r, x):", "    y = 1"]
        lines += self.block(4, False) + [
            "    yield y" if self.kind in ["generator", "stream"] else "    return y"
        ]
        self.made[self.kind].append(name)
        return "\n".join(lines)


writer = Writer(int(sys.argv[1]))
print(PRELUDE, *(writer.function(number) for number in range(20)), sep="\n")
driven = [
    f"lambda r, x: drive(r, {name}(r, x))" for name in writer.made["generator"] + writer.made["coroutine"]
]
print(f"FUNCTIONS = [{', '.join(writer.made['plain'] + driven)}]", ENDING)
