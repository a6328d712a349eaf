"""`LinkTable`: the links of one relation in one world, and all the ways to read them by id."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import Columns, Layout, layout_of
from covey.ecs.components.relation import Rules, in_shapes
from covey.ecs.relations import bulk_lists
from covey.ecs.relations.lists import Lists
from covey.ecs.storage.handles import Handles
from covey.ecs.storage.ids import Ends, Ids
from covey.ecs.storage.observers import Holding, Observer
from covey.ecs.storage.slots import SLOT_MASK, Int64s, grown
from covey.ecs.storage.tables import Tables
from covey.errors import MissingComponentError
from covey.host.interrupts import uninterrupted
from covey.host.structs import Bytes, Struct


class LinkRecords(Struct):
    """`PackedValues`, for machine code."""

    data: Bytes
    size: int
    handles: Container[int]
    """The rows that have one."""


class ObjectValues:
    """Each method that writes bears being called twice."""

    def __init__(self) -> None:
        self.data: list[Any] = [None]

    def reserve(self, capacity: int) -> None:
        self.data += [None] * (capacity - len(self.data))

    def get(self, row: int) -> Any:
        return self.data[row]

    def put(self, row: int, value: Any) -> None:
        self.data[row] = value

    def drop(self, row: int) -> None:
        self.data[row] = None

    def get_many(self, rows: Int64s) -> list[Any]:
        return [self.data[row] for row in rows.tolist()]

    def put_many(self, rows: Int64s, values: list[Any]) -> None:
        for row, value in zip(rows.tolist(), values, strict=True):
            self.data[row] = value

    def drop_many(self, rows: Int64s) -> None:
        self.put_many(rows, [None] * len(rows))

    def up_to(self, size: int) -> list[Any]:
        return self.data[:size]

    def adopt(self, data: list[Any]) -> None:
        self.data = data

    def for_kernel(self) -> None:
        return None


class _LinkHandles(Handles):
    """Here a row is both slot and id."""

    __slots__ = ()

    def _gone(self, handle: Any) -> NoReturn:
        name = handle.__class__.__name__
        raise MissingComponentError(
            f"This {name} was the value of a link that is gone: it was unlinked, an end was "
            f"despawned, or the world was restored. Fetch it again with entity.get({name}, target)."
        ) from None


class PackedValues:
    """The same for a packed class. It takes records, and gives handles. A tag takes no room."""

    def __init__(self, store: Ids, layout: Layout) -> None:
        self._layout = layout
        self.handles = _LinkHandles(store, layout, int)
        self.get: Callable[[int], Any] = self.handles.get
        self.drop: Callable[[int], None] = self.handles.release
        self._records: LinkRecords | None = None
        self._point_at(np.zeros(1, layout.dtype))

    def for_kernel(self) -> LinkRecords:
        if self._records is None:
            records = LinkRecords(size=self.data.itemsize, handles=self.handles.by_id)
            records.aim(data=self.data)
            self._records = records
        return self._records

    def reserve(self, capacity: int) -> None:
        if capacity > len(self.data) and self._layout.fields:
            uninterrupted(self._point_at, grown(self.data, capacity))

    def put(self, row: int, record: tuple[Any, ...]) -> None:
        if record:
            self.data[row] = record

    def get_many(self, rows: Int64s) -> NDArray[Any]:
        return self.data.take(rows) if self._layout.fields else np.zeros(len(rows), self.data.dtype)

    def put_many(self, rows: Int64s, records: tuple[Any, ...] | Columns | NDArray[Any]) -> None:
        if isinstance(records, Columns):
            for name, column in records.arrays.items():
                self.data[name][rows] = column
        elif self._layout.fields:
            self.data[rows] = records

    def drop_many(self, rows: Int64s) -> None:
        self.handles.release_many(rows)

    def up_to(self, size: int) -> NDArray[Any]:
        return self.data[:size]

    def adopt(self, data: NDArray[Any]) -> None:
        self.handles.release_all()
        self._point_at(data)

    def moving(self, old: Int64s, new: Int64s) -> Callable[[], None]:
        """Return the step that brings the `old` rows to the front, with their handles."""
        data = self.get_many(old)
        held = {int(new[row]): handle for row, handle in self.handles.by_id.items()}

        def step() -> None:
            self.handles.by_id.clear()
            for row, handle in held.items():
                handle._covey_id = row
                self.handles.revive(handle)
            self._point_at(data)

        return step

    def _point_at(self, data: NDArray[Any]) -> None:
        self.data = data
        self.handles.follow(data)
        if self._records is not None:
            self._records.aim(data=data)


OUT, IN = range(2)
"""The sides of an entity: its links to targets, and those from sources."""

_FEW = 4096
"""Changes that scatter too few rows to matter to the processor's cache."""
_REST = 256
"""The least steps between groupings: one costs as much as it saves in about fifty runs."""


class LinkTable:
    """The ids given to its methods are alive."""

    def __init__(
        self, store: Tables, cls: type, rules: Rules, note: Callable[[Ends], None]
    ) -> None:
        """`note` is to be told of the entities that gain a link."""
        self.note = note
        self.store, self.cls, self.rules = store, cls, rules
        self.mark = in_shapes(cls)
        self.layout = layout = layout_of(cls)
        self.lists = Lists(rules.symmetric)
        self.values: Any = ObjectValues() if layout is None else PackedValues(store, layout)
        self.observer = Observer(Holding(self.mark), self._arguments)
        """Holds the `on_link` and `on_unlink` hooks, and knows each link by its `key`."""
        self.listeners = 0
        """How many hooks may hear of a change: those, and the ones of queries that filter by it."""
        self.copying = rules.symmetric
        """Whether machine code follows sources, which makes `Arrays.copies` worth their memory."""
        self.inward = OUT if rules.symmetric else IN
        self._grouped_at: int | None = None

    def __len__(self) -> int:
        return len(self.lists)

    def listen(self, more: int) -> None:
        """Count so many more `listeners`. Forgetting the edges is what tells machine code."""
        self.store.forget_edges()
        self.listeners += more

    def find(self, source: int, target: int) -> int:
        """Return a link's row, or 0."""
        return self.lists.find(source & SLOT_MASK, target & SLOT_MASK)

    def detach_replaced(self, source: int, value: object, target: int) -> None:
        """Before a link is given another's handle: leave its old value with its own handle."""
        if type(value) is not self.cls and isinstance(self.values, PackedValues):
            handles, row = self.values.handles, self.find(source, target)
            if handles.by_id.get(row) is not value:
                uninterrupted(handles.detach, row)

    def has(self, id: int, side: int = OUT) -> bool:
        """Return whether an entity has a link on this side."""
        return self.lists.head(2 * (id & SLOT_MASK) + (side and self.inward)) != 0

    def has_one(self, id: int) -> bool:
        """Return whether exactly one link leads out of an entity."""
        half = self.lists.head(2 * (id & SLOT_MASK))
        return half != 0 and not self.lists.next[half]

    def target(self, id: int) -> int:
        """Return an entity's first target, or 0."""
        lists, number = self.lists, 2 * (id & SLOT_MASK)
        half: int = lists.first[number] if number < lists.span else 0
        return half and self.store.id_in(lists.owner[half ^ 1] >> 1)

    def others(self, id: int, side: int) -> list[int]:
        """Return an entity's targets (`OUT`) or sources (`IN`), in the order linked."""
        slots = self.lists.others(2 * (id & SLOT_MASK) + (side and self.inward))
        return slots and list(map(self.store.id_in, slots))

    def entries(self, id: int, side: int) -> list[tuple[int, int]]:
        """Return the same, each with its link's row."""
        owner, id_in = self.lists.owner, self.store.id_in
        halves = self.lists.halves(2 * (id & SLOT_MASK) + (side and self.inward))
        return [(id_in(owner[half ^ 1] >> 1), half >> 1) for half in halves]

    def first_rows(self, id: int, side: int, most: int) -> tuple[list[int], int]:
        """Return the first rows on this side and the number of all, with no walk of a long list."""
        lists, number = self.lists, 2 * (id & SLOT_MASK) + (side and self.inward)
        rows: list[int] = []
        half = lists.head(number)
        while half and len(rows) < most:
            rows.append(half >> 1)
            half = lists.next[half]
        if not half:
            return rows, len(rows)
        # A free row's halves are in list 0, which is also the first slot's.
        owners = lists.arrays.owner[: 2 * lists.size].reshape(-1, 2)
        mine = owners[(owners[:, 0] == number) | (owners[:, 1] == number)]
        return rows, int(mine.any(axis=1).sum())

    def ends(self, row: int) -> tuple[int, int]:
        owner, id_in = self.lists.owner, self.store.id_in
        return id_in(owner[2 * row] >> 1), id_in(owner[2 * row + 1] >> 1)

    def rows_at(self, id: int) -> list[int]:
        """Return the rows that an entity is an end of, outward ones first. A loop comes twice."""
        lists, number = self.lists, 2 * (id & SLOT_MASK)
        return [half >> 1 for half in lists.halves(number) + lists.halves(number + 1)]

    def slots_with(self, side: int) -> Int64s:
        """Return the slots that have a link on this side."""
        return bulk_lists.in_use(self.lists, side and self.inward) >> 1

    def key(self, source: int, target: int) -> int:
        if self.rules.symmetric and target < source:
            return target << 64 | source
        return source << 64 | target

    def row_of(self, key: int) -> int:
        """Return the row of a `key`, whose ends may have died; or 0."""
        ends = divmod(key, 1 << 64)
        return self.find(*ends) if all(map(self.store.alive, ends)) else 0

    def reserve(self, rows: int, slot: int) -> None:
        lists = self.lists
        if lists.size + rows - lists.spare > lists.capacity or 2 * slot >= lists.span:
            uninterrupted(self._grow, rows, slot)

    def group_by_source(self, tick: int) -> None:
        """Lay each source's links side by side for machine code, once an eighth have changed.

        Rows are not state, so nobody can tell. It costs about 100 ns a link, so links that keep
        changing are grouped only now and then.
        """
        lists = self.lists
        uncopied = self.copying and len(lists.arrays.copies) == 1 and len(lists) > _FEW
        if uncopied or (lists.scattered > _FEW + len(lists) // 8 and self._has_rested(tick)):
            self._grouped_at = tick
            arrays, old, new = bulk_lists.grouped(lists, self.copying)
            move_values = self.values.moving(old, new)

            def step() -> None:
                lists.adopt(arrays, len(old), old[:0])
                move_values()
                lists.scattered = 0

            uninterrupted(step)

    def _has_rested(self, tick: int) -> bool:
        if self._grouped_at is None:
            return True
        has_lists = self.copying or not self.rules.exclusive
        return has_lists and abs(tick - self._grouped_at) >= _REST

    def _grow(self, rows: int, slot: int) -> None:
        self.store.allow_links()
        # The values first: if memory runs out between the two, they are only too long.
        self.values.reserve(self.lists.capacity_for(rows))
        self.lists.make_room(rows, slot)

    def _arguments(self, key: int) -> tuple[Any, ...]:
        row = self.row_of(key)
        source, target = map(self.store.entity, self.ends(row))
        return source, self.values.get(row), target
