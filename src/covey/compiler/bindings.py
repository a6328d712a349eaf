"""The Python side of each kind of parameter: what it writes into the kernel's header.

To add a kind, subclass `Binding`, give it a `numba_type`, and list it in `program.BINDINGS`.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from covey.compiler import constants
from covey.compiler.spec import Parameter
from covey.core.components.packed import layout_of
from covey.core.query.selector import Selector

if TYPE_CHECKING:
    from covey.compiler.jit.calls import Build
    from covey.core.entities.store import Store
    from covey.core.resources import ResourceTable

FIRST_CELL = 3
"""Before the parameters' cells come the addresses of the word list, the row mask and the ids."""


def address(array: np.ndarray[Any, Any]) -> int:
    return array.ctypes.data


class Binding:
    """A parameter that needs no cells, and the base of those that do."""

    width = 0
    """The number of int64 cells."""
    every_run = False
    """Whether `cells` is called before each run, or only after storage has moved."""

    def __init__(self, parameter: Parameter, store: Store) -> None:
        self.parameter = parameter
        self.store = store

    def cells(self) -> Sequence[int]:
        """Give the cells' values. What they point at must stay alive until the next call."""
        return ()

    def finish(self) -> None:
        """Called after each run, also a failed one, if `every_run` is set."""

    def classes(self) -> Sequence[type]:
        """The classes whose values the parameter brings into compiled code."""
        return self.parameter.classes

    def identity(self, classes: list[type]) -> object:
        """All about the parameter that shapes the machine code, for the cache key."""
        asked = self.parameter
        return asked.name, asked.role.name, asked.optional, list(map(classes.index, self.classes()))

    def numba_type(self, build: Build) -> Any:
        """The `jit.handles.Handle` that the system is given, for a kind the loop does not know."""
        raise NotImplementedError


class ComponentBinding(Binding):
    width = 3

    def cells(self) -> Sequence[int]:
        pool = self.store.pool(self.parameter.classes[0])
        present = self.parameter.optional and self.store.bits(Selector(self.parameter.classes))
        return address(pool.table), address(pool.data), address(present.mask) if present else 0


class LookupBinding(Binding):
    width = 5

    def cells(self) -> Sequence[int]:
        store, asked = self.store, self.parameter
        pool, bits = store.pool(asked.classes[0]), store.bits(Selector(asked.classes, asked.filter))
        places = address(bits.mask), address(pool.table), address(pool.data)
        return address(store.ids), len(store.ids), *places


class ResourceType(NamedTuple):
    """The type of a resource, or of a part of one."""

    kind: Literal["none", "packed", "tuple", "array", "number", "enum"]
    of: Any
    """The class, or the dtype."""
    items: tuple[ResourceType, ...] = ()
    ndim: int = 0
    contiguous: bool = True
    writeable: bool = True

    def parts(self) -> list[ResourceType]:
        return [self, *(part for item in self.items for part in item.parts())]


class Unusable(Exception):
    """A resource holds something that compiled code cannot take; the message says what."""


_ABSENT = ResourceType("none", None)
_BOOL, _INT, _FLOAT = (ResourceType("number", np.dtype(kind)) for kind in (bool, np.int64, float))


class ResourceBinding(Binding):
    """A `NamedTuple`'s numbers go into the cells. A packed value is copied in, and back if changed.

    The resource is looked at before each run, so replacing it needs no new compile unless the
    types in it change.
    """

    every_run = True

    def __init__(
        self, parameter: Parameter, store: Store, table: ResourceTable, records: dict[type, Any]
    ) -> None:
        """`records` is shared by a system's resources, so that two of one class are one."""
        super().__init__(parameter, store)
        self._table, self._cls = table, parameter.classes[0]
        self._value: Any = None
        self._cells: list[int] = []
        self._has_arrays = False
        self._layout = layout_of(self._cls)
        self.shape = _ABSENT
        if self._layout:
            self.shape = ResourceType("packed", self._cls)
            self._record = records.setdefault(self._cls, np.zeros(1, self._layout.dtype))
            self._cells, self.width = [address(self._record)], 1

    def is_known(self) -> bool:
        """Whether the resource's types can be told now."""
        return bool(self._layout) or self._table.find(self._cls) is not None

    def inspect(self) -> ResourceType:
        """Fetch the resource and return its shape, which is what the kernel is compiled for."""
        value = self._table.find(self._cls)
        if self._layout:
            self._value = value
            return self.shape
        if value is None:
            if not self.parameter.optional:
                raise self._table.missing(self._cls)
            self.shape, self._cells, self.width = _ABSENT, [], 0
        elif value is not self._value or self._has_arrays:  # An array can change its own shape.
            cells: list[int] = []
            self.shape = _flatten(value, type(value).__name__, cells)
            self._cells, self.width = cells, len(cells)
            self._has_arrays = any(part.kind == "array" for part in self.shape.parts())
        self._value = value
        return self.shape

    def require(self) -> None:
        if self._value is None and not self.parameter.optional:
            raise self._table.missing(self._cls)

    def cells(self) -> Sequence[int]:
        if self._layout:
            if self._value is None:
                return (0,)
            self._record[0] = self._layout.record(self._value)
            self._before = self._record.tobytes()
        return self._cells

    def finish(self) -> None:
        if self._layout and self._value is not None and self._record.tobytes() != self._before:
            for field, item in zip(self._layout.fields, self._record.item(0), strict=True):
                setattr(self._value, field.name, item)

    def classes(self) -> Sequence[type]:
        found = [part.of for part in self.shape.parts() if isinstance(part.of, type)]
        return [cls for cls in found if cls is not tuple]

    def identity(self, classes: list[type]) -> object:
        parts = [
            (part.kind, str(getattr(part.of, "descr", part.of is tuple)), len(part.items), part[3:])
            for part in self.shape.parts()
        ]
        return super().identity(classes), parts


def _flatten(value: Any, label: str, cells: list[int]) -> ResourceType:
    """Append the cells for `value`, and return its shape."""
    kind = type(value)
    if kind is float:
        cells.append(struct.unpack("q", struct.pack("d", value))[0])
        return _FLOAT
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        cells.append(int(value))
        return (
            ResourceType("enum", kind)
            if isinstance(value, IntEnum)
            else _BOOL
            if kind is bool
            else _INT
        )
    if isinstance(value, tuple) and (kind is tuple or constants.is_named_tuple(kind)):
        labels = [f"{label}.{name}" for name in getattr(value, "_fields", range(len(value)))]
        items = tuple(_flatten(*pair, cells) for pair in zip(value, labels, strict=True))
        return ResourceType("tuple", kind, items)
    if isinstance(value, np.ndarray | np.generic) and _is_numeric(value.dtype):
        if isinstance(value, np.generic) and value.nbytes <= 8:
            cells.append(struct.unpack("q", value.tobytes().ljust(8, b"\0"))[0])
            return ResourceType("number", value.dtype)
        if isinstance(value, np.ndarray) and value.flags.aligned:
            cells += (address(value), *value.shape, *value.strides)
            flags = value.flags
            return ResourceType(
                "array", value.dtype, (), value.ndim, flags.c_contiguous, flags.writeable
            )
    found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {kind.__name__}"
    raise Unusable(
        f"{label} is {found}. In compiled code a NamedTuple resource holds 64-bit numbers, "
        "IntEnums, NumPy arrays of numbers, and tuples of those."
    )


def _is_numeric(dtype: np.dtype[Any]) -> bool:
    if dtype.names:
        return all(_is_numeric(dtype[name]) for name in dtype.names)
    return dtype.isnative and dtype.char in "?bBhHiIlLqQfdFD"
