"""Looks: hashable descriptions of a picture, which can be painted at any size.

Renderables that look the same have equal looks, and so share their surfaces.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from covey.errors import CoveyValueError, suggest
from covey.kit.drawing.assets import Assets

if TYPE_CHECKING:
    from pygame import Color, Rect, Surface

Colour: TypeAlias = str | tuple[int, ...]
Size: TypeAlias = tuple[int, int]

FINE = 4
"""A round shape is drawn this many times too large, then shrunk, for a smooth edge."""
LARGEST_FINE = 200_000  # pixels
ALIGNS = ("left", "centre", "right")
"""In the order of pygame's numbers for them."""


class Extent(NamedTuple):
    width: float
    height: float
    frames: int = 1
    fps: float = 0.0
    loop: bool = True


class Look(Protocol):
    def measure(self, assets: Assets) -> Extent:
        """Return its natural size and timing, or raise if it cannot be painted."""

    def paint(self, assets: Assets, frame: int, size: Size, part: Rect) -> Surface:
        """Return `part` of the picture as it is at `size`. The surface may be shared."""


class ImageLook(NamedTuple):
    name: str
    tint: Colour | None = None
    first: int = 0
    """The frame that it begins with."""

    def measure(self, assets: Assets) -> Extent:
        frames, fps, loop = assets._strip(self.name)
        if self.tint is not None:
            parsed(self.tint)
        return Extent(*frames[0].size, len(frames), fps, loop)

    def paint(self, assets: Assets, frame: int, size: Size, part: Rect) -> Surface:
        surface = _resized(assets.image(self.name, self.first + frame), size, part, assets.smooth)
        return surface if self.tint is None else tinted(surface, tuple(parsed(self.tint)))


class TextLook(NamedTuple):
    text: str
    font: str
    size: int
    colour: Colour
    align: str

    def measure(self, assets: Assets) -> Extent:
        return Extent(*self._written(assets).size)

    def paint(self, assets: Assets, frame: int, size: Size, part: Rect) -> Surface:
        return _resized(self._written(assets), size, part, assets.smooth)

    def _written(self, assets: Assets) -> Surface:
        font = assets.font(self.font, self.size)
        text = self.text.replace("\0", "").encode(errors="replace").decode()
        # pygame refuses text that has characters but no width.
        lines = [line if font.size(line)[0] else "" for line in text.split("\n")]
        before, font.align = font.align, ALIGNS.index(self.align)  # The font is shared.
        try:
            return font.render("\n".join(lines) if any(lines) else "", True, parsed(self.colour))
        finally:
            font.align = before


class ShapeLook(NamedTuple):
    kind: str
    width: float
    height: float
    colour: Colour
    outline: float
    corner: float

    def measure(self, assets: Assets) -> Extent:
        if self.kind not in ("box", "circle"):
            raise CoveyValueError(f'A Shape\'s kind is "box" or "circle", not {self.kind!r}.')
        parsed(self.colour)
        return Extent(max(self.width, 0.0), max(self.height, 0.0))

    def paint(self, assets: Assets, frame: int, size: Size, part: Rect) -> Surface:
        import pygame

        colour = parsed(self.colour)
        curved = self.kind == "circle" or self.corner > 0
        fine = FINE if curved and assets.smooth and size[0] * size[1] <= LARGEST_FINE else 1
        surface = pygame.Surface((part.width * fine, part.height * fine), pygame.SRCALPHA, 32)
        surface.fill((colour.r, colour.g, colour.b, 0))  # Shrinking mixes it into the edge.
        whole = pygame.Rect(-part.x * fine, -part.y * fine, size[0] * fine, size[1] * fine)
        factor = min(size[0] / self.width, size[1] / self.height) * fine
        line = max(round(self.outline * factor), 1) if self.outline > 0 else 0
        if self.kind == "circle":
            pygame.draw.ellipse(surface, colour, whole, line)
        else:
            pygame.draw.rect(surface, colour, whole, line, round(self.corner * factor))
        return pygame.transform.smoothscale(surface, part.size) if fine > 1 else surface


def hashable(colour: Colour | Sequence[int]) -> Colour:
    """Return a list or a `pygame.Color` as a tuple, and anything else as it is."""
    if isinstance(colour, str | tuple) or not hasattr(colour, "__len__"):
        return colour  # type: ignore[return-value]
    return tuple(colour)


def parsed(colour: Colour) -> Color:
    import pygame

    try:
        return pygame.Color(colour)
    except (TypeError, ValueError):
        hint = suggest(colour, pygame.colordict.THECOLORS) if isinstance(colour, str) else ""
        raise CoveyValueError(
            f'{colour!r} is not a colour.{hint} Give one like "navy", "#ff8800" or (9, 80, 0).'
        ) from None


def scaled_smoothly(surface: Surface, size: Size) -> Surface:
    """Scale with each pixel counted by its alpha, or the black of clear ones darkens the edge."""
    import pygame

    if not surface.get_masks()[3] or not surface.width * surface.height:
        return pygame.transform.smoothscale(surface, size)
    if pygame.surfarray.pixels_alpha(surface).min() == 255:
        return pygame.transform.smoothscale(surface, size)
    # A copy, because premul_alpha misreads a subsurface.
    return unpremultiply(pygame.transform.smoothscale(surface.copy().premul_alpha(), size))


def unpremultiply(surface: Surface) -> Surface:
    """Divide a surface's colours by its alpha, in place, and return it."""
    import pygame

    colours, alpha = pygame.surfarray.pixels3d(surface), pygame.surfarray.pixels_alpha(surface)
    partly = (alpha > 0) & (alpha < 255)
    colours[partly] = np.minimum(colours[partly] * (255.0 / alpha[partly])[:, None], 255)
    return surface


def tinted(surface: Surface, rgba: tuple[int, ...]) -> Surface:
    """Return a copy with its channels multiplied."""
    import pygame

    copy = surface.copy() if rgba[3] == 255 else with_alpha(surface)
    copy.fill(rgba, None, pygame.BLEND_RGBA_MULT)
    return copy


def with_alpha(surface: Surface) -> Surface:
    """Return a copy that has an alpha channel."""
    import pygame

    copy = pygame.Surface(surface.size, pygame.SRCALPHA, 32)
    copy.blit(surface, (0, 0))
    return copy


def _resized(surface: Surface, size: Size, part: Rect, smooth: bool) -> Surface:
    import pygame

    if size == surface.size:
        return surface if part.size == size else surface.subsurface(part)
    resize = scaled_smoothly if smooth else pygame.transform.scale
    if part.size == size:
        return resize(surface, size)
    across, down = size[0] / surface.width, size[1] / surface.height
    left, top = int(part.left / across), int(part.top / down)
    right = min(math.ceil(part.right / across), surface.width)
    bottom = min(math.ceil(part.bottom / down), surface.height)
    cut = surface.subsurface(left, top, right - left, bottom - top)
    x, y = int(left * across), int(top * down)
    grown = resize(cut, (math.ceil(right * across) - x, math.ceil(bottom * down) - y))
    return grown.subsurface(part.move(-x, -y).clip(grown.get_rect()))
