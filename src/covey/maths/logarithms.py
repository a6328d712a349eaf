"""Logarithms and an exponential made of exactly rounded arithmetic: libm's differ by platform.

They run as Python and compiled. Recordings depend on their results: they must never change.
"""

import math

# The logarithm of 2 in two parts. The first has 32 bits, so its multiples below are exact.
LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def near_one(x: float) -> tuple[float, int]:
    """Split a positive `x` into a factor within √2 of 1, and the exponent of a power of two."""
    factor, doublings = math.frexp(x)
    if factor < 0.7071067811865476 or (factor == 0.7071067811865476 and doublings > 0):
        return 2.0 * factor, doublings - 1
    return factor, int(doublings)


def doubled(x: float, times: int) -> float:
    """Return `x * 2**times`, for an `x` near 1. Windows' `ldexp` rounds tiny results down."""
    half = times >> 1  # Powers of two are exact, but the whole one might not fit a float.
    return x * math.ldexp(1.0, half) * math.ldexp(1.0, times - half)


def exact_log(x: float) -> float:
    """Return the logarithm of a finite `x`; of 0, minus infinity."""
    if x <= 0.0:
        return -math.inf
    x, doublings = near_one(x)
    t = (x - 1.0) / (x + 1.0)
    total = 0.0
    for odd in range(21, 0, -2):
        total = total * (t * t) + 1.0 / odd
    return 2.0 * t * total + doublings * 0.6931471805599453


def log1p_less(x: float) -> float:
    """Return `log(1 + x) - x`, which that subtraction would lose for a small `x`."""
    if not -0.25 < x < 0.25:
        return exact_log(1.0 + x) - x
    t = x / (2.0 + x)
    total = 0.0
    for odd in range(21, 1, -2):
        total = (total + 1.0 / odd) * (t * t)
    return t * (2.0 * total - x)


def exact_exp(x: float) -> float:
    """Return e to the power `x`: 0 or infinity where a float cannot hold that."""
    if not -746.0 < x < 710.0:
        return 0.0 if x < 0.0 else math.inf
    doublings = math.floor(x * 1.4426950408889634 + 0.5)
    rest = x - doublings * LOG_2_HIGH - doublings * LOG_2_LOW
    total = 1.0
    for term in range(13, 0, -1):
        total = 1.0 + total * (rest / term)
    return doubled(total, doublings)
