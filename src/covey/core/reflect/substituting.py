"""Putting other objects in the place of some, wherever a value refers to them."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from covey.core.reflect.attributes import attributes_of
from covey.core.reflect.introspection import FROZEN_DICTS
from covey.core.reflect.refilling import is_hashed_by_value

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
