"""Arrays and their items by NumPy's rules: arithmetic, and the checks that Numba leaves out."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types

from covey.compiler import faults
from covey.compiler.jit import emit, integers, maths
from covey.compiler.jit.calls import Native, Passes
from covey.compiler.jit.emit import F64, I64, I128, apply, present, raise_if
from covey.compiler.jit.integers import WIDE
from covey.compiler.jit.origins import number_of
from covey.compiler.jit.tables import Table
from covey.toolchain import lowering, templates

_UNFIT = "the arrays' shapes do not fit the array that takes the result"


def check_shapes(context: Any, builder: Any, outputs: Sequence[Any], inputs: Sequence[Any]) -> None:
    """Raise unless each input can be broadcast to each output. All are (type, value) pairs."""

    def shapes(pairs: Sequence[Any]) -> list[list[Any]]:
        return [
            _shape(context, builder, kind, value)
            for kind, value in pairs
            if isinstance(kind, types.Array)
        ]

    for room in shapes(outputs):
        for shape in shapes(inputs):
            unfit = cgutils.bool_t(len(shape) > len(room))
            for size, wanted in zip(reversed(shape), reversed(room), strict=False):
                other, many = (builder.icmp_signed("!=", size, n) for n in (wanted, I64(1)))
                unfit = builder.or_(unfit, builder.and_(other, many))
            raise_if(context, builder, unfit, ValueError, _UNFIT)


def check_not_empty(context: Any, builder: Any, name: str, kind: Any, value: Any) -> None:
    """Numba's `min` or `max` of nothing gives zero or `StopIteration`, by version."""
    if isinstance(kind, types.List | types.Array | types.RangeType | Table):
        length = apply(context, builder, len, [(kind, value)])[1]
        text = f"{name}() is given an empty sequence. Check its len() first."
        raise_if(context, builder, cgutils.is_null(builder, length), ValueError, text)


def may_overlap(context: Any, builder: Any, *arrays: Any) -> Any:
    """Whether two arrays, each (type, value), reach into the same memory."""
    extents = []
    for kind, value in arrays:
        array = context.make_array(kind)(context, builder, value)
        layout = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
        extents += lowering.get_array_memory_extents(
            context, builder, kind, array, *layout, array.data
        )
    return lowering.extents_may_overlap(context, builder, *extents)


def check_masks(context: Any, builder: Any, array: Any, index: Any) -> None:
    """Raise unless each mask in an index is as long as its axes. Both are (type, value)."""
    parts = [index]
    if isinstance(index[0], types.BaseTuple):
        parts = [(kind, builder.extract_value(index[1], at)) for at, kind in enumerate(index[0])]
    if not any(_is_mask(kind) for kind, _ in parts):
        return
    sizes, axis = _shape(context, builder, *array), 0
    widths = [
        k.ndim if _is_mask(k) else int(k not in (types.none, types.ellipsis)) for k, _ in parts
    ]
    for (kind, value), width in zip(parts, widths, strict=True):
        shape = _shape(context, builder, kind, value) if _is_mask(kind) else []
        for size, wanted in zip(shape, sizes[axis:], strict=False):
            text = "the mask is not as long as the array"
            raise_if(context, builder, builder.icmp_signed("!=", size, wanted), IndexError, text)
        axis += len(sizes) - sum(widths) if kind == types.ellipsis else width


def _is_mask(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.dtype == types.boolean


def _shape(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    array = context.make_array(kind)(context, builder, value)
    return list(cgutils.unpack_tuple(builder, array.shape))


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

    def result(self, args: Any, kws: Any) -> Any:
        return self.wanted if args[0] == WIDE else args[0]

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        check_fit(context, builder, args[0][0], args[0][1], self.wanted)
        return super().lower(context, builder, args, kws)


class AsPython(Passes):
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
    check_shapes(context, builder, [left], [right])
    if not isinstance(right[0], types.Array):
        return emit.apply(context, builder, op, [left, right])[1]
    with builder.if_else(may_overlap(context, builder, left, right)) as (shared, apart):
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
