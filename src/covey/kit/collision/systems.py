"""`add_collision`: the phases of collision, in the order that a fixed step runs them."""

from __future__ import annotations

import numpy as np

from covey import Dt, World
from covey.kit.collision import body_solver, broadphase, hits, walls
from covey.kit.collision.collider_table import ColliderTable, unground_the_absent
from covey.kit.collision.contact_events import announce
from covey.kit.collision.contacts import Contacts


def add_collision(world: World) -> None:
    """Push bodies out of what is solid, keep `Contacts`, and emit collision events.

    It runs in the fixed stage, after motion if there is any: "kit.push" moves the bodies, and
    "kit.collide" emits the events. A second call does nothing.

    It loads the spatial index's machine code now, so that no step has to wait for it.
    """
    if "kit.collide" in world.timings():
        return
    broadphase.prepare()
    if Contacts not in world.resources:
        world.resources.add(Contacts())
    # Two systems, so that children can catch up with their pushed parents in between.
    handed_on: list[tuple[ColliderTable, list[hits.Hits]]] = []

    @np.errstate(invalid="ignore", over="ignore")  # A collider at infinity is simply left out.
    def push(dt: Dt) -> None:
        unground_the_absent(world)
        table, found = ColliderTable(world), []
        if table.has_bodies:
            shoves = body_solver.push_apart(table, dt)
            found = shoves + walls.slide(table, dt)
            for met in shoves:
                body_solver.calm(table, met, dt)
            table.write_back()
        handed_on[:] = [(table, found)]

    def collide(dt: Dt) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            table, found = handed_on.pop() if handed_on else (ColliderTable(world), [])
            table.reread_followers()
        others = (table.present & ~table.body).nonzero()[0]
        found += hits.among(table, others)
        found += hits.between(table, table.body.nonzero()[0], others[table.sensor[others]])
        announce(world, table, found, dt)

    world.add_system(push, "fixed", ["kit.catch_up"], ["kit.move", "kit.follow"], name="kit.push")
    world.add_system(collide, "fixed", after=["kit.push", "kit.catch_up"], name="kit.collide")
