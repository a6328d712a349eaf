"""The table's list of the pairs that met in this step, and finding those that only report it."""

from __future__ import annotations

from covey.kit.collision.broadphase import FIXED, build, pair_up, search_along
from covey.kit.collision.narrowphase import agree, meet
from covey.kit.collision.table import (
    BODIES,
    CHARACTERS,
    ENTITIES,
    FULL,
    GRIDS,
    HIT_ROOM,
    HITS,
    MOVER,
    SENSOR,
    SENSORS,
    WALL,
    Table,
)
from covey.kit.collision.tile_rows import find_tiles


def add_hit(
    t: Table,
    a: int,
    b: int,
    time: float,
    nx: float,
    ny: float,
    dx: float,
    dy: float,
    x: float,
    y: float,
    depth: float,
) -> int:
    hit: int = t.counts[HITS]
    if hit == t.counts[HIT_ROOM]:
        t.counts[FULL] |= 1 << HIT_ROOM
        hit -= 1
    t.counts[HITS] = hit + 1
    t.hit_a[hit], t.hit_b[hit], t.hit_time[hit], t.depth[hit] = a, b, time, depth
    t.normal_x[hit], t.normal_y[hit] = nx, ny
    t.closing_x[hit], t.closing_y[hit] = dx, dy
    t.apart_x[hit], t.apart_y[hit] = x, y
    return hit


def move_hit(t: Table, hit: int, to: int) -> None:
    t.hit_a[to], t.hit_b[to] = t.hit_a[hit], t.hit_b[hit]
    t.hit_time[to], t.depth[to] = t.hit_time[hit], t.depth[hit]
    t.normal_x[to], t.normal_y[to] = t.normal_x[hit], t.normal_y[hit]
    t.closing_x[to], t.closing_y[to] = t.closing_x[hit], t.closing_y[hit]
    t.apart_x[to], t.apart_y[to] = t.apart_x[hit], t.apart_y[hit]


def along_paths(t: Table, a: int, b: int, more_x: float, more_y: float) -> int:
    """Add the hit of two that go straight from start to end, a by some more; return it, or -1."""
    x, y = t.start_x[a] - t.start_x[b], t.start_y[a] - t.start_y[b]
    dx, dy = t.step_x[a] - t.step_x[b] + more_x, t.step_y[a] - t.step_y[b] + more_y
    time, nx, ny, depth = meet(t, a, b, x, y, dx, dy)
    return add_hit(t, a, b, time, nx, ny, dx, dy, x, y, depth) if time <= 1.0 else -1


def add_the_rest(t: Table) -> None:
    """Add the meetings that push nobody: among walls and sensors, and of movers with sensors."""
    counts = t.counts
    sensors = counts[SENSORS]
    if not (sensors or counts[ENTITIES] - counts[BODIES] - counts[CHARACTERS] > 1):
        return
    build(t, FIXED, WALL | SENSOR, counts[ENTITIES])
    if not (pair_up(t, FIXED) or sensors or counts[GRIDS]):
        return
    for a in range(counts[ENTITIES]):
        x, y, kind = t.start_x[a], t.start_y[a], t.kind[a]
        if kind & (WALL | SENSOR):
            count = t.first[a + 1] - t.first[a]
            for each in range(count):
                t.found[each] = t.higher[t.first[a] + each]
            if counts[GRIDS]:
                count = find_tiles(t, a, x, y, t.step_x[a], t.step_y[a], count)
            for each in range(count):
                b = t.found[each]
                if agree(t, a, b) and not (t.sides[a] and t.sides[b]):
                    # Only the second of a pair may be a polygon, or one-way.
                    if t.sides[a] or (t.one_way[a] and not t.sides[b]):
                        along_paths(t, b, a, 0.0, 0.0)
                    else:
                        along_paths(t, a, b, 0.0, 0.0)
        elif kind & MOVER and sensors:
            dx, dy = t.end_x[a] - x, t.end_y[a] - y
            for each in range(search_along(t, FIXED, a, x, y, dx, dy, 0)):
                b = t.found[each]
                if t.kind[b] == SENSOR and agree(t, a, b):
                    along_paths(t, a, b, 0.0, 0.0)
