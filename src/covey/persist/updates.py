"""What a world keeps of its own setup through a load: all that the saving program never had.

A file lists what its world once had and has lost. So a resource or an action that today's setup
made, and that the file neither holds nor lists, came with an update. Format 1 has no such list.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from covey.core.entities.entity import Entity
from covey.core.relations.names import Names
from covey.core.resources import entries_of
from covey.persist.classes import name_of
from covey.persist.copying import StateCopier
from covey.persist.references import fixed_parts
from covey.persist.state import Absent, State, offer_name, sections_of
from covey.world import World, internals


def with_additions(world: World, state: State, *, actions: bool = True) -> State:
    """Return a file's state with what an update has added to the world's setup."""
    setup = internals(world).end_setup()
    loaded = {type(each): each for each in state.resources}
    names = set(map(name_of, loaded))
    lacking = [cls for cls in setup if name_of(cls) not in names]
    absent = state.absent or Absent([], sorted(map(name_of, lacking)))
    new = [cls for cls in lacking if name_of(cls) not in (*absent.removed, *absent.unsure)]
    for cls, value in loaded.items() if actions else ():
        for key, entry in setup[cls].entries.items() if cls in setup else ():
            if offer_name((cls, key)) not in absent.removed:
                entries_of(value).setdefault(key, list(entry))
    sections = {
        name: section
        for name, owner in sections_of(world).items()
        if (section := owner.with_additions(state.sections.get(name))) is not None
    }
    state = dataclasses.replace(state, absent=absent, sections=sections)
    if new:
        copier = _SetupCopier(world, state)
        state.resources = [*state.resources, *map(copier.resource, new)]
        copier.warn()
    return with_spares(world, state)


def with_spares(world: World, state: State) -> State:
    """Give a state today's resources for those that it is unsure of, to be added when needed."""
    setup = internals(world).end_setup()
    unsure = state.absent.unsure if state.absent else ()

    def spare(cls: type) -> Callable[[], Any]:
        def make() -> Any:
            copier = _SetupCopier(world, None)
            made = copier.resource(cls)
            copier.warn()
            return made

        return make

    state.spares = {cls: spare(cls) for cls in setup if name_of(cls) in unsure}
    return state


class _SetupCopier(StateCopier):
    """Copies setup's resources into a state, or with none into the world as it stands."""

    def __init__(self, world: World, state: State | None) -> None:
        super().__init__(world, world, fixed_parts(world))
        table, store = internals(world).resources, internals(world).store
        self._setup, self._names = internals(world).end_setup(), table.names_at_setup
        self._resource: type = object
        self._guessed: dict[type, None] = {}
        present: Iterable[Any] = state.resources if state else table.values.values()
        for each in present:
            if type(each) in self._setup:
                self.remember(self._setup[type(each)].original, each)
        named = state.contents.side_tables[Names.key] if state else store.names.by_id
        self._ids = {name: id for id, name in named.items()}

    def resource(self, cls: type) -> Any:
        self._resource, kept = cls, self._setup[cls]
        if id(kept.original) in self.memo:  # Another resource has referred to it.
            return self.memo[id(kept.original)]
        return self.remember(kept.original, self.copy(kept.value))

    def plan(self, cls: type) -> Callable[[Any], Any]:
        return self._by_name if cls is Entity else super().plan(cls)

    def _by_name(self, entity: Entity) -> Entity:
        if (id := self._ids.get(self._names.get(entity.id))) is not None:
            return self._target.entity(id)
        self._guessed[self._resource] = None
        return entity

    def warn(self) -> None:
        for cls in self._guessed:
            warnings.warn(
                f"The save has no {cls.__name__}, so it comes from setup, and holds an entity that "
                "the save may not have under that id. Give the entity a name that the save has "
                "too, or set it again on Restored.",
                stacklevel=2,
            )
