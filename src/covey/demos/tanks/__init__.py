"""Tanks: components as arrays, switched on and off.

`race` has the components and the one compiled system, `controls` the keys and clicks, and `view`
the drawing. Headless, one step is one turn, and no part is switched.
"""

from importlib.util import find_spec

import numpy as np

from covey import Entity, World, columns
from covey.app import KeyDown, KeyUp, SettingError, Window
from covey.demos.tanks.controls import take_controls
from covey.demos.tanks.race import (
    TOP_SPEED,
    Hull,
    LeftTrack,
    Race,
    RightTrack,
    Tank,
    Turret,
    advance,
    keep_time,
)

MOST_TANKS = 50_000_000


def setup(world: World, tanks: int = 12) -> None:
    if not 0 <= tanks <= MOST_TANKS:
        raise SettingError(f'The setting "tanks" runs from 0 to {MOST_TANKS:,}, not {tanks:,}.')
    dice = np.random.default_rng(world.random.getrandbits(64))
    left, right = dice.integers(0, TOP_SPEED, size=(2, tanks), endpoint=True)
    world.spawn_many(
        tanks,
        columns(Tank, lane=np.arange(tanks)),
        Hull(),
        Turret(),
        columns(LeftTrack, speed=left),
        columns(RightTrack, speed=right),
    )
    world.resources.add(Race())
    world.resources.add(Window("Covey: tanks"), transient=True)

    world.add_system(keep_time)
    world.add_system(advance, when=lambda world: world.resources[Race].turning)
    take_controls(world)
    if find_spec("pygame"):  # A headless race needs no pygame.
        from covey.demos.tanks.view import draw

        world.add_system(draw, stage="render")


def script(world: World) -> list[object]:
    """Headless, press Space before every step."""
    return [KeyDown("space"), KeyUp("space")]


def report(world: World) -> dict[str, int]:
    """`distance` is the sum over all hulls, and `speed` the sum over all working tracks."""
    with world.query(Hull).arrays() as hulls:
        distance = int(hulls["distance"].sum())
    # A query passes over a hull that is switched off, but its entity still has it.
    for tank in world.query(Entity).having(Tank).without(Hull):
        distance += tank[Hull].distance
    speed = 0
    for side in (LeftTrack, RightTrack):
        with world.query(side).arrays() as tracks:
            speed += int(tracks["speed"].sum())
    return {"tanks": len(world.query(Tank)), "distance": distance, "speed": speed}
