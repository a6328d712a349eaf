"""Motion and collision go on exactly as before after a restore or a load."""

import numpy as np
import pytest

from covey import World, checksum, load, restore, save, snapshot
from covey.kit import (
    Body,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Gravity,
    Offset,
    Position,
    Rotation,
    Velocity,
    add_collision,
    add_motion,
)


def listening_world():
    world, log = World(), []
    add_motion(world)
    add_collision(world)
    world.on(CollisionBegan, lambda e: log.append((e.entity.id, e.other.id, e.x, e.y, e.speed)))
    world.on(CollisionEnded, lambda e: log.append((e.entity.id, e.other.id, e.other.alive)))
    return world, log


def future(world, log):
    log.clear()
    for _ in range(15):
        world.step()
    return checksum(world), list(log)


@pytest.mark.parametrize("count", [20, 250])
def test_the_same_events_follow_a_restore_and_a_load(tmp_path, count):
    (world, log), dice = listening_world(), np.random.default_rng(count)
    floor = world.spawn(Position(0, 50), Collider(5000, 100))
    bodies = [
        world.spawn(
            Position(dice.uniform(0, 4 * count), dice.uniform(-40, -5)),
            Velocity(*dice.normal(0, 80, 2), spin=3),
            Rotation(),
            Gravity(),
            Collider(radius=5),
            Body(bounce=0.3, friction=0.2),
        )
        for _ in range(count)
    ]
    feelers = [
        world.spawn(Position(), Offset(9, 0), Collider(4, 4, sensor=True), parent=body)
        for body in bodies[:5]
    ]
    future(world, log)
    for body in bodies[5:12]:
        body.despawn()  # Their partners have yet to be told.
    feelers[0].parent = bodies[-1]
    snap = snapshot(world)
    save(world, tmp_path / "pile.covey")

    wanted = future(world, log)
    assert any(entry[0] == floor.id and entry[2] is False for entry in wanted[1])
    feelers[1].parent = bodies[-2]
    world.step()
    restore(world, snap)
    assert future(world, log) == wanted
    other, other_log = listening_world()
    load(other, tmp_path / "pile.covey")
    assert future(other, other_log) == wanted
