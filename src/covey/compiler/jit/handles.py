"""The base of parameter types that work from cells of the header, and `Lookup`, which is one."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import lower_builtin
from numba.core.typing import signature, templates
from numba.extending import register_model

from covey.compiler import diagnostics
from covey.compiler.jit import emit, records
from covey.compiler.jit.calls import NativeMethod
from covey.compiler.jit.emit import I32, I64
from covey.compiler.jit.problems import refuse


class _HandleModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("cells", types.int64), ("entity", types.int64)])


class Handle(types.Type):  # type: ignore[misc]
    """An address and the row's entity id. A subclass says what they are good for."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {}
    """Each is the `dispatcher` of a `NativeMethod`. Numba's own ways to add methods work too."""

    def __init_subclass__(cls) -> None:
        register_model(cls)(_HandleModel)


def parts(builder: Any, handle: Any) -> tuple[Any, Any]:
    """A handle's address and entity id."""
    return builder.extract_value(handle, 0), builder.extract_value(handle, 1)


def cell(builder: Any, cells: Any, index: int) -> Any:
    return emit.fixed(builder, cells, index)


@templates.infer_getattr
class _HandleAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Handle

    def generic_resolve(self, kind: Handle, name: str) -> Any:
        if name in kind.methods:
            return NativeMethod(kind, name, kind.methods[name])
        if isinstance(kind, LookupType) and not name.startswith("__"):
            raise refuse(f'a Lookup has no "{name}". Test `id in lookup`, then read `lookup[id]`.')
        if kind.methods and not name.startswith("__"):
            label, has = kind.name.partition("#")[0], ", ".join(kind.methods)
            fault = f'{label} has no method "{name}" (it has {has})'
            raise refuse(diagnostics.about_unknown(fault, name, kind.methods))
        return None


def integer(kind: Any, what: str) -> Callable[[Any, Any, Any], Any]:
    """Refuse `kind` unless it is an integer; give the function that makes its values int64."""
    if not isinstance(emit.present(kind), types.Integer | types.IntEnumMember):
        raise refuse(f"{what} must be an int, and this is {emit.spoken(kind)}. Pass an int.")
    return lambda context, builder, value: context.cast(builder, value, kind, types.int64)


def entity_id(kind: Any) -> Callable[[Any, Any, Any], Any]:
    if not isinstance(emit.present(kind), types.Integer):
        raise refuse(
            f"an entity's id is needed here, and this is {emit.spoken(kind)}. "
            "Pass an EntityId parameter, or a field that holds one."
        )
    return integer(kind, "an id")


class LookupType(Handle):
    """Its cells: the ids' address and number, then the addresses of mask, table and data."""

    def __init__(self, record: records.RecordType, parameter: str) -> None:
        self.record, self.parameter = record, parameter
        super().__init__(f"Lookup#{parameter}_{str(record).replace('#', '_')}")


def _holds(builder: Any, cells: Any, wanted: Any) -> Any:
    slot = builder.and_(wanted, I64(0xFFFFFFFF))
    # Out of range reads slot 0, which is nobody's and is in no mask.
    slot = builder.select(builder.icmp_unsigned("<", slot, cell(builder, cells, 1)), slot, I64(0))
    alive = builder.icmp_signed("==", emit.fixed(builder, cell(builder, cells, 0), slot), wanted)
    word = emit.fixed(builder, cell(builder, cells, 2), builder.lshr(slot, I64(6)))
    bit = builder.trunc(builder.lshr(word, builder.and_(slot, I64(63))), cgutils.bool_t)
    return builder.and_(alive, bit)


def _record(builder: Any, kind: LookupType, cells: Any, wanted: Any) -> Any:
    if not kind.record.layout.dtype.itemsize:
        return emit.BYTES(None)
    slot = builder.and_(wanted, I64(0xFFFFFFFF))
    block = emit.fixed(builder, cell(builder, cells, 3), builder.lshr(slot, I64(6)), I32)
    index = builder.or_(builder.shl(builder.sext(block, I64), I64(6)), builder.and_(slot, I64(63)))
    return records.address_in(builder, kind.record, cell(builder, cells, 4), index)


@templates.infer_global(operator.contains)
class _Contains(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], LookupType) and entity_id(args[1]) is not None:
            return signature(types.boolean, args[0], types.int64)
        return None


@templates.infer_global(operator.getitem)
class _GetItem(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], records.RecordType):
            has = ", ".join(args[0].fields)
            raise refuse(f"{emit.spoken(args[0])} cannot be indexed. Name a field: it has {has}.")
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
    return _record(builder, kind, cells, wanted)
