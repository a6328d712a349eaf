"""The rooftop court and its props, drawn in code and registered by name. This imports pygame."""

import math
import random
from functools import partial

import numpy as np
import pygame
from pygame import Color, Surface, draw

from covey import Res, World
from covey.demos import _hud
from covey.demos.court import arena
from covey.demos.court.arena import CHALK, DUSK, FLAME, FLOOR, GOLD, ICE, RIM_RADIUS, WIDTH
from covey.demos.court.match import Match
from covey.demos.court.menu import BUTTON_SIZE
from covey.kit import Actions, Assets

FINE = 3
"""Props are drawn this many times too large, then shrunk."""
INK = "#14112b"
SKY = ((0, "#120f33"), (230, "#35215f"), (410, "#96406f"), (560, "#f59a62"))
COURT_TOP = FLOOR - 26


def add_scenery(assets: Assets) -> None:
    assets.add("backdrop", _backdrop)
    assets.add("ball", partial(_ball, 28))
    assets.add("board", partial(_board, DUSK))
    assets.add("board lit", partial(_board, GOLD))
    assets.add("net", partial(_net, 0.0))
    swings = [math.sin(n * 0.9) * (1 - n / 11) for n in range(1, 12)]
    assets.add("net swish", lambda: list(map(_net, swings)), fps=24, loop=False)
    assets.add("glow", partial(_halo, (340, 340), GOLD, 110))
    assets.add("shadow", lambda: [_halo((84, 20), INK, 255, 1 - n / 11) for n in range(8)])
    assets.add("dot", lambda: [_halo((10, 10), "white", 900 - 100 * n) for n in range(8)])
    assets.add("star", lambda: [_star(math.pi * n / 16) for n in range(16)], fps=16)
    assets.add("ledge", _ledge)
    assets.add("scoreboard", _scoreboard)
    assets.add("title", _title)
    assets.add("button", partial(_plate, BUTTON_SIZE, "#2b2557", "#5b54a0"))
    assets.add("button chosen", partial(_plate, BUTTON_SIZE, GOLD, "#fff1c2"))


def draw_keys(world: World, actions: Res[Actions], canvas: Res[Surface]) -> None:
    """Show the keys as they are bound now."""
    match = world.query(Match).first()
    if match is None:
        uses = {"left right": "move", "choose": "choose", "back": "quit"}
        if actions.rebinding:
            uses = {"back": "keep this one"}
    elif match.over:
        uses = {"choose": "menu"}
    else:
        uses = {"left right": "run", "jump": "jump", "drop": "drop from a ledge"}
        uses |= {"shoot": "hold to aim, let go to shoot; at the rim, dunk"}
        uses |= {"pause": "pause", "back": "menu"}

    def cap(names: str) -> str:
        keys = ((actions.bindings[action] or ["none"])[0] for action in names.split())
        return " / ".join(key.capitalize() for key in keys)

    _hud.key_bar(canvas, [(cap(names), use) for names, use in uses.items()])


def _sheet(width: int, height: int, edge: str = INK) -> Surface:
    surface = Surface((width * FINE, height * FINE), pygame.SRCALPHA)
    surface.fill((*Color(edge)[:3], 0))
    return surface


def _shrunk(surface: Surface) -> Surface:
    return pygame.transform.smoothscale_by(surface, 1 / FINE)


def _fine(*numbers: float) -> list[int]:
    return [round(number * FINE) for number in numbers]


def _halo(size: tuple[int, int], colour: str, strength: float, reach: float = 1.0) -> Surface:
    surface = Surface(size, pygame.SRCALPHA)
    surface.fill(colour)
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]), indexing="ij")
    falloff = np.clip(1 - (x * x + y * y) / reach**2, 0, 1) ** 2
    pygame.surfarray.pixels_alpha(surface)[:] = np.minimum(falloff * strength * reach, 255)
    return surface


def _backdrop() -> Surface:
    surface, dice = Surface(arena.SIZE, depth=32), random.Random(7)
    heights, colours = [y for y, _ in SKY], np.array([Color(colour)[:3] for _, colour in SKY])
    for y in range(arena.HEIGHT):
        shade = [int(np.interp(y, heights, channel)) for channel in colours.T]
        surface.fill(shade, (0, y, WIDTH, 1))
    for _ in range(110):
        x, y = dice.randrange(WIDTH), dice.randrange(280)
        surface.fill(surface.get_at((x, y)).lerp("white", dice.uniform(0.15, 0.7)), (x, y, 2, 2))
    surface.blit(_halo((260, 260), "#c9b8ff", 60), (870, -10))
    draw.aacircle(surface, "#f6edd9", (1000, 120), 34)
    for x, y, radius in ((990, 110, 7), (1012, 130, 5), (994, 136, 3)):
        draw.aacircle(surface, "#e2d5bd", (x, y), radius)
    _skyline(surface, dice, "#5d3168", "#a55f7d", 300, 450)
    _skyline(surface, dice, "#2c1f4d", "#b98a63", 400, 520)
    for x in range(-90, WIDTH + 90, 18):
        for slant in (-80, 80):
            draw.aaline(surface, "#453a6e", (x, COURT_TOP), (x + slant, COURT_TOP - 80))
    surface.fill("#5a4e8c", (0, COURT_TOP - 82, WIDTH, 3))
    for x in range(78, WIDTH, 160):
        surface.fill("#5a4e8c", (x, COURT_TOP - 86, 4, 86))
    _floor(surface)
    for x, facing in zip(arena.HOOPS, (1, -1), strict=True):
        pole, board = x - facing * 105, x - facing * (RIM_RADIUS + 10)
        for y in (262, 335):
            draw.line(surface, "#6c66a3", (pole, 305), (board, y), 6)
        draw.rect(surface, "#7f79b8", (pole - 6, 292, 12, FLOOR - 292), border_radius=5)
        draw.rect(surface, "#e0566e", (pole - 11, FLOOR - 95, 22, 98), border_radius=7)
    return surface


def _skyline(
    surface: Surface, dice: random.Random, wall: str, lamp: str, highest: int, lowest: int
) -> None:
    left = -20
    draw.rect(surface, wall, (0, lowest, WIDTH, FLOOR - lowest))
    while left < WIDTH:
        width, top = dice.randrange(50, 110), dice.randrange(highest, lowest)
        draw.rect(surface, wall, (left, top, width, FLOOR - top))
        draw.rect(surface, wall, (left + width // 3, top - dice.randrange(22), 4, 22))
        for x in range(left + 8, left + width - 9, 13):
            for y in range(top + 10, COURT_TOP, 17):
                if dice.random() < 0.2:
                    draw.rect(surface, lamp, (x, y, 5, 7))
        left += width + dice.randrange(-8, 3)


def _floor(surface: Surface) -> None:
    top, bottom = COURT_TOP, FLOOR + 44
    floor = _sheet(WIDTH, bottom - top)
    floor.fill("#2f5f8f")
    depth = bottom - top
    for x, facing in zip(arena.HOOPS, (1, -1), strict=True):
        reach = arena.THREE_POINTS + 150
        arc = _fine(x - facing * 150 - reach, 4, 2 * reach, depth - 8)
        draw.ellipse(floor, "#3f7fae", arc)
        draw.ellipse(floor, "#d7e6f2", arc, 2 * FINE)
        key = _fine(x - facing * 30 - 170, 20, 340, depth - 40)
        draw.rect(floor, "#d9705a", key, border_radius=10 * FINE)
        draw.rect(floor, "#d7e6f2", key, 2 * FINE, 10 * FINE)
    draw.rect(floor, "#d7e6f2", _fine(WIDTH / 2 - 1, 0, 2, depth))
    draw.ellipse(floor, "#d7e6f2", _fine(WIDTH / 2 - 60, 22, 120, depth - 44), 2 * FINE)
    surface.blit(_shrunk(floor), (0, top))
    surface.fill("#1d1840", (0, top - 3, WIDTH, 3))
    surface.fill("#1d1840", (0, bottom, WIDTH, arena.HEIGHT - bottom))
    surface.fill("#8fb4d4", (0, bottom, WIDTH, 2))


def _ball(size: int) -> Surface:
    surface = _sheet(size, size, "#5a2408")
    full, seam = size * FINE, max(size * FINE // 20, 1)
    middle = (full / 2, full / 2)
    draw.circle(surface, FLAME, middle, full / 2)
    shape = surface.copy()
    draw.line(surface, "#5a2408", (full / 2, 0), (full / 2, full), seam)
    draw.line(surface, "#5a2408", (0, full / 2), (full, full / 2), seam)
    for x in (-0.16, 1.16):
        draw.circle(surface, "#5a2408", (full * x, full / 2), full * 0.47, seam)
    draw.circle(surface, "#5a2408", middle, full / 2, seam)
    pygame.surfarray.pixels_alpha(surface)[:] = pygame.surfarray.array_alpha(shape)
    return _shrunk(surface)


def _board(colour: str) -> Surface:
    """Centred on the rim, like the net."""
    surface = _sheet(120, 240, colour)
    draw.rect(surface, colour, _fine(60 - RIM_RADIUS - 15, 5, 10, 140), border_radius=5 * FINE)
    draw.rect(surface, CHALK, _fine(60 - RIM_RADIUS - 8, 72, 3, 52))
    draw.ellipse(surface, "#b03a22", _fine(57 - RIM_RADIUS, 113, 2 * RIM_RADIUS + 6, 14), 3 * FINE)
    return _shrunk(surface)


def _net(swing: float) -> Surface:
    surface = _sheet(120, 160, CHALK)

    def knot(column: float, row: int) -> list[int]:
        half = RIM_RADIUS - (20 + 5 * swing) * math.sqrt(row / 4)
        return _fine(60 + half * (column / 3 - 1) + swing * row, 83 + row * (13 + 4 * swing))

    for row in range(4):
        for column in range(6):
            for side in (0, 1):
                ends = (
                    (column + side, column + 0.5) if row % 2 == 0 else (column + 0.5, column + side)
                )
                draw.line(surface, CHALK, knot(ends[0], row), knot(ends[1], row + 1), 4)
    surface.set_clip(_fine(0, 79, 120, 20))  # Only the near half of the rim is before the ball.
    draw.ellipse(surface, "#ff5a36", _fine(57 - RIM_RADIUS, 73, 2 * RIM_RADIUS + 6, 15), 4 * FINE)
    return _shrunk(surface)


def _star(turn: float) -> Surface:
    surface, points = _sheet(72, 72, ICE), []
    for index in range(10):
        angle, radius = index * math.tau / 10, 9 if index % 2 else 20
        across = math.sin(angle) * radius * max(abs(math.cos(turn)), 0.45)
        points.append(_fine(36 + across, 36 - math.cos(angle) * radius))
    surface.blit(_halo(surface.size, ICE, 90), (0, 0))
    draw.polygon(surface, "#d9f8ff", points)
    return _shrunk(surface)


def _ledge() -> Surface:
    width, depth = arena.LEDGE_WIDTH, arena.LEDGE_DEPTH
    surface = _sheet(width, depth)
    draw.rect(surface, INK, _fine(0, 0, width, depth), border_radius=6 * FINE)
    draw.rect(surface, ICE, _fine(0, 0, width, 5), border_radius=3 * FINE)
    for x in range(12, width - 8, 18):
        draw.circle(surface, "#5b54a0", _fine(x + 1, 10.5), 1.6 * FINE)
    return _shrunk(surface)


def _plate(size: tuple[int, int], fill: str, edge: str) -> Surface:
    surface = _sheet(*size, edge)
    draw.rect(surface, fill, surface.get_rect(), border_radius=16 * FINE)
    draw.rect(surface, edge, surface.get_rect(), 2 * FINE, 16 * FINE)
    return _shrunk(surface)


def _scoreboard() -> Surface:
    surface = _plate((410, 80), INK, "#5b54a0")
    for x, name in ((75, "SCORE"), (205, "TIME"), (335, "BEST")):
        _hud.text(surface, name, 19, _hud.MUTED, center=(x, 18))
    return surface


def _title() -> Surface:
    surface, font = Surface((640, 170), pygame.SRCALPHA), _hud.font(200)
    for drop, colour in ((7, INK), (0, CHALK)):
        surface.blit(font.render("C", True, colour), (50, 22 + drop))
        surface.blit(font.render("URT", True, colour), (282, 22 + drop))
    draw.aacircle(surface, INK, (216, 91), 57)
    surface.blit(_ball(114), (159, 27))
    return surface
