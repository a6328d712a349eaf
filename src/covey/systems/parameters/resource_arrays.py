"""Tells cheaply whether the arrays in a resource were reshaped, resized or retyped in place."""

from __future__ import annotations

import ctypes
from typing import Any

from numpy.typing import NDArray

_join = b"".join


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
            header = _Header.from_address(id(array) + object.__basicsize__)
            assert (header.ndim, header.dtype) == (array.ndim, id(array.dtype))
            self._headers.append(header)
            if array.ndim:
                sizes = ctypes.c_ssize_t * array.ndim
                self._sizes += map(sizes.from_address, (header.shape, header.strides))
        self._headers_were, self._sizes_were = _join(self._headers), _join(self._sizes)

    def differ(self) -> bool:
        # In this order: the sizes lie where they did only if the headers are as they were.
        return _join(self._headers) != self._headers_were or _join(self._sizes) != self._sizes_were
