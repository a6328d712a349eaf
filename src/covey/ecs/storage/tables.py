"""`Tables`: everything that one world stores about its entities.

The methods here and on `Ids` are the interface of the layers above. Of the attributes, those layers
read only `count`, `size`, `moves`, `seen`, `life_cycles`, `borrowed`, `small` and the places.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable
from operator import itemgetter
from typing import Any, TypeVar
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.classes import SELF, Owned
from covey.ecs.components.packed import layout_of
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.edges import Edge, Op, Outgoing, shape_after
from covey.ecs.storage.handles import Handles
from covey.ecs.storage.ids import Ids
from covey.ecs.storage.ledger import Ledger
from covey.ecs.storage.loans import Loan
from covey.ecs.storage.observers import Holding, Hook, Observer
from covey.ecs.storage.pool import Pool
from covey.ecs.storage.shapes import NOBODY, Picker, Selection, Shape, Shapes
from covey.ecs.storage.side_tables import Dependencies, SideTable
from covey.ecs.storage.slots import SLOT_MASK, Int64s, Slots, Words, flags_of, grown, pack
from covey.ecs.storage.views import ByComponent, Follower, View
from covey.errors import CoveyRuntimeError

V = TypeVar("V", bound=View)


class Tables(Ids):
    __slots__ = (
        "borrowed",
        "has_side_data",
        "live_handles",
        "object_components",
        "outgoing",
        "quick_spawns",
    )

    def __init__(self) -> None:
        super().__init__()
        self.object_components: dict[int, dict[Any, Any]] = {}
        """By id, for just the entities that have object components: SELF, then those by class."""
        self.pools: dict[type, Pool] = {}
        self.live_handles: dict[object, dict[int, Any]] = {}
        """Each pool's handles by id, where `Entity` looks first."""
        self.shapes = Shapes()
        self.seen = self.shapes.seen
        """Every class that an entity has had."""
        self.outgoing: dict[int, Outgoing] = {}
        """By shape's number."""
        self.quick_spawns: dict[tuple[type, ...], Edge] = {}

        self.wasteful: list[Pool] = []
        """Those that may have memory to give back, which one does in each step."""
        self.followers: WeakSet[Follower] = WeakSet()
        self.forgettings = 0
        """How often the edges were forgotten, for what else holds them."""

        self.side_tables: list[SideTable] = []
        self.has_side_data: set[int] = set()
        """The entities that a side table may hold something for, other than links."""
        self.dependencies = Dependencies(self.has_side_data)

        self.views = ByComponent[View](self.shapes)
        self.observers = ByComponent[Observer](self.shapes)
        self.life_cycles: dict[type, Observer] = {}
        """For each class of behaviour that an entity has had."""
        self.changing = 0
        """How many changes are half made, with their hooks running."""
        self.abandoned = False
        """Whether a change gave up with hooks uncalled, as when they recurse without end."""
        self.ledger: Ledger | None = None
        """Made for the first compiled system that has commands."""
        self.borrowed: list[tuple[Any, Bits]] = []
        """The `arrays()` blocks that are open. While there is one, the structure is locked."""

    # One entity

    def entity(self, id: int) -> Any:
        """Return what stands for an id in a program, alive or not."""
        raise NotImplementedError

    def shape(self, id: int) -> Shape:
        """Return an entity's shape, or raise if it is dead."""
        slot = id & SLOT_MASK
        if slot >= self.size or self.id_at[slot] != id:
            self.check_alive(id)
        shape: Shape = self.shapes.table[self.shape_at[slot]]
        return shape

    def shape_in(self, slot: int) -> Shape:
        shape: Shape = self.shapes.table[self.shape_at[slot]]
        return shape

    def component(self, id: int, cls: type) -> Any:
        """Return the component of exactly this class, which the entity has."""
        pool = self.pools.get(cls)
        return self.object_components[id][cls] if pool is None else pool.handles.get(id)

    def objects(self, id: int) -> list[Any]:
        """Return an entity's object components, in the order added."""
        return list(self.object_components[id].values())[1:] if id in self.object_components else []

    def family(self, ids: Iterable[int]) -> list[int]:
        """Return these living entities and all that go with them, in the order of their going."""
        found, seen, dependents = [], set(), self.dependencies.dependents
        work = list(ids)
        while work:
            id = work.pop()
            if id < 0:
                found.append(~id)
            elif id not in seen:
                seen.add(id)
                work.append(~id)
                work += dependents(id)[::-1]
        return found

    def forget_side_data(self, id: int) -> None:
        for table in self.side_tables:
            table.forget(id)
        self.has_side_data.discard(id)

    def is_changing(self) -> bool:
        """Return whether a change or a batch of them is half made, as it is for their hooks."""
        return self.changing > 0 or self.freed is not self.free

    def check_unlocked(self) -> None:
        if self.borrowed:
            raise CoveyRuntimeError(
                f"The world's structure cannot change inside {self.borrowed[-1][0]}.arrays(). "
                "Collect the ids in the block, and make the change after it."
            )

    def check_changeable(self, id: int) -> None:
        if self.borrowed or not self.alive(id):
            self.check_alive(id)
            self.check_unlocked()

    # Many entities

    def matching(self, selector: Picker) -> Words:
        """Return a bit for each place, set where the entity matches. Costs a pass over them all."""
        hits = self._hits(selector)
        alone = np.count_nonzero(hits) == 1  # Comparing takes a tenth of the time of looking up.
        found = (
            self.shape_of == hits.argmax().item()
            if alone
            else hits.take(self.shape_of, mode="clip")
        )
        if self.homes is None:
            return grown(pack(found), len(self.slot_of) >> 6)
        return pack(found.take(self.slot_of, mode="clip")) & self.homes.taken

    def matches(self, selector: Picker, places: Int64s) -> NDArray[np.bool_]:
        """Return, for the entity at each of these places, whether it matches."""
        return self._hits(selector).take(self.shape_of.take(self.slot_of.take(places)))

    def _hits(self, selector: Picker) -> NDArray[np.bool_]:
        hits = np.zeros(len(self.shapes.table), bool)
        hits[self.shapes.hits(selector)] = True
        return hits

    def matching_places(self, selector: Picker) -> Int64s:
        """Return the places that match, in order, without keeping an index."""
        return flags_of(self.matching(selector)).nonzero()[0]

    def matching_ids(self, selector: Picker) -> Int64s:
        return self.ids_at(self.matching_places(selector))

    def bits(self, selector: Selection) -> Bits:
        """Return the bitset of the places that match. Ask again after `moves` has changed."""
        bits = self.views.by_key.get(selector)
        if bits is None:
            key = selector.decisive()
            bits = self.view(key) or self.add_view(key, Bits(self, key, self.matching(key)))
        return bits  # type: ignore[return-value]

    def holders(self) -> Collection[int]:
        """Return the ids of the entities that have an object component."""
        return self.object_components.keys()

    def objects_by_entity(self) -> dict[int, dict[Any, Any]]:
        """Return each holder's object components by class, in dicts that are not to be changed."""
        return self.object_components

    def handles_by_class(self) -> dict[type, dict[int, Any]]:
        """Return the handles that have been made, by class and id."""
        return {cls: pool.handles.by_id.copy() for cls, pool in self.pools.items()}

    def behaviours(self) -> list[Any]:
        """Return every behaviour that is on an entity."""
        classes = self.life_cycles
        every = self.object_components.values() if classes else ()
        return [part for parts in every for cls, part in parts.items() if cls in classes]

    def records(self, cls: type, slots: Slots) -> NDArray[Any]:
        """Return a packed class's records for slots that have it, not to be written or kept."""
        return self.records_at(cls, self.places_of(slots))

    def records_at(self, cls: type, places: Slots) -> NDArray[Any]:
        pool = self.pool(cls)
        return pool.get(pool.locate(places))

    def lend(self, cls: type, bits: Bits, places: Int64s | None) -> Loan:
        """Return a bitset's records, or some of them, to be written until the structure changes."""
        return Loan(self, self.pool(cls), bits, places)

    def handles(self, cls: type) -> Handles:
        return self.pool(cls).handles

    def made(self, handle: Any) -> bool:
        """Return whether a handle is one of this world's."""
        pool = self.pools.get(handle.__class__)
        return pool is not None and pool.handles is handle._covey_handles

    def reader(self, classes: tuple[type, ...]) -> Callable[[int], Any]:
        """Return what gives an id's object component, or with several classes a tuple of them.

        `SELF` stands for the entity.
        """
        parts, getter, first = self.object_components, itemgetter(*classes), classes[0]
        return (lambda id: getter(parts[id])) if classes[1:] else lambda id: parts[id][first]

    def by_shape(self, plan: Callable[[Shape], Callable[[int], Any]]) -> Callable[[int], Any]:
        """Return what reads a place, by giving its id to what `plan` made once for its shape."""
        table, plans = self.shapes.table, dict[Shape, Callable[[int], Any]]()

        def read(place: int) -> Any:
            slot = self.slot_at[place]
            shape = table[self.shape_at[slot]]
            reader = plans.get(shape)
            if reader is None:
                if len(plans) > len(table):  # Some of their shapes were dropped.
                    plans.clear()
                reader = plans[shape] = plan(shape)
            return reader(self.id_at[slot])

        return read

    # Views and observers

    def view(self, key: Hashable) -> Any:
        """Return the view that was added under this key, or None."""
        return self.views.by_key.get(key)

    def add_view(self, key: Hashable, view: V) -> V:
        self.forget_edges()
        self.views.add(key, view)
        return view

    def drop_view(self, key: Hashable) -> None:
        view = self.views.by_key[key]
        self.moves += 1
        self.forget_edges()
        self.views.remove(key)
        view.close()

    def add_follower(self, follower: Follower) -> None:
        """Tell it of every move, for as long as something else holds it."""
        self.followers.add(follower)

    def observer(self, key: Hashable) -> Observer | None:
        return self.observers.by_key.get(key)

    def all_observers(self) -> list[Observer]:
        """Return those of queries, in the order added."""
        return list(self.observers.by_key.values())

    def add_observer(self, key: Hashable, observer: Observer) -> None:
        self.forget_edges()
        self.observers.add(key, observer)

    def drop_observer(self, key: Hashable) -> None:
        self.forget_edges()
        self.observers.remove(key)

    def repair(self) -> None:
        """Forget all that is derived from the tables: they were rewritten, or a change was cut."""
        self.moves += 1
        for outgoing in self.outgoing.values():
            for edge in outgoing.edges.values():
                edge.updates = ()  # So that one in hand can be followed again.
        self.forget_edges()
        for view in self.views.by_key.values():
            view.close()
        self.views.clear()

    # For storage alone

    def pool(self, cls: type) -> Pool:
        """Return the pool of a packed class."""
        pool = self.pools.get(cls)
        if pool is None:
            layout = layout_of(cls)
            assert layout is not None
            pool = self.pools[cls] = Pool(self, layout)
            self.live_handles[cls] = pool.handles.by_id
        return pool

    def life_cycle(self, cls: type[Owned]) -> Observer:
        if cls not in self.life_cycles:
            observer = Observer(Holding(cls), lambda id: (self.object_components[id][cls],))
            observer.enters[Hook(cls._covey_arrive, None)] = None
            observer.exits[Hook(cls._covey_leave, None)] = None
            self.life_cycles[cls] = observer
        return self.life_cycles[cls]

    def edge(self, number: int, op: Op, classes: tuple[type, ...] = ()) -> Edge:
        """Return the edge for a change to exact classes. A spawn is an ADD to NOBODY.

        Follow it at once: the next call here, or any hook, may outdate it.
        """
        known = self.outgoing[number].edges if number in self.outgoing else {}
        edge = known.get((op, classes))
        if edge is None:
            shapes, old = self.shapes, self.shapes.table[number]
            if self.would_drop_shapes(number):
                self.forget_edges()
                shapes.drop_unused(self.shape_of)
            new = shape_after(shapes, old, op, classes)
            replaced = set(classes).intersection(old.classes) if op is Op.ADD else set()
            both = old.classes + new.classes
            views, observers = self.views.concerned(both), self.observers.concerned(both)
            edge = Edge(old, new, replaced, views, observers, self.life_cycle, self.pool)
            self.outgoing.setdefault(number, Outgoing()).edges[op, classes] = edge
            if not edge.observed:
                self._add_inline_edge(old, op, classes, edge)
        return edge

    def would_drop_shapes(self, number: int) -> bool:
        """Return whether a new edge from this shape would first drop those that nobody has."""
        known = len(self.outgoing[number].edges) if number in self.outgoing else 0
        return max(len(self.shapes), known) > self.shapes.limit

    def _add_inline_edge(self, old: Shape, op: Op, classes: tuple[type, ...], edge: Edge) -> None:
        outgoing = self.outgoing[old.number]
        if op is Op.DESPAWN:
            outgoing.despawn = edge
        elif old.number == NOBODY:
            edge.written = tuple((cls, self.pool(cls)) for cls in classes if layout_of(cls))
            self.quick_spawns[(SELF, *classes)] = edge
        elif len(classes) == 1 and (
            op is Op.ADD or (op is Op.REMOVE and classes[0] in old.classes)
        ):
            edge.pool = self.pool(classes[0]) if layout_of(classes[0]) else None
            if edge.pool or (old.has_objects and edge.shape.has_objects):
                (outgoing.adds if op is Op.ADD else outgoing.removes)[classes[0]] = edge

    def forget_edges(self) -> None:
        self.forgettings += 1
        self.quick_spawns.clear()
        self.outgoing.clear()

    def _cover(self, places: int) -> None:
        for pool in self.pools.values():
            pool.cover(places)
        for view in self.views.by_key.values():
            if isinstance(view, Bits):
                view.cover(places)
