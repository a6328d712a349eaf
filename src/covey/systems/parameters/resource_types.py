"""The type of a resource as compiled code sees it, and a `NamedTuple`'s values as header cells."""

from __future__ import annotations

import struct
from enum import IntEnum, IntFlag
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.compiler.bindings import Unusable
from covey.compiler.constants import as_tuple, is_frozen_dataclass
from covey.core.reflect.introspection import has_masked_values, is_named_tuple
from covey.core.storage.addresses import address


class ResourceType(NamedTuple):
    """The type of a resource, or of a part of one."""

    kind: Literal["none", "packed", "tuple", "array", "number", "item", "enum"]
    """An item is one of NumPy's numbers, whose arithmetic is not Python's."""
    of: Any
    """The class, or the dtype."""
    items: tuple[ResourceType, ...] = ()
    ndim: int = 0
    contiguous: bool = True
    writeable: bool = True

    def parts(self) -> list[ResourceType]:
        return [self, *(part for item in self.items for part in item.parts())]


ABSENT = ResourceType("none", None)
_BOOL, _INT, _FLOAT = (ResourceType("number", np.dtype(kind)) for kind in (bool, np.int64, float))


def flatten(
    value: Any, cells: list[int], arrays: list[NDArray[Any]], path: tuple[object, ...] = ()
) -> ResourceType:
    """Append the cells for `value` and the arrays in it, and return its type."""
    kind = type(value)
    if kind is float:
        cells.append(struct.unpack("q", struct.pack("d", value))[0])
        return _FLOAT
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        cells.append(int(value))
        return (
            ResourceType("enum", kind)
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
        return ResourceType("tuple", kind, tuple(items))
    if isinstance(value, np.ndarray | np.generic) and _is_numeric(value.dtype):
        if isinstance(value, np.generic) and value.nbytes <= 8:
            cells.append(struct.unpack("q", value.tobytes().ljust(8, b"\0"))[0])
            return ResourceType("item", value.dtype)
        if isinstance(value, np.ndarray) and value.flags.aligned and not has_masked_values(value):
            cells += (address(value), *value.shape, *value.strides)
            arrays.append(value)
            flags = value.flags
            return ResourceType(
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


def _is_numeric(dtype: np.dtype[Any]) -> bool:
    if dtype.names:
        return all(_is_numeric(dtype[name]) for name in dtype.names)
    return dtype.isnative and dtype.char in "?bBhHiIlLqQfdFD"
