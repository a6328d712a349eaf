"""Copying a world's state, for the same world or for another."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, count, repeat
from operator import itemgetter, setitem
from typing import Any, NamedTuple

from covey.behaviours.behaviour import Behaviour
from covey.ecs.components.classes import SELF, Owned, last_owner, set_owner, set_owners
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.held import Attachments, Identifiable
from covey.ecs.entities.properties import Properties
from covey.ecs.entities.spawning import Spawned, spawned_parts
from covey.ecs.events.subscriptions import Subscription, ended_subscription
from covey.ecs.query.query import Query, query_parts
from covey.ecs.storage.handles import handle_owner, is_detached, is_live, is_part, part_of, whole_of
from covey.ecs.storage.sections import SectionRows, SectionState
from covey.ecs.storage.snapshot import ObjectComponents
from covey.errors import CoveyTypeError
from covey.persist.builtin_codecs import extended, kind_of
from covey.persist.classes import CODECS
from covey.persist.references import References, fixed_parts
from covey.persist.state import (
    State,
    Wiring,
)
from covey.systems.changed.values import Comparer
from covey.systems.timers import Timer, timer_parts
from covey.values.attributes import Attributes
from covey.values.columns import ColumnCopier, Copies, for_each
from covey.values.copying import Copier, same
from covey.values.refilling import can_refill
from covey.world import World, internals


class Components:
    """A copy of every object component, from which any number of others can be made."""

    __slots__ = ("_bound", "_columns", "_groups")

    def __init__(
        self, parts: ObjectComponents, bound: list[Behaviour], copier: ColumnCopier
    ) -> None:
        """`bound` lists the behaviours among them, in an order to be kept."""
        ids_by_keys: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for_each(list.append, map(ids_by_keys.__getitem__, map(tuple, parts.values())), parts)
        by_class: dict[type, list[Any]] = defaultdict(list)
        self._groups: list[tuple[dict[Any, Any], list[int], list[Any]]] = []
        """For the entities with the same classes in the same order: those, the ids, and them."""
        for keys, ids in ids_by_keys.items():
            entries = list(map(parts.__getitem__, ids))
            self._groups.append((dict.fromkeys(keys), ids, list(map(itemgetter(SELF), entries))))
            for cls in keys[1:]:
                by_class[cls] += map(itemgetter(cls), entries)
        places = dict(zip(map(id, _behaviours(by_class)), count()))
        self._bound = list(map(places.__getitem__, map(id, bound)))
        self._columns = {cls: copier.instances(cls, each) for cls, each in by_class.items()}

    def make(self, copier: Copier, copies: Copies) -> tuple[ObjectComponents, list[Behaviour]]:
        """Return copies by entity, and the behaviours among them in their order."""
        by_class = {cls: column.make(copier, copies) for cls, column in self._columns.items()}
        unplaced = {cls: iter(each) for cls, each in by_class.items()}
        parts: ObjectComponents = {}
        for blank, ids, entities in self._groups:
            if copier.rebinds:
                entities = list(map(copier.copy, entities))
            entries = list(map(dict.copy, repeat(blank, len(ids))))
            for cls in blank:
                for_each(setitem, entries, repeat(cls), entities if cls is SELF else unplaced[cls])
                if issubclass(cls, Owned):
                    owned = list(map(itemgetter(cls), entries))
                    adopt = partial(set_owners, owned, entities)
                    adopt() if copier.rebinds else copier.refills.append(adopt)
            parts.update(zip(ids, entries, strict=True))
        return parts, list(map([*_behaviours(by_class)].__getitem__, self._bound))


def _behaviours(by_class: dict[type, list[Any]]) -> Iterator[Behaviour]:
    return chain.from_iterable(each for cls, each in by_class.items() if issubclass(cls, Owned))


class _ValueCopier(Copier):
    """Copies as `Copier` does, and a class that was taught through its codec."""

    def plan(self, cls: type) -> Callable[[Any], Any]:
        if cls in CODECS:
            return self._taught
        if (kind := kind_of(cls)) is not None and kind.tag.startswith("pygame."):
            return lambda value: self.remember(value, cls(value))
        if (found := extended(cls)) is not None and found[1].tag.startswith("pygame."):
            return partial(self._extending, found[0])
        return super().plan(cls)

    def copy_array(self, array: Any) -> Any:
        if id(array) in self.targets and not array.dtype.hasobject:
            return self.remember(array, array)  # Its target is filled straight from it.
        made = super().copy_array(array)
        if not array.dtype.hasobject:
            made.flags.writeable = array.flags.writeable
        return made

    def _extending(self, base: Any, value: Any) -> Any:
        made = self.remember(value, base.__new__(type(value)))
        base.__init__(made, value)
        self.copy_attributes(value, made)
        return made

    def _taught(self, value: Any) -> Any:
        encode, decode = CODECS[type(value)]
        data = self.copy_whole(encode(value))
        # On a cycle, copying the data has come round to this value and made it already.
        if id(value) in self.memo:
            return self.memo[id(value)]
        self.self_made.append(made := decode(data))
        return self.remember(value, made)


class Taken(NamedTuple):
    """A copy of a world's state, and what it takes to put it back in the objects it came from."""

    state: State
    components: Components
    origins: list[tuple[Any, Any]]
    """The objects that are in no column, each with its copy."""
    read: list[tuple[Any, Any]]
    """Those that the copying code of a user's class may read, before they have been refilled."""
    attachments: Attachments


class StateCopier(_ValueCopier):
    """Copies one world's state so that it is bound to another world, or to the same one."""

    def __init__(self, source: World, target: World, fixed: dict[tuple[str, str], Any]) -> None:
        super().__init__()
        self._identifiable = Identifiable()
        self._source, self._target = internals(source).store, internals(target).store
        self.rebinds = source is not target
        self.begin(fixed)

    def begin(self, fixed: dict[tuple[str, str], Any]) -> None:
        """Prepare for a state that refers to these `fixed_parts`."""
        self._references = References(self._target.world, in_place=False)
        self._to_revive: set[int] = set()
        theirs = fixed_parts(self._target.world)
        for name, part in fixed.items():
            self.remember(part, theirs.get(name, part))

    def take(self, live: State) -> Taken:
        """Return a copy of a world's own state."""
        columns, parts = ColumnCopier(self), live.contents.object_components
        self._references.known = {}  # The program's own handles may yet be turned into values.
        try:
            components = Components(parts, live.wiring.behaviours, columns)
            state = self._the_rest(live, {}, [])
        except CoveyTypeError:
            self._name_the_holder(parts, live.section(Properties).values)
            raise
        columns.finish()
        memo, identifiable = self.memo, self._identifiable
        origins = [
            (each, memo[id(each)])
            for each in self.originals
            if (identifiable[type(each)] and memo[id(each)] is not each)
            or type(each) is Subscription
        ]
        read = self._inside_the_self_made({id(copy) for _, copy in origins})
        # Such code may have put its own copy in a part of it, so no other can stand for that one.
        usable = read.difference(map(id, self.self_made))
        return Taken(
            state,
            components,
            [pair for pair in origins if id(pair[1]) not in read] if read else origins,
            [pair for pair in origins if id(pair[1]) in usable] if read else [],
            Attachments.of(self._source),
        )

    def give(self, taken: Taken) -> tuple[State, Copies]:
        """Return what `take` gave as a state to be put in, and its new objects by their originals.

        In the same world there are none: the state has the originals, and what refills them.
        """
        self._to_revive = set(map(id, taken.state.handles))
        if not self.rebinds:
            self._references.known = taken.attachments.handles
            are_same = LenientComparer().same
            usable = taken.origins + [pair for pair in taken.read if are_same(*pair)]
            self.targets = {id(copy): each for each, copy in usable if can_refill(each, copy)}
        copies: Copies = {}
        state = self._the_rest(taken.state, *taken.components.make(self, copies))
        if not self.rebinds:
            state.refills, state.attachments = self.refills, taken.attachments
            return state, copies
        for each, copy in taken.origins + taken.read:
            if id(copy) in self.memo:
                copies[id(each)] = each, self.memo[id(copy)]
        return state, copies

    def _inside_the_self_made(self, copies: set[int]) -> set[int]:
        found: set[int] = set()
        level = self.self_made
        while level:
            inside = {id(each): each for each in self._identifiable.inside(level)}
            level = [
                each
                for key, each in inside.items()
                if key not in found and (key in copies or type(each) in (list, tuple, dict, set))
            ]
            found.update(map(id, level))
        return found

    def _name_the_holder(self, *tables: ObjectComponents) -> None:
        world = self._source.world
        copier = StateCopier(world, world, fixed_parts(world))
        for holder, held in chain.from_iterable(map(dict.items, tables)):
            try:
                for value in held.values():
                    copier.copy(value)
            except CoveyTypeError as error:
                label = self._source.label(holder)
                raise CoveyTypeError(f"On {label}: {error}") from error.__cause__

    def _the_rest(
        self, state: State, parts: ObjectComponents, behaviours: list[Behaviour]
    ) -> State:
        return dataclasses.replace(
            state,
            contents=dataclasses.replace(state.contents, object_components=parts),
            resources=list(map(self.copy, state.resources)),
            wiring=Wiring(behaviours, state.wiring.ranks),
            sections={name: self._section(each) for name, each in state.sections.items()},
            handles=list(self._references.handles.values()),
        )

    def _section(self, state: SectionState) -> SectionState:
        if not (state.values or state.arrays or state.rows):
            return state

        def arrays(named: dict[str, Any]) -> dict[str, Any]:
            return {key: array.copy() for key, array in named.items()}

        def records(held: Any) -> Any:
            return list(map(self.copy, held)) if isinstance(held, list) else held.copy()

        for value in state.values.values():  # Its owner reads it before anything is refilled.
            self.targets.pop(id(value), None)
        return SectionState(
            {key: self.copy(value) for key, value in state.values.items()},
            arrays(state.arrays),
            {
                cls: SectionRows(records(r.records), arrays(r.columns))
                for cls, r in state.rows.items()
            },
            state.fixed,
        )

    def plan(self, cls: type) -> Callable[[Any], Any]:
        if (layout := layout_of(cls)) is not None and layout.cls is not cls:
            if is_detached(cls):
                return lambda value: self.remember(value, layout.copy(value))
            return self._part if is_part(cls) else self._handle
        moving = self.rebinds
        if cls is Entity:
            return self._entity if moving else same
        if cls is Query and moving:
            return self._query
        if cls is Spawned and moving:
            return self._spawned
        if cls is Timer and moving:
            return self._timer
        if cls is Subscription and moving:
            return lambda subscription: self.remember(subscription, ended_subscription())
        usual = super().plan(cls)
        if not issubclass(cls, Behaviour):
            return usual

        def with_owner(behaviour: Behaviour) -> Any:
            made = usual(behaviour)
            if (owner := last_owner(behaviour)) is not None:
                set_owner(made, self._entity(owner) if moving else owner)
                if (target := self.targets.get(id(behaviour))) is not None:
                    self.refills.append(partial(set_owner, target, owner))
            return made

        return with_owner

    def attributes(self, cls: type, *, nested: bool) -> Attributes | None:
        owned = nested and issubclass(cls, Behaviour)  # It needs its last owner as well.
        return None if owned else super().attributes(cls, nested=nested)

    def _entity(self, entity: Entity) -> Entity:
        return self._target.entity(entity.id) if entity.world is self._source.world else entity

    def _query(self, query: Query[Any]) -> Query[Any]:
        store, selector, linked = query_parts(query)
        return Query(self._target, selector, linked) if store is self._source else query

    def _spawned(self, spawned: Spawned) -> Spawned:
        store, ids = spawned_parts(spawned)
        return Spawned(self._target, ids) if store is self._source else spawned

    def _timer(self, timer: Timer) -> Timer:
        timers, serial = timer_parts(timer)
        ours = timers is internals(self._source.world).timers
        return Timer(internals(self._target.world).timers, serial) if ours else timer

    def _part(self, part: Any) -> Any:
        whole, path = whole_of(part)
        return self.remember(part, part_of(self._copy(whole), path))

    def _handle(self, handle: Any) -> Any:
        owner = handle_owner(handle)
        if owner is None or not self._source.made(handle):
            return handle
        live = is_live(handle) or id(handle) in self._to_revive
        return self.remember(handle, self._references.handle(handle.__class__, owner, live))


class LenientComparer(Comparer):
    """Takes values that cannot be compared to differ."""

    def same(self, value: Any, copy: Any) -> bool:
        depth = len(self._open)
        try:
            return super().same(value, copy)
        except CoveyTypeError:
            self._close(depth, False)
            return False


@contextmanager
def copier_for(
    source: World, target: World, fixed: dict[tuple[str, str], Any]
) -> Iterator[StateCopier]:
    """Lend a copier. A world keeps its own, as plans cost more than a small world's copies."""
    caches = internals(target).caches if source is target else {}
    taught, copier = caches.pop(StateCopier, ([], None))
    if copier is None or taught != [*CODECS]:
        taught, copier = [*CODECS], StateCopier(source, target, fixed)
    else:
        copier.begin(fixed)
    yield copier
    copier.forget()
    caches[StateCopier] = taught, copier
