"""The ground and the walls, and questions about what is in the way."""

import math
from typing import NamedTuple

from covey import World
from covey.demos.battle.parts import WALLS
from covey.kit import Collider, Position, Sprite

LEFT, TOP, RIGHT, BOTTOM = 14, 62, 1266, 666
MIDDLE_X, MIDDLE_Y = (LEFT + RIGHT) / 2, (TOP + BOTTOM) / 2
GATES = [(x, y) for x in (LEFT + 50, RIGHT - 50) for y in (TOP + 50, MIDDLE_Y, BOTTOM - 50)]


class Block(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    radius: float = 5.0

    def away(self, x: float, y: float) -> tuple[float, float]:
        """The shortest way from the block to a point."""
        dx, dy = x - self.x, y - self.y
        return (
            math.copysign(max(abs(dx) - self.width / 2, 0.0), dx),
            math.copysign(max(abs(dy) - self.height / 2, 0.0), dy),
        )


BLOCKS = [
    Block(MIDDLE_X + side * dx, MIDDLE_Y + side * dy, *size)
    for side in (-1, 1)
    for dx, dy, *size in [
        (0, 170, 168, 28),
        (230, -40, 28, 140),
        (420, 160, 112, 28),
        (440, -150, 56, 56, 28),
        (215, 195, 44, 44, 22),
    ]
]
FENCE = [
    Block(MIDDLE_X, TOP - 50, 1500, 100),
    Block(MIDDLE_X, BOTTOM + 50, 1500, 100),
    Block(LEFT - 50, MIDDLE_Y, 100, 800),
    Block(RIGHT + 50, MIDDLE_Y, 100, 800),
]


def build(world: World) -> None:
    world.spawn(Position(MIDDLE_X, MIDDLE_Y), Sprite("arena", layer=-9))
    for x, y, width, height, radius in BLOCKS + FENCE:
        world.spawn(Position(x, y), Collider(width, height, radius, layer=WALLS, events=False))


def in_sight(x0: float, y0: float, x1: float, y1: float) -> bool:
    """Whether no block lies on the line between two points."""
    mid_x, mid_y, dx, dy = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2
    for block in BLOCKS:
        x, y, across, down = mid_x - block.x, mid_y - block.y, block.width / 2, block.height / 2
        if (
            abs(x) < across + abs(dx)
            and abs(y) < down + abs(dy)
            and abs(x * dy - y * dx) < across * abs(dy) + down * abs(dx)
        ):
            return False
    return True


def open_spot(world: World, keep_from: list[tuple[float, float]]) -> tuple[float, float]:
    """A random place clear of the walls: of a few such, the farthest from the given points."""
    spots: list[tuple[float, float]] = []
    while len(spots) < 4:
        spot = world.random.uniform(LEFT, RIGHT), world.random.uniform(TOP, BOTTOM)
        if all(math.hypot(*block.away(*spot)) > 48 for block in BLOCKS + FENCE):
            spots.append(spot)
    return max(spots, key=lambda at: min((math.dist(at, p) for p in keep_from), default=0.0))
