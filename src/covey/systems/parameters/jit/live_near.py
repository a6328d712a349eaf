"""`LiveNear` in machine code: filling its index, following each row's move, and the grid calls."""

from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types

from covey.compiler import command_buffer
from covey.compiler.jit import addressing, emit, handles
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import F64, I8, I32, I64
from covey.compiler.jit.handles import cell, parts
from covey.compiler.jit.loop import Loop
from covey.compiler.jit.problems import refuse
from covey.core.errors import CoveyValueError
from covey.core.reflect import bytecode
from covey.spatial import cell_lists, metric
from covey.spatial.kd_tree import MEMBERS
from covey.spatial.live_index import FULL, NOT_A_GRID, UNBOUNDED
from covey.systems.parameters.jit.capture import coordinates, each_place
from covey.systems.parameters.jit.near import NearType, call, check_depth
from covey.systems.parameters.jit.near_rows import item, new_batch, new_query, point
from covey.systems.parameters.jit.rng import RngType
from covey.systems.parameters.near_cells import (
    BUILD,
    FIND,
    FIND_CLOSE,
    FOLLOW,
    INDEX,
    MASK,
    NEAREST,
    OCCUPANT,
    PLACE_COUNT,
    POSITIONS,
    SLOT_IDS,
    pool_of,
)


def _check_grid(this: Any, method: str) -> None:
    if not this.metric.whole:
        raise refuse(NOT_A_GRID.format(method, this.records[0].layout.cls.__name__))


def _is_empty(this: Any, x: Any, y: Any, z: Any = None) -> Any:
    _check_grid(this, "is_empty")
    check_depth(this, z, "is_empty")
    axes = zip(this.metric.axes, (x, y, z), strict=False)
    converters = [handles.integer(kind, f"the {name} of is_empty") for name, kind in axes]

    def lower(context: Any, builder: Any, handle: Any, *given: Any) -> Any:
        at = [f(context, builder, value) for f, value in zip(converters, given, strict=False)]
        return this.is_empty(builder, parts(builder, handle)[0], at)

    return types.boolean, lower


def _random_empty(this: Any, rng: Any) -> Any:
    _check_grid(this, "random_empty")
    if not isinstance(rng, RngType):
        raise refuse(f"random_empty takes the system's Rng, and this is {emit.spoken(rng)}.")
    result, draw = types.UniTuple(types.int64, len(this.metric.axes)), rng.methods["randrange"]

    def lower(context: Any, builder: Any, handle: Any, generator: Any) -> Any:
        cells = parts(builder, handle)[0]
        count = cell(builder, cells, POSITIONS)
        emit.raise_if(context, builder, cgutils.is_null(builder, count), CoveyValueError, UNBOUNDED)
        # Tries below `count` draw a cell. The next `count` look at each, to see if any is empty.
        tries, number = (cgutils.alloca_once_value(builder, I64(0)) for _ in range(2))
        again, done = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(again)
        builder.position_at_end(again)
        tried = builder.load(tries)
        builder.store(builder.sub(tried, count), number)
        drawing = builder.icmp_signed("<", tried, count)
        with builder.if_then(drawing, likely=True):
            builder.store(draw(rng, types.int64)[1](context, builder, generator, count), number)
        full = builder.icmp_signed("==", builder.load(number), count)
        emit.raise_if(context, builder, full, CoveyValueError, FULL)
        at = this.numbered(builder, cells, builder.load(number))
        empty = this.is_empty(builder, cells, at)
        builder.store(builder.select(empty, I64(0), builder.add(tried, I64(1))), tries)
        builder.cbranch(builder.and_(empty, drawing), done, again)
        builder.position_at_end(done)
        return context.make_tuple(builder, result, at)

    return result, lower


class LiveNearType(NearType):
    """A place is a slot."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        **NearType.methods,
        "is_empty": _is_empty,
        "random_empty": _random_empty,
    }
    label = "LiveNear"
    tables = tuple(cell_lists.Lists.declared)

    def expect(self, context: Any, builder: Any, handle: Any, radius: Any) -> None:
        self._suit(builder, parts(builder, handle)[0], radius)

    def nearest(self, builder: Any, cells: Any, caller: Any, sought: list[Any]) -> Any:
        self._suit(builder, cells, F64(0))
        return call(builder, cells, NEAREST, new_query(builder, sought), caller, new_batch(builder))

    def fill(self, builder: Any, cursor: Any, offset: Any) -> Any:
        skip = addressing.slot_of(builder, cursor.caller) if offset else I64(0)
        found = cgutils.alloca_once_value(builder, I64(-1))
        if offset and offset[0] == types.int64 and self.metric.axes == "xy":
            self._fill_if_close(builder, cursor, skip, found)
        with builder.if_then(builder.icmp_signed("<", builder.load(found), I64(0))):
            builder.store(
                call(builder, cursor.cells, FIND, cursor.query, cursor.batch, skip), found
            )
        return builder.load(found)

    def _fill_if_close(self, builder: Any, cursor: Any, skip: Any, found: Any) -> None:
        radius, square, resumed, stage = (
            item(builder, cursor.query, at)
            for at in (metric.RADIUS, metric.SQUARE, metric.NEXT, metric.STAGE)
        )
        is_square = builder.fcmp_unordered("!=", builder.load(square), F64(0))
        limit = builder.select(is_square, F64(cell_lists.CLOSE), F64(1))
        close = builder.fcmp_ordered("<", builder.load(radius), limit)
        fresh = builder.fcmp_ordered("==", builder.load(resumed), F64(0))
        with builder.if_then(builder.and_(close, fresh)):
            cells = cursor.column, cursor.row, builder.fptosi(builder.load(radius), I64)
            count = call(builder, cursor.cells, FIND_CLOSE, *cells, skip, cursor.batch)
            builder.store(count, found)
            with builder.if_then(builder.icmp_signed(">=", count, I64(0)), likely=True):
                builder.store(F64(metric.DONE), stage)

    def omits(self, builder: Any, cursor: Any, place: Any, around: bool) -> Any:
        if "despawn" not in bytecode.names(*(unit.code for unit in active().graph.units)):
            return cgutils.false_bit
        marks = builder.load(self._doomed(builder, cursor.cells))
        return cgutils.is_true(builder, builder.load(emit.element(builder, marks, place, I8)))

    def row(self, builder: Any, cells: Any, place: Any) -> list[Any]:
        row = [emit.fixed(builder, cell(builder, cells, SLOT_IDS), place)]
        for number in range(len(self.records)):
            row.append(builder.load(self._record(builder, cells, place, number)))
        return row

    def is_empty(self, builder: Any, cells: Any, at: list[Any]) -> Any:
        self._suit(builder, cells, F64(0))
        position = [*(builder.sitofp(value, F64) for value in at), F64(0)][:3]
        return cgutils.is_null(builder, call(builder, cells, OCCUPANT, *position))

    def numbered(self, builder: Any, cells: Any, number: Any) -> list[Any]:
        """`Geometry.cell`."""
        space, at = self.table(builder, cells, "space"), []
        ceil = builder.module.declare_intrinsic("llvm.ceil", [F64])
        for axis in range(len(self.metric.axes) - 1):
            side = builder.call(ceil, [emit.fixed(builder, space, metric.SIDES + axis, F64)])
            at.append(builder.urem(number, side := builder.fptosi(side, I64)))
            number = builder.udiv(number, side)
        return [*at, number]

    def begin(self, context: Any, builder: Any, cells: Any, buffer: Any) -> Any:
        """`LiveIndex.fill`, with the run's own marks of the doomed."""
        marks = emit.fixed(builder, buffer, command_buffer.DOOMED)
        builder.store(marks, self._doomed(builder, cells))
        ids = emit.element(builder, cell(builder, cells, INDEX), self.tables.index("ids"))
        builder.store(cell(builder, cells, SLOT_IDS), ids)
        mask, total = cell(builder, cells, MASK), cgutils.alloca_once_value(builder, I64(0))
        words = builder.lshr(cell(builder, cells, PLACE_COUNT), I64(6))
        with cgutils.for_range(builder, words) as loop:
            more = builder.ctpop(emit.fixed(builder, mask, loop.index))
            builder.store(builder.add(builder.load(total), more), total)
        count, members = builder.load(total), self.table(builder, cells, "members")
        with each_place(builder, mask, count) as (number, place):
            slot = addressing.slot_at(builder, cells, pool_of(0), place)
            builder.store(builder.trunc(slot, I32), emit.element(builder, members, number, I32))
            # Finding a record takes several loads, and each is found by many searches.
            for at, kind in enumerate(self.records):
                record = addressing.record_at(builder, kind, cells, pool_of(at), place)
                builder.store(record, self._record(builder, cells, slot, at))
            for value, kept in self._points(context, builder, cells, slot):
                builder.store(value, kept)
        stray = call(builder, cells, BUILD, count, F64(-1))
        emit.fault_if(context, builder, cgutils.is_true(builder, stray), stray, "stray")
        return count

    def end_turn(self, context: Any, builder: Any, cells: Any, id: Any) -> Any:
        """If the row is in the index and has moved, move it there too."""
        slot = addressing.slot_of(builder, id)
        place = addressing.place_of(builder, cells, pool_of(0), slot)
        with builder.if_then(addressing.is_set(builder, cell(builder, cells, MASK), place)):
            moved = cgutils.false_bit
            for value, kept in self._points(context, builder, cells, slot):
                was = builder.bitcast(builder.load(kept), I64)
                moved = builder.or_(
                    moved, builder.icmp_signed("!=", builder.bitcast(value, I64), was)
                )
                builder.store(value, kept)
            with builder.if_then(moved):
                call(builder, cells, FOLLOW, slot)
        return slot

    def _points(self, context: Any, builder: Any, cells: Any, slot: Any) -> list[tuple[Any, Any]]:
        """Each coordinate of a slot's record, and a pointer to the index's copy of it."""
        points, depths = (self.table(builder, cells, name) for name in ("points", "depths"))
        record = builder.load(self._record(builder, cells, slot, 0))
        values = coordinates(context, builder, self.records[0], record, self.metric.axes)
        return [(each, point(builder, points, depths, slot, at)) for at, each in enumerate(values)]

    def _record(self, builder: Any, cells: Any, slot: Any, number: int) -> Any:
        """Where the index keeps the address of a slot's record of one of the classes."""
        at = builder.add(builder.mul(slot, I64(len(self.records))), I64(number))
        return emit.element(builder, self.table(builder, cells, "records"), at, emit.BYTES)

    def _doomed(self, builder: Any, cells: Any) -> Any:
        return emit.element(builder, cell(builder, cells, INDEX), self.tables.index("doomed"))

    def _suit(self, builder: Any, cells: Any, radius: Any) -> None:
        """`LiveIndex.suit`."""
        state = self.table(builder, cells, "state")
        crowding = builder.load(emit.element(builder, state, cell_lists.CROWDING))
        with builder.if_then(cgutils.is_true(builder, crowding), likely=False):
            count = builder.load(
                emit.element(builder, self.table(builder, cells, "tally"), MEMBERS)
            )
            call(builder, cells, BUILD, count, radius)


def keep_current(loop: Loop, name: str, kind: LiveNearType, cells: str) -> None:
    """Have the loop fill the index before its first row, and follow each row's move."""
    begin = loop.step(f"{name}_begin", types.int64, kind.begin)
    end_turn = loop.step(f"{name}_end_turn", types.int64, kind.end_turn)
    loop.before.append(f"{begin}({cells}, buffer)")
    loop.after_row.append(f"{end_turn}({cells}, {loop.entity})")
