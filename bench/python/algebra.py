"""Keeps SymPy busy. Usage: algebra.py SECONDS"""

import sys
import time

import sympy
from sympy.core.cache import clear_cache

x, y = sympy.symbols("x y")
print("ready", flush=True)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    clear_cache()
    sympy.factor(sympy.expand((x + y + 1) ** 6 * (x - y) ** 3))
    sympy.integrate(x**2 * sympy.sin(x) * sympy.exp(x), x)
    sympy.simplify((sympy.sin(x) ** 2 + sympy.cos(x) ** 2) / (x**2 - 1) * (x + 1))
    sympy.Matrix(3, 3, lambda row, column: x**row + y * column + int(row == column)).det()
