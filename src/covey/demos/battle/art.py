"""The pictures, drawn in code at first use. Whatever turns is drawn facing right."""

import math
import random
from collections.abc import Callable
from functools import partial

import numpy as np
import pygame

from covey.demos._hud import BLACK, BLUE, GREEN, ORANGE, PURPLE, RED, TEXT, YELLOW, Colour, mix
from covey.demos.battle import arena
from covey.kit import Assets

FINE = 4
"""Pictures are drawn this many times too large, and shrunk for smooth edges."""
PAINTS: dict[str, Colour] = {"blue": BLUE, "red": RED, "purple": PURPLE, "grey": (196, 160, 130)}
EARTH, STONE, STEEL, WOOD = (84, 88, 68), (150, 156, 164), (52, 56, 64), (186, 136, 78)
GULLET = (96, 16, 34)
Paint = tuple[int, ...]


class Sheet:
    """A surface to draw on, with (0, 0) in its middle."""

    def __init__(self, width: int, height: int, fine: int = FINE) -> None:
        self.size, self.fine = (width, height), fine
        self.surface = pygame.Surface((width * fine, height * fine), pygame.SRCALPHA)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return (x + self.size[0] / 2) * self.fine, (y + self.size[1] / 2) * self.fine

    def box(self, paint: Paint, x: float, y: float, w: float, h: float, corner: float = 0) -> None:
        place = (*self.at(x - w / 2, y - h / 2), w * self.fine, h * self.fine)
        pygame.draw.rect(self.surface, paint, place, border_radius=round(corner * self.fine))

    def disc(self, paint: Paint, x: float, y: float, radius: float, line: float = 0) -> None:
        fine = self.fine
        pygame.draw.circle(self.surface, paint, self.at(x, y), radius * fine, round(line * fine))

    def shape(self, paint: Paint, *corners: tuple[float, float]) -> None:
        pygame.draw.polygon(self.surface, paint, [self.at(*corner) for corner in corners])

    def done(self) -> pygame.Surface:
        return pygame.transform.smoothscale(self.surface, self.size)


def name_images(assets: Assets) -> None:
    stills: dict[str, Callable[[], pygame.Surface]] = {
        "arena": ground,
        "wreck": partial(hull, (62, 58, 56)),
        "tread": tread,
        "snapped": snapped_tread,
        "crate": crate,
        "gold": gold,
        "chomp": chomp,
        "sight": sight,
        "ring": ring,
        "ruts": ruts,
        "blue shell": partial(streak, (150, 215, 255), 30, 10),
        "red shell": partial(streak, (255, 150, 80), 26, 12),
        "spark": partial(streak, YELLOW, 12, 4),
        "flash": partial(glow, (255, 240, 170), 26, 255),
        "fire": partial(glow, mix(ORANGE, YELLOW, 0.3), 36, 255),
        "smoke": partial(glow, (28, 28, 30), 40, 200),
        "wisp": partial(glow, (190, 190, 190), 16, 120),
        "scorch": partial(glow, (14, 13, 12), 110, 190),
    }
    for name, paint in PAINTS.items():
        stills[f"{name} hull"] = partial(fort if name == "grey" else hull, paint)
        stills[f"{name} gun"] = partial(gun, paint)
    for name, draw in stills.items():
        assets.add(name, draw)
    assets.add("rolling", lambda: [tread(shift) for shift in (0, 2, 4)], fps=24)
    assets.add("jaws", lambda: [jaws(gape) for gape in (1, 4, 7, 4)], fps=14)
    assets.add("mimic", lambda: [crate(gape) for gape in (5, 11, 15, 9)], fps=14)
    assets.add("lurker", lambda: [crate()] * 22 + [crate(2.5)] * 3, fps=8)


def ground() -> pygame.Surface:
    width, height = 1320, 672  # Larger than the view, for when the camera shakes.
    dice, sheet = random.Random(4), Sheet(width, height, fine=2)
    noise = np.random.default_rng(4).normal(0, 3.2, (30, 16, 1)) * (1.2, 1.0, 0.7) + EARTH
    patches = pygame.surfarray.make_surface(noise.astype(np.uint8))
    sheet.surface.blit(pygame.transform.smoothscale(patches, sheet.surface.size))
    for _ in range(900):
        paint = mix(EARTH, dice.choice([BLACK, STONE, (110, 150, 80)]), dice.uniform(0.1, 0.3))
        sheet.disc(paint, dice.uniform(-660, 660), dice.uniform(-336, 336), dice.uniform(0.8, 2.4))
    chalk = mix(EARTH, TEXT, 0.1)
    sheet.disc(chalk, 0, 0, 84, line=3)
    for gate_x, gate_y in arena.GATES:
        x, y = gate_x - arena.MIDDLE_X, gate_y - arena.MIDDLE_Y
        sheet.disc(mix(EARTH, RED, 0.2), x, y, 32, line=3)
    walls = [
        (x - arena.MIDDLE_X, y - arena.MIDDLE_Y, *s) for x, y, *s in arena.BLOCKS + arena.FENCE
    ]
    for x, y, w, h, corner in walls:
        sheet.box(mix(EARTH, BLACK, 0.45), x + 4, y + 6, w, h, corner)
    for x, y, w, h, corner in walls[: len(arena.BLOCKS)]:
        sheet.box(mix(STONE, BLACK, 0.5), x, y, w, h, corner)
        if w == h:
            sheet.disc(STONE, x - 1, y - 2, corner - 3)
            sheet.disc(mix(STONE, BLACK, 0.25), x - 1, y - 2, corner * 0.55, line=2)
            continue
        for along in range(14 - round(max(w, h) / 2), round(max(w, h) / 2), 28):
            dx, dy = (along, 0) if w > h else (0, along)
            sheet.box(mix(STONE, BLACK, dice.uniform(0, 0.18)), x + dx, y + dy - 1.5, 25, 23, 3)
    for x, y, w, h, _ in walls[len(arena.BLOCKS) :]:
        sheet.box(mix(STONE, BLACK, 0.6), x, y, w, h)
    opaque = pygame.Surface(sheet.size)  # It is drawn several times as fast without an alpha.
    opaque.blit(sheet.done())
    return opaque


def hull(paint: Colour) -> pygame.Surface:
    sheet = Sheet(48, 32)
    sheet.box(mix(paint, BLACK, 0.7), 0, 0, 42, 27, 6)
    sheet.box(mix(paint, BLACK, 0.25), 0, 0, 39, 24, 5)
    sheet.shape(mix(paint, TEXT, 0.35), (12, -9), (19, 0), (12, 9))
    for x in (-17, -14):
        sheet.box(mix(paint, BLACK, 0.65), x, 0, 1.5, 15)
    return sheet.done()


def fort(paint: Colour) -> pygame.Surface:
    sheet = Sheet(52, 52)
    for radius, shade in ((25, 0.75), (23, 0.45), (17, 0.6)):
        turns = [(corner + 0.5) * math.tau / 8 for corner in range(8)]
        corners = [(radius * math.cos(turn), radius * math.sin(turn)) for turn in turns]
        sheet.shape(mix(paint, BLACK, shade), *corners)
    return sheet.done()


def gun(paint: Colour) -> pygame.Surface:
    sheet, dark = Sheet(68, 26), mix(paint, BLACK, 0.75)
    sheet.box(dark, 17, 0, 28, 7)
    sheet.box(mix(paint, TEXT, 0.3), 17, 0, 26, 4)
    sheet.box(dark, 29, 0, 7, 9, 1.5)
    sheet.disc(dark, 0, 0, 12)
    sheet.disc(paint, 0, 0, 10.3)
    sheet.disc(mix(paint, TEXT, 0.5), -2, -2, 4)
    return sheet.done()


def tread(shift: float = 0) -> pygame.Surface:
    sheet = Sheet(48, 12)
    sheet.box(BLACK, 0, 0, 46, 11, 3)
    for x in range(-20, 18, 6):
        sheet.box(mix(STEEL, TEXT, 0.3), x + shift, 0, 3, 9, 1)
    return sheet.done()


def snapped_tread() -> pygame.Surface:
    sheet = Sheet(48, 12)
    for x in (-15, -2, 13):
        sheet.disc((150, 72, 30), x, 0, 4.5)
        sheet.disc(BLACK, x, 0, 2)
    return sheet.done()


def jaws(gape: float) -> pygame.Surface:
    sheet = Sheet(28, 36)
    sheet.shape(GULLET, (-10, -4), (8, -gape - 3), (8, gape + 3), (-10, 4))
    for side in (-1, 1):
        for x in (-2, 3, 8):
            root = side * (gape + 5)
            sheet.shape(TEXT, (x - 2.5, root), (x + 2.5, root), (x, root - side * 6))
        sheet.box(mix(PURPLE, BLACK, 0.3), 0, side * (gape + 7), 24, 5, 2.5)
    return sheet.done()


def crate(gape: float = 0) -> pygame.Surface:
    """A crate, whose lid stands open by `gape`."""
    sheet, whole = Sheet(34, 48), Sheet(34, 48)
    whole.box(mix(WOOD, BLACK, 0.6), 0, 0, 30, 30, 3)
    whole.box(WOOD, 0, 0, 27, 27, 2)
    whole.box(mix(WOOD, BLACK, 0.3), 0, 0, 20, 20, 1)
    for size in ((15, 5), (5, 15)):
        whole.box(mix(GREEN, TEXT, 0.3), 0, 0, *size, 1)
    sheet.box(GULLET, 0, 0, 27, gape + 2)
    half = pygame.Rect(0, 0, 34 * FINE, 24 * FINE)
    for side, part in ((-1, half), (1, half.move(0, half.height))):
        sheet.surface.blit(whole.surface, part.move(0, side * gape / 2 * FINE), part)
        for x in range(-10 + side, 12, 5) if gape else ():
            root = side * gape / 2
            sheet.shape(TEXT, (x - 2, root), (x + 2, root), (x, root - side * min(gape, 4.5)))
    for x in (-7, 7) if gape else ():
        sheet.disc(YELLOW, x, -gape / 2 - 7, 3.4)
        sheet.disc(BLACK, x, -gape / 2 - 6.5, 1.6)
    return sheet.done()


def gold() -> pygame.Surface:
    sheet = Sheet(34, 34)
    sheet.box(mix(WOOD, BLACK, 0.3), 0, 0, 30, 30, 3)
    sheet.box(mix(WOOD, BLACK, 0.75), 0, 0, 24, 24, 1)
    for x, y in ((-6, -6), (5, -6), (-6, 5), (6, 5), (0, -1)):
        sheet.disc(mix(YELLOW, BLACK, 0.4), x, y, 6)
        sheet.disc(YELLOW, x - 0.4, y - 0.6, 4.8)
    return sheet.done()


def chomp() -> pygame.Surface:
    sheet = Sheet(44, 32)
    for side in (-1, 1):
        for x in range(-16 + 2 * side, 20, 8):
            root = side * (14 - abs(x) / 3)
            sheet.shape(TEXT, (x - 4, root), (x + 4, root), (x, root - side * 11))
    return sheet.done()


def sight() -> pygame.Surface:
    sheet = Sheet(30, 30)
    sheet.disc(TEXT, 0, 0, 10, line=1.6)
    for way in (-11, 11):
        sheet.box(TEXT, way, 0, 7, 2)
        sheet.box(TEXT, 0, way, 2, 7)
    return sheet.done()


def ring() -> pygame.Surface:
    sheet = Sheet(32, 32)
    sheet.disc((*TEXT, 190), 0, 0, 15, line=1.2)
    return sheet.done()


def ruts() -> pygame.Surface:
    sheet = Sheet(24, 42)
    for x in (-9, -3, 3, 9):
        for y in (-16, 16):
            sheet.box((*BLACK, 80), x, y, 3, 9)
    return sheet.done()


def streak(paint: Colour, length: int, width: int) -> pygame.Surface:
    sheet, head = Sheet(length, width), length / 2 - width / 2
    sheet.shape((*paint, 130), (-length / 2, 0), (head, -width / 2.4), (head, width / 2.4))
    sheet.disc(paint, head, 0, width / 2)
    sheet.disc((255, 255, 240), head, 0, width / 3.5)
    return sheet.done()


def glow(paint: Colour, size: int, strength: int) -> pygame.Surface:
    surface = pygame.Surface((size, size), pygame.SRCALPHA)
    surface.fill(paint)
    across = np.linspace(-1, 1, size) ** 2
    fade = (1 - across[:, None] - across).clip(0, 1) ** 1.5
    pygame.surfarray.pixels_alpha(surface)[:] = fade * strength
    return surface
