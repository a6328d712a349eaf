"""Tiled's XML and JSON, handed piece by piece to pytiled-parser.

Its `parse_map` is not used. That fails on old files and on a template in the other format, gives
the wrong tile or size to some instances of templates, and unpacks a layer of any size.
"""

from __future__ import annotations

import base64
import importlib
import json
import os
import posixpath
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from covey.errors import (
    CoveyValueError,
    FormatError,
    MissingExtraError,
    MissingFileError,
    suggest_file,
)
from covey.host import bundle
from covey.host.text import decode
from covey.kit.tiled.checking import COLOUR, FLAG, NUMBER, TABLE, TABLES, TEXT, check

if TYPE_CHECKING:
    from pygame import Surface

LARGEST_FILE = 128 << 20
LAYERS = ("layer", "objectgroup", "imagelayer", "group")

Node: TypeAlias = "Element | dict[str, Any]"

_DEFAULTS: dict[str, dict[str, Any]] = {
    "tileset": {"name": "", "tilecount": 0, "columns": 0, "margin": 0, "spacing": 0},
    "layer": {"name": "", "opacity": 1, "visible": 1, "offsetx": 0, "offsety": 0},
    "tiled_object": {"id": 0, "name": "", "visible": 1}
    | dict.fromkeys(("x", "y", "width", "height", "rotation"), 0),
}
"""What Tiled may leave out, and the library insists on."""
_DAMAGE = (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError, zlib.error)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where a fault lies, whatever the library made of it."""
    try:
        yield
    except MissingExtraError as error:
        error.add_note(f"In {place}.")
        raise
    except MissingFileError as error:
        raise MissingFileError(f"{place}: {error}") from None
    except KeyError as error:
        raise FormatError(f"{place}: It lacks {error}.") from None
    except (FormatError, CoveyValueError) as error:
        raise FormatError(f"{place}: {error}") from None
    except _DAMAGE as error:
        raise FormatError(f"{place}: It is damaged ({error}).") from None


def existing(path: Path, kind: str) -> Path:
    path = Path(os.path.normpath(bundle.located(path)))
    if not path.is_file():
        raise MissingFileError(f"The {kind} {path} is not a file.{suggest_file(path)}")
    return path


def image_size(path: Path) -> tuple[int, int]:
    return load_image(existing(path, "image")).get_size()


def load_image(path: Path) -> Surface:
    try:
        import pygame
    except ModuleNotFoundError:
        raise MissingExtraError("A map's image", "pygame-ce") from None
    try:
        return pygame.image.load(path)
    except (pygame.error, OSError) as error:
        raise FormatError(f"{path} is no image that pygame can read: {error}") from None


def document(path: Path) -> Node:
    if path.stat().st_size > LARGEST_FILE:
        raise CoveyValueError(f"{path.name} is over {LARGEST_FILE >> 20} MB.")
    text = decode(path.read_bytes()).lstrip()
    try:
        root = (
            ElementTree.fromstring(text)
            if text.startswith("<")
            else json.loads(text, object_hook=_modern)
        )
    except (ElementTree.ParseError, ValueError) as error:
        raise CoveyValueError(f"{path.name} is neither whole XML nor JSON: {error}.") from None
    if not isinstance(root, Element | dict):
        raise CoveyValueError(f"{path.name} is not a file of Tiled's.")
    check(root)
    return root


def _modern(table: dict[str, Any]) -> dict[str, Any]:
    """Before Tiled 1.2, a JSON tileset had its tiles, and their properties, in tables by id."""
    if "tilewidth" in table and isinstance(tiles := table.get("tiles", {}), dict):
        for id, properties in table.pop("tileproperties", {}).items():
            tiles.setdefault(id, {})["properties"] = properties
        table["tiles"] = [{**tile, "id": int(id)} for id, tile in tiles.items()]
    return table


def attributes(node: Node) -> dict[str, Any]:
    return node.attrib if isinstance(node, Element) else node


def kind_of(layer: Node) -> str:
    kind = layer.tag if isinstance(layer, Element) else layer["type"].replace("tilelayer", "layer")
    if kind not in LAYERS:
        raise CoveyValueError(f'Its type, "{kind}", is no kind of layer.')
    return kind


def take(node: Node, key: str, *tags: str) -> list[Node]:
    """Remove and return a node's children: those under a key in JSON, or with a tag in XML."""
    if isinstance(node, Element):
        taken: list[Node] = [child for child in node if child.tag in tags]
        node[:] = [child for child in node if child.tag not in tags]
        return taken
    found = node.pop(key, [])
    return found if isinstance(found, list) else [found]


def parse(kind: str, node: Node, *more: object) -> Any:
    """Return the library's object for a "tileset", a "layer" or a "tiled_object"."""
    attributes(node).update(_DEFAULTS[kind] | attributes(node))
    return _parser(node, kind)(node, *more)


def parse_layer(node: Node) -> Any:
    """Return what all kinds of layer have, once the node's contents have been taken."""
    if isinstance(node, Element):
        node.tag = "group"
    else:
        node.update(type="group", layers=[])
    return parse("layer", node, "utf-8")


def take_properties(node: Node, base: str = "") -> dict[str, Any]:
    """Return plain values, the same from both formats. A colour is `(r, g, b, a)`.

    `base` leads from the map's folder to that of the node's file.
    """
    if isinstance(node, Element):
        entries = [e for each in take(node, "", "properties") for e in take(each, "", "property")]
    elif isinstance(entries := node.pop("properties", []), dict):  # Old JSON has a table of values.
        return entries
    else:
        TABLES.read("Its properties", entries, False)
    found = {}
    for entry in entries:
        name = TEXT.read("A property's name", attributes(entry)["name"], False)
        found[name] = _value(entry, f'Its property "{name}"', base)
    return found


def colour(text: str) -> tuple[int, ...]:
    return tuple(_library("util").parse_color(text))


def _value(entry: Node, what: str, base: str) -> Any:
    kind = entry.get("type", "string")
    if isinstance(entry, Element):
        if kind == "list":
            return [_value(item, what, base) for item in take(entry, "", "item")]
        if kind == "class":
            return take_properties(entry, base)
        given = entry.get("value", entry.text)
    elif (given := entry.get("value", None if kind != "class" else {})) is None:
        raise CoveyValueError(f"{what} has no value.")
    elif kind in ("list", "class"):
        return _member((TABLES if kind == "list" else TABLE).read(what, given, False), what, base)
    is_xml = isinstance(entry, Element)
    if kind in ("int", "object", "float"):
        number = NUMBER.read(what, "0" if given is None else given, is_xml)
        return float(number) if kind == "float" else round(number)
    if kind == "bool":
        return bool(FLAG.read(what, "0" if given is None else given, is_xml))
    text = (COLOUR if kind == "color" else TEXT).read(what, "" if given is None else given, is_xml)
    if kind == "color":
        return colour(text) if text else None
    if kind == "file" and base and text and ":" not in text:  # Not a drive's path, or a URL.
        return posixpath.normpath(posixpath.join(base, text))
    return text


def _member(value: Any, what: str, base: str) -> Any:
    """In JSON a class's members are bare values, but the items of a list say their types."""
    if isinstance(value, list):
        return [_value(item, what, base) for item in TABLES.read(what, value, False)]
    if isinstance(value, dict):
        return {name: _member(each, what, base) for name, each in value.items()}
    return value


def _parser(node: Node, kind: str) -> Any:
    return _library(f"parsers.{'tmx' if isinstance(node, Element) else 'json'}.{kind}").parse


def _library(module: str) -> Any:
    try:
        import pytiled_parser  # In so many words, for PyInstaller.
    except ModuleNotFoundError:
        raise MissingExtraError("A Tiled map", "pytiled-parser") from None
    return importlib.import_module(f"{pytiled_parser.__name__}.{module}")


# A tile layer's numbers, unpacked straight into an array and never past their stated size.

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
        elif not (isinstance(data, str) or set(map(type, data)) in ({int}, {str})):
            raise CoveyValueError("Its data must be whole numbers.")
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
        return [tile.get("gid", "0") for tile in node.findall("tile")] or (node.text or "").strip()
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
