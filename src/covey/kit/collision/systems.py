"""`add_collision`: the phases of collision, in the order that a fixed step runs them."""

from __future__ import annotations

import numpy as np

from covey import Dt, World
from covey.kit.collision import body_solver, broadphase, hits, walls
from covey.kit.collision.contact_events import announce
from covey.kit.collision.contacts import Contacts
from covey.kit.collision.scene import Scene, unground_the_absent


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
    handed_on: list[tuple[Scene, list[hits.Hits]]] = []

    @np.errstate(invalid="ignore", over="ignore")  # A collider at infinity is simply left out.
    def push(dt: Dt) -> None:
        unground_the_absent(world)
        scene, found = Scene(world), []
        if scene.has_bodies:
            shoves = body_solver.push_apart(scene, dt)
            found = shoves + walls.slide(scene, dt)
            for met in shoves:
                body_solver.calm(scene, met, dt)
            scene.write_back()
        handed_on[:] = [(scene, found)]

    def collide(dt: Dt) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            scene, found = handed_on.pop() if handed_on else (Scene(world), [])
            scene.reread_followers()
        others = (scene.present & ~scene.body).nonzero()[0]
        found += hits.among(scene, others)
        found += hits.between(scene, scene.body.nonzero()[0], others[scene.sensor[others]])
        announce(world, scene, found, dt)

    world.add_system(push, "fixed", ["kit.catch_up"], ["kit.move", "kit.follow"], name="kit.push")
    world.add_system(collide, "fixed", after=["kit.push", "kit.catch_up"], name="kit.collide")
