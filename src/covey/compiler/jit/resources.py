"""Rebuilds a `Res` value in compiled code from the cells that `bindings.ResourceBinding` wrote."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from numba.core import cgutils, types
from numba.np import arrayobj
from numba.np.numpy_support import from_dtype

from covey.compiler.bindings import ResourceBinding, ResourceType
from covey.compiler.jit import emit

if TYPE_CHECKING:
    from covey.compiler.jit.build import Build


def reader(build: Build, binding: ResourceBinding, readonly: str) -> tuple[Any, Callable[..., Any]]:
    """The resource's Numba type, and the function that reads it from the address of its cells."""
    shape = binding.shape
    if shape.kind == "none":
        return types.none, lambda context, b, cells: context.get_dummy_value()
    if shape.kind == "packed":
        record = build.record(shape.of, readonly)

        def pointer(context: Any, builder: Any, cells: Any) -> Any:
            return builder.inttoptr(emit.fixed(builder, cells, 0), emit.BYTES)

        def maybe(context: Any, builder: Any, cells: Any) -> Any:
            value = context.make_helper(builder, types.Optional(record))
            value.data = pointer(context, builder, cells)
            value.valid = cgutils.is_not_null(builder, value.data)
            return value._getvalue()

        return (types.Optional(record), maybe) if binding.parameter.optional else (record, pointer)
    kind = _type(shape, bool(readonly))
    return kind, lambda context, b, cells: _read(context, b, kind, cells, itertools.count())


def _type(shape: ResourceType, readonly: bool) -> Any:
    if shape.kind == "tuple":
        items = [_type(item, readonly) for item in shape.items]
        return types.BaseTuple.from_types(items, shape.of)
    if shape.kind == "enum":
        return types.IntEnumMember(shape.of, types.int64)
    if shape.kind == "number":
        return from_dtype(shape.of)
    layout = "C" if shape.contiguous else "A"
    readonly = readonly or not shape.writeable
    return types.Array(from_dtype(shape.of), shape.ndim, layout, readonly=readonly)


def _read(context: Any, builder: Any, kind: Any, cells: Any, at: Iterator[int]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_read(context, builder, item, cells, at) for item in kind]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        place = emit.element(builder, cells, next(at))
        pointer = builder.bitcast(place, context.get_data_type(kind).as_pointer())
        return context.unpack_value(builder, kind, pointer)
    data, *sizes = (emit.fixed(builder, cells, next(at)) for _ in range(1 + 2 * kind.ndim))
    array = context.make_array(kind)(context, builder)
    arrayobj.populate_array(
        array,
        data=builder.inttoptr(data, array.data.type),
        shape=sizes[: kind.ndim],
        strides=sizes[kind.ndim :],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()
