"""Draws the flock from its arrays straight into the pixels, coloured by heading."""

import colorsys
import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from covey import Query, Res, World
from covey.demos import _hud as hud
from covey.demos._screen import VIEW_HEIGHT, VIEW_TOP, VIEW_WIDTH
from covey.demos.swarm.flock import NIGHT, Hawk, Heading, Position, Sky

FEW = 2_000  # Up to this many, each boid is drawn as a dart.
HUES = 128
PALETTE = np.array([colorsys.hsv_to_rgb(hue / HUES, 0.62, 1.0) for hue in range(HUES)]) * 255


@dataclass
class Meter:
    """Smoothed readings of the real clock, so a transient resource: they are not state."""

    step: float = 0.0
    frame: float = 0.0
    drawn_at: float | None = field(default=None, repr=False)

    def read(self, step: float) -> None:
        now = time.perf_counter()
        if self.drawn_at is not None:
            self.frame += (now - self.drawn_at - self.frame) * (0.1 if self.frame else 1.0)
        self.step += (step - self.step) * (0.1 if self.step else 1.0)
        self.drawn_at = now


def draw_flock(boids: Query[Position, Heading], sky: Res[Sky], canvas: Res[pygame.Surface]) -> None:
    zoom = VIEW_WIDTH / sky.width
    with boids.arrays() as (pos, heading):
        xs, ys = (pos["x"] * zoom).astype(np.float32), (pos["y"] * zoom).astype(np.float32)
        dxs, dys = heading["x"].astype(np.float32), heading["y"].astype(np.float32)
    hues = ((np.arctan2(dys, dxs) + math.pi) * (HUES / math.tau)).astype(np.intp) % HUES
    if len(xs) <= FEW:
        draw_darts(canvas, xs + 1j * (ys + VIEW_TOP), dxs + 1j * dys, hues, min(0.3 * zoom, 14))
    else:
        draw_streaks(canvas, xs, ys, dxs, dys, hues, round(0.5 * zoom))


def draw_darts(
    canvas: pygame.Surface, tips: NDArray[Any], ways: NDArray[Any], hues: NDArray[Any], size: float
) -> None:
    outlines = tips[:, None] + ways[:, None] * size * np.array([1, -0.7 + 0.6j, -0.3, -0.7 - 0.6j])
    corners = np.stack([outlines.real, outlines.imag], axis=2).tolist()
    for colour, outline in zip(PALETTE[hues].astype(int).tolist(), corners, strict=True):
        pygame.draw.polygon(canvas, colour, outline)


def draw_streaks(
    canvas: pygame.Surface,
    xs: NDArray[Any],
    ys: NDArray[Any],
    dxs: NDArray[Any],
    dys: NDArray[Any],
    hues: NDArray[Any],
    tail: int,
) -> None:
    """Draw each boid as a bright pixel and `tail` fading ones, with no loop over the boids."""
    pixels = pygame.surfarray.pixels2d(canvas)
    for back in range(tail, -1, -1):
        shade = PALETTE * (1 - back / (tail + 1))
        colours = pygame.surfarray.map_array(canvas, np.maximum(shade, NIGHT).astype(int))
        columns = (xs - dxs * back).clip(0, VIEW_WIDTH - 1).astype(np.intp)
        rows = (ys - dys * back).clip(0, VIEW_HEIGHT - 1).astype(np.intp) + VIEW_TOP
        pixels[columns, rows] = colours.take(hues)


def draw_hud(
    world: World,
    boids: Query[Position],
    sky: Res[Sky],
    hawk: Res[Hawk],
    meter: Res[Meter],
    canvas: Res[pygame.Surface],
) -> None:
    if hawk.reach:
        zoom = VIEW_WIDTH / sky.width
        centre = hawk.x * zoom, hawk.y * zoom + VIEW_TOP
        pygame.draw.aacircle(canvas, hud.LINE, centre, hawk.reach * zoom, 1)
        pygame.draw.aacircle(canvas, hud.TEXT, centre, 5)

    meter.read(world.timings().get("fly", 0.0))
    figures = {"boids": len(boids), "step": f"{meter.step * 1000:.1f} ms"}
    if meter.frame:
        figures["fps"] = round(1 / meter.frame)
    hud.title_bar(canvas, "Swarm", figures)
    urges = {"cohesion": sky.cohesion, "separation": sky.separation, "alignment": sky.alignment}
    switches = [
        (str(key), f"{name} {'on' if on else 'off'}")
        for key, (name, on) in enumerate(urges.items(), 1)
    ]
    pause = "pause" if world.time.scale else "go on"
    mouse = [("Mouse", "scare"), ("Click", "scare more")]
    hud.key_bar(canvas, [*mouse, *switches, ("Space", pause), ("Esc", "quit")])
