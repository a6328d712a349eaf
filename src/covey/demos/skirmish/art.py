"""The pictures, drawn in code. Units are seen from above, facing right."""

import math
import random
from collections.abc import Sequence
from functools import partial

import pygame

from covey.demos import _hud as hud
from covey.demos._hud import Colour
from covey.demos.skirmish.parts import GRASS, TURF_KINDS, TURF_SIZE
from covey.kit import Assets

COLOURS = {"blue": (74, 152, 255), "red": (245, 84, 72)}
STEEL = (214, 222, 232)
WOOD = (196, 160, 110)
GOLD = (255, 208, 80)
SHADOW = (0, 0, 0, 70)
FINE = 8  # Pixels to a pace while drawing. The finished picture has 2.

Point = tuple[float, float]


class Sketch:
    """A picture whose coordinates are paces from its centre."""

    def __init__(self, width: int, height: int) -> None:
        self.surface = pygame.Surface((width * FINE, height * FINE), pygame.SRCALPHA)

    def at(self, point: Point) -> Point:
        return self.surface.width / 2 + point[0] * FINE, self.surface.height / 2 + point[1] * FINE

    def disc(self, colour: Sequence[int], centre: Point, radius: float) -> None:
        pygame.draw.circle(self.surface, colour, self.at(centre), radius * FINE)

    def line(self, colour: Sequence[int], width: float, *points: Point) -> None:
        pygame.draw.lines(self.surface, colour, False, [*map(self.at, points)], round(width * FINE))

    def shape(self, colour: Sequence[int], *points: Point) -> None:
        pygame.draw.polygon(self.surface, colour, [*map(self.at, points)])

    def mirrored(self, colour: Sequence[int], *half: Point) -> None:
        self.shape(colour, *half, *((x, -y) for x, y in reversed(half)))

    def done(self) -> pygame.Surface:
        return pygame.transform.smoothscale_by(self.surface, 2 / FINE)


def add_art(assets: Assets) -> None:
    for side, colour in COLOURS.items():
        for upgrades, name in enumerate(("spearman", "guard", "pikeman")):
            assets.add(f"{side} {name}", partial(spearman, colour, upgrades))
        for draw in (archer, jet, hero, banner, fallen):
            assets.add(f"{side} {draw.__name__}", partial(draw, colour), fps=8)
    for kind in range(TURF_KINDS):
        assets.add(f"turf {kind}", partial(turf, kind))
    assets.add("boulder", boulder)
    assets.add("fireball", fireball)


def dark(colour: Colour, share: float = 0.55) -> Colour:
    return hud.mix(colour, hud.BLACK, share)


def light(colour: Colour, share: float = 0.5) -> Colour:
    return hud.mix(colour, (255, 255, 255), share)


def soldier(sketch: Sketch, coat: Colour, helmet: Colour, size: float = 1.0) -> None:
    for colour, radius in ((dark(coat, 0.7), 4.5), (coat, 3.7)):
        for y in (-2.0, 0.0, 2.0):
            sketch.disc(colour, (0, y * size), radius * size)
    sketch.disc(dark(coat), (0.6 * size, 0), 2.6 * size)
    sketch.disc(helmet, (0.6 * size, 0), 2.0 * size)


def spearman(colour: Colour, upgrades: int) -> pygame.Surface:
    tip = 24 if upgrades == 2 else 16
    sketch = Sketch(2 * tip, 16)
    sketch.line(WOOD, 1.2, (-6, 4.5), (tip - 4, 3))
    sketch.shape(GOLD if upgrades == 2 else STEEL, (tip - 5, 1.4), (tip, 3), (tip - 5, 4.6))
    soldier(sketch, colour, GOLD if upgrades == 2 else light(colour, 0.6))
    if upgrades:
        sketch.line(GOLD, 2.4, (2, -6.8), (5, -4.5), (6.2, -1.5), (6, 1.5))
    return sketch.done()


def archer(colour: Colour) -> pygame.Surface:
    sketch = Sketch(20, 16)
    sketch.line(STEEL, 0.4, (4, -7), (4, 7))
    sketch.line(
        WOOD, 1.3, *((4 + 4.5 * math.cos(a / 4), 7 * math.sin(a / 4)) for a in range(-6, 7))
    )
    soldier(sketch, light(colour, 0.42), dark(colour, 0.3), 0.85)
    return sketch.done()


def jet(colour: Colour) -> pygame.Surface:
    sketch = Sketch(36, 26)
    sketch.mirrored(hud.ORANGE, (-10, 2), (-18, 0))
    sketch.mirrored(
        hud.BLACK, (15, 0), (5, 3.4), (-6, 13), (-10, 13), (-8, 4.4), (-12, 6), (-12, 0)
    )
    sketch.mirrored(colour, (5, 2), (-6.4, 12), (-8.8, 12), (-6.6, 3), (-11, 4.6), (-11, 0))
    sketch.mirrored(STEEL, (13.5, 0), (5, 2.3), (-10, 1.8))
    sketch.mirrored(dark(colour), (9, 0), (5, 1.2), (2, 0))
    return sketch.done()


def hero(colour: Colour) -> pygame.Surface:
    sketch = Sketch(60, 32)
    sketch.mirrored(GOLD, (0, 10), (-19, 13), (-16, 0))
    sketch.mirrored(dark(colour, 0.3), (0, 9), (-17, 11.3), (-14.5, 0))
    sketch.shape(STEEL, (6, 7), (25, 5), (29, 6.5), (25, 8.5), (6, 10.5))
    sketch.line(GOLD, 2, (8, 4), (8.6, 13))
    soldier(sketch, colour, GOLD, 2.0)
    return sketch.done()


def banner(colour: Colour) -> list[pygame.Surface]:
    frames = []
    for frame in range(6):
        sketch = Sketch(40, 56)
        wave = [
            (x - 16.0, math.sin(x / 5 - frame * math.tau / 6) * x / 12) for x in range(0, 35, 2)
        ]
        for cloth, top, bottom in ((light(colour, 0.8), -25, -5), (colour, -23.5, -6.5)):
            edge = [(x, y + top) for x, y in wave] + [(x, y + bottom) for x, y in reversed(wave)]
            sketch.shape(cloth, *edge)
        sketch.disc(GOLD, (wave[8][0], wave[8][1] - 15), 4.5)
        sketch.line(WOOD, 1.8, (-16, -26), (-16, 28))
        sketch.disc(GOLD, (-16, -26), 2)
        frames.append(sketch.done())
    return frames


def fallen(colour: Colour) -> list[pygame.Surface]:
    """A flash, and then a figure that topples backwards."""
    frames = []
    for lean, coat in ((0.3, light(colour, 0.9)), *[(1.0, dark(colour, 0.35))] * 7):
        sketch = Sketch(24, 16)
        sketch.line(coat, 2, (4 * lean, -3), (-2 * lean, 0), (4 * lean, 3))
        sketch.line(coat, 2, (-7 * lean, -6), (-4 * lean, 0), (-2 * lean, 6))
        sketch.disc(coat, (-3 * lean, 0), 5 - 2 * lean)
        sketch.disc(light(coat, 0.3), (-8.5 * lean, 0), 2.2)
        frames.append(sketch.done())
    return frames


def fireball() -> pygame.Surface:
    sketch = Sketch(28, 28)
    for colour, radius in (((190, 60, 30), 8.0), (hud.ORANGE, 6.0), ((255, 244, 190), 3.5)):
        for lobe in range(7):
            way = lobe * math.tau / 7
            sketch.disc(colour, (math.cos(way) * radius, math.sin(way) * radius), radius * 0.7)
        sketch.disc(colour, (0, 0), radius)
    return sketch.done()


def boulder() -> pygame.Surface:
    sketch, stone, chance = Sketch(56, 56), (124, 130, 134), random.Random(4)
    ways = [corner * math.tau / 9 + chance.uniform(-0.2, 0.2) for corner in range(9)]
    layers = [(SHADOW, 24, 3), (dark(stone), 24, 0), (dark(stone, 0.2), 21, -1), (stone, 13, -4)]
    for colour, size, shift in layers:
        sketch.shape(
            colour, *((math.cos(a) * size + shift, math.sin(a) * size + shift) for a in ways)
        )
    return sketch.done()


def turf(kind: int) -> pygame.Surface:
    tile, chance = pygame.Surface((TURF_SIZE, TURF_SIZE)), random.Random(kind)
    tile.fill(GRASS)
    for _ in range(14):
        patch = pygame.Surface(
            (chance.randrange(40, 110), chance.randrange(24, 60)), pygame.SRCALPHA
        )
        colour = chance.choice([(96, 122, 70, 16), (20, 40, 34, 22), (120, 110, 70, 12)])
        pygame.draw.ellipse(patch, colour, patch.get_rect())
        tile.blit(patch, [chance.randrange(TURF_SIZE - side) for side in patch.size])
    for _ in range(70):
        x, y = chance.randrange(4, TURF_SIZE - 4), chance.randrange(6, TURF_SIZE - 2)
        for lean in (-2, 0, 2):
            pygame.draw.aaline(tile, (62, 88, 60), (x, y), (x + lean, y - 4))
    return tile
