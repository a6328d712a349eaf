"""`Neighbourhood.capture` as one call of machine code: for ten rows, NumPy's calls are the cost.

It is written straight in IR, which compiles in a tenth of the time.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from covey.compiler.jit import addressing, emit, records
from covey.compiler.jit.emit import I64
from covey.compiler.jit.handles import cell
from covey.compiler.jit.records import RecordType
from covey.core.components.packed import Layout
from covey.spatial.layout import Tables
from covey.systems.parameters.jit.near import call
from covey.systems.parameters.jit.near_rows import point
from covey.systems.parameters.near_cells import (
    BUILD,
    INDEX,
    MASK,
    SLOT_IDS,
    SPLIT,
    copies_of,
    pool_of,
)
from covey.toolchain.cache import MachineCode

_SIGNATURE = types.int64(*[types.int64] * 4)


def compile_capture(layouts: Sequence[Layout], axes: str, flat: bool, key: str) -> MachineCode:
    """It takes the cells' address and the arguments of `build.build`, and returns as that does."""
    kinds = [RecordType(layout, number, key) for number, layout in enumerate(layouts)]

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _capture(context, builder, kinds, axes, flat, *args)

    body = intrinsic(lambda _, cells, count, grids, room: (_SIGNATURE, lower))

    def capture(cells: int, count: int, grids: int, room: int) -> Any:
        return body(cells, count, grids, room)

    capture.__qualname__, capture.__module__ = key, "covey.compiler"
    return MachineCode.compile(numba.njit(no_cfunc_wrapper=True)(capture), _SIGNATURE)


@contextmanager
def each_place(builder: Any, mask: Any, count: Any) -> Iterator[tuple[Any, Any]]:
    """Loop over the `count` bits that are set in a mask; gives each one's number and place."""
    word, bits = (cgutils.alloca_once_value(builder, I64(start)) for start in (-1, 0))
    with cgutils.for_range(builder, count) as loop:
        yield loop.index, addressing.next_bit(builder, mask, word, bits)


def coordinates(context: Any, builder: Any, kind: RecordType, record: Any, axes: str) -> list[Any]:
    """A position, as floats."""
    fields = [(records.load(context, builder, kind, record, name), name) for name in axes]
    return [
        context.cast(builder, value, records.field_type(kind, name), types.float64)
        for value, name in fields
    ]


def _capture(
    context: Any, builder: Any, kinds: list[RecordType], axes: str, flat: bool, *args: Any
) -> Any:
    cells, count, *room = args
    index = cell(builder, cells, INDEX)
    tables = SimpleNamespace(
        **{name: cell(builder, index, at) for at, name in enumerate(Tables.declared)}
    )

    with each_place(builder, cell(builder, cells, MASK), count) as (number, place):
        slot = addressing.slot_at(builder, cells, pool_of(0), place)
        id = emit.fixed(builder, cell(builder, cells, SLOT_IDS), slot)
        builder.store(id, emit.element(builder, tables.ids, number))
        record = addressing.record_at(builder, kinds[0], cells, pool_of(0), place)
        for axis, value in enumerate(coordinates(context, builder, kinds[0], record, axes)):
            builder.store(value, point(builder, tables.given, tables.given_depths, number, axis))

    if not flat:
        call(builder, cells, SPLIT, count)
    kept = call(builder, cells, BUILD, count, *room)

    with cgutils.for_range(builder, kept) as loop:
        intp = context.get_value_type(types.intp)
        number = builder.load(emit.element(builder, tables.order, loop.index, intp))
        for axis in range(len(axes)):
            value = builder.load(point(builder, tables.given, tables.given_depths, number, axis))
            builder.store(value, point(builder, tables.points, tables.depths, loop.index, axis))
        slot = addressing.slot_of(builder, builder.load(emit.element(builder, tables.ids, number)))
        place = addressing.place_of(builder, cells, pool_of(0), slot)
        for at, kind in enumerate(kinds):
            if size := kind.layout.dtype.itemsize:
                source = addressing.record_at(builder, kind, cells, pool_of(at), place)
                copies = cell(builder, cells, copies_of(at))
                target = records.address_in(builder, kind, copies, loop.index)
                cgutils.raw_memcpy(builder, target, source, I64(size), 1)
    return kept
