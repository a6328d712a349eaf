"""`add_collision`, and what it does in a fixed step."""

from __future__ import annotations

from typing import Any

import numpy as np

from covey import Dt, Dying, Entity, World
from covey.kit.collision.bodies import calm, find_pairs, push_apart
from covey.kit.collision.broadphase import FIXED, build
from covey.kit.collision.characters import move_characters
from covey.kit.collision.colliders import Colliders, taking_part
from covey.kit.collision.components import Body, Character, Collider
from covey.kit.collision.contacts import DETAILS, WHO, Contacts, announce, compare, no_pairs
from covey.kit.collision.hits import add_the_rest
from covey.kit.collision.table import (
    BODIES,
    CHARACTERS,
    FULL,
    GRIDS,
    HIT_ROOM,
    HITS,
    OLD_PAIRS,
    ROWS,
    WALL,
    ColliderTable,
    read_all,
    write_all,
)
from covey.kit.collision.walls import dig_out_bodies, hold_back, slide_all
from covey.kit.pose import Position
from covey.toolchain.loops import Loop
from covey.world import internals

# The two kernels of a fixed step, and the order of the work in each.

DONE, CHANGED, NO_ROOM, REFUSED = range(4)
"""What a kernel returns. With `REFUSED`, the table's `CULPRIT` is the row at fault."""


def move_apart(t: ColliderTable, any_movers: int, dt: float) -> int:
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


def find_contacts(t: ColliderTable, pair_room: int, dt: float) -> int:
    """Find the meetings that are left, and what has changed since the last step."""
    add_the_rest(t)
    if t.counts[FULL] or t.counts[HITS] > pair_room:
        return NO_ROOM
    changed = compare(t, dt)
    return NO_ROOM if t.counts[FULL] else CHANGED if changed else DONE


PUSH, COLLIDE = Loop(move_apart, "collision"), Loop(find_contacts, "collision")


# `add_collision`: the two systems that run collision's kernels in a fixed step.

_SECONDS_A_ROW = 2e-5
_FEW = 200
"""Up to this many rows, a loop is quicker than `arrays()`."""


def add_collision(world: World) -> None:
    """Push bodies and characters out of what is solid, keep `Contacts`, and emit collision events.

    It runs in the fixed stage, after motion if there is any: "kit.push" does the moving, and
    "kit.collide" emits the events. A second call does nothing.
    """
    if "kit.collide" in world.timings():
        return
    if Contacts not in world.resources:
        world.resources.add(Contacts())
    step, schedule = _Step(world), internals(world).schedule

    def push(dt: Dt) -> None:
        step.push(dt)
        schedule.run_again("kit.follow", "fixed", dt)  # Children catch up with pushed parents.

    def collide(dt: Dt) -> None:
        step.collide(dt)

    world.add_system(push, "fixed", after=["kit.move", "kit.follow"], name="kit.push")
    world.add_system(collide, "fixed", after=["kit.push"], name="kit.collide")
    for loop in PUSH, COLLIDE:
        schedule.loops[loop] = lambda: len(taking_part(world)) * _SECONDS_A_ROW


class _Step:
    def __init__(self, world: World) -> None:
        self._world = world
        self._colliders = Colliders(world, (PUSH, COLLIDE), _SECONDS_A_ROW)
        self._table = self._colliders.table
        self._movers = world.query(Entity).any_of(Body, Character)
        self._absent: list[Any] = [
            absent
            for every in (world.query(Body), world.query(Character))
            for absent in (every.without(Collider), every.without(Position), every.having(Dying))
        ]
        self._pushed = False
        self._pairs: object = None
        """The array of `Contacts` that the table has as its old pairs."""
        self._pair_room = 0

    def push(self, dt: float) -> None:
        self._read(dt, moving=True)
        self._unground_the_absent()
        self._pushed = True

    def collide(self, dt: float) -> None:
        t, counts, resources = self._table, self._table.counts, self._world.resources
        pushed, self._pushed = self._pushed, False
        if not pushed:
            self._read(dt, moving=False)
        self._colliders.reread_followers()
        contacts = resources.get(Contacts) or resources.add(Contacts())
        if contacts.pairs is not self._pairs:
            self._take_old(contacts.pairs)
        rows, hits = counts[ROWS], counts[HITS]
        while (outcome := COLLIDE(t, self._pair_room, dt)) == NO_ROOM:
            t.grow()
            self._take_old(contacts.pairs)
            counts[ROWS], counts[HITS] = rows, hits
        if outcome == CHANGED:
            announce(self._world, t, contacts)
        elif len(contacts._began):
            contacts._began = no_pairs()

    def _read(self, dt: float, moving: bool) -> None:
        colliders = self._colliders
        colliders.update()
        colliders.trace_families()
        while (outcome := PUSH(self._table, moving and colliders.movers, dt)) == NO_ROOM:
            self._table.grow()
        if outcome == REFUSED:
            raise colliders.refusal()

    def _take_old(self, pairs: Any) -> None:
        t, hits = self._table, self._table.counts[HIT_ROOM]
        self._pairs = None
        t.put("old_pairs", np.ascontiguousarray(pairs, np.int64))
        t.counts[OLD_PAIRS] = len(pairs)
        if len(t.pairs) < 2 * (len(pairs) + hits):
            t.reserve(4 * (len(pairs) + hits), "pairs", "ended")
        if hits > self._pair_room:
            t.reserve(hits * 2, "fresh")
            t.reserve(hits * WHO, "begun")
            t.reserve(hits * DETAILS, "begun_details")
        self._pair_room, self._pairs = hits, pairs

    def _unground_the_absent(self) -> None:
        """What has stopped colliding stands on nothing, or it could jump in mid-air."""
        if len(self._movers) == self._colliders.movers:
            return
        for absent in self._absent:
            if len(absent) > _FEW:
                with absent.arrays() as records:
                    records["grounded"] = False
            else:
                for mover in absent:
                    mover.grounded = False
