"""Which of a program's objects the values of a loaded state belong in.

A load makes new objects. Where the program holds an old one, the old one takes the new one's
contents and its place in the state. That is so for an object that a module holds under an
upper-case name, which is known by that name; and for one that setup made, which is known by its
location. A file lists those of setup's objects that play has moved, so that none is given the
contents of another. A world that loads one of its own latest saves knows the objects of play too.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any

import numpy as np

from covey.ecs.components.classes import Owned, last_owner, set_owner
from covey.ecs.entities.held import DEEPEST, Held, Identifiable, Location, Roots, parts_of
from covey.ecs.entities.properties import Properties
from covey.ecs.events.signals import Signal
from covey.ecs.events.subscriptions import Subscription
from covey.errors import DamageError
from covey.host.collector import uncollected
from covey.persist.arrays import View, are_sound, laid_over, shared_memory
from covey.persist.classes import is_library, is_own, name_of
from covey.persist.copying import LenientComparer
from covey.persist.decoding import Decoder
from covey.persist.encoding import Encoder
from covey.persist.references import fixed_parts
from covey.persist.save_model import Description, Value
from covey.persist.state import Identities, Path, State, resources_of
from covey.persist.tables import check_size
from covey.values.attributes import attributes_of, native_base
from covey.values.columns import Copies
from covey.values.introspection import is_coveys
from covey.values.refilling import can_refill, refill, substitute
from covey.world import World, internals

_SAVES_REMEMBERED = 4
_MOST_HOLDERS = 2000
"""Query rows make each component seem held, and noting them all would double the cost of a save."""
_SEARCHES_KEPT = 8
_searches: dict[frozenset[type], tuple[dict[Path, Any], list[Any]]] = {}
_upper_case: dict[str, tuple[Any, int, list[str]]] = {}
"""By module: its members, how many those were, and which are upper-case or classes of its own."""


class Finder:
    """Follows locations in one state, and steps from any object."""

    def __init__(self, resources: Iterable[Any], parts: Roots, properties: Roots) -> None:
        self._resources = {type(each): each for each in resources}
        self._parts, self._properties = parts, properties
        self._known: dict[int, dict[str, Any]] = {}
        self._identifiable = Identifiable()

    @classmethod
    def in_world(cls, world: World) -> Finder:
        store = internals(world).store
        return cls(resources_of(world), store.objects_by_entity(), store.properties.by_id)

    @classmethod
    def in_state(cls, state: State) -> Finder:
        return cls(
            state.resources, state.contents.object_components, state.section(Properties).values
        )

    def at(self, location: Location) -> Any:
        """Return what lies there, or None."""
        table = self._properties if isinstance(location.key, str) else self._parts
        roots: dict[Any, Any] = table.get(location.id, {}) if location.id else self._resources
        return self.follow(roots.get(location.key), location.steps)

    def follow(self, value: Any, steps: Iterable[str]) -> Any:
        for step in steps:
            if not self._identifiable[type(value)]:
                return None
            if id(value) not in self._known:
                self._known[id(value)] = parts_of(value)
            value = self._known[id(value)].get(step)
        return value


def identify(world: World, finder: Finder, values: Copies) -> Identities:
    """Say which of the world's objects a state's are.

    `values` has each object that the state was made from, by its id, with what stands for it there.
    """
    constants = [
        (path, values[id(constant)][1])
        for path, constant in _constants({type(each) for each, _ in values.values()}, values)
    ]
    moved = []
    for location, cls, get, _ in internals(world).held:
        now, there = values.get(id(get()), (None, None))[1], finder.at(location)
        if now is not there and (now is not None or type(there) is cls):
            moved.append((_path(location), now))
    arrays = [each for each, _ in values.values() if type(each) is np.ndarray]
    views = [
        [view._replace(array=values[id(view.array)][1]) for view in group]
        for group in shared_memory(arrays)
    ]
    return Identities(constants, moved, views, {type(each) for _, each in values.values()})


def describe_identities(
    world: World, it: Description, encoder: Encoder, known: Identities | None
) -> None:
    """Add them to a description whose values are all encoded."""
    values = {id(each): (each, each) for each in encoder.originals()}
    own = identify(world, Finder.in_world(world), values)
    # A constant that cannot change is not copied, so it is found here.
    known = own if known is None else known._replace(constants=known.constants + own.constants)
    encode = partial(encoder.encode, where=str)
    it.constants = [(path, encode(value)) for path, value in known.constants]
    it.moved = [(path, encode(value)) for path, value in known.moved or ()]
    it.views = [[(encode(array), at, step) for array, at, step in each] for each in known.views]


def held_at_save(world: World) -> list[Held]:
    """Return what the program holds, for `remember_save`. Call it before describing the world."""
    parts = internals(world)
    parts.end_setup()
    return parts.find_held() if len(parts.store.holders()) <= _MOST_HOLDERS else []


def remember_save(world: World, description: Any, held: list[Held]) -> None:
    """Note what the program held when it saved the description that has these bytes."""
    saves, key = internals(world).caches.setdefault(Held, {}), hashlib.sha256(description).digest()
    saves.pop(key, None)
    saves[key] = held
    if len(saves) > _SAVES_REMEMBERED:
        del saves[next(iter(saves))]


def read_identities(world: World, data: Any, it: Description, decoder: Decoder) -> Identities:
    """Return those of a description, whose bytes are `data`."""
    value, size = decoder.value, 0
    views = [[View(value(array), at, step) for array, at, step in each] for each in it.views]
    for group in views:
        if not are_sound(group):
            raise DamageError("an array is no view")
        size += max(v.extent()[1] for v in group) * (8 if group[0].array.dtype.hasobject else 1)
    check_size(size)
    constants = [(path, value(each)) for path, each in it.constants]
    moved = None if it.moved is None else [(path, value(each)) for path, each in it.moved]
    own = internals(world).caches.get(Held, {}).get(hashlib.sha256(data).digest(), ())
    return Identities(constants, moved, views, decoder.classes(), own)


def forget_constants() -> None:
    """Let go of the objects that searches have found, as when their modules are replaced."""
    _searches.clear()


def constants_in(encoder: Encoder) -> list[tuple[Path, Value]]:
    """Return the constants among the values of an event."""
    values = set(map(id, encoder.originals()))
    found = _constants(set(map(type, encoder.originals())), values)
    return [(path, encoder.encode(each, str)) for path, each in found if id(each) in values]


def constant_finder(classes: Collection[type]) -> Callable[[Path], Any]:
    """Return what gives the program's constant at a path, or None."""
    names, follow = dict(_named(classes)), Finder((), {}, {}).follow
    return lambda path: follow(names.get(path[:2]), path[2:])


def with_constants(world: World, decoder: Decoder, value: Value, paths: list[Any]) -> Any:
    """Return a decoded event with the constants, as they are, in place of their copies."""
    root, swaps = [decoder.value(value)], {}
    if paths:
        constant_at = constant_finder(decoder.classes())
        for path, each in paths:
            old, new = constant_at(path), decoder.value(each)
            if type(old) is type(new):
                swaps[id(new)] = old
        substitute(root, swaps, Identifiable(), fixed_parts(world).values())
    return root[0]


def reunited(world: World, state: State, added: Collection[type] = ()) -> State:
    """Put the program's own objects in a state of new ones, with what refills them, and return it.

    The resources that were `added` to it are copies of setup's.
    """
    if state.identities is None:
        return state
    with uncollected():
        pairs = _Pairs(state.identities, Finder.in_state(state))
        pairs.add_constants()
        pairs.add_own()
        pairs.add_setup(world, added)
        pairs.add_connections(world)
        for views in state.identities.views:
            pairs.add_views(views)
        pairs.substitute(world, state)
    return state


class _Pairs:
    """New objects, each with the program's object that takes its place."""

    def __init__(self, identities: Identities, finder: Finder) -> None:
        self._identities, self._finder = identities, finder
        self._targets: dict[int, Any] = {}
        self._taken: set[int] = set()
        self._sources: list[Any] = []
        self._frozen: list[tuple[Any, Any]] = []
        self._constants: list[tuple[Any, Any]] = []
        self._identifiable = Identifiable()
        self._are_same = LenientComparer().same

    def add_constants(self) -> None:
        if not self._identities.constants:
            return
        constant_at = constant_finder(self._identities.classes)
        for path, new in self._identities.constants:
            old = constant_at(path)
            if path in self._identities.tuned and type(old) is type(new):
                self._targets[id(new)] = old
                self._taken.update((id(old), id(new)))
            elif self._add(old, new):
                self._constants.append((old, new))

    def add_own(self) -> None:
        for held in self._identities.own:
            self._add(held.get(), self._finder.at(held.location))

    def add_setup(self, world: World, added: Collection[type]) -> None:
        internals(world).end_setup()
        held, listed = internals(world).held, self._identities.moved
        moved = dict(listed or ())
        among = {id(each.get()) for each in held}
        constants = {id(each) for _, each in _constants(self._identities.classes, among)}
        for location, _, get, is_one_of_several in held:
            old, new = get(), moved.get(_path(location), self._finder.at(location))
            # Where the file may mean another object, only equal values are proof enough.
            unknown = listed is None and location.steps and type(old) is not np.ndarray
            doubtful = unknown or is_one_of_several or id(old) in constants
            if (
                not doubtful
                or (not location.id and location.key in added)
                or self._are_same(old, new)
            ):
                self._add(old, new)

    def add_connections(self, world: World) -> None:
        """Keep the signals that have handlers, as an entity's handlers are kept."""
        if any(issubclass(cls, Signal | Subscription) for cls in self._identities.classes):
            for location, _, get, _ in internals(world).find_held():
                if isinstance(old := get(), Signal | Subscription):
                    self._add(old, self._finder.at(location))

    def add_views(self, views: list[View]) -> None:
        olds = [self._targets.get(id(view.array)) for view in views]
        for view, array in zip(views, laid_over(views, olds), strict=True):
            if id(view.array) not in self._targets:
                self._sources.append(view.array)
            self._targets[id(view.array)] = array

    def substitute(self, world: World, state: State) -> None:
        """Put the old objects in the state, and give it the steps that refill them."""
        for new in self._sources:
            state.refills.append(partial(refill, old := self._targets[id(new)], new))
            if isinstance(new, Owned) and (owner := last_owner(new)) is not None:
                state.refills.append(partial(set_owner, old, owner))
        for old, new in self._constants:  # Its image, say, was never the state's to take away.
            attributes = attributes_of(type(old))
            for name, value in attributes.stored(old).items():
                if name in attributes.transient:
                    attributes.store(new, name, value)
        for old, new in reversed(self._frozen):  # Their parts first.
            if self._would_not_change(old, new):
                self._targets[id(new)] = old
        if self._targets:
            fixed = fixed_parts(world).values()
            roots = [state.contents.object_components, state.resources, state.wiring.behaviours]
            roots += [[each.values, each.rows] for each in state.sections.values()]
            substitute(roots, self._targets, self._identifiable, fixed)

    def _add(self, old: Any, new: Any) -> bool:
        cls = type(old)
        if cls is not type(new) or cls is tuple or old is new or not self._identifiable[cls]:
            return False
        if id(old) in self._taken or id(new) in self._taken:
            return False
        if attributes_of(cls).is_frozen:
            self._frozen.append((old, new))
        elif can_refill(old, new):
            self._targets[id(new)] = old
            self._sources.append(new)
        else:
            return False
        self._taken.update((id(old), id(new)))
        return not issubclass(cls, tuple)

    def _would_not_change(self, old: Any, new: Any) -> bool:
        ours, theirs = map(attributes_of(type(old)).state, (old, new))
        return ours.keys() == theirs.keys() and all(
            self._targets[id(part)] is ours[name]
            if id(part) in self._targets
            else self._are_same(ours[name], part)
            for name, part in theirs.items()
        )


def _path(location: Location) -> Path:
    key = location.key
    return str(location.id), f"[{key!r}]" if isinstance(key, str) else name_of(key), *location.steps


def _constants(classes: Collection[type], among: Collection[int]) -> list[tuple[Path, Any]]:
    """Return those objects with these ids that the program's upper-case names lead to.

    The search is kept until what it has met holds other objects, or a find has moved.
    """
    if not classes or not among:
        return []
    identifiable = Identifiable()
    named = {path: value for path, value in _named(classes) if identifiable[type(value)]}
    key, follow = frozenset(classes), Finder((), {}, {}).follow

    def within(met: dict[Path, Any]) -> list[Any]:
        inner = identifiable.inside(met.values())  # Attributes may lie in a `__dict__`.
        return [*named.values(), *inner, *identifiable.inside(d for d in inner if type(d) is dict)]

    met, before = _searches.get(key, ({}, []))
    found = [(path, value) for path, value in met.items() if id(value) in among]
    if [*map(id, within(met))] != [*map(id, before)] or any(
        follow(named.get(path[:2]), path[2:]) is not each for path, each in found
    ):
        met = dict(_search(named, classes))
        _searches[key] = met, within(met)
        for old in list(_searches)[:-_SEARCHES_KEPT]:
            del _searches[old]
        found = [(path, value) for path, value in met.items() if id(value) in among]
    return [(path, value) for path, value in found if type(value) is not tuple]


def _search(named: dict[Path, Any], classes: Collection[type]) -> Iterator[tuple[Path, Any]]:
    """Give these objects, and what those hold, each by its shortest path."""
    identifiable, seen, work = Identifiable(), set(), list(named.items())
    for path, value in work:
        cls = type(value)
        if identifiable[cls] and id(value) not in seen:
            seen.add(id(value))
            yield path, value
            is_container = native_base(cls) is not object
            if len(path) < DEEPEST and (is_container or cls in classes or _is_mine(cls.__module__)):
                work += [((*path, step), part) for step, part in parts_of(value).items()]


def _named(classes: Collection[type]) -> Iterator[tuple[Path, Any]]:
    """Give the upper-case names in the program's modules, and in the classes defined there.

    A program that is installed is known by the packages of the `classes` in its state.
    """
    packages = {cls.__module__.partition(".")[0] for cls in classes if not is_own(cls)}
    packages -= {*sys.stdlib_module_names, "numpy", "pygame", "covey"}
    for module in _own_modules(tuple(sys.modules), frozenset(packages)):
        members = getattr(sys.modules.get(module), "__dict__", {})
        listed, size, names = _upper_case.get(module, (None, 0, []))
        if listed is not members or size != len(members):
            names = [n for n, each in list(members.items()) if _may_name_constants(module, n, each)]
            _upper_case[module] = members, len(members), names
        label = _label(module, members) if names else ""
        if label != module and hasattr(sys.modules.get(label), "__covey_program__"):
            continue  # A script that has had the runner load it again.
        for name in names:
            if issubclass(type(value := members.get(name)), type):
                own = list(vars(value).items()) if value.__module__ == module else ()
                yield from (((label, f"{name}.{k}"), v) for k, v in own if k.isupper())
            elif name.isupper():
                yield (label, name), value


def _may_name_constants(module: str, name: str, value: Any) -> bool:
    return value.__module__ == module if issubclass(type(value), type) else name.isupper()


@lru_cache(maxsize=16)
def _own_modules(every: tuple[str, ...], packages: frozenset[str]) -> list[str]:
    found = [name for name in every if _is_mine(name) or name.partition(".")[0] in packages]
    # A module comes after those that it imports, but the script comes first.
    return sorted(found, key="__main__".__eq__)


def _label(module: str, members: dict[str, Any]) -> str:
    """Return a module's name, which is the same whether it is imported or run as the script."""
    if not module.startswith("__"):
        return module
    spec, file = members.get("__spec__"), members.get("__file__")
    return spec.name if spec else PurePath(file).stem if file else module


@lru_cache(maxsize=8192)
def _is_mine(module: str) -> bool:
    return module == "__main__" or not (is_coveys(module) or is_library(module))
