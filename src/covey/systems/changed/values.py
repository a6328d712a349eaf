"""Whether an object still equals the deep copy that was made of it."""

from __future__ import annotations

import functools
import numbers
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.events.signals import Signal
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.storage.handles import handle_owner, is_live
from covey.errors import CoveyTypeError
from covey.systems.timers import Timer
from covey.values.attributes import attributes_of

Pairs = Iterable[tuple[Any, Any]]
Splitter = Callable[[Any, Any, "Comparer"], Pairs | None]
"""Gives the parts of two values that must be equal in turn, or None if the values differ."""

_SCALARS = (NoneType, numbers.Number, str, bytes, Enum, np.bool_, np.datetime64)
_REFERENCES = (Entity, Timer, type, FunctionType, BuiltinFunctionType, ModuleType, np.dtype)
_OUTLINED = 4
"""A key's copy is looked up by this many levels of its contents, and items of a list."""


class Comparer:
    """Compares by attributes and items, at any depth, and asks no `__eq__` of a user's class.

    `Transient` fields do not count, and a NaN equals a NaN. It remembers which pairs were equal and
    which were not, so that what many components share is compared once: use it while nothing
    changes.
    """

    def __init__(self) -> None:
        self._verdicts: dict[tuple[int, int], bool] = {}
        self._open: dict[tuple[int, int], int] = {}
        """The pairs that are taken to be equal for now, which ends a cycle, numbered in order."""
        self._pairs: list[object] = []  # Kept alive, so that their ids are not reused.

    def same(self, value: Any, copy: Any) -> bool:
        # Pairs on one cycle stand or fall together, so this is Gabow's search for strongly
        # connected components. Each open pair reaches the one in hand, and so differs if it does.
        verdicts, open_pairs, first = self._verdicts, self._open, len(self._open)
        roots: list[int] = []
        work: list[tuple[int, Iterator[tuple[Any, Any]]]] = [(-1, iter([(value, copy)]))]
        while work:
            number, parts = work[-1]
            for ours, theirs in parts:
                if ours is theirs:
                    continue
                split = _splitter(type(ours))
                if split is None:
                    if _same_scalar(ours, theirs):
                        continue
                elif (key := (id(ours), id(theirs))) in verdicts:
                    if verdicts[key]:
                        continue
                elif key in open_pairs:
                    while roots and roots[-1] > open_pairs[key]:
                        roots.pop()
                    continue
                elif ours.__class__ is theirs.__class__:
                    roots.append(len(open_pairs))
                    open_pairs[key] = roots[-1]
                    self._pairs.append((ours, theirs))
                    if (inner := split(ours, theirs, self)) is not None:
                        work.append((roots[-1], iter(inner)))
                        break
                self._close(first, False)
                return False
            else:
                work.pop()
                if roots and roots[-1] == number:
                    self._close(roots.pop(), True)
        while len(open_pairs) > first:  # They rest on a pair of an outer call, which is undecided.
            open_pairs.popitem()
        return True

    def _close(self, first: int, verdict: bool) -> None:
        while len(self._open) > first:
            self._verdicts[self._open.popitem()[0]] = verdict


def _outline(value: Any, depth: int) -> Hashable:
    """Return a key that is equal for values that are the same, and seldom for others."""
    cls = type(value)
    if (split := _splitter(cls)) is None:
        return value if value == value and isinstance(value, Hashable) else None
    if depth and split is _split_sequence:
        return tuple(_outline(item, depth - 1) for item in value[:_OUTLINED])
    if depth and split is _split_packed and not is_stale_handle(value):
        return _outline(_record(value), depth)
    if depth and split is _split_attributes:
        state = attributes_of(cls).state(value)
        return frozenset((name, _outline(item, depth - 1)) for name, item in state.items())
    return value.__class__  # type: ignore[no-any-return]


def is_immutable(value: Any) -> bool:
    """Return whether a value is a scalar, a reference or a tuple of such."""
    return not any(map(_splitter, map(type, value if type(value) is tuple else (value,))))


def _same_scalar(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs) and _splitter(type(theirs)) is not None:
        return False
    return bool(ours == theirs or (ours != ours and theirs != theirs))


def _plan(cls: type) -> Splitter | None:
    if issubclass(cls, _SCALARS + _REFERENCES):
        return None
    if layout_of(cls):
        return _split_packed
    if issubclass(cls, Signal | Subscription):
        return lambda *_: ()  # Handlers are not state.
    if issubclass(cls, np.ndarray | np.void):
        return _split_array
    if cls in _BUILT_IN:
        return _BUILT_IN[cls]
    return _split_attributes if attributes_of(cls).is_plain else _split_reduced


_splitter: Callable[[type], Splitter | None] = functools.lru_cache(maxsize=1024)(_plan)


def _split_attributes(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    state = attributes_of(type(ours)).state
    new, old = state(ours), state(theirs)
    return zip(new.values(), map(old.get, new), strict=True) if new.keys() == old.keys() else None


def _split_packed(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    if is_stale_handle(ours) or is_stale_handle(theirs):
        return None
    return zip(_record(ours), _record(theirs), strict=True)


def _record(value: Any) -> tuple[Any, ...]:
    layout = layout_of(type(value))
    assert layout is not None
    return layout.record(value)


def is_stale_handle(value: Any) -> bool:
    """Return whether a packed value is the handle of a component that is gone."""
    return handle_owner(value) is not None and not is_live(value)


def _split_array(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return None
    if ours.dtype.names is not None:
        return [(ours[name], theirs[name]) for name in ours.dtype.names]
    if ours.dtype.hasobject:
        return zip(ours.flat, theirs.flat, strict=True)
    may_be_nan = ours.dtype.kind in "fcmM"
    equal = np.array_equal(ours, theirs) or (may_be_nan and np.array_equal(ours, theirs, True))
    return () if equal else None


def _split_sequence(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    return zip(ours, theirs, strict=True) if len(ours) == len(theirs) else None


def _split_set(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    return _split_dict(dict.fromkeys(ours), dict.fromkeys(theirs), comparer)


def _split_dict(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    """Pair the items by key. A key that is hashed by identity is found by its contents."""
    if len(ours) != len(theirs):
        return None
    unpaired = {item[0]: item for item in theirs.items()}
    pairs = [(item, unpaired.pop(item[0], None)) for item in ours.items()]
    by_outline = defaultdict(list)
    for item in reversed(unpaired.values()):
        by_outline[_outline(item, _OUTLINED)].append(item)
    parts: list[tuple[Any, Any]] = []
    for item, other in pairs:
        if other is None:
            alike = by_outline[_outline(item, _OUTLINED)]
            if not alike:
                return None
            # The last one left needs no trial: it is compared with the other parts.
            trials = reversed(range(1, len(alike)))
            other = alike.pop(next((at for at in trials if comparer.same(item, alike[at])), 0))
        parts += zip(item, other, strict=True)
    return parts


def _split_reduced(ours: Any, theirs: Any, comparer: Comparer) -> Pairs | None:
    """Compare what pickling would keep."""
    try:
        both = ours.__reduce_ex__(4), theirs.__reduce_ex__(4)
    except Exception as error:
        if any("__eq__" in vars(base) for base in type(ours).__mro__[:-1]):
            return () if ours == theirs else None
        raise CoveyTypeError(
            f"A {type(ours).__name__} cannot be compared ({error}). "
            "Annotate the field that holds it as Transient[...], so that it does not count."
        ) from error
    new, old = ((it,) if type(it) is str else (*it[:3], *map(_listed, it[3:5])) for it in both)
    return _split_sequence(new, old, comparer)


def _listed(items: Iterable[Any] | None) -> list[Any]:
    return list(items or ())


_BUILT_IN: dict[type, Splitter] = {
    list: _split_sequence,
    tuple: _split_sequence,
    dict: _split_dict,
    set: _split_set,
    frozenset: _split_set,
    MethodType: lambda a, b, _: [(a.__func__, b.__func__), (a.__self__, b.__self__)],
}
