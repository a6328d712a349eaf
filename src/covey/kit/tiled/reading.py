"""Reading a map with its tilesets and templates, and refusing one that cannot be played."""

from __future__ import annotations

import copy
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from covey.errors import CoveyValueError, FormatError, MissingExtraError, MissingFileError
from covey.kit.tiled import documents
from covey.kit.tiled.documents import (
    LAYERS,
    Node,
    Patch,
    attributes,
    check_size,
    existing,
    take,
    take_patches,
    take_properties,
)
from covey.kit.tiled.model import UNFLIPPED, Layer, MapFile, MapObject, Style, Tile, Tileset, turned

LARGEST_TILE = 8192
SPARE_NUMBERS = 1 << 27
"""From here up are the tiles that no cell has: image layers, and tilesets of templates alone."""
_SHAPES = {"Rectangle": "box", "Polyline": "line"}
_OVERRIDES = {"name": "name", "type": "class_", "class": "class_", "rotation": "rotation"}
_OVERRIDES |= {"visible": "visible", "width": "size", "height": "size"}
_DAMAGE = (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError, zlib.error)


def read_map(name: str, path: Path) -> MapFile:
    path = existing(path, "map")
    with _within(str(path)):
        return _Reader(name, path).map


@contextmanager
def _within(place: str) -> Iterator[None]:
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


class _Reader:
    def __init__(self, name: str, path: Path) -> None:
        root = documents.document(path)
        given = attributes(root)
        if "orientation" not in given:
            raise CoveyValueError("It is not a map. Give the .tmx or .tmj file that Tiled saved.")
        if given["orientation"] != "orthogonal":
            raise CoveyValueError(f"It is {given['orientation']}; only orthogonal maps are read.")
        self.map = MapFile(
            name,
            path,
            _checked_size(int(given["tilewidth"]), int(given["tileheight"])),
            given.get("renderorder", "right-down"),
            (float(given.get("parallaxoriginx", 0)), float(given.get("parallaxoriginy", 0))),
            take_properties(root),
        )
        self._firsts: dict[Path, int] = {}
        self._templates: dict[Path, tuple[Any, dict[str, Any], int]] = {}
        self._patches: dict[Layer, list[Patch]] = {}
        self._spare = SPARE_NUMBERS
        for node in take(root, "tilesets", "tileset"):
            self._add_tileset(node, path.parent, int(attributes(node)["firstgid"]))
        self._add_layers(root, Style())
        infinite = int(given.get("infinite", 0)) and any(self._patches.values())
        self._fill_cells(None if infinite else (0, 0, int(given["width"]), int(given["height"])))

    def _add_tileset(self, node: Node, folder: Path, first: int | None = None) -> int:
        source = node.get("source")
        if source:
            path = existing(folder / source, "tileset")
            if first is None and path in self._firsts:
                return self._firsts[path]
            node, folder = documents.document(path), path.parent
        first = self._spare_numbers() if first is None else first
        if source:
            self._firsts[path] = first
        with _within(f'tileset "{source or node.get("name")}"'):
            self.map.tilesets.append(self._tileset(node, folder, first))
        self.map.tilesets.sort(key=lambda tileset: tileset.first)
        return first

    def _spare_numbers(self) -> int:
        self._spare += 1 << 16
        return self._spare

    def _tileset(self, node: Node, folder: Path, first: int) -> Tileset:
        take(node, "wangsets", "wangsets")
        take_properties(node)
        extras = {}
        for each in node.get("tiles", ()) if isinstance(node, dict) else node.findall("tile"):
            groups = take(each, "objectgroup", "objectgroup")
            shapes = [one for group in groups for one in take(group, "objects", "object")]
            placed = tuple(self._object(shape, folder)[1] for shape in shapes)
            extras[int(attributes(each)["id"])] = take_properties(each), placed
        if not isinstance(node, dict) and (image := node.find("image")) is not None:
            image.attrib = {"width": "0", "height": "0"} | image.attrib
        it = documents.parse("tileset", node, first, "utf-8")
        tiles = {}
        for id, tile in (it.tiles or {}).items():
            frames = tuple((first + each.tile_id, each.duration) for each in tile.animation or ())
            tiles[first + id] = Tile(tile.class_ or "", *extras[id], frames)
            if tile.image:
                part = tile.x, tile.y, *_checked_size(tile.width, tile.height)
                file = existing(folder / tile.image, "image")
                tiles[first + id] = replace(tiles[first + id], image=file, part=part)
        return Tileset(
            first,
            it.tile_count,
            tiles,
            _checked_size(it.tile_width, it.tile_height) if it.image else (0, 0),
            existing(folder / it.image, "image") if it.image else None,
            it.margin,
            it.spacing,
            it.tile_offset or (0, 0),
            it.transparent_color and tuple(it.transparent_color),
            it.alignment or "",
            it.fill_mode if it.tile_render_size == "grid" else "",
        )

    def _add_layers(self, group: Node, outer: Style) -> None:
        for node in take(group, "layers", *LAYERS):
            kind, name = documents.kind_of(node), node.get("name", "")
            with _within(f'layer "{name}"'):
                layer = Layer(name, outer, take_properties(node))
                inner = copy.copy(node)
                take(node, "layers", *LAYERS)
                if kind == "layer":
                    self._patches[layer] = list(take_patches(node))
                elif kind == "objectgroup":
                    self._add_objects(layer, node)
                elif kind == "imagelayer":
                    self._add_image(layer, node)
                it = documents.parse_layer(node)
                layer.style = _inherited(outer, it)
                layer.repeat = bool(it.repeat_x), bool(it.repeat_y)
                if kind == "group":
                    self._add_layers(inner, layer.style)
                    continue
            namesakes = 1
            while layer.name in self.map.layers:
                namesakes += 1
                layer.name = f"{name}#{namesakes}"
            self.map.layers[layer.name] = layer

    def _add_objects(self, layer: Layer, node: Node) -> None:
        folder = self.map.path.parent
        found = [self._object(each, folder) for each in take(node, "objects", "object")]
        if node.get("draworder", "topdown") == "topdown":
            found.sort(key=lambda pair: pair[0])
        layer.objects = [each for _, each in found]

    def _add_image(self, layer: Layer, node: Node) -> None:
        if isinstance(node, dict):
            source, clear = node.get("image"), node.get("transparentcolor")
        else:
            image = next(iter(take(node, "", "image")), {})
            source, clear = image.get("source"), image.get("trans")
        if source:
            first = self._spare_numbers()
            tiles = {first: Tile(image=existing(self.map.path.parent / source, "image"))}
            self.map.tilesets.append(
                Tileset(first, 1, tiles, clear=documents.colour(clear) if clear else None)
            )
            layer.image = f"{self.map.name}#{first}"

    def _object(self, node: Node, folder: Path) -> tuple[float, MapObject]:
        """Return an object, after the height by which Tiled sorts it."""
        given, properties = dict(attributes(node)), take_properties(node)
        source = attributes(node).pop("template", None)
        it = own = documents.parse("tiled_object", node, "utf-8")
        number = getattr(own, "gid", 0)
        if source:
            template, inherited, its_number = self._template(existing(folder / source, "template"))
            it = copy.copy(template if type(own).__name__ == "Rectangle" else own)
            it.id, it.coordinates = own.id, own.coordinates
            overridden = {name for key, name in _OVERRIDES.items() if key in given}
            for name in _OVERRIDES.values():
                setattr(it, name, getattr(own if name in overridden else template, name))
            properties, number = inherited | properties, number or its_number
        return it.coordinates.y, self._placed(it, properties, number)

    def _template(self, path: Path) -> tuple[Any, dict[str, Any], int]:
        if path not in self._templates:
            with _within(f'template "{path.name}"'):
                root = documents.document(path)
                (node,) = take(root, "object", "object")
                properties = take_properties(node)
                it = documents.parse("tiled_object", node, "utf-8")
                number = getattr(it, "gid", 0)
                for tileset in take(root, "tileset", "tileset"):
                    first = self._add_tileset(tileset, path.parent)
                    number += first - int(attributes(tileset)["firstgid"])
            self._templates[path] = it, properties, number
        return self._templates[path]

    def _placed(self, it: Any, properties: dict[str, Any], number: int) -> MapObject:
        (x, y), (width, height) = map(float, it.coordinates), map(float, it.size)
        angle, kind, shape = math.radians(it.rotation), it.class_ or "", type(it).__name__
        corners = [(float(at.x), float(at.y)) for at in getattr(it, "points", ())]
        left = top = 0.0
        if corners:
            xs, ys = zip(*corners, strict=True)
            left, top, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
        if number:
            tileset, tile = self.map.tileset(number), self.map.tile(number)
            natural = tileset.size_of(number & UNFLIPPED)
            width, height = float(width or natural[0]), float(height or natural[1])
            across, down = _pivot(tileset.alignment)
            left = (tileset.offset[0] / natural[0] - across) * width
            top = (tileset.offset[1] / natural[1] - down) * height
            kind, properties = kind or tile.kind, {**tile.properties, **properties}
        if not math.isfinite(x + y + width + height + angle):
            raise CoveyValueError(f"Object {it.id} has no finite place and size.")
        centre, *points = (
            (x + dx, y + dy)
            for corner in ((left + width / 2, top + height / 2), *corners)
            for dx, dy in [turned(*corner, angle)]
        )
        return MapObject(
            *(it.id, it.name, kind, *centre, width, height, angle),
            shape=_SHAPES.get(shape, shape.lower()),
            points=tuple(points),
            properties=properties,
            visible=bool(it.visible),
            text=getattr(it, "text", ""),
            image=f"{self.map.name}#{number}" if number else "",
        )

    def _fill_cells(self, stated: tuple[int, int, int, int] | None) -> None:
        every = [patch for patches in self._patches.values() for patch in patches]
        boxes = [(p.column, p.row, p.column + p.columns, p.row + p.rows) for p in every]
        lefts, tops, rights, bottoms = zip(*boxes, *filter(None, [stated]), strict=True)
        left, top = self.map.first_cell = min(lefts), min(tops)
        columns, rows = self.map.columns, self.map.rows = max(rights) - left, max(bottoms) - top
        check_size(columns, rows, len(self._patches))
        for layer, patches in self._patches.items():
            with _within(f'layer "{layer.name}"'):
                cells = layer.cells = np.zeros((rows, columns), np.uint32)
                for patch in patches:
                    x, y = patch.column - left, patch.row - top
                    cells[y : y + patch.rows, x : x + patch.columns] = patch.unpack()
                cells[cells & UNFLIPPED == 0] = 0
                cells.flags.writeable = False
                for number in np.unique(cells[cells != 0]).tolist():
                    self.map.tileset(number)


def _checked_size(width: int, height: int) -> tuple[int, int]:
    if not (0 < width <= LARGEST_TILE and 0 < height <= LARGEST_TILE):
        raise CoveyValueError(
            f"A tile is {width:,} by {height:,} pixels; a side is from 1 to {LARGEST_TILE:,}."
        )
    return width, height


def _pivot(alignment: str) -> tuple[float, float]:
    """Return the point of a tile object that its place refers to, in widths and heights."""
    if alignment in ("", "unspecified"):
        return 0.0, 1.0
    across = 0.0 if "left" in alignment else 1.0 if "right" in alignment else 0.5
    return across, 0.0 if "top" in alignment else 1.0 if "bottom" in alignment else 0.5


def _inherited(outer: Style, layer: Any) -> Style:
    (x, y), (across, down) = layer.offset, layer.parallax_factor
    if not math.isfinite(x + y + across + down + layer.opacity):
        raise CoveyValueError("Its offset, parallax and opacity must be finite.")
    tint = layer.tint_color or Style().tint
    return Style(
        (outer.offset[0] + x, outer.offset[1] + y),
        (outer.parallax[0] * across, outer.parallax[1] * down),
        tuple(a * b // 255 for a, b in zip(outer.tint, tint, strict=True)),
        outer.opacity * layer.opacity,
        outer.visible and bool(layer.visible),
    )
