"""A tile layer's numbers, unpacked straight into an array and never past their stated size."""

from __future__ import annotations

import base64
import importlib
import sys
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError, MissingExtraError
from covey.kit.tiled.documents import Node, attributes, take

MOST_CELLS = 1 << 26
"""In all the layers of one map."""


class Patch(NamedTuple):
    """All of a layer, or one chunk of an infinite map's, still packed."""

    column: int
    row: int
    columns: int
    rows: int
    data: Any
    encoding: str
    compression: str

    def unpack(self) -> NDArray[np.uint32]:
        count, data = self.columns * self.rows, self.data
        if self.encoding == "base64":
            raw = _inflated(base64.b64decode(data), self.compression, 4 * count + 4)
            numbers = np.frombuffer(raw, "<u4", len(raw) // 4)
        else:
            numbers = np.array(data.split(",") if isinstance(data, str) else data, np.uint32)
        if numbers.size != count:
            amount = "more" if numbers.size > count else f"{numbers.size:,}"
            raise CoveyValueError(f"It is {self.columns} by {self.rows} tiles, but has {amount}.")
        return numbers.reshape(self.rows, self.columns)


def take_patches(layer: Node) -> Iterator[Patch]:
    size = attributes(layer)
    holder = next(iter(take(layer, "", "data")), {}) if isinstance(layer, Element) else layer
    packing = holder.get("encoding") or "", holder.get("compression") or ""
    for chunk in take(holder, "chunks", "chunk"):
        x, y, width, height = (int(attributes(chunk)[k]) for k in ("x", "y", "width", "height"))
        yield Patch(x, y, width, height, _data(chunk), *packing)
    if data := _data(holder):
        yield Patch(0, 0, int(size["width"]), int(size["height"]), data, *packing)


def check_size(columns: int, rows: int, layers: int) -> None:
    if min(columns, rows) < 0 or max(columns, 1) * max(rows, 1) * max(layers, 1) > MOST_CELLS:
        raise CoveyValueError(
            f"It is {columns:,} by {rows:,} tiles, in {layers} layers. A map may have "
            f"{MOST_CELLS:,} cells in all, counting the gaps in an infinite one."
        )


def _data(node: Node) -> Any:
    if isinstance(node, Element):
        return [tile.get("gid", 0) for tile in node.findall("tile")] or (node.text or "").strip()
    return node.pop("data", None)


def _inflated(packed: bytes, compression: str, most: int) -> bytes:
    if not compression:
        return packed
    if compression in ("zlib", "gzip"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, most)
    if compression != "zstd":
        raise CoveyValueError(f'Its compression, "{compression}", is not one of Tiled\'s.')
    home = "compression" if sys.version_info >= (3, 14) else "backports"
    try:
        zstd = importlib.import_module(f"{home}.zstd")
    except ModuleNotFoundError:
        raise MissingExtraError("A map compressed with Zstandard", "backports.zstd") from None
    try:
        return bytes(zstd.ZstdDecompressor().decompress(packed, most))
    except zstd.ZstdError as error:
        raise ValueError(error) from None
