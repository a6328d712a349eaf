"""Keeping an object in the place of its copy, so that whoever holds it sees the copy's contents.

`refill` gives it those contents, and `substitute` makes all that referred to the copy refer to it.
"""

from __future__ import annotations

import array
import random
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import lru_cache
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.values.attributes import attributes_of, native_base
from covey.values.introspection import FROZEN_DICTS

Filler = Callable[[Any, Any], object]


def is_refillable(cls: Any) -> bool:
    """Return whether `refill` knows all that an instance of this class holds."""
    return _filler(cls) is not None


def can_refill(target: Any, source: Any) -> bool:
    """Return whether `target`, which is refillable, can take the contents of `source`."""
    cls: Any = type(target)
    fits = _condition(cls)
    return cls is type(source) and (fits is None or fits(target, source))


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
    # A copy of an array of objects does not keep the flag.
    if target.flags.writeable != source.flags.writeable and not target.dtype.hasobject:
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


_ORDERED: tuple[Any, ...] = (OrderedDict, *FROZEN_DICTS)
_MADE_WHOLE: tuple[Any, ...] = (tuple, frozenset, *FROZEN_DICTS)


def substitute(
    root: list[Any], swaps: dict[int, Any], enters: Mapping[type, bool], leaves: Iterable[object]
) -> None:
    """Edit all that `root` reaches, so that it refers to `swaps[id(part)]` in place of `part`.

    It looks into tuples, frozen sets and the classes that it `enters`, but not into the `leaves`.
    A tuple that has to change is made anew. No code of a user's class runs, but for its hash.
    """
    holders: dict[int, list[Any]] = {id(each): [] for each in leaves}
    found = [root]
    for holder in found:
        for part in _parts(holder):
            if enters[type(part)] or type(part) in _MADE_WHOLE:
                if id(part) not in holders:
                    holders[id(part)] = []
                    found.append(part)
                holders[id(part)].append(holder)
    changing, keys = {}, list(swaps)
    for key in keys:
        for holder in holders.get(key, ()):
            if id(holder) not in changing:
                changing[id(holder)] = holder
                if is_hashed_by_value(type(holder)):  # Then its own holders change too.
                    keys.append(id(holder))
    swaps = dict(swaps)
    whole = {k: v for k, v in changing.items() if isinstance(v, _MADE_WHOLE) and k not in swaps}
    for holder in changing.values():  # For the hashes of a frozen set's members.
        _swap_attributes(holder, swaps)
    _remake(whole, swaps)
    for holder in changing.values():
        _swap_attributes(holder, swaps)
    for holder in changing.values():
        _swap_items(holder, swaps)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, _ORDERED):
        return chain.from_iterable(value.items())
    if isinstance(value, dict):
        return chain.from_iterable(dict.items(value))
    if isinstance(value, list):
        return list.__iter__(value)
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else ()
    return value if isinstance(value, tuple | set | frozenset | deque) else ()


def _parts(value: Any) -> Iterable[Any]:
    if type(value) is list or type(value) is tuple:
        return value
    return chain(attributes_of(type(value)).state(value).values(), _items(value))


def _swapped(value: Any, swaps: dict[int, Any]) -> list[Any]:
    return [swaps.get(id(item), item) for item in _items(value)]


def _remake(pending: dict[int, Any], swaps: dict[int, Any]) -> None:
    """Make each of these anew, the innermost first, with no recursion."""
    work = list(pending.values())
    while work:
        value = work[-1]
        if inner := [item for item in _items(value) if id(item) in pending]:
            work += inner
        elif pending.pop(id(work.pop()), None) is not None:
            items = _swapped(value, swaps)
            if isinstance(value, tuple):
                swaps[id(value)] = made = tuple.__new__(type(value), items)
                attributes_of(type(value)).assign(made, value)
            elif isinstance(value, frozenset):
                swaps[id(value)] = frozenset(items)
            else:
                swaps[id(value)] = type(value)(zip(items[::2], items[1::2], strict=True))


def _swap_attributes(holder: Any, swaps: dict[int, Any]) -> None:
    attributes = attributes_of(type(holder))
    for name, part in attributes.state(holder).items():
        if id(part) in swaps and name in attributes.slots:
            attributes.store(holder, name, swaps[id(part)])
        elif id(part) in swaps and attributes.has_dict and name in vars(holder):
            vars(holder)[name] = swaps[id(part)]


def _swap_items(holder: Any, swaps: dict[int, Any]) -> None:
    items = _swapped(holder, swaps)
    if isinstance(holder, dict):
        base: Any = OrderedDict if isinstance(holder, OrderedDict) else dict
        base.clear(holder)
        base.update(holder, zip(items[::2], items[1::2], strict=True))
    elif isinstance(holder, list):
        list.__setitem__(holder, slice(None), items)
    elif isinstance(holder, set):
        set.__init__(holder, items)
    elif isinstance(holder, deque):
        deque.__init__(holder, items, holder.maxlen)
    elif isinstance(holder, np.ndarray):
        holder[...] = np.fromiter(items, object, len(items)).reshape(holder.shape)
