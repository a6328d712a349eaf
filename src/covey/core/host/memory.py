"""All that leans on how CPython and NumPy lay out their objects in memory.

Each use buys speed that their documented ways do not give. Look here first when a new release of
either crashes.
"""

from __future__ import annotations

import ctypes
import sys
import sysconfig
from typing import Any

from numpy.typing import NDArray

_HEAD = object.__basicsize__
_word_at = ctypes.c_size_t.from_address

# NumPy's arrays


def address(array: NDArray[Any]) -> int:
    """Return `array.ctypes.data` in a tenth of its time: NumPy's ABI puts it after the head."""
    return _word_at(id(array) + _HEAD).value


# CPython's objects

CLASS_OFFSET = _HEAD - 8
"""Where an object keeps its class, if `objects_are_usual`."""


def objects_are_usual() -> bool:
    """Return whether machine code may read objects: CPython's, with 64 bits and one lock."""
    if sys.implementation.name != "cpython" or sys.maxsize < 2**32:
        return False
    sample = 0.5
    has_lock = not sysconfig.get_config_var("Py_GIL_DISABLED")
    return has_lock and _word_at(id(sample) + CLASS_OFFSET).value == id(float)


def slot_offset(cls: type, slot: str) -> int:
    """Find where an instance keeps a slot, by looking for what was put there."""
    probe: object = object.__new__(cls)
    mark = object()
    setattr(probe, slot, mark)
    words = (ctypes.c_size_t * (cls.__basicsize__ // 8)).from_address(id(probe))
    return 8 * list(words).index(id(mark))


class GetSet(ctypes.Structure):
    """CPython's `PyGetSetDef`: a name, the C functions that read and write it, and their data."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("get", ctypes.c_void_p),
        ("set", ctypes.c_void_p),
        ("doc", ctypes.c_char_p),
        ("closure", ctypes.c_void_p),
    )

    def descriptor(self, cls: type) -> Any:
        """Return an attribute for this class, which works only as long as this object lives."""
        make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
        return make(("PyDescr_NewGetSet", ctypes.pythonapi))(cls, ctypes.addressof(self))


def get(address: int, index: int) -> int:
    """Return an item of the int64 array at an address; `get32` and `get8` likewise."""
    return ctypes.c_int64.from_address(address + 8 * index).value


def get32(address: int, index: int) -> int:
    return ctypes.c_int32.from_address(address + 4 * index).value


def get8(address: int, index: int) -> int:
    return ctypes.c_int8.from_address(address + index).value


def put(address: int, index: int, value: int) -> None:
    ctypes.c_int64.from_address(address + 8 * index).value = value


def put32(address: int, index: int, value: int) -> None:
    ctypes.c_int32.from_address(address + 4 * index).value = value


def copy(target: int, source: int, size: int) -> None:
    ctypes.memmove(target, source, size)


def holds(container: int, number: int) -> bool:
    """Return whether the Python set or dict at an address holds a number."""
    return number in ctypes.cast(container, ctypes.py_object).value


def lowest(bits: int) -> int:
    """Return the number of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1
