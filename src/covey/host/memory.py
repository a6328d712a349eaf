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
_join = b"".join

# NumPy's arrays


def address(array: NDArray[Any]) -> int:
    """Return `array.ctypes.data` in a tenth of its time: NumPy's ABI puts it after the head."""
    return _word_at(id(array) + _HEAD).value


class _Header(ctypes.Structure):
    """What follows the object's head in `PyArrayObject_fields`, which is part of NumPy's ABI."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("ndim", ctypes.c_int),
        ("shape", ctypes.c_size_t),
        ("strides", ctypes.c_size_t),
        ("base", ctypes.c_size_t),
        ("dtype", ctypes.c_size_t),
        ("flags", ctypes.c_int),
    )


class ArrayHeaders:
    """Views of the bytes in which NumPy describes some arrays, and what those bytes were at first.

    Comparing them takes a twentieth of the time of asking each array for its address and shape.
    """

    __slots__ = ("_headers", "_headers_were", "_held", "_sizes", "_sizes_were")

    def __init__(self, arrays: list[NDArray[Any]]) -> None:
        self._held = [(array, array.dtype) for array in arrays]  # So that no address is reused.
        self._headers: list[Any] = []
        self._sizes: list[Any] = []
        for array in arrays:
            header = _Header.from_address(id(array) + _HEAD)
            assert (header.ndim, header.dtype) == (array.ndim, id(array.dtype))
            self._headers.append(header)
            if array.ndim:
                sizes = ctypes.c_ssize_t * array.ndim
                self._sizes += map(sizes.from_address, (header.shape, header.strides))
        self._headers_were, self._sizes_were = _join(self._headers), _join(self._sizes)

    def differ(self) -> bool:
        # In this order: the sizes lie where they did only if the headers are as they were.
        return _join(self._headers) != self._headers_were or _join(self._sizes) != self._sizes_were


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
