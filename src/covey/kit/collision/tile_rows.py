"""The kernel that makes walls of the tiles along a path. It costs by the cells on that path.

A cell holds the number of a tile, or 0. The tile's solid parts are the `pieces` from its entry in
`first_pieces` up to the next one's. `tile_table` fills all of these.
"""

from __future__ import annotations

from covey.kit.collision.table import FULL, GRID, GRIDS, ROW_ROOM, ROWS, WALL, Table

SIZES = 3
"""Entries of `grid_sizes` for each grid: a cell's width and height, and how far a tile juts out."""
SPANS = 6
"""Of `grid_spans`: columns, rows, the first column and row, and where its cells and tiles begin."""
PIECE = 15
"""Of `pieces`: the centre in the cell, half sizes, radius, one-way, sides, and the corners."""
MARGIN = 1e-4


def find_tiles(t: Table, a: int, x: float, y: float, dx: float, dy: float, count: int) -> int:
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
        top, bottom = _cells((low - reach_y) / height, (high + reach_y) / height, rows)
        for row in range(top, bottom):
            low, high = from_x, from_x + dx
            if bottom - top > 4 and dy != 0.0:  # Only the part of the path that is near this row.
                low = from_x + dx * _share((row * height - reach_y - from_y) / dy)
                high = from_x + dx * _share(((row + 1) * height + reach_y - from_y) / dy)
            if low > high:
                low, high = high, low
            left, right = _cells((low - reach_x) / width, (high + reach_x) / width, columns)
            for column in range(left, right):
                tile = t.cells[cells + row * columns + column]
                if tile:
                    at_x, at_y = (column + first_column) * width, (row + first_row) * height
                    count = _add_pieces(t, owner, tiles + tile, at_x, at_y, count)
    return count


def _cells(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the cells, of so many, that an interval touches."""
    if not (high >= 0.0 and low < count):
        return 0, 0
    return int(low) if low > 0.0 else 0, int(high) + 1 if high < count else count


def _share(value: float) -> float:
    return (value if value < 1.0 else 1.0) if value > 0.0 else 0.0


def _add_pieces(t: Table, owner: int, tile: int, x: float, y: float, count: int) -> int:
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
