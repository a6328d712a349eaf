"""What Numba lacks for sequences: `any`, `all`, `reversed`, mixed tuples, a range's items."""

import operator
from typing import Any

from numba.core import types

from covey.compiler.jit.calls import named
from covey.compiler.jit.tables import Table
from covey.toolchain import templates
from covey.toolchain.templates import overload, signature


def _evened(typing: Any, kind: Any) -> Any:
    """A mixed tuple with the one type that a variable holding each item in turn would have."""
    if not (isinstance(kind, types.Tuple) and len(kind)):
        return None
    item = typing.unify_types(*map(types.unliteral, kind))
    return None if item is None else types.UniTuple(item, len(kind))


@templates.infer
class _Loop(templates.AbstractTemplate):  # type: ignore[misc]
    key = "getiter"

    def generic(self, args: Any, kws: Any) -> Any:
        even = _evened(self.context, args[0])
        return None if even is None else signature(even.iterator_type, even)


@templates.infer_global(operator.getitem)
class _Item(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        even = _evened(self.context, args[0])
        if even is None or not isinstance(args[1], types.Integer | types.IntEnumMember):
            return None
        return signature(even.dtype, even, types.intp)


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
_teach_search(any, True)
_teach_search(all, False)
