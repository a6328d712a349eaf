"""The software painter of packed sprites: one compiled loop over their pixels."""

from __future__ import annotations

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey.host.structs import Int32s, Ints, Struct
from covey.kit.drawing.atlas import LANES, Atlas, spread
from covey.kit.drawing.instances import (
    ACROSS,
    ANGLE,
    CELLS,
    CORNER,
    DOWN,
    SIZE,
    TINT,
    Float32s,
    X,
    Y,
)
from covey.toolchain.loops import Loop

Pixels: TypeAlias = Annotated[Any, "uint32"]

ONE = 1 << 32
"""A texel's side, in the fixed point by which a row is walked."""
NEARLY_FLAT = 1e-9


class Raster(Struct):
    floats: Float32s
    ints: Int32s
    count: int
    texels: Ints
    side: int
    smooth: int
    pixels: Pixels
    """Those from (`left`, `top`) on, with `pitch` of them from one row to the next."""
    pitch: int
    left: int
    top: int
    right: int
    bottom: int


def rasterise(job: Raster) -> int:
    for number in range(job.count):
        _draw(job, number * CELLS)
    return 0


def _draw(job: Raster, at: int) -> None:
    """Walk the rows of the canvas that a sprite covers. (u, v) is the texel under a pixel."""
    x, y, angle = job.floats[at + X] * 1.0, job.floats[at + Y] * 1.0, job.floats[at + ANGLE] * 1.0
    across, down = job.floats[at + ACROSS] * 1.0, job.floats[at + DOWN] * 1.0
    width, height = job.ints[at + SIZE] & 0xFFFF, job.ints[at + SIZE] >> 16
    smooth = job.smooth != 0
    if angle == 0:  # On whole pixels, as a Sprite is.
        x = math.floor(x - abs(across) / 2 + 0.5) + abs(across) / 2
        y = math.floor(y - abs(down) / 2 + 0.5) + abs(down) / 2
        smooth = smooth and (abs(across) != width or abs(down) != height)
    cos, sin = math.cos(angle), math.sin(angle)
    cos = cos if abs(cos) > NEARLY_FLAT else NEARLY_FLAT
    sin = sin if abs(sin) > NEARLY_FLAT else NEARLY_FLAT
    u_by_x, u_by_y = cos * width / across, sin * width / across
    v_by_x, v_by_y = -sin * height / down, cos * height / down
    middle_u = (job.ints[at + CORNER] & 0xFFFF) + width / 2 - (0.5 if smooth else 0.0)
    middle_v = (job.ints[at + CORNER] >> 16) + height / 2 - (0.5 if smooth else 0.0)
    # Each pair of opposite edges cuts a span from a row, of one length, that slides as rows go by.
    u_slide, u_half = -sin / cos, abs(across / cos) / 2
    v_slide, v_half = cos / sin, abs(down / sin) / 2
    reach = (abs(across * sin) + abs(down * cos)) / 2

    tint = job.ints[at + TINT]
    alpha = _factor(tint >> 24)
    red, green = _factor(tint) * alpha >> 8, _factor(tint >> 8) * alpha >> 8
    blue = _factor(tint >> 16) * alpha >> 8
    texels, side, pixels = job.texels, job.side, job.pixels
    u_step, v_step = int(u_by_x * ONE), int(v_by_x * ONE)
    left, right = job.left * 1.0, job.right * 1.0
    x, y = x - 0.5, y - 0.5  # So that the pixels' centres are whole numbers.
    for row in range(max(math.ceil(y - reach), job.top), min(math.ceil(y + reach), job.bottom)):
        dy = row - y
        start = max(x + max(dy * u_slide - u_half, dy * v_slide - v_half), left)
        stop = min(x + min(dy * u_slide + u_half, dy * v_slide + v_half), right)
        if start >= stop:
            continue
        first, line = math.ceil(start), (row - job.top) * job.pitch - job.left
        u = int((middle_u + (first - x) * u_by_x + dy * u_by_y) * ONE)
        v = int((middle_v + (first - x) * v_by_x + dy * v_by_y) * ONE)
        for pixel in range(line + first, line + math.ceil(stop)):
            near = (v >> 32) * side + (u >> 32)
            texel = texels[near]
            if smooth:
                upper = _mixed(texel, texels[near + 1], u)
                texel = _mixed(upper, _mixed(texels[near + side], texels[near + side + 1], u), v)
            texel = (
                (texel & 0xFF) * blue
                | (texel & 0xFF << 16) * red
                | (texel & 0xFF << 32) * green
                | (texel & 0xFF << 48) * alpha
            ) >> 8 & LANES
            texel += spread(pixels[pixel] + 0) * (256 - _factor(texel >> 48)) >> 8 & LANES
            pixels[pixel] = texel | texel >> 24
            u, v = u + u_step, v + v_step


def _factor(byte: int) -> int:
    """Turn the low byte into a share of 256, so that a shift can do for a division."""
    return (byte & 255) + (byte >> 7 & 1)


def _mixed(first: int, second: int, place: int) -> int:
    """Go from one spread pixel towards another, by the fraction of a place in fixed point."""
    return (first << 7) + (second - first) * (place >> 25 & 127) >> 7 & LANES


RASTERISE = Loop(rasterise, "the drawing of sprites", inline=True)
"""Only ever run as machine code: as Python, pygame's transforms are far quicker."""


def paint(
    pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
) -> None:
    """Draw instances on some rows of pixels, whose first is at `(left, top)` on the canvas."""
    job = Raster()
    job.aim(floats=cells, ints=cells, texels=atlas.texels, pixels=pixels)
    job.count, job.side, job.smooth = len(cells), len(atlas.pixels), atlas.assets.smooth
    job.left, job.top, job.pitch = left, top, pixels.strides[0] // 4
    job.right, job.bottom = left + pixels.shape[1], top + pixels.shape[0]
    RASTERISE.compiled()(job.address)
