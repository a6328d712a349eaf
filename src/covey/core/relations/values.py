"""The values of one relation's links, by row: records for a packed class, and otherwise objects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Columns, Layout
from covey.core.errors import MissingComponentError
from covey.core.interrupts import surely
from covey.core.storage.handles import Handles
from covey.core.storage.ids import Ids
from covey.core.storage.slots import Int64s, grown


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
        self._handles = _LinkHandles(store, layout, int)
        self.get: Callable[[int], Any] = self._handles.get
        self.drop: Callable[[int], None] = self._handles.release
        self._point_at(np.zeros(1, layout.dtype))

    def reserve(self, capacity: int) -> None:
        if capacity > len(self.data) and self._layout.fields:
            surely(self._point_at, grown(self.data, capacity))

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
        self._handles.release_many(rows)

    def up_to(self, size: int) -> NDArray[Any]:
        return self.data[:size]

    def adopt(self, data: NDArray[Any]) -> None:
        self._handles.release_all()
        self._point_at(data)

    def moving(self, old: Int64s, new: Int64s) -> Callable[[], None]:
        """Return the step that brings the `old` rows to the front, with their handles."""
        data = self.get_many(old)
        held = {int(new[row]): handle for row, handle in self._handles.by_id.items()}

        def step() -> None:
            self._handles.by_id.clear()
            for row, handle in held.items():
                handle._covey_id = row
                self._handles.revive(handle)
            self._point_at(data)

        return step

    def _point_at(self, data: NDArray[Any]) -> None:
        self.data = data
        self._handles.follow(data)
