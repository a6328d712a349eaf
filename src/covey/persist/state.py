"""All the state of a world, and the one way in which a load, restore or replay puts it in."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from covey.behaviours.behaviour import Behaviour, bind_again, bind_order
from covey.ecs.entities.held import Attachments, Held
from covey.ecs.entities.store import Store
from covey.ecs.events.subscriptions import end_subscriptions
from covey.ecs.query import hooks
from covey.ecs.resources import Offer, entries_of
from covey.ecs.storage import snapshot as store_snapshot
from covey.ecs.storage.atomic import carry_out
from covey.ecs.storage.sections import Section, SectionState
from covey.ecs.storage.snapshot import StoreSnapshot
from covey.errors import CoveyRuntimeError, Failures
from covey.host.collector import uncollected
from covey.persist.arrays import View
from covey.persist.classes import name_of
from covey.world import World, internals


@dataclass(frozen=True)
class Restored:
    """Emitted on the world after a load or restore, when every `on_bind` has run."""


class Wiring(NamedTuple):
    """What it takes for handlers to be called in the same order after `on_bind` has run again."""

    behaviours: list[Behaviour]
    """In the order bound."""
    ranks: dict[int, list[int]]
    """By entity, or 0 for the world: see `Listeners.ranks`."""


class Absent(NamedTuple):
    """The resources and actions that a world is known to lack, by name: see `updates`."""

    removed: list[str]
    unsure: list[str]


Path = tuple[str, ...]


class Identities(NamedTuple):
    """Which of the program's objects the new objects of a state stand for: see `identities`."""

    constants: list[tuple[Path, Any]]
    moved: list[tuple[Path, Any]] | None
    """The objects of setup that are not at their location, or None for one that has left the state.
    The list is None if that is not known."""
    views: list[list[View]]
    classes: set[type]
    """Those that the state holds."""
    own: Sequence[Held] = ()
    """What the program held when it made this save, if that was lately and with this world."""
    tuned: Collection[Path] = ()
    """The constants that keep the values that the program gives them, as in a reload."""


@dataclass
class State:
    contents: StoreSnapshot
    resources: list[Any]
    wiring: Wiring
    handles: list[Any]
    """Held in fields, and to come alive with the contents."""
    sections: dict[str, SectionState]
    absent: Absent
    defaults: dict[type, Callable[[], Any]] = dataclasses.field(default_factory=dict)
    identities: Identities | None = None
    """None if the program's own objects are in the state already."""
    refills: list[Callable[[], object]] = dataclasses.field(default_factory=list)
    """What gives those objects their contents."""
    attachments: Attachments | None = None
    """Those of the moment of a snapshot, if it is of this world."""

    def section(self, owner: type[Section]) -> SectionState:
        """Return a section's state, which is empty if it is unused."""
        return self.sections.get(owner.section) or SectionState()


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
    if state.store.is_changing():
        raise CoveyRuntimeError(
            f"{call} cannot run inside a query hook, on_start or on_stop, while a change is half "
            "made. Call it once that change has returned; inside a step, use world.after_step."
        )


def resources_of(world: World) -> list[Any]:
    table = internals(world).resources
    return [value for cls, value in table.values.items() if cls not in table.transient]


def offer_name(offer: Offer) -> str:
    if isinstance(offer, tuple):
        return f"{name_of(offer[0])}/{offer[1]}"
    return offer if isinstance(offer, str) else name_of(offer)


def absent_from(world: World) -> Absent:
    table = internals(world).resources
    offered = set(map(offer_name, table.offered))
    entries = [(cls, key) for cls, value in table.values.items() for key in entries_of(value)]
    present = (*map(name_of, table.values), *map(offer_name, entries))
    return Absent(sorted(offered.difference(present)), sorted({*table.unsure} - offered))


def sections_of(world: World) -> dict[str, Section]:
    return {each.section: each for each in internals(world).store.sections}


def section_states(world: World, *, for_file: bool = True) -> dict[str, SectionState]:
    """Return the state of each section that is in use."""
    states = {
        name: owner.section_state() if for_file else owner.snapshot_state()
        for name, owner in sections_of(world).items()
    }
    return {name: state for name, state in states.items() if state is not None}


def wiring_of(store: Store) -> Wiring:
    behaviours = sorted(store.behaviours(), key=bind_order)
    listeners = {0: store.bus.listeners, **store.bus.by_entity} if behaviours else {}
    ranks = {id: each.ranks() for id, each in listeners.items()}
    return Wiring(behaviours, {id: ranks[id] for id in sorted(ranks) if any(ranks[id])})


def replace(world: World, produce: Callable[[], State], snapshot: object | None = None) -> None:
    """Load or restore. If `produce` raises, nothing has changed."""
    journal, earlier = journal_of(world), internals(world).waking
    try:
        if journal is None:
            put_in_and_wake(world, produce())
        else:
            journal.replace(produce, snapshot)
    except BaseException:
        if internals(world).waking is not earlier:  # The new state is in: bind its behaviours.
            wake(world)
        raise


def put_in(world: World, state: State, *, announce: bool = True) -> None:
    """Make this the world's state, whole or not at all. Calls no user's code: `wake` does."""
    parts = internals(world)
    store, table = parts.store, parts.resources
    with uncollected():
        commit = store_snapshot.prepare(store, state.contents)
        sections = [
            owner.prepare_section(state.sections.get(name))
            for name, owner in sections_of(world).items()
        ]
    departing = store.behaviours()
    merged = [(type(each), each) for each in state.resources if type(each) not in table.transient]
    for place, (cls, value) in enumerate(table.values.items()):
        if cls in table.transient:
            merged.insert(place, (cls, value))
    removed, unsure = state.absent
    offered: set[Offer] = {*removed, *map(type, state.resources)}
    for cls, kept in internals(world).end_setup().items():
        if name_of(cls) not in unsure:
            offered.update((cls, *((cls, key) for key in kept.entries)))
    calls = _calls_after(world, state, announce)
    attachments = Attachments.of(store), state.attachments or parts.attachments
    staying = set(map(id, state.wiring.behaviours))

    def refill() -> None:
        for step in state.refills:
            step()

    def commit_the_rest() -> None:
        for behaviour in departing:
            end_subscriptions(behaviour, rebinding=id(behaviour) in staying)
        for handle in state.handles:
            store.handles(handle.__class__).revive(handle)
        for each in attachments:
            each.resume_handlers(store)
        # At a restore, the handles that were live then go before any made since.
        for each in reversed(attachments) if state.attachments else attachments:
            each.revive_handles(store)
        table.values.clear()
        table.values.update(merged)
        table.offered, table.unsure, table.defaults = offered, unsure, state.defaults
        parts.waking = calls

    carry_out(store, (refill, commit, *sections, commit_the_rest))


def _calls_after(world: World, state: State, announce: bool) -> deque[Callable[[], object]]:
    store = internals(world).store

    def arrange() -> None:
        for id, ranks in state.wiring.ranks.items():
            if (
                listeners := store.bus.by_entity.get(id) if id else store.bus.listeners
            ) is not None:
                listeners.arrange(ranks)

    calls: deque[Callable[[], object]] = deque()
    calls += [partial(hooks.replay_rows, store, *each) for each in hooks.resettable(store)]
    calls += bind_again(state.wiring.behaviours)
    calls.append(arrange)
    if announce:
        calls.append(partial(world.emit, Restored()))
    return calls


def put_in_and_wake(world: World, state: State, *, announce: bool = True) -> None:
    put_in(world, state, announce=announce)
    wake(world)


def wake(world: World) -> None:
    """Refill indexes, bind behaviours and emit `Restored`. If one raises, the rest still run."""
    parts, failures = internals(world), Failures()
    calls = parts.waking

    def call_each() -> None:
        while calls:
            failures.call(calls.popleft())

    # What these emit follows from the load, and is not input to be recorded.
    parts.store.bus.inside(call_each)
    failures.propagate()
