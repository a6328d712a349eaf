"""The OpenGL painter of packed sprites: one instanced call, from the atlas.

It draws off screen, on a copy of the canvas's pixels, and reads them back. So the canvas stays an
ordinary `Surface`, on which whatever comes later can blend, and the window knows nothing of OpenGL.
"""

from __future__ import annotations

import functools
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.kit.drawing.atlas import Atlas

VERTEX_SHADER = """#version 330
uniform vec4 view;  // Its left, top, width and height on the canvas.
in vec2 centre;
in float angle;
in vec2 size;
in uvec4 frame;  // Its left, top, width and height in the atlas.
in vec4 tint;
out vec2 texel;
flat out vec4 factor;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 middle = angle == 0.0 ? floor(centre - abs(size) / 2.0 + 0.5) + abs(size) / 2.0 : centre;
    mat2 turn = mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
    vec2 point = middle + turn * ((corner - 0.5) * size);
    gl_Position = vec4((point - view.xy) / view.zw * 2.0 - 1.0, 0.0, 1.0);
    texel = vec2(frame.xy) + corner * vec2(frame.zw);
    factor = vec4(tint.bgr * tint.a, tint.a);  // The canvas and the atlas have blue first.
}
"""
FRAGMENT_SHADER = """#version 330
uniform sampler2D atlas;
in vec2 texel;
flat in vec4 factor;
out vec4 colour;

void main() {
    colour = texture(atlas, texel / vec2(textureSize(atlas, 0))) * factor;
}
"""


class Gpu:
    """A context on a thread of its own, where it cannot displace SDL's or a program's own."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "covey-opengl")
        self._thread.submit(self._open).result()

    def paint(
        self, pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
    ) -> None:
        """Draw instances on some rows of pixels, whose first is at `(left, top)` on the canvas."""
        self._thread.submit(self._paint, pixels, left, top, cells, atlas).result()

    def _open(self) -> None:
        import moderngl

        try:
            gl: Any = moderngl.create_context(330, standalone=True)
        except Exception:  # Without X, as under Wayland.
            gl = moderngl.create_context(330, standalone=True, backend="egl")  # type: ignore[arg-type]
        gl.gc_mode = "context_gc"
        gl.enable(gl.BLEND)
        gl.blend_func = gl.ONE, gl.ONE_MINUS_SRC_ALPHA
        self.largest_side: int = gl.info["GL_MAX_TEXTURE_SIZE"]
        self._gl, self._program = gl, gl.program(VERTEX_SHADER, FRAGMENT_SHADER)
        self._buffer = gl.buffer(reserve=32, dynamic=True)
        layout = self._buffer, "2f 1f 2f 4u2 4f1/i", "centre", "angle", "size", "frame", "tint"
        self._quads = gl.vertex_array(self._program, [layout], mode=gl.TRIANGLE_STRIP)
        self._canvas = gl.framebuffer(gl.texture((1, 1), 4))
        self._index: object = None

    def _paint(
        self, pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
    ) -> None:
        copy = np.ascontiguousarray(pixels)
        self._submit(copy, left, top, cells, atlas)
        self._quads.render(vertices=4, instances=len(cells))
        self._canvas.read_into(copy, self._canvas.viewport, components=4)
        if copy is not pixels:
            pixels[:] = copy

    def _submit(
        self, pixels: NDArray[np.uint32], left: int, top: int, cells: NDArray[Any], atlas: Atlas
    ) -> None:
        gl, (height, width) = self._gl, pixels.shape
        if self._index is not atlas.index:
            if len(atlas.pixels) > self.largest_side:
                raise atlas.too_large(None, f"this GPU's limit of {self.largest_side:,}")
            self._atlas, self._index = gl.texture(atlas.pixels.shape, 4, atlas.pixels), atlas.index
        if width > self._canvas.width or height > self._canvas.height:
            size = max(width, self._canvas.width), max(height, self._canvas.height)
            self._canvas = gl.framebuffer(gl.texture(size, 4))
        gl.gc()
        self._canvas.viewport = 0, 0, width, height
        self._canvas.use()
        self._canvas.color_attachments[0].write(pixels, self._canvas.viewport)
        self._atlas.filter = (gl.LINEAR if atlas.assets.smooth else gl.NEAREST,) * 2
        self._atlas.use()
        self._program["view"] = left, top, width, height
        if cells.nbytes > self._buffer.size:  # Reading back has waited for its last use.
            self._buffer.orphan(2 * cells.nbytes)
        self._buffer.write(cells)


@functools.cache
def gpu() -> Gpu | None:
    """Return the process's one context; or None, having said why."""
    try:
        return Gpu()
    except ImportError:
        reason = 'moderngl is not installed (pip install "covey[gpu]")'
    except Exception as error:  # moderngl raises nothing more exact.
        reason = f"there is no OpenGL 3.3 ({error})"
    warnings.warn(f"Drawing in software, as {reason}.", RuntimeWarning, stacklevel=1)
    return None
