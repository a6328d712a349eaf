"""The two kernels of a fixed step, and the order of the work in each."""

from __future__ import annotations

from covey.kit.collision.body_pairs import find_pairs
from covey.kit.collision.body_solver import calm, push_apart
from covey.kit.collision.broadphase import FIXED, build
from covey.kit.collision.characters import move_characters
from covey.kit.collision.contact_changes import compare
from covey.kit.collision.hits import add_the_rest
from covey.kit.collision.jams import dig_out_bodies, hold_back
from covey.kit.collision.records import read_all, write_all
from covey.kit.collision.table import BODIES, CHARACTERS, FULL, GRIDS, HITS, WALL, Table
from covey.kit.collision.walls import slide_all
from covey.toolchain.loops import Loop

DONE, CHANGED, NO_ROOM, REFUSED = range(4)
"""What a kernel returns. With `REFUSED`, the table's `CULPRIT` is the row at fault."""


def push(t: Table, any_movers: int, dt: float) -> int:
    """Read the colliders, and move bodies and characters."""
    if not read_all(t):
        return REFUSED
    if not any_movers:
        return DONE
    bodies, characters = t.counts[BODIES], t.counts[CHARACTERS]
    walls = build(t, FIXED, WALL, 2 * bodies + 4 * characters)
    pairs = find_pairs(t, dt) if bodies > 1 else 0
    if pairs:
        push_apart(t, pairs, dt)
    if bodies and (walls or t.counts[GRIDS]):
        slide_all(t, dt)
        dig_out_bodies(t)
    if pairs:
        hold_back(t, pairs, dt)
        calm(t, pairs, dt)
    if characters:
        move_characters(t, dt)
    if t.counts[FULL]:
        return NO_ROOM
    write_all(t)
    return DONE


def collide(t: Table, pair_room: int, dt: float) -> int:
    """Find the meetings that are left, and what has changed since the last step."""
    add_the_rest(t)
    if t.counts[FULL] or t.counts[HITS] > pair_room:
        return NO_ROOM
    changed = compare(t, dt)
    return NO_ROOM if t.counts[FULL] else CHANGED if changed else DONE


PUSH, COLLIDE = Loop(push), Loop(collide)
