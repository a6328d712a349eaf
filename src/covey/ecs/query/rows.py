"""The rows of a query as Python tuples: how one is read, and the index that keeps them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from covey.ecs.components.classes import SELF
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Selector
from covey.ecs.query.stable_list import StableList
from covey.ecs.relations.table import IN
from covey.ecs.storage.shapes import Shape
from covey.ecs.storage.slots import SLOT_MASK, Move, Slots, as_ints
from covey.ecs.storage.views import outdated_loop
from covey.values.hints import Mark

Row = tuple[Any, ...]

MOST_KEPT = 1 << 17
"""A query that needs no object component keeps its rows up to this count, then streams them:
a tuple and handles for each of a million entities would be ten times the size of their data."""


class RowReader:
    """Makes the row of a place that matches: a tuple, or with one term the bare value."""

    __slots__ = ("_selector", "_store", "read")

    def __init__(self, store: Store, selector: Selector) -> None:
        self._store = store
        self._selector = selector
        self.read = store.by_shape(self._plan)

    def arguments(self, id: int) -> Row:
        """Return an entity's row as a tuple, whatever its length."""
        row: Row = self.read(self._store.place_at[id & SLOT_MASK])
        return row if len(self._selector.terms) > 1 else (row,)

    def _plan(self, shape: Shape) -> Callable[[int], Any]:
        chosen = shape.pick(self._selector)
        assert chosen is not None
        if len(chosen) == 1:
            return self._fetcher(chosen[0])
        if shape.has_objects and all(isinstance(c, type) and not layout_of(c) for c in chosen):
            return self._store.reader(tuple(SELF if cls is Entity else cls for cls in chosen))
        fetchers = [self._fetcher(cls) for cls in chosen]
        return lambda id: tuple([fetch(id) for fetch in fetchers])

    def _fetcher(self, chosen: Any) -> Callable[[int], Any]:
        if chosen is None:
            return lambda id: None
        if chosen is Mark.ENTITY_ID:
            return int
        if chosen is Entity:
            return self._store.entity
        if layout_of(chosen):
            return self._store.handles(chosen).get
        return self._store.reader((chosen,))


class QueryRows:
    """The rows that match, by place, kept up to date as changes happen."""

    def __init__(self, store: Store, selector: Selector) -> None:
        self._store = store
        self.selector = selector
        self.list = StableList(RowReader(store, selector).read, store.repair)
        self.list.pending.update(store.matching_places(selector).tolist())
        # Bound straight to the list's own methods: these run at every spawn and despawn.
        self.enter: Callable[[int], None] = self.list.pending.add
        self.exit: Callable[[int], None] = self.list.remove

    def enter_many(self, places: Slots) -> None:
        if not self._gives_up(places):
            self.list.pending.update(as_ints(places))

    def exit_many(self, places: Slots) -> None:
        if not self._gives_up(places):
            for place in as_ints(places):
                self.exit(place)

    def move(self, move: Move) -> None:
        held = self._store.matches(self.selector, move.old)
        self.list.rekey(move.old[held].tolist(), move.new[held].tolist())

    def refresher(self) -> Callable[[int], None]:
        return self.list.remake

    def renew(self) -> None:
        self.list.remake_all()

    def close(self) -> None:
        self.list.close()

    def _gives_up(self, places: Slots) -> bool:
        """Leave a sweeping change unfollowed: the next loop, if one comes, starts afresh."""
        if len(places) < max(1024, len(self.list) // 2) or self.list.in_use():
            return False
        self._store.drop_view((QueryRows, self.selector))
        return True


def loop(store: Store, selector: Selector) -> Iterator[Any]:
    """Begin a loop over the rows that match now."""
    rows: QueryRows | None = store.view((QueryRows, selector))
    if store.count > MOST_KEPT and not selector.needs_objects():
        bits = store.bits(selector)
        if bits.count > MOST_KEPT:
            release(store, selector)
            return map(RowReader(store, selector).read, bits.walk())
    if rows is None:
        rows = store.add_view((QueryRows, selector), QueryRows(store, selector))
    return iter(rows.list)


def release(store: Store, selector: Selector) -> None:
    """Stop keeping these rows up to date, unless a loop is in them. The next one starts afresh."""
    rows: QueryRows | None = store.view((QueryRows, selector))
    if rows is not None and not rows.list.in_use():
        store.drop_view((QueryRows, selector))


def count(store: Store, selector: Selector) -> int:
    """Return how many rows match, from whichever index is kept already."""
    rows: QueryRows | None = store.view((QueryRows, selector))
    return store.bits(selector).count if rows is None else len(rows.list)


Conditions = tuple[tuple[type, int], ...]
"""Relations, each with the id of the target that a row must be linked to."""


def holds(store: Store, selector: Selector, conditions: Conditions, id: int) -> bool:
    """Return whether an id, alive or not, is among the rows."""
    if not store.alive(id) or store.shape_in(id & SLOT_MASK).pick(selector) is None:
        return False
    for cls, target in conditions:
        if not (store.alive(target) and store.links.table(cls, "").find(id, target)):
            return False
    return True


def linked_ids(store: Store, selector: Selector, conditions: Conditions) -> list[int]:
    """Return, by place, the rows that are linked to a target. No index of them is kept."""
    (cls, target), others = conditions[0], conditions[1:]
    sources = store.links.table(cls, "").others(target, IN) if store.alive(target) else []
    sources.sort(key=lambda id: store.place_at[id & SLOT_MASK])
    return [id for id in sources if holds(store, selector, others, id)]


def linked_loop(store: Store, selector: Selector, conditions: Conditions) -> Iterator[Any]:
    read, begun = RowReader(store, selector).read, linked_ids(store, selector, conditions)
    replacements = store.links.replacements

    def walk() -> Iterator[Any]:
        for id in begun:
            if store.links.replacements != replacements:
                raise outdated_loop()
            if holds(store, selector, conditions, id):
                yield read(store.place_at[id & SLOT_MASK])

    return walk()
