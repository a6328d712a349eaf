"""The software painter of packed sprites: one compiled loop over their pixels."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey.compiler.threads import spread
from covey.host.environment import thread_count
from covey.host.structs import Int32s, Struct, intrinsic_in
from covey.kit.drawing.atlas import Atlas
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
AT_ONCE = 16
SPRITES_A_THREAD, MOST_THREADS = 1_000, 8
"""Each thread takes a band of rows, so the picture does not depend on how many there are."""
NEARLY_FLAT = 1e-9


class Raster(Struct):
    floats: Float32s
    ints: Int32s
    count: int
    texels: Pixels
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
        at = number * CELLS
        reach = (abs(job.floats[at + ACROSS]) + abs(job.floats[at + DOWN])) / 2 + 1
        if job.top - reach < job.floats[at + Y] < job.bottom + reach:
            _draw(job, at)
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
    factors = blue | red << 16, green | alpha << 16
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
        end = line + math.ceil(stop)
        u = int((middle_u + (first - x) * u_by_x + dy * u_by_y) * ONE)
        v = int((middle_v + (first - x) * v_by_x + dy * v_by_y) * ONE)
        for pixel in range(line + first, end, AT_ONCE):
            walk = u >> 16, v >> 16, u_step >> 16, v_step >> 16
            blend(pixels[pixel:], end - pixel, texels, side, walk, factors, smooth)
            u, v = u + AT_ONCE * u_step, v + AT_ONCE * v_step


@intrinsic_in("covey.kit.drawing.blending")
def blend(
    pixels: Pixels,
    count: int,
    texels: Pixels,
    side: int,
    walk: tuple[int, int, int, int],
    tint: tuple[int, int],
    smooth: bool,
) -> None:
    """Draw the first `count` of some pixels, or `AT_ONCE` of them if that is fewer.

    `walk` has the first one's u and v, and the step of each, with 16 bits of fraction. `tint` has
    shares of 256: `blue | red << 16`, and `green | alpha << 16`.
    """
    raise NotImplementedError("Only machine code blends.")


def _factor(byte: int) -> int:
    """Turn the low byte into a share of 256, so that a shift can do for a division."""
    return (byte & 255) + (byte >> 7 & 1)


RASTERISE = Loop(rasterise, "the drawing of sprites", inline=True)
"""Only ever run as machine code: as Python, pygame's transforms are far quicker."""


def paint(
    pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
) -> None:
    """Draw instances on some rows of pixels, whose first is at `(left, top)` on the canvas."""
    threads = min(thread_count(), MOST_THREADS, len(cells) // SPRITES_A_THREAD)
    if threads < 2:
        return _paint_band(pixels, left, top, cells, atlas)
    edges = [len(pixels) * band // threads for band in range(threads + 1)]
    bands = [(pixels[a:b], left, top + a, cells, atlas) for a, b in pairwise(edges)]
    spread(lambda band: _paint_band(*bands[band]), threads, threads)


def _paint_band(
    pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
) -> None:
    job = Raster()
    job.aim(floats=cells, ints=cells, texels=atlas.pixels, pixels=pixels)
    job.count, job.side, job.smooth = len(cells), len(atlas.pixels), atlas.assets.smooth
    job.left, job.top, job.pitch = left, top, pixels.strides[0] // 4
    job.right, job.bottom = left + pixels.shape[1], top + pixels.shape[0]
    code = RASTERISE.machine_code()
    assert code is not None
    code(job)
