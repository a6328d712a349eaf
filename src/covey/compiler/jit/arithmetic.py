"""Makes the arithmetic on which Numba and Python disagree give Python's answer."""

import math
import operator
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit.emit import F64, I64, external, magnitude, raise_if

TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)
_NUMBERS = (types.Integer, types.Float, types.Boolean)
POWERS = (operator.pow, operator.ipow, pow)
SHIFTS = (operator.lshift, operator.ilshift, operator.rshift, operator.irshift)


def _finite(builder: Any, value: Any) -> Any:
    return builder.fcmp_ordered("<", magnitude(builder, value), F64(math.inf))


def power(context: Any, builder: Any, result: Any, base: Any, exponent: Any) -> Any:
    """`base ** exponent` for two (type, value) pairs; None where Numba's own will do."""
    if not (isinstance(base[0], _NUMBERS) and isinstance(exponent[0], _NUMBERS)):
        return None
    if isinstance(result, types.Integer):
        count = context.cast(builder, exponent[1], exponent[0], types.int64)
        text = "an int to a negative power is a float; make the base a float"
        raise_if(context, builder, builder.icmp_signed("<", count, I64(0)), ValueError, text)
        return _integer_power(builder, context.cast(builder, base[1], base[0], types.int64), count)
    x, y = (context.cast(builder, value, kind, types.float64) for kind, value in (base, exponent))
    # LLVM would turn pow(x, 2) into x * x, which differs from libm in the last bit now and then.
    value = external(builder, "pow", F64, [x, y], "nobuiltin", "readnone")
    with (
        builder.if_then(builder.not_(_finite(builder, value)), likely=False),
        builder.if_then(builder.and_(_finite(builder, x), _finite(builder, y))),
    ):
        text = "0.0 cannot be raised to a negative power"
        raise_if(context, builder, builder.fcmp_ordered("==", x, F64(0)), ZeroDivisionError, text)
        text = "a negative number to a fractional power is not a float"
        raise_if(context, builder, builder.fcmp_unordered("uno", value, value), ValueError, text)
        raise_if(context, builder, cgutils.true_bit, OverflowError, "the power is too large")
    return context.cast(builder, value, types.float64, result)


def _integer_power(builder: Any, base: Any, count: Any) -> Any:
    """By squaring, wrapping all the way: Numba goes through a float for large exponents."""
    total, square, left = (cgutils.alloca_once_value(builder, v) for v in (I64(1), base, count))
    test, step, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(left)
    builder.cbranch(builder.icmp_signed("!=", bits, I64(0)), step, done)
    builder.position_at_end(step)
    factor, odd = builder.load(square), builder.trunc(bits, cgutils.bool_t)
    builder.store(builder.mul(builder.load(total), builder.select(odd, factor, I64(1))), total)
    builder.store(builder.mul(factor, factor), square)
    builder.store(builder.lshr(bits, I64(1)), left)
    builder.branch(test)
    builder.position_at_end(done)
    return builder.load(total)


def shift(context: Any, builder: Any, op: Any, result: Any, left: Any, right: Any) -> Any:
    """A shift by any count: in LLVM, one of 64 or more has no defined result."""
    if result not in (types.int64, types.uint64):
        return None
    value = context.cast(builder, left[1], left[0], result)
    count = context.cast(builder, right[1], right[0], types.int64)
    negative = builder.icmp_signed("<", count, I64(0))
    raise_if(context, builder, negative, ValueError, "negative shift count")
    beyond = builder.icmp_signed(">", count, I64(63))
    count = builder.select(beyond, I64(63), count)
    if op in SHIFTS[:2]:
        return builder.select(beyond, I64(0), builder.shl(value, count))
    if result.signed:
        return builder.ashr(value, count)
    return builder.select(beyond, I64(0), builder.lshr(value, count))


def guard(context: Any, builder: Any, function: Any, kind: Any, value: Any) -> None:
    """Raise where Python's `function(value)` would, and Numba's would give rubbish."""
    if not isinstance(kind, _NUMBERS):
        return
    if function is math.sqrt:
        below = builder.fcmp_ordered("<", context.cast(builder, value, kind, types.float64), F64(0))
        raise_if(context, builder, below, ValueError, "math domain error")
    elif isinstance(kind, types.Float) and any(function is other for other in TO_INTEGER):
        x = context.cast(builder, value, kind, types.float64)
        with builder.if_then(
            builder.fcmp_unordered(">=", magnitude(builder, x), F64(2.0**63)), False
        ):
            nan = builder.fcmp_unordered("uno", x, x)
            raise_if(context, builder, nan, ValueError, "cannot convert float NaN to integer")
            text = "cannot convert so large a float to a 64-bit integer"
            raise_if(context, builder, cgutils.true_bit, OverflowError, text)
