"""Puts machine code in the place of a handle's properties, in a program that uses them enough.

That leans on how CPython lays out an object, so each kind is tried out before it is used. Where
that fails, or LLVM is missing, the properties stay. Nothing but the speed tells the two apart.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields import Field
from covey.ecs.components.fields.base import READS_A_TICK
from covey.host import memory
from covey.host.environment import compiling_allowed

_COLUMN = struct.Struct("3q")


class Meter:
    """Says when the properties of all worlds have been read a million times within a second.

    By then they have wasted about as long as loading LLVM takes, and take a tenth of the program's
    time. A game that reads fewer than 16,000 fields a frame never stops for that.
    """

    TICKS = 1_000_000 // READS_A_TICK
    SECONDS = 1.0

    def __init__(self) -> None:
        self._pays = False
        self._ticks, self._since = 0, monotonic()

    def tick(self) -> bool:
        """Count `READS_A_TICK` reads, and return whether machine code pays."""
        self._ticks += 1
        if self._ticks >= self.TICKS and not self._pays:
            now = monotonic()
            self._pays = now - self._since < self.SECONDS
            self._ticks, self._since = 0, now
        return self._pays


meter = Meter()


class NativeField:
    """A `descriptor` for a class of handles, and all that it points at. The class must keep it."""

    def __init__(
        self, cls: type, whole: type, name: str, slow: property, code: tuple[int, int]
    ) -> None:
        self._functions = slow.fget, slow.fset, slow.__delete__
        to_whole = 0 if cls is whole else memory.slot_offset(cls, "_covey_whole")
        offsets = to_whole, memory.slot_offset(whole, "_covey_row")
        # In the order of `accessors.CELLS`. With no rows yet, all goes to the property.
        self._cells = (ctypes.c_int64 * 8)(0, 0, 0, *offsets, *map(id, self._functions))
        self._columns: list[NDArray[Any]] = []
        self._definition = memory.GetSet(name.encode(), *code, None, ctypes.addressof(self._cells))
        self.descriptor = self._definition.descriptor(cls)

    def follow(self, column: NDArray[Any]) -> None:
        self._columns.append(column)  # Both stay alive until the cells have changed.
        _COLUMN.pack_into(self._cells, 0, column.ctypes.data, column.strides[0], len(column))
        del self._columns[:-1]


def native_field(cls: type, field: Field, whole: type) -> NativeField | None:
    """Return what can replace the field's property in a class of handles, if anything can.

    `whole` is that class, or that of the handles of the component in which it is nested.
    """
    if field.from_stored is not None or field.dtype.char not in "?bBhHiIlLqQfd":
        return None
    slow = vars(cls)[field.name]
    try:
        wanted = isinstance(slow, property) and compiling_allowed()
    except ValueError:  # A mistake in the setting is for a compiled system to report.
        return None
    code = _checked_code(field.dtype) if wanted else None
    return code and NativeField(cls, whole, field.name, slow, code)


@functools.cache
def _checked_code(dtype: np.dtype[Any]) -> tuple[int, int] | None:
    if not memory.objects_are_usual():
        return None
    try:
        from covey.ecs.storage import accessors

        code = accessors.compile_for(dtype)
        return code if _works(dtype, code) else None
    except Exception:  # A missing or broken LLVM raises ImportError, OSError and more.
        return None


def _works(dtype: np.dtype[Any], code: tuple[int, int]) -> bool:
    cls: Any = type("Probe", (), {"__slots__": ("_covey_id", "_covey_row")})
    column, refused = np.zeros(4, dtype)[::2], []
    slow = property(lambda _: "slow", lambda _, value: refused.append(value))
    native = NativeField(cls, cls, "item", slow, code)
    native.follow(column)
    probe, one = cls(), dtype.type(1).item()
    probe._covey_row = 1
    native.descriptor.__set__(probe, one)
    native.descriptor.__set__(probe, "text")
    read = native.descriptor.__get__(probe)
    probe._covey_row = None
    found = read, type(read), column.tolist(), refused, native.descriptor.__get__(probe)
    return found == (one, type(one), [0, 1], ["text"], "slow")
