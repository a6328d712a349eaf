"""Deep copies of many values at once, kept as columns from which more copies can be made.

Instances of one class are taken apart into a column for each attribute, and put together again by
`map`, with no Python call for any of them. Whatever does not fit, and whatever is reached twice, is
left to a `Copier`, so the result is what the `Copier` alone would give. A copy for the same world
is put back in the originals.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, compress, count, repeat
from operator import attrgetter, is_, is_not, itemgetter, setitem
from typing import Any

from covey.values.attributes import EMPTY, Attributes
from covey.values.copying import IMMUTABLE, Copier

_FEWEST = 4
"""With fewer values, the `Copier` is quicker."""
_DEEPEST = 4
_ITEMS: dict[type, Callable[[Any], Iterable[Any]]] = {
    list: chain.from_iterable,
    set: chain.from_iterable,
    dict: lambda dicts: chain.from_iterable(chain(dicts, map(dict.values, dicts))),
}

Copies = dict[int, tuple[Any, Any]]
"""Originals by their id, each with its copy."""


def for_each(fn: Callable[..., object], *columns: Iterable[Any]) -> None:
    """Call `fn` for each row, from a loop in C."""
    deque(map(fn, *columns), 0)


class Column:
    """Values that are shared with the originals, as they cannot change, but for the `loose`."""

    __slots__ = ("loose", "values")

    def __init__(self, values: list[Any]) -> None:
        self.values = values
        self.loose: dict[int, Any] = {}
        """By row: the values that a `Copier` has copied, and is to copy again."""

    def make(self, copier: Copier, copies: Copies) -> list[Any]:
        """Return copies of the values, in a list that is not to be changed.

        Unless the copier `rebinds`, they are the originals, and it is given what refills those.
        Otherwise each is noted in `copies`.
        """
        made = self._make(copier, copies)
        if self.loose:
            made = made[:]
            for row, value in self.loose.items():
                made[row] = copier.copy(value)
        return made

    def _make(self, copier: Copier, copies: Copies) -> list[Any]:
        return list(map(copier.copy, self.values)) if copier.rebinds else self.values


class _Transient(Column):
    __slots__ = ()

    def _make(self, copier: Copier, copies: Copies) -> list[Any]:
        return self.values


class _Containers(Column):
    """Lists, sets or dicts, of values that cannot change."""

    __slots__ = ("_contents",)

    def __init__(self, values: list[Any]) -> None:
        super().__init__(values)
        self._contents = list(map(type(values[0]).copy, values))

    def _make(self, copier: Copier, copies: Copies) -> list[Any]:
        if not copier.rebinds:
            copier.refills.append(self._refill)
            return self.values
        return _noted(copies, self.values, list(map(copier.copy, self._contents)))

    def _refill(self) -> None:
        cls = type(self.values[0])
        if cls is list:
            for_each(setitem, self.values, repeat(slice(None)), self._contents)
        else:
            for_each(cls.clear, self.values)
            for_each(cls.update, self.values, self._contents)


class _Instances(Column):
    """Instances of one class, which all have the same attributes."""

    __slots__ = ("_attributes", "_cls", "columns")

    def __init__(self, values: list[Any], attributes: Attributes) -> None:
        super().__init__(values)
        self._cls, self._attributes = type(values[0]), attributes
        self.columns: list[tuple[str, bool, Column]] = []
        """Each name, whether to put it straight in `__dict__`, and its values."""

    def _make(self, copier: Copier, copies: Copies) -> list[Any]:
        columns = [column.make(copier, copies) for _, _, column in self.columns]
        if not copier.rebinds:
            copier.refills += self._strip, partial(self._fill, self.values, columns)
            return self.values
        made: list[Any] = list(map(object.__new__, repeat(self._cls, len(self.values))))
        self._fill(made, columns)
        return _noted(copies, self.values, made)

    def _fill(self, instances: list[Any], columns: list[list[Any]]) -> None:
        store, dicts = self._attributes.store, None
        for (name, direct, _), values in zip(self.columns, columns, strict=True):
            if direct:
                dicts = dicts or list(map(vars, instances))
                for_each(setitem, dicts, repeat(name), values)
            else:
                for_each(store, instances, repeat(name), values)

    def _strip(self) -> None:
        """Take from the originals the attributes, and any other class, that they have got since."""
        it, values, names = self._attributes, self.values, [each[0] for each in self.columns]
        if set(map(type, values)) != {self._cls}:
            for_each(object.__setattr__, values, repeat("__class__"), repeat(self._cls))
        for name in set(it.slots).difference(names):
            held = map(it.read, values, repeat(name), repeat(EMPTY))
            filled = compress(values, map(is_not, held, repeat(EMPTY)))
            for_each(object.__delattr__, filled, repeat(name))
        if it.has_dict:
            keys = [name for name in names if name not in it.slots]
            if list(chain.from_iterable(map(vars, values))) != keys * len(values):
                for_each(dict.clear, map(vars, values))


def _noted(copies: Copies, originals: list[Any], made: list[Any]) -> list[Any]:
    copies.update(zip(map(id, originals), zip(originals, made, strict=True), strict=True))
    return made


class ColumnCopier:
    """Copies lists of values into `Column`s. Call `finish` when the `Copier` has no more to do."""

    def __init__(self, copier: Copier) -> None:
        self._copier = copier
        self._seen = set(copier.memo)
        """The id of each object that is taken apart, or that the copier has a stand-in for."""
        self._taken: list[Column] = []

    def column(self, values: list[Any], depth: int = 0) -> Column:
        """Take over a list, and return a copy of its values."""
        classes = set(map(type, values))
        if self._are_constant(values, classes):
            return Column(values)
        if len(classes) == 1 and len(values) >= _FEWEST and depth < _DEEPEST:
            (cls,) = classes
            if cls in _ITEMS:
                return self._containers(cls, values) or self._loose(values)
            if attributes := self._copier.attributes(cls, nested=True):
                return self._instances(attributes, values, depth) or self._loose(values)
        return self._loose(values)

    def instances(self, cls: type, values: list[Any]) -> Column:
        """Do the same for values that are all of exactly this class."""
        attributes = len(values) >= _FEWEST and self._copier.attributes(cls, nested=False)
        return (attributes and self._instances(attributes, values, 0)) or self._loose(values)

    def finish(self) -> None:
        """Have what the `Copier` has come to as well be one object in every later copy."""
        memo = self._copier.memo
        for column in self._taken if memo.keys() & self._seen else ():
            ids = list(map(id, column.values))
            for row in compress(count(), map(memo.__contains__, ids)):
                column.loose[row] = memo[ids[row]]

    def _are_constant(self, values: Iterable[Any], classes: set[type], depth: int = 0) -> bool:
        others = [cls for cls in classes - IMMUTABLE if not self._copier.keeps(cls)]
        if not others:
            return True
        if depth == _DEEPEST or not all(self._copier.copies_as_tuple(cls) for cls in others):
            return False
        items = [item for value in values if type(value) in others for item in value]
        return self._are_constant(items, set(map(type, items)), depth + 1)

    def _loose(self, values: list[Any]) -> Column:
        column, copy = Column(values[:]), self._copier.copy
        for row, value in enumerate(values):
            if type(value) not in IMMUTABLE:
                column.values[row], column.loose[row] = None, copy(value)
        return column

    def _are_unseen(self, values: list[Any]) -> bool:
        before = len(self._seen)
        self._seen.update(map(id, values))
        return len(self._seen) == before + len(values)

    def _containers(self, cls: Any, values: list[Any]) -> Column | None:
        if not self._are_unseen(values):
            return None
        items = _ITEMS[cls]
        if not self._are_constant(items(values), set(map(type, items(values)))):
            return None
        column = _Containers(values)
        self._taken.append(column)
        return column

    def _instances(self, attributes: Attributes, values: list[Any], depth: int) -> Column | None:
        found = _by_attribute(attributes, values) if self._are_unseen(values) else None
        if found is None:
            return None
        made = _Instances(values, attributes)
        self._taken.append(made)
        for name, direct, held in found:
            shared = name in attributes.transient
            made.columns.append(
                (name, direct, _Transient(held) if shared else self.column(held, depth + 1))
            )
        return made


def _by_attribute(it: Attributes, values: list[Any]) -> list[tuple[str, bool, list[Any]]] | None:
    """Return the columns of some instances, or None unless all have the same attributes."""
    found = []
    for name in it.slots:
        held = _slot_values(it, name, values)
        if held is None:
            return None
        if held:
            found.append((name, False, held))
    if it.has_dict:
        dicts = list(map(vars, values))
        names = list(dicts[0])
        # Keys are unique, so no other division among the dicts gives the same run of them.
        if list(chain.from_iterable(dicts)) != names * len(dicts):
            return None
        for name in names:
            direct = it.store is not setattr or name in it.guarded or type(name) is not str
            found.append((name, direct, list(map(itemgetter(name), dicts))))
    return found


def _slot_values(it: Attributes, name: str, values: list[Any]) -> list[Any] | None:
    """Return what a slot holds in each instance: nothing if it is empty in all, None if in some."""
    if it.read is getattr:
        try:
            return list(map(attrgetter(name), values))
        except AttributeError:
            pass
    held = list(map(it.read, values, repeat(name), repeat(EMPTY)))
    empty = sum(map(is_, held, repeat(EMPTY)))
    return [] if empty == len(held) else None if empty else held
