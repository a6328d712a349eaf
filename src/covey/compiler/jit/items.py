"""Arithmetic on arrays and their items by NumPy's rules, and checks on what is stored in one."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types

from covey.compiler import faults
from covey.compiler.jit import emit, integers, maths, sizes
from covey.compiler.jit.calls import Native, Passes
from covey.compiler.jit.emit import F64, I64, I128, present, raise_if
from covey.compiler.jit.integers import WIDE
from covey.compiler.jit.origins import number_of
from covey.toolchain import lowering, templates

_POWER_AND_SHIFTS = (operator.pow, operator.lshift, operator.rshift)
WARNS = (operator.add, operator.sub, operator.mul, operator.neg, operator.floordiv)
_LOGICAL = {operator.add: operator.or_, operator.mul: operator.and_}


def check_fit(context: Any, builder: Any, kind: Any, value: Any, wanted: Any) -> None:
    """Raise as NumPy does unless a number, or each in a tuple or list, fits an integer type."""
    value, kind = context.cast(builder, value, kind, present(kind)), present(kind)
    if isinstance(kind, types.BaseTuple):
        for at, item in enumerate(kind):
            check_fit(context, builder, item, builder.extract_value(value, at), wanted)
    elif isinstance(kind, types.List):
        items = lowering.ListInstance(context, builder, kind, value)
        with cgutils.for_range(builder, items.size) as loop:
            check_fit(context, builder, kind.dtype, items.getitem(loop.index), wanted)
    if isinstance(kind, types.Array) or (number := number_of(kind)) in (None, wanted):
        return
    limits = np.iinfo(str(wanted))
    if isinstance(number, types.Float):
        x = context.cast(builder, value, kind, types.float64)
        nan = builder.fcmp_unordered("uno", x, x)
        raise_if(context, builder, nan, ValueError, "cannot convert float NaN to integer")
        low = builder.fcmp_ordered("<=", x, F64(min(limits.min - 1.0, limits.min * (1 + 2**-52))))
        unfit = builder.or_(low, builder.fcmp_ordered(">=", x, F64(limits.max + 1.0)))
    else:
        above_low = builder.sub(context.cast(builder, value, kind, WIDE), I128(int(limits.min)))
        unfit = builder.icmp_unsigned(">", above_low, I128(int(limits.max) - int(limits.min)))
    text = f"the number is out of bounds for {wanted}, which holds {limits.min} to {limits.max}"
    raise_if(context, builder, unfit, OverflowError, text)


class Fit(Passes):
    """Raises unless the value may be stored in an array of an integer type."""

    def __init__(self, wanted: Any) -> None:
        self.wanted = wanted
        super().__init__(f"fit {wanted}")

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        check_fit(context, builder, args[0][0], args[0][1], self.wanted)
        return super().lower(context, builder, args, kws)


class Widen(Passes):
    """Makes an item the `int` or `float` that Python's own functions take it for.

    Named "int" where a `uint64` must become one too, and "item" where a bool stays one.
    """

    def result(self, args: Any, kws: Any) -> Any:
        kind = args[0]
        number = None if isinstance(present(kind), types.Array) else number_of(kind)
        if number is None or (self.name == "item" and isinstance(kind, types.EnumMember)):
            return kind
        if (number, self.name) in ((types.uint64, "float"), (types.boolean, "item")):
            return kind
        if number == types.uint64 or present(kind) == WIDE:
            return types.float64 if self.name == "float" else WIDE
        return types.float64 if isinstance(number, types.Float) else types.int64


class Step(Passes):
    """Raises for a step of zero, which Numba's `range` notices only in a loop."""

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        if isinstance(args[0][0], types.Integer):
            zero = cgutils.is_null(builder, args[0][1])
            raise_if(context, builder, zero, ValueError, "range() arg 3 must not be zero")
        return args[0][1]


class Operator(Native):
    """`op`, done in the dtypes of NumPy's `loop`. `checked` says which operands are Python ints."""

    def __init__(self, op: Any, loop: tuple[Any, ...], checked: tuple[bool, ...]) -> None:
        self.op, self.checked = op, checked
        *self.inputs, self.output = map(from_dtype, loop)
        super().__init__(f"{op.__name__} {self.inputs} {checked}")

    def result(self, args: Any, kws: Any) -> Any:
        signed = any(getattr(number_of(kind), "signed", False) for kind in args)
        # A variable that holds both a uint64 and an int would be a float.
        return WIDE if self.output == types.uint64 and signed else self.output

    def _operands(self, context: Any, builder: Any, args: Any) -> list[Any]:
        operands = []
        for (kind, value), wanted, checked in zip(args, self.inputs, self.checked, strict=True):
            if checked:
                check_fit(context, builder, kind, value, wanted)
            wanted = present(kind) if isinstance(present(kind), types.Array) else wanted
            if isinstance(kind, types.IntEnumMember):
                kind = kind.dtype
            operands.append((wanted, context.cast(builder, value, kind, wanted)))
        return operands

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        op, output, operands = self.op, self.output, self._operands(context, builder, args)
        small = isinstance(output, types.Integer) and output.bitwidth < 64
        if small:
            operands = [
                (types.int64, context.cast(builder, v, k, types.int64)) for k, v in operands
            ]
        kind = types.int64 if small else output
        if op in _POWER_AND_SHIFTS:
            value = _power_or_shift(context, builder, op, kind, operands)
        else:
            op = _LOGICAL.get(op, op) if output == types.boolean else op
            kind, value = emit.apply(context, builder, op, operands)
        result = context.cast(builder, value, kind, output)
        if small and op in WARNS:
            wrapped = builder.icmp_signed("!=", context.cast(builder, result, output, kind), value)
            warn_if(context, builder, wrapped)
        return context.cast(builder, result, output, self.result([k for k, _ in args], {}))


def _power_or_shift(context: Any, builder: Any, op: Any, kind: Any, operands: Any) -> Any:
    """These wrap in NumPy with no warning."""
    wide = types.float64 if isinstance(kind, types.Float) else WIDE
    a, b = (context.cast(builder, value, given, wide) for given, value in operands)
    if wide == WIDE:
        return builder.trunc(integers.calculate(context, builder, op, a, b)[0], I64)
    return context.cast(builder, maths.power(context, builder, a, b), wide, kind)


def warn_if(context: Any, builder: Any, condition: Any) -> None:
    """Once for each place, as Python's filters do: a warning costs as much as 1,000 rows."""
    module = builder.module
    warned = ir.GlobalVariable(module, emit.I8, module.get_unique_name("warned"))
    warned.linkage, warned.initializer = "internal", emit.I8(0)
    with (
        builder.if_then(condition, likely=False),
        builder.if_then(cgutils.is_null(builder, builder.load(warned))),
    ):
        is_error = cgutils.is_not_null(builder, emit.note(builder, faults.OVERFLOW, I64(0)))
        raise_if(context, builder, is_error, RuntimeWarning, faults.WRAPPED)
        builder.store(emit.I8(1), warned)


class ArrayOperator(Operator):
    """The same where an operand is an array. `op` may be one that works in place."""

    def __init__(self, op: Any, loop: Any, checked: Any, in_place: bool, result: Any) -> None:
        super().__init__(op, loop, checked)
        self.in_place = in_place
        self.kind = result if in_place else result.copy(dtype=self.output)
        self.name += f" {self.kind}"

    def result(self, args: Any, kws: Any) -> Any:
        return self.kind

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        operands, copies = self._operands(context, builder, args), []
        for at, wanted in enumerate(self.inputs):
            kind, value = operands[at]
            if isinstance(kind, types.Array) and kind.dtype != wanted and (at or not self.in_place):
                operands[at] = _converted(context, builder, kind, value, wanted)
                copies.append(operands[at])
        if self.in_place:
            value = in_place(context, builder, self.op, *operands)
        else:
            kind, value = emit.apply(context, builder, self.op, operands)
            if kind.dtype != self.output:
                copies.append((kind, value))
                kind, value = _converted(context, builder, kind, value, self.output)
            value = context.cast(builder, value, kind, self.kind)
        for copy in copies:
            context.nrt.decref(builder, *copy)
        return value


def _converted(context: Any, builder: Any, kind: Any, value: Any, dtype: Any) -> tuple[Any, Any]:
    made = types.Array(dtype, kind.ndim, "F" if kind.layout == "F" else "C")
    signature = made(kind, types.NumberClass(dtype))
    args = [value, context.get_dummy_value()]
    return made, context.compile_internal(builder, _astype, signature, args)


def _astype(array: Any, dtype: Any) -> Any:
    return array.astype(dtype)


def in_place(context: Any, builder: Any, op: Any, left: Any, right: Any) -> Any:
    """`left += right` for an array. NumPy reads all of `right` first, if the two overlap."""
    sizes.check_shapes(context, builder, [left], [right])
    if not isinstance(right[0], types.Array):
        return emit.apply(context, builder, op, [left, right])[1]
    with builder.if_else(sizes.may_overlap(context, builder, left, right)) as (shared, apart):
        with shared:
            copy = _converted(context, builder, right[0], right[1], right[0].dtype)
            emit.apply(context, builder, op, [left, copy])
            context.nrt.decref(builder, *copy)
        with apart:
            emit.apply(context, builder, op, [left, right])
    return left[1]


class _UnsignedInPlace(templates.AbstractTemplate):  # type: ignore[misc]
    """Numba refuses `counts += 1` for an unsigned array. An `ArrayOperator` then checks the int."""

    def generic(self, args: Any, kws: Any) -> Any:
        array, number = args
        if not (isinstance(array, types.Array) and array.mutable):
            return None
        unsigned = array.dtype in types.unsigned_domain and isinstance(number, types.Integer)
        if not unsigned or number in types.unsigned_domain:
            return None
        return templates.signature(array, array, array.dtype)


for _name in ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    templates.infer_global(getattr(operator, f"i{_name}"))(_UnsignedInPlace)
