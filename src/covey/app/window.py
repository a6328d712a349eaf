"""The `Window` resource: how a program asks for its window."""

import operator
from dataclasses import dataclass

from covey.core.errors import CoveyTypeError, CoveyValueError

LARGEST_SIDE = 16_384


@dataclass
class Window:
    """Add this in `setup`, as a transient resource. The runner reads it anew each frame.

    `size` is that of the canvas, which is scaled to fit however the player resizes the window.
    `background` is any colour that pygame knows. `fps` caps the frame rate; 0 lifts the cap.
    """

    title: str = "Covey"
    size: tuple[int, int] = (1280, 720)
    background: tuple[int, int, int] | str = (18, 22, 30)
    fps: float = 60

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
