"""A sine and a cosine made of exactly rounded arithmetic, so that every platform agrees to the bit.

They are plain functions, which a compiled system compiles as it does any helper. Recordings depend
on their results: they must never change.
"""

import math

# A quarter turn in three parts. The first two have 33 bits, so their multiples below are exact.
_QUARTER = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
_FAR = 1_000_000.0
# Taylor's coefficients after the first, highest first. They suffice within an eighth of a turn.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, 0, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, 0, -1))


def portable_sin(angle: float) -> float:
    """Return the sine, with the same bits on every platform, plain or compiled.

    It is within 3e-16 of the truth up to a million radians. Beyond, the error is less than the gap
    between such angles. An infinite angle gives NaN.
    """
    return math.copysign(1.0, angle) * _sine(abs(float(angle)), 0)


def portable_cos(angle: float) -> float:
    """Return the cosine, as `portable_sin` does the sine."""
    return _sine(abs(float(angle)), 1)


def _sine(angle: float, quarters_ahead: int) -> float:
    if not math.isfinite(angle):
        return math.nan
    if angle > _FAR:
        angle %= math.tau
    quarters = int(angle * (2.0 / math.pi) + 0.5)
    for part in _QUARTER:
        angle -= quarters * part
    quarters += quarters_ahead
    lead, coefficients = (1.0, _COSINE) if quarters & 1 else (angle, _SINE)
    square, rest = angle * angle, 0.0
    for coefficient in coefficients:
        rest = (rest + coefficient) * square
    result = lead + lead * rest
    return -result if quarters & 2 else result
