"""A world's maps, and the images of their tiles."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from covey import World
from covey.errors import FormatError
from covey.host import bundle
from covey.kit.tiled.documents import existing, load_image, within
from covey.kit.tiled.model import DIAGONAL, HORIZONTAL, UNFLIPPED, VERTICAL, MapFile, Rgba

if TYPE_CHECKING:
    from pygame import Surface

# `TileImages`: the surface for each of a map's tiles.

MOST_FRAMES = 600


class TileImages:
    def __init__(self, map: MapFile) -> None:
        self._map = map
        self._sheets: dict[tuple[Path, Rgba | None], Surface] = {}
        self._tiles: dict[int, Surface] = {}

    def still(self, number: int) -> Surface:
        """Return a tile, flipped as its number says. It is shared."""
        if number not in self._tiles:
            import pygame

            image = self._cut(number & UNFLIPPED)
            if number & DIAGONAL:
                image = pygame.transform.flip(pygame.transform.rotate(image, 90), False, True)
            flips = bool(number & HORIZONTAL), bool(number & VERTICAL)
            self._tiles[number] = pygame.transform.flip(image, *flips)
        return self._tiles[number]

    def animation(self, number: int) -> tuple[list[Surface], float]:
        """Return frames of one size and their rate: a long frame is there several times."""
        import pygame

        tile, size = self._map.tile(number), self.still(number).size
        lengths = [milliseconds for _, milliseconds in tile.frames]
        if not sum(lengths):
            return [self.still(number)], 0.0
        count = min(sum(lengths) // math.gcd(*lengths), MOST_FRAMES)
        fps = count * 1000 / sum(lengths)
        flips = number & ~UNFLIPPED
        sized = {n: pygame.transform.scale(self.still(n | flips), size) for n, _ in tile.frames}
        return [sized[tile.frame_at(index / fps)] for index in range(count)], fps

    def _cut(self, number: int) -> Surface:
        tileset, tile = self._map.tileset(number), self._map.tile(number)
        path = tileset.image or tile.image
        assert path is not None
        sheet = self._sheet(path, tileset.clear)
        part = tile.part or tuple(sheet.get_rect())
        if tileset.image:
            part = tileset.part_of(number, sheet.width)
        if not sheet.get_rect().contains(part):
            raise FormatError(
                f"{self._map.path}: Tile {number} lies outside {path}, which is "
                f"{sheet.width} by {sheet.height} pixels."
            )
        return sheet.subsurface(part)

    def _sheet(self, path: Path, clear: Rgba | None) -> Surface:
        if (path, clear) not in self._sheets:
            import pygame

            with within(str(self._map.path)):
                image = load_image(existing(path, "image"))
            sheet = pygame.Surface(image.size, pygame.SRCALPHA, 32)
            sheet.blit(image, (0, 0))
            if clear:
                keyed = (pygame.surfarray.pixels3d(sheet) == clear[:3]).all(axis=2)
                pygame.surfarray.pixels_alpha(sheet)[keyed] = 0
            self._sheets[path, clear] = sheet
        return self._sheets[path, clear]


# `MapFiles`: a world's maps by name, each read once.

_TILE = re.compile(r"(.+)#(\d+)")


class MapFiles:
    """A transient resource. A map's name is its path from `folder`, so that saves can travel."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._maps: dict[str, MapFile] = {}
        self._images: dict[str, TileImages] = {}

    def name_of(self, path: str | os.PathLike[str]) -> str:
        whole = Path(os.path.normpath(self.folder / path))
        inside = whole.is_relative_to(self.folder)
        return (whole.relative_to(self.folder) if inside else Path(path)).as_posix()

    def map(self, name: str) -> MapFile:
        if name not in self._maps:
            from covey.kit.tiled.reading import read_map

            self._maps[name] = read_map(name, self.folder / name)
        return self._maps[name]

    def images(self, name: str) -> TileImages:
        if name not in self._images:
            self._images[name] = TileImages(self.map(name))
        return self._images[name]

    def animation(self, image: str) -> tuple[list[Surface], float] | None:
        """Return the frames and rate for a name like "level.tmx#7", or None for any other."""
        tile = _TILE.fullmatch(image)
        if tile is None or (self.folder / image).is_file():
            return None
        return self.images(tile[1]).animation(int(tile[2]))


def map_files(world: World) -> MapFiles:
    resources = world.resources
    return resources.get(MapFiles) or resources.add(MapFiles(bundle.folder or Path.cwd()), True)
