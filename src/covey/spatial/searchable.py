"""What both kinds of index do in Python: own the tables, and call the kernels over them."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError
from covey.spatial import kd_tree, metric
from covey.spatial.space import Geometry

NEGATIVE_RADIUS = "A search radius cannot be negative. Use max(radius, 0.0) if it may shrink."

Batch = ctypes.c_int32 * metric.BATCH_ROOM
Query = ctypes.c_double * metric.QUERY


POINT_SECONDS = 4e-6
"""About what Python takes to index a point. Whoever indexes many will search as much."""


class Searchable:
    """A struct of flat arrays, which kernels take as their first argument."""

    def __init__(self, geometry: Geometry, tables: metric.Points) -> None:
        self.geometry = geometry
        self.tables: Any = tables
        self._points = 0
        """About how many it holds."""
        _, sides, periods, limits = geometry
        girth = sum(period for period in periods if period < math.inf)
        space = np.zeros(metric.SPACE)
        space[: metric.OWN] = *periods, *sides, *limits, geometry.deep, girth
        tables.update(space=space, tally=np.zeros(kd_tree.TALLY, np.int64))

    def _allocate(self, count: int, **sizes: int) -> None:
        """Make anew these arrays, and those of `Points` for members numbered below `count`."""
        nodes = kd_tree.nodes_for(count)
        sizes |= {"points": 2 * (count + metric.LANES), "depths": count * self.geometry.deep}
        sizes |= {"members": count, "leaves": count, "split_keys": count}
        sizes |= {"boxes": kd_tree.BOX * nodes, "least_ids": nodes}
        kinds = [self.tables.array(name).dtype for name in sizes]
        lengths = [size * kind.itemsize for size, kind in zip(sizes.values(), kinds, strict=True)]
        # One block: with separate arrays, page faults made a new Grid four times as slow.
        block, start = np.empty(sum(lengths) + 64 * len(lengths), np.uint8), 0
        for name, length in zip(sizes, lengths, strict=True):
            self.tables.put(name, block[start : start + length])
            start += length + -length % 64

    def _kernel(self, kernel: Callable[..., int], weight: int = 1) -> Callable[..., int]:
        """`weight` is its cost over all points, as a multiple of indexing them."""
        loop = metric.loop(kernel)
        if machine := loop.current():
            return machine
        loop.expect(self._points * weight * POINT_SECONDS)
        return loop

    @property
    def stray(self) -> int:
        """The id of a point that lay beyond the geometry's limits when it was filled, or 0."""
        return int(self.tables.tally[kd_tree.STRAY])

    def _found(self, kernel: Callable[..., int], query: Any, skip: int = 0) -> NDArray[np.int32]:
        """All that a `find` kernel gives for a query."""
        run, batch, found = self._kernel(kernel), Batch(), bytearray()
        while query[metric.STAGE] != metric.DONE:
            found += memoryview(batch)[: run(self.tables, query, batch, skip)]
        return np.frombuffer(found, np.int32)

    def offset(self, place: int, query: Any) -> metric.Triple:
        """The shortest way to a point from the centre of a query that has been searched."""
        tables, (x, y, z) = self.tables, query[:3]
        dz = tables.depths[place] - z if self.geometry.deep else 0.0
        straight = tables.points[2 * place] - x, tables.points[2 * place + 1] - y, dz
        return metric.offset(straight, self.geometry.periods)


def pointer(array: NDArray[Any]) -> Any:
    """An array of places or of indexes, as a kernel takes it on either side."""
    element = ctypes.c_int32 if array.itemsize == 4 else ctypes.c_int64
    return ctypes.cast(array.ctypes.data, ctypes.POINTER(element))


def query_for(x: float, y: float, z: float, radius: float, square: bool = False) -> Any:
    if radius < 0:
        raise CoveyValueError(NEGATIVE_RADIUS)
    return Query(float(x), float(y), float(z), float(radius), bool(square))
