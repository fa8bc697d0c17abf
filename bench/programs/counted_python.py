"""Workloads for counting, chosen by the argument."""

import sys


def loop() -> None:
    total = 0
    for number in range(12_000_000):
        if number % 3:
            total += number & 7
        else:
            total -= 1


def calls() -> None:
    def fibonacci(n: int) -> int:
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    fibonacci(33)


def sympy() -> None:
    from sympy import Matrix, cos, exp, expand, factor, integrate, series, simplify, sin, symbols

    x, y, z = symbols("x y z")
    for power in range(2, 4):
        factor(expand((x + y + z + 1) ** power * (x - y) ** 2))
        integrate(x**power * exp(x) * sin(x), x)
        series(sin(cos(power * x)), x, 0, 7)
        simplify(Matrix(2, 2, lambda i, j: sin(x) ** (i + 1) + cos(x) * j**power + y**j).det())


globals()[sys.argv[1]]()
