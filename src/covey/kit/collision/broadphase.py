"""The broadphase: which bounds overlap, in time that follows their number and not their sizes.

Bounds have the shape (4, n): left, top, right, bottom. They are taken in classes of like size,
largest first. A `Grid` finds the pairs within a class, and each class is then matched with all that
is smaller. So one huge floor does not widen the search among thousands of small bodies.
"""

from __future__ import annotations

import numpy as np

from covey.kit.collision.shapes import Flags, Floats, Rows
from covey.spatial import Grid

FEW = 192
"""Up to this many bounds, comparing all with all is quicker than building an index."""
HANDFUL = 24
"""Up to this many bounds are compared directly with any number of others."""

_NONE: Rows = np.empty(0, np.intp)
_CELLS = 2**30


def prepare() -> None:
    """Fetch the index's machine code, or the step that first has many colliders would wait."""
    Grid(np.eye(2)).pairs(1.0)


def among(bounds: Floats) -> tuple[Rows, Rows]:
    """Every two bounds that overlap, lower index first, in rising order."""
    count = bounds.shape[1]
    if count <= FEW:
        a, b = _all_with_all(bounds, bounds)
        return a[a < b], b[a < b]
    found = []
    rest, sizes = np.arange(count), _sizes(bounds)
    while len(rest):
        in_class = sizes[rest] >= (sizes[rest].max() / 2 if len(rest) > FEW else 0.0)
        large, rest = rest[in_class], rest[~in_class]
        a, b = _within_class(bounds.take(large, axis=1))
        found += [(large[a], large[b]), _across(bounds, large, bounds, rest)]
    return _in_order([(np.minimum(a, b), np.maximum(a, b)) for a, b in found], count)


def between(ours: Floats, theirs: Floats) -> tuple[Rows, Rows]:
    """Each of our bounds with each of theirs that it overlaps, in rising order."""
    if ours.shape[1] * theirs.shape[1] <= FEW * FEW:
        return _all_with_all(ours, theirs)
    found = []
    a, b = np.arange(ours.shape[1]), np.arange(theirs.shape[1])
    our_sizes, their_sizes = _sizes(ours), _sizes(theirs)
    while min(len(a), len(b)) > HANDFUL:
        least = max(our_sizes[a].max(), their_sizes[b].max()) / 2
        large, a = a[our_sizes[a] >= least], a[our_sizes[a] < least]
        found.append(_across(ours, large, theirs, b))
        large, b = b[their_sizes[b] >= least], b[their_sizes[b] < least]
        found.append(_across(theirs, large, ours, a)[::-1])
    found.append(_across(ours, a, theirs, b))
    return _in_order(found, theirs.shape[1])


def _within_class(bounds: Floats) -> tuple[Rows, Rows]:
    if bounds.shape[1] <= FEW:
        return among(bounds)
    width, height = (bounds[2:] - bounds[:2]).max(axis=1)
    if not (width and height):
        return _NONE, _NONE
    # In units of the widest and the tallest, overlapping centres are under 1 apart on each axis.
    centres = (bounds[:2] + bounds[2:]) / [[2 * width], [2 * height]]
    a, b = Grid(centres.T).pairs(1.42).T.copy()
    keep = _overlapping(bounds.take(a, axis=1), bounds.take(b, axis=1)).nonzero()[0]
    return a[keep], b[keep]


def _across(ours: Floats, a: Rows, theirs: Floats, b: Rows) -> tuple[Rows, Rows]:
    if not (len(a) and len(b)):
        return _NONE, _NONE
    large, small = ours.take(a, axis=1), theirs.take(b, axis=1)
    if len(b) <= HANDFUL:
        j, i = _all_with_all(small, large)
    elif len(a) <= HANDFUL or len(a) * len(b) <= FEW * FEW:
        i, j = _all_with_all(large, small)
    elif len(a) > 4 * len(b):  # Searches cost more than sorting, so the few do the searching.
        j, i = _by_bands(small, large)
    else:
        i, j = _by_bands(large, small)
    return a[i], b[j]


def _by_bands(ours: Floats, theirs: Floats) -> tuple[Rows, Rows]:
    """Sort theirs by band and then along it; each of ours covers a run in up to three bands.

    `Grid.in_box` does the same for one box, but a call for each of many would take far longer.
    """
    low = ours[:2] - (theirs[2:] - theirs[:2]).max(axis=1, keepdims=True)
    cell = np.maximum((ours[2:] - low).max(axis=1, keepdims=True) / [[16.0], [1.99]], 1e-100)

    def cells(points: Floats) -> Rows:
        numbers: Rows = np.floor(points / cell).clip(1 - _CELLS, _CELLS - 1).astype(np.int64)
        return numbers

    x, y = cells(theirs[:2])
    keys = y * (2 * _CELLS) + x
    order = keys.argsort()
    keys = keys[order]
    (left, top), (right, bottom) = cells(low), cells(ours[2:])
    i, band = _runs(top, bottom - top + 1)
    rising = (band * (2 * _CELLS) + left[i]).argsort()  # It makes the searches four times as quick.
    i, band = i[rising], band[rising]
    first = keys.searchsorted(band * (2 * _CELLS) + left[i])
    run, place = _runs(first, keys.searchsorted(band * (2 * _CELLS) + right[i], "right") - first)
    i, j = i[run], order[place]
    keep = _overlapping(ours.take(i, axis=1), theirs.take(j, axis=1))
    return i[keep], j[keep]


def _runs(starts: Rows, lengths: Rows) -> tuple[Rows, Rows]:
    """Spell out ranges: for each number in them, which range it is of, and the number."""
    which = np.arange(len(starts)).repeat(lengths)
    return which, np.arange(len(which)) + (starts + lengths - lengths.cumsum())[which]


def _all_with_all(ours: Floats, theirs: Floats) -> tuple[Rows, Rows]:
    found = _overlapping(ours[:, :, None], theirs[:, None, :]).ravel().nonzero()[0]
    return np.divmod(found, max(theirs.shape[1], 1))


def _overlapping(a: Floats, b: Floats) -> Flags:
    on_axis = (a[:2] < b[2:]) & (b[:2] < a[2:])
    both: Flags = on_axis[0] & on_axis[1]
    return both


def _sizes(bounds: Floats) -> Floats:
    sizes: Floats = np.maximum(bounds[2] - bounds[0], bounds[3] - bounds[1])
    return sizes


def _in_order(found: list[tuple[Rows, Rows]], span: int) -> tuple[Rows, Rows]:
    keys = np.sort(np.concatenate([a * span + b for a, b in found]))
    first = keys // span
    return first, keys - first * span
