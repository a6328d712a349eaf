"""Draws the race: tanks in lanes, or points where there are too many."""

from itertools import count
from typing import NamedTuple

import numpy as np
import pygame

from covey import Res, World
from covey.demos import _hud as hud
from covey.demos.tanks.controls import (
    BUTTON_WIDTH,
    BUTTONS_LEFT,
    KEYS,
    LANES_HEIGHT,
    LANES_TOP,
    MOST_LANES,
    PARTS,
    Lane,
    lanes_shown,
)
from covey.demos.tanks.race import Hull, LeftTrack, Race, RightTrack, Tank, Turret

FIELD = pygame.Rect(268, LANES_TOP, 1012, LANES_HEIGHT)
START_X, LEADER_X = FIELD.left + 90, FIELD.right - 110
NARROWEST_VIEW, WIDEST_VIEW = 60, 900  # in units of distance
MOST_POINTS = 40_000
GROUND = ((40, 47, 58), (45, 53, 65))


class Camera(NamedTuple):
    """Pulls back as the leader draws away from the start, then travels with it."""

    start: float
    span: float

    @classmethod
    def following(cls, leader: float, widest: float) -> "Camera":
        span = min(max(leader, NARROWEST_VIEW), widest)
        return cls(max(leader - span, 0), span)

    def x(self, distance: float) -> int:
        return round(START_X + (distance - self.start) / self.span * (LEADER_X - START_X))


def draw(world: World, race: Res[Race], canvas: Res[pygame.Surface]) -> None:
    lanes = list(lanes_shown(world))
    tanks = len(world.query(Tank))
    canvas.set_clip((FIELD.left, 0, FIELD.width, FIELD.bottom))
    if tanks <= MOST_LANES:
        draw_lanes(canvas, lanes, race)
    else:
        draw_points(canvas, world, race, tanks)
    canvas.set_clip(None)
    for lane in lanes:
        draw_buttons(canvas, lane, chosen=lane.number == race.chosen)
    if race.turn == 0:
        hud.text(canvas, "Press Enter to start the race", 40, center=FIELD.center)
    hud.title_bar(canvas, "Tanks", {"tanks": tanks, "turn": race.turn})
    hud.key_bar(canvas, KEYS)


def colour_of(lane: Lane) -> hud.Colour:
    return hud.ACCENTS[lane.number % len(hud.ACCENTS)]


def shown_distance(lane: Lane, race: Race) -> float:
    hull = lane.tank[Hull]
    return hull.distance - (hull.stride * race.glide if lane.tank.is_enabled(Hull) else 0)


def draw_lanes(canvas: pygame.Surface, lanes: list[Lane], race: Race) -> None:
    distances = [shown_distance(lane, race) for lane in lanes]
    camera = Camera.following(max(distances, default=0), WIDEST_VIEW)
    for lane in lanes:
        canvas.fill(GROUND[lane.number % 2], (FIELD.left, lane.top, FIELD.width, lane.height))
    draw_ruler(canvas, camera, sum(lane.height for lane in lanes))
    for lane, distance in zip(lanes, distances, strict=True):
        x, y, colour = camera.x(distance), lane.top + lane.height // 2, colour_of(lane)
        figure = f"{lane.tank[Hull].distance:,}"
        if x < FIELD.left + 10:  # Left behind: point to it.
            edge = FIELD.left + 6
            pygame.draw.polygon(canvas, colour, [(edge, y), (edge + 9, y - 6), (edge + 9, y + 6)])
            hud.text(canvas, figure, 20, hud.MUTED, midleft=(edge + 16, y + 1))
            continue
        trail = hud.mix(GROUND[0], colour, 0.6)
        pygame.draw.line(canvas, trail, (max(camera.x(0), FIELD.left), y - 1), (x, y - 1), 2)
        draw_tank(canvas, lane, x, y, distance)
        hud.text(canvas, figure, 20, hud.MUTED, midleft=(x + lane.height // 4 + 10, y + 1))


def draw_tank(canvas: pygame.Surface, lane: Lane, nose: int, y: int, distance: float) -> None:
    """Draw a tank from above. A part that is switched off is an outline."""

    def part(kind: type, colour: hud.Colour, box: pygame.Rect, radius: int) -> bool:
        on = lane.tank.is_enabled(kind)
        pygame.draw.rect(canvas, colour if on else hud.MUTED, box, 0 if on else 1, radius)
        return on

    unit = max(2, round(lane.height / 12.5))
    hull = pygame.Rect(nose - 13 * unit, y - 3 * unit, 13 * unit, 6 * unit)
    for track, speed, top in (
        (LeftTrack, lane.tank[LeftTrack].speed, hull.top - 2 * unit),
        (RightTrack, lane.tank[RightTrack].speed, hull.bottom),
    ):
        box = pygame.Rect(hull.left, top, hull.width, 2 * unit)
        if part(track, (104, 113, 130), box, unit // 2 + 1):
            roll = int(distance * unit) % (2 * unit) if speed else unit
            for x in range(box.left + roll, box.right - 1, 2 * unit):
                canvas.fill(GROUND[0], (x, top, max(1, unit // 2), box.height))
    part(Hull, colour_of(lane), hull, unit)
    turret = pygame.Rect(hull.left + 3 * unit, y - 2 * unit, 5 * unit, 4 * unit)
    part(Turret, hud.BLACK, turret, 2 * unit)
    length = round(lane.tank[Turret].barrel * hull.width)
    part(Turret, hud.BLACK, pygame.Rect(turret.right - 1, y - unit // 2, length, unit), 0)


def draw_points(canvas: pygame.Surface, world: World, race: Race, tanks: int) -> None:
    """Write each working hull, or an even sample of them, straight into the pixels."""
    every = tanks // MOST_POINTS + 1
    with world.query(Tank, Hull).arrays() as (all_tanks, all_hulls):
        lanes, hulls = all_tanks["lane"][::every].copy(), all_hulls[::every].copy()
    distances = hulls["distance"] - hulls["stride"] * race.glide
    camera = Camera.following(float(distances.max(initial=0)), widest=np.inf)
    canvas.fill(GROUND[0], FIELD)
    draw_ruler(canvas, camera, FIELD.height)
    # Tanks of one speed would hide each other, so they are staggered over a tank's length.
    stagger = lanes * 0.6180339887 % 1 * 40
    xs = (START_X + distances / camera.span * (LEADER_X - START_X) - stagger).astype(int)
    ys = FIELD.top + 2 + lanes * (FIELD.height - 6) // tanks
    colours = np.array(hud.ACCENTS, np.uint8)[hulls["stride"] % len(hud.ACCENTS)]
    size = 3 if tanks < 2_000 else 1
    pixels = pygame.surfarray.pixels3d(canvas)
    for across, down in np.ndindex(size, size):
        pixels[xs + across, ys + down] = colours


def draw_ruler(canvas: pygame.Surface, camera: Camera, height: int) -> None:
    gaps = (digit * 10**power for power in count(1) for digit in (1, 2, 5))
    gap = next(gap for gap in gaps if gap * 10 >= camera.span)
    for mark in range(int(camera.start) // gap * gap, int(camera.start + camera.span * 1.2), gap):
        x = camera.x(mark)
        canvas.fill((62, 72, 90) if mark else hud.TEXT, (x, FIELD.top, 1 if mark else 3, height))
        words = f"{mark:,}" if mark else "start"
        hud.text(canvas, words, 18, hud.MUTED, midbottom=(x, FIELD.top - 6))


def draw_buttons(canvas: pygame.Surface, lane: Lane, chosen: bool) -> None:
    y, colour = lane.top + lane.height // 2, colour_of(lane)
    if chosen:
        canvas.fill(hud.LINE, (0, lane.top, FIELD.left, lane.height))
        canvas.fill(colour, (0, lane.top, 4, lane.height))
    hud.text(canvas, str(lane.number + 1), 20, midright=(BUTTONS_LEFT - 10, y + 1))
    for index, (key, part) in enumerate(PARTS.items()):
        box = pygame.Rect(0, 0, BUTTON_WIDTH - 6, min(lane.height - 5, 28))
        box.midleft = (BUTTONS_LEFT + index * BUTTON_WIDTH + 3, y)
        on = lane.tank.is_enabled(part)
        pygame.draw.rect(canvas, colour if on else hud.MUTED, box, 0 if on else 1, 5)
        words = f"{key.upper()} {getattr(lane.tank[part], 'speed', '')}".strip()
        hud.text(canvas, words, 20, hud.BLACK if on else hud.MUTED, center=(box.centerx, y + 1))
