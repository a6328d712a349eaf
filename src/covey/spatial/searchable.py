"""What both kinds of index do in Python: own the tables, and call the kernels over them."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError
from covey.spatial import kd_tree, metric, native
from covey.spatial.space import Geometry

NEGATIVE_RADIUS = "A search radius cannot be negative. Use max(radius, 0.0) if it may shrink."

Batch = ctypes.c_int32 * metric.BATCH_ROOM
Query = ctypes.c_double * metric.QUERY


POINT_SECONDS = 4e-6
"""About what Python takes to index a point. Whoever indexes many will search as much."""


class Header(list[Any]):
    """The first argument of a kernel on either side: Python reads item 0, and ctypes the rest."""

    _as_parameter_: Any
    """The address of each table."""


class Searchable:
    """A named tuple of flat arrays, which kernels take as their `header`."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._points = 0
        """About how many it holds."""
        self._arrays: Any
        self._header: Header

    def _allocate(self, sizes: Any, elements: Any) -> None:
        """Make every array anew, in one block: asking NumPy for an address takes a microsecond."""
        lengths = [
            size * np.dtype(kind).itemsize for size, kind in zip(sizes, elements, strict=True)
        ]
        starts = [0]
        for length in lengths:
            starts.append(starts[-1] + length + -length % 64)
        block = np.empty(starts.pop(), np.uint8)
        arrays = type(sizes)(*map(np.frombuffer, [block] * len(sizes), elements, sizes, starts))
        _, sides, periods, limits = self.geometry
        girth = sum(period for period in periods if period < math.inf)
        own = [0] * (metric.SPACE - metric.OWN)
        arrays.space[:] = *periods, *sides, *limits, self.geometry.deep, girth, *own
        arrays.tally[:] = 0
        header, base = Header([type(sizes)(*(array.data for array in arrays))]), block.ctypes.data
        header._as_parameter_ = (ctypes.c_void_p * len(sizes))(*[base + start for start in starts])
        self._arrays, self._header = arrays, header

    def _kernel(self, kernel: Callable[..., int], weight: int = 1) -> Callable[..., int]:
        """`weight` is its cost over all points, as a multiple of indexing them."""
        loop = native.loop(kernel)
        if machine := loop.current():
            return machine
        loop.expect(self._points * weight * POINT_SECONDS)
        return loop

    @property
    def address(self) -> int:
        """The `header` argument of the native kernels, good until the tables are made anew."""
        return ctypes.addressof(self._header._as_parameter_)

    @property
    def stray(self) -> int:
        """The id of a point that lay beyond the geometry's limits when it was filled, or 0."""
        return int(self._header[0].tally[kd_tree.STRAY])

    def _found(self, kernel: Callable[..., int], query: Any, *more: int) -> NDArray[np.int32]:
        """All that a `find` kernel gives for a query."""
        run, batch, found = self._kernel(kernel), Batch(), bytearray()
        while query[metric.STAGE] != metric.DONE:
            found += memoryview(batch)[: run(self._header, query, *more, batch)]
        return np.frombuffer(found, np.int32)

    def offset(self, place: int, query: Any) -> metric.Triple:
        """The shortest way to a point from the centre of a query that has been searched."""
        tables, (x, y, z) = self._arrays, query[:3]
        dz = tables.depths.item(place) - z if self.geometry.deep else 0.0
        straight = tables.points.item(2 * place) - x, tables.points.item(2 * place + 1) - y, dz
        return metric.offset(straight, self.geometry.periods)


def tree_sizes(count: int) -> dict[str, int]:
    """The sizes of the tables that `kd_tree` needs, for members numbered below `count`."""
    nodes = kd_tree.nodes_for(count)
    sizes = {"tally": kd_tree.TALLY, "members": count, "leaves": count}
    return sizes | {"boxes": kd_tree.BOX * nodes, "least_ids": nodes}


def pointer(array: NDArray[Any]) -> Any:
    """An array of places or of indexes, as a kernel takes it on either side."""
    element = ctypes.c_int32 if array.itemsize == 4 else ctypes.c_int64
    return ctypes.cast(array.ctypes.data, ctypes.POINTER(element))


def query_for(x: float, y: float, z: float, radius: float, square: bool = False) -> Any:
    if radius < 0:
        raise CoveyValueError(NEGATIVE_RADIUS)
    return Query(float(x), float(y), float(z), float(radius), bool(square))
