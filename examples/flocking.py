"""Flocking: each bird steers towards those that it sees, away from the closest, and along."""

import math
from typing import NamedTuple

import numpy as np

from covey import LiveNear, Res, Space, World, columns, compiled, packed


@packed
class Bird:
    x: float
    y: float
    vx: float
    vy: float
    seen: int = 0


class Rules(NamedTuple):
    sight: float
    room: float = 1.0
    cohere: float = 0.03
    separate: float = 0.015
    match: float = 0.05


@compiled
def fly(bird: Bird, near: LiveNear[Bird], rules: Res[Rules], space: Res[Space]) -> None:
    seen, x, y = 0, 0.0, 0.0
    for _, offset, other in near.around(bird, rules.sight):
        pull = rules.cohere - (rules.separate if offset.length < rules.room else 0.0)
        x += pull * offset.x + rules.match * other.vx
        y += pull * offset.y + rules.match * other.vy
        seen += 1
    x, y = bird.vx + x / max(seen, 1), bird.vy + y / max(seen, 1)
    speed = math.sqrt(x * x + y * y)
    bird.vx, bird.vy, bird.seen = x / speed, y / speed, seen
    space.move(bird, bird.vx, bird.vy)


def setup(world: World, side: float = 150, birds: int = 400, sight: float = 15.0) -> None:
    world.resources.add(Space((side, side), wrap=True))
    world.resources.add(Rules(sight))
    x, y, vx, vy = np.random.default_rng(world.random.getrandbits(64)).random((4, birds))
    world.spawn_many(birds, columns(Bird, x=x * side, y=y * side, vx=2 * vx - 1, vy=2 * vy - 1))
    world.add_system(fly, "fixed", order="random")


def report(world: World) -> dict[str, float]:
    with world.query(Bird).arrays() as birds:
        return {"seen": float(birds["seen"].mean())}
