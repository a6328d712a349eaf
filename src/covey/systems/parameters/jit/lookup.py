"""`Lookup` in compiled code: `id in lookup` and `lookup[id]`."""

import operator
from typing import Any

from numba.core import types
from numba.extending import lower_builtin

from covey.compiler.jit import addressing, emit
from covey.compiler.jit.emit import I64
from covey.compiler.jit.handles import Handle, cell, entity_id, parts
from covey.compiler.jit.records import RecordType
from covey.toolchain import templates
from covey.toolchain.templates import signature

_IDS, _SLOT_COUNT, _MASK, _POOL = range(4)


class LookupType(Handle):
    def __init__(self, record: RecordType, parameter: str) -> None:
        self.record, self.parameter = record, parameter
        super().__init__(f"Lookup#{parameter}_{str(record).replace('#', '_')}")

    def about_unknown(self, name: str) -> str:
        return f'a Lookup has no "{name}". Test `id in lookup`, then read `lookup[id]`.'


def _holds(builder: Any, cells: Any, wanted: Any) -> Any:
    slot = addressing.slot_of(builder, wanted)
    # Out of range reads slot 0, which is nobody's and is in no mask.
    in_range = builder.icmp_unsigned("<", slot, cell(builder, cells, _SLOT_COUNT))
    slot = builder.select(in_range, slot, I64(0))
    alive = builder.icmp_signed("==", emit.fixed(builder, cell(builder, cells, _IDS), slot), wanted)
    return builder.and_(alive, addressing.is_set(builder, cell(builder, cells, _MASK), slot))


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
    slot = addressing.slot_of(builder, wanted)
    return addressing.record_at(builder, kind.record, cells, _POOL, slot)
