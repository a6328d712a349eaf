"""Rebuilds a `Res` value in compiled code from the cells that its binding wrote."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from enum import Flag
from typing import Any

import numpy as np
from numba import from_dtype
from numba.core import cgutils, types

from covey.compiler.jit import emit
from covey.compiler.jit.loop import Loop
from covey.compiler.jit.origins import Origins, joined, of_constant
from covey.systems.parameters.resource_types import ResourceType
from covey.toolchain.lowering import populate_array


def reader(
    loop: Loop, held: ResourceType, optional: bool, readonly: str
) -> tuple[Any, Callable[..., Any]]:
    """The resource's Numba type, and the function that reads it from the address of its cells."""
    if held.kind == "none":
        return types.none, lambda context, b, cells: context.get_dummy_value()
    if held.kind == "packed":
        record = loop.build.record(held.of, readonly)

        def pointer(context: Any, builder: Any, cells: Any) -> Any:
            return builder.inttoptr(emit.fixed(builder, cells, 0), emit.BYTES)

        def maybe(context: Any, builder: Any, cells: Any) -> Any:
            value = context.make_helper(builder, types.Optional(record))
            value.data = pointer(context, builder, cells)
            value.valid = cgutils.is_not_null(builder, value.data)
            return value._getvalue()

        return (types.Optional(record), maybe) if optional else (record, pointer)
    kind = _type(held, bool(readonly))
    return kind, lambda context, b, cells: _read(context, b, kind, cells, itertools.count())


def origins(held: ResourceType) -> Origins:
    """The classes of the numbers in it."""
    if held.kind == "tuple":
        return joined(map(origins, held.items))
    if held.kind in ("none", "packed"):
        return frozenset()
    if held.kind == "enum":
        return frozenset({((), held.of)})
    sample = np.zeros((), held.of)
    return of_constant(sample.item() if held.kind == "number" else sample)


def _type(held: ResourceType, readonly: bool) -> Any:
    if held.kind == "tuple":
        items = [_type(item, readonly) for item in held.items]
        return types.BaseTuple.from_types(items, held.of)
    if held.kind == "enum":
        is_flag = issubclass(held.of, Flag)  # It is an int, as a constant one is.
        return types.int64 if is_flag else types.IntEnumMember(held.of, types.int64)
    if held.kind in ("number", "item"):
        return from_dtype(held.of)
    layout = "C" if held.contiguous else "A"
    readonly = readonly or not held.writeable
    return types.Array(from_dtype(held.of), held.ndim, layout, readonly=readonly)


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
    populate_array(
        array,
        data=builder.inttoptr(data, array.data.type),
        shape=sizes[: kind.ndim],
        strides=sizes[kind.ndim :],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()
