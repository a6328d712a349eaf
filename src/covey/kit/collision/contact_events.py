"""Comparing a step's meetings with the last one's, and emitting what has changed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from covey import Entity, World
from covey.kit.collision.collider_table import ColliderTable, taking_part
from covey.kit.collision.contacts import CollisionBegan, CollisionEnded, Contacts
from covey.kit.collision.hits import Hits, joined
from covey.kit.collision.shapes import Flags, Rows, dot, overlap

CLING = 0.01
"""Solid things that have met stay in contact until this share of their size is between them."""


def announce(world: World, table: ColliderTable, found: list[Hits], dt: float) -> None:
    """Bring `Contacts` up to date; emit the ends, and then the beginnings from the earliest on."""
    contacts = world.resources.get(Contacts) or world.resources.add(Contacts())
    if not found and not len(contacts.pairs):
        return
    met = joined(found) if found else None
    keys = np.empty(0, np.intp) if met is None else _keys(table, met.a, met.b)
    old = contacts.pairs
    old_keys = _old_keys(table, old)
    now = _distinct(keys)
    lasting = _found_in(now, old_keys)
    parted = (~lasting & (old_keys >= 0)).nonzero()[0]
    if len(parted) and len(clinging := parted[_cling(table, old_keys[parted])]):
        lasting[clinging] = True
        now = np.sort(np.concatenate([now, old_keys[clinging]]))
    lower = now // max(table.count, 1)
    contacts.pairs = np.column_stack([table.ids[lower], table.ids[now - lower * table.count]])

    failures: list[Exception] = []
    if contacts._told:
        for a, b in old[~lasting].tolist():
            for key in ((a, b), (b, a)):
                other = contacts._told.pop(key, None)
                if other is not None and (entity := world.entity(key[0])) is not None:
                    _tell(entity, failures, CollisionEnded(entity, other))
    if met is not None:
        heard = (table.events[met.a] | table.events[met.b]).nonzero()[0]
        fresh = heard[~_found_in(old_keys[lasting], keys[heard])]
        if len(fresh):
            fresh = fresh[np.lexsort((keys[fresh], met.time[fresh]))]
            _begin(world, table, contacts, _details(table, met.only(fresh), dt), failures)
    if failures:
        raise failures[0]


def _tell(entity: Entity, failures: list[Exception], event: object) -> None:
    """Emit an event, which comes only once: so a bad handler must not cost the others theirs."""
    try:
        entity.emit(event)
    except Exception as error:
        failures.append(error)


Details = tuple[int, int, bool, bool, float, float, float, float, float]


def _details(table: ColliderTable, met: Hits, dt: float) -> Iterator[Details]:
    a, b, normal = met.a, met.b, met.normal
    apart = met.apart + met.step * met.time
    core_a, core_b = (table.half.take(rows, axis=1) - table.radius[rows] for rows in (a, b))
    middle = (np.maximum(apart - core_a, -core_b) + np.minimum(apart + core_a, core_b)) / 2
    centre = table.start.take(b, axis=1) + table.course.take(b, axis=1) * met.time
    point = centre + np.minimum(np.maximum(middle, -core_b), core_b) + normal * table.radius[b]
    speed = np.maximum(-dot(met.step, normal), 0.0) / dt
    columns = (table.ids[a], table.ids[b], table.events[a], table.events[b], *normal, *point, speed)
    return zip(*(column.tolist() for column in columns), strict=True)


def _begin(
    world: World,
    table: ColliderTable,
    contacts: Contacts,
    details: Iterator[Details],
    failures: list[Exception],
) -> None:
    colliding, told, missed = taking_part(world), contacts._told, []
    for a, b, a_hears, b_hears, nx, ny, x, y, speed in details:
        if (a, b) in told or (b, a) in told:  # A body may meet one wall twice in a step.
            continue
        one, two = world.entity(a), world.entity(b)
        if one is None or two is None or one not in colliding or two not in colliding:
            missed.append((min(a, b), max(a, b)))
            continue
        # Adding to 0.0 turns a negative zero into a plain one.
        if a_hears:
            told[a, b] = two
            _tell(one, failures, CollisionBegan(one, two, nx + 0.0, ny + 0.0, x, y, speed))
        if b_hears and two.alive:
            told[b, a] = one
            _tell(two, failures, CollisionBegan(two, one, 0.0 - nx, 0.0 - ny, x, y, speed))
    if missed:
        # A bullet that a handler has stopped never got to these.
        gone = np.sort(_old_keys(table, np.array(missed)))
        contacts.pairs = contacts.pairs[~_found_in(gone, _old_keys(table, contacts.pairs))]


def _keys(table: ColliderTable, a: Rows, b: Rows) -> Rows:
    """One number for each pair of rows, which sorts as their ids do."""
    keys: Rows = np.minimum(a, b) * table.count + np.maximum(a, b)
    return keys


def _old_keys(table: ColliderTable, pairs: NDArray[np.int64]) -> Rows:
    """The keys of pairs of ids, or -1 where one of the two no longer collides."""
    if not table.count:
        return np.full(len(pairs), -1)
    a, b = (table.rows_of(ids) for ids in pairs.T)
    return np.where((a >= 0) & (b >= 0), a * table.count + b, -1)


def _distinct(keys: Rows) -> Rows:
    keys = np.sort(keys)
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def _found_in(rising: Rows, keys: Rows) -> Flags:
    if not len(rising):
        return np.zeros(len(keys), bool)
    found: Flags = rising.take(rising.searchsorted(keys), mode="clip") == keys
    return found


def _cling(table: ColliderTable, keys: Rows) -> Flags:
    """Which of these pairs were left touching by push-out, and still are."""
    a, b = np.divmod(keys, table.count)
    solid = (table.body[a] | table.body[b]) & ~(table.sensor[a] | table.sensor[b])
    solid &= table.present[a] & table.present[b] & table.agree(a, b)
    if solid.any():
        a, b = a[solid], b[solid]
        half, radius = table.combined(a, b)
        depth, _ = overlap(table.end.take(a, axis=1) - table.end.take(b, axis=1), half, radius)
        size = np.minimum(table.half.take(a, axis=1), table.half.take(b, axis=1)).max(axis=0)
        solid[solid] = depth >= -CLING * size - 1e-9
    return solid
