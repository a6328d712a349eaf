"""`Near` in machine code: `nearest`, and `within` as an iterator that allocates nothing.

The searching is done by the index's own C functions. A loop over `within` has them write a batch of
places to the stack, walks that with no distance test of its own, and asks for more if it was full.
"""

import operator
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
from covey.core.errors import CoveyValueError
from covey.spatial.index import NEGATIVE_RADIUS
from covey.spatial.layout import LANES
from covey.spatial.search import BATCH
from covey.systems.parameters.near_cells import (
    EXPECT,
    IDS,
    INDEX,
    LAST_SLOT,
    NEAREST,
    ORDER,
    WITHIN,
    copies_of,
    pool_of,
)
from covey.toolchain import templates
from covey.toolchain.lowering import RefType, iternext_impl
from covey.toolchain.templates import overload, signature

_SEARCH = [("cells", types.int64), *((name, types.float64) for name in ("x", "y", "radius"))]


def _disc(method: str, *kinds: Any) -> Callable[..., list[Any]]:
    """Refuse an x, y or radius that is no number; give the function that makes them floats."""
    for name, kind in zip(("x", "y", "radius"), kinds, strict=True):
        if not isinstance(emit.present(kind), types.Integer | types.Float | types.Boolean):
            raise refuse(
                f"{name} must be a number, and this is {emit.spoken(kind)}. "
                f"Write near.{method}(pos.x, pos.y, radius)."
            )

    def convert(context: Any, builder: Any, values: Sequence[Any]) -> list[Any]:
        x, y, radius = (
            context.cast(builder, value, kind, types.float64)
            for value, kind in zip(values, kinds, strict=True)
        )
        negative = builder.fcmp_ordered("<", radius, F64(0))
        emit.raise_if(context, builder, negative, CoveyValueError, NEGATIVE_RADIUS)
        return [x, y, radius]

    return convert


def _call(builder: Any, cells: Any, function: int, *args: Any) -> Any:
    args = (cell(builder, cells, INDEX), *args)
    kind = ir.FunctionType(I64, [arg.type for arg in args])
    return builder.call(builder.inttoptr(cell(builder, cells, function), kind.as_pointer()), args)


def _new_batch(builder: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(I32, BATCH + LANES)


def _look_ahead(context: Any, builder: Any, near: Any, handle: Any, radius: Any) -> None:
    """Prefetch for the entity two slots on, guessing that it will search around itself likewise.

    Rows run in slot order, so each search lands far from the last and waits for memory. This took
    a sixth off a step of 100,000 boids. A wrong guess reads leftovers, and only wastes a little.
    """
    first, last = near.records[0], near.records[-1]
    if any(first.fields[name].dtype.char not in "fd" for name in "xy"):
        return
    cells, caller = parts(builder, handle)
    slot = builder.add(addressing.slot_of(builder, caller), I64(2))
    with builder.if_then(builder.icmp_signed("<=", slot, cell(builder, cells, LAST_SLOT))):
        record = addressing.record_at(builder, first, cells, pool_of(0), slot)
        x, y = (load(context, builder, first, record, name) for name in "xy")
        records = cell(builder, cells, copies_of(len(near.records) - 1))
        _call(builder, cells, EXPECT, x, y, radius, records, I64(last.layout.dtype.itemsize))


def _within(this: Any, x: Any, y: Any, radius: Any) -> Any:
    convert, kind = _disc("within", x, y, radius), Neighbours(this)

    def lower(context: Any, builder: Any, handle: Any, *values: Any) -> Any:
        search = cgutils.create_struct_proxy(kind)(context, builder)
        search.cells = parts(builder, handle)[0]
        search.x, search.y, search.radius = convert(context, builder, values)
        _look_ahead(context, builder, this, handle, search.radius)
        return search._getvalue()

    return kind, lower


def _nearest(this: Any, x: Any, y: Any, radius: Any) -> Any:
    convert = _disc("nearest", x, y, radius)

    def lower(context: Any, builder: Any, handle: Any, *values: Any) -> Any:
        cells, caller = parts(builder, handle)
        disc = convert(context, builder, values)
        return _call(builder, cells, NEAREST, *disc, caller, _new_batch(builder))

    return types.int64, lower


class NearType(Handle):
    methods: ClassVar[dict[str, Callable[..., Any]]] = {"within": _within, "nearest": _nearest}

    def __init__(self, records: Sequence[RecordType]) -> None:
        self.records = tuple(records)
        super().__init__("Near#" + "_".join(str(record).replace("#", "_") for record in records))


class Neighbours(types.SimpleIterableType):  # type: ignore[misc]
    """What `within` returns: a search that each loop over it starts anew."""

    def __init__(self, near: NearType) -> None:
        super().__init__(f"result of within()#{near.name}", _Cursor(near))


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, near: NearType) -> None:
        self.records = near.records
        super().__init__(
            f"loop over within()#{near.name}", types.Tuple([types.int64, *self.records])
        )


@register_model(Neighbours)
class _NeighboursModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Neighbours) -> None:
        super().__init__(manager, kind, _SEARCH)


@register_model(_Cursor)
class _CursorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Cursor) -> None:
        counter = types.EphemeralPointer(types.int64)
        state = [("batch", types.CPointer(types.int32)), ("taken", counter), ("found", counter)]
        super().__init__(manager, kind, _SEARCH + state)


def _fill(builder: Any, cursor: Any, first: Any) -> None:
    disc = cursor.x, cursor.y, cursor.radius
    found = _call(builder, cursor.cells, WITHIN, *disc, first, cursor.batch, I64(BATCH))
    builder.store(found, cursor.found)
    builder.store(I64(0), cursor.taken)


def _place(builder: Any, cursor: Any, index: Any) -> Any:
    return builder.zext(builder.load(builder.gep(cursor.batch, [index])), I64)


@lower_builtin("getiter", Neighbours)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    search = cgutils.create_struct_proxy(sig.args[0])(context, builder, value=args[0])
    cursor = cgutils.create_struct_proxy(sig.return_type)(context, builder)
    for name, _ in _SEARCH:
        setattr(cursor, name, getattr(search, name))
    cursor.batch = _new_batch(builder)
    cursor.taken = cgutils.alloca_once(builder, I64)
    cursor.found = cgutils.alloca_once(builder, I64)
    _fill(builder, cursor, I64(0))
    return cursor._getvalue()


@lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    kind = sig.args[0]
    cursor = cgutils.create_struct_proxy(kind)(context, builder, value=args[0])

    def more() -> Any:
        return builder.icmp_signed("<", builder.load(cursor.taken), builder.load(cursor.found))

    with builder.if_then(builder.not_(more()), likely=False):
        found = builder.load(cursor.found)
        with builder.if_then(builder.icmp_signed(">=", found, I64(BATCH)), likely=False):
            last = _place(builder, cursor, builder.sub(found, I64(1)))
            _fill(builder, cursor, builder.add(last, I64(1)))

    valid = more()
    result.set_valid(valid)
    with builder.if_then(valid, likely=True):
        taken, cells = builder.load(cursor.taken), cursor.cells
        builder.store(builder.add(taken, I64(1)), cursor.taken)
        place = _place(builder, cursor, taken)
        intp = context.get_value_type(types.intp)
        given = emit.fixed(builder, cell(builder, cells, ORDER), place, intp)
        row = [emit.fixed(builder, cell(builder, cells, IDS), given)]
        for number, record in enumerate(kind.records):
            row.append(address_in(builder, record, cell(builder, cells, copies_of(number)), place))
        result.yield_(context.make_tuple(builder, kind.yield_type, row))


def _len(rows: Any) -> Any:
    def count(rows: Any) -> int:
        total = 0
        for _ in rows:
            total += 1
        return total

    return count if isinstance(rows, Neighbours) else None


overload(len, _len)


@lower_builtin(bool, Neighbours)  # type: ignore[untyped-decorator]
def _any(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    search = cgutils.create_struct_proxy(sig.args[0])(context, builder, value=args[0])
    disc = search.x, search.y, search.radius
    found = _call(builder, search.cells, WITHIN, *disc, I64(0), _new_batch(builder), I64(1))
    return builder.icmp_signed(">", found, I64(0))


@templates.infer_global(bool)
@templates.infer_global(operator.not_)
class _Truth(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        return signature(types.boolean, *args) if args and isinstance(args[0], Neighbours) else None


@lower_builtin(operator.not_, Neighbours)  # type: ignore[untyped-decorator]
def _none(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.not_(_any(context, builder, sig, args))


@templates.infer
class _LoopOverNear(templates.AbstractTemplate):  # type: ignore[misc]
    key = "getiter"

    def generic(self, args: Any, kws: Any) -> None:
        if isinstance(args[0], NearType):
            raise refuse("a Near is not a list. Loop over near.within(x, y, radius).")
