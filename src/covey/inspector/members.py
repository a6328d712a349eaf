"""What a value holds, and how each part of it is written.

Only stored data is read. A property is never called, since it might change the world.
"""

from __future__ import annotations

import sys
import typing
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from enum import Enum
from functools import cached_property, partial
from itertools import islice
from operator import setitem
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.properties import Property, property_state
from covey.ecs.events.signals import Signal
from covey.inspector.text import attempt, describe
from covey.systems.states import States
from covey.systems.timers import Timer
from covey.values.attributes import attributes_of
from covey.values.fields import ClassFields, declared_fields, field_type
from covey.values.hints import declared_signature, unwrap
from covey.values.introspection import DICTS
from covey.world import World

MOST = 100
"""Members shown of one value."""
PYGAME_FIELDS = {
    "Vector2": "xy",
    "Vector3": "xyz",
    "Rect": "xywh",
    "FRect": "xywh",
    "Color": "rgba",
}
_WHOLE = (
    int,
    float,
    complex,
    str,
    bytes,
    Enum,
    np.generic,
    type,
    ModuleType,
    Entity,
    Signal,
    States,
    Timer,
    World,
)

Put = Callable[[Any], object]


@dataclass(frozen=True)
class Member:
    key: str
    """Names it among its siblings, from one step to the next."""
    label: str
    value: Any
    put: Put | None = None
    """Writes another value in its place; None if that cannot be done."""
    hint: Any = None
    problem: str = ""
    """Why it could not be read."""
    summary: str | None = None
    """What to show in place of the value."""
    leads_to: int = 0
    """For a link, the entity at its other end."""


@dataclass(frozen=True)
class Group:
    """Stands as the value of members that no object holds, such as an entity's links."""

    members: list[Member]
    more: int = 0


def members_of(holder: Member) -> tuple[list[Member], int]:
    """Return the first members of a value, and how many more it has."""
    value = holder.value
    if isinstance(value, Group):
        return value.members, value.more
    found = list(islice(_members(holder), MOST))
    sized = isinstance(value, (list, tuple, deque, set, frozenset, np.ndarray, *DICTS))
    if len(found) < MOST:
        return found, 0
    return found, (len(value) if sized else sum(1 for _ in _members(holder))) - MOST


def has_members(holder: Member) -> bool:
    return next(_members(holder), None) is not None


def is_tag(cls: type) -> bool:
    layout = layout_of(cls)
    return layout is not None and not layout.fields


def pygame_fields(value: object) -> str:
    """Return the one-letter fields of a pygame vector, rect or colour; nothing for other values."""
    pygame = sys.modules.get("pygame")
    for name, fields in PYGAME_FIELDS.items():
        if isinstance(value, getattr(pygame, name, ())):
            return fields
    return ""


def stored(value: object) -> dict[str, Any]:
    """Return an object's attributes: those in its slots, then those in its `__dict__`."""
    return attributes_of(type(value)).stored(value)


def property_member(key: str, label: str, prop: Property[Any]) -> Member:
    _, kind, value = property_state(prop)
    return Member(key, label, value, partial(setattr, prop, "value"), kind)


def _members(holder: Member) -> Iterator[Member]:
    value = holder.value
    if value is None or isinstance(value, _WHOLE):
        return
    if layout := layout_of(type(value)):
        yield from _packed(value, layout)
    elif isinstance(value, list | tuple | deque):
        yield from _items(holder)
    elif isinstance(value, DICTS):
        hint = next(iter(typing.get_args(unwrap(holder.hint)[0])[1:]), None)
        for place, (key, item) in enumerate(value.items()):
            label = describe(key)[0]
            # An edit must not land on another entry, should the dict change meanwhile.
            name = repr(key) if type(key) is str and len(key) < 100 else f"{place} {label}"
            put = partial(setitem, value, key) if hasattr(value, "__setitem__") else None
            yield _member(name, label, item, put, hint)
    elif isinstance(value, set | frozenset):
        for place, item in enumerate(value):
            yield Member(str(place), "·", item)
    elif isinstance(value, np.ndarray):
        for place in range(len(value) if value.ndim else 0):
            put = partial(setitem, value, place) if value.flags.writeable else None
            # NumPy would cut a string that is too long, in silence.
            writable = put if value.dtype.kind in "biufcO" else None
            yield Member(str(place), f"[{place}]", value[place], writable)
    elif fields := pygame_fields(value):
        for name in fields:
            yield Member(name, name, getattr(value, name), partial(setattr, value, name))
    else:
        hints = _hints(type(value))
        for name, item in stored(value).items():
            if isinstance(name, str) and not name.startswith("__"):
                yield _member(name, name, item, _attribute_put(holder, name), hints.get(name))


def _member(key: str, label: str, value: Any, put: Put | None, hint: Any) -> Member:
    if isinstance(value, Property):
        return property_member(key, label, value)
    return Member(key, label, value, put, hint)


def _packed(value: object, layout: Layout) -> Iterator[Member]:
    for field in layout.fields:
        item, problem = attempt(partial(getattr, value, field.name))
        item = item if problem else field.as_hinted(item)
        put = partial(setattr, value, field.name)
        yield Member(field.name, field.name, item, put, field.hint, problem)


def _items(holder: Member) -> Iterator[Member]:
    value = holder.value
    names = getattr(type(value), "_fields", ())
    hints = _hints(type(value)) if names else {}
    arguments = typing.get_args(unwrap(holder.hint)[0])
    one_each = isinstance(value, tuple) and len(arguments) == len(value) and ... not in arguments

    def rebuild(put: Put, place: int, item: object) -> None:
        items = (*value[:place], item, *value[place + 1 :])
        put(type(value)._make(items) if names else items)

    for place, item in enumerate(value):
        put: Put | None = None
        if not isinstance(value, tuple):
            put = partial(setitem, value, place)
        elif holder.put and (names or type(value) is tuple):
            put = partial(rebuild, holder.put, place)
        if names:
            yield _member(names[place], names[place], item, put, hints.get(names[place]))
        else:
            hint = arguments[place if one_each else 0] if arguments else None
            yield _member(str(place), f"[{place}]", item, put, hint)


def _attribute_put(holder: Member, name: str) -> Put | None:
    value, put = holder.value, holder.put
    if not attributes_of(type(value)).is_frozen:
        return partial(setattr, value, name)
    if (
        put is None
        or not is_dataclass(value)
        or not any(f.name == name and f.init for f in declared_fields(type(value)) or ())
    ):
        return None
    if attempt(lambda: declared_signature(type(value)).bind_partial(**{name: None}))[1]:
        return None  # Its own __init__ does not take the field by name, so `replace` would fail.
    return lambda item: put(_with_field(value, name, item))


def _with_field(value: Any, name: str, item: object) -> Any:
    """Return a copy of a frozen dataclass with one field changed, and all else that it held.

    The constructor checks the new item and derives what follows from it. But it also starts
    afresh what it is not given, and converts again what it has converted. So another attribute
    is taken from it only if the change is all that makes it differ.
    """
    changed = replace(value, **{name: item})
    unchanged = attempt(lambda: replace(value))[0]
    for other, old in stored(value).items():
        if other == name or isinstance(getattr(type(value), other, None), cached_property):
            continue
        remade = _same(getattr(unchanged, other, None), old)
        if not remade or _same(getattr(changed, other, old), old):
            object.__setattr__(changed, other, old)
    return changed


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray):
        return bool(attempt(lambda: np.array_equal(one, other))[0])
    return one is other or bool(attempt(lambda: bool(one == other))[0])


_known_hints: WeakKeyDictionary[type, dict[str, Any]] = WeakKeyDictionary()


def _hints(cls: type) -> dict[str, Any]:
    """Return the annotations of a class, with None for those that cannot be resolved."""
    if cls not in _known_hints:
        _known_hints[cls] = {
            name: attempt(partial(field_type, *written))[0]
            for name, written in ClassFields(cls).annotations.items()
        }
    return _known_hints[cls]
