"""Values that compiled code reads from its header, a `Res` or a global: their types and cells."""

from __future__ import annotations

import struct
from enum import IntEnum, IntFlag
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.compiler.bindings import Unusable
from covey.compiler.constants import as_tuple, is_frozen_dataclass
from covey.ecs.storage.addresses import address
from covey.values.introspection import has_masked_values, is_named_tuple


class ValueType(NamedTuple):
    """The type of a value, or of a part of one."""

    kind: Literal["none", "packed", "tuple", "list", "array", "number", "item", "enum"]
    """An item is one of NumPy's numbers, whose arithmetic is not Python's."""
    of: Any
    """The class, or the dtype."""
    items: tuple[ValueType, ...] = ()
    ndim: int = 0
    contiguous: bool = True
    writeable: bool = True

    def parts(self) -> list[ValueType]:
        return [self, *(part for item in self.items for part in item.parts())]

    def width(self) -> int:
        """The cells that a number takes, or a tuple of them."""
        return sum(part.kind != "tuple" for part in self.parts())

    def classes(self) -> list[type]:
        """The user's classes in it."""
        found = [part.of for part in self.parts() if isinstance(part.of, type)]
        return [cls for cls in found if cls is not tuple]

    def describe(self) -> str:
        """Text for a cache key, which leaves the `classes` to the call graph."""
        return repr(
            [
                (part.kind, getattr(part.of, "descr", part.of is tuple), len(part.items), part[3:])
                for part in self.parts()
            ]
        )


ABSENT = ValueType("none", None)
_BOOL, _INT, _FLOAT = (ValueType("number", np.dtype(kind)) for kind in (bool, np.int64, float))


def flatten(
    value: Any, cells: list[int], arrays: list[NDArray[Any]], path: tuple[object, ...] = ()
) -> ValueType:
    """Append the cells for `value` and the arrays in it, and return its type."""
    kind = type(value)
    if kind is float:
        cells.append(struct.unpack("q", struct.pack("d", value))[0])
        return _FLOAT
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        cells.append(int(value))
        return (
            ValueType("enum", kind)
            if isinstance(value, IntEnum | IntFlag)
            else _BOOL
            if kind is bool
            else _INT
        )
    if is_frozen_dataclass(kind):
        return flatten(as_tuple(value), cells, arrays, path)
    if isinstance(value, tuple) and (kind is tuple or is_named_tuple(kind)):
        path = path or (kind.__name__,)
        named = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
        items = [flatten(item, cells, arrays, (*path, name)) for name, item in named]
        return ValueType("tuple", kind, tuple(items))
    if isinstance(value, np.ndarray | np.generic) and _is_numeric(value.dtype):
        if isinstance(value, np.generic) and value.nbytes <= 8:
            cells.append(struct.unpack("q", value.tobytes().ljust(8, b"\0"))[0])
            return ValueType("item", value.dtype)
        if isinstance(value, np.ndarray) and value.flags.aligned and not has_masked_values(value):
            cells += (address(value), *value.shape, *value.strides)
            arrays.append(value)
            flags = value.flags
            return ValueType(
                "array", value.dtype, (), value.ndim, flags.c_contiguous, flags.writeable
            )
    found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {kind.__name__}"
    if has_masked_values(value):
        found = "an array with masked values, which array.filled(value) replaces"
    label = ".".join(map(str, path)) or kind.__name__
    raise Unusable(
        f"{label} is {found}. In compiled code such a resource holds 64-bit numbers, "
        "IntEnums, NumPy arrays of numbers, and tuples or frozen dataclasses of those."
    )


def flatten_items(items: list[Any], cells: list[int]) -> ValueType | None:
    """Append the cells for a list's items, if they are numbers or tuples of one type. Give that."""
    if set(map(type, items)) == {int, float}:
        items = list(map(float, items))
    try:
        kinds = {flatten(item, cells, []) for item in items}
    except Unusable:
        return None
    kind, *others = kinds
    sizes = {part.of.itemsize for part in kind.parts()[1:] if isinstance(part.of, np.dtype)}
    has_array = any(part.kind == "array" for part in kind.parts())
    return None if others or has_array or sizes - {8} else kind


def _is_numeric(dtype: np.dtype[Any]) -> bool:
    if dtype.names:
        return all(_is_numeric(dtype[name]) for name in dtype.names)
    return dtype.isnative and dtype.char in "?bBhHiIlLqQfdFD"
