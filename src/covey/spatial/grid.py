"""`Grid`: neighbour searches over an array of points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.core.errors import CoveyValueError
from covey.spatial.index import Index


class Grid:
    """An index over a copy of `points`, an (n, 2) array of x and y.

    It adapts to the points, so there is no cell size and there are no bounds. Searches give indexes
    into `points`; their bounds are inclusive, and a NaN matches nothing. Building takes time in
    proportion to n: when the points move, make a new grid.
    """

    def __init__(self, points: ArrayLike) -> None:
        array = _as_points(points)
        self._size = len(array)
        self._index = Index()
        self._index.fill(array)

    def pairs(self, radius: float) -> NDArray[np.intp]:
        """An (m, 2) array of every two points no farther apart than `radius`.

        Each pair is there once, its lower index first; the order of the pairs is reproducible.
        Costs about n + m.
        """
        return self._index.pairs(radius)

    def within(self, x: float, y: float, radius: float) -> NDArray[np.intp]:
        """The indexes, rising, of the points no farther than `radius` from (x, y).

        The cost follows the number found, not n.
        """
        return self._indexes(self._index.within(x, y, radius))

    def in_box(self, x0: float, y0: float, x1: float, y1: float) -> NDArray[np.intp]:
        """The indexes, rising, of the points with x0 <= x <= x1 and y0 <= y <= y1.

        The cost follows the number found, not n.
        """
        return self._indexes(self._index.in_box(x0, y0, x1, y1))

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
        points = np.full((self._size, 2), np.nan)
        points[self._index.order] = self._index.points
        return type(self), (points,)


def _as_points(points: ArrayLike) -> NDArray[Any]:
    wanted = "Grid takes an (n, 2) array of numbers, x and y in each row"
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
        return np.empty((0, 2))
    if array.dtype.kind not in "fiu":
        raise CoveyValueError(f"{wanted}, not values of type {array.dtype}.")
    if array.ndim != 2 or array.shape[1] != 2:
        raise CoveyValueError(
            f"{wanted}, not one of shape {array.shape}. np.column_stack([xs, ys]) makes one."
        )
    return array
