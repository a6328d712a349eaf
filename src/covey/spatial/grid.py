"""`Grid`: neighbour searches over an array of points."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.errors import CoveyValueError
from covey.spatial.index import Index, query_for
from covey.spatial.space import Geometry, Space, checked_size
from covey.values.introspection import has_masked_values


class Grid:
    """An index over a copy of `points`, an (n, 2) array of x and y, or an (n, 3) one with z.

    It adapts to the points, so there is no cell size and there are no bounds. With `wrap`, the size
    of a `Space`, distances are the shortest way round. Searches give indexes into `points`; their
    bounds are inclusive, and a NaN or a masked value matches nothing. Building takes time in
    proportion to n: when the points move, make a new grid.
    """

    def __init__(self, points: ArrayLike, wrap: Sequence[float] | None = None) -> None:
        self._wrap = None if wrap is None else checked_size(wrap, "A Grid's wrap")
        array = _as_points(points, len(self._wrap or "xy"))
        self._size, sides = len(array), array.shape[1]
        if self._wrap and len(self._wrap) != sides:
            raise CoveyValueError(
                f"wrap={wrap!r} has {len(self._wrap)} sides, but the points have {sides} "
                "coordinates. Give one for each, with math.inf for an axis that does not wrap."
            )
        space = (
            Space(self._wrap or (math.inf,) * 3, True) if wrap is not None or sides > 2 else None
        )
        self._index = Index(Geometry.of(space))
        self._index.fill(array)

    def pairs(self, radius: float) -> NDArray[np.intp]:
        """An (m, 2) array of every two points no farther apart than `radius`.

        Each pair is there once, its lower index first; the order of the pairs is reproducible.
        Costs about n + m.
        """
        return self._index.pairs(radius)

    def within(
        self, x: float, y: float, radius: float, *, z: float | None = None
    ) -> NDArray[np.intp]:
        """The indexes, rising, of the points no farther than `radius` from (x, y).

        The cost follows the number found, not n.
        """
        depth = self._index.geometry.depth(z, "within")
        return self._indexes(self._index.find(query_for(x, y, depth, radius)))

    def in_box(
        self,
        x0: float,
        y0: float,
        x1: float,
        y1: float,
        *,
        z0: float = -math.inf,
        z1: float = math.inf,
    ) -> NDArray[np.intp]:
        """The indexes, rising, of the points with x0 <= x <= x1, y0 <= y <= y1 and z0 <= z <= z1.

        A box goes on round a side that wraps. The cost follows the number found, not n.
        """
        if (z0, z1) != (-math.inf, math.inf):
            self._index.geometry.depth(z0, "in_box")
        return self._indexes(self._index.in_box((x0, y0, z0), (x1, y1, z1)))

    def _indexes(self, places: NDArray[np.int32]) -> NDArray[np.intp]:
        indexes = self._index.order.take(places)
        indexes.sort()
        return indexes

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Grid of {self._size:,} points>"

    def __reduce__(self) -> tuple[Any, ...]:
        # The index holds addresses, so a copy is built anew from the points.
        index = self._index
        points = np.full((self._size, len(index.geometry.axes)), np.nan)
        points[index.order] = index.coordinates(np.arange(index.count))
        return type(self), (points, self._wrap)


def _as_points(points: ArrayLike, sides_if_empty: int) -> NDArray[Any]:
    wanted = "Grid takes an (n, 2) or (n, 3) array of numbers, a point in each row"
    try:
        array = np.asarray(points)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise CoveyValueError(f"{wanted}: {error}") from None
    if array.dtype.names:
        raise CoveyValueError(
            f'{wanted}, not a structured array. Pass np.column_stack([pos["x"], pos["y"]]).'
        )
    if array.shape == (0,):
        return np.empty((0, sides_if_empty))
    if array.dtype.kind not in "fiu":
        raise CoveyValueError(f"{wanted}, not values of type {array.dtype}.")
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise CoveyValueError(
            f"{wanted}, not one of shape {array.shape}. np.column_stack([xs, ys]) makes one."
        )
    if has_masked_values(points):
        return np.where(np.ma.asarray(points).mask, np.nan, array)
    return array
