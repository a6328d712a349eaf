"""The kernel of a ray. It writes only its answer, so any number of threads may cast at once."""

from __future__ import annotations

from covey.host.structs import Struct
from covey.kit.collision.broadphase import (
    FIXED,
    LEAF,
    MARGIN,
    PIECE,
    SIZES,
    SPANS,
    build,
    cells_touched,
    share_of,
)
from covey.kit.collision.narrowphase import NEVER, shape_onto_surface, sweep
from covey.kit.collision.table import GRID, GRIDS, MOVER, SKIN, WALL, ColliderTable
from covey.toolchain.loops import Loop

GRAZE = 1e-9
"""A ray that passes this near hits, so that none slips between two tiles."""
SOLID = WALL | MOVER


class Answer(Struct):
    """Where a ray hit."""

    x: float
    y: float
    normal_x: float
    normal_y: float
    column: int
    row: int
    has_cell: int
    time: float
    """The share of the ray's length."""


def plant(t: ColliderTable) -> int:
    """Put all that is solid in a tree, which a ray walks with no stack."""
    build(t, FIXED, SOLID, LEAF)
    node, nodes, t.node_after[0] = 0, 1, 0
    while node < nodes:
        child = t.node_child[node]
        if child:
            t.node_after[child], t.node_after[child + 1] = child + 1, t.node_after[node]
            nodes += 2
        node += 1
    return 0


def cast_ray(
    t: ColliderTable,
    shapes: ColliderTable,
    x: float,
    y: float,
    dx: float,
    dy: float,
    mask: int,
    answer: Answer,
) -> int:
    """Return the id of what is met first, or 0. `shapes` has a row for each of the `pieces`."""
    answer.time, answer.has_cell = NEVER, 0
    first = _through_tree(t, x, y, dx, dy, mask, answer)
    for grid in range(t.counts[GRIDS]):
        owner = t.grid_rows[grid]
        is_seen = t.kind[owner] == GRID and t.layer[owner] & mask != 0 and t.mask[owner] != 0
        if is_seen and _through_grid(t, shapes, grid, x, y, dx, dy, answer):
            first = owner
    return t.ids[first] if first >= 0 else 0


PLANT, CAST_RAY = Loop(plant), Loop(cast_ray)


def _through_tree(
    t: ColliderTable,
    x: float,
    y: float,
    dx: float,
    dy: float,
    mask: int,
    answer: Answer,
) -> int:
    first, soonest, out_x, out_y, node = -1, NEVER, 0.0, 0.0, 0
    while True:
        reach = min(soonest, 1.0)
        enters = node == 0 or (
            t.node_layers[node] & mask != 0 and _crosses(t, node, x, y, dx * reach, dy * reach)
        )
        if enters and t.node_child[node]:
            node = t.node_child[node]
            continue
        for item in range(t.node_begin[node], t.node_end[node] if enters else 0):
            b = t.items[item]
            if t.kind[b] & SOLID and t.layer[b] & mask and t.mask[b]:
                from_x, from_y = x - t.end_x[b], y - t.end_y[b]
                time, nx, ny, depth = sweep(t, b, from_x, from_y, dx, dy, 0.0, 0.0, 0.0, -GRAZE)
                if depth <= SKIN and (time < soonest or (time == soonest and b < first)):
                    first, soonest, out_x, out_y = b, time, nx, ny
        node = t.node_after[node]
        if not node:
            break
    if first >= 0:
        x, y = x + dx * soonest, y + dy * soonest
        _answer(t, first, x, y, t.end_x[first], t.end_y[first], out_x, out_y, soonest, answer)
    return first


def _crosses(t: ColliderTable, node: int, x: float, y: float, dx: float, dy: float) -> bool:
    """Whether a line may touch a node's bounds: neither an axis nor its own normal parts them."""
    half_x = (t.node_right[node] - t.node_left[node]) / 2 + MARGIN
    half_y = (t.node_bottom[node] - t.node_top[node]) / 2 + MARGIN
    x += (dx - t.node_left[node] - t.node_right[node]) / 2
    y += (dy - t.node_top[node] - t.node_bottom[node]) / 2
    return not (
        abs(x) > half_x + abs(dx) / 2
        or abs(y) > half_y + abs(dy) / 2
        or abs(x * dy - y * dx) > half_x * abs(dy) + half_y * abs(dx)
    )


def _through_grid(
    t: ColliderTable,
    shapes: ColliderTable,
    grid: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    answer: Answer,
) -> bool:
    """Return whether a tile comes before the answer so far. It costs by how far the ray gets."""
    owner, sizes, spans, better = t.grid_rows[grid], grid * SIZES, grid * SPANS, False
    width, height = t.grid_sizes[sizes], t.grid_sizes[sizes + 1]
    columns, rows = t.grid_spans[spans], t.grid_spans[spans + 1]
    first_column, first_row = t.grid_spans[spans + 2], t.grid_spans[spans + 3]
    reach = t.grid_sizes[sizes + 2] + MARGIN
    from_x = x - t.end_x[owner] - first_column * width
    from_y = y - t.end_y[owner] - first_row * height
    top, bottom = _span(from_y, from_y + dy, reach, height, rows)
    for down in range(bottom - top):
        row, begin, end = top + down if dy >= 0.0 else bottom - 1 - down, 0.0, 1.0
        if dy != 0.0:
            begin = share_of((row * height - reach - from_y) / dy)
            end = share_of(((row + 1) * height + reach - from_y) / dy)
        if min(begin, end) > answer.time:
            break
        left, right = _span(from_x + dx * begin, from_x + dx * end, reach, width, columns)
        for across in range(right - left):
            column = left + across if dx >= 0.0 else right - 1 - across
            edge = column * width - reach if dx >= 0.0 else (column + 1) * width + reach
            if dx != 0.0 and (edge - from_x) / dx > answer.time:
                break
            tile = (
                t.grid_spans[spans + 5] + t.cells[t.grid_spans[spans + 4] + row * columns + column]
            )
            for piece in range(t.first_pieces[tile], t.first_pieces[tile + 1]):
                b_x = t.end_x[owner] + ((column + first_column) * width + t.pieces[piece * PIECE])
                b_y = t.end_y[owner] + ((row + first_row) * height + t.pieces[piece * PIECE + 1])
                time, nx, ny, depth = sweep(
                    shapes, piece, x - b_x, y - b_y, dx, dy, 0.0, 0.0, 0.0, -GRAZE
                )
                if time < answer.time:
                    if depth > SKIN:
                        nx = ny = 0.0
                    at_x, at_y, better = x + dx * time, y + dy * time, True
                    _answer(shapes, piece, at_x, at_y, b_x, b_y, nx, ny, time, answer)
                    answer.column, answer.row = column + first_column, row + first_row
                    answer.has_cell = t.grid_spans[spans + 6]
    return better


def _span(one: float, two: float, reach: float, side: float, count: int) -> tuple[int, int]:
    return cells_touched((min(one, two) - reach) / side, (max(one, two) + reach) / side, count)


def _answer(
    t: ColliderTable,
    b: int,
    x: float,
    y: float,
    b_x: float,
    b_y: float,
    nx: float,
    ny: float,
    time: float,
    answer: Answer,
) -> None:
    if nx != 0.0 or ny != 0.0:
        x, y = shape_onto_surface(t, b, x, y, b_x, b_y, nx, ny, 0.0, 0.0, 0.0)
    answer.x, answer.y, answer.time = x, y, time
    answer.normal_x, answer.normal_y = nx + 0.0, ny + 0.0
