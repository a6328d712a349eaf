"""Checks on sizes that Numba leaves out: of masks, in-place results, `min` and `max`."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit.emit import I64, apply, raise_if
from covey.compiler.jit.tables import Table
from covey.toolchain import lowering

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
