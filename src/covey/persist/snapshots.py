"""`snapshot` and `restore`: a world's state kept in memory."""

from __future__ import annotations

import io
from typing import Any

from covey.ecs.storage import snapshot as store_snapshot
from covey.errors import CoveyTypeError
from covey.host.collector import uncollected
from covey.persist.classes import TypeRegistry
from covey.persist.copying import copier_for
from covey.persist.describing import describe
from covey.persist.files import SAVE, read_chunks, reading, write_chunks
from covey.persist.identities import Finder, identify, reunited
from covey.persist.old_files import Converter
from covey.persist.rebuilding import rebuild
from covey.persist.references import fixed_parts
from covey.persist.state import (
    State,
    absent_from,
    check_at_rest,
    journal_of,
    put_in,
    replace,
    resources_of,
    section_states,
    wiring_of,
)
from covey.persist.updates import with_defaults
from covey.systems.clock import Clock
from covey.world import World, internals


def scratch_world(fixed: dict[tuple[str, str], Any]) -> World:
    """Return an empty world that can hold a state which refers to these `fixed_parts`."""
    scratch = World()
    for (kind, _), part in fixed.items():
        if kind == "transient":
            scratch.resources.add(part, transient=True)
    return scratch


class Snapshot:
    """A world's state at one moment, from `snapshot`. It never changes, and has no public parts.

    It pickles as a save does, with its classes by reference, so that a worker can restore it.
    """

    __slots__ = ("__weakref__", "_fixed", "_taken", "_world")

    def __init__(self, world: World, live: State) -> None:
        self._world = world
        self._fixed = fixed_parts(world)
        with copier_for(world, world, self._fixed) as copier:
            self._taken = copier.take(live)

    def _state_for(self, world: World) -> State:
        with uncollected(), copier_for(self._world, world, self._fixed) as copier:
            state, copies = copier.give(self._taken)
            if world is not self._world:
                state.identities = identify(self._world, Finder.in_state(state), copies)
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        # Only a world can be described. None of the user's code runs in this one.
        scratch, file = scratch_world(self._fixed), io.BytesIO()
        state = self._state_for(scratch)
        put_in(scratch, state)
        model = describe(scratch, state.wiring, identities=state.identities)
        write_chunks(file, SAVE, model.chunks())
        return _Pickled, (file.getvalue(), model.classes, repr(self))

    def __copy__(self) -> Snapshot:
        return self

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self

    def __repr__(self) -> str:
        state = self._taken.state
        tick = state.section(Clock).fixed.tick
        return f"<Snapshot of {state.contents.count:,} entities at tick {tick}>"


class _Pickled(Snapshot):
    """A snapshot that has come through pickle, and is bound to no world."""

    __slots__ = ("_classes", "_data", "_label")

    def __init__(self, data: bytes, classes: list[type], label: str) -> None:
        self._data, self._classes, self._label = data, classes, label

    def _state_for(self, world: World) -> State:
        with reading("in a pickled snapshot", SAVE):
            version, chunks = read_chunks(io.BytesIO(self._data), SAVE)
            registry = TypeRegistry(self._classes)
            return rebuild(world, Converter(version, world, registry).save(chunks), registry)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pickled, (self._data, self._classes, self._label)

    def __repr__(self) -> str:
        return self._label


def snapshot(world: World) -> Snapshot:
    """Return a copy of the world's state, for `restore`.

    Costs one copy of the packed bytes, and a deep copy of the object components and resources.
    """
    check_at_rest(world, "snapshot()")
    parts = internals(world)
    with uncollected():
        live = State(
            store_snapshot.copy_out(parts.store),
            resources_of(world),
            wiring_of(parts.store),
            [],
            section_states(world, for_file=False),
            absent_from(world),
        )
        taken = Snapshot(world, live)
    if (journal := journal_of(world)) is not None:
        journal.snapshot_taken(taken)
    return taken


def restore(world: World, snap: Snapshot) -> None:
    """Replace the world's contents with a snapshot's, which may be another world's.

    A snapshot can be restored any number of times. In its own world the values go back into the
    objects that they came from. The exception is a changed object that lies inside a class which
    copies itself by a `codec`, `__deepcopy__` or pickle's methods: the world gets a new one. In
    another world a restore works as `load` does.
    """
    check_at_rest(world, "restore()")
    if not isinstance(snap, Snapshot):
        raise CoveyTypeError(
            f"restore() takes what snapshot() returned, not {snap!r}. For a file, use load()."
        )
    replace(world, lambda: reunited(world, with_defaults(world, snap._state_for(world))), snap)
