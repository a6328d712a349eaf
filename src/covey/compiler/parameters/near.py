"""`Near` in machine code: its methods, and the iterator that `within` and `around` give.

The searching is done by the index's own C functions. A loop has them write a batch of places to
the stack, walks that with no distance test of its own, and asks for more until the search is done.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from covey.compiler.jit import addressing, emit
from covey.compiler.jit.emit import F64, I32, I64
from covey.compiler.jit.handles import Handle, cell, parts
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import RecordType, address_in, load
from covey.compiler.parameters import iterables
from covey.compiler.parameters.cells import (
    EXPECT,
    FIND,
    INDEX,
    LAST_PLACE,
    NEAREST,
    WITHIN,
    Metric,
    copies_of,
    holders_of,
    pool_of,
)
from covey.compiler.parameters.space import NUMBERS, axis_types, read_axes
from covey.errors import CoveyValueError
from covey.spatial import metric
from covey.spatial.grids import Tables
from covey.spatial.index import NEGATIVE_RADIUS, TWO_SHAPES
from covey.spatial.space import Geometry, Offset
from covey.toolchain.lowering import RefType, iternext_impl


class Neighbours(types.SimpleIterableType):  # type: ignore[misc]
    """A search that each loop over it starts anew. Only `around` has an `offset`."""

    def __init__(self, near: "NearType", offset: Any = None) -> None:
        call = f"{'around' if offset else 'within'}()#{near.name}_{offset and offset[0]}"
        super().__init__(f"result of {call}", _Cursor(f"loop over {call}", near, offset))


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, name: str, near: "NearType", offset: Any) -> None:
        self.near, self.offset = near, offset
        super().__init__(
            name, types.Tuple([types.int64, *([offset] if offset else []), *near.terms])
        )


_HANDLE = [(name, types.int64) for name in ("cells", "caller", "column", "row")]
"""The last two are the centre's x and y, if the offsets are ints."""


@register_model(Neighbours)
class _NeighboursModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Neighbours) -> None:
        sought = types.UniTuple(types.float64, metric.SHAPE + 1)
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
    cursor.taken, cursor.found = (cgutils.alloca_once_value(builder, I64(0)) for _ in range(2))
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
        for number, term in enumerate(kind.near.terms):
            if isinstance(term, types.Optional):
                value = context.make_helper(builder, term)
                value.data, value.valid = row[1 + number], _has(builder, cursor, row[0], number)
                row[1 + number] = value._getvalue()
        if kind.offset is not None:
            row.insert(1, _offset(context, builder, kind, cursor, place))
        result.yield_(context.make_tuple(builder, kind.yield_type, row))


def _has(builder: Any, cursor: Any, id: Any, number: int) -> Any:
    """Whether an entity has an optional class. That cannot change while a compiled system runs."""
    place = addressing.place_of(builder, cursor.cells, pool_of(0), addressing.slot_of(builder, id))
    return addressing.is_set(builder, cell(builder, cursor.cells, holders_of(number)), place)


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


def call(builder: Any, cells: Any, function: int, *args: Any) -> Any:
    """Call the kernel whose address is in one of the cells, with the index and then `args`."""
    index = cell(builder, cells, INDEX)
    return emit.call_at(builder, cell(builder, cells, function), index, *args)


def check_depth(near: Any, z: Any, method: str) -> None:
    if problem := Geometry(near.metric.axes).about_depth(z not in (None, types.none), method):
        raise refuse(problem)


def sought_by(example: str, *kinds: Any) -> Callable[..., list[Any]]:
    """Refuse an argument that is no number; give what makes a query of them all."""
    kinds = tuple(None if kind == types.none else kind for kind in kinds)
    for name, kind in zip(("x", "y", "z", "radius", "square", "diamond"), kinds, strict=True):
        if not isinstance(emit.present(kind), NUMBERS) and (kind or name in ("x", "y", "radius")):
            found = emit.spoken(kind or types.none)
            raise refuse(f"{name} must be a number, and this is {found}. Write near.{example}.")

    def convert(context: Any, builder: Any, *values: Any) -> list[Any]:
        *sought, square, diamond = [
            F64(0) if kind is None else context.cast(builder, value, kind, types.float64)
            for value, kind in zip(values, kinds, strict=True)
        ]
        negative = builder.fcmp_ordered("<", sought[metric.RADIUS], F64(0))
        emit.raise_if(context, builder, negative, CoveyValueError, NEGATIVE_RADIUS)
        square, diamond = (builder.fcmp_unordered("!=", it, F64(0)) for it in (square, diamond))
        emit.raise_if(context, builder, builder.and_(square, diamond), CoveyValueError, TWO_SHAPES)
        shape = builder.select(diamond, F64(metric.DIAMOND), F64(metric.DISC))
        return [*sought, builder.select(square, F64(metric.SQUARE), shape)]

    return convert


def _within(this: Any, x: Any, y: Any, radius: Any, *, z: Any = None) -> Any:
    check_depth(this, z, "within")
    convert = sought_by("within(pos.x, pos.y, radius)", x, y, z, radius, None, None)

    def lower(context: Any, builder: Any, handle: Any, x: Any, y: Any, reach: Any, z: Any) -> Any:
        sought = convert(context, builder, x, y, z, reach, None, None)
        this.expect(context, builder, handle, sought[metric.RADIUS])
        return search(builder, handle, sought)

    return Neighbours(this), lower


def _around(this: Any, pos: Any, radius: Any, square: Any = None, diamond: Any = None) -> Any:
    axes = this.metric.axes
    kinds = axis_types(pos, axes)
    convert = sought_by("around(pos, radius)", *[*kinds, None][:3], radius, square, diamond)
    whole = this.metric.whole and not any(isinstance(kind, types.Float) for kind in kinds)
    members = [types.int64 if whole else types.float64] * 3 + [types.float64]

    def lower(context: Any, builder: Any, handle: Any, position: Any, *rest: Any) -> Any:
        centre = [*read_axes(context, builder, pos, position, axes), None][:3]
        sought = convert(context, builder, *centre, *rest)
        this.expect(context, builder, handle, sought[metric.RADIUS])
        pairs = zip(centre[:2], kinds[:2], strict=True) if whole else ()
        return search(
            builder, handle, sought, [context.cast(builder, *p, types.int64) for p in pairs]
        )

    return Neighbours(this, types.BaseTuple.from_types(members, Offset)), lower


def _nearest(this: Any, x: Any, y: Any, radius: Any, *, z: Any = None) -> Any:
    check_depth(this, z, "nearest")
    convert = sought_by("nearest(pos.x, pos.y, radius)", x, y, z, radius, None, None)

    def lower(context: Any, builder: Any, handle: Any, x: Any, y: Any, reach: Any, z: Any) -> Any:
        sought = convert(context, builder, x, y, z, reach, None, None)
        return this.nearest(builder, *parts(builder, handle), sought)

    return types.int64, lower


class NearType(Handle):
    """Its address is that of the `cells`."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "within": _within,
        "around": _around,
        "nearest": _nearest,
    }
    label: ClassVar[str] = "Near"
    tables: ClassVar[tuple[str, ...]] = tuple(Tables.declared)

    def __init__(
        self, records: Sequence[RecordType], optional: Sequence[bool], metric: Metric
    ) -> None:
        self.records, self.metric = tuple(records), metric
        pairs = list(zip(records, optional, strict=True))
        self.terms = tuple(types.Optional(record) if maybe else record for record, maybe in pairs)
        self._flat = metric.axes == "xy" and not metric.wraps
        names = "_".join(f"{record}_{maybe:d}".replace("#", "_") for record, maybe in pairs)
        super().__init__(f"{self.label}#{names}")

    def table(self, builder: Any, cells: Any, name: str) -> Any:
        """The address of one of the index's arrays."""
        return cell(builder, cell(builder, cells, INDEX), self.tables.index(name))

    def expect(self, context: Any, builder: Any, handle: Any, radius: Any) -> None:
        """Prefetch for the entity two places on, guessing that it will search around itself too.

        Rows run by place, so each search lands far from the last and waits for memory. This
        took a sixth off a step of 100,000 boids. A wrong guess reads leftovers, and wastes little.
        """
        first, last = self.records[0], self.records[-1]
        if any(first.fields[name].dtype.char not in "fd" for name in "xy"):
            return
        cells, caller = parts(builder, handle)
        last_place = cell(builder, cells, LAST_PLACE)
        # It is 0 for rows in the index's order, where finding the caller's place misses the cache.
        with builder.if_then(cgutils.is_not_null(builder, last_place)):
            slot = addressing.slot_of(builder, caller)
            place = builder.add(addressing.place_of(builder, cells, pool_of(0), slot), I64(2))
            with builder.if_then(builder.icmp_signed("<=", place, last_place)):
                record = addressing.record_at(builder, first, cells, pool_of(0), place)
                x, y = (load(context, builder, first, record, name) for name in "xy")
                records = cell(builder, cells, copies_of(len(self.records) - 1))
                call(builder, cells, EXPECT, x, y, radius, records, I64(last.layout.dtype.itemsize))

    def nearest(self, builder: Any, cells: Any, caller: Any, sought: list[Any]) -> Any:
        return call(builder, cells, NEAREST, new_query(builder, sought), caller, new_batch(builder))

    def fill(self, builder: Any, cursor: Any, offset: Any) -> Any:
        """Have the cursor's next batch written, and give its length. `around` has an offset."""
        function = WITHIN if self._flat and not offset else FIND
        return call(builder, cursor.cells, function, cursor.query, cursor.batch, I64(0))

    def omits(self, builder: Any, cursor: Any, place: Any, around: bool) -> Any:
        """Whether a loop passes over a place that was found."""
        if not around:
            return cgutils.false_bit
        return builder.icmp_signed("==", self._id_at(builder, cursor.cells, place), cursor.caller)

    def row(self, builder: Any, cells: Any, place: Any) -> list[Any]:
        """The id and the components at a place."""
        row = [self._id_at(builder, cells, place)]
        for number, record in enumerate(self.records):
            row.append(address_in(builder, record, cell(builder, cells, copies_of(number)), place))
        return row

    def _id_at(self, builder: Any, cells: Any, place: Any) -> Any:
        intp = ir.IntType(types.intp.bitwidth)
        given = emit.fixed(builder, self.table(builder, cells, "order"), place, intp)
        return emit.fixed(builder, self.table(builder, cells, "ids"), given)


iterables.refuse_loops(
    NearType,
    lambda near: (
        f"a {near.label} is not a list. "
        "Loop over near.within(x, y, radius) or near.around(pos, radius)."
    ),
)
