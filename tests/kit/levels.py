"""Small worlds for the tests of collision, and tiles drawn as text."""

from dataclasses import dataclass

import numpy as np

from covey import World
from covey.kit import Collider, Position, add_collision, add_motion
from tests.internals import TileGrid, Tiles, TileShape

SIDE = 16
RAMP = TileShape(((0, 16), (16, 0), (16, 16)))
SHAPES = {
    "#": [TileShape.box(0, 0, 16, 16)],
    "/": [RAMP],
    "\\": [RAMP.flipped(16, 16, True, False, False)],
    "7": [RAMP.flipped(16, 16, False, True, False)],
    "-": [TileShape(TileShape.box(0, 0, 16, 4).points, one_way=True)],
    "o": [TileShape.box(2, 2, 12, 12, radius=6)],
    "L": [TileShape(((0, 0), (6, 0), (6, 10), (16, 10), (16, 16), (0, 16)))],
    "<": [TileShape(((16, 0), (-6, 5), (16, 16), (9, 7)))],
    "I": [TileShape.box(4, -20, 8, 36)],
    ".": [],
}
_grids = {}


@dataclass
class Drawn(Tiles):
    picture: str
    first: int = 0

    def grid(self, world):
        key = self.picture, self.first
        if key not in _grids:
            cells = np.array([[ord(sign) for sign in line] for line in self.picture.split()])
            _grids[key] = TileGrid(cells, SIDE, SIDE, lambda n: SHAPES[chr(n)], *[self.first] * 2)
        return _grids[key]


def physical_world():
    world = World()
    add_motion(world)
    add_collision(world)
    return world


def place(entity):
    return entity[Position].x, entity[Position].y


def lay_floor(world):
    return world.spawn(Position(0, 50), Collider(10_000, 100))
