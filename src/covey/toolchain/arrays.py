"""`Arrays`: the memory that one of Covey's own loops works on, as Python or as machine code."""

from __future__ import annotations

import ctypes
import functools
import typing
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = Annotated[Any, "float64"]
Ints: TypeAlias = Annotated[Any, "int64"]
Int32s: TypeAlias = Annotated[Any, "int32"]
Bytes: TypeAlias = Annotated[Any, "uint8"]


@functools.cache
def elements(cls: type) -> dict[str, str]:
    """The name of each array of a subclass, with its type of element, in the header's order."""
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name: h.__metadata__[0] for name, h in hints.items() if hasattr(h, "__metadata__")}


class Arrays:
    """Flat arrays by name. A subclass annotates each as `Floats`, `Ints`, `Int32s` or `Bytes`.

    A kernel reads `arrays.name[i]`, and may keep `arrays.name` in a variable or pass it on. In
    Python that is a memoryview; in machine code it is a bare pointer, so it has no `len`, and an
    index must be neither negative nor too large. Every array is empty at first.
    """

    def __init__(self) -> None:
        cls: type = type(self)
        self._elements = elements(cls)
        self._cells = {name: cell for cell, name in enumerate(self._elements)}
        self._header = (ctypes.c_void_p * len(self._cells))()
        self._unaddressed: set[str] = set()
        for name in self._cells:
            self.put(name, np.empty(0, self._elements[name]))

    def put(self, name: str, array: NDArray[Any]) -> None:
        """Let `name` be this contiguous array's memory, read as the annotation says."""
        self._unaddressed.add(name)
        setattr(self, name, np.frombuffer(array, self._elements[name]).data)

    def array(self, name: str) -> NDArray[Any]:
        """The same memory, for NumPy."""
        array: NDArray[Any] = getattr(self, name).obj
        return array

    def reserve(self, length: int, *names: str) -> None:
        """Pad each of these arrays with zeros, if it is shorter than `length`."""
        for name in names:
            if len(old := self.array(name)) < length:
                new = np.zeros(length, old.dtype)
                new[: len(old)] = old
                self.put(name, new)

    @property
    def _as_parameter_(self) -> Any:
        """What ctypes passes for this object: the address of each array."""
        if self._unaddressed:
            for name in self._unaddressed:
                self._header[self._cells[name]] = self.array(name).ctypes.data
            self._unaddressed.clear()
        return self._header
