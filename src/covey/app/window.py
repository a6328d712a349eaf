"""The `Window` resource: how a program asks for its window."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from covey.errors import CoveyTypeError, CoveyValueError
from covey.values.hints import Transient

LARGEST_SIDE = 16_384


class PixelArt:
    """A transient resource, by which drawing asks for a window with sharp pixels."""


@dataclass
class Window:
    """A transient resource, added in `setup`, that the runner reads anew each frame.

    `size` is that of the canvas, which is scaled to fit however the player resizes the window.
    `background` is any colour that pygame knows. `fps` caps the frame rate; 0 lifts the cap.
    `smooth=False` keeps pixels sharp when the canvas is enlarged; None follows `kit.add_drawing`.
    `gui` is given each of pygame's events first. It returns None to let it pass, or the events for
    the world that take its place. `gpu` has the kit draw packed sprites by OpenGL.
    """

    title: str = "Covey"
    size: tuple[int, int] = (1280, 720)
    background: tuple[int, int, int] | str = (18, 22, 30)
    fps: float = 60
    fullscreen: Transient[bool] = False
    vsync: Transient[bool] = False
    smooth: Transient[bool | None] = None
    gui: Transient[Callable[[Any], Iterable[object] | None] | None] = None
    gpu: Transient[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(self.title, str):
            raise CoveyTypeError(
                f"A Window's title comes first, and is a string, not {self.title!r}. "
                'Write Window("Title", size=(800, 600)).'
            )
        try:
            width, height = map(operator.index, self.size)
        except (TypeError, ValueError):
            width = height = 0
        if not (0 < width <= LARGEST_SIDE and 0 < height <= LARGEST_SIDE):
            raise CoveyValueError(
                f"A Window's size is two whole numbers from 1 to {LARGEST_SIDE:,}, "
                f"such as (1280, 720), not {self.size!r}."
            )
        self.size = (width, height)
        if not (isinstance(self.fps, int | float) and self.fps >= 0):
            raise CoveyValueError(
                f"A Window's fps is a positive number, or 0 for no cap, not {self.fps!r}."
            )

    def to_canvas(self, point: tuple[float, float]) -> tuple[float, float]:
        """Return the point of the canvas that lies at a point of the open window."""
        import pygame

        screen = pygame.display.get_surface()
        left, top, width, height = fit(self.size, screen.get_size() if screen else self.size)
        return (point[0] - left) * self.size[0] / width, (point[1] - top) * self.size[1] / height


def fit(canvas: tuple[int, int], window: tuple[int, int]) -> tuple[int, int, int, int]:
    """Return the largest centred part of the window that has the canvas's shape."""
    scale = min(window[0] / canvas[0], window[1] / canvas[1])
    width, height = max(1, round(canvas[0] * scale)), max(1, round(canvas[1] * scale))
    return (window[0] - width) // 2, (window[1] - height) // 2, width, height
