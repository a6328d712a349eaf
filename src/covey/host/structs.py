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
from array import array
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from covey.host import memory

Floats: TypeAlias = Annotated[Any, "float64"]
Ints: TypeAlias = Annotated[Any, "int64"]
Int32s: TypeAlias = Annotated[Any, "int32"]
Indexes: TypeAlias = Annotated[Any, "intp"]
Bytes: TypeAlias = Annotated[Any, "uint8"]
BitWords: TypeAlias = Annotated[Any, "uint64"]
"""Machine code takes these as signed, so use only their bits, and compare them only with 0."""

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound="Struct | None")

NUMBERS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double}


def element_of(hint: Any) -> str | None:
    """Return the name of an array's dtype; None for any other annotation."""
    is_array = typing.get_origin(hint) is Annotated and hint.__origin__ is Any
    return hint.__metadata__[0] if is_array else None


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
    - An array: `Floats`, `Ints`, `Int32s`, `Indexes`, `Bytes` or `BitWords`. In Python it is a
      memoryview. In machine code it is a bare pointer, so it has no `len`, and an index must be
      neither negative nor too large. `array[start:]` is the rest of it, and an empty one is false.
    - Another struct, or `Structs` of them. One that is absent is None, and false.
    - `Container[int]`: a set or dict of Python's, which a kernel may ask with `in`.

    Only Python sets those that are not numbers, by the methods here and never with `=`. A kernel
    may call a subclass's methods, if they keep to its rules.
    """

    declared: ClassVar[dict[str, Any]]
    """Each field's annotation, in the order of the cells."""
    _elements: ClassVar[dict[str, str]]
    _unset: ClassVar[dict[str, Any]]

    def __init__(self, **fields: Any) -> None:
        vars(self).update(self._unset)
        self.address = self._as_parameter_ = ctypes.addressof(self)
        """Where machine code finds it, for as long as it lives."""
        if fields:
            self.update(**fields)

    __hash__ = object.__hash__

    def put(self, name: str, value: Any) -> None:
        """Set a field. An array must be contiguous; its memory is read as the annotation says."""
        self.update(**{name: value})

    def update(self, **fields: Any) -> None:
        """Set several fields or other attributes, as one step that no interrupt can tear."""
        for name in fields.keys() & self._unset.keys():
            value = fields[name]
            if dtype := self._elements.get(name):
                items = np.frombuffer(value, dtype)
                fields[name], address = items.data, memory.address(items) if len(items) else 0
            elif isinstance(value, (Struct, Structs)):
                address = value.address
            else:
                address = 0 if value is None else id(value)
            fields[f"_at_{name}"] = address
        any(map(setattr, repeat(self), fields, fields.values()))

    def aim(self, **arrays: NDArray[Any]) -> None:
        """Show arrays to machine code alone. That is quicker, and does not keep them alive."""
        for name, items in arrays.items():
            setattr(self, f"_at_{name}", memory.address(items))

    def array(self, name: str) -> NDArray[Any]:
        """The same memory, for NumPy."""
        items: NDArray[Any] = getattr(self, name).obj
        return items

    def reserve(self, length: int, *names: str) -> None:
        """Pad each of these arrays with zeros, if it is shorter than `length`."""
        for name in names:
            if len(old := self.array(name)) < length:
                new = np.zeros(length, old.dtype)
                new[: len(old)] = old
                self.put(name, new)


class Structs(list[S]):
    """A list of structs, of a fixed length. A kernel may index it, or loop over it."""

    def __init__(self, items: Iterable[S] = (), spare: int = 0) -> None:
        """Hold these, and then None `spare` times."""
        super().__init__(items)
        addresses = [0 if item is None else item.address for item in self]
        self._cells = array("q", [len(self) + spare, *addresses])
        if spare:
            self.extend(repeat(None, spare))  # type: ignore[arg-type]
            self._cells.frombytes(bytes(8 * spare))
        self.address = self._cells.buffer_info()[0]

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


def as_bytes(items: Any) -> Bytes:
    return items.cast("B")


def copy(target: Bytes, source: Bytes, size: int) -> None:
    """Copy the first `size` bytes of one array to another, which it does not overlap."""
    target[:size] = source[:size]


def prefetch(array: Any) -> None:
    """Begin to bring the start of an array into the cache. It may lie beyond the array's end."""


def lowest(bits: int) -> int:
    """Return the number of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


NUMBER_FORMATS = "dfqihbQIHB"


def number_in(data: Bytes, format: int) -> float:
    """Return the number at the start of some bytes, by its index in `NUMBER_FORMATS`."""
    return float(struct.unpack_from(NUMBER_FORMATS[format], data)[0])
