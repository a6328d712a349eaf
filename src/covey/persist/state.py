"""All the state of a world, and the one way in which a load, restore or replay puts it in."""

from __future__ import annotations

import dataclasses
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from covey.behaviours.behaviour import Behaviour, bind, bind_order
from covey.core.components.classes import owner_of
from covey.core.entities.store import Store
from covey.core.errors import CoveyRuntimeError, Failures
from covey.core.query import hooks
from covey.core.storage import snapshot as store_snapshot
from covey.core.storage.snapshot import StoreSnapshot
from covey.systems.clock import Clock
from covey.systems.schedule import States
from covey.world import World, internals


@dataclass(frozen=True)
class Restored:
    """Emitted on the world after a load or restore, when every `on_bind` has run."""


class Wiring(NamedTuple):
    """What it takes for handlers to be called in the same order after `on_bind` has run again."""

    behaviours: list[Behaviour]
    """In the order bound."""
    places: dict[int, list[int]]
    """By entity, or 0 for the world: see `Listeners.places`."""


@dataclass
class State:
    contents: StoreSnapshot
    resources: list[Any]
    seed: int
    systems: States
    clock: Clock
    random: tuple[Any, ...]
    wiring: Wiring
    handles: list[Any]
    """Held in fields, and to come alive with the contents."""


class Journal:
    """A recording or a replay under way, which has a say in the world's loads and saves."""

    def step_begins(self, dt: float) -> None:
        pass

    def step_ends(self) -> None:
        pass

    def replace(self, produce: Callable[[], State], snapshot: object | None) -> None:
        """Carry out a restore of `snapshot`, or a load if that is None."""
        raise NotImplementedError

    def snapshot_taken(self, snapshot: object) -> None:
        pass

    def allows_saving(self) -> bool:
        return True


def journal_of(world: World) -> Journal | None:
    return next((each for each in internals(world).observers if isinstance(each, Journal)), None)


def check_at_rest(world: World, call: str) -> None:
    """Refuse a call unless the world is between steps, with no change half made."""
    state = internals(world)
    state.check_at_rest(call)
    store = state.store
    observers = (*store.observers.values(), *store.life_cycles.values())
    if store.hooks_running or store.freed is not store.free or any(w.enqueued for w in observers):
        raise CoveyRuntimeError(
            f"{call} cannot run inside a query hook, on_start or on_stop, while a change is half "
            "made. Call it once that change has returned; inside a step, use world.after_step."
        )


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector, which would walk the new objects again and again for nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def resources_of(world: World) -> list[Any]:
    table = internals(world).resources
    return [value for cls, value in table.values.items() if cls not in table.transient]


def wiring_of(store: Store) -> Wiring:
    behaviours = sorted(store_snapshot.owned(store), key=bind_order)
    listeners = {0: store.bus.listeners, **store.bus.by_entity} if behaviours else {}
    places = {id: each.places() for id, each in listeners.items()}
    return Wiring(behaviours, {id: places[id] for id in sorted(places) if any(places[id])})


def replace(world: World, produce: Callable[[], State], snapshot: object | None = None) -> None:
    """Load or restore. If `produce` raises, nothing has changed."""
    journal = journal_of(world)
    if journal is None:
        wake(world, put_in(world, produce()))
    else:
        journal.replace(produce, snapshot)


def put_in(world: World, state: State) -> State:
    """Make this the world's state, and return it. Calls none of the user's code; `wake` does."""
    parts = internals(world)
    with uncollected():
        store_snapshot.replace(parts.store, state.contents)
    for handle in state.handles:
        parts.store.pool(handle.__class__).handles.revive(handle)

    table = parts.resources
    merged = [(type(each), each) for each in state.resources if type(each) not in table.transient]
    for place, (cls, value) in enumerate(table.values.items()):
        if cls in table.transient:
            merged.insert(place, (cls, value))
    table.values.clear()
    table.values.update(merged)

    parts.schedule.set_states(state.seed, state.systems)
    for field in dataclasses.fields(Clock):
        setattr(parts.clock, field.name, getattr(state.clock, field.name))
    world.random.setstate(state.random)
    return state


def wake(world: World, state: State, *, announce: bool = True) -> None:
    """Refill indexes, bind behaviours and emit `Restored`. If one raises, the rest still run."""
    store, failures = internals(world).store, Failures()
    bus = store.bus
    bus.depth += 1  # What these emit follows from the load, and is not input to be recorded.
    try:
        hooks.replay_rows(store, hooks.resettable(store), failures)
        for behaviour in state.wiring.behaviours:
            if owner_of(behaviour) is not None:
                failures.call(bind, behaviour)
        for id, places in state.wiring.places.items():
            if (listeners := bus.by_entity.get(id) if id else bus.listeners) is not None:
                listeners.arrange(places)
        if announce:
            failures.call(world.emit, Restored())
    finally:
        bus.depth -= 1
    failures.propagate()
