"""A small world with a few images, and ways to read what it draws."""

from dataclasses import dataclass

import pygame

from covey import World
from covey.kit import (
    Renderable,
    add_drawing,
)

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def block(colour, size=(10, 10)):
    surface = pygame.Surface(size)
    surface.fill(colour)
    return surface


def halves():
    surface = block(RED, (20, 10))
    surface.fill(BLUE, (10, 0, 10, 10))
    return surface


def new_world():
    world = World()
    assets = add_drawing(world)
    for name, colour in {"red": RED, "green": GREEN, "blue": BLUE, "white": WHITE}.items():
        assets.add(name, block(colour))
    assets.add("halves", halves)
    assets.add("cycle", [block(RED), block(GREEN), block(BLUE)], fps=10)
    assets.add("once", [block(RED), block(GREEN), block(BLUE)], fps=10, loop=False)
    return world


def frame(world):
    canvas = pygame.Surface((100, 100), depth=32)
    world.render(canvas)
    return canvas


def at(world, x=50, y=50):
    return tuple(frame(world).get_at((x, y)))[:3]


def inked(world):
    """Return the rectangle round all that is drawn."""
    canvas = frame(world)
    canvas.set_colorkey(BLACK)
    return tuple(canvas.get_bounding_rect())


def pixels(world):
    return pygame.surfarray.array3d(frame(world))


@dataclass
class Dot(Renderable):
    colour: tuple = GREEN

    def draw(self, canvas, pose):
        canvas.fill(self.colour, (pose.x - 2, pose.y - 2, 4, 4))
