"""`Links` in machine code: it walks `ecs/relations/lists.py`'s arrays, and allocates nothing."""

from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from covey.compiler.jit import addressing, emit
from covey.compiler.jit.emit import I32, I64
from covey.compiler.jit.handles import Handle, cell, entity_id, parts
from covey.compiler.jit.records import RecordType, address_in
from covey.compiler.parameters import iterables
from covey.toolchain.lowering import RefType, iternext_impl

_IDS, _SLOT_COUNT, _OWNER, _NEXT, _FIRST, _RUN, _DATA, _COPY_AT, _COPIES = range(9)


def _item(builder: Any, cells: Any, array: int, index: Any) -> Any:
    return builder.zext(emit.fixed(builder, cell(builder, cells, array), index, I32), I64)


def _living_slot(builder: Any, cells: Any, id: Any) -> Any:
    """An id's slot if it is alive and may have links; else 0, which has none."""
    ids, count = (cell(builder, cells, at) for at in (_IDS, _SLOT_COUNT))
    slot, alive = addressing.checked_slot(builder, ids, count, id)
    return builder.select(alive, slot, I64(0))


def _far_end(builder: Any, cells: Any, half: Any) -> Any:
    number = _item(builder, cells, _OWNER, builder.xor(half, I64(1)))
    return emit.fixed(builder, cell(builder, cells, _IDS), builder.lshr(number, I64(1)))


def _target(this: Any, id: Any) -> Any:
    convert = entity_id(id)

    def lower(context: Any, builder: Any, handle: Any, value: Any) -> Any:
        cells = parts(builder, handle)[0]
        slot = _living_slot(builder, cells, convert(context, builder, value))
        half = _item(builder, cells, _FIRST, builder.shl(slot, I64(1)))
        none = builder.icmp_unsigned("==", half, I64(0))
        return builder.select(none, I64(0), _far_end(builder, cells, half))

    return types.int64, lower


def _following(inward: bool) -> Callable[..., Any]:
    def method(this: Any, id: Any) -> Any:
        convert, kind = entity_id(id), _Neighbours(this, inward or this.symmetric)
        side = int(inward and not this.symmetric)

        def lower(context: Any, builder: Any, handle: Any, value: Any) -> Any:
            found = cgutils.create_struct_proxy(kind)(context, builder)
            found.cells = cells = parts(builder, handle)[0]
            slot = _living_slot(builder, cells, convert(context, builder, value))
            number = builder.or_(builder.shl(slot, I64(1)), I64(side))
            found.first = _item(builder, cells, _FIRST, number)
            found.shortcut = _item(builder, cells, _COPY_AT if kind.copied else _RUN, slot)
            return found._getvalue()

        return kind, lower

    return method


class LinksType(Handle):
    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "target": _target,
        "targets": _following(inward=False),
        "sources": _following(inward=True),
    }

    def __init__(self, record: RecordType, symmetric: bool) -> None:
        self.record, self.symmetric = record, symmetric
        super().__init__(f"Links#{str(record).replace('#', '_')}")


class _Neighbours(types.SimpleIterableType):  # type: ignore[misc]
    """What `targets` and `sources` return: a list that each loop over it starts anew.

    Its `shortcut` is its slot's `copy_at` if it is `copied`, and otherwise its `run`.
    """

    def __init__(self, links: LinksType, copied: bool) -> None:
        self.copied = copied
        name = f"result of targets() or sources()#{links.name}_{copied}"
        super().__init__(name, _Cursor(links, copied))


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, links: LinksType, copied: bool) -> None:
        self.record, self.copied = links.record, copied
        pair = types.Tuple([types.int64, links.record])
        super().__init__(f"loop over links#{links.name}_{copied}", pair)


@register_model(_Neighbours)
class _NeighboursModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Neighbours) -> None:
        super().__init__(
            manager, kind, [(name, types.int64) for name in ("cells", "first", "shortcut")]
        )


@register_model(_Cursor)
class _CursorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Cursor) -> None:
        counter = types.EphemeralPointer(types.int64)
        members = [
            ("cells", types.int64),
            ("stop", types.int64),
            ("half", counter),
            ("at", counter),
        ]
        super().__init__(manager, kind, members)


@lower_builtin("getiter", _Neighbours)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    found = cgutils.create_struct_proxy(sig.args[0])(context, builder, value=args[0])
    cursor = cgutils.create_struct_proxy(sig.return_type)(context, builder)
    cursor.cells, cursor.half = found.cells, cgutils.alloca_once_value(builder, found.first)
    cursor.at, cursor.stop = cgutils.alloca_once_value(builder, found.shortcut), I64(0)
    if not sig.args[0].copied:
        stop = builder.add(found.first, builder.shl(found.shortcut, I64(1)))
        cursor.stop = builder.select(
            builder.icmp_unsigned("==", found.shortcut, I64(0)), I64(0), stop
        )
    return cursor._getvalue()


@lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    kind = sig.args[0]
    cursor = cgutils.create_struct_proxy(kind)(context, builder, value=args[0])
    cells, half = cursor.cells, builder.load(cursor.half)
    # A run is counted through, which leaves `next` out of the cache; any other list ends at half 0.
    valid = builder.icmp_unsigned("!=", half, cursor.stop)
    result.set_valid(valid)
    with builder.if_then(valid, likely=True):
        at = builder.load(cursor.at)
        with builder.if_else(builder.icmp_unsigned("!=", at, I64(0))) as (shortcut, scattered):
            with shortcut:
                if kind.copied:
                    builder.store(at := builder.add(at, I64(1)), cursor.at)
                after = (
                    _item(builder, cells, _COPIES, at) if kind.copied else builder.add(half, I64(2))
                )
                builder.store(after, cursor.half)
            with scattered:
                builder.store(_item(builder, cells, _NEXT, half), cursor.half)
        row = builder.lshr(half, I64(1))
        value = address_in(builder, kind.record, cell(builder, cells, _DATA), row)
        pair = _far_end(builder, cells, half), value
        result.yield_(context.make_tuple(builder, kind.yield_type, pair))


def _has_links(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    found = cgutils.create_struct_proxy(kind)(context, builder, value=value)
    return builder.icmp_unsigned("!=", found.first, I64(0))


iterables.teach_len_by_counting(_Neighbours)
iterables.teach_truth(_Neighbours, _has_links)
iterables.refuse_loops(
    LinksType, lambda _: "Links are not a list. Loop over links.targets(id) or links.sources(id)."
)
