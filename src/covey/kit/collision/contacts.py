"""What is touching now, and the events that tell of each change."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import Entity, World
from covey.errors import Failures
from covey.host.structs import Ints
from covey.kit.collision.broadphase import find_tiles, group
from covey.kit.collision.colliders import taking_part
from covey.kit.collision.narrowphase import NEVER, agree, clamp, overlap
from covey.kit.collision.table import (
    BEGUN,
    ENDED,
    ENTITIES,
    FRESH,
    GRID,
    HITS,
    MOVER,
    OLD_PAIRS,
    PAIRS,
    WALL,
    ColliderTable,
)


@dataclass(frozen=True, slots=True)
class CollisionBegan:
    """Emitted on `entity` when it meets `other`, and then the other way round.

    The normal has length 1 and points from `other` towards `entity`. `x` and `y` are where they
    met, and `speed` is how fast they were closing.
    """

    entity: Entity
    other: Entity
    normal_x: float = 0.0
    normal_y: float = 0.0
    x: float = 0.0
    y: float = 0.0
    speed: float = 0.0


@dataclass(frozen=True, slots=True)
class CollisionEnded:
    """Emitted on `entity` once for each `CollisionBegan`, if it is alive. `other` may be dead."""

    entity: Entity
    other: Entity


def no_pairs() -> NDArray[np.int64]:
    return np.empty((0, 2), np.int64)


@dataclass(eq=False)
class Contacts:
    """A resource: the colliders that met in the last fixed step. Read it, and do not change it."""

    __added_by__ = "kit.add_collision(world)"

    pairs: NDArray[np.int64] = field(default_factory=no_pairs)
    """An (m, 2) array of ids, the lower first, in rising order."""
    _told: dict[tuple[int, int], Entity] = field(default_factory=dict, init=False, repr=False)
    """For each `CollisionBegan` that has not ended: its `other`, by the two ids."""
    _began: NDArray[np.int64] = field(default_factory=no_pairs, init=False, repr=False)
    """Those of `pairs` that are new in the last fixed step, the earliest first."""

    def of(self, entity: Entity) -> list[Entity]:
        """Return the living entities that this one met, by rising id. Costs a pass over `pairs`."""
        lower, higher = self.pairs.T
        ids = lower[higher == entity.id].tolist() + higher[lower == entity.id].tolist()
        return [other for other in map(entity.world.entity, ids) if other is not None]


# The kernel that compares a step's hits with the last step's contacts.
# From `old_pairs` it makes `pairs`, both as ids in rising order. `ended` lists the pairs that are
# gone, `fresh` the new ones, and `begun` the hits that somebody is to be told of.

CLING = 0.01
"""Solid things that have met stay in contact until this share of their size is between them."""
WHO, DETAILS = 4, 6
"""For each beginning, `begun` has two ids and whether each hears of it. `begun_details` has the
time, the normal, the point and the speed."""


def compare(t: ColliderTable, dt: float) -> bool:
    """Return whether the contacts have changed."""
    counts, old, old_count = t.counts, t.old_pairs, t.counts[OLD_PAIRS]
    for hit in range(counts[HITS]):
        t.pair_a[hit], t.pair_b[hit] = t.owner[t.hit_a[hit]], t.owner[t.hit_b[hit]]
    group(t, counts[HITS])
    counts[PAIRS] = counts[ENDED] = counts[BEGUN] = 0
    at = fresh = 0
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
                if not fresh:
                    _time_pairs(t)
                t.fresh[2 * fresh], t.fresh[2 * fresh + 1] = one, two
                t.fresh_times[fresh] = t.soonest[each]
                fresh += 1
            t.pairs[2 * counts[PAIRS]], t.pairs[2 * counts[PAIRS] + 1] = one, two
            counts[PAIRS] += 1
    for rest in range(at, old_count):
        _part(t, old[2 * rest], old[2 * rest + 1])
    counts[FRESH] = fresh
    for hit in range(counts[HITS] if fresh else 0):
        a, b = t.owner[t.hit_a[hit]], t.owner[t.hit_b[hit]]
        if (t.events[a] or t.events[b]) and not _was_there(t, t.ids[min(a, b)], t.ids[max(a, b)]):
            _describe(t, hit, dt)
    return fresh > 0 or counts[ENDED] > 0


def _time_pairs(t: ColliderTable) -> None:
    for hit in range(t.counts[HITS]):
        t.soonest[hit] = NEVER
    for hit in range(t.counts[HITS]):
        a, b = min(t.pair_a[hit], t.pair_b[hit]), max(t.pair_a[hit], t.pair_b[hit])
        each = _place_of(t.higher, b, t.first[a], t.first[a + 1])
        t.soonest[each] = min(t.soonest[each], t.hit_time[hit])


def _part(t: ColliderTable, one: int, two: int) -> None:
    """An old pair did not meet in this step: keep it or end it."""
    a, b = _row_of(t, one), _row_of(t, two)
    lasts = a >= 0 and b >= 0 and (_clings(t, a, b) if t.kind[a] & MOVER else _clings(t, b, a))
    out, count = (t.pairs, PAIRS) if lasts else (t.ended, ENDED)
    out[2 * t.counts[count]], out[2 * t.counts[count] + 1] = one, two
    t.counts[count] += 1


def _place_of(rising: Ints, value: int, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


def _row_of(t: ColliderTable, id: int) -> int:
    low = _place_of(t.ids, id, 0, t.counts[ENTITIES])
    return low if low < t.counts[ENTITIES] and t.ids[low] == id else -1


def _was_there(t: ColliderTable, one: int, two: int) -> bool:
    old, low, high = t.old_pairs, 0, t.counts[OLD_PAIRS]
    while low < high:
        middle = (low + high) >> 1
        first, second = old[2 * middle], old[2 * middle + 1]
        if first == one and second == two:
            return True
        before = first < one or (first == one and second < two)
        low, high = (middle + 1, high) if before else (low, middle)
    return False


def _clings(t: ColliderTable, a: int, b: int) -> bool:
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


def _describe(t: ColliderTable, hit: int, dt: float) -> None:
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


# Bringing `Contacts` up to date, and emitting what has changed.


def announce(world: World, t: ColliderTable, contacts: Contacts) -> None:
    """Take the table's pairs; emit the ends, and then the beginnings from the earliest on."""
    contacts.pairs = t.array("pairs")[: 2 * t.counts[PAIRS]].reshape(-1, 2).copy()
    earliest = t.array("fresh_times")[: t.counts[FRESH]].argsort(kind="stable")
    contacts._began = t.array("fresh").reshape(-1, 2)[earliest]
    ended = _entries(t.ended, t.counts[ENDED], 2) if contacts._told else []
    begun = []
    if count := t.counts[BEGUN]:
        who, details = _entries(t.begun, count, WHO), _entries(t.begun_details, count, DETAILS)
        begun = sorted(zip(who, details, strict=True), key=_earliest)

    failures = Failures()  # An event comes only once, so a bad handler must not cost others theirs.
    for a, b in ended:
        for key in ((a, b), (b, a)):
            other = contacts._told.pop(key, None)
            if other is not None and (entity := world.entity(key[0])) is not None:
                failures.call(entity.emit, CollisionEnded(entity, other))
    if begun:
        _begin(world, contacts, begun, failures)
    failures.propagate()


def _entries(values: Any, count: int, width: int) -> list[tuple[Any, ...]]:
    return list(zip(*[iter(values[: count * width].tolist())] * width, strict=True))


def _earliest(beginning: tuple[Any, Any]) -> tuple[float, int, int]:
    (a, b, _, _), details = beginning
    return (details[0], a, b) if a < b else (details[0], b, a)


def _begin(world: World, contacts: Contacts, begun: list[Any], failures: Failures) -> None:
    colliding, told, missed = taking_part(world), contacts._told, []
    for (a, b, a_hears, b_hears), (_, nx, ny, x, y, speed) in begun:
        if (a, b) in told or (b, a) in told:  # A body may meet one wall twice in a step.
            continue
        one, two = world.entity(a), world.entity(b)
        if one is None or two is None or one not in colliding or two not in colliding:
            missed.append((min(a, b), max(a, b)))
            continue
        # Adding to 0.0 turns a negative zero into a plain one.
        if a_hears:
            told[a, b] = two
            failures.call(one.emit, CollisionBegan(one, two, nx + 0.0, ny + 0.0, x, y, speed))
        if b_hears and two.alive:
            told[b, a] = one
            failures.call(two.emit, CollisionBegan(two, one, 0.0 - nx, 0.0 - ny, x, y, speed))
    if missed:
        # A bullet that a handler has stopped never got to these.
        pair = np.dtype([("lower", np.int64), ("higher", np.int64)])
        gone = contacts.pairs.view(pair).ravel().searchsorted(np.array(missed, pair))
        contacts.pairs = np.delete(contacts.pairs, gone, axis=0)
        began = contacts._began
        contacts._began = began[~np.isin(began.view(pair).ravel(), np.array(missed, pair))]
