"""Shapes: the sets of component classes that entities have, with their switches.

Each slot records its shape's number, and no data moves when that changes.
"""

from __future__ import annotations

import zlib
from abc import ABCMeta
from array import array
from collections.abc import Hashable, Iterable
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.classes import matches, saved_name
from covey.ecs.components.packed import layout_of

NOBODY = 0
"""The number of the shape of a free slot, which matches nothing."""

_FEW = 2048
"""Shapes kept without asking whether any entity still has them."""

Pick = tuple[Any, ...]
"""The exact class chosen for each term of a query; None for an absent optional term."""
_UNKNOWN: Pick = (object(),)


class Kind(NamedTuple):
    """What decides where an entity lies. It goes by the names of classes, so a file can hold it."""

    records: int
    """A hash of those that have packed fields."""
    whole: int
    """A hash of them all."""


NO_KIND = Kind(0, 0)


def _hash(classes: Iterable[type]) -> int:
    return zlib.crc32(repr(sorted(map(saved_name, classes))).encode())


class Picker(Hashable, Protocol):
    def pick(self, shape: Shape) -> Pick | None:
        """Return the classes that make this shape's row, or None if it does not match."""

    def needed(self) -> tuple[type, ...]:
        """Return some classes that no shape can match without."""


class Selection(Picker, Protocol):
    def decisive(self) -> Picker:
        """Return the simplest picker that matches the same shapes."""


class Shape:
    """Some component classes and their switches. `classes` is in the order of `canonical`."""

    __slots__ = (
        "_found",
        "_picks",
        "classes",
        "has_objects",
        "kind",
        "number",
        "object_count",
        "off",
        "recorded",
    )

    def __init__(self, number: int, classes: tuple[type, ...], off: frozenset[type]) -> None:
        self.number = number
        self.classes = classes
        self.off = off
        self.object_count = sum(not layout_of(cls) for cls in classes)
        self.recorded = {
            cls: layout.dtype.itemsize
            for cls in classes
            if (layout := layout_of(cls)) and layout.fields
        }
        """The packed classes that have fields, with the bytes of a record."""
        self.kind = Kind(_hash(self.recorded), _hash(classes))
        self.has_objects = self.object_count > 0
        self._found: dict[type, tuple[type, ...]] = {}
        self._picks: dict[Picker, Pick | None] = {}

    def find(self, base: type) -> tuple[type, ...]:
        """Return the classes here that match `base`: itself first, then in the order added."""
        found = self._found.get(base)
        if found is None:
            layout = layout_of(base)  # It may be `type(handle)`.
            meant = base if layout is None else layout.cls
            related = [cls for cls in self.classes if matches(cls, meant)]
            if len(related) > 1:
                related.sort(key=lambda cls: cls is not meant)
            found = self._found[base] = tuple(related)
        return found

    def active(self, base: type) -> type | None:
        """Return the first class that matches `base` and is switched on."""
        for cls in self.find(base):
            if cls not in self.off:
                return cls
        return None

    def pick(self, selector: Picker) -> Pick | None:
        if self.number == NOBODY:
            return None
        picked = self._picks.get(selector, _UNKNOWN)
        if picked is _UNKNOWN:
            picked = self._picks[selector] = selector.pick(self)
        return picked


def canonical(classes: tuple[type, ...]) -> tuple[type, ...]:
    """Order classes so that the order added is kept only where a base class could observe it.

    Were it kept for all, eight tags that come and go would make 100,000 shapes and not 256.
    """
    ordered = {cls: None for cls in classes if _may_share_a_base(cls)}
    plain = [cls for cls in classes if cls not in ordered]
    plain.sort(key=lambda cls: (cls.__qualname__, cls.__module__))
    return (*plain, *ordered)


def _may_share_a_base(cls: type) -> bool:
    """Return whether a class has a base, or the public methods that a Protocol matches by."""
    if len(cls.__mro__) > 2:
        return True
    if layout_of(cls):
        return False
    public = (member for name, member in vars(cls).items() if not name.startswith("_"))
    return any(isinstance(member, FunctionType) for member in public)


def bases_of(classes: Iterable[type]) -> set[type]:
    return {base for cls in classes for base in cls.__mro__}


class Shapes:
    """The shapes of one world, by number."""

    __slots__ = ("_by_base", "_by_content", "_vacant", "limit", "records", "seen", "table")

    def __init__(self) -> None:
        self.table = [Shape(NOBODY, (), frozenset())]
        self.records = array("I", [0])
        """The `kind.records` of each, for NumPy."""
        self.seen: set[type] = set()
        """Every class that an entity has had."""
        self.limit = _FEW
        """How many there may be before `drop_unused` is due."""
        self._by_content: dict[tuple[tuple[type, ...], frozenset[type]], Shape] = {}
        self._by_base: dict[type, set[int]] = {}
        self._vacant: list[int] = []

    def __len__(self) -> int:
        return len(self._by_content)

    def intern(self, classes: tuple[type, ...], off: frozenset[type] = frozenset()) -> Shape:
        """Return the one shape with these classes, of which `off` are switched off."""
        key = (canonical(classes), off)
        shape = self._by_content.get(key)
        if shape is None:
            if not self._vacant:
                self.records.append(0)
                self.table.append(self.table[NOBODY])
                self._vacant.append(len(self.table) - 1)
            shape = Shape(self._vacant.pop(), *key)
            self.records[shape.number] = shape.kind.records
            self.table[shape.number] = shape
            self.seen.update(classes)
            _file(shape, self._by_base)
            self._by_content[key] = shape
        return shape

    def rarity(self, picker: Picker) -> dict[type, int]:
        """Return how many shapes have each class that a picker needs and that must be inherited."""
        needed = (cls for cls in picker.needed() if not isinstance(cls, ABCMeta))
        return {cls: len(self._by_base.get(cls, ())) for cls in needed}

    def hits(self, picker: Picker) -> list[int]:
        """Return the numbers of the shapes that match."""
        rarity = self.rarity(picker)
        numbers: Iterable[int] = range(len(self.table))
        if rarity:
            numbers = self._by_base.get(min(rarity, key=rarity.__getitem__), ())
        return [number for number in numbers if self.table[number].pick(picker) is not None]

    def drop_unused(self, shape_of: NDArray[np.int32]) -> None:
        counts = np.bincount(shape_of, minlength=len(self.table)).tolist()
        by_base: dict[type, set[int]] = {}
        for key, shape in list(self._by_content.items()):
            if counts[shape.number]:
                _file(shape, by_base)
            else:
                del self._by_content[key]
                self.table[shape.number] = self.table[NOBODY]
                self._vacant.append(shape.number)
        self._by_base = by_base
        self.limit = max(_FEW, 2 * len(self._by_content))


def _file(shape: Shape, by_base: dict[type, set[int]]) -> None:
    for base in bases_of(shape.classes):
        by_base.setdefault(base, set()).add(shape.number)
