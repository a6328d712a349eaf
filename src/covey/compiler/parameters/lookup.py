"""`Lookup` in compiled code: `id in lookup`, `lookup[id]`, its length and loops over it."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from covey.compiler.jit import addressing, emit
from covey.compiler.jit.emit import I64
from covey.compiler.jit.handles import Handle, cell, entity_id, parts
from covey.compiler.jit.records import RecordType
from covey.compiler.parameters import iterables
from covey.ecs.storage.bits import COUNT
from covey.toolchain import templates
from covey.toolchain.lowering import RefType, iternext_impl
from covey.toolchain.templates import signature

_IDS, _SLOT_COUNT, _MASK, _SUMMARY, _STATE, _POOL = range(6)
_COUNTERS = ("left", "word", "bits", "group", "words")


class LookupType(Handle, types.IterableType):  # type: ignore[misc]
    def __init__(self, record: RecordType, parameter: str) -> None:
        self.record, self.parameter = record, parameter
        super().__init__(f"Lookup#{parameter}_{str(record).replace('#', '_')}")

    @property
    def iterator_type(self) -> Any:
        return _Cursor(self)

    def about_unknown(self, name: str) -> str:
        return (
            f'a Lookup has no "{name}". Test `id in lookup`, then read `lookup[id]`; '
            "or write `for id, component in lookup`."
        )


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, lookup: LookupType) -> None:
        self.record = lookup.record
        super().__init__(f"loop over {lookup.name}", types.Tuple([types.int64, lookup.record]))


@register_model(_Cursor)
class _CursorModel(models.StructModel):  # type: ignore[misc]
    """It has `left` rows to give: the `bits` of `word`, then the summary's next words."""

    def __init__(self, manager: Any, kind: _Cursor) -> None:
        counters = [(name, types.EphemeralPointer(types.int64)) for name in _COUNTERS]
        super().__init__(manager, kind, [("cells", types.int64), *counters])


def _count(builder: Any, lookup: Any) -> Any:
    return emit.fixed(builder, cell(builder, parts(builder, lookup)[0], _STATE), COUNT)


def _holds(builder: Any, cells: Any, wanted: Any) -> Any:
    ids, count = (cell(builder, cells, at) for at in (_IDS, _SLOT_COUNT))
    slot, alive = addressing.checked_slot(builder, ids, count, wanted)
    place = addressing.place_of(builder, cells, _POOL, slot)
    return builder.and_(alive, addressing.is_set(builder, cell(builder, cells, _MASK), place))


@templates.infer_global(operator.contains)
class _Contains(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], LookupType) and entity_id(args[1]) is not None:
            return signature(types.boolean, args[0], types.int64)
        return None


@templates.infer_global(operator.getitem)
class _GetItem(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], LookupType) and entity_id(args[1]) is not None:
            return signature(args[0].record, args[0], types.int64)
        return None


@lower_builtin(operator.contains, LookupType, types.int64)  # type: ignore[untyped-decorator]
def _contains(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return _holds(builder, parts(builder, args[0])[0], args[1])


@lower_builtin(operator.getitem, LookupType, types.int64)  # type: ignore[untyped-decorator]
def _getitem(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    kind, cells, wanted = sig.args[0], parts(builder, args[0])[0], args[1]
    absent = builder.not_(_holds(builder, cells, wanted))
    emit.fault_if(context, builder, absent, wanted, "missing", kind.parameter)
    place = addressing.place_of(builder, cells, _POOL, addressing.slot_of(builder, wanted))
    return addressing.record_at(builder, kind.record, cells, _POOL, place)


iterables.teach(len, LookupType, types.int64, lambda c, b, _, lookup: _count(b, lookup))
iterables.teach_truth(LookupType, lambda c, b, _, lookup: cgutils.is_not_null(b, _count(b, lookup)))


@lower_builtin("getiter", LookupType)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    cursor = cgutils.create_struct_proxy(sig.return_type)(context, builder)
    cursor.cells = parts(builder, args[0])[0]
    starts = _count(builder, args[0]), I64(-1), I64(0), I64(-1), I64(0)
    for name, start in zip(_COUNTERS, starts, strict=True):
        setattr(cursor, name, cgutils.alloca_once_value(builder, start))
    return cursor._getvalue()


@lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    kind = sig.args[0]
    cursor = cgutils.create_struct_proxy(kind)(context, builder, value=args[0])
    cells, left = cursor.cells, builder.load(cursor.left)

    def next_word() -> Any:
        summary = cell(builder, cells, _SUMMARY)
        return addressing.next_bit(builder, summary, cursor.group, cursor.words)

    result.set_valid(valid := cgutils.is_not_null(builder, left))
    with builder.if_then(valid, likely=True):
        mask = cell(builder, cells, _MASK)
        place = addressing.next_bit(builder, mask, cursor.word, cursor.bits, next_word)
        slot = addressing.slot_at(builder, cells, _POOL, place)
        builder.store(builder.sub(left, I64(1)), cursor.left)
        id = emit.fixed(builder, cell(builder, cells, _IDS), slot)
        record = addressing.record_at(builder, kind.record, cells, _POOL, place)
        result.yield_(context.make_tuple(builder, kind.yield_type, (id, record)))
