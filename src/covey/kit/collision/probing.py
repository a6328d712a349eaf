"""The kernel of `raycast` and `overlapping`. It reads only the colliders that may matter.

The shape that asks is given the row after the entities'.
"""

from __future__ import annotations

import math

from covey.kit.collision.narrowphase import onto_surface, overlap, sweep
from covey.kit.collision.records import COLLIDER, POSITION, read_row
from covey.kit.collision.shapes import NEVER, SKIN
from covey.kit.collision.table import ENTITIES, FULL, GRID, GRIDS, ROWS, SENSOR, Table
from covey.kit.collision.tile_rows import SIZES, find_tiles
from covey.toolchain.loops import Loop

NO_ROOM, REFUSED = -1, -2
GRAZE = 1e-9
"""A ray that passes this near hits, so that none slips between two tiles."""


def probe(t: Table, is_ray: int, x: float, y: float, dx: float, dy: float) -> int:
    """Put the rows that answer in `active`, and return their number."""
    a, count = t.counts[ENTITIES], 0
    t.counts[ROWS] = a + 1
    middle_x, middle_y = x + dx / 2, y + dy / 2
    reach_x, reach_y = t.half_x[a] + abs(dx) / 2 + SKIN, t.half_y[a] + abs(dy) / 2 + SKIN
    for b in range(a):
        shape, place = t.colliders_at[b] * COLLIDER, t.positions_at[b] * POSITION
        if shape >= 0:
            size = t.colliders[shape] / 2 + t.colliders[shape + 2]
            if not abs(t.positions[place] - middle_x) <= reach_x + size:
                continue
            size = t.colliders[shape + 1] / 2 + t.colliders[shape + 2]
            if not abs(t.positions[place + 1] - middle_y) <= reach_y + size:
                continue
        if not read_row(t, b):
            return REFUSED
        if t.kind[b] & ~GRID and t.layer[a] & t.mask[b] and t.layer[b] & t.mask[a]:
            t.found[count] = b
            count += 1
    count = _cast_ray(t, a, x, y, dx, dy, count) if is_ray else _overlaps(t, a, x, y, count)
    return NO_ROOM if t.counts[FULL] else count


def _overlaps(t: Table, a: int, x: float, y: float, near: int) -> int:
    count = 0
    for each in range(find_tiles(t, a, x, y, 0.0, 0.0, near)):
        b = t.found[each]
        depth, _, _ = overlap(t, a, b, x - t.end_x[b], y - t.end_y[b])
        # A point on the seam between two tiles is in neither, but it is in the map.
        if depth > (-GRAZE if b > a and t.half_x[a] == 0.0 else SKIN):
            t.active[count] = t.owner[b]
            count += 1
    return count


def _cast_ray(t: Table, a: int, x: float, y: float, dx: float, dy: float, count: int) -> int:
    first, soonest, out_x, out_y = -1, NEVER, 0.0, 0.0
    length = math.sqrt(dx * dx + dy * dy)
    # Tiles are fetched in stretches that double, so a ray costs by how far it gets.
    begin, stretch = 0.0, 1.0
    if t.counts[GRIDS] and length > 0.0:
        stretch = max(4 * t.grid_sizes[(t.counts[GRIDS] - 1) * SIZES] / length, 1e-9)
    while begin < 1.0 and begin <= soonest:
        count = find_tiles(t, a, x + dx * begin, y + dy * begin, dx * stretch, dy * stretch, count)
        for each in range(count):
            b = t.found[each]
            from_x, from_y = x - t.end_x[b], y - t.end_y[b]
            time, nx, ny, depth = sweep(t, b, from_x, from_y, dx, dy, 0.0, 0.0, 0.0, -GRAZE)
            if time < soonest and t.kind[b] != SENSOR and (depth <= SKIN or b > a):
                first, soonest, out_x, out_y = b, time, nx, ny
                if depth > SKIN:
                    out_x = out_y = 0.0
        begin, count = begin + stretch, 0
        stretch = min(2 * stretch, 1.0 - begin + SKIN)
    if first < 0:
        return 0
    x, y = x + dx * soonest, y + dy * soonest
    if out_x != 0.0 or out_y != 0.0:
        x, y = onto_surface(t, a, first, x, y, t.end_x[first], t.end_y[first], out_x, out_y)
    t.active[0] = t.owner[first]
    t.answer[0], t.answer[1], t.answer[2], t.answer[3] = x, y, out_x + 0.0, out_y + 0.0
    return 1


PROBE = Loop(probe)
