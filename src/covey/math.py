"""A stand-in for `math` that gives the same bits on every platform, plain or compiled.

Write `from covey import math`. The functions that `math` takes from the platform's C library are
made here of exactly rounded arithmetic; the other names are `math`'s own. They are plain functions,
which a compiled system compiles as it does any helper.

Recordings depend on every result, so none may ever change.
"""

# ruff: noqa: F403, F405
# mypy: disable-error-code="no-redef, assignment, misc"

import math as _standard
from collections.abc import Sequence
from math import *
from typing import TYPE_CHECKING

from covey.maths.logarithms import LOG_2_HIGH, LOG_2_LOW, doubled, exact_log, near_one

if not TYPE_CHECKING:
    __all__ = [name for name in dir(_standard) if not name.startswith("_")]

_DOMAIN, _RANGE = "math domain error", "math range error"
_LARGEST = 1.7976931348623157e308


def _real(x: float) -> float:
    """`x` as a float, taking and refusing what `math` does: `float` would read a string."""
    return copysign(x, x)


def _in_range(result: float, x: float) -> float:
    if isinf(result) and isfinite(x):
        raise OverflowError(_RANGE)
    return result


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """The highest power's coefficient is first, and there is no constant term."""
    total = 0.0
    for coefficient in coefficients:
        total = (total + coefficient) * x
    return total


# Pairs: a float and what rounding took from it, which together have twice the digits.

_Pair = tuple[float, float]
_LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)
_PER_LOG_2 = (1.4426950408889634, 2.0355273740931033e-17)
_PER_LOG_10 = (0.4342944819032518, 1.098319650216765e-17)
_THIRD = (0.3333333333333333, 1.850371707708594e-17)
_QUARTER_TURN = (1.5707963267948966, 6.123233995736766e-17)
_LOG_ROOT_TAU = (0.9189385332046728, -3.8782941580672414e-17)
_ATANH = tuple(1 / odd for odd in range(27, 3, -2))
_EXP = tuple(1 / factorial(n) for n in range(19, 1, -1))


def _sum(a: float, b: float) -> _Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _plus(a: _Pair, b: _Pair) -> _Pair:
    total, lost = _sum(a[0], b[0])
    return _sum(total, lost + (a[1] + b[1]))


def _times(a: _Pair, b: _Pair) -> _Pair:
    """By Dekker's method: halves of 26 bits have exact products."""
    x, y = a[0], b[0]
    x_high, y_high = x * 134217729.0, y * 134217729.0
    x_high, y_high = x_high - (x_high - x), y_high - (y_high - y)
    x_low, y_low, product = x - x_high, y - y_high, x * y
    lost = (x_high * y_high - product) + x_high * y_low + x_low * y_high + x_low * y_low
    return _sum(product, lost + (x * b[1] + a[1] * y))


def _log_pair(x: float, doublings: int) -> _Pair:
    """The logarithm of a positive, finite `x * 2**doublings`, to about 66 bits."""
    factor, more = near_one(x)
    above = _sum(factor, 1.0)
    guess = (factor - 1.0) / above[0]
    back = _times(above, (guess, 0.0))
    t = guess, ((factor - 1.0) - back[0] - back[1]) / above[0]
    series = _times(_times(t, t), _plus(_THIRD, (_polynomial(_ATANH, guess * guess), 0.0)))
    half = _plus(t, _times(t, series))
    return _plus((2.0 * half[0], 2.0 * half[1]), _times(_LOG_2, (float(doublings + more), 0.0)))


def _exp_pair(power: _Pair) -> float:
    """Exact where a float can be; 0 or infinity where it cannot hold the result."""
    if not -746.0 < power[0] < 710.0:
        return 0.0 if power[0] < 0.0 else inf
    doublings = floor(power[0] * _PER_LOG_2[0] + 0.5)
    rest, small = _sum(power[0] - doublings * LOG_2_HIGH, power[1] - doublings * LOG_2_LOW)
    total, lost = _sum(1.0, rest)
    return doubled(total + (lost + small * total + rest * _polynomial(_EXP, rest)), doublings)


# Powers and logarithms


def ldexp(x: float, i: int, /) -> float:
    """Return `x * 2**i`."""
    fraction, doublings = frexp(x)
    return _in_range(doubled(fraction, min(max(doublings + min(i, 4000), -1100), 1100)), x)


def exp(x: float, /) -> float:
    """Return e to the power `x`."""
    x = _real(x)
    return x if isnan(x) else _in_range(_exp_pair((x, 0.0)), x)


def exp2(x: float, /) -> float:
    """Return 2 to the power `x`."""
    return pow(2.0, _real(x))


def expm1(x: float, /) -> float:
    """Return `exp(x) - 1`, which that subtraction would lose for a small `x`."""
    x = _real(x)
    return copysign(x + x * _polynomial(_EXP, x), x) if fabs(x) < 1.0 else exp(x) - 1.0


def pow(x: float, y: float, /) -> float:
    """Return `x` to the power `y`, as a float."""
    x, y = _real(x), _real(y)
    size = fabs(x)
    if y == 0.0 or x == 1.0 or (size == 1.0 and isinf(y)):
        return 1.0
    if isnan(x) or isnan(y):
        return nan
    if isinf(y):
        return inf if (size > 1.0) == (y > 0.0) else 0.0
    if (x == 0.0 and y < 0.0) or (-inf < x < 0.0 and fabs(y) % 1.0 != 0.0):
        raise ValueError(_DOMAIN)
    if size == 0.0 or size == inf:
        result = size if y > 0.0 else 0.0
    else:
        result = _exp_pair(_times(_log_pair(size, 0), (min(max(y, -1e30), 1e30), 0.0)))
    return _in_range(copysign(result, x) if fabs(y) % 2.0 == 1.0 else result, x)


def cbrt(x: float, /) -> float:
    """Return the cube root."""
    x = _real(x)
    if x == 0.0 or not isfinite(x):
        return x
    return copysign(_exp_pair(_times(_log_pair(fabs(x), 0), _THIRD)), x)


def _positive(x: float) -> tuple[float, int]:
    """A logarithm's argument as `float * 2**int`, since it may be an int that no float holds."""
    if isinstance(x, int) and x > _LARGEST:
        doublings = int(_standard.log2(x))  # Its last bit does not reach the result.
        factor, more = near_one(x / (1 << doublings))
        return factor, doublings + more
    if x <= 0.0:
        raise ValueError(_DOMAIN)
    return _real(x), 0


def _log(x: float) -> float:
    factor, doublings = _positive(x)
    return exact_log(factor) + doublings * _LOG_2[0] if isfinite(factor) else factor


def _scaled_log(x: float, scale: _Pair) -> float:
    factor, doublings = _positive(x)
    return _times(_log_pair(factor, doublings), scale)[0] if isfinite(factor) else factor


def log(x: float, base: float | None = None, /) -> float:
    """Return the logarithm to `base`, or else the natural one."""
    if base is None:
        return _log(x)
    return _scaled_log(x, (1.0, 0.0)) / _scaled_log(base, (1.0, 0.0))


def log2(x: float, /) -> float:
    """Return the logarithm to base 2."""
    return _scaled_log(x, _PER_LOG_2)


def log10(x: float, /) -> float:
    """Return the logarithm to base 10."""
    return _scaled_log(x, _PER_LOG_10)


def log1p(x: float, /) -> float:
    """Return `log(1 + x)`, which that addition would lose for a small `x`."""
    x = _real(x)
    total, lost = _sum(1.0, x)
    if total == 1.0 or total == inf:
        return x
    return _scaled_log(total, (1.0, 0.0)) + lost / total


# Lengths


def _length(p: Sequence[float], q: Sequence[float], from_q: bool) -> float:
    largest = 0.0
    for axis in range(len(p)):
        side = fabs(_real(p[axis]) - _real(q[axis]) if from_q else _real(p[axis]))
        if side > largest:
            largest = side
    if largest == inf:
        return inf
    scale = 1.0 if 1e-140 < largest < 1e140 else 2.0**600 if largest < 1.0 else 2.0**-600
    total = lost = 0.0
    for axis in range(len(p)):
        side = scale * (_real(p[axis]) - _real(q[axis]) if from_q else _real(p[axis]))
        total, more = _sum(total, side * side)
        lost += more
    return sqrt(total + lost) / scale


def hypot(*coordinates: float) -> float:
    """Return the distance of a point from the origin."""
    if len(coordinates) == 2:  # The usual case has the same result in a fifth of the time.
        x, y = fabs(coordinates[0]), fabs(coordinates[-1])
        if 1e-139 < x + y < 1e139:
            return sqrt(x * x + y * y)
    return _length(coordinates, coordinates, False)


def dist(p: Sequence[float], q: Sequence[float], /) -> float:
    """Return the distance between two points."""
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    return _length(p, q, True)


# Angles

# A quarter turn in three parts. The first two have 33 bits, so their multiples below are exact.
_QUARTER_PARTS = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
_FAR = 1_000_000.0
_TWO_OVER_PI = tuple(
    float.fromhex(digits)
    for digits in """
    a2f983 6e4e44 1529fc 2757d1 f534dd c0db62 95993c 439041 fe5163 abdebb c561b7 246e3a 424dd2
    e00649 2eea09 d1921c fe1deb 1cb129 a73ee8 8235f5 2ebb44 84e99c 7026b4 5f7e41 3991d6 398353
    39f49c 845f8b bdf928 3b1ff8 97ffde 05980f ef2f11 8b5a0a 6d1f6d 367ecf 27cb09 b74f46 3f669e
    5fea2d 7527ba c7ebe5 f17b3d 0739f7 8a5292 ea6bfb 5fb11f 8d5d08 560330""".split()  # noqa: SIM905
)
"""Its bits after the point, 24 at a time."""
# Taylor's coefficients after the first.
_SINE = tuple((-1) ** n / factorial(2 * n + 1) for n in range(8, 0, -1))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in range(8, 0, -1))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in range(13, 0, -1))
_ATAN_OF_QUARTERS = (0.0, 0.24497866312686414, 0.4636476090008061, 0.6435011087932844, pi / 4)


def _sine(angle: float, quarters: int) -> float:
    """The sine of a positive angle, that many quarter turns ahead."""
    if angle <= _FAR:
        whole = int(angle * (2.0 / pi) + 0.5)
        for part in _QUARTER_PARTS:
            angle -= whole * part
    elif angle < inf:
        # By Payne and Hanek's method: most bits of 2/π would only add whole turns.
        fraction, doublings = frexp(angle)
        first, lower = max(0, (doublings - 55) // 24), fraction % 2.0**-26
        whole, rest, lost = 0, 0.0, 0.0
        for term in range(2 * first, 2 * first + 18):
            digits = _standard.ldexp(_TWO_OVER_PI[term >> 1], doublings - 24 * (term >> 1) - 24)
            rest, more = _sum(rest, digits * (lower if term & 1 else fraction - lower) % 4.0)
            nearest = floor(rest + 0.5)
            rest, lost = _sum(rest - nearest, lost + more)
            whole += nearest
        angle = rest * _QUARTER_TURN[0] + (rest * _QUARTER_TURN[1] + lost * _QUARTER_TURN[0])
    elif angle == inf:
        raise ValueError(_DOMAIN)
    else:
        return nan
    quarters += whole
    lead, coefficients = (1.0, _COSINE) if quarters & 1 else (angle, _SINE)
    result = lead + lead * _polynomial(coefficients, angle * angle)
    return -result if quarters & 2 else result


def sin(x: float, /) -> float:
    """Return the sine of `x` radians."""
    return copysign(1.0, x) * _sine(fabs(x), 0)


def cos(x: float, /) -> float:
    """Return the cosine of `x` radians."""
    return _sine(fabs(x), 1)


def tan(x: float, /) -> float:
    """Return the tangent of `x` radians."""
    return sin(x) / cos(x)


def atan2(y: float, x: float, /) -> float:
    """Return the angle from the x axis to the point (x, y), from -π to π."""
    up, along = fabs(y), fabs(x)
    if isnan(up + along):
        return nan
    if up == along:  # Both may be zero, or infinite.
        up, along = (1.0 if up else 0.0), 1.0
    slope = up / along if up < along else along / up
    quarters = int(4.0 * slope)
    rest = (slope - 0.25 * quarters) / (1.0 + slope * (0.25 * quarters))
    angle = _ATAN_OF_QUARTERS[quarters] + (rest + rest * _polynomial(_ARCTANGENT, rest * rest))
    is_leftward = copysign(1.0, x) < 0.0
    if up > along:
        angle = _QUARTER_TURN[0] + (_QUARTER_TURN[1] + (angle if is_leftward else -angle))
    elif is_leftward:
        angle = pi + (2.0 * _QUARTER_TURN[1] - angle)
    return copysign(angle, y)


def atan(x: float, /) -> float:
    """Return the arc tangent, from -π/2 to π/2."""
    return atan2(_real(x), 1.0)


def _other_side(x: float) -> float:
    """That of a right triangle whose longest is 1."""
    if fabs(x) > 1.0:
        raise ValueError(_DOMAIN)
    return sqrt(1.0 - x * x if fabs(x) < 0.5 else (1.0 - x) * (1.0 + x))


def asin(x: float, /) -> float:
    """Return the arc sine, from -π/2 to π/2."""
    return atan2(_real(x), _other_side(_real(x)))


def acos(x: float, /) -> float:
    """Return the arc cosine, from 0 to π."""
    return atan2(_other_side(_real(x)), _real(x))


# Hyperbolic functions

_ONE_SIDED = 22.0
"""Beyond this, `exp(-x)` is lost beside `exp(x)`."""


def _half_exp(x: float) -> float:
    """Which a float holds for a little longer than `exp(x)`."""
    return _in_range(_exp_pair(_plus((min(x, 999.0), 0.0), (-_LOG_2[0], -_LOG_2[1]))), x)


def sinh(x: float, /) -> float:
    """Return the hyperbolic sine."""
    if fabs(x) > _ONE_SIDED:
        return copysign(_half_exp(fabs(x)), x)
    grown = expm1(fabs(x))
    return copysign(0.5 * (grown + grown / (grown + 1.0)), x)


def cosh(x: float, /) -> float:
    """Return the hyperbolic cosine."""
    if fabs(x) > _ONE_SIDED:
        return _half_exp(fabs(x))
    grown = exp(fabs(x))
    return 0.5 * (grown + 1.0 / grown)


def tanh(x: float, /) -> float:
    """Return the hyperbolic tangent."""
    if fabs(x) > _ONE_SIDED:
        return copysign(1.0, x)
    grown = expm1(2.0 * fabs(x))
    return copysign(grown / (grown + 2.0), x)


def asinh(x: float, /) -> float:
    """Return the inverse hyperbolic sine."""
    size = fabs(x)
    if size > 1e9:
        return copysign(log1p(size - 1.0) + _LOG_2[0], x)
    return copysign(log1p(size + size * size / (1.0 + sqrt(1.0 + size * size))), x)


def acosh(x: float, /) -> float:
    """Return the inverse hyperbolic cosine."""
    past = _real(x) - 1.0
    if past < 0.0:
        raise ValueError(_DOMAIN)
    if past > 1e9:
        return log1p(past) + _LOG_2[0]
    return log1p(past + sqrt(2.0 * past + past * past))


def atanh(x: float, /) -> float:
    """Return the inverse hyperbolic tangent."""
    size = fabs(x)
    if size >= 1.0:
        raise ValueError(_DOMAIN)
    return copysign(0.5 * log1p(2.0 * size / (1.0 - size)), x)


# The error and gamma functions

_TWO_OVER_ROOT_PI = 1.1283791670955126
_ERF = tuple((-1) ** n / (factorial(n) * (2 * n + 1)) for n in range(13, 0, -1))
_BELL = tuple((k * k / 4, _exp_pair((-k * k / 4, 0.0))) for k in range(13, 0, -1))
_STIRLING = (-3617 / 122400, 1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360)
_LGAMMA_FROM_2 = (
    *(-4.492623673813314e-05, 9.945751278180853e-05, -0.00022315475845357939),
    *(0.0005096695247430425, -0.001192753911703261, 0.0028905103307415234),
    *(-0.007385551028673986, 0.020580808427784546, -0.0673523010531981),
    *(0.3224670334241132, 0.42278433509846713),
)


def _tail(x: float) -> float:
    """`erfc` from 0.5 on, by the trapezoid rule with steps of 0.5, less the share of its pole."""
    if x > 28.0:
        return 0.0
    total = 0.0
    for square, height in _BELL:
        total += height / (square + x * x)
    area = (0.5 / x + x * total) / pi * _exp_pair(_times((x, 0.0), (-x, 0.0)))
    return area - 2.0 / expm1(2.0 * tau * x) if x < tau else area


def erf(x: float, /) -> float:
    """Return the error function."""
    x = _real(x)
    if fabs(x) >= 0.5:
        return copysign(1.0 - _tail(fabs(x)), x)
    return copysign(_TWO_OVER_ROOT_PI * (x + x * _polynomial(_ERF, x * x)), x)


def erfc(x: float, /) -> float:
    """Return `1 - erf(x)`, which that subtraction would lose for a large `x`."""
    x = _real(x)
    return _tail(x) if x >= 0.5 else 1.0 - erf(x)


def _log_of_pair(x: _Pair) -> _Pair:
    return _plus(_log_pair(x[0], 0), (x[1] / x[0], 0.0))


def _log_gamma(x: float) -> _Pair:
    """Of the size of gamma, by Stirling's series, for a finite `x` below 1e290."""
    size = fabs(x)
    if x <= 0.0 and size % 1.0 == 0.0:
        raise ValueError(_DOMAIN)
    if size < 1e-20:
        return _times(_log_pair(size, 0), (-1.0, 0.0))
    z, passed = (size, 0.0), (1.0, 0.0)
    while z[0] < 12.0:
        z, passed = _plus(z, (1.0, 0.0)), _times(passed, z)
    series = (1 / 12 + _polynomial(_STIRLING, 1.0 / z[0] / z[0])) / z[0]
    total = _plus(_times(_plus(z, (-0.5, 0.0)), _log_of_pair(z)), (-z[0], -z[1]))
    total = _plus(total, _times(_log_of_pair(passed), (-1.0, 0.0)))
    total = _plus(total, _plus(_LOG_ROOT_TAU, (series, 0.0)))
    if x > 0.0:
        return total
    from_pole = min(size % 1.0, 1.0 - size % 1.0)  # Euler's reflection gives the rest.
    wave = _times((sin(pi * from_pole) / pi, 0.0), (size, 0.0))
    return _times(_plus(total, _log_of_pair(wave)), (-1.0, 0.0))


def gamma(x: float, /) -> float:
    """Return the gamma function."""
    x = _real(x)
    if x == -inf:
        raise ValueError(_DOMAIN)
    if not isfinite(x):
        return x
    size = _in_range(_exp_pair(_log_gamma(min(x, 999.0))), x)
    return -size if x < 0.0 and -x % 2.0 < 1.0 else size


def lgamma(x: float, /) -> float:
    """Return the logarithm of the size of the gamma function."""
    x = _real(x)
    if not isfinite(x):
        return fabs(x)
    if x > 1e290:
        return _in_range(x * (_log_pair(x, 0)[0] - 1.0), x)
    if fabs(x - 2.0) < 1 / 16:  # Near its zeros, Stirling's series keeps too few digits.
        return _polynomial(_LGAMMA_FROM_2, x - 2.0)
    if fabs(x - 1.0) < 1 / 16:
        return _polynomial(_LGAMMA_FROM_2, x - 1.0) - log1p(x - 1.0)
    return _log_gamma(x)[0]
