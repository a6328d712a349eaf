"""`MapFiles`: a world's maps by name, each read once."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from covey import World
from covey.core.host import bundle
from covey.kit.tiled.images import TileImages
from covey.kit.tiled.model import MapFile

if TYPE_CHECKING:
    from pygame import Surface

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
