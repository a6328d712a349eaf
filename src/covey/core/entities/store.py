"""The tables behind one world: ids, components, indexes and hooks."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from covey.core.components.classes import SELF, Owned
from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.errors import CoveyRuntimeError, CoveyValueError, DeadEntityError
from covey.core.events.bus import Bus
from covey.core.query.hooks import Observer, life_cycle_observer
from covey.core.query.selector import Selector
from covey.core.relations.hierarchy import Tree
from covey.core.storage.bits import Bits
from covey.core.storage.pool import Pool
from covey.core.storage.shapes import Picker, Shape, Shapes, View
from covey.core.storage.slots import MAX_SLOTS, SLOT_MASK, WORD, cells, grown

if TYPE_CHECKING:
    from covey.core.entities.properties import Property
    from covey.world import World

V = TypeVar("V", bound=View)


class Store:
    """What the layers above read and, through `changes` and `bulk`, write."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.ids: NDArray[np.int64] = np.zeros(WORD, np.int64)
        """By slot: the id of the entity that lives there, or 0. Its length never shrinks."""
        self.ids[0] = -1  # So that id 0 is not found alive in slot 0.
        self.shape_of: NDArray[np.int32] = np.zeros(WORD, np.int32)
        self.id_at, self.shape_at = cells(self.ids), cells(self.shape_of)
        self.size = 1
        """Slots from here up have never been used."""
        self.count = 0
        self.free = array("q")
        """The next id of each free slot. Spawning takes from the end."""
        self.freed = self.free
        """Where despawning puts those ids: `free` itself, except while `deferred_free`."""
        self.moves = 0
        """Changes whenever an array that compiled code points into is moved or outdated."""

        self.parts: dict[int, dict[Any, Any]] = {}
        """By id, for just the entities that have object components: SELF, then those by class."""
        self.pools: dict[type, Pool] = {}
        self.seen: set[type] = set()
        """Every class that an entity has had."""
        self.shapes = Shapes(self)

        self.annexed: set[int] = set()
        """The entities that may have a name, relatives, handlers or properties to clean up."""
        self.tree = Tree(self)
        self.properties: dict[int, dict[str, Property[Any]]] = {}
        self.bus = Bus(self)

        self.views: dict[Hashable, View] = {}
        self.observers: dict[Selector, Observer] = {}
        self.life_cycles: dict[type, Observer] = {}
        """For each class of behaviour that an entity has had."""
        self.hooks_running = 0
        self.borrowed: list[tuple[Selector, Bits]] = []
        """The `arrays()` blocks that are open. While there is one, the structure is locked."""

    def alive(self, id: int) -> bool:
        slot = id & SLOT_MASK
        return slot < self.size and self.id_at[slot] == id

    def entity(self, id: int) -> Entity:
        """Return an `Entity` for an id, alive or not."""
        parts = self.parts.get(id)
        if parts is not None:
            entity: Entity = parts[SELF]
            return entity
        entity = object.__new__(Entity)
        entity._store, entity._id, entity._slot = self, id, id & SLOT_MASK
        return entity

    def shape(self, id: int) -> Shape:
        """Return an entity's shape, or raise if it is dead."""
        slot = id & SLOT_MASK
        if slot >= self.size or self.id_at[slot] != id:
            self.check_alive(id)
        shape: Shape = self.shapes.table[self.shape_at[slot]]
        return shape

    def component(self, id: int, cls: type) -> Any:
        """Return the component of exactly this class, which the entity has."""
        pool = self.pools.get(cls)
        return self.parts[id][cls] if pool is None else pool.handles.get(id)

    def pool(self, cls: type) -> Pool:
        """Return the pool of a packed class."""
        pool = self.pools.get(cls)
        if pool is None:
            layout = layout_of(cls)
            assert layout is not None
            pool = self.pools[cls] = Pool(self, layout)
        return pool

    def label(self, id: int) -> str:
        name = self.tree.names.get(id)
        return f"Entity {id}" if name is None else f'Entity {id} "{name}"'

    def check_alive(self, id: int) -> None:
        if not self.alive(id):
            raise DeadEntityError(
                f"Entity {id} is dead. Test entity.alive first if it may have been despawned."
            )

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

    def bits(self, selector: Selector) -> Bits:
        """Return the bitset of the slots that match. Ask again after `moves` has changed."""
        bits = self.views.get(selector)
        if bits is None:
            decisive = selector.decisive()
            bits = self.views.get(decisive) or self.add_view(decisive, Bits(self, decisive))
        return bits  # type: ignore[return-value]

    def matching_ids(self, selector: Picker) -> list[int]:
        """Return the ids that match, in slot order, without keeping an index."""
        ids: list[int] = self.ids[self.shapes.matching(selector)].tolist()
        return ids

    def add_view(self, key: Hashable, view: V) -> V:
        self.views[key] = view
        self.shapes.forget_edges()
        return view

    def drop_view(self, key: Hashable) -> None:
        self.views.pop(key).close()
        self.shapes.forget_edges()
        self.moves += 1

    def drop_views(self) -> None:
        """Forget every index, after the tables were rewritten. Each is rebuilt when next used."""
        for view in self.views.values():
            view.close()
        self.views.clear()
        self.shapes.forget_edges()
        self.moves += 1

    def life_cycle(self, cls: type[Owned]) -> Observer:
        if cls not in self.life_cycles:
            self.life_cycles[cls] = life_cycle_observer(self, cls)
        return self.life_cycles[cls]

    def reserve(self, size: int) -> None:
        """Make room for `size` slots."""
        capacity = len(self.ids)
        if size <= capacity:
            return
        if size > MAX_SLOTS:
            raise CoveyValueError(f"A world holds at most {MAX_SLOTS - 1:,} entities.")
        capacity = min(-(-max(size, capacity + capacity // 2) // WORD) * WORD, MAX_SLOTS)
        self.ids, self.shape_of = grown(self.ids, capacity), grown(self.shape_of, capacity)
        self.id_at, self.shape_at = cells(self.ids), cells(self.shape_of)
        for pool in self.pools.values():
            pool.cover(capacity)
        for view in self.views.values():
            if isinstance(view, Bits):
                view.cover(capacity)
        self.moves += 1

    def take_id(self) -> int:
        """Bring one slot to life, with no shape yet."""
        if self.free:
            id = self.free.pop()
        else:
            id = self.size
            if id == len(self.ids):
                self.reserve(id + 1)
            self.size = id + 1
        self.id_at[id & SLOT_MASK] = id
        self.count += 1
        return id

    @contextmanager
    def deferred_free(self) -> Iterator[None]:
        """Keep the slots freed in this block out of use until it ends, then free them in order.

        The ids handed out later then do not depend on the order of the despawns, so a batch can
        be applied one by one or all at once with the same result.
        """
        if self.freed is not self.free:
            yield
            return
        self.freed = array("q")
        try:
            yield
        finally:
            parked, self.freed = self.freed, self.free
            if len(parked) < 32:
                self.free.extend(sorted(parked, key=lambda id: -(id & SLOT_MASK)))
            else:
                ids = np.frombuffer(parked, np.int64)
                self.free.frombytes(ids[np.argsort(ids & SLOT_MASK, kind="stable")[::-1]].tobytes())

    def drop_annexes(self, id: int) -> None:
        self.annexed.discard(id)
        self.tree.forget(id)
        self.properties.pop(id, None)
        self.bus.forget(id)
