"""What a `Near` searches: a copy of the matching entities' components, in the index's order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from covey.core.selector import Filter, Selector
from covey.spatial.index import Index

if TYPE_CHECKING:
    from covey.core.store import Store

READ_ONLY = (
    "a Near gives neighbours as they were when the system began. "
    "Write to the system's own row, or use Commands."
)

_POINT = np.dtype([("x", np.float64), ("y", np.float64)], align=True)


class Neighbourhood:
    """The entities with these packed classes, the first of which has `x` and `y`."""

    def __init__(self, store: Store, classes: tuple[type, ...], narrowing: Filter) -> None:
        self._store = store
        self.classes = classes
        self._selector = Selector(classes, narrowing)
        self._buffers: dict[type, NDArray[Any]] = {}
        self.index = Index()
        self.records: list[NDArray[Any]] = []
        """For each class, the record at each of the index's places."""

    def capture(self) -> None:
        """Copy and index what matches now, into the memory of the last capture."""
        store, index = self._store, self.index
        slots = store.bits(self._selector).span()
        ids = store.ids[slots.start : slots.stop] if isinstance(slots, range) else store.ids[slots]
        positions, *others = [store.pool(cls).gather(slots) for cls in self.classes]
        index.fill(positions["x"], positions["y"], ids)
        if positions.dtype == _POINT:
            # The search has just read these very bytes, so the loop finds them in the cache.
            self.records = [index.points.reshape(-1).view(_POINT)]
        else:
            self.records = [self._sorted(self.classes[0], positions)]
        self.records += map(self._sorted, self.classes[1:], others)

    def _sorted(self, cls: type, records: NDArray[Any]) -> NDArray[Any]:
        count = self.index.count
        if not records.itemsize:
            return records[:count]
        buffer = self._buffers.get(cls)
        if buffer is None or not len(buffer) // 4 <= count <= len(buffer):
            buffer = self._buffers[cls] = np.empty(count + count // 4, records.dtype)
        # With the default mode, NumPy would go through a temporary copy.
        return records.take(self.index.order, out=buffer[:count], mode="clip")
