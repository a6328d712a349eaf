"""The broadphase: trees of bounding boxes, built anew in each step.

A search costs by what it finds and the logarithm of the rest, whatever their sizes: so one huge
floor does not widen the search among thousands of small bodies. A few rows are a single leaf.
"""

from __future__ import annotations

import math

from covey.host.structs import Ints
from covey.kit.collision.table import (
    ENTITIES,
    FULL,
    GRID,
    GRIDS,
    HIT_ROOM,
    ROW_ROOM,
    ROWS,
    WALL,
    ColliderTable,
)

FIXED, MOVING = range(2)
"""The two trees: of what is not pushed, and of bodies and characters."""
LEAF, SAMPLES = 16, 8
SORTED_NODES = 32
"""Only among a tree's first nodes are layers set apart, as each costs a pass."""
FEW_SEARCHES = 6
"""For no more than this many, sorting the rows into a tree would not pay."""


def build(t: ColliderTable, tree: int, kinds: int, searches: int) -> int:
    """Make a tree of all that the rows of these kinds cover in the step. Return their number."""
    root: int = tree * (2 * t.counts[ENTITIES] + 1)
    end = root
    for row in range(t.counts[ENTITIES]):
        if t.kind[row] & kinds:
            a, b, half = t.start_x[row], t.end_x[row], t.half_x[row]
            t.left[row], t.right[row] = (a if a < b else b) - half, (a if a > b else b) + half
            a, b, half = t.start_y[row], t.end_y[row], t.half_y[row]
            t.top[row], t.bottom[row] = (a if a < b else b) - half, (a if a > b else b) + half
            t.items[end] = row
            end += 1
    t.node_begin[root], t.node_end[root], t.node_child[root] = root, end, 0
    if end - root > LEAF and searches > FEW_SEARCHES:
        node, nodes, mixed = root, root + 1, root
        while node < nodes:
            if node == mixed and node - root < SORTED_NODES and _set_apart(t, node, nodes):
                nodes, mixed = nodes + 2, nodes + 1
            else:
                nodes = _split(t, node, nodes)
            node += 1
        for node in range(nodes - 1, root, -1):
            _enclose(t, node)
    return end - root


def _set_apart(t: ColliderTable, node: int, nodes: int) -> bool:
    """Give a crowd that ignores its own layer a branch, so that none of its pairs is looked at."""
    items, begin, end, layer = t.items, t.node_begin[node], t.node_end[node], 0
    for sample in range(SAMPLES if end - begin > LEAF else 0):
        row = items[begin + sample * (end - begin) // SAMPLES]
        if not t.layer[row] & t.mask[row]:
            layer = t.layer[row]
    middle = begin
    for item in range(begin, end if layer else 0):
        row = items[item]
        items[item], items[middle] = items[middle], row
        middle += (t.layer[row] == layer) & (t.mask[row] & layer == 0)
    if begin < middle < end:
        _branch(t, node, nodes, middle)
    return bool(begin < middle < end)


def _branch(t: ColliderTable, node: int, child: int, middle: int) -> None:
    t.node_child[node] = child
    t.node_begin[child], t.node_end[child] = t.node_begin[node], middle
    t.node_begin[child + 1], t.node_end[child + 1] = middle, t.node_end[node]


def _split(t: ColliderTable, node: int, nodes: int) -> int:
    """Halve a node if it is crowded. Return the next free node."""
    items, begin, end = t.items, t.node_begin[node], t.node_end[node]
    t.node_child[node] = 0
    count = end - begin
    if count <= LEAF:
        return nodes

    # At the mean of a sample of the centres, on the axis where they vary most.
    sum_x = sum_y = spread_x = spread_y = 0.0
    first = items[begin]
    from_x, from_y = t.left[first] + t.right[first], t.top[first] + t.bottom[first]
    for sample in range(SAMPLES):
        row = items[begin + (2 * sample + 1) * count // (2 * SAMPLES)]
        x, y = t.left[row] + t.right[row] - from_x, t.top[row] + t.bottom[row] - from_y
        sum_x, sum_y, spread_x, spread_y = sum_x + x, sum_y + y, spread_x + x * x, spread_y + y * y
    if spread_x - sum_x * sum_x / SAMPLES > spread_y - sum_y * sum_y / SAMPLES:
        lows, highs, mean = t.left, t.right, from_x + sum_x / SAMPLES
    else:
        lows, highs, mean = t.top, t.bottom, from_y + sum_y / SAMPLES
    middle = begin
    for item in range(begin, end):
        row = items[item]
        items[item], items[middle] = items[middle], row  # Always, as a branch would be guessed ill.
        middle += lows[row] + highs[row] < mean
    if middle in (begin, end):
        middle = begin + count // 2
    _branch(t, node, nodes, middle)
    return nodes + 2


def _enclose(t: ColliderTable, node: int) -> None:
    """Work out a node's bounds, from those of its rows or its children."""
    lefts, tops, rights, bottoms = t.left, t.top, t.right, t.bottom
    layers, masks, layer, mask = t.layer, t.mask, 0, 0
    begin, end, child = t.node_begin[node], t.node_end[node], t.node_child[node]
    if child:
        lefts, tops, rights, bottoms = t.node_left, t.node_top, t.node_right, t.node_bottom
        layers, masks, begin, end = t.node_layers, t.node_masks, child, child + 2
    left = top = math.inf
    right = bottom = -math.inf
    for item in range(begin, end):
        each = item
        if not child:
            each = t.items[item]
            t.item_of[each] = item
        left = lefts[each] if lefts[each] < left else left
        top = tops[each] if tops[each] < top else top
        right = rights[each] if rights[each] > right else right
        bottom = bottoms[each] if bottoms[each] > bottom else bottom
        layer, mask = layer | layers[each], mask | masks[each]
    t.node_layers[node], t.node_masks[node] = layer, mask
    t.node_left[node], t.node_top[node] = left, top
    t.node_right[node], t.node_bottom[node] = right, bottom


def search(
    t: ColliderTable,
    tree: int,
    left: float,
    top: float,
    right: float,
    bottom: float,
    count: int,
) -> int:
    """Add to the first `count` of `found` the rows that overlap a box, rising.

    Returns how many there are then.
    """
    pending, found, begin = t.pending, t.found, count
    pending[0], waiting = tree * (2 * t.counts[ENTITIES] + 1), 1
    while waiting:
        waiting -= 1
        node = pending[waiting]
        child = t.node_child[node]
        if child:
            for node in range(child, child + 2):
                pending[waiting] = node
                waiting += (
                    (t.node_left[node] < right)
                    & (left < t.node_right[node])
                    & (t.node_top[node] < bottom)
                    & (top < t.node_bottom[node])
                )
            continue
        for item in range(t.node_begin[node], t.node_end[node]):
            row = t.items[item]
            if (t.left[row] < right) & (left < t.right[row]):
                found[count] = row
                count += (t.top[row] < bottom) & (top < t.bottom[row])
    if count - begin > 1:
        sort(found, begin, count)
    return count


def pair_up(t: ColliderTable, tree: int) -> int:
    """Find every two rows of a tree that overlap, list them as `group` does, and count them.

    It may leave out those whose layers and masks do not agree.
    Walking the tree against itself is four times as quick as a search for each row.
    """
    pending, count = t.pending, 0
    root = pending[0] = pending[1] = tree * (2 * t.counts[ENTITIES] + 1)
    waiting = 2
    while waiting:
        waiting -= 2
        one, two = pending[waiting], pending[waiting + 1]
        agree = t.node_layers[one] & t.node_masks[two] and t.node_layers[two] & t.node_masks[one]
        if one != root and not agree:
            continue
        child = t.node_child[one]
        if not (child or t.node_child[two]):
            count = _pair_leaves(t, one, two, count)
            continue
        if one == two:
            pending[waiting] = pending[waiting + 1] = child
            pending[waiting + 2] = pending[waiting + 3] = child + 1
            waiting += 4
            two, last = child + 1, child
        else:
            larger = t.node_end[two] - t.node_begin[two] > t.node_end[one] - t.node_begin[one]
            if larger:
                child, two = t.node_child[two], one
            last = child + 1
        for node in range(child, last + 1):
            pending[waiting], pending[waiting + 1] = node, two
            waiting += 2 * (
                (t.node_left[node] < t.node_right[two])
                & (t.node_left[two] < t.node_right[node])
                & (t.node_top[node] < t.node_bottom[two])
                & (t.node_top[two] < t.node_bottom[node])
            )
    group(t, count)
    return count


def _pair_leaves(t: ColliderTable, one: int, two: int, count: int) -> int:
    if _extent(t, one) < _extent(t, two):  # The smaller bounds turn more rows away.
        one, two = two, one
    items, lefts, tops, rights, bottoms = t.items, t.left, t.top, t.right, t.bottom
    begin, end, ours, theirs = t.node_begin[two], t.node_end[two], t.pair_a, t.pair_b
    if count + (t.node_end[one] - t.node_begin[one]) * (end - begin) > t.counts[HIT_ROOM]:
        t.counts[FULL] |= 1 << HIT_ROOM
        return count
    for item in range(t.node_begin[one], t.node_end[one]):
        a = items[item]
        left, top, right, bottom = lefts[a], tops[a], rights[a], bottoms[a]
        if one == two:
            begin = item + 1
        elif not (
            (t.node_left[two] < right)
            & (left < t.node_right[two])
            & (t.node_top[two] < bottom)
            & (top < t.node_bottom[two])
        ):
            continue
        for other in range(begin, end):
            b = items[other]
            ours[count], theirs[count] = a, b
            count += (
                (lefts[b] < right) & (left < rights[b]) & (tops[b] < bottom) & (top < bottoms[b])
            )
    return count


def _extent(t: ColliderTable, node: int) -> float:
    return float(t.node_right[node] - t.node_left[node] + t.node_bottom[node] - t.node_top[node])


def group(t: ColliderTable, pairs: int) -> None:
    """Sort so many pairs. Row a's `higher` partners are then from `first[a]` to `first[a + 1]`."""
    first, entities, total = t.first, t.counts[ENTITIES], 0
    for row in range(entities + 1):
        first[row] = 0
    if not pairs:
        return
    for pair in range(pairs):
        a, b = t.pair_a[pair], t.pair_b[pair]
        first[a if a < b else b] += 1
    for row in range(entities + 1):
        total += first[row]
        first[row] = total
    for pair in range(pairs - 1, -1, -1):  # So that what is in order stays so.
        a, b = t.pair_a[pair], t.pair_b[pair]
        a, b = min(a, b), max(a, b)
        first[a] -= 1
        t.higher[first[a]] = b
    for row in range(entities):
        if first[row + 1] - first[row] > 1:
            sort(t.higher, first[row], first[row + 1])


def search_along(
    t: ColliderTable, tree: int, a: int, x: float, y: float, dx: float, dy: float, count: int
) -> int:
    """As `search`, for all that row a would cover on its way from (x, y)."""
    half_x, half_y = t.half_x[a] + abs(dx) / 2, t.half_y[a] + abs(dy) / 2
    x, y = x + dx / 2, y + dy / 2
    return search(t, tree, x - half_x, y - half_y, x + half_x, y + half_y, count)


def widen(t: ColliderTable, tree: int, row: int) -> None:
    """Let a tree find a row at its end too, which has changed since the tree was built."""
    left = t.left[row] = min(t.left[row], t.end_x[row] - t.half_x[row])
    top = t.top[row] = min(t.top[row], t.end_y[row] - t.half_y[row])
    right = t.right[row] = max(t.right[row], t.end_x[row] + t.half_x[row])
    bottom = t.bottom[row] = max(t.bottom[row], t.end_y[row] + t.half_y[row])
    node = tree * (2 * t.counts[ENTITIES] + 1)
    while t.node_child[node]:
        node = t.node_child[node]
        node += t.item_of[row] >= t.node_end[node]
        t.node_left[node], t.node_top[node] = (
            min(t.node_left[node], left),
            min(t.node_top[node], top),
        )
        t.node_right[node] = max(t.node_right[node], right)
        t.node_bottom[node] = max(t.node_bottom[node], bottom)


def sort(values: Ints, begin: int, end: int) -> None:
    """Shell's sort, which for the usual handful is a plain insertion sort."""
    gap = 1
    while gap * 9 < end - begin:
        gap = 3 * gap + 1
    while gap:
        for at in range(begin + gap, end):
            value, to = values[at], at
            while to - gap >= begin and values[to - gap] > value:
                values[to] = values[to - gap]
                to -= gap
            values[to] = value
        gap //= 3


# The kernel that makes walls of the tiles along a path. It costs by the cells on that path.
# A cell holds the number of a tile, or 0. The tile's solid parts are the `pieces` from its entry in
# `first_pieces` up to the next one's. `TileTable` fills all of these.

SIZES = 3
"""Entries of `grid_sizes` for each grid: a cell's width and height, and how far a tile juts out."""
SPANS = 7
"""Of `grid_spans`: columns, rows, the first column and row, where its cells and tiles begin, and
whether it `has_cells`."""
PIECE = 15
"""Of `pieces`: the centre in the cell, half sizes, radius, one-way, sides, and the corners."""
MARGIN = 1e-4


def find_tiles(
    t: ColliderTable, a: int, x: float, y: float, dx: float, dy: float, count: int
) -> int:
    """Add to the first `count` of `found` the tiles that row a may meet on its way from (x, y)."""
    for grid in range(t.counts[GRIDS]):
        owner = t.grid_rows[grid]
        if t.kind[owner] != GRID or not (t.layer[a] & t.mask[owner] and t.layer[owner] & t.mask[a]):
            continue
        sizes, spans = grid * SIZES, grid * SPANS
        width, height = t.grid_sizes[sizes], t.grid_sizes[sizes + 1]
        columns, rows = t.grid_spans[spans], t.grid_spans[spans + 1]
        first_column, first_row = t.grid_spans[spans + 2], t.grid_spans[spans + 3]
        cells, tiles = t.grid_spans[spans + 4], t.grid_spans[spans + 5]
        reach_x = t.half_x[a] + t.grid_sizes[sizes + 2] + abs(t.step_x[owner]) + MARGIN
        reach_y = t.half_y[a] + t.grid_sizes[sizes + 2] + abs(t.step_y[owner]) + MARGIN
        from_x = x - t.end_x[owner] - first_column * width
        from_y = y - t.end_y[owner] - first_row * height
        low, high = (from_y, from_y + dy) if dy > 0.0 else (from_y + dy, from_y)
        top, bottom = cells_touched((low - reach_y) / height, (high + reach_y) / height, rows)
        for row in range(top, bottom):
            low, high = from_x, from_x + dx
            if bottom - top > 4 and dy != 0.0:  # Only the part of the path that is near this row.
                low = from_x + dx * share_of((row * height - reach_y - from_y) / dy)
                high = from_x + dx * share_of(((row + 1) * height + reach_y - from_y) / dy)
            if low > high:
                low, high = high, low
            left, right = cells_touched((low - reach_x) / width, (high + reach_x) / width, columns)
            for column in range(left, right):
                tile = t.cells[cells + row * columns + column]
                if tile:
                    at_x, at_y = (column + first_column) * width, (row + first_row) * height
                    count = _add_pieces(t, owner, tiles + tile, at_x, at_y, count)
    return count


def cells_touched(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the cells, of so many, that an interval touches."""
    if not (high >= 0.0 and low < count):
        return 0, 0
    return int(low) if low > 0.0 else 0, int(high) + 1 if high < count else count


def share_of(value: float) -> float:
    return (value if value < 1.0 else 1.0) if value > 0.0 else 0.0


def _add_pieces(t: ColliderTable, owner: int, tile: int, x: float, y: float, count: int) -> int:
    pieces = t.pieces
    for piece in range(t.first_pieces[tile], t.first_pieces[tile + 1]):
        row, at = t.counts[ROWS], piece * PIECE
        if row == t.counts[ROW_ROOM]:
            t.counts[FULL] |= 1 << ROW_ROOM
            break
        t.counts[ROWS] = row + 1
        centre_x, centre_y = x + pieces[at], y + pieces[at + 1]
        t.start_x[row], t.start_y[row] = t.start_x[owner] + centre_x, t.start_y[owner] + centre_y
        t.end_x[row], t.end_y[row] = t.end_x[owner] + centre_x, t.end_y[owner] + centre_y
        t.step_x[row] = t.course_x[row] = t.step_x[owner]
        t.step_y[row] = t.course_y[row] = t.step_y[owner]
        t.kind[row], t.owner[row] = WALL, owner
        t.layer[row], t.mask[row] = t.layer[owner], t.mask[owner]
        t.half_x[row], t.half_y[row], t.radius[row] = pieces[at + 2], pieces[at + 3], pieces[at + 4]
        t.one_way[row], t.sides[row] = int(pieces[at + 5]), int(pieces[at + 6])
        for value in range(2 * t.sides[row]):
            t.corners[8 * row + value] = pieces[at + 7 + value]
        t.found[count] = row
        count += 1
    return count
