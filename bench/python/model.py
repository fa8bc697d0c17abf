"""Fits a small model with NumPy. Usage: model.py SECONDS"""

import sys
import time

import numpy

random = numpy.random.default_rng(1)
inputs = random.normal(size=(600, 400))
weights = random.normal(size=(400, 300))
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    hidden = inputs @ weights
    ranks = numpy.sort(numpy.tanh(hidden), axis=0)
    weights *= 0.999
    numpy.apply_along_axis(lambda row: row.mean(), 1, ranks[:100])
