"""Whether an object still equals the deep copy that was made of it."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable
from enum import Enum
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.errors import CoveyTypeError
from covey.core.events.signals import Signal
from covey.core.reflect.hints import transient_fields
from covey.core.reflect.introspection import is_pure, own_picklers, slot_reader, state_slots
from covey.core.storage.handles import handle_owner, is_live
from covey.systems.timers import Timer

Pairs = Iterable[tuple[Any, Any]]
Splitter = Callable[[Any, Any], Pairs | None]
"""Gives the parts of two values that must be equal in turn, or None if the values differ."""

_SCALARS = (NoneType, numbers.Number, str, bytes, Enum, np.bool_, np.datetime64)
_REFERENCES = (Entity, Timer, type, FunctionType, BuiltinFunctionType, ModuleType, np.dtype)
_UNSET = object()


class Comparer:
    """Compares by attributes and items, at any depth, and asks no `__eq__` of a user's class.

    `Transient` fields do not count, and a NaN equals a NaN. It remembers which pairs were equal,
    so that what many components share is compared once: use it while nothing changes.
    """

    def __init__(self) -> None:
        self._equal: dict[tuple[int, int], object] = {}

    def same(self, value: Any, copy: Any) -> bool:
        equal, known, work = self._equal, len(self._equal), [(value, copy)]
        while work:
            ours, theirs = pair = work.pop()
            if ours is theirs:
                continue
            split = _splitter(type(ours))
            if split is None:
                if _same_scalar(ours, theirs):
                    continue
            elif (key := (id(ours), id(theirs))) in equal:
                continue
            elif ours.__class__ is theirs.__class__ and (parts := split(ours, theirs)) is not None:
                equal[key] = pair  # Taken to be, which ends a cycle. The pair keeps its ids unique.
                work += parts
                continue
            while len(equal) > known:
                equal.popitem()
            return False
        return True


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
    if issubclass(cls, Signal):
        return lambda ours, theirs: ()  # Its handlers are not state.
    if issubclass(cls, np.ndarray | np.void):
        return _split_array
    if cls in _BUILT_IN:
        return _BUILT_IN[cls]
    return _attributes_of(cls) if is_pure(cls) and not own_picklers(cls) else _split_reduced


_splitter: Callable[[type], Splitter | None] = functools.lru_cache(maxsize=1024)(_plan)


def _attributes_of(cls: type) -> Splitter:
    ignored, read = transient_fields(cls), slot_reader(cls)
    slots = [name for name in state_slots(cls) if name not in ignored]

    def split(ours: Any, theirs: Any) -> Pairs | None:
        parts = [(read(ours, name, _UNSET), read(theirs, name, _UNSET)) for name in slots]
        if cls.__dictoffset__:
            new, old = vars(ours), vars(theirs)
            names = (new.keys() | old.keys()) - ignored
            parts += [(new.get(name, _UNSET), old.get(name, _UNSET)) for name in names]
        return None if any((a is _UNSET) != (b is _UNSET) for a, b in parts) else parts

    return split


def _split_packed(ours: Any, theirs: Any) -> Pairs | None:
    if is_stale_handle(ours) or is_stale_handle(theirs):
        return None
    layout = layout_of(type(ours))
    assert layout is not None
    return zip(layout.record(ours), layout.record(theirs), strict=True)


def is_stale_handle(value: Any) -> bool:
    """Return whether a packed value is the handle of a component that is gone."""
    return handle_owner(value) is not None and not is_live(value)


def _split_array(ours: Any, theirs: Any) -> Pairs | None:
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return None
    if ours.dtype.names is not None:
        return [(ours[name], theirs[name]) for name in ours.dtype.names]
    if ours.dtype.hasobject:
        return zip(ours.flat, theirs.flat, strict=True)
    may_be_nan = ours.dtype.kind in "fcmM"
    equal = np.array_equal(ours, theirs) or (may_be_nan and np.array_equal(ours, theirs, True))
    return () if equal else None


def _split_sequence(ours: Any, theirs: Any) -> Pairs | None:
    return zip(ours, theirs, strict=True) if len(ours) == len(theirs) else None


def _split_set(ours: Any, theirs: Any) -> Pairs | None:
    return _split_dict(dict.fromkeys(ours), dict.fromkeys(theirs))


def _split_dict(ours: dict[Any, Any], theirs: dict[Any, Any]) -> Pairs | None:
    """Pair the items by key. A key that is hashed by identity is found by its contents."""
    if len(ours) != len(theirs):
        return None
    unpaired = {item[0]: item for item in theirs.items()}
    parts = [(item, unpaired.pop(item[0], None)) for item in ours.items()]
    rest, comparer = list(unpaired.values()), Comparer()
    for item, _ in filter(lambda pair: pair[1] is None, parts):
        found = next((at for at, other in enumerate(rest) if comparer.same(item, other)), None)
        if found is None:
            return None
        del rest[found]
    return [each for item, other in parts if other for each in zip(item, other, strict=True)]


def _split_reduced(ours: Any, theirs: Any) -> Pairs | None:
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
    return _split_sequence(new, old)


def _listed(items: Iterable[Any] | None) -> list[Any]:
    return list(items or ())


_BUILT_IN: dict[type, Splitter] = {
    list: _split_sequence,
    tuple: _split_sequence,
    dict: _split_dict,
    set: _split_set,
    frozenset: _split_set,
    MethodType: lambda a, b: [(a.__func__, b.__func__), (a.__self__, b.__self__)],
}
