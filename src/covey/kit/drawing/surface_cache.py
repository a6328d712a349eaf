"""The surface cache: each look's surfaces, painted once for each frame, size, angle and opacity."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.kit.drawing.assets import Assets
from covey.kit.drawing.looks import Extent, Look, scaled_smoothly, tinted
from covey.kit.drawing.looks import with_alpha as with_alpha
from covey.kit.drawing.renderable import Pose, Stamp

if TYPE_CHECKING:
    from pygame import Rect, Surface

MOST_BYTES = 128 << 20
LARGEST_KEPT = 4 << 20
"""Pixels. Of a larger picture, only the part on the canvas is painted."""
LARGEST_BATCHED = 1023
"""Pixels a side: what the key of a batched picture has room for."""
TURNS = 1024
SHADES = 31
JUST_UNDER = 1e-6
"""Keeps a product that should be a whole number from being rounded to the wrong side of it."""

Numbers = NDArray[np.float64]


class Variant(NamedTuple):
    """One way to show one frame. A negative width or height mirrors it."""

    picture: int
    width: int
    height: int
    turn: int
    shade: int


def keys_of(picture: Any, width: Any, height: Any, turn: Any, shade: Any) -> NDArray[np.int64]:
    """Pack arrays of a variant's fields, which are whole floats, into one integer each."""
    low = (((width + 1024) * 2048 + (height + 1024)) * TURNS + turn) * 32 + shade
    keys: NDArray[np.int64] = picture.astype(np.int64) << 37 | low.astype(np.int64)
    return keys


def _unpacked(key: int) -> Variant:
    width, height = (key >> 26 & 2047) - 1024, (key >> 15 & 2047) - 1024
    return Variant(key >> 37, width, height, key >> 5 & 1023, key & 31)


def pixels(length: Any) -> Any:
    """Round a signed length away from zero, so that scaled tiles leave no gaps."""
    return np.copysign(np.ceil(np.abs(length) - JUST_UNDER), length)


def turn_of(angle: Any, width: Any, height: Any) -> Any:
    """Return the nearest of `TURNS` angles; fewer for a small picture, whose rim moves less."""
    side = np.maximum(np.abs(width), np.abs(height))
    step = np.ldexp(1.0, np.clip(8 - np.frexp(side)[1], 0, 4))
    return np.rint(angle * (TURNS / math.tau) / step) * step % TURNS


def frame_of(age: Any, fps: Any, frames: Any, loop: Any) -> Any:
    count = np.floor(age * fps + JUST_UNDER)
    return np.where(loop, count % frames, np.clip(count, 0, frames - 1))


class SurfaceCache:
    """A transient resource. A picture is one frame of one look, and is known by a number."""

    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self.era = 0
        """Goes up whenever the pictures' numbers are given out anew."""
        self._looks: dict[Look, tuple[int, Extent]] = {}
        self._pictures: list[tuple[Look, int]] = []
        # Two generations: what was not used since the last change-over goes at the next.
        self._recent: dict[object, Surface] = {}
        self._older: dict[object, Surface] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._looks)

    def clear(self) -> None:
        """Forget every look, and so every picture's number."""
        self.era += 1
        self._looks, self._pictures = {}, []
        self._recent, self._older, self._bytes = {}, {}, 0

    def admit(self, stamp: Stamp) -> tuple[int, Extent]:
        """Return the number of a stamp's first picture, and its size and timing."""
        look = stamp.look
        found = self._looks.get(look)
        if found is None:
            extent = look.measure(self.assets)
            found = self._looks[look] = len(self._pictures), extent
            self._pictures += [(look, frame) for frame in range(extent.frames)]
        if stamp.seconds:
            first, extent = found
            return first, extent._replace(fps=extent.frames / stamp.seconds, loop=False)
        return found

    def surfaces(self, keys: list[int]) -> list[Surface]:
        """Return the surface for each of `keys_of`."""
        recent = self._recent.get
        return [recent(key) or self._kept(key, _unpacked(key)) for key in keys]

    def draw(self, canvas: Surface, stamp: Stamp, pose: Pose, now: float, fade: float) -> None:
        """Draw one stamp of any size, just as a batch would."""
        import pygame

        first, extent = self.admit(stamp)
        width = extent.width * pose.scale_x * (-1 if stamp.flip else 1)
        height = extent.height * pose.scale_y
        shade = np.rint(min(stamp.opacity * (1.0 - fade), 1.0) * SHADES)
        if not (shade > 0 and math.isfinite(pose.x + pose.y + pose.angle + width + height)):
            return
        cos, sin = math.cos(pose.angle), math.sin(pose.angle)
        across, down = (0.5 - stamp.anchor[0]) * width, (0.5 - stamp.anchor[1]) * height
        x, y = pose.x + across * cos - down * sin, pose.y + across * sin + down * cos
        width, height = int(pixels(width)), int(pixels(height))
        frame = int(frame_of(now - stamp.started, extent.fps, extent.frames, extent.loop))
        turn = int(turn_of(pose.angle, width, height))
        variant = Variant(first + frame, width, height, turn, int(shade))
        seen = _part_seen(canvas.get_clip(), x, y, variant)
        if seen is None:
            return
        cos, sin = _direction(turn)
        spread = abs(width * cos) + abs(height * sin), abs(width * sin) + abs(height * cos)
        if spread[0] * spread[1] <= LARGEST_KEPT and max(spread) <= 4096:
            surface = self._surface(variant)
        else:
            surface = self._painted(variant, pygame.Rect(seen))
            across = (seen[0] + seen[2] / 2 - abs(width) / 2) * math.copysign(1, width)
            down = (seen[1] + seen[3] / 2 - abs(height) / 2) * math.copysign(1, height)
            x, y = x + across * cos - down * sin, y + across * sin + down * cos
        left, top = x - surface.width / 2, y - surface.height / 2
        canvas.blit(surface, (math.floor(left + 0.5), math.floor(top + 0.5)))

    def _surface(self, variant: Variant) -> Surface:
        return self._recent.get(variant) or self._kept(variant, variant)

    def _kept(self, key: object, variant: Variant) -> Surface:
        return self.kept(key, lambda: self._painted(variant))

    def kept(self, key: object, paint: Callable[[], Surface]) -> Surface:
        """Return the surface under a key, painting it if it has none or has been dropped."""
        if (surface := self._recent.get(key)) is not None:
            return surface
        surface = self._older.pop(key, None) or paint()
        self._bytes += surface.width * surface.height * 4 + 400
        if self._bytes > MOST_BYTES // 2:
            self._older, self._recent, self._bytes = self._recent, {}, 0
        self._recent[key] = surface
        return surface

    def _painted(self, variant: Variant, part: Rect | None = None) -> Surface:
        import pygame

        picture, width, height, turn, shade = variant
        if shade < SHADES:
            # From the solid one, which is kept: turning and scaling cost far more than fading.
            solid = variant._replace(shade=SHADES)
            whole = self._surface(solid) if part is None else self._painted(solid, part)
            return tinted(whole, (255, 255, 255, 255 * shade // SHADES))
        look, frame = self._pictures[picture]
        size = abs(width), abs(height)
        surface = look.paint(self.assets, frame, size, part or pygame.Rect((0, 0), size))
        if width < 0 or height < 0:
            surface = pygame.transform.flip(surface, width < 0, height < 0)
        if not turn:
            return surface
        smooth = self.assets.smooth and turn % (TURNS // 4)
        rotate = _turned_smoothly if smooth else pygame.transform.rotate
        return rotate(with_alpha(surface), -360 * turn / TURNS)


def _turned_smoothly(surface: Surface, degrees: float) -> Surface:
    import pygame

    if surface.width * surface.height > 128 * 128:
        return pygame.transform.rotate(surface, degrees)
    # rotozoom would be simpler, but it darkens edges and moves the centre by up to a pixel.
    large = pygame.transform.rotate(pygame.transform.scale_by(surface, 3), degrees)
    size = -(-large.width // 3), -(-large.height // 3)
    padded = pygame.Surface((size[0] * 3, size[1] * 3), pygame.SRCALPHA, 32)
    padded.blit(large, large.get_rect(center=padded.get_rect().center))
    return scaled_smoothly(padded, size)


def _direction(turn: int) -> tuple[float, float]:
    angle = turn * math.tau / TURNS
    return math.cos(angle), math.sin(angle)


def _part_seen(view: Rect, x: float, y: float, variant: Variant) -> tuple[int, ...] | None:
    """Return the rectangle of a picture centred on (x, y), before mirroring, that is in view."""
    cos, sin = _direction(variant.turn)
    dx, dy = view.x + view.width / 2 - x, view.y + view.height / 2 - y
    spans = []
    for length, middle, reach in (
        (variant.width, dx * cos + dy * sin, abs(view.width * cos) + abs(view.height * sin)),
        (variant.height, dy * cos - dx * sin, abs(view.width * sin) + abs(view.height * cos)),
    ):
        middle = middle * math.copysign(1, length) + abs(length) / 2
        start = max(math.floor(middle - reach / 2) - 1, 0)
        end = min(math.ceil(middle + reach / 2) + 1, abs(length))
        if end <= start:
            return None
        spans.append((start, end - start))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
