"""Runs counted_python.py under line_profiler, which must be told of each function."""

import contextlib
import gc
import importlib
import sys
import types

from line_profiler import LineProfiler

del sys.argv[0]
if sys.argv[1] == "sympy":
    importlib.import_module("sympy")
with open(sys.argv[0]) as source:
    definitions, start = source.read().rstrip().rsplit("\n", 1)
names = {"__name__": "__main__"}
exec(compile(definitions, sys.argv[0], "exec"), names)
functions = [each for each in gc.get_objects() if isinstance(each, types.FunctionType)]
wanted = [each for each in functions if str(each.__module__).startswith(("__main__", "sympy", "mpmath"))]
profiler = LineProfiler()
for function in wanted:
    # Version 4.0 pads a function whose bytecode is another's, and Python 3.11 refuses the result.
    with contextlib.suppress(ValueError):
        profiler.add_function(function)
profiler.runctx(start, names, names)
