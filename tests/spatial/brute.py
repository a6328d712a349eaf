"""Points that try a space's seams, and the distances between them worked out the slow way."""

import math

import numpy as np

from covey import packed

INF = math.inf


def eighths(size, count, seed=0):
    """Points whose arithmetic is exact: even ones, a clump, some on each seam and some outside."""
    rng = np.random.default_rng(seed)
    sides = np.where(np.isfinite(size), size, 12.0)
    even = rng.integers(0, sides * 8, (count, len(size))) / 8
    seams = even[: count // 4].copy()
    for point in seams:
        axis = rng.integers(len(size))
        point[axis] = sides[axis] * rng.choice([0, 0.5, 1])
    clump = rng.integers(-2, 3, (count // 2, len(size))) / 8
    outside = even[:9] + sides * rng.integers(-3, 4, (9, len(size)))
    return rng.permutation(np.concatenate([even, seams, clump, outside]))


def ways(points, centre, size, wrap):
    """The shortest way from `centre` to each point. Half a side away, it is not round the seam."""
    way = np.array(points, float) - centre
    for axis, side in enumerate(size):
        if wrap and side < INF:
            straight = np.asarray(points)[:, axis] % side - centre[axis] % side
            choices = np.array([straight, straight - side, straight + side])
            way[:, axis] = choices[abs(choices).argmin(axis=0), np.arange(len(way))]
    return way


def in_reach(way, radius, square=False):
    return (abs(way) <= radius).all(axis=1) if square else (way**2).sum(axis=1) <= radius * radius


@packed
class Point:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@packed
class Cell:
    x: int = 0
    y: int = 0


@packed
class Sight:
    radius: float = 1.0
    square: bool = False
