"""The kernel that compares a step's hits with the last step's contacts.

From `old_pairs` it makes `pairs`, both as ids in rising order. `ended` lists the pairs that are
gone, and `begun` the hits that somebody is to be told of.
"""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import group
from covey.kit.collision.narrowphase import agree, overlap
from covey.kit.collision.shapes import clamp
from covey.kit.collision.table import (
    BEGUN,
    ENDED,
    ENTITIES,
    GRID,
    HITS,
    MOVER,
    OLD_PAIRS,
    PAIRS,
    WALL,
    Table,
)
from covey.kit.collision.tile_rows import find_tiles

CLING = 0.01
"""Solid things that have met stay in contact until this share of their size is between them."""
WHO, DETAILS = 4, 6
"""For each beginning, `begun` has two ids and whether each hears of it. `begun_details` has the
time, the normal, the point and the speed."""


def compare(t: Table, dt: float) -> bool:
    """Return whether the contacts have changed."""
    counts, old, old_count = t.counts, t.old_pairs, t.counts[OLD_PAIRS]
    for hit in range(counts[HITS]):
        t.pair_a[hit], t.pair_b[hit] = t.owner[t.hit_a[hit]], t.owner[t.hit_b[hit]]
    group(t, counts[HITS])
    counts[PAIRS] = counts[ENDED] = counts[BEGUN] = 0
    at, any_new = 0, False
    for a in range(counts[ENTITIES]):
        last = -1
        for each in range(t.first[a], t.first[a + 1]):
            b = t.higher[each]
            if b == last:
                continue
            one, two, last = t.ids[a], t.ids[b], b
            while at < old_count and (
                old[2 * at] < one or (old[2 * at] == one and old[2 * at + 1] < two)
            ):
                _part(t, old[2 * at], old[2 * at + 1])
                at += 1
            if at < old_count and old[2 * at] == one and old[2 * at + 1] == two:
                at += 1
            else:
                any_new = True
            t.pairs[2 * counts[PAIRS]], t.pairs[2 * counts[PAIRS] + 1] = one, two
            counts[PAIRS] += 1
    for rest in range(at, old_count):
        _part(t, old[2 * rest], old[2 * rest + 1])
    for hit in range(counts[HITS] if any_new else 0):
        a, b = t.owner[t.hit_a[hit]], t.owner[t.hit_b[hit]]
        if (t.events[a] or t.events[b]) and not _was_there(t, t.ids[min(a, b)], t.ids[max(a, b)]):
            _describe(t, hit, dt)
    return any_new or counts[ENDED] > 0


def _part(t: Table, one: int, two: int) -> None:
    """An old pair did not meet in this step: keep it or end it."""
    a, b = _row_of(t, one), _row_of(t, two)
    lasts = a >= 0 and b >= 0 and (_clings(t, a, b) if t.kind[a] & MOVER else _clings(t, b, a))
    out, count = (t.pairs, PAIRS) if lasts else (t.ended, ENDED)
    out[2 * t.counts[count]], out[2 * t.counts[count] + 1] = one, two
    t.counts[count] += 1


def _row_of(t: Table, id: int) -> int:
    low, high = 0, t.counts[ENTITIES]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if t.ids[middle] < id else (low, middle)
    return low if low < t.counts[ENTITIES] and t.ids[low] == id else -1


def _was_there(t: Table, one: int, two: int) -> bool:
    old, low, high = t.old_pairs, 0, t.counts[OLD_PAIRS]
    while low < high:
        middle = (low + high) >> 1
        first, second = old[2 * middle], old[2 * middle + 1]
        if first == one and second == two:
            return True
        before = first < one or (first == one and second < two)
        low, high = (middle + 1, high) if before else (low, middle)
    return False


def _clings(t: Table, a: int, b: int) -> bool:
    """Whether push-out left a mover touching something solid, and it still is."""
    if not (t.kind[a] & MOVER and t.kind[b] & (MOVER | WALL | GRID) and agree(t, a, b)):
        return False
    x, y, count = t.end_x[a], t.end_y[a], 1
    t.found[0] = b
    if t.kind[b] == GRID:
        count = find_tiles(t, a, x, y, 0.0, 0.0, 0)
    for each in range(count):
        part = t.found[each]
        depth, _, _ = overlap(t, a, part, x - t.end_x[part], y - t.end_y[part])
        size = max(min(t.half_x[a], t.half_x[part]), min(t.half_y[a], t.half_y[part]))
        through = t.one_way[part] and depth > CLING * size
        if t.owner[part] == b and depth >= -CLING * size - 1e-9 and not through:
            return True
    return False


def _describe(t: Table, hit: int, dt: float) -> None:
    a, b, time = t.hit_a[hit], t.hit_b[hit], t.hit_time[hit]
    nx, ny, dx, dy = t.normal_x[hit], t.normal_y[hit], t.closing_x[hit], t.closing_y[hit]
    apart_x, apart_y = t.apart_x[hit] + dx * time, t.apart_y[hit] + dy * time
    x, y = t.start_x[b] + t.course_x[b] * time, t.start_y[b] + t.course_y[b] * time
    core_x, core_y, radius = t.half_x[a] - t.radius[a], t.half_y[a] - t.radius[a], t.radius[b]
    if t.sides[b] and nx != 0.0 and ny != 0.0:  # On a slope it is a's nearest point.
        x += apart_x - math.copysign(core_x, nx) - nx * t.radius[a]
        y += apart_y - math.copysign(core_y, ny) - ny * t.radius[a]
    else:
        x = x + _middle(apart_x, core_x, t.half_x[b] - radius) + nx * radius
        y = y + _middle(apart_y, core_y, t.half_y[b] - radius) + ny * radius
    closing = -(dx * nx + dy * ny)
    a, b, entry = t.owner[a], t.owner[b], t.counts[BEGUN]
    who, details, at = t.begun, t.begun_details, entry * WHO
    who[at], who[at + 1], who[at + 2], who[at + 3] = t.ids[a], t.ids[b], t.events[a], t.events[b]
    at = entry * DETAILS
    details[at], details[at + 1], details[at + 2] = time, nx, ny
    details[at + 3], details[at + 4] = x, y
    details[at + 5] = (closing if closing > 0.0 else 0.0) / dt
    t.counts[BEGUN] = entry + 1


def _middle(apart: float, ours: float, theirs: float) -> float:
    """On one axis, the point of their core that is nearest the middle of what both cover."""
    return clamp((max(-theirs, apart - ours) + min(theirs, apart + ours)) / 2, theirs)
