"""Giving an object the contents of another in place, so that whoever holds it sees them."""

from __future__ import annotations

import array
import random
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.reflect.attributes import attributes_of, native_base

Filler = Callable[[Any, Any], object]


def is_refillable(cls: type) -> bool:
    """Return whether `refill` knows all that an instance of this class holds."""
    return _filler(cls) is not None


def can_refill(target: Any, source: Any) -> bool:
    """Return whether `target`, which is refillable, can take the contents of `source`."""
    cls: Any = type(target)
    return cls is type(source) and ((fits := _condition(cls)) is None or fits(target, source))


def refill(target: Any, source: Any) -> None:
    """Give `target` the very items and attributes of `source`. Runs none of their class's code."""
    cls: Any = type(target)
    fill = _filler(cls)
    assert fill is not None
    fill(target, source)


def is_hashed_by_value(cls: type) -> bool:
    method: object = cls.__hash__
    return method is not None and method is not object.__hash__


@lru_cache(maxsize=1024)
def _condition(cls: type) -> Callable[[Any, Any], bool] | None:
    if cls is np.ndarray:
        return _array_fits
    if cls is np.random.Generator:
        return lambda target, source: type(target.bit_generator) is type(source.bit_generator)
    if issubclass(cls, bytearray | array.array):
        return _buffer_fits
    return _hash_stays if is_hashed_by_value(cls) and not attributes_of(cls).is_frozen else None


def _buffer_fits(target: Any, source: Any) -> bool:
    """A buffer cannot be resized while it has a view."""
    ours, theirs = memoryview(target), memoryview(source)
    return (ours.format, ours.shape) == (theirs.format, theirs.shape)


def _hash_stays(target: Any, source: Any) -> bool:
    """With another hash, it would be lost in each dict that has it as a key."""
    try:
        return hash(target) == hash(source)
    except TypeError:
        return True


@lru_cache(maxsize=1024)
def _filler(cls: type) -> Filler | None:
    attributes = attributes_of(cls)
    if issubclass(cls, type | Enum):
        return None
    if attributes.is_pure:
        return attributes.assign
    if cls is np.ndarray:
        return _fill_array
    if (items := _item_filler(cls)) is None or not (attributes.slots or attributes.has_dict):
        return items

    def fill(target: Any, source: Any) -> None:
        items(target, source)
        attributes.assign(target, source)

    return fill


def _item_filler(cls: type) -> Filler | None:
    base = native_base(cls)
    if base.__module__.startswith("pygame.") and base.__name__ in _PYGAME_VALUES:
        return base.update  # type: ignore[no-any-return]
    if cls is np.random.Generator:
        return _fill_generator
    return next((_ITEMS[each] for each in cls.__mro__ if each in _ITEMS), None)


def _array_fits(target: NDArray[Any], source: NDArray[Any]) -> bool:
    if (target.shape, target.dtype) != (source.shape, source.dtype):
        return False
    if target.flags.writeable != source.flags.writeable:
        return False
    return _writeable(target) is not None or target.tobytes() == source.tobytes()


def _writeable(target: NDArray[Any]) -> NDArray[Any] | None:
    """Return a way to write an array, also a read-only view of memory that can be written."""
    if target.flags.writeable:
        return target
    view = target.view()
    try:
        view.flags.writeable = True
    except ValueError:
        return None
    return view


def _fill_array(target: NDArray[Any], source: NDArray[Any]) -> None:
    if (memory := _writeable(target)) is not None:
        memory[...] = source


def _fill_generator(target: Any, source: Any) -> None:
    bits = source.bit_generator
    target.bit_generator.__setstate__((bits.state, bits.seed_seq))


def _replacing(base: Any, items: Callable[[Any], Any]) -> Filler:
    def fill(target: Any, source: Any) -> None:
        base.clear(target)
        base.update(target, items(source))

    return fill


_fill_dict = _replacing(dict, dict.items)


def _fill_defaultdict(target: Any, source: Any) -> None:
    _fill_dict(target, source)
    target.default_factory = source.default_factory


_ALL = slice(None)
_PYGAME_VALUES = ("Vector2", "Vector3", "Rect", "FRect", "Color")
_ITEMS: dict[type, Filler] = {
    list: lambda target, source: list.__setitem__(target, _ALL, list.copy(source)),
    dict: _fill_dict,
    defaultdict: _fill_defaultdict,
    OrderedDict: _replacing(OrderedDict, OrderedDict.items),
    set: _replacing(set, iter),
    deque: lambda target, source: deque.__init__(target, source, source.maxlen),
    bytearray: lambda target, source: bytearray.__setitem__(target, _ALL, source),
    array.array: lambda target, source: array.array.__setitem__(target, _ALL, source),
    random.Random: lambda target, source: target.setstate(source.getstate()),
    SimpleNamespace: lambda target, source: None,
}
