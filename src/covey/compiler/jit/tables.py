"""Global lists and dicts. In the machine code both are tuples, or a list an array."""

import hashlib
import operator
from typing import Any

import numba
from numba.core import types
from numba.extending import lower_builtin, lower_getattr_generic, register_model, typeof_impl

from covey.compiler import constants, diagnostics
from covey.compiler.jit import problems
from covey.compiler.jit.calls import Method, active, named
from covey.compiler.jit.problems import refuse
from covey.toolchain import lowering, templates
from covey.toolchain.templates import overload, signature


class Table(types.IterableType):  # type: ignore[misc]
    """A list, or a dict whose `keys` are part of the type. Its value is the tuple of its values.

    For a list that has changed, whose length is known only at run time, `values` is an array.
    """

    def __init__(self, keys: tuple[Any, ...] | None, values: Any, build_key: str) -> None:
        self.keys, self.values, self.key_types = keys, values, numba.typeof(keys)
        digest = hashlib.sha256(f"{constants.describe(keys)}{values}".encode()).hexdigest()
        super().__init__(f"{'list' if keys is None else 'dict'}#{build_key}_{digest[:12]}")

    @property
    def key(self) -> object:
        return self.name, self.values, self.key_types

    @property
    def iterator_type(self) -> Any:
        return _even(self.values if self.keys is None else self.key_types).iterator_type


def _even(items: Any) -> Any:
    """The type as which a tuple can be read at any index."""
    if isinstance(items, types.Array):
        return items
    if not len(items):
        return types.List(types.int64)
    if (item := templates.unified(*items)) is None:
        raise refuse(problems.UNEVEN)
    return types.UniTuple(item, len(items))


register_model(Table)(lambda manager, kind: manager[kind.values])


@typeof_impl.register(constants.FrozenTable)  # type: ignore[untyped-decorator]
def _typeof(table: Any, context: Any) -> Any:
    return Table(table.keys, typeof_impl(table.values, context), active().key)


@lowering.lower_constant(Table)  # type: ignore[untyped-decorator]
def _constant(context: Any, builder: Any, kind: Table, table: Any) -> Any:
    return context.get_constant_generic(builder, kind.values, table.values)


def _is_list(kind: Any) -> bool:
    return isinstance(kind, Table) and kind.keys is None


def _has_any_length(kind: Table) -> bool:
    return isinstance(kind.values, types.Array)


def _place(table: Any, key: Any) -> int:
    at = 0
    for known in table:
        if known == key:
            return at
        at += 1  # noqa: SIM113  This compiles sooner.
    return -1


_jit = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
_find = _jit(_place)


def _item(table: Any, key: Any) -> Any:
    def of_dict(table: Any, key: Any) -> Any:
        at = _find(table, key)
        if at < 0:
            raise KeyError("the dict has no such key. Test with `in` first, or use .get().")
        return table.all_values[at]

    def of_array(table: Any, key: Any) -> Any:
        if not -len(table) <= key < len(table):
            raise IndexError("list index out of range")
        return table.all_values[key]

    if not _is_list(table):
        return of_dict if isinstance(table, Table) else None
    if isinstance(key, types.SliceType):
        return lambda table, key: list(table)[key]
    return of_array if _has_any_length(table) else lambda table, key: table.all_values[key]


def _get(table: Any, key: Any, default: Any = None) -> Any:
    at = _find(table, key)
    return default if at < 0 else table.all_values[at]


_OF_DICT = {
    "get": _jit(_get),
    "keys": _jit(named(lambda table: table.all_keys, "keys")),
    "values": _jit(named(lambda table: table.all_values, "values")),
    "items": _jit(named(lambda table: list(zip(table, table.all_values)), "items")),  # noqa: B905
}
_OF_LIST = {
    "copy": _jit(named(lambda table: list(table), "copy")),
    "count": _jit(named(lambda table, item: list(table).count(item), "count")),
    "index": _jit(named(lambda table, item: list(table).index(item), "index")),
}


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Table

    def generic_resolve(self, kind: Table, name: str) -> Any:
        methods = _OF_LIST if kind.keys is None else _OF_DICT
        if name in methods:
            return Method(kind, name, methods[name])
        if name in ("all_keys", "all_values"):
            return _even(kind.values if name == "all_values" else kind.key_types)
        if name.startswith("__"):
            return None
        raise refuse(f"{diagnostics.CONSTANT_TABLE} This one has {', '.join(methods)}.")


@lower_getattr_generic(Table)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: Any, kind: Table, value: Any, name: str) -> Any:
    held = kind.values if name == "all_values" else kind.key_types
    if not (_has_any_length(kind) or len(held)):
        return context.build_list(builder, _even(held), [])
    if name == "all_keys":
        value = context.get_constant_generic(builder, held, kind.keys)
    value = context.cast(builder, value, held, _even(held))
    return lowering.impl_ret_borrowed(context, builder, _even(held), value)


@lower_builtin("getiter", Table)  # type: ignore[untyped-decorator]
def _iterate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    table = sig.args[0]
    kind = _even(table.values if _is_list(table) else table.key_types)
    items = _attribute(
        context, builder, table, args[0], "all_values" if _is_list(table) else "all_keys"
    )
    iterator = context.get_function("getiter", sig.return_type(kind))(builder, [items])
    context.nrt.decref(builder, kind, items)
    return iterator


def _known_place(table: Any, key: Any) -> int | None:
    count = 0 if _has_any_length(table) else len(table.values)
    if table.keys is None:
        return key % count if isinstance(key, int) and -count <= key < count else None
    return table.keys.index(key) if key in table.keys else None


@templates.infer
class _KnownItem(templates.AbstractTemplate):  # type: ignore[misc]
    """`CONFIG["count"]` has the type of that value, whatever the others are."""

    key = "static_getitem"

    def generic(self, args: Any, kws: Any) -> Any:
        table, key = args
        if not isinstance(table, Table):
            return None
        if (at := _known_place(table, key)) is not None:
            return signature(table.values[at], *args)
        if isinstance(key, str) and table.keys:
            raise refuse(
                diagnostics.about_unknown(f'the dict has no key "{key}"', key, map(str, table.keys))
            )
        return None


@lower_builtin("static_getitem", Table, types.Any)  # type: ignore[untyped-decorator]
def _known_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    table, (values, key) = sig.args[0], args
    if (at := _known_place(table, key)) is None:
        raise NotImplementedError  # Numba then looks it up at run time.
    item = builder.extract_value(values, at)
    item = context.cast(builder, item, table.values[at], sig.return_type)
    return lowering.impl_ret_borrowed(context, builder, sig.return_type, item)


def _length(table: Any) -> Any:
    if isinstance(table, Table) and _has_any_length(table):
        return lambda table: len(table.all_values)
    count = len(table.values) if isinstance(table, Table) else None
    return None if count is None else lambda table: count


def _contains(table: Any, key: Any) -> Any:
    return (lambda table, key: _find(table, key) >= 0) if isinstance(table, Table) else None


def _teach_as_list(op: Any) -> None:
    def choose(a: Any, b: Any) -> Any:
        if _is_list(a):
            return named(lambda a, b: op(list(a), b), op)
        return named(lambda a, b: op(a, list(b)), op) if _is_list(b) else None

    overload(op, choose)


overload(operator.getitem, _item)
overload(operator.contains, _contains)
overload(len, _length)
overload(bool, lambda table: (lambda table: len(table) > 0) if isinstance(table, Table) else None)
for _op in (operator.add, operator.mul, operator.eq, operator.ne):
    _teach_as_list(_op)
