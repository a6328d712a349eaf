"""What `within` and `around` give in machine code: an iterator that allocates nothing.

The searching is done by the index's own C functions. A loop has them write a batch of places to
the stack, walks that with no distance test of its own, and asks for more until the search is done.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from covey.compiler.jit import emit
from covey.compiler.jit.emit import F64, I32, I64
from covey.compiler.jit.handles import parts
from covey.spatial import metric
from covey.systems.parameters.jit import iterables
from covey.systems.parameters.metric import Metric
from covey.toolchain.lowering import RefType, iternext_impl


class Source(Protocol):
    """The type of a `Near` or a `LiveNear`, as a loop over its rows needs it."""

    name: str
    metric: Metric
    records: tuple[Any, ...]

    def table(self, builder: Any, cells: Any, name: str) -> Any: ...
    def fill(self, builder: Any, cursor: Any, offset: Any) -> Any: ...
    def omits(self, builder: Any, cursor: Any, place: Any, around: bool) -> Any: ...
    def row(self, builder: Any, cells: Any, place: Any) -> list[Any]: ...


class Neighbours(types.SimpleIterableType):  # type: ignore[misc]
    """A search that each loop over it starts anew. Only `around` has an `offset`."""

    def __init__(self, near: Source, offset: Any = None) -> None:
        call = f"{'around' if offset else 'within'}()#{near.name}_{offset and offset[0]}"
        super().__init__(f"result of {call}", _Cursor(f"loop over {call}", near, offset))


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, name: str, near: Source, offset: Any) -> None:
        self.near, self.offset = near, offset
        super().__init__(
            name, types.Tuple([types.int64, *([offset] if offset else []), *near.records])
        )


_HANDLE = [(name, types.int64) for name in ("cells", "caller", "column", "row")]
"""The last two are the centre's x and y, if the offsets are ints."""


@register_model(Neighbours)
class _NeighboursModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Neighbours) -> None:
        sought = types.UniTuple(types.float64, metric.SQUARE + 1)
        super().__init__(manager, kind, [*_HANDLE, ("sought", sought)])


@register_model(_Cursor)
class _CursorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Cursor) -> None:
        counter = types.EphemeralPointer(types.int64)
        buffers = [("query", types.CPointer(types.float64)), ("batch", types.CPointer(types.int32))]
        super().__init__(
            manager, kind, [*_HANDLE, *buffers, ("taken", counter), ("found", counter)]
        )


def search(builder: Any, handle: Any, sought: Sequence[Any], cell: Sequence[Any] = ()) -> Any:
    """A value of `Neighbours`. What is `sought` is the start of a query."""
    members = [
        *parts(builder, handle),
        *(cell or [I64(0)] * 2),
        cgutils.pack_array(builder, sought),
    ]
    return cgutils.make_anonymous_struct(builder, members)


def new_batch(builder: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(I32, metric.BATCH_ROOM)


def new_query(builder: Any, sought: Sequence[Any]) -> Any:
    with builder.goto_entry_block():
        query = builder.alloca(F64, metric.QUERY)
    for at, value in enumerate([*sought, *[F64(0)] * (metric.QUERY - len(sought))]):
        builder.store(value, item(builder, query, at))
    return query


def item(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(pointer, [I64(index) if isinstance(index, int) else index], inbounds=True)


def point(builder: Any, points: Any, depths: Any, place: Any, axis: int) -> Any:
    """A pointer to one coordinate of a point, in tables at these addresses."""
    if axis == 2:
        return emit.element(builder, depths, place, F64)
    return emit.element(builder, points, builder.add(builder.shl(place, I64(1)), I64(axis)), F64)


@lower_builtin("getiter", Neighbours)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return _cursor(context, builder, sig.args[0], args[0])._getvalue()


def _cursor(context: Any, builder: Any, kind: Neighbours, value: Any) -> Any:
    cursor = cgutils.create_struct_proxy(kind.iterator_type)(context, builder)
    members = cgutils.unpack_tuple(builder, value, 5)
    cursor.cells, cursor.caller, cursor.column, cursor.row, sought = members
    cursor.query = new_query(builder, cgutils.unpack_tuple(builder, sought))
    cursor.batch = new_batch(builder)
    cursor.taken, cursor.found = (cgutils.alloca_once(builder, I64) for _ in range(2))
    builder.store(I64(0), cursor.taken)
    builder.store(I64(0), cursor.found)
    return cursor


def _next_place(builder: Any, kind: _Cursor, cursor: Any) -> Any:
    """Move the cursor on, and give its place; -1 at the end."""
    near, around = kind.near, kind.offset is not None
    test, take, spent, fill, end = (builder.append_basic_block() for _ in range(5))
    builder.branch(test)
    builder.position_at_end(test)
    taken = builder.load(cursor.taken)
    more = builder.icmp_signed("<", taken, builder.load(cursor.found))
    builder.cbranch(more, take, spent).set_weights([99, 1])

    builder.position_at_end(take)
    builder.store(builder.add(taken, I64(1)), cursor.taken)
    place = builder.zext(builder.load(item(builder, cursor.batch, taken)), I64)
    builder.cbranch(near.omits(builder, cursor, place, around), test, end)

    builder.position_at_end(spent)
    stage = builder.load(item(builder, cursor.query, metric.STAGE))
    builder.cbranch(builder.fcmp_ordered("==", stage, F64(metric.DONE)), end, fill)

    builder.position_at_end(fill)
    builder.store(near.fill(builder, cursor, kind.offset), cursor.found)
    builder.store(I64(0), cursor.taken)
    builder.branch(test)

    builder.position_at_end(end)
    result = builder.phi(I64)
    result.add_incoming(place, take)
    result.add_incoming(I64(-1), spent)
    return result


@lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    kind = sig.args[0]
    cursor = cgutils.create_struct_proxy(kind)(context, builder, value=args[0])
    place = _next_place(builder, kind, cursor)
    valid = builder.icmp_signed(">=", place, I64(0))
    result.set_valid(valid)
    with builder.if_then(valid, likely=True):
        row = kind.near.row(builder, cursor.cells, place)
        if kind.offset is not None:
            row.insert(1, _offset(context, builder, kind, cursor, place))
        result.yield_(context.make_tuple(builder, kind.yield_type, row))


def _offset(context: Any, builder: Any, kind: _Cursor, cursor: Any, place: Any) -> Any:
    """`metric.offset`, and its length. LLVM drops whatever the loop does not read."""
    near, way = kind.near, [F64(0)] * 3
    points, depths, space = (
        near.table(builder, cursor.cells, name) for name in ("points", "depths", "space")
    )
    for axis in range(len(near.metric.axes)):
        there = builder.load(point(builder, points, depths, place, axis))
        way[axis] = straight = builder.fsub(there, builder.load(item(builder, cursor.query, axis)))
        if near.metric.wraps:
            both = straight, emit.fixed(builder, space, metric.PERIODS + axis, F64)
            way[axis] = emit.call(
                context, builder, emit.inlined(metric.shortest), [types.float64] * 2, both
            )
    x, y, z = (builder.fmul(part, part) for part in way)
    squared = builder.fadd(builder.fadd(x, y), z) if "z" in near.metric.axes else builder.fadd(x, y)
    length = builder.call(builder.module.declare_intrinsic("llvm.sqrt", [F64]), [squared])
    way = [context.cast(builder, part, types.float64, kind.offset[0]) for part in way]
    return context.make_tuple(builder, kind.offset, [*way, length])


def _count(context: Any, builder: Any, kind: Neighbours, value: Any) -> Any:
    cursor, count = (
        _cursor(context, builder, kind, value),
        cgutils.alloca_once_value(builder, I64(-1)),
    )
    again, done = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(again)
    builder.position_at_end(again)
    builder.store(builder.add(builder.load(count), I64(1)), count)
    place = _next_place(builder, kind.iterator_type, cursor)
    builder.cbranch(builder.icmp_signed(">=", place, I64(0)), again, done)
    builder.position_at_end(done)
    return builder.load(count)


def _has_rows(context: Any, builder: Any, kind: Neighbours, value: Any) -> Any:
    place = _next_place(builder, kind.iterator_type, _cursor(context, builder, kind, value))
    return builder.icmp_signed(">=", place, I64(0))


iterables.teach(len, Neighbours, types.int64, _count)
iterables.teach_truth(Neighbours, _has_rows)
