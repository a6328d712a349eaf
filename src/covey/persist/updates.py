"""What a world keeps of its own setup through a load: all that the saving program never had.

A file lists what its world once had and has lost. So a resource or an action that today's setup
made, and that the file neither holds nor lists, came with an update.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from covey.ecs.entities.entity import Entity
from covey.ecs.entities.spawning import Spawned
from covey.ecs.query.query import Query, query_parts
from covey.ecs.relations.names import Names
from covey.ecs.resources import entries_of
from covey.persist.classes import name_of
from covey.persist.copying import StateCopier
from covey.persist.identities import reunited
from covey.persist.references import fixed_parts
from covey.persist.state import State, offer_name, sections_of
from covey.systems.timers import Timer, timer_parts
from covey.world import World, internals

_GUESSED = (
    "an entity that the save may not have under that id. Give the entity a name that the save has "
    "too, or set it again on Restored."
)
_ENDED = "a timer that has ended, as timers come from the save alone. Start it again on Restored."
_STALE = "the handle of a component that is gone. Hold the entity, or fetch it again on Restored."


def with_additions(world: World, state: State) -> State:
    """Return a file's state with what an update has added to the world's setup."""
    setup = internals(world).end_setup()
    loaded = {type(each): each for each in state.resources}
    names = set(map(name_of, loaded))
    lacking = [cls for cls in setup if name_of(cls) not in names]
    absent = state.absent
    new = [cls for cls in lacking if name_of(cls) not in (*absent.removed, *absent.unsure)]
    for cls, value in loaded.items():
        for key, entry in setup[cls].entries.items() if cls in setup else ():
            if offer_name((cls, key)) not in absent.removed:
                entries_of(value).setdefault(key, list(entry))
    sections = {
        name: section
        for name, owner in sections_of(world).items()
        if (section := owner.with_additions(state.sections.get(name))) is not None
    }
    state = dataclasses.replace(state, sections=sections)
    if new:
        copier = _SetupCopier(world, state)
        state.resources = [*state.resources, *map(copier.resource, new)]
        copier.warn()
    return reunited(world, with_defaults(world, state), new)


def with_defaults(world: World, state: State) -> State:
    """Give a state today's resources for those that it is unsure of, to be added when needed."""
    setup = internals(world).end_setup()
    unsure = state.absent.unsure

    def default(cls: type) -> Callable[[], Any]:
        def make() -> Any:
            copier = _SetupCopier(world, None)
            made = copier.resource(cls)
            copier.warn()
            return made

        return make

    state.defaults = {cls: default(cls) for cls in setup if name_of(cls) in unsure}
    return state


class _SetupCopier(StateCopier):
    """Copies setup's resources into a state, or with none into the world as it stands."""

    def __init__(self, world: World, state: State | None) -> None:
        super().__init__(world, world, fixed_parts(world))
        table, store = internals(world).resources, internals(world).store
        self._setup, self._names = internals(world).end_setup(), table.names_at_setup
        self._resource: type = object
        self._doubts: dict[tuple[type, str], None] = {}
        present: Iterable[Any] = state.resources if state else table.values.values()
        for each in present:
            if type(each) in self._setup:
                self.remember(self._setup[type(each)].original, each)
        named = (state.section(Names).fixed or {}) if state else store.names.by_id
        self._ids = {name: id for id, name in named.items()}

    def resource(self, cls: type) -> Any:
        self._resource, kept = cls, self._setup[cls]
        if id(kept.original) in self.memo:  # Another resource has referred to it.
            return self.memo[id(kept.original)]
        return self.remember(kept.original, self.copy(kept.value))

    def plan(self, cls: type) -> Callable[[Any], Any]:
        # What goes by number would otherwise stand for whatever has that number in the save.
        own: dict[type, Callable[[Any], Any]] = {
            Entity: self._entity,
            Query: self._query,
            Spawned: self._spawned,
            Timer: self._timer,
        }
        return own.get(cls) or super().plan(cls)

    def _entity(self, entity: Entity) -> Entity:
        id = self._by_name(entity.id)
        return entity if id == entity.id else self._target.entity(id)

    def _query(self, query: Query[Any]) -> Query[Any]:
        store, selector, linked = query_parts(query)
        targets = tuple((cls, self._by_name(id)) for cls, id in linked)
        return query if targets == linked else Query(store, selector, targets)

    def _spawned(self, spawned: Spawned) -> Spawned:
        return Spawned(self._target, np.array([self._by_name(e.id) for e in spawned], np.int64))

    def _timer(self, timer: Timer) -> Timer:
        self._doubts[self._resource, _ENDED] = None
        return Timer(timer_parts(timer)[0], 0)  # No timer has this number.

    def _handle(self, handle: Any) -> Any:
        self._doubts[self._resource, _STALE] = None
        return super()._handle(handle)

    def _by_name(self, id: int) -> int:
        if (found := self._ids.get(self._names.get(id))) is None:
            self._doubts[self._resource, _GUESSED] = None
        return found or id

    def warn(self) -> None:
        for cls, doubt in self._doubts:
            warnings.warn(
                f"The save has no {cls.__name__}, so it comes from setup, and holds {doubt}",
                stacklevel=2,
            )
