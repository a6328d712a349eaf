"""`Near` in machine code: its methods, which check their arguments and call the index's kernels."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from llvmlite import ir
from numba.core import cgutils, types

from covey.compiler.jit import addressing, emit
from covey.compiler.jit.emit import F64, I64
from covey.compiler.jit.handles import Handle, cell, parts
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import RecordType, address_in, load
from covey.core.errors import CoveyValueError
from covey.spatial import metric
from covey.spatial.layout import Tables
from covey.spatial.searchable import NEGATIVE_RADIUS
from covey.spatial.space import Geometry
from covey.systems.parameters.jit import iterables
from covey.systems.parameters.jit.near_rows import Neighbours, new_batch, new_query, search
from covey.systems.parameters.jit.space import NUMBERS, axis_types, read_axes
from covey.systems.parameters.metric import Metric, Offset
from covey.systems.parameters.near_cells import (
    EXPECT,
    FIND,
    INDEX,
    LAST_PLACE,
    NEAREST,
    WITHIN,
    copies_of,
    pool_of,
)


def call(builder: Any, cells: Any, function: int, *args: Any) -> Any:
    """Call the kernel whose address is in one of the cells, with the index and then `args`."""
    args = (cell(builder, cells, INDEX), *args)
    kind = ir.FunctionType(I64, [arg.type for arg in args])
    return builder.call(builder.inttoptr(cell(builder, cells, function), kind.as_pointer()), args)


def check_depth(near: Any, z: Any, method: str) -> None:
    if problem := Geometry(near.metric.axes).about_depth(z not in (None, types.none), method):
        raise refuse(problem)


def _sought(example: str, *kinds: Any) -> Callable[..., list[Any]]:
    """Refuse an x, y, z, radius or square that is no number; give what makes a query of them."""
    kinds = tuple(None if kind == types.none else kind for kind in kinds)
    for name, kind in zip(("x", "y", "z", "radius", "square"), kinds, strict=True):
        if not isinstance(emit.present(kind), NUMBERS) and (kind or name in ("x", "y", "radius")):
            found = emit.spoken(kind or types.none)
            raise refuse(f"{name} must be a number, and this is {found}. Write near.{example}.")

    def convert(context: Any, builder: Any, *values: Any) -> list[Any]:
        sought = [
            F64(0) if kind is None else context.cast(builder, value, kind, types.float64)
            for value, kind in zip(values, kinds, strict=True)
        ]
        negative = builder.fcmp_ordered("<", sought[metric.RADIUS], F64(0))
        emit.raise_if(context, builder, negative, CoveyValueError, NEGATIVE_RADIUS)
        return sought

    return convert


def _within(this: Any, x: Any, y: Any, radius: Any, *, z: Any = None) -> Any:
    check_depth(this, z, "within")
    convert = _sought("within(pos.x, pos.y, radius)", x, y, z, radius, None)

    def lower(context: Any, builder: Any, handle: Any, x: Any, y: Any, reach: Any, z: Any) -> Any:
        sought = convert(context, builder, x, y, z, reach, None)
        this.expect(context, builder, handle, sought[metric.RADIUS])
        return search(builder, handle, sought)

    return Neighbours(this), lower


def _around(this: Any, pos: Any, radius: Any, square: Any = None) -> Any:
    axes = this.metric.axes
    kinds = axis_types(pos, axes)
    convert = _sought("around(pos, radius)", *[*kinds, None][:3], radius, square)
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
    convert = _sought("nearest(pos.x, pos.y, radius)", x, y, z, radius, None)

    def lower(context: Any, builder: Any, handle: Any, x: Any, y: Any, reach: Any, z: Any) -> Any:
        sought = convert(context, builder, x, y, z, reach, None)
        return this.nearest(builder, *parts(builder, handle), sought)

    return types.int64, lower


class NearType(Handle):
    """Its address is that of the `near_cells`. It is the `Source` of the rows that it finds."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "within": _within,
        "around": _around,
        "nearest": _nearest,
    }
    label: ClassVar[str] = "Near"
    tables: ClassVar[tuple[str, ...]] = tuple(Tables.declared)

    def __init__(self, records: Sequence[RecordType], metric: Metric) -> None:
        self.records, self.metric = tuple(records), metric
        self._flat = metric.axes == "xy" and not metric.wraps
        names = "_".join(str(record).replace("#", "_") for record in records)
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
        own = addressing.place_of(builder, cells, pool_of(0), addressing.slot_of(builder, caller))
        place = builder.add(own, I64(2))
        with builder.if_then(builder.icmp_signed("<=", place, cell(builder, cells, LAST_PLACE))):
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
