"""What Numba lacks or gets wrong for lists, tuples and ranges, and their patterns in a `match`.

A local list has one type of item, and Numba would force whatever is stored later into that type.
"""

import itertools
import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import types

from covey.compiler.jit import emit
from covey.compiler.jit.calls import Native, named
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.emit import present, spoken
from covey.compiler.jit.origins import number_of
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.statements import expression, refusal
from covey.compiler.jit.tables import Table
from covey.toolchain import templates
from covey.toolchain.passes import ir
from covey.toolchain.templates import overload, signature, unified
from covey.values import bytecode


class _NewList(Native):
    """`[a, b]`, with a type of item that may be wider than theirs."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"list of {item}")

    def result(self, args: Any, kws: Any) -> Any:
        return types.List(self.item)

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        values = [context.cast(builder, value, kind, self.item) for kind, value in args]
        return context.build_list(builder, types.List(self.item), values)


def _stores(statement: Any, kinds: Any) -> Iterator[tuple[Any, Any]]:
    """The type that a list or a dict holds, and the type that the statement puts in it."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
        into, given = present(kinds[statement.target.name]), kinds[statement.value.name]
        key = index and kinds[index.name]
        if isinstance(into, types.DictType):
            yield from ((into.value_type, given), (into.key_type, key))
        elif isinstance(into, types.List):
            many = isinstance(key, types.SliceType)
            yield into.dtype, getattr(given, "dtype", given) if many else given
    elif (expr := expression(statement, "inplace_binop")) and expr.fn is operator.iadd:
        into, given = kinds[expr.lhs.name], kinds[expr.rhs.name]
        if isinstance(into, types.List) and isinstance(given, types.List):
            yield into.dtype, given.dtype


def _passings(statement: Any, kinds: Any, calls: Any) -> Iterator[tuple[Any, Any]]:
    """The type with which a value comes, and the type as which the statement keeps it.

    They differ for a list if a later `append` made Numba change its mind about one name for it.
    """
    if not isinstance(statement, ir.Assign):
        return
    value, kept = statement.value, kinds[statement.target.name]
    if isinstance(value, ir.Var | ir.Arg):
        yield kinds[value.name if isinstance(value, ir.Var) else f"arg.{value.name}"], kept
    elif not isinstance(value, ir.Expr):
        return
    elif value.op == "phi":
        yield from ((kinds[v.name], kept) for v in value.incoming_values if isinstance(v, ir.Var))
    elif value.op == "build_list" and isinstance(kept, types.List):
        yield from ((kinds[var.name], kept.dtype) for var in value.items)
    elif value.op in ("static_getitem", "getattr", "pair_first"):
        owner = present(kinds[value.value.name])
        if isinstance(kept, types.BoundFunction):
            yield owner, kept.this
        elif isinstance(owner, types.BaseTuple):
            at = value.index if value.op != "getattr" else _field(owner, value.attr)
            yield from [(owner[at], kept)] if isinstance(at, int) else ()
        elif isinstance(owner, types.List | types.Pair):
            whole = value.op == "static_getitem" and isinstance(value.index, slice)
            yield owner if whole else getattr(owner, "dtype", None) or owner.first_type, kept
    elif calls.get(value):
        yield calls[value].return_type, kept


def _field(owner: Any, name: str) -> int | None:
    fields = getattr(owner, "fields", ())
    return fields.index(name) if name in fields else None


def _misfits(body: list[Any], kinds: Any, calls: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each statement at which a list needs a wider type of item, with the two types."""
    for statement in body:
        pairs = list(_stores(statement, kinds))
        for came, kept in _passings(statement, kinds, calls):
            if all(isinstance(present(kind), types.List) for kind in (came, kept)):
                pairs.append((present(came).dtype, present(kept).dtype))
        for held, given in pairs:
            both = unified(held, present(given))
            if held.is_precise() and both is not None and _shape(both) != _shape(held):
                yield statement, held, both


def _shape(kind: Any) -> str:
    """A type without the first values that Numba notes in it."""
    return re.sub(r"<iv=.*?>", "", str(types.unliteral(kind)))


def _holds(kind: Any, item: Any) -> bool:
    """Whether it is a list of `item`, or leads to one."""
    if isinstance(kind, types.List) and kind.dtype == item:
        return True
    if isinstance(kind, types.BaseTuple):
        return any(_holds(part, item) for part in kind)
    inner = (
        getattr(kind, name, None) for name in ("this", "yield_type", "first_type", "type", "dtype")
    )
    return any(isinstance(part, types.Type) and _holds(part, item) for part in inner)


def widen_lists(body: list[Any], kinds: Any, calls: Any, made: dict[int, Any]) -> bool:
    """Put in `made`, by statement, a wider maker for each list that needs one; True if any."""
    before = dict(made)
    for place, held, wanted in _misfits(body, kinds, calls):
        groups = [{v.name for v in s.list_vars() if _holds(kinds[v.name], held)} for s in body]
        names, size = {var.name for var in place.list_vars()}, 0
        while size != (size := len(names)):
            names.update(*(group for group in groups if group & names))
        for statement in body:
            built = expression(statement, "build_list") and statement.target.name in names
            if built and getattr(kinds[statement.target.name], "dtype", None) == held:
                made[id(statement)] = _NewList(wanted)
    return made != before


def check_lists(body: list[Any], kinds: Any, calls: Any) -> None:
    for statement, held, wanted in _misfits(body, kinds, calls):
        raise refusal(
            statement,
            f"this list or dict was made to hold {spoken(held)}, and is later given "
            f"{spoken(wanted)}. Make it with what it will hold, such as 0.0 in place of 0.",
        )


def slicing(statement: Any, kinds: Any) -> Any:
    """The edit for `del a[i:j]` and `a[i:j] = b`, which Numba gets wrong if i > j or `b` is `a`."""
    if not isinstance(statement, ir.DelItem | ir.SetItem | ir.StaticSetItem):
        return None
    index = getattr(statement, "index_var", statement.index)
    of_list = isinstance(kinds[statement.target.name], types.List)
    if not (of_list and index and isinstance(kinds[index.name], types.SliceType)):
        return None
    return delete if isinstance(statement, ir.DelItem) else (list, None)


def delete(items: Any, part: Any) -> Any:
    def delete(items: Any, part: Any) -> None:
        start, stop, step = part.indices(len(items))
        gone, kept = range(start, stop, step), 0
        for at in range(len(items)):
            if at not in gone:
                items[kept] = items[at]
                kept += 1
        while len(items) > kept:
            items.pop()

    return delete


overload(delete, delete)


def _evened(typing: Any, kind: Any) -> Any:
    """A mixed tuple with the one type that a variable holding each item in turn would have."""
    if not (isinstance(kind, types.Tuple) and len(kind)):
        return None
    item = typing.unify_types(*map(types.unliteral, kind))
    return None if item is None else types.UniTuple(item, len(kind))


@templates.infer
class _MixedLoop(templates.AbstractTemplate):  # type: ignore[misc]
    key = "getiter"

    def generic(self, args: Any, kws: Any) -> Any:
        even = _evened(self.context, args[0])
        return None if even is None else signature(even.iterator_type, even)


@templates.infer_global(operator.getitem)
class _MixedItem(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        even = _evened(self.context, args[0])
        if even is None or not isinstance(args[1], types.Integer | types.IntEnumMember):
            return None
        return signature(even.dtype, even, types.intp)


@templates.infer_global(operator.setitem)
class _MixedRow(templates.AbstractTemplate):  # type: ignore[misc]
    """`array[row] = (x, y, energy)`. Each item goes straight to the array's kind of number."""

    def generic(self, args: Any, kws: Any) -> Any:
        array, index, given = args
        is_mixed = isinstance(given, types.Tuple)
        if not (isinstance(array, types.Array) and is_mixed and all(map(number_of, given))):
            return None
        item = types.float64 if isinstance(array.dtype, types.Float) else array.dtype
        return self.context.resolve_setitem(array, index, types.UniTuple(item, len(given)))


def _teach_statistic(function: Any) -> None:
    """Numba has these for arrays alone."""

    def of_items(items: Any) -> Any:
        return function(np.array(items))

    def of_table(items: Any) -> Any:
        return function(np.array([item for item in items]))  # noqa: C416

    def choose(items: Any) -> Any:
        if isinstance(items, Table) and items.keys is None:
            return named(of_table, function)
        return (
            named(of_items, function) if isinstance(items, types.List | types.BaseTuple) else None
        )

    overload(function, choose)


def _product(*parts: Any) -> Any:
    """A list of the tuples, which `rewrite` makes an iterator."""
    for part in parts:
        if not isinstance(
            part, types.RangeType | types.BaseTuple | types.List | types.Array | Table
        ):
            raise refuse(f"product cannot take {spoken(part)}. Make it a list first.")
    names = [f"item{at}" for at in range(len(parts))]
    loops = " ".join(f"for {name} in parts[{at}]" for at, name in enumerate(names))
    source = f"lambda *parts: [({', '.join(names)},) {loops}]"
    return named(eval(source, {"__name__": __name__}), "product") if parts else None


def _teach_search(function: Any, found: bool) -> None:
    def search(items: Any) -> bool:
        for item in items:
            if bool(item) == found:
                return found
        return not found

    named(search, function)

    def choose(items: Any) -> Any:
        return (
            search
            if isinstance(items, types.BaseTuple | types.List | types.Array | Table)
            else None
        )

    overload(function, choose)


def _reversed(items: Any) -> Any:
    if isinstance(items, types.RangeType):
        return lambda items: range(
            items.start + (len(items) - 1) * items.step, items.start - items.step, -items.step
        )
    sliceable = isinstance(items, types.Tuple | types.UniTuple | types.List | types.Array | Table)
    return (lambda items: items[::-1]) if sliceable else None


def _of_range(items: Any, index: Any) -> Any:
    def item(items: Any, index: Any) -> Any:
        at = index + len(items) if index < 0 else index
        if not 0 <= at < len(items):
            raise IndexError("range object index out of range")
        return items.start + at * items.step

    signed = isinstance(index, types.Integer) and index.signed
    return item if isinstance(items, types.RangeType) and signed else None


overload(reversed, _reversed)
overload(operator.getitem, _of_range)
overload(itertools.product, _product)
for _name in (
    "sum",
    "prod",
    "mean",
    "median",
    "std",
    "var",
    "min",
    "max",
    "argmin",
    "argmax",
    "argsort",
):
    _teach_statistic(getattr(np, _name))
_teach_search(any, True)
_teach_search(all, False)


class _IsSequence(Native):
    def result(self, args: Any, kws: Any) -> Any:
        if not isinstance(args[0], types.BaseTuple | types.List):
            raise refuse(
                f"this pattern is for a tuple or a list, and the value is {emit.spoken(args[0])}. "
                "Match a tuple of its parts, or use `if`."
            )
        return types.boolean

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        return context.get_constant(types.boolean, True)


OPCODES = {bytecode.IS_SEQUENCE: Typed(_IsSequence("is_sequence#")), bytecode.LENGTH: len}
"""The function that each opcode applies to the value being matched."""
