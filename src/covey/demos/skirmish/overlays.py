"""What the renderables in `effects` draw. Two draw a whole crowd each, from its arrays."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from covey import Entity, World
from covey.demos import _hud as hud
from covey.demos.skirmish.art import COLOURS
from covey.demos.skirmish.fighting import BLAST_SECONDS
from covey.demos.skirmish.heroes import FULL_HEALTH, health_of
from covey.demos.skirmish.parts import Missile, Shot, side_of
from covey.kit import Camera, Moved, Pose, Position, Selectable, Selected, Velocity

STREAKS = {  # colour, length, width
    Missile.THRUST: ((255, 255, 255), 5.0, 1.0),
    Missile.ARROW: ((240, 226, 180), 9.0, 0.8),
    Missile.ROCKET: ((255, 190, 80), 12.0, 2.4),
}
RING = (190, 255, 200)
BLAST_FRAMES = 10


def on_canvas(world: World, pos: NDArray[np.void], moved: NDArray[np.void]) -> NDArray[np.float64]:
    """Return where the kit would draw these entities, as an (n, 2) array."""
    camera, back = world.resources[Camera], 1.0 - world.time.alpha
    points = np.column_stack([pos["x"] - moved["x"] * back, pos["y"] - moved["y"] * back])
    return np.asarray((points - (camera.x, camera.y)) * camera.zoom + camera.anchor)


def each_of(points: NDArray[Any]) -> Iterator[tuple[float, float]]:
    """Yield the rows. A list of lists would keep the garbage collector busy."""
    return zip(*points.T.tolist(), strict=True)


def draw_rings(world: World, canvas: pygame.Surface, pose: Pose) -> None:
    with world.query(Position, Moved, Selectable).having(Selected).arrays() as (pos, moved, it):
        points, radii = on_canvas(world, pos, moved), np.rint(it["radius"] * pose.scale_x)
    for radius in sorted(set(radii.tolist())):
        picture = ring(radius)
        corners = np.rint(points[radii == radius] - picture.width / 2).astype(int)
        canvas.fblits(zip(repeat(picture), each_of(corners)))


def draw_volleys(world: World, canvas: pygame.Surface, pose: Pose) -> None:
    zoom = pose.scale_x
    with world.query(Shot, Position, Moved, Velocity).arrays() as (shots, pos, moved, vel):
        heads, shots = on_canvas(world, pos, moved), shots.copy()
        ways = np.column_stack([vel["x"], vel["y"]])
    ways /= np.maximum(np.hypot(*ways.T), 1e-9)[:, None]
    for missile, (colour, length, width) in STREAKS.items():
        flying = (shots["missile"] == missile.value) & ~shots["landed"]
        tails, thick = heads[flying] - ways[flying] * length * zoom, max(round(width * zoom), 1)
        for head, tail in zip(each_of(heads[flying]), each_of(tails), strict=True):
            pygame.draw.line(canvas, colour, head, tail, thick)
    landed = shots["landed"]
    blasts = (shots[name][landed].tolist() for name in ("seconds", "missile", "blast"))
    for centre, seconds, missile, radius in zip(each_of(heads[landed]), *blasts, strict=True):
        frame = int((1 - seconds / BLAST_SECONDS) * BLAST_FRAMES)
        picture = blast(round(radius * zoom), frame, missile == Missile.ROCKET)
        canvas.blit(picture, picture.get_rect(center=centre))


def draw_health(hero: Entity, canvas: pygame.Surface, pose: Pose) -> None:
    bar = pygame.Rect(0, 0, 44, 7)
    bar.midtop = round(pose.x), round(pose.y + 36 * pose.scale_y)
    canvas.fill(hud.BLACK, bar)
    left = bar.inflate(-2, -2)
    left.width = round(left.width * health_of(hero).value / FULL_HEALTH)
    pygame.draw.rect(canvas, COLOURS[side_of(hero)], left)


@lru_cache(maxsize=64)
def ring(radius: float) -> pygame.Surface:
    picture = pygame.Surface((2 * radius + 4, 2 * radius + 4), pygame.SRCALPHA)
    pygame.draw.aacircle(picture, RING, picture.get_rect().center, max(radius, 1), 1)
    return picture


@lru_cache(maxsize=128)
def blast(radius: int, frame: int, fiery: bool) -> pygame.Surface:
    age = min(frame / BLAST_FRAMES, 1.0)
    picture = pygame.Surface((2 * radius + 2, 2 * radius + 2), pygame.SRCALPHA)
    centre, size = (radius + 1, radius + 1), radius * (0.35 + 0.65 * age**0.5)
    colour = hud.mix((255, 240, 170), (220, 80, 30), age * 1.5) if fiery else (235, 245, 255)
    pygame.draw.circle(picture, (*colour, round((210 if fiery else 110) * (1 - age))), centre, size)
    pygame.draw.circle(picture, (*colour, round(255 * (1 - age))), centre, size, 1 + radius // 16)
    return picture
