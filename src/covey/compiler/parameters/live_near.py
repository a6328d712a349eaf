"""`LiveNear` in machine code: filling its index, following each row's move, and the grid calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from covey.compiler import command_buffer
from covey.compiler.jit import addressing, emit, handles, records
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import F64, I8, I32, I64
from covey.compiler.jit.handles import cell, parts
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import RecordType
from covey.compiler.parameters.cells import (
    ADD_BIRTH,
    ASK_FOR_EMPTY,
    BIRTHS,
    BUILD,
    FIND,
    FIND_CLOSE,
    FOLLOW,
    INDEX,
    MASK,
    OCCUPANT,
    PLACE_COUNT,
    POSITIONS,
    SLOT_IDS,
    pool_of,
)
from covey.compiler.parameters.commands import make_room
from covey.compiler.parameters.near import NearType, call, check_depth, item, point, sought_by
from covey.compiler.parameters.rng import RngType, shared
from covey.compiler.parameters.space import axis_types, read_axes
from covey.errors import CoveyValueError
from covey.maths import distributions
from covey.spatial import cell_lists, metric
from covey.spatial.index import FULL, NOT_A_GRID, UNBOUNDED
from covey.spatial.kd_tree import MEMBERS
from covey.spatial.space import empty_cells, steps_along, wrapped
from covey.values import bytecode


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
    result = types.UniTuple(types.int64, len(this.metric.axes))
    draw = shared(distributions.below, types.int64)[1]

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
            builder.store(draw(context, builder, generator, count), number)
        full = builder.icmp_signed("==", builder.load(number), count)
        emit.raise_if(context, builder, full, CoveyValueError, FULL)
        at = this.numbered(builder, cells, builder.load(number))
        empty = this.is_empty(builder, cells, at)
        builder.store(builder.select(empty, I64(0), builder.add(tried, I64(1))), tries)
        builder.cbranch(builder.and_(empty, drawing), done, again)
        builder.position_at_end(done)
        return context.make_tuple(builder, result, at)

    return result, lower


def _empty_around(this: Any, pos: Any, radius: Any, square: Any = None, diamond: Any = None) -> Any:
    _check_grid(this, "empty_around")
    axes = this.metric.axes
    kinds = zip(axes, axis_types(pos, axes), strict=True)
    converters = [handles.integer(kind, f"the {name} of empty_around") for name, kind in kinds]
    example, whole = "empty_around(pos, radius)", types.int64
    convert = sought_by(example, whole, whole, whole, radius, square, diamond)
    find = emit.inlined(_empty_in_plane if axes == "xy" else _empty_in_depth)
    triple = types.UniTuple(types.float64, 3)
    takes = this, triple, triple, types.UniTuple(whole, 3), types.float64, types.float64

    def lower(context: Any, builder: Any, handle: Any, position: Any, *rest: Any) -> Any:
        given = zip(converters, read_axes(context, builder, pos, position, axes), strict=True)
        centre = [*(f(context, builder, value) for f, value in given), I64(0)][:3]
        *_, reach, shape = convert(context, builder, *centre, *rest)
        space = this.table(builder, parts(builder, handle)[0], "space")
        sides, periods = (
            [emit.fixed(builder, space, first + axis, F64) for axis in range(3)]
            for first in (metric.SIDES, metric.PERIODS)
        )
        triples = [cgutils.pack_array(builder, each) for each in (sides, periods, centre)]
        return emit.call(context, builder, find, takes, [handle, *triples, reach, shape])

    return emit.signature_of(find.typingctx, find, takes).return_type, lower


@intrinsic  # type: ignore[untyped-decorator]
def _is_vacant(typing: Any, near: Any, x: Any, y: Any, z: Any) -> Any:
    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return near.is_empty(builder, parts(builder, args[0])[0], args[1:])

    return types.boolean(near, *[types.int64] * 3), lower


def _empty_in_depth(near: Any, sides: Any, periods: Any, at: Any, radius: Any, shape: Any) -> Any:
    return empty_cells(_is_vacant, near, sides, periods, at, radius, shape)


def _empty_in_plane(near: Any, sides: Any, periods: Any, at: Any, radius: Any, shape: Any) -> Any:
    return [(x, y) for x, y, _ in empty_cells(_is_vacant, near, sides, periods, at, radius, shape)]


for _function in (empty_cells, steps_along, wrapped, metric.matches, metric.squared):
    register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)(_function)


class LiveNearType(NearType):
    """A place is a slot."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        **NearType.methods,
        "is_empty": _is_empty,
        "random_empty": _random_empty,
        "empty_around": _empty_around,
    }
    label = "LiveNear"
    tables = tuple(cell_lists.Lists.declared)

    def expect(self, context: Any, builder: Any, handle: Any, radius: Any) -> None:
        self._suit(builder, parts(builder, handle)[0], radius)

    def nearest(self, builder: Any, cells: Any, caller: Any, sought: list[Any]) -> Any:
        self._suit(builder, cells, F64(0))
        id = super().nearest(builder, cells, caller, sought)
        self._note_seen(builder, cells, addressing.slot_of(builder, id))
        return id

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
        radius, shape, resumed, stage = (
            item(builder, cursor.query, at)
            for at in (metric.RADIUS, metric.SHAPE, metric.NEXT, metric.STAGE)
        )
        is_square = builder.fcmp_ordered("==", builder.load(shape), F64(metric.SQUARE))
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
        marks = builder.load(self._field(builder, cursor.cells, "doomed"))
        return cgutils.is_true(builder, builder.load(emit.element(builder, marks, place, I8)))

    def row(self, builder: Any, cells: Any, place: Any) -> list[Any]:
        self._note_seen(builder, cells, place)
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

    def keep_current(self, loop: RowLoop, name: str, at: int, position_among: Any) -> None:
        """Have the loop fill the index, follow the moves of each turn, and tell it of spawns.

        `position_among(classes)` is the class with the position of such a newborn, if it counts.
        """

        def hear(context: Any, builder: Any, buffer: Any, pointers: dict[Any, Any]) -> None:
            kinds = {kind.layout.cls: kind for kind in pointers}
            if kind := kinds.get(position_among(kinds)):
                header = builder.load(emit.element(builder, buffer, command_buffer.HEADER))
                position = _coordinates(context, builder, kind, pointers[kind], self.metric.axes)
                self._add_birth(context, builder, builder.add(header, I64(8 * at)), position)

        begin = loop.step(f"{name}_begin", types.int64, self._begin)
        end_turn = loop.step(f"{name}_end_turn", types.int64, self._end_turn)
        loop.before.append(f"{begin}({loop.cells(at)}, buffer, header)")
        loop.after_row.append(f"{end_turn}({loop.cells(at)}, {loop.entity})")
        names = bytecode.names(*(unit.code for unit in loop.build.graph.units))
        if names & ASK_FOR_EMPTY and self.metric.whole:
            loop.on_spawn.append(hear)

    def _add_birth(self, context: Any, builder: Any, cells: Any, position: list[Any]) -> None:
        queue = cell(builder, cells, BIRTHS)
        make_room(context, builder, queue, 0, 8 * cell_lists.BIRTH)
        start = builder.load(emit.element(builder, queue, 0))
        builder.store(start, self._field(builder, cells, "births"))
        call(builder, cells, ADD_BIRTH, *[*position, F64(0)][:3])

    def _begin(self, context: Any, builder: Any, cells: Any, buffer: Any, header: Any) -> Any:
        """`LiveIndex.fill`, with the run's own marks of the doomed."""
        marks = emit.fixed(builder, buffer, command_buffer.DOOMED)
        builder.store(marks, self._field(builder, cells, "doomed"))
        builder.store(cell(builder, cells, SLOT_IDS), self._field(builder, cells, "ids"))
        builder.store(header, emit.element(builder, buffer, command_buffer.HEADER))
        builder.store(I64(0), emit.element(builder, cell(builder, cells, BIRTHS), 1))
        builder.store(I32(-1), self._seen(builder, cells, I64(0)))
        mask, total = cell(builder, cells, MASK), cgutils.alloca_once_value(builder, I64(0))
        words = builder.lshr(cell(builder, cells, PLACE_COUNT), I64(6))
        with cgutils.for_range(builder, words) as loop:
            more = builder.ctpop(emit.fixed(builder, mask, loop.index))
            builder.store(builder.add(builder.load(total), more), total)
        count, members = builder.load(total), self.table(builder, cells, "members")
        with _each_place(builder, mask, count) as (number, place):
            slot = addressing.slot_at(builder, cells, pool_of(0), place)
            builder.store(builder.trunc(slot, I32), emit.element(builder, members, number, I32))
            if _may_move_others():
                builder.store(I32(0), self._seen(builder, cells, slot))
            # Finding a record takes several loads, and each is found by many searches.
            for at, kind in enumerate(self.records):
                record = addressing.record_at(builder, kind, cells, pool_of(at), place)
                builder.store(record, self._record(builder, cells, slot, at))
            for value, kept in self._points(context, builder, cells, slot):
                builder.store(value, kept)
        stray = call(builder, cells, BUILD, count, F64(-1))
        emit.fault_if(context, builder, cgutils.is_true(builder, stray), stray, "stray")
        return count

    def _end_turn(self, context: Any, builder: Any, cells: Any, id: Any) -> Any:
        """Follow the row, if it is in the index, and then those that it has seen."""
        slot = addressing.slot_of(builder, id)
        place = addressing.place_of(builder, cells, pool_of(0), slot)
        with builder.if_then(addressing.is_set(builder, cell(builder, cells, MASK), place)):
            self._follow(context, builder, cells, slot)
        if _may_move_others():
            first = self._seen(builder, cells, I64(0))
            test, take, done = (builder.append_basic_block() for _ in range(3))
            builder.branch(test)
            builder.position_at_end(test)
            other = builder.sext(builder.load(first), I64)
            builder.cbranch(builder.icmp_signed(">", other, I64(0)), take, done)
            builder.position_at_end(take)
            link = self._seen(builder, cells, other)
            builder.store(builder.load(link), first)
            builder.store(I32(0), link)
            self._follow(context, builder, cells, other)
            builder.branch(test)
            builder.position_at_end(done)
        return slot

    def _follow(self, context: Any, builder: Any, cells: Any, slot: Any) -> None:
        moved = cgutils.false_bit
        for value, kept in self._points(context, builder, cells, slot):
            moved = builder.or_(moved, builder.fcmp_unordered("!=", value, builder.load(kept)))
        with builder.if_then(moved):
            for value, kept in self._points(context, builder, cells, slot):
                builder.store(value, kept)
            call(builder, cells, FOLLOW, slot)

    def _note_seen(self, builder: Any, cells: Any, slot: Any) -> None:
        """Put a slot first among the seen, unless it is there or is 0."""
        if _may_move_others():
            first, link = self._seen(builder, cells, I64(0)), self._seen(builder, cells, slot)
            with builder.if_then(cgutils.is_null(builder, builder.load(link))):
                builder.store(builder.load(first), link)
                builder.store(builder.trunc(slot, I32), first)

    def _seen(self, builder: Any, cells: Any, slot: Any) -> Any:
        return emit.element(builder, self.table(builder, cells, "seen"), slot, I32)

    def _points(self, context: Any, builder: Any, cells: Any, slot: Any) -> list[tuple[Any, Any]]:
        """Each coordinate of a slot's record, and a pointer to the index's copy of it."""
        points, depths = (self.table(builder, cells, name) for name in ("points", "depths"))
        record = builder.load(self._record(builder, cells, slot, 0))
        values = _coordinates(context, builder, self.records[0], record, self.metric.axes)
        return [(each, point(builder, points, depths, slot, at)) for at, each in enumerate(values)]

    def _record(self, builder: Any, cells: Any, slot: Any, number: int) -> Any:
        """Where the index keeps the address of a slot's record of one of the classes."""
        at = builder.add(builder.mul(slot, I64(len(self.records))), I64(number))
        return emit.element(builder, self.table(builder, cells, "records"), at, emit.BYTES)

    def _field(self, builder: Any, cells: Any, name: str) -> Any:
        """Where the index keeps the address of a table that machine code supplies."""
        return emit.element(builder, cell(builder, cells, INDEX), self.tables.index(name))

    def _suit(self, builder: Any, cells: Any, radius: Any) -> None:
        """`LiveIndex.suit`."""
        state = self.table(builder, cells, "state")
        crowding = builder.load(emit.element(builder, state, cell_lists.CROWDING))
        with builder.if_then(cgutils.is_true(builder, crowding), likely=False):
            count = builder.load(
                emit.element(builder, self.table(builder, cells, "tally"), MEMBERS)
            )
            call(builder, cells, BUILD, count, radius)


def _may_move_others() -> bool:
    """Following every neighbour that a turn has seen would slow the usual system by a half."""
    system, *helpers = (unit.code for unit in active().graph.units)
    own = set(system.co_varnames[: system.co_argcount + system.co_kwonlyargcount])
    return bytecode.moves_any_but(system, own) or any(
        bytecode.moves_any_but(code, set()) for code in helpers
    )


@contextmanager
def _each_place(builder: Any, mask: Any, count: Any) -> Iterator[tuple[Any, Any]]:
    """Loop over the `count` bits that are set in a mask; gives each one's number and place."""
    word, bits = (cgutils.alloca_once_value(builder, I64(start)) for start in (-1, 0))
    with cgutils.for_range(builder, count) as loop:
        yield loop.index, addressing.next_bit(builder, mask, word, bits)


def _coordinates(context: Any, builder: Any, kind: RecordType, record: Any, axes: str) -> list[Any]:
    """A position, as floats."""
    fields = [(records.load(context, builder, kind, record, name), name) for name in axes]
    return [
        context.cast(builder, value, records.field_type(kind, name), types.float64)
        for value, name in fields
    ]
