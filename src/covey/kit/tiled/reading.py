"""Reading a map with its tilesets and templates, and refusing one that cannot be played."""

from __future__ import annotations

import bisect
import copy
import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from covey.errors import CoveyValueError
from covey.host import bundle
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
    within,
)
from covey.kit.tiled.model import (
    UNFLIPPED,
    Layer,
    MapFile,
    MapObject,
    Style,
    Tile,
    Tileset,
    checked_size,
    turned,
)

SPARE_NUMBERS = 1 << 27
"""From here up are the tiles that no cell has: image layers, and tilesets of templates alone."""
_SHAPES = {"Rectangle": "box", "Polyline": "line"}
_OVERRIDES = {"name": "name", "type": "class_", "class": "class_", "rotation": "rotation"}
_OVERRIDES |= {"visible": "visible", "width": "size", "height": "size"}


def read_map(name: str, path: Path) -> MapFile:
    path = existing(path, "map")
    with within(str(path)):
        return _Reader(name, path).map


class _Reader:
    def __init__(self, name: str, path: Path) -> None:
        root = documents.document(path)
        given = attributes(root)
        if "orientation" not in given:
            raise CoveyValueError("It is not a map. Give the .tmx or .tmj file that Tiled saved.")
        if (orientation := given["orientation"]) not in ("orthogonal", "isometric"):
            raise CoveyValueError(f"It is {orientation}; orthogonal and isometric maps are read.")
        self.map = MapFile(
            name,
            path,
            checked_size(int(given["tilewidth"]), int(given["tileheight"])),
            given.get("renderorder", "right-down"),
            (float(given.get("parallaxoriginx", 0)), float(given.get("parallaxoriginy", 0))),
            take_properties(root),
        )
        if orientation == "isometric":
            self.map.peak = int(given["height"]) * self.map.cell[0] // 2
        self._namesakes = Counter[str]()
        self._firsts: dict[Path, int] = {}
        self._templates: dict[Path, tuple[Any, dict[str, Any], int]] = {}
        self._patches: dict[Layer, list[Patch]] = {}
        self._spare = SPARE_NUMBERS
        for node in take(root, "tilesets", "tileset"):
            self._add_tileset(node, path.parent, int(attributes(node)["firstgid"]))
        self._add_layers(root, Style())
        infinite = given.get("infinite") in (1, "1", "true") and any(self._patches.values())
        self._fill_cells(None if infinite else (0, 0, int(given["width"]), int(given["height"])))

    def _add_tileset(self, node: Node, folder: Path, first: int | None = None) -> int:
        source = node.get("source")
        path = Path(os.path.normpath(bundle.located(folder / source))) if source else None
        if first is None:
            if path in self._firsts:
                return self._firsts[path]
            first = self._spare_numbers()
        with within(f'tileset "{source or node.get("name", "")}"'):
            if path is None:
                tileset = self._tileset(node, folder, first)
            elif path.is_file():
                tileset = self._tileset(documents.document(path), path.parent, first)
            else:
                tileset = Tileset(first, 0, {}, lost=path)
        if path:
            self._firsts[path] = first
        bisect.insort(self.map.tilesets, tileset, key=lambda tileset: tileset.first)
        return first

    def _base(self, folder: Path) -> str:
        """Return the way from the map's folder to another."""
        if folder == self.map.path.parent:
            return ""
        try:
            return Path(os.path.relpath(folder, self.map.path.parent)).as_posix()
        except ValueError:  # It is on another drive.
            return folder.as_posix()

    def _spare_numbers(self) -> int:
        self._spare += 1 << 16
        return self._spare

    def _tileset(self, node: Node, folder: Path, first: int) -> Tileset:
        for unread in ("wangsets", "transformations", "grid", "properties"):
            take(node, unread, unread)
        offset = attributes(next(iter(take(node, "tileoffset", "tileoffset")), {}))
        extras, base = {}, self._base(folder)
        for each in node.get("tiles", ()) if isinstance(node, dict) else node.findall("tile"):
            with within(f"tile {each.get('id', '')}"):
                groups = take(each, "objectgroup", "objectgroup")
                shapes = [one for group in groups for one in take(group, "objects", "object")]
                placed = tuple(self._object(shape, folder, None)[1] for shape in shapes)
                is_part = "width" in attributes(each)
                extras[int(attributes(each)["id"])] = take_properties(each, base), placed, is_part
        for image in () if isinstance(node, dict) else node.iter("image"):
            image.attrib = {"width": "0", "height": "0"} | image.attrib
        it = documents.parse("tileset", node, first, "utf-8")
        tiles = {}
        for id, tile in (it.tiles or {}).items():
            frames = tuple((first + each.tile_id, each.duration) for each in tile.animation or ())
            properties, placed, is_part = extras[id]
            file = folder / tile.image if tile.image else None
            part = (tile.x, tile.y, tile.width, tile.height) if is_part else None
            tiles[first + id] = Tile(tile.class_ or "", properties, placed, frames, file, part)
        size = checked_size(it.tile_width, it.tile_height) if it.image else (1, 1)
        fitting = ((it.image_width or 0) - it.margin + it.spacing) // (size[0] + it.spacing)
        return Tileset(
            first,
            it.tile_count,
            tiles,
            size,
            folder / it.image if it.image else None,
            it.margin,
            it.spacing,
            (int(offset.get("x", 0)), int(offset.get("y", 0))),
            it.transparent_color and tuple(it.transparent_color),
            it.alignment or "",
            fills_cell=it.tile_render_size == "grid",
            keeps_aspect=it.fill_mode == "preserve-aspect-fit",
            columns=it.columns or max(fitting, 0),
        )

    def _add_layers(self, group: Node, outer: Style) -> None:
        for node in take(group, "layers", *LAYERS):
            name = node.get("name", "")
            with within(f'layer "{name}"'):
                kind = documents.kind_of(node)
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
            while layer.name in self.map.layers:
                self._namesakes[name] += 1
                layer.name = f"{name}#{self._namesakes[name] + 1}"
            self.map.layers[layer.name] = layer

    def _add_objects(self, layer: Layer, node: Node) -> None:
        folder, peak = self.map.path.parent, self.map.peak
        found = [self._object(each, folder, peak) for each in take(node, "objects", "object")]
        if node.get("draworder", "topdown") == "topdown":
            found.sort(key=lambda pair: pair[0])
        layer.objects = [each for _, each in found]

    def _add_image(self, layer: Layer, node: Node) -> None:
        if isinstance(node, dict):
            source, clear = node.get("image"), node.get("transparentcolor")
        else:
            image = next(iter(take(node, "", "image")), {})
            source, clear = image.get("source"), image.get("trans")
        given = attributes(node)  # Before Tiled 0.15, its offset was its x and y.
        given.update({"offsetx": given.get("x", 0), "offsety": given.get("y", 0)} | given)
        if source:
            first = self._spare_numbers()
            tiles = {first: Tile(image=existing(self.map.path.parent / source, "image"))}
            self.map.tilesets.append(
                Tileset(first, 1, tiles, clear=documents.colour(clear) if clear else None)
            )
            layer.image = f"{self.map.name}#{first}"

    def _object(self, node: Node, folder: Path, peak: int | None) -> tuple[float, MapObject]:
        """Return an object, after the height by which Tiled sorts it. `peak` is as the map's."""
        with within(f"object {node.get('id', '')}"):
            return self._placed(*self._instance(node, folder), peak)

    def _instance(self, node: Node, folder: Path) -> tuple[Any, dict[str, Any], int]:
        """Return the library's object, its properties and its tile, with its template's."""
        given, properties = dict(attributes(node)), take_properties(node, self._base(folder))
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
        return it, properties, number

    def _template(self, path: Path) -> tuple[Any, dict[str, Any], int]:
        if path not in self._templates:
            with within(f'template "{path.name}"'):
                root = documents.document(path)
                (node,) = take(root, "object", "object")
                properties = take_properties(node, self._base(path.parent))
                it = documents.parse("tiled_object", node, "utf-8")
                number = getattr(it, "gid", 0)
                for tileset in take(root, "tileset", "tileset"):
                    first = self._add_tileset(tileset, path.parent)
                    number += first - int(attributes(tileset)["firstgid"])
            self._templates[path] = it, properties, number
        return self._templates[path]

    def _placed(
        self, it: Any, properties: dict[str, Any], number: int, peak: int | None
    ) -> tuple[float, MapObject]:
        (x, y), (width, height) = map(float, it.coordinates), map(float, it.size)
        angle, kind, shape = math.radians(it.rotation), it.class_ or "", type(it).__name__
        corners = [(float(at.x), float(at.y)) for at in getattr(it, "points", ())]
        left = top = 0.0
        if corners:
            xs, ys = zip(*corners, strict=True)
            left, top, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
        corners.insert(0, (left + width / 2, top + height / 2))
        if number:
            self.map.check_tile(number)
            tileset, tile = self.map.tileset(number), self.map.tile(number)
            natural = tileset.size_of(number & UNFLIPPED)
            box = float(width or natural[0]), float(height or natural[1])
            across, down = _pivot(tileset.alignment, "bottomleft" if peak is None else "bottom")
            width, height, dx, dy = tileset.fitted(number, *box)
            corners = [(dx + (0.5 - across) * box[0], dy + (0.5 - down) * box[1])]
            kind, properties = kind or tile.kind, {**tile.properties, **properties}
        if peak is not None:  # Both axes count in a cell's height. Tiles and text stand upright.
            wide = self.map.cell[0] / self.map.cell[1]
            x, y = peak + (x - y) * wide / 2, (x + y) / 2
            if not number and shape != "Text":
                corners = [((dx - dy) * wide / 2, (dx + dy) / 2) for dx, dy in corners]
        if not math.isfinite(x + y + width + height + angle):
            raise CoveyValueError("It has no finite place and size.")
        centre, *points = ((x + dx, y + dy) for dx, dy in (turned(*at, angle) for at in corners))
        return y, MapObject(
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
            with within(f'layer "{layer.name}"'):
                cells = layer.cells = np.zeros((rows, columns), np.uint32)
                for patch in patches:
                    x, y = patch.column - left, patch.row - top
                    cells[y : y + patch.rows, x : x + patch.columns] = patch.unpack()
                cells[cells & UNFLIPPED == 0] = 0
                cells.flags.writeable = False
                for number in np.unique(cells[cells != 0]).tolist():
                    self.map.check_tile(number)


def _pivot(alignment: str, default: str) -> tuple[float, float]:
    """Return the point of a tile object that its place refers to, in widths and heights."""
    if alignment in ("", "unspecified"):
        alignment = default
    across = 0.0 if "left" in alignment else 1.0 if "right" in alignment else 0.5
    return across, 0.0 if "top" in alignment else 1.0 if "bottom" in alignment else 0.5


def _inherited(outer: Style, layer: Any) -> Style:
    (x, y), (across, down) = layer.offset, layer.parallax_factor
    tint = layer.tint_color or Style().tint
    return Style(
        (outer.offset[0] + x, outer.offset[1] + y),
        (outer.parallax[0] * across, outer.parallax[1] * down),
        tuple(a * b // 255 for a, b in zip(outer.tint, tint, strict=True)),
        outer.opacity * layer.opacity,
        outer.visible and bool(layer.visible),
    )
