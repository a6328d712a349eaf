"""Taking a world in play over to an edited program.

This is a load, but for the values that the edit has changed. Three states tell which those are:
`first`, as the old setup left it; `played`, as it is now; and `fresh`, as the new setup leaves it.
A value comes from `fresh` where that differs from `first`, and `played` does not.
"""

from __future__ import annotations

import gc
import io
from contextlib import suppress
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from covey.ecs.components.fields.numbers import IdField
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.held import Identifiable
from covey.ecs.events.signals import Signal
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.relations.names import Names
from covey.ecs.storage.slots import SLOT_MASK, Int64s, as_array
from covey.ecs.storage.snapshot import BySlot, StoreSnapshot
from covey.errors import FormatError
from covey.persist.classes import TypeRegistry, Types
from covey.persist.copying import LenientComparer
from covey.persist.files import SAVE, read_chunks
from covey.persist.identities import constant_finder
from covey.persist.rebuilding import rebuild
from covey.persist.saves import save
from covey.persist.state import Path, State, put_in_and_wake, resources_of
from covey.persist.updates import with_additions
from covey.values.attributes import attributes_of
from covey.values.refilling import is_hashed_by_value
from covey.world import World, internals

_MISSING = object()
_LEAVES = (type, Enum, FunctionType, ModuleType)


class Start(NamedTuple):
    """What a setup made."""

    saved: bytes
    has_same_ids: bool = True
    """Whether its ids are those that its entities have in play."""


def as_saved(world: World) -> bytes:
    save(world, file := io.BytesIO())
    return file.getvalue()


def carry_over(old: bytes, start: Start | None, world: World, types: Types) -> Start:
    """Put the saved state of an `old` world into one that is fresh from the edited setup.

    `start` is what the old setup made, if that is known. Returns the same for the new one.
    """
    registry = TypeRegistry(types, drops_fields=True)

    def read(saved: bytes) -> State:
        return rebuild(world, read_chunks(io.BytesIO(saved), SAVE)[1], registry)

    saved, played, first, fresh = as_saved(world), read(old), None, None
    with suppress(FormatError):  # Play may be rid of a class that has gone since.
        first, fresh = (read(start.saved), read(saved)) if start else (None, None)
    tuner, same_ids = _Tuner(world, first, played), False
    tuner.tune_constants()
    if start and first and fresh:
        same_ids = start.has_same_ids and _are_alike(first.contents, fresh.contents)
        ids = _matched(first, played, fresh, same_ids)
        tuner.tune_objects(first, ids)
        _tune_records([each.contents for each in (first, played, fresh)], ids, same_ids)
    put_in_and_wake(world, with_additions(world, played))
    return Start(saved, same_ids)


def _are_alike(first: StoreSnapshot, fresh: StoreSnapshot) -> bool:
    """Return whether two setups made the same entities, give or take components."""
    if not np.array_equal(first.ids, fresh.ids):
        return False
    pairs = np.unique(first.shape_of.astype(np.int64) << 32 | fresh.shape_of).tolist()
    both = (
        ({*first.shapes[n >> 32].classes}, {*fresh.shapes[n & SLOT_MASK].classes}) for n in pairs
    )
    return all(old <= new or new <= old for old, new in both)


def _matched(first: State, played: State, fresh: State, same_ids: bool) -> Int64s:
    """Return a row for each state, with the ids that it has for the entities of all three."""
    if same_ids:
        ids = first.contents.ids[: len(played.contents.ids)]
        return np.tile(ids[(ids > 0) & (ids == played.contents.ids[: len(ids)])], (3, 1))
    names = (each.section(Names).fixed or {} for each in (first, played, fresh))
    by_name = [{name: id for id, name in each.items()} for each in names]
    shared = [name for name in by_name[0] if name in by_name[1] and name in by_name[2]]
    return np.array([[each[name] for name in shared] for each in by_name], np.int64)


def _tune_records(contents: list[StoreSnapshot], ids: Int64s, same_ids: bool) -> None:
    for cls in contents[1].pools:
        pools = [pool for each in contents if isinstance(pool := each.pools.get(cls), BySlot)]
        if len(pools) < len(contents) or (layout := layout_of(cls)) is None:
            continue
        rows = np.empty_like(ids)
        for n, pool in enumerate(pools):
            row_of = np.full(len(contents[n].ids), -1)
            row_of[as_array(pool.slots)] = np.arange(len(pool.data))
            rows[n] = row_of[ids[n] & SLOT_MASK]
        rows = rows[:, (rows >= 0).all(axis=0)]
        contents[1].pools[cls] = pools[1] = pools[1]._replace(data=pools[1].data.copy())
        for leaf in layout.leaves:
            if same_ids or not isinstance(leaf.field, IdField):
                columns = [layout.flattened(pool.data)[leaf.name] for pool in pools]
                first, played, fresh = map(np.take, columns, rows)
                columns[1][rows[1]] = np.where(played == first, fresh, played)


class _Tuner:
    """Edits the objects of `played`. Those of `fresh` are the new world's own."""

    def __init__(self, world: World, first: State | None, played: State) -> None:
        assert played.identities is not None
        self._world, self._played, self._identities = world, played, played.identities
        self._first_constants = dict(
            first.identities.constants if first and first.identities else ()
        )
        constants = (*self._first_constants.items(), *played.identities.constants)
        self._paths = {id(each): path for path, each in constants}
        self._constant_at = constant_finder(played.identities.classes)
        self._are_same, self._identifiable = LenientComparer().same, Identifiable()
        self._entered: set[int] = set()

    def tune_constants(self) -> None:
        """A constant keeps saved values only if setup made it state, and play has changed it."""
        tuned: set[Path] = set()
        for path, played in self._identities.constants:
            first, fresh = self._first_constants.get(path, played), self._constant_at(path)
            is_frozen = attributes_of(type(played)).is_frozen
            if (is_frozen or self._are_same(first, played)) and self._is_data(fresh):
                tuned.add(path)
            else:
                self._tune_parts(first, played, fresh)
        self._played.identities = self._identities._replace(tuned=tuned)

    def tune_objects(self, first: State, ids: Int64s) -> None:
        resources = first.resources, self._played.resources, resources_of(self._world)
        by_class = [{type(each): each for each in some} for some in resources]
        self._tune_shared(*by_class)
        self._played.resources = list(by_class[1].values())
        holders = first.contents.object_components, self._played.contents.object_components
        fresh = internals(self._world).store.objects_by_entity()
        for a, b, c in ids[:, np.isin(ids[0], list(holders[0]))].T.tolist():
            self._tune_shared(holders[0][a], holders[1].get(b, {}), fresh.get(c, {}))

    def _tune_shared(self, first: dict[Any, Any], played: Any, fresh: dict[Any, Any]) -> None:
        for key in [key for key in played if key in first and key in fresh]:
            played[key] = self._tuned(first[key], played[key], fresh[key])

    def _tuned(self, first: Any, played: Any, fresh: Any) -> Any:
        """Return `played`, or what takes its place."""
        path, now = self._paths.get(id(first)), self._paths.get(id(played))
        if path or now:  # A constant is tuned by itself: here, setup may have chosen another.
            is_taken = path and path == now and self._constant_at(path) is not fresh
        else:
            is_done = self._are_same(first, fresh) or self._tune_parts(first, played, fresh)
            is_taken = not is_done and self._are_same(first, played)
        return fresh if is_taken and self._is_data(fresh) else played

    def _tune_parts(self, first: Any, played: Any, fresh: Any) -> bool:
        """Tune each attribute or item by itself, if that can be done."""
        cls, three = type(played), (first, played, fresh)
        attributes = attributes_of(cls)
        is_table = cls is dict or (attributes.is_pure and not is_hashed_by_value(cls))
        if not (is_table and self._identifiable[cls] and type(first) is cls is type(fresh)):
            return False
        if cls is dict and not all(isinstance(k, str | int | Enum) for it in three for k in it):
            return False
        if id(played) not in self._entered:
            self._entered.add(id(played))
            was, parts, wanted = three if cls is dict else map(attributes.state, three)
            for key in dict.fromkeys([*was, *wanted]):
                old = parts.get(key, _MISSING)
                new = self._tuned(was.get(key, _MISSING), old, wanted.get(key, _MISSING))
                if cls is dict and new is _MISSING:
                    parts.pop(key, None)
                elif cls is dict:
                    parts[key] = new
                elif new is not old and new is not _MISSING:
                    attributes.store(played, key, new)
        return True

    def _is_data(self, value: Any) -> bool:
        """Return whether it is free of entities, timers and the like, which mean others in play."""
        parts = internals(self._world)
        bound = {id(self._world), id(parts.store), id(parts.timers)}
        seen: set[int] = set()
        level = [value]
        while level := [it for it in level if id(it) not in seen and not isinstance(it, _LEAVES)]:
            seen.update(map(id, level))
            if bound & seen or any(isinstance(it, Signal | Subscription) for it in level):
                return False
            level = gc.get_referents(*level)
        return True
