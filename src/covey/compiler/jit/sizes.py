"""Checks on sizes that Numba leaves out, in `a += b`, `np.add(a, b, out)`, `min` and `max`."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit.emit import I64, raise_if
from covey.compiler.jit.tables import Table
from covey.toolchain import lowering

_UNFIT = "the arrays' shapes do not fit the array that takes the result"


def check_shapes(context: Any, builder: Any, outputs: Sequence[Any], inputs: Sequence[Any]) -> None:
    """Raise unless each input can be broadcast to each output. All are (type, value) pairs."""

    def shapes(pairs: Sequence[Any]) -> list[list[Any]]:
        return [
            cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, value).shape)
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
        if isinstance(kind, Table):
            length = I64(len(kind.values))
        else:
            length = context.get_function(len, types.intp(kind))(builder, [value])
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
