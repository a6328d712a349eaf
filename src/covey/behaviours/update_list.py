"""The behaviours that have one life-cycle method, kept in the order to call them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from covey.behaviours.behaviour import Behaviour
from covey.ecs.components.classes import last_owner
from covey.ecs.entities.store import Store
from covey.ecs.query.stable_list import StableList
from covey.ecs.storage.shapes import Pick, Shape
from covey.ecs.storage.slots import Move, Slots, as_ints
from covey.host.stopwatch import Stopwatch

_ORDER_BITS = 32
"""A key is the slot, then the behaviour's order on its entity in this many bits."""


class Defining(NamedTuple):
    """Picks an entity's behaviours that override a method, then those of them that are off."""

    method: str

    def pick(self, shape: Shape) -> Pick | None:
        default = getattr(Behaviour, self.method)
        found = [c for c in shape.find(Behaviour) if getattr(c, self.method) is not default]
        return (*found, shape.off.intersection(found)) if found else None

    def needed(self) -> tuple[type, ...]:
        return (Behaviour,)


class _Member(NamedTuple):
    key: int
    running: Behaviour | None


class UpdateList:
    """Bound methods, by slot and then in the order added: a loop over them is a plain list loop."""

    def __init__(self, store: Store, selector: Defining) -> None:
        self._store = store
        self.selector = selector
        self._members: dict[int, dict[type, _Member]] = {}
        running: dict[int, Behaviour] = {}
        self._running = running
        # Bound late and all at once, the methods lie together in memory.
        self.methods = StableList(lambda key: getattr(running[key], selector.method), store.repair)
        self.enter_many(store.matching_places(selector))

    def enter(self, place: int) -> None:
        self._update(self._store.slot_at[place])

    def _update(self, slot: int) -> None:
        """Bring one entity's members up to date. Those that are unchanged keep their place."""
        store = self._store
        chosen: Pick = store.shape_in(slot).pick(self.selector) or ((),)
        *classes, off = chosen
        id = store.id_in(slot)
        old = self._members.pop(slot, {})
        new: dict[type, _Member] = {}
        last = max((member.key for member in old.values()), default=slot << _ORDER_BITS)
        for cls in classes:
            last += cls not in old
            new[cls] = _Member(
                old[cls].key if cls in old else last,
                None if cls in off else store.component(id, cls),
            )
        for cls, (key, running) in old.items():
            if running is not None and (cls not in new or new[cls].running is not running):
                self.methods.remove(key)
                del self._running[key]
        for key, running in new.values():
            if running is not None and key not in self._running:
                self._running[key] = running
                self.methods.pending.add(key)
        if new:
            self._members[slot] = new

    exit = enter

    def enter_many(self, places: Slots) -> None:
        for place in as_ints(places):
            self.enter(place)

    exit_many = enter_many

    def move(self, move: Move) -> None:
        pass

    def refresher(self) -> Callable[[int], None]:
        return self.enter

    def renew(self) -> None:
        slots = list(self._members)
        self.methods.close()
        self._members.clear()
        self._running.clear()
        for slot in slots:
            self._update(slot)

    def close(self) -> None:
        self.methods.close()


UPDATE, RENDER = Defining("on_update"), Defining("on_render")


def call_each(store: Store, which: Defining, argument: object, stopwatch: Stopwatch | None) -> None:
    """Call one life-cycle method of every behaviour that has it and is switched on."""
    found: UpdateList | None = store.view(which)
    if found is None:
        found = store.add_view(which, UpdateList(store, which))
    methods = found.methods
    for method in methods if stopwatch is None else stopwatch.by_class(methods, which.method):
        try:
            method(argument)
        except BaseException as error:
            behaviour = getattr(method, "__self__", None)
            if isinstance(behaviour, Behaviour):
                name = type(behaviour).__name__
                error.add_note(f"In {name}.{which.method} of {last_owner(behaviour)}.")
            raise
