"""A kernel for the tests of loops, in a module of its own so that another process can import it."""

import math

import numpy as np

from tests.internals import Floats, Ints, Struct


class Points(Struct):
    x: Floats
    cell: Ints


def shrunk(values: Floats, i: int, by: float) -> float:
    return math.sqrt(abs(values[i])) * by + values[i] / 3


def settle(points: Points, count: int, by: float) -> int:
    for i in range(count):
        points.x[i] = shrunk(points.x, i, by)
        points.cell[i] += math.floor(points.x[i] * 7)
    return count


def scattered(count=50):
    points = Points()
    points.put("x", np.random.default_rng(1).normal(0, 100, count))
    points.reserve(count, "cell")
    return points
