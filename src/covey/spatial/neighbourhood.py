"""What a `Near` searches: a copy of the matching entities' components, in the index's order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.entities.store import Store
from covey.core.query.selector import Selector
from covey.spatial.index import Index
from covey.spatial.space import Geometry

READ_ONLY = (
    "a Near gives neighbours as they were when the system began. "
    "Write to the system's own row, or use Commands or a LiveNear."
)

_POINT = np.dtype([("x", np.float64), ("y", np.float64)], align=True)
_PART = 30_000
"""Records that are worth handing to another thread to copy."""

Share = Callable[[Callable[[int], None], int], None]
"""Calls a function with each number below a count, on any threads, and waits for them all."""


class Neighbourhood:
    """The entities with these packed classes, the first of which has `x` and `y`."""

    def __init__(self, store: Store, selector: Selector, geometry: Geometry) -> None:
        self._store = store
        self.classes: tuple[Any, ...] = selector.terms
        self.selector = selector
        self._buffers: dict[int, NDArray[Any]] = {}
        self.index = Index(geometry)
        self.records: list[NDArray[Any]] = []
        """For each class, the record at each of the index's places."""

    def capture(self, share: Share | None = None, lasting: bool = True) -> None:
        """Copy and index what matches now, into the memory of the last capture.

        `share` spreads the copying over threads. Without `lasting`, the capture is good only until
        an entity is spawned or despawned, which saves copying the ids.
        """
        store, index = self._store, self.index
        self.places = places = store.bits(self.selector).span()
        ids = store.ids_at(places)
        sources = [store.records_at(cls, places) for cls in self.classes]
        first = sources[0]
        is_point = first.dtype == _POINT and index.geometry.flat
        if is_point:
            points = first.view(np.float64).reshape(-1, 2)
        else:
            points = np.stack(
                [first[name] for name in index.geometry.axes], axis=1, dtype=np.float64
            )
        copies = [(index.sort(points, ids.copy() if lasting else ids), index.points)]
        # A search has just read the index's points, so a loop finds those very bytes in the cache.
        self.records = [index.points.reshape(-1).view(_POINT)] if is_point else []
        for number, source in list(enumerate(sources))[is_point:]:
            self.records.append(self._buffer(number, source.dtype))
            if source.itemsize:
                # As opaque bytes: NumPy holds the GIL while it copies a structured array.
                opaque = f"V{source.itemsize}"
                copies.append((source.view(opaque), self.records[-1].view(opaque)))

        order = index.order
        parts = len(order) // _PART + 1 if share else 1

        def copy(job: int) -> None:
            (source, target), part = copies[job // parts], job % parts
            span = slice(len(order) * part // parts, len(order) * (part + 1) // parts)
            # With the default mode, NumPy would go through a temporary copy.
            source.take(order[span], axis=0, out=target[span], mode="clip")

        if share and parts > 1:
            share(copy, len(copies) * parts)
        else:
            for job in range(len(copies)):
                copy(job)

    def _buffer(self, number: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        count, buffer = self.index.count, self._buffers.get(number)
        if buffer is None or not len(buffer) // 4 <= count <= len(buffer):
            buffer = self._buffers[number] = np.empty(count + count // 4, dtype)
        return buffer[:count]
