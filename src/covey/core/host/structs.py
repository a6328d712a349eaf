"""`Struct`: the memory that one of Covey's own loops works on, as Python or as machine code.

    class Job(Struct):
        ids: Ints
        size: int
        pools: Structs[Pool]

    def kernel(job: Job, slot: int) -> int:
        job.size += 1
        return job.ids[slot]

`toolchain.loops` compiles such a kernel. Machine code gets a struct as one pointer, to a cell of 64
bits for each field, in the order of their declaration.
"""

from __future__ import annotations

import ctypes
import struct
import typing
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from covey.core.host import memory

Floats: TypeAlias = Annotated[Any, "float64"]
Ints: TypeAlias = Annotated[Any, "int64"]
Int32s: TypeAlias = Annotated[Any, "int32"]
Indexes: TypeAlias = Annotated[Any, "intp"]
Bytes: TypeAlias = Annotated[Any, "uint8"]

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound="Struct | None")

NUMBERS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double}


def element_of(hint: Any) -> str | None:
    """Return the name of an array's dtype; None for any other annotation."""
    return hint.__metadata__[0] if typing.get_origin(hint) is Annotated else None


if typing.TYPE_CHECKING:
    from _ctypes import _PyCStructType as _StructureType
else:
    _StructureType = type(ctypes.Structure)


class _Declared(_StructureType):
    """Lays out a struct by its annotations. ctypes itself reads and writes the numbers."""

    def __init__(cls: Any, *definition: Any) -> None:
        _StructureType.__init__(cls, *definition)
        inherited = getattr(cls.__base__, "declared", {})
        hints = typing.get_type_hints(cls, include_extras=True)
        own = {n: h for n, h in hints.items() if typing.get_origin(h) is not ClassVar}
        cls.declared = inherited | own
        cls._fields_ = [
            (name, NUMBERS[hint]) if hint in NUMBERS else (f"_at_{name}", ctypes.c_int64)
            for name, hint in own.items()
            if name not in inherited
        ]
        cls._elements = {name: dtype for name, h in own.items() if (dtype := element_of(h))}
        cls._unset = {name: None for name, hint in own.items() if hint not in NUMBERS}
        cls._unset |= {name: np.empty(0, dtype).data for name, dtype in cls._elements.items()}


class Struct(ctypes.Structure, metaclass=_Declared):
    """Named fields that Python and machine code share. A subclass annotates each as one of:

    - `int` or `float`, which either side may assign.
    - An array: `Floats`, `Ints`, `Int32s`, `Indexes` or `Bytes`. In Python it is a memoryview. In
      machine code it is a bare pointer, so it has no `len`, and an index must be neither negative
      nor too large. `array[start:]` is the rest of it, and an empty one is false.
    - Another struct, or `Structs` of them. One that is absent is None, and false.
    - `Container[int]`: a set or dict of Python's, which a kernel may ask with `in`.

    Only Python sets those that are not numbers, by `put` or the constructor and never with `=`.
    """

    declared: ClassVar[dict[str, Any]]
    """Each field's annotation, in the order of the cells."""
    _elements: ClassVar[dict[str, str]]
    _unset: ClassVar[dict[str, Any]]

    def __init__(self, **fields: Any) -> None:
        vars(self).update(self._unset)
        self.address = self._as_parameter_ = ctypes.addressof(self)
        """Where machine code finds it, for as long as it lives."""
        self.update(**fields)

    __hash__ = object.__hash__

    def put(self, name: str, value: Any) -> None:
        """Set a field. An array must be contiguous; its memory is read as the annotation says."""
        if dtype := self._elements.get(name):
            array = np.frombuffer(value, dtype)
            value, address = array.data, memory.address(array) if len(array) else 0
        elif self.declared[name] in NUMBERS:
            return setattr(self, name, value)
        elif isinstance(value, Struct | Structs):
            address = value.address
        else:
            address = 0 if value is None else id(value)
        # One call, so that no interrupt leaves the cell pointing at memory that has been freed.
        any(map(setattr, (self, self), (f"_at_{name}", name), (address, value)))

    def update(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.put(name, value)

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


class Structs(list[S]):
    """A list of structs, of a fixed length. A kernel may index it, or loop over it."""

    def __init__(self, items: Iterable[S] = ()) -> None:
        super().__init__(items)
        addresses = [0 if item is None else item.address for item in self]
        self._cells = (ctypes.c_int64 * (1 + len(self)))(len(self), *addresses)
        self.address = ctypes.addressof(self._cells)

    def fill(self, index: int, item: S) -> None:
        """Put a struct where there was None."""
        assert item is not None and self[index] is None
        self[index] = item
        self._cells[1 + index] = item.address


def intrinsic_in(module: str) -> Callable[[F], F]:
    """Mark a function that machine code replaces with the Numba intrinsic of that name there."""

    def mark(function: F) -> F:
        vars(function)["intrinsic_in"] = module
        return function

    return mark


# What a kernel may call. In machine code, each is an instruction or a few.


def copy(target: Any, source: Any, size: int) -> None:
    """Copy `size` bytes from the start of one array to that of another, which it does not touch."""
    target.cast("B")[:size] = source.cast("B")[:size]


def lowest(bits: int) -> int:
    """Return the number of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


NUMBER_FORMATS = "dfqihbQIHB"


def number_in(data: Bytes, format: int) -> float:
    """Return the number at the start of some bytes, by its index in `NUMBER_FORMATS`."""
    return float(struct.unpack_from(NUMBER_FORMATS[format], data)[0])
