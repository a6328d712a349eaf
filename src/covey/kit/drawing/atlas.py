"""The atlas: every frame that a packed sprite has shown, side by side in one square of pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from covey.errors import CoveyValueError
from covey.kit.drawing.assets import Assets, image_id
from covey.kit.drawing.looks import with_alpha

if TYPE_CHECKING:
    from pygame import Surface

FIRST_SIDE, LARGEST_SIDE = 256, 16_384
IMAGE, FIRST, FRAMES, WIDTH, HEIGHT, INDEX_WIDTH = range(6)
"""The columns of `Atlas.index`, and their number."""


class Atlas:
    """Frames lie on shelves, each within a copy of its own edge, which filtering may read."""

    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self._clear(FIRST_SIDE)

    def _clear(self, side: int) -> None:
        self.pixels: NDArray[np.uint32] = np.zeros((side, side), np.uint32)
        """By row and column: 0xAARRGGBB, with premultiplied alpha."""
        self.corners: NDArray[np.int32] = np.zeros(0, np.int32)
        """For each frame, `left | top << 16`."""
        self.index: NDArray[np.int64] = np.zeros((1, INDEX_WIDTH), np.int64)
        """A hash table of the images, never full. A new array whenever the atlas changes."""
        self.frames: dict[int, tuple[str, int]] = {}
        """The image and the frame at each corner."""
        self._rows: dict[str, tuple[int, ...]] = {}
        self._left = self._top = self._bottom = 0
        self._edition = self.assets._edition

    def update(self) -> None:
        """Forget every image, if a name has been given another meaning."""
        if self._edition != self.assets._edition:
            self._clear(FIRST_SIDE)

    def add(self, number: int) -> None:
        """Take in the frames of the image that has this id."""
        name = self.assets._name_of(number)
        self.assets._strip(name)  # If it cannot be loaded, nothing has changed.
        names = sorted([*self._rows, name], key=lambda each: -self.assets.image(each).height)
        fits, side = self._shelve(name), len(self.pixels)
        while not fits:
            if side > LARGEST_SIDE:
                self._clear(FIRST_SIDE)
                raise self.too_large(names, f"the limit of {LARGEST_SIDE:,}")
            self._clear(side)
            fits, side = all(map(self._shelve, names)), side * 2
        index = np.zeros((4 << len(self._rows).bit_length(), INDEX_WIDTH), np.int64)
        for row in self._rows.values():
            at = row[IMAGE]
            while index[at % len(index), FRAMES]:
                at += 1
            index[at % len(index)] = row
        self.index = index

    def too_large(self, names: list[str] | None, limit: str) -> CoveyValueError:
        """Return the error for these images, by default its own, which need more than `limit`."""
        strips = {name: self.assets._strip(name).frames for name in names or self._rows}
        name, frames = max(strips.items(), key=lambda it: len(it[1]) * max(it[1][0].size) ** 2)
        return CoveyValueError(
            f"The images of packed sprites need an atlas beyond {limit} pixels a side. The largest "
            f'is "{name}", with {len(frames)} of {frames[0].width:,} by {frames[0].height:,}. '
            "Make it smaller, or draw it with a Sprite."
        )

    def _shelve(self, name: str) -> bool:
        frames, side, corners = self.assets._strip(name).frames, len(self.pixels), []
        width, height = frames[0].size
        for frame in frames:
            if self._left + width + 2 > side:
                self._left, self._top = 0, self._bottom
            left, top = self._left, self._top
            if max(left + width, top + height) + 2 > side:
                return False
            if width and height:
                self.pixels[top : top + height + 2, left : left + width + 2] = _padded(frame)
            corners.append(left + 1 | top + 1 << 16)
            self._left, self._bottom = left + width + 2, max(self._bottom, top + height + 2)
        self._rows[name] = image_id(name), len(self.corners), len(frames), width, height
        self.frames |= {corner: (name, frame) for frame, corner in enumerate(corners)}
        self.corners = np.append(self.corners, np.array(corners, np.int32))
        return True


def _padded(frame: Surface) -> NDArray[np.uint32]:
    import pygame

    data = pygame.image.tobytes(with_alpha(frame).premul_alpha(), "BGRA")
    return np.pad(np.frombuffer(data, np.uint32).reshape(frame.height, frame.width), 1, "edge")
