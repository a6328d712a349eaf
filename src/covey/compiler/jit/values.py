"""Rebuilds a value in compiled code from cells of the header: a `Res`, or one of `Outside`."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator
from enum import Flag
from typing import Any

from llvmlite import ir
from numba import from_dtype, typeof
from numba.core import cgutils, types

from covey.compiler import constants, diagnostics, outside
from covey.compiler.constants import FrozenTable, InHeader
from covey.compiler.jit import emit
from covey.compiler.jit.calls import Build, Deferred, active
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.origins import of_constant
from covey.compiler.jit.records import RecordType
from covey.compiler.jit.tables import Table
from covey.compiler.values import ValueType
from covey.toolchain.lowering import populate_array


def reader(
    loop: RowLoop, held: ValueType, optional: bool, readonly: str
) -> tuple[Any, Callable[..., Any]]:
    """The resource's Numba type, and the function that reads it from the address of its cells."""
    if held.kind == "none":
        return types.none, lambda context, b, cells: context.get_dummy_value()
    if held.kind == "packed":
        record = loop.build.record(held.of, readonly)

        def pointer(context: Any, builder: Any, cells: Any) -> Any:
            return builder.inttoptr(emit.fixed(builder, cells, 0), emit.BYTES)

        def maybe(context: Any, builder: Any, cells: Any) -> Any:
            value = context.make_helper(builder, types.Optional(record))
            value.data = pointer(context, builder, cells)
            value.valid = cgutils.is_not_null(builder, value.data)
            return value._getvalue()

        return (types.Optional(record), maybe) if optional else (record, pointer)
    kind = _type(held, bool(readonly))
    return kind, lambda context, b, cells: _read(context, b, kind, cells, itertools.count())


class OutsideValue(Deferred):
    """A global or the like, as `Outside.take` gave it: some of its parts are `InHeader`."""

    def __init__(self, stand_in: Any, build: Build) -> None:
        self._stand_in, self.origins = stand_in, of_constant(stand_in)
        self.kind = _type_of(stand_in, build)
        digest = hashlib.sha256(str(constants.describe(stand_in)).encode()).hexdigest()
        super().__init__(f"outside#{build.key}_{digest[:12]}")

    @property
    def key(self) -> object:
        return self.name, self.kind

    def read(self, context: Any, builder: Any) -> Any:
        # At the top of a function, outside its loops. But the kernel has first to leave them there.
        with contextlib.nullcontext() if active().is_in_loop() else builder.goto_entry_block():
            pointer = _call_with_key(builder, "PyThread_tss_get", emit.BYTES, [], _AS_A_LOAD)
        cells = builder.ptrtoint(pointer, emit.I64)
        return _assemble(context, builder, self.kind, self._stand_in, cells)


_AS_A_LOAD = ("inaccessiblememonly", "readonly", "willreturn", "speculatable")
"""So that LLVM takes the call out of loops, and makes it once for all the values."""


def _call_with_key(builder: Any, name: str, result: Any, args: Any, attributes: Any) -> Any:
    key = cgutils.get_or_insert_function(builder.module, _NO_FUNCTION, outside.SYMBOL)
    call = emit.external(builder, name, result, [builder.bitcast(key, emit.BYTES), *args])
    set.update(call.callee.attributes, attributes)  # Its own `add` knows only LLVM's older ones.
    return call


def _share_cells(context: Any, builder: Any, cells: Any) -> Any:
    """A helper is not given the header, so the kernel leaves the address with its thread."""
    pointer = builder.inttoptr(cells, emit.BYTES)
    failed = _call_with_key(builder, "PyThread_tss_set", emit.I32, [pointer], ())
    emit.raise_if(context, builder, cgutils.is_true(builder, failed), MemoryError, "no memory left")
    return context.get_dummy_value()


_NO_FUNCTION = ir.FunctionType(emit.VOID, [])
share_cells = types.none, _share_cells
"""The type and the code of that step of the loop."""


def _type_of(stand_in: Any, build: Build) -> Any:
    if isinstance(stand_in, FrozenTable):
        return Table(stand_in.keys, _type_of(stand_in.values, build), build.key)
    if isinstance(stand_in, tuple):
        return types.BaseTuple.from_types([_type_of(x, build) for x in stand_in], type(stand_in))
    if not isinstance(stand_in, InHeader):
        return typeof(stand_in)
    held = stand_in.type
    if held.kind == "packed":
        return build.record(held.of, diagnostics.READ_ONLY_GLOBAL)
    if held.kind == "list":
        items = types.Array(_type(held.items[0], True), 1, "A", readonly=True)
        return Table(None, items, build.key)
    return _type(held, True)


def _assemble(context: Any, builder: Any, kind: Any, stand_in: Any, cells: Any) -> Any:
    kind = kind.values if isinstance(kind, Table) else kind
    if isinstance(stand_in, InHeader):
        return _read(context, builder, kind, cells, itertools.count(stand_in.at))
    if not isinstance(stand_in, FrozenTable | tuple):
        return context.get_constant_generic(builder, kind, stand_in)
    pairs = zip(
        kind, stand_in.values if isinstance(stand_in, FrozenTable) else stand_in, strict=True
    )
    return context.make_tuple(
        builder, kind, [_assemble(context, builder, *p, cells) for p in pairs]
    )


def _type(held: ValueType, readonly: bool) -> Any:
    if held.kind == "tuple":
        items = [_type(item, readonly) for item in held.items]
        return types.BaseTuple.from_types(items, held.of)
    if held.kind == "enum":
        is_flag = issubclass(held.of, Flag)  # It is an int, as a constant one is.
        return types.int64 if is_flag else types.IntEnumMember(held.of, types.int64)
    if held.kind in ("number", "item"):
        return from_dtype(held.of)
    layout = "C" if held.contiguous else "A"
    readonly = readonly or not held.writeable
    return types.Array(from_dtype(held.of), held.ndim, layout, readonly=readonly)


def _read(context: Any, builder: Any, kind: Any, cells: Any, at: Iterator[int]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_read(context, builder, item, cells, at) for item in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, RecordType):
        return builder.inttoptr(emit.fixed(builder, cells, next(at)), emit.BYTES)
    if not isinstance(kind, types.Array):
        place = builder.add(cells, emit.I64(8 * next(at)))
        data = emit.fixed(builder, place, 0, context.get_data_type(kind))
        return context.data_model_manager[kind].from_data(builder, data)
    data, *sizes = (emit.fixed(builder, cells, next(at)) for _ in range(1 + 2 * kind.ndim))
    array = context.make_array(kind)(context, builder)
    populate_array(
        array,
        data=builder.inttoptr(data, array.data.type),
        shape=sizes[: kind.ndim],
        strides=sizes[kind.ndim :],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()
