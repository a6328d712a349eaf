"""`PackedSprite`: a sprite that is numbers alone, for crowds and for compiled code."""

from __future__ import annotations

import numpy as np

from covey import Dt, packed
from covey.kit.drawing.assets import ImageId
from covey.systems.when_hot import when_hot


@packed
class PackedSprite:
    """A sprite that compiled code can spawn and write, drawn centred. `image` is an `image_id`.

    `frame` rounds down and wraps, and the kit adds `fps` to it each second. `flip` mirrors it left
    to right, and `tint` multiplies its red, green, blue and alpha.
    """

    image: ImageId
    frame: float = 0.0
    fps: float = 0.0
    layer: float = 0
    flip: bool = False
    tint: tuple[np.uint8, np.uint8, np.uint8, np.uint8] = (255, 255, 255, 255)  # type: ignore[assignment]


@when_hot(row_seconds=0.5e-6)
def animate(sprite: PackedSprite, dt: Dt) -> None:
    sprite.frame += sprite.fps * dt
