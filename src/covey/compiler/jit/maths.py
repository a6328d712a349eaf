"""Makes the work on floats where Numba and Python disagree give Python's answer, or its error."""

import math
import sys
from typing import Any

import numpy as np
from numba.core import cgutils, types

from covey.compiler.jit.calls import Native, Passes
from covey.compiler.jit.emit import F64, I64, external, magnitude, raise_if, spoken
from covey.compiler.jit.integers import is_int
from covey.compiler.jit.problems import refuse
from covey.toolchain.templates import overload

TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)
SUM_IS_CORRECTED = sys.version_info >= (3, 12)

_DOMAIN = "math domain error"
_PERIODIC = (math.sin, math.cos, math.tan)
_UNBOUNDED = (math.exp, math.exp2, math.expm1, math.cosh, math.sinh, math.ldexp)
_WITH_POLES = (math.pow, math.gamma, math.lgamma)
_LOGARITHMS = (math.log, math.log2, math.log10, math.log1p)
_PARTIAL = (math.acos, math.asin, math.acosh, math.atanh, math.fmod, math.remainder, *_LOGARITHMS)
CHECKED_AFTERWARDS = (*_UNBOUNDED, *_WITH_POLES, *_PARTIAL)


def _is_finite(builder: Any, value: Any) -> Any:
    return builder.fcmp_ordered("<", magnitude(builder, value), F64(math.inf))


def _is_nan(builder: Any, *values: Any) -> Any:
    """Whether either of one or two floats is."""
    return builder.fcmp_unordered("uno", values[0], values[-1])


def power(context: Any, builder: Any, x: Any, y: Any) -> Any:
    """`x ** y` for two floats."""
    # LLVM would turn pow(x, 2) into x * x, which differs from libm in the last bit now and then.
    value = external(builder, "pow", F64, [x, y], "nobuiltin", "readnone")
    with (
        builder.if_then(builder.not_(_is_finite(builder, value)), likely=False),
        builder.if_then(builder.and_(_is_finite(builder, x), _is_finite(builder, y))),
    ):
        text = "0.0 cannot be raised to a negative power"
        raise_if(context, builder, builder.fcmp_ordered("==", x, F64(0)), ZeroDivisionError, text)
        text = "a negative number to a fractional power is not a float"
        raise_if(context, builder, _is_nan(builder, value), ValueError, text)
        raise_if(context, builder, cgutils.true_bit, OverflowError, "the power is too large")
    return value


def check_argument(context: Any, builder: Any, function: Any, kind: Any, value: Any) -> None:
    """Raise where Python's `function(value)` would, for those that can be told beforehand."""
    rounds = isinstance(kind, types.Float) and function in TO_INTEGER
    if not (rounds or function is math.sqrt or function in _PERIODIC):
        return
    x = context.cast(builder, value, kind, types.float64)
    if function is math.sqrt:
        raise_if(context, builder, builder.fcmp_ordered("<", x, F64(0)), ValueError, _DOMAIN)
    elif not rounds:
        infinite = builder.fcmp_ordered("==", magnitude(builder, x), F64(math.inf))
        raise_if(context, builder, infinite, ValueError, _DOMAIN)
    else:
        unfit = builder.fcmp_unordered(">=", magnitude(builder, x), F64(2.0**63))
        with builder.if_then(unfit, likely=False):
            text = "cannot convert float NaN to integer"
            raise_if(context, builder, _is_nan(builder, x), ValueError, text)
            text = "cannot convert so large a float to a 64-bit integer"
            raise_if(context, builder, cgutils.true_bit, OverflowError, text)


def check_result(context: Any, builder: Any, function: Any, args: list[Any], result: Any) -> None:
    """The same for those `CHECKED_AFTERWARDS`, by CPython's own rule. All values are floats."""
    x, y = args[0], args[-1]
    if function is math.log and len(args) == 2:  # Its two logarithms are checked.
        nonpositive = builder.or_(*(builder.fcmp_ordered("<=", arg, F64(0)) for arg in args))
        raise_if(context, builder, nonpositive, ValueError, _DOMAIN)
        return
    with builder.if_then(builder.not_(_is_finite(builder, result)), likely=False):
        new_nan = builder.and_(_is_nan(builder, result), builder.not_(_is_nan(builder, x, y)))
        raise_if(context, builder, new_nan, ValueError, _DOMAIN)
        with builder.if_then(builder.and_(_is_finite(builder, x), _is_finite(builder, y))):
            at_pole = cgutils.bool_t(function in _PARTIAL)
            if function in _WITH_POLES:
                at_pole = builder.fcmp_ordered("==" if function is math.pow else "<=", x, F64(0))
            raise_if(context, builder, at_pole, ValueError, _DOMAIN)
            raise_if(context, builder, cgutils.true_bit, OverflowError, "math range error")


def _round_in_python(context: Any, builder: Any, x: Any, digits: Any) -> Any:
    """By the interpreter, for the rare numbers that need its long arithmetic."""
    python = context.get_python_api(builder)
    held = python.gil_ensure()
    x, digits = python.float_from_double(x), python.long_from_longlong(digits)
    rounded = python.call_method(x, "__round__", [digits])
    failed, result = cgutils.is_null(builder, rounded), cgutils.alloca_once(builder, F64)
    with builder.if_else(failed) as (overflowed, worked):
        with overflowed:
            python.err_clear()
        with worked:
            builder.store(python.float_as_double(rounded), result)
    for value in (x, digits, rounded):
        python.decref(value)
    python.gil_release(held)
    raise_if(context, builder, failed, OverflowError, "rounded value too large to represent")
    return builder.load(result)


class Round(Native):
    """`round(x, digits)`. Numba's scales `x` first, and so may go the other way near a tie."""

    def result(self, args: Any, kws: Any) -> Any:
        if not (is_int(args[1]) or isinstance(args[1], types.Integer)):
            raise refuse(f"round takes a count of digits, and this is {spoken(args[1])}.")
        whole = is_int(args[0]) or isinstance(args[0], types.Integer)
        return types.int64 if whole else types.float64

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        kind = self.result([given for given, _ in args], {})
        x, digits = (
            context.cast(builder, value, given, wanted)
            for (given, value), wanted in zip(args, (kind, types.int64), strict=True)
        )
        if kind == types.int64:
            return context.compile_internal(builder, _round_int, kind(kind, kind), [x, digits])
        return _round_float(context, builder, x, digits)


def _round_int(number: int, digits: int) -> int:
    if digits >= 0:
        return number
    if digits < -18 or not -(2**63) + 10**18 < number < 2**63 - 1 - 10**18:
        raise OverflowError("an int is too large for compiled code to round")
    unit: int = 10**-digits
    count, rest = divmod(number, unit)
    return (count + (2 * rest + count % 2 > unit)) * unit


def _round_float(context: Any, builder: Any, x: Any, digits: Any) -> Any:
    scales = cgutils.create_constant_array(F64, [float(10**power) for power in range(23)])
    exact = builder.icmp_unsigned("<", digits, I64(23))  # No larger power of ten is a float.
    table = cgutils.global_constant(builder, ".powers_of_ten", scales)
    scale = builder.load(builder.gep(table, [I64(0), builder.select(exact, digits, I64(0))]))
    scaled = builder.fmul(x, scale)
    whole = cgutils.alloca_once_value(builder, external(builder, "llvm.rint.f64", F64, [scaled]))
    off = magnitude(builder, builder.fsub(scaled, builder.load(whole)))
    with builder.if_then(builder.fcmp_ordered("==", off, F64(0.5)), likely=False):
        error = external(builder, "llvm.fma.f64", F64, [x, scale, builder.fneg(scaled)])
        with builder.if_then(builder.fcmp_ordered("!=", error, F64(0))):  # Only scaling tied it.
            half = external(builder, "llvm.copysign.f64", F64, [F64(0.5), error])
            nearer = external(builder, "llvm.copysign.f64", F64, [builder.fadd(scaled, half), x])
            builder.store(nearer, whole)
    result = cgutils.alloca_once_value(builder, builder.fdiv(builder.load(whole), scale))
    small = builder.fcmp_ordered("<", magnitude(builder, scaled), F64(2.0**52))
    with builder.if_then(builder.not_(builder.and_(exact, small)), likely=False):
        builder.store(_round_in_python(context, builder, x, digits), result)
    return builder.load(result)


class SumError(Native):
    """What rounding takes from `total + item`. From Python 3.12, `sum` adds all that back."""

    def result(self, args: Any, kws: Any) -> Any:
        return types.float64

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        if any(kind != types.float64 for kind, _ in args):
            return F64(0)
        (_, total), (_, item) = args
        larger = builder.fcmp_ordered(">=", magnitude(builder, total), magnitude(builder, item))
        big, small = builder.select(larger, total, item), builder.select(larger, item, total)
        return builder.fadd(builder.fsub(big, builder.fadd(total, item)), small)


class CorrectedSum(Passes):
    """Takes a total, and the sum of each `SumError`."""

    keeps_origins = True

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        (kind, total), (_, error) = args
        if kind != types.float64:
            return super().lower(context, builder, args, kws)
        counts = builder.and_(_is_finite(builder, error), builder.fcmp_ordered("!=", error, F64(0)))
        return builder.select(counts, builder.fadd(total, error), total)


def _are_numbers(*kinds: Any) -> bool:
    return all(isinstance(kind, types.Integer | types.Float) for kind in kinds)


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if _are_numbers(a, a_min, a_max):
        return lambda a, a_min, a_max: min(max(a, a_min), a_max)
    return None


def _fmod(x: Any, y: Any) -> Any:
    return (lambda x, y: np.fmod(float(x), float(y))) if _are_numbers(x, y) else None


def _log(x: Any, base: Any) -> Any:
    return (lambda x, base: math.log(x) / math.log(base)) if _are_numbers(x, base) else None


def _hypot(x: Any, y: Any, z: Any) -> Any:
    return (lambda x, y, z: math.hypot(math.hypot(x, y), z)) if _are_numbers(x, y, z) else None


def _dist(p: Any, q: Any) -> Any:
    if not all(isinstance(point, types.BaseTuple) and _are_numbers(*point) for point in (p, q)):
        return None
    if len(p) == len(q) == 2:
        return lambda p, q: math.hypot(p[0] - q[0], p[1] - q[1])
    if len(p) == len(q) == 3:
        return lambda p, q: math.hypot(p[0] - q[0], p[1] - q[1], p[2] - q[2])
    return None


def _isclose(a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    def isclose(a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
        if math.isinf(a) or math.isinf(b):
            return a == b
        return abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)

    return isclose if _are_numbers(a, b) else None


for _function, _choose in (
    (np.clip, _clip),
    (math.fmod, _fmod),
    (math.log, _log),
    (math.hypot, _hypot),
    (math.dist, _dist),
    (math.isclose, _isclose),
):
    overload(_function, _choose)
