"""Python's ints in machine code: each result is exact, or raises `OverflowError`.

An int has 64 bits, and each operation on it is checked. A `Wide` has 128: it holds what a `uint64`
field or a large constant does, and what `widening` finds on its way to a mask or a division.

A `Wide` that outgrows even those is *clipped*: its low 64 bits are right, and its high ones say so.
It may go on through `+`, `*`, `^` and their like to a mask, and any other use of it raises. Where
the mask is a constant, LLVM drops all the work on the high bits, so a hash costs what it does in C.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import box, lower_builtin, lower_cast, models, register_model, typeof_impl

from covey.compiler.constants import LargeInt
from covey.compiler.jit import emit
from covey.compiler.jit.emit import F64, I64, I128, present, raise_if
from covey.toolchain import lowering, templates

MODULAR: set[Any] = {operator.add, operator.sub, operator.mul, operator.or_, operator.xor}
MODULAR |= {operator.neg, operator.pos, operator.invert}
"""The low bits of their results follow from the low bits of their operands."""
GROWING = (operator.add, operator.sub, operator.mul, operator.neg, operator.lshift, operator.pow)
"""Their results may need more bits than their operands."""
COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
TOO_LARGE = (
    "an int is too large for compiled code, where it has 64 bits. "
    "Use floats; in a hash, mask the result, as with & 0xFFFFFFFF."
)
_CLIPPED = -(2**127)
"""A clipped `Wide` is this plus its low 64 bits."""


class Wide(types.Type):  # type: ignore[misc]
    """It is no `Integer`, so Numba's own code never meets one: that gets a checked int64."""

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, types.Float):
            return types.float64
        return self if is_int(other) and not isinstance(other, types.Optional) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return templates.SAFE_CONVERSION if self.unify(context, other) == self else None


WIDE = Wide("int128")
register_model(Wide)(lambda manager, kind: models.PrimitiveModel(manager, kind, I128))
typeof_impl.register(LargeInt)(lambda value, context: WIDE)
lowering.lower_constant(Wide)(lambda context, builder, kind, value: I128(int(value)))


def is_int(kind: Any) -> bool:
    """Whether it is the type of one of Python's ints, a bool or an `IntEnum`, or that or None."""
    kind = types.unliteral(present(kind))
    return kind in (types.int64, types.boolean, WIDE) or isinstance(kind, types.IntEnumMember)


def narrowed(callee: Any, kind: Any) -> Any:
    """The type as which an argument goes to a function that has no rule for a `Wide`."""
    if isinstance(kind, types.BaseAnonymousTuple) and WIDE in tuple(kind):
        return types.BaseTuple.from_types([narrowed(callee, item) for item in kind])
    if present(kind) != WIDE:
        return kind
    return types.uint64 if callee == types.NumberClass(types.uint64) else types.int64


def calculate(context: Any, builder: Any, op: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The wrapped result for two ints of one width, and whether it did wrap.

    `op` is no division. If it takes one operand, that is `a`.
    """
    zero = a.type(0)
    if op is operator.lshift or op is operator.rshift:
        return _shift(context, builder, op, a, b)
    if op is operator.pow:
        text = "an int to a negative power is a float; make the base a float"
        raise_if(context, builder, builder.icmp_signed("<", b, zero), ValueError, text)
        return _power(builder, a, b)
    if op is operator.neg or op is abs:
        negated, wrapped = _checked(builder, operator.sub, zero, a)
        kept = builder.icmp_signed(">=", a, zero) if op is abs else cgutils.false_bit
        return builder.select(kept, a, negated), wrapped
    if op is operator.pos or op is operator.invert:
        return a if op is operator.pos else builder.not_(a), cgutils.false_bit
    if op in (operator.and_, operator.or_, operator.xor):
        return getattr(builder, op.__name__)(a, b), cgutils.false_bit
    return _checked(builder, op, a, b)


def _checked(builder: Any, op: Any, a: Any, b: Any) -> tuple[Any, Any]:
    pair = getattr(builder, f"s{op.__name__}_with_overflow")(a, b)
    return builder.extract_value(pair, 0), builder.extract_value(pair, 1)


def _shift(context: Any, builder: Any, op: Any, value: Any, count: Any) -> tuple[Any, Any]:
    """By any count: in LLVM, one as large as the width has no defined result."""
    zero, most = value.type(0), value.type(value.type.width - 1)
    negative = builder.icmp_signed("<", count, zero)
    raise_if(context, builder, negative, ValueError, "negative shift count")
    beyond = builder.icmp_signed(">", count, most)
    count = builder.select(beyond, most, count)
    if op is operator.rshift:
        return builder.ashr(value, count), cgutils.false_bit
    result = builder.select(beyond, zero, builder.shl(value, count))
    return result, builder.icmp_signed("!=", builder.ashr(result, count), value)


def _power(builder: Any, base: Any, count: Any) -> tuple[Any, Any]:
    """By squaring: Numba goes through a float for large exponents."""
    zero, one = base.type(0), base.type(1)
    total, square, left, wrapped = (
        cgutils.alloca_once_value(builder, value) for value in (one, base, count, cgutils.false_bit)
    )
    with emit.while_nonzero(builder, left) as bits:
        factor, rest = builder.load(square), builder.lshr(bits, one)
        taken = builder.select(builder.trunc(bits, cgutils.bool_t), factor, one)
        product, product_wrapped = _checked(builder, operator.mul, builder.load(total), taken)
        squared, square_wrapped = _checked(builder, operator.mul, factor, factor)
        square_matters = builder.and_(square_wrapped, builder.icmp_signed("!=", rest, zero))
        any_wrapped = builder.or_(builder.load(wrapped), product_wrapped)
        builder.store(builder.or_(any_wrapped, square_matters), wrapped)
        builder.store(product, total)
        builder.store(squared, square)
        builder.store(rest, left)
    return builder.load(total), builder.load(wrapped)


def _high(builder: Any, value: Any) -> Any:
    return builder.trunc(builder.lshr(value, I128(64)), I64)


def _is_clipped(builder: Any, value: Any) -> Any:
    """As a range, so that LLVM can tell that a sum or a product of two int64s is not."""
    return builder.icmp_signed("<", value, I128(_CLIPPED + 2**64))


def fits_int64(builder: Any, value: Any) -> Any:
    return builder.icmp_signed("==", builder.sext(builder.trunc(value, I64), I128), value)


def require_exact(context: Any, builder: Any, value: Any) -> None:
    """Raise if a `Wide` is clipped."""
    raise_if(context, builder, _is_clipped(builder, value), OverflowError, TOO_LARGE)


def calculate_wide(context: Any, builder: Any, op: Any, a: Any, b: Any) -> Any:
    """Any operator that gives an int, for two `Wide`s. If it takes one operand, that is `a`."""
    if op is operator.floordiv or op is operator.mod:
        return _divide(context, builder, op, a, b)
    if op in MODULAR:
        clipped = builder.or_(_is_clipped(builder, a), _is_clipped(builder, b))
    elif op is operator.and_:
        first, second = (
            builder.and_(_is_clipped(builder, x), cgutils.is_not_null(builder, _high(builder, y)))
            for x, y in ((a, b), (b, a))
        )
        clipped = builder.or_(first, second)
    else:
        require_exact(context, builder, b)
        if op not in GROWING:
            require_exact(context, builder, a)
        clipped = _is_clipped(builder, a)
    value, wrapped = calculate(context, builder, op, a, b)
    low = builder.and_(value, I128(2**64 - 1))
    return builder.select(builder.or_(clipped, wrapped), builder.or_(low, I128(_CLIPPED)), value)


def _divide(context: Any, builder: Any, op: Any, a: Any, b: Any) -> Any:
    result = cgutils.alloca_once(builder, I128)
    zero = cgutils.is_null(builder, b)
    raise_if(context, builder, zero, ZeroDivisionError, "integer division or modulo by zero")
    small = builder.and_(fits_int64(builder, a), fits_int64(builder, b))
    small = builder.and_(small, builder.icmp_signed("!=", b, I128(-1)))
    with builder.if_else(small, likely=True) as (usual, large):
        with usual:
            operands = [(types.int64, builder.trunc(value, I64)) for value in (a, b)]
            builder.store(builder.sext(emit.apply(context, builder, op, operands)[1], I128), result)
        with large:
            mask = builder.sub(b, I128(1))  # `x % 2**32` is a mask too, and takes a clipped `x`.
            strays = builder.or_(builder.and_(b, mask), builder.lshr(mask, I128(64)))
            masks = builder.and_(
                cgutils.bool_t(op is operator.mod), cgutils.is_null(builder, strays)
            )
            builder.store(builder.and_(a, mask), result)
            with builder.if_then(builder.not_(masks)):
                require_exact(context, builder, a)
                require_exact(context, builder, b)
                builder.store(builder.call(_long_divider(builder.module, op), [a, b]), result)
    return builder.load(result)


def _long_divider(module: Any, op: Any) -> Any:
    """A function apart, so that the loops which hardly ever need it stay small."""
    kind = ir.FunctionType(I128, [I128, I128])
    function = cgutils.get_or_insert_function(module, kind, f"covey_long_{op.__name__}")
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(_long_division(builder, *function.args)[op is operator.mod])
    return function


def _long_division(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Python's `divmod`. LLVM's own would call a library that a process may not have."""
    zero, one = I128(0), I128(1)
    dividend, divisor = (_magnitude(builder, value) for value in (a, b))
    lengths = [builder.ctlz(value, cgutils.false_bit) for value in (divisor, dividend)]
    shift = builder.sub(*lengths)
    shift = builder.select(builder.icmp_signed("<", shift, zero), zero, shift)
    quotient, rest, step, place = (
        cgutils.alloca_once_value(builder, value)
        for value in (zero, dividend, builder.shl(divisor, shift), builder.shl(one, shift))
    )
    with emit.while_nonzero(builder, place) as bit:
        left, part = builder.load(rest), builder.load(step)
        goes = builder.icmp_unsigned("<=", part, left)
        builder.store(builder.sub(left, builder.select(goes, part, zero)), rest)
        builder.store(
            builder.or_(builder.load(quotient), builder.select(goes, bit, zero)), quotient
        )
        builder.store(builder.lshr(part, one), step)
        builder.store(builder.lshr(bit, one), place)
    whole, left = builder.load(quotient), builder.load(rest)
    opposite = builder.icmp_signed("<", builder.xor(a, b), zero)
    whole = builder.select(opposite, builder.neg(whole), whole)
    left = builder.select(builder.icmp_signed("<", a, zero), builder.neg(left), left)
    down = builder.and_(opposite, cgutils.is_not_null(builder, left))
    return (
        builder.sub(whole, builder.zext(down, I128)),
        builder.add(left, builder.select(down, b, zero)),
    )


def _magnitude(builder: Any, value: Any) -> Any:
    return builder.select(builder.icmp_signed("<", value, I128(0)), builder.neg(value), value)


def compare_with_float(context: Any, builder: Any, op: Any, left: Any, right: Any) -> Any:
    """Exactly, where Numba would round the int first. Both sides are (type, value)."""
    x, y = (context.cast(builder, value, kind, types.float64) for kind, value in (left, right))
    tie, (kind, value) = builder.fcmp_ordered("==", x, y), left if is_int(left[0]) else right
    if present(kind) == WIDE:  # It must fit only to break a tie.
        value = context.cast(builder, value, kind, WIDE)
        kind, value = WIDE, builder.select(tie, value, I128(0))
    whole = context.cast(builder, value, kind, types.int64)
    high, low = (builder.sitofp(builder.and_(whole, I64(bits)), F64) for bits in (~0x7FF, 0x7FF))
    excess = builder.fadd(builder.fsub(high, x), low)  # What rounding took from the int.
    sides = (excess, F64(0)) if is_int(left[0]) else (F64(0), excess)
    compare = builder.fcmp_unordered if op is operator.ne else builder.fcmp_ordered
    return builder.select(tie, compare(COMPARISONS[op], *sides), compare(COMPARISONS[op], x, y))


@lower_cast(types.Integer, Wide)  # type: ignore[untyped-decorator]
@lower_cast(types.IntegerLiteral, Wide)  # type: ignore[untyped-decorator]
@lower_cast(types.Boolean, Wide)  # type: ignore[untyped-decorator]
@lower_cast(types.BooleanLiteral, Wide)  # type: ignore[untyped-decorator]
@lower_cast(types.IntEnumMember, Wide)  # type: ignore[untyped-decorator]
def _to_wide(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if source == types.uint64:
        return builder.zext(value, I128)
    return builder.sext(context.cast(builder, value, source, types.int64), I128)


@lower_cast(Wide, types.Integer)  # type: ignore[untyped-decorator]
def _to_integer(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    result = builder.trunc(value, ir.IntType(target.bitwidth))
    unfit = builder.icmp_signed("!=", context.cast(builder, result, target, WIDE), value)
    raise_if(context, builder, unfit, OverflowError, TOO_LARGE)
    return result


@lower_cast(Wide, types.Float)  # type: ignore[untyped-decorator]
@lower_cast(Wide, types.Complex)  # type: ignore[untyped-decorator]
def _to_float(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    result = cgutils.alloca_once_value(builder, builder.sitofp(builder.trunc(value, I64), F64))
    with builder.if_then(builder.not_(fits_int64(builder, value))):
        require_exact(context, builder, value)
        size = _magnitude(builder, value)
        high = builder.fmul(builder.uitofp(_high(builder, size), F64), F64(2.0**64))
        x = builder.fadd(high, builder.uitofp(builder.trunc(size, I64), F64))
        negative = builder.icmp_signed("<", value, I128(0))
        builder.store(builder.select(negative, builder.fneg(x), x), result)
    return context.cast(builder, builder.load(result), types.float64, target)


@lower_cast(Wide, types.Boolean)  # type: ignore[untyped-decorator]
def _to_bool(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    require_exact(context, builder, value)
    return cgutils.is_not_null(builder, value)


@box(Wide)  # type: ignore[untyped-decorator]
def _box(kind: Any, value: Any, boxing: Any) -> Any:
    python, builder = boxing.pyapi, boxing.builder
    high, count = (python.long_from_longlong(part) for part in (_high(builder, value), I64(64)))
    low = python.long_from_ulonglong(builder.trunc(value, I64))
    shifted = python.number_lshift(high, count)
    whole = python.number_or(shifted, low)
    for part in (high, count, low, shifted):
        python.decref(part)
    return whole


def _result_type(op: Any, kinds: Any) -> Any:
    """What `op` gives for ints of these types, of which one is a `Wide`."""
    if op in COMPARISONS or op in (bool, operator.not_):
        return types.boolean
    if op in (operator.truediv, float):
        return types.float64
    masks = [kind for kind in kinds if getattr(kind, "literal_value", -1) >= 0]
    bounded = masks if op is operator.and_ else op is operator.mod and present(kinds[1]) != WIDE
    return types.int64 if bounded else WIDE


def _teach(op: Any, count: int) -> None:
    class Rule(templates.AbstractTemplate):  # type: ignore[misc]
        prefer_literal = True

        def generic(self, args: Any, kws: Any) -> Any:
            if len(args) != count or WIDE not in map(present, args):
                return None
            if all(map(is_int, args)):
                return templates.signature(_result_type(op, args), *[WIDE] * count)
            if any(isinstance(present(kind), types.Float) for kind in args):
                return self.context.resolve_function_type(op, (types.float64,) * 2, {})
            return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = args[0], args[-1]
        if op is operator.truediv:
            floats = [(types.float64, context.cast(builder, x, WIDE, types.float64)) for x in args]
            return emit.apply(context, builder, op, floats)[1]
        if op in (bool, int, float, operator.not_):
            value = context.cast(builder, a, WIDE, signature.return_type)
            return builder.not_(value) if op is operator.not_ else value
        if op in COMPARISONS or op in (min, max):
            require_exact(context, builder, a)
            require_exact(context, builder, b)
            holds = builder.icmp_signed(COMPARISONS.get(op, "<" if op is min else ">"), a, b)
            return holds if op in COMPARISONS else builder.select(holds, a, b)
        value = calculate_wide(context, builder, op, a, b)
        return context.cast(builder, value, WIDE, signature.return_type)

    templates.infer_global(op)(Rule)
    if in_place := getattr(operator, f"i{op.__name__.rstrip('_')}", None):
        templates.infer_global(in_place)(Rule)
    lower_builtin(op, *[Wide] * count)(lower)


_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "xor")
_op: Any
for _op in (
    *(getattr(operator, name) for name in _BINARY),
    operator.and_,
    operator.or_,
    min,
    max,
    *COMPARISONS,
):
    _teach(_op, 2)
for _op in (operator.neg, operator.pos, operator.invert, operator.not_, abs, bool, int, float):
    _teach(_op, 1)
