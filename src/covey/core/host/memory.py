"""Memory by address, for Covey's own kernels. In machine code each of these is an instruction."""

import ctypes
from typing import Any

from numpy.typing import NDArray

_size_at, _HEAD = ctypes.c_size_t.from_address, object.__basicsize__


def address(array: NDArray[Any]) -> int:
    """Return `array.ctypes.data` in a tenth of its time: NumPy's ABI puts it after the head."""
    return _size_at(id(array) + _HEAD).value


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
