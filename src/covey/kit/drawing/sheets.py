"""`Sheet`: an image that holds frames in a grid."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from covey.core.errors import CoveyValueError

if TYPE_CHECKING:
    from pygame import Surface

Image: TypeAlias = "str | os.PathLike[str] | Surface"


@dataclass(frozen=True)
class Sheet:
    """Frames of `width` by `height` pixels, numbered from 0 along the rows, for `assets.add`.

    `margin` is the border round them all, and `spacing` the gap between two.
    """

    image: Image
    width: int
    height: int
    margin: int = 0
    spacing: int = 0

    def __post_init__(self) -> None:
        for name, least in {"width": 1, "height": 1, "margin": 0, "spacing": 0}.items():
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise CoveyValueError(
                    f"A Sheet's {name} is a whole number of pixels from {least}, not {value!r}."
                )


def cut(name: str, sheet: Sheet, image: Surface, numbers: Sequence[int]) -> list[Surface]:
    across, down = sheet.width + sheet.spacing, sheet.height + sheet.spacing
    columns, spare_x = divmod(image.width - sheet.margin + sheet.spacing, across)
    rows, spare_y = divmod(image.height - sheet.margin + sheet.spacing, down)
    # Packers differ in whether the last frame has a margin or a gap after it.
    if max(spare_x, spare_y) > sheet.margin + sheet.spacing or min(columns, rows) < 1:
        raise CoveyValueError(
            f'The sheet of "{name}" is {image.width} by {image.height} pixels, which is no grid of '
            f"{sheet.width} by {sheet.height} with a margin of {sheet.margin} and a spacing of "
            f"{sheet.spacing}."
        )
    if max(numbers) >= columns * rows:
        raise CoveyValueError(
            f'The sheet of "{name}" has {columns} by {rows} frames, from 0, so no {max(numbers)}.'
        )
    corners = [(n % columns * across, n // columns * down) for n in numbers]
    size = sheet.width, sheet.height
    return [image.subsurface((sheet.margin + x, sheet.margin + y), size).copy() for x, y in corners]
