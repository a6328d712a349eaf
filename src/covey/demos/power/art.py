"""Pictures of the machines. Each is drawn large, shrunk for smooth edges, and cached."""

import math
from functools import lru_cache

import pygame
from pygame import Surface
from pygame.draw import circle, line, polygon, rect

from covey.demos import _hud as hud

SIDE = 200
MIDDLE = pygame.Vector2(SIDE / 2, SIDE / 2)
FRAMES = 12  # in one cycle of a turning part, and from empty to full on a gauge
CASING, HOLLOW, COPPER = (52, 62, 82), (20, 24, 33), (112, 84, 66)


def picture(symbol: str, size: int, level: float = 1.0, phase: float = 0.0) -> Surface:
    """Return a piece with its gauge at `level` and its moving part at `phase`, both from 0 to 1."""
    return _picture(symbol, size, round(level * FRAMES) / FRAMES, int(phase % 1 * FRAMES) / FRAMES)


@lru_cache(maxsize=1024)
def _picture(symbol: str, size: int, level: float, phase: float) -> Surface:
    large = Surface((SIDE, SIDE), pygame.SRCALPHA)
    large.fill((*HOLLOW, 0))
    PAINTERS[symbol](large, level, phase)
    return pygame.transform.smoothscale(large, (size, size))


@lru_cache(maxsize=4)
def halo(size: int) -> Surface:
    """Return a lamp's light, to be added to what lies beneath."""
    light = Surface((size, size))
    for radius in range(size // 2, 0, -1):
        strength = 0.55 * (1 - 2 * radius / size) ** 2
        circle(light, hud.mix((0, 0, 0), (255, 196, 84), strength), (size / 2, size / 2), radius)
    return light


def _toward(turns: float, distance: float) -> pygame.Vector2:
    return MIDDLE + pygame.Vector2(0, -distance).rotate_rad(turns * math.tau)


def _casing(art: Surface, rim: hud.Colour) -> None:
    rect(art, rim, (6, 6, 188, 188), border_radius=38)
    rect(art, CASING, (14, 14, 172, 172), border_radius=31)


def _generator(art: Surface, level: float, phase: float) -> None:
    colour = hud.mix(hud.MUTED, hud.ORANGE, 0.5 + level / 2 if level else 0)
    _casing(art, hud.ORANGE)
    circle(art, HOLLOW, MIDDLE, 74)
    for blade in range(3):
        turns = (blade + phase) / 3
        tips = [_toward(turns + bend, 64) for bend in (-0.02, 0.03, 0.08, 0.13)]
        polygon(art, colour, [MIDDLE, *tips])
    circle(art, hud.TEXT, MIDDLE, 13)


def _battery(art: Surface, level: float, phase: float) -> None:
    _casing(art, hud.GREEN)
    rect(art, hud.TEXT, (84, 28, 32, 16), border_radius=5)
    rect(art, hud.TEXT, (56, 40, 88, 132), border_radius=14)
    rect(art, HOLLOW, (63, 47, 74, 118), border_radius=9)
    height = round(106 * level)
    rect(art, hud.GREEN if level > 0.2 else hud.RED, (69, 159 - height, 62, height), 0, 5)


def _lamp(art: Surface, level: float, phase: float) -> None:
    circle(art, hud.mix(hud.MUTED, hud.YELLOW, level), MIDDLE, 72)
    circle(art, hud.mix(CASING, (150, 112, 44), level), MIDDLE, 64)
    circle(art, hud.mix(HOLLOW, hud.YELLOW, level), MIDDLE, 50)
    circle(art, hud.mix(CASING, (255, 252, 232), level), MIDDLE, 30)


def _assembler(art: Surface, level: float, phase: float) -> None:
    colour = hud.mix(hud.MUTED, hud.BLUE, 0.5 + level / 2 if level else 0)
    _casing(art, hud.BLUE)
    circle(art, HOLLOW, MIDDLE, 74)
    tooth = ((0.0, 46), (0.12, 64), (0.42, 64), (0.54, 46))
    polygon(art, colour, [_toward((n + phase + at) / 8, r) for n in range(8) for at, r in tooth])
    circle(art, HOLLOW, MIDDLE, 20)


def _wire(art: Surface, level: float, phase: float) -> None:
    rect(art, COPPER, (10, 86, 180, 28), border_radius=14)
    circle(art, hud.YELLOW, MIDDLE, 18)


def _cross(art: Surface, level: float, phase: float) -> None:
    for turns in (1 / 8, 3 / 8):
        line(art, hud.RED, _toward(turns, 70), _toward(turns + 0.5, 70), 34)


PAINTERS = {"-": _wire, "G": _generator, "B": _battery, "L": _lamp, "A": _assembler, ".": _cross}
