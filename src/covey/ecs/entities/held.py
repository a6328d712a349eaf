"""What the program holds of a world's contents, so that a load or restore can leave it working.

A load must put its values into the objects that closures and globals refer to. Which objects those
are is read from their reference counts: one that only its holder refers to needs no looking after.
"""

from __future__ import annotations

import gc
import sys
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple

import numpy as np

from covey.ecs.components.classes import NeverComponent, saved_name
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.events.bus import Listeners
from covey.ecs.events.signals import Signal
from covey.ecs.events.subscriptions import Subscription
from covey.values.attributes import attributes_of
from covey.values.copying import IMMUTABLE, is_bare_tuple
from covey.values.refilling import is_refillable

DEEPEST = 8
"""How many attributes and items deep an object is looked for."""
_BATCH = 256
_PLAIN_KEYS = (str, bytes, float, bool, type(None))

Roots = dict[int, dict[Any, Any]]
"""Components by entity and class, with the resources under 0; or properties by entity and name."""


class Location(NamedTuple):
    """Where an object lies in a world's state."""

    id: int
    """Of its entity, or 0 in a resource."""
    key: type | str
    """The class of the component or resource, or the name of the property."""
    steps: tuple[str, ...] = ()
    """The way on from there, by the keys of `parts_of`."""


class Held(NamedTuple):
    """An object of the state that something else refers to as well."""

    location: Location
    cls: type
    get: Callable[[], Any]
    """Gives the object, or None once it has been freed."""
    is_one_of_several: bool
    """Whether it is shared, and others like it lie in like places, as the terrains of a map do.
    Which of them lies at the location may then differ from one run of setup to the next."""


def has_identity(cls: type) -> bool:
    """Return whether an instance is state that can be told from an equal one, and be refilled."""
    if issubclass(cls, Signal | Subscription) or is_bare_tuple(cls):
        return True
    # These are references into a world: an entity, a query, a timer, a handle.
    is_reference = cls.__module__.startswith("covey.") and hasattr(cls, "__deepcopy__")
    if is_reference or issubclass(cls, NeverComponent) or hasattr(cls, "_covey_handles"):
        return False
    return is_refillable(cls)


class Identifiable(dict[type, bool]):
    """The answers of `has_identity` for one job."""

    def __missing__(self, cls: type) -> bool:
        found = self[cls] = has_identity(cls)
        return found

    def inside(self, holders: Iterable[Any]) -> list[Any]:
        """Return such objects that these refer to. Unlike `vars`, this makes no `__dict__`."""
        found = gc.get_referents(*holders)
        return list(compress(found, map(self.__getitem__, map(type, found))))


def parts_of(value: Any) -> dict[str, Any]:
    """Return what may change in a value, by a name that holds in any process: ".hp", "[2]"."""
    state = attributes_of(type(value)).state(value)
    found = {f".{name}": part for name, part in state.items() if type(part) not in IMMUTABLE}
    items: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, dict):
        items = dict.items(value)
    elif isinstance(value, list | deque) or type(value) is tuple:
        items = () if IMMUTABLE.issuperset(map(type, value)) else enumerate(value)
    for key, part in items:
        if type(part) not in IMMUTABLE and (name := _key_name(key)) is not None:
            found[f"[{name}]"] = part
    return found


def _key_name(key: Any) -> str | None:
    if type(key) is tuple:
        names = [None if type(part) is tuple else _key_name(part) for part in key]
        return None if None in names else ",".join(map(str, names))
    if isinstance(key, Enum):
        return str(key._name_)
    if isinstance(key, Entity | type):
        return f"#{key.id}" if isinstance(key, Entity) else saved_name(key)
    return repr(key) if type(key) in _PLAIN_KEYS or (type(key) is int and abs(key) < 1e18) else None


def _count_of_an_unshared_part() -> int:
    holder: list[Any] = [[]]
    return max(map(sys.getrefcount, Identifiable().inside([holder])))


_UNSHARED = _count_of_an_unshared_part()


def _are_held(values: Iterable[Any]) -> list[bool]:
    """Return whether each has references beside its holder's and the collection given."""
    return list(map(_UNSHARED.__lt__, map(sys.getrefcount, values)))


def find_held(store: Store, resources: dict[type, Any], fixed: Iterable[object]) -> list[Held]:
    """Return the resources, and each other object of the state that has a second reference.

    `fixed` are the objects that stay through a load. Costs a loop in C over the state's objects.
    """
    search = _Search(fixed)
    for cls, resource in resources.items():
        search.note(Location(0, cls), resource)
    roots = store.objects_by_entity(), store.properties.by_id
    tables = list(map(search.note_roots, roots))
    search.look_inside([0] * len(resources), list(resources), list(resources.values()))
    for columns in tables:
        search.look_inside(*columns)
    return search.result()


class _Search:
    def __init__(self, fixed: Iterable[object]) -> None:
        self._identifiable = Identifiable()
        self._seen = set(map(id, fixed))
        self._added_again: set[int] = set()
        """The components that are on several entities."""
        self._met_again: set[int] = set()
        self._found: list[tuple[Location, Any]] = []

    def note(self, location: Location, value: Any) -> bool:
        """Return whether this is the first that was seen of it."""
        if id(value) in self._seen:
            (self._met_again if location.steps else self._added_again).add(id(value))
            return False
        self._seen.add(id(value))
        if type(value) is not tuple:
            self._found.append((location, value))
        return True

    def note_roots(self, roots: Roots) -> tuple[list[int], list[Any], list[Any]]:
        """Note those that are held, and return the ids, keys and values of all."""
        every = list(chain.from_iterable(map(dict.values, roots.values())))
        held = _are_held(every)
        wanted = list(map(self._identifiable.__getitem__, map(type, every)))
        owners = chain.from_iterable(map(repeat, roots, map(len, roots.values())))
        ids, values = list(compress(owners, wanted)), list(compress(every, wanted))
        keys = list(compress(chain.from_iterable(roots.values()), wanted))
        for row in compress(count(), compress(held, wanted)):
            self.note(Location(ids[row], keys[row]), values[row])
        return ids, keys, values

    def look_inside(self, ids: list[int], keys: list[Any], values: list[Any]) -> None:
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            any_leads = self._lead_to_held(batch)
            frozen = {cls for cls in set(map(type, batch)) if attributes_of(cls).is_frozen}
            for row, value in enumerate(batch if any_leads or frozen else (), start):
                is_pinned = type(value) in frozen and id(value) in self._seen
                if is_pinned or (any_leads and self._lead_to_held([value])):
                    self._walk(Location(ids[row], keys[row]), value)

    def result(self) -> list[Held]:
        def pattern(at: Location) -> tuple[Any, ...]:
            return at.key, *(step if step[0] == "." else "" for step in at.steps)

        shared = self._met_again or self._added_again
        alike, found = Counter(pattern(at) for at, _ in self._found if shared), []
        for at, value in self._found:
            is_shared = id(value) in (self._met_again if at.steps else self._added_again)
            is_one_of_several = is_shared and alike[pattern(at)] > 1
            found.append(Held(at, type(value), _reference(value), is_one_of_several))
        return found

    def _pins(self, value: Any) -> bool:
        """Return whether it is held and frozen: its parts cannot be replaced, so they are held."""
        return id(value) in self._seen and attributes_of(type(value)).is_frozen

    def _lead_to_held(self, level: list[Any]) -> bool:
        for _ in range(2 * DEEPEST):  # An attribute may be two levels down, by a `__dict__`.
            if not (level := self._identifiable.inside(level)):
                break
            held = _are_held(level)
            for part in compress(level, held):
                if id(part) in self._seen:
                    self._met_again.add(id(part))
                elif type(part) is not tuple or not IMMUTABLE.issuperset(map(type, part)):
                    return True
            level = [part for part, is_held in zip(level, held, strict=True) if not is_held]
        return False

    def _walk(self, root: Location, value: Any) -> None:
        work: list[tuple[tuple[str, ...], Any]] = [((), value)]
        for steps, holder in work:
            parts = parts_of(holder) if len(steps) < DEEPEST else {}
            held = repeat(True) if self._pins(holder) else _are_held(parts.values())
            for (step, part), is_held in zip(parts.items(), held, strict=False):
                if self._identifiable[type(part)]:
                    way = (*steps, step)
                    is_held = is_held or isinstance(part, Signal)  # By its handlers.
                    if not is_held or self.note(root._replace(steps=way), part):
                        work.append((way, part))


def _reference(value: Any) -> Callable[[], Any]:
    # NumPy refuses to resize an array that has a weak reference.
    if type(value).__weakrefoffset__ and not isinstance(value, np.ndarray):
        return weakref.ref(value)
    return lambda: value


class Attachments(NamedTuple):
    """The handlers and handles that entities had at one moment, for when they come back."""

    listeners: dict[int, Listeners]
    handles: dict[type, dict[int, Any]]

    @classmethod
    def of(cls, store: Store) -> Attachments:
        return cls(store.bus.by_entity.copy(), store.handles_by_class())

    def resume_handlers(self, store: Store) -> None:
        """Give those back to the entities that are there."""
        for id, listeners in self.listeners.items():
            if listeners.ended and store.alive(id):
                store.bus.resume(id, listeners)

    def revive_handles(self, store: Store) -> None:
        """Revive those whose entity and component are there, and have no other."""
        for cls, by_id in self.handles.items():
            handles = store.handles(cls)
            for id, handle in by_id.items():
                if id not in handles.by_id and store.alive(id) and cls in store.shape(id).classes:
                    handles.revive(handle)
