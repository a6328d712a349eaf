"""`Hits`: the pairs that met in one step, as each phase of collision hands them on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covey.kit.collision import broadphase
from covey.kit.collision.collider_table import ColliderTable
from covey.kit.collision.shapes import Floats, Rows, meet


class Hits(NamedTuple):
    """Columns with one entry, on their last axis, for each meeting."""

    a: Rows
    b: Rows
    time: Floats
    """The share of the step that had passed."""
    normal: Floats
    """From b towards a."""
    step: Floats
    """How a was moving, seen from b, over a whole step."""
    apart: Floats
    """Where a's centre was at the start of the step, seen from b's, had it always moved so."""
    depth: Floats
    """How far they overlapped when they met: more than 0 only if they began so."""

    def only(self, entries: Rows) -> Hits:
        return Hits._make(column.take(entries, axis=-1) for column in self)


def joined(parts: list[Hits]) -> Hits:
    if len(parts) == 1:
        return parts[0]
    return Hits._make(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True))


def along_paths(table: ColliderTable, a: Rows, b: Rows, extra: Floats | float = 0.0) -> Hits:
    """Those pairs that meet, each going straight from start to end, and a by `extra` more."""
    apart = table.start.take(a, axis=1) - table.start.take(b, axis=1)
    step = table.step.take(a, axis=1) - table.step.take(b, axis=1) + extra
    time, normal, depth = meet(apart, step, *table.combined(a, b))
    return Hits(a, b, time, normal, step, apart, depth).only((time <= 1).nonzero()[0])


def among(table: ColliderTable, rows: Rows) -> list[Hits]:
    """The meetings of these colliders with one another."""
    if len(rows) < 2:
        return []
    a, b = broadphase.among(table.swept(rows))
    return [along_paths(table, *table.may_meet(rows[a], rows[b]))] if len(a) else []


def between(table: ColliderTable, ours: Rows, theirs: Rows) -> list[Hits]:
    """The meetings of one set of colliders with another."""
    if not (len(ours) and len(theirs)):
        return []
    a, b = broadphase.between(table.swept(ours), table.swept(theirs))
    return [along_paths(table, *table.may_meet(ours[a], theirs[b]))] if len(a) else []
