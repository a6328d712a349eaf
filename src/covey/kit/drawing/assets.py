"""The images, animations and fonts that renderables name."""

from __future__ import annotations

import math
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, TypeAlias

from covey.errors import (
    CoveyTypeError,
    CoveyValueError,
    MissingFileError,
    require_pygame_ce,
    suggest,
)
from covey.host import bundle
from covey.kit.tiled.files import MapFiles
from covey.values.hints import Named

if TYPE_CHECKING:
    from pygame import Font, Surface

# `Sheet`: an image that holds frames in a grid.

Image: TypeAlias = "str | os.PathLike[str] | Surface"


@dataclass(frozen=True)
class Sheet:
    """Frames of `width` by `height` pixels, numbered from 0 along the rows, for `assets.add`.

    `margin` is the border round them all, and `spacing` the gap between two.
    """

    image: Image
    width: int
    height: int
    margin: int = 0
    spacing: int = 0

    def __post_init__(self) -> None:
        for name, least in {"width": 1, "height": 1, "margin": 0, "spacing": 0}.items():
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise CoveyValueError(
                    f"A Sheet's {name} is a whole number of pixels from {least}, not {value!r}."
                )


def cut(name: str, sheet: Sheet, image: Surface, numbers: Sequence[int]) -> list[Surface]:
    across, down = sheet.width + sheet.spacing, sheet.height + sheet.spacing
    columns, spare_x = divmod(image.width - sheet.margin + sheet.spacing, across)
    rows, spare_y = divmod(image.height - sheet.margin + sheet.spacing, down)
    # Packers differ in whether the last frame has a margin or a gap after it.
    if max(spare_x, spare_y) > sheet.margin + sheet.spacing or min(columns, rows) < 1:
        raise CoveyValueError(
            f'The sheet of "{name}" is {image.width} by {image.height} pixels, which is no grid of '
            f"{sheet.width} by {sheet.height} with a margin of {sheet.margin} and a spacing of "
            f"{sheet.spacing}."
        )
    if max(numbers) >= columns * rows:
        raise CoveyValueError(
            f'The sheet of "{name}" has {columns} by {rows} frames, from 0, so no {max(numbers)}.'
        )
    corners = [(n % columns * across, n // columns * down) for n in numbers]
    size = sheet.width, sheet.height
    return [image.subsurface((sheet.margin + x, sheet.margin + y), size).copy() for x, y in corners]


# `Assets`: images, animations and fonts by name, each loaded once.

Source: TypeAlias = "Image | Sheet | Sequence[Image] | Callable[[], Image | Sequence[Image]]"

SLIVER = 4
"""Frames this many times as high as wide are more likely columns of a grid."""
_GRID = "For frames in a grid, give kit.Sheet(image, width, height) as the source."


_ASKED: dict[int, str] = {}
"""The names that `image_id` has been given. Only errors and the inspector read it."""


def image_id(name: str) -> int:
    """Return the number by which a `PackedSprite` names an image of `assets.add`.

    It depends on the name alone, so it can be a module's constant, and saves keep their meaning.
    """
    if not isinstance(name, str):
        raise CoveyTypeError(f"image_id() takes the name given to assets.add(), not {name!r}.")
    number = zlib.crc32(name.encode(errors="surrogatepass"))
    _ASKED[number] = name
    return number


ImageId: TypeAlias = Annotated[int, Named(image_id, _ASKED)]


class Strip(NamedTuple):
    """A loaded image: its frames, all of one size, and how they play."""

    frames: list[Surface]
    fps: float
    loop: bool


class _Entry(NamedTuple):
    source: Source
    frames: int = 1
    fps: float = 0.0
    loop: bool = True
    numbers: tuple[int, ...] = ()
    """Which frames of a `Sheet`."""


class Assets:
    """The transient resource that turns the names in components into surfaces and fonts.

    A name that was never given to `add` is a file in `folder`.
    """

    __added_by__ = "kit.add_drawing(world)"

    def __init__(self, folder: str | os.PathLike[str] = ".", smooth: bool = True) -> None:
        self._folder = bundle.located(folder).absolute()
        self.smooth = smooth
        self._edition = 0
        """Goes up whenever a name that has been drawn gets another meaning."""
        self._entries: dict[str, _Entry] = {}
        self._names: dict[int, str] = {}
        """Those of the entries, by `image_id`."""
        self._strips: dict[str, Strip] = {}
        self._maps = MapFiles(self._folder)
        self._fonts: dict[tuple[str, int], Font] = {}
        self._named_once: Callable[[str], None] = lambda name: None
        """Told of each new animation that plays once, which sprites may be showing already."""

    def add(
        self,
        name: str,
        source: Source,
        frames: int | Sequence[int] = 1,
        fps: float = 12.0,
        loop: bool = True,
    ) -> None:
        """Name an image or an animation, in place of any of that name. Nothing is loaded yet.

        `source` is a file, a `Surface`, a list of these (an animation), or a function that returns
        one of those at first use. `frames` cuts each into that many frames, side by side. Of a
        `Sheet`, it takes the frames with those numbers, or that many from the first. The `image`
        of a `MapObject` is a source too, with the frames and the rate that its tile has.
        """
        if not isinstance(name, str):
            raise CoveyTypeError(f"assets.add() takes the name first, as a string, not {name!r}.")
        numbers: tuple[int, ...] = ()
        if isinstance(source, Sheet):
            numbers = _numbers(name, range(frames) if isinstance(frames, int) else frames)
            frames = len(numbers)
        if not isinstance(frames, int) or frames < 1:
            raise CoveyValueError(f'frames for "{name}" must be 1 or more, not {frames!r}.')
        if not isinstance(fps, int | float) or not 0 <= fps < math.inf:
            raise CoveyValueError(f'fps for "{name}" must be a number from 0 up, not {fps!r}.')
        if (other := self._names.setdefault(image_id(name), name)) != name:
            raise CoveyValueError(f'"{name}" has the same image_id as "{other}". Rename either.')
        played_once = self._plays_once(name)
        self._entries[name] = _Entry(source, frames, fps, loop, numbers)
        if self._plays_once(name) and not played_once:
            self._named_once(name)
        if self._strips.pop(name, None):
            self._edition += 1

    def image(self, name: str, frame: int = 0) -> Surface:
        """Return one frame of an image, counting round. It is shared: do not draw on it."""
        frames = self._strip(name).frames
        return frames[frame % len(frames)]

    def font(self, name: str = "", size: int = 24) -> Font:
        """Return the font in a file of `folder`; with no name, pygame's own."""
        if (name, size) not in self._fonts:
            import pygame

            require_pygame_ce(pygame, "A font")
            path = self._file(name, "font") if name else None
            pygame.font.init()
            try:
                font = pygame.Font(path, size)
                font.size("a")  # A file that is no font may fail only here.
            except (pygame.error, OSError, RuntimeError) as error:
                raise CoveyValueError(
                    f"{path} is not a font that pygame can read: {error}"
                ) from None
            if not self._fonts:
                pygame.register_quit(self._fonts.clear)  # A font does not outlive pygame.quit().
            self._fonts[name, size] = font
        return self._fonts[name, size]

    def _name_of(self, number: int) -> str:
        if number in self._names:
            return self._names[number]
        if (name := _ASKED.get(number)) is None:
            raise CoveyValueError(
                f"No name given to assets.add() has the image_id {number}. "
                'Write PackedSprite(kit.image_id("name")).'
            )
        raise CoveyValueError(
            f'There is no image "{name}".{suggest(name, list(self._entries))} '
            f'A packed sprite shows only what is named with assets.add("{name}", ...).'
        )

    def _plays_once(self, name: str) -> bool:
        entry = self._entries.get(name)
        return entry is not None and not entry.loop and entry.fps > 0

    def _seconds(self, name: str) -> float:
        """Return how long an animation lasts. Only one that a function makes has to be loaded."""
        source, frames, fps, *_ = self._entries[name]
        if callable(source):
            return len(self._strip(name).frames) / fps
        several = isinstance(source, Sequence) and not isinstance(source, str)
        return frames * (len(source) if several else 1) / fps  # type: ignore[arg-type]

    def _strip(self, name: str) -> Strip:
        if not isinstance(name, str):
            raise CoveyTypeError(
                f"An image is given by its name, so that it can be saved, not as {name!r}. "
                'Write assets.add("name", surface), then Sprite("name").'
            )
        if name not in self._strips:
            self._strips[name] = self._load(name, self._entries.get(name) or _Entry(name))
        return self._strips[name]

    def _load(self, name: str, entry: _Entry) -> Strip:
        if isinstance(entry.source, str) and (tile := self._maps.animation(entry.source)):
            return Strip(*tile, loop=True)
        if isinstance(entry.source, Sheet):
            cells = cut(name, entry.source, self._surface(name, entry.source.image), entry.numbers)
            return Strip(cells, entry.fps if len(cells) > 1 else 0.0, entry.loop)
        source = entry.source() if callable(entry.source) else entry.source
        images = (
            source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
        )
        frames: list[Surface] = []
        for image in images:
            sheet = self._surface(name, image)
            width, rest = divmod(sheet.width, entry.frames)
            if rest:
                raise CoveyValueError(
                    f'The image "{name}" is {sheet.width} pixels wide, which cannot be cut into '
                    f"{entry.frames} equal frames. {_GRID}"
                )
            if entry.frames > 3 and sheet.height >= SLIVER * width:
                warnings.warn(
                    f'frames={entry.frames} cuts "{name}" into slivers of {width} by '
                    f"{sheet.height} pixels. {_GRID}",
                    stacklevel=2,
                )
            for index in range(entry.frames):
                frames.append(sheet.subsurface(index * width, 0, width, sheet.height).copy())
        sizes = sorted({frame.size for frame in frames})
        if len(sizes) != 1:
            raise CoveyValueError(
                f'The image "{name}" needs frames of one size, but has {sizes or "none"}.'
            )
        return Strip(frames, entry.fps if len(frames) > 1 else 0.0, entry.loop)

    def _surface(self, name: str, image: object) -> Surface:
        import pygame

        require_pygame_ce(pygame, "An image")
        if isinstance(image, str | os.PathLike):
            path = self._file(os.fspath(image), "image")
            try:
                image = pygame.image.load(path)
            except (pygame.error, OSError) as error:
                raise CoveyValueError(f"{path} is no image that pygame can read: {error}") from None
        if not isinstance(image, pygame.Surface):
            raise CoveyTypeError(f'The image "{name}" must be a file or a Surface, not {image!r}.')
        # By hand, because convert() needs a window. The usual pixel order blits fastest.
        clear = image.get_masks()[3] or image.get_colorkey() or image.get_alpha() not in (None, 255)
        converted = pygame.Surface(image.size, pygame.SRCALPHA if clear else 0, 32)
        converted.blit(image, (0, 0))
        return converted

    def _file(self, name: str, kind: str) -> Path:
        path = self._folder / name
        if path.is_file():
            return path
        beside = os.listdir(path.parent) if path.parent.is_dir() else []
        known = [(Path(name).parent / file).as_posix() for file in beside]
        way_out = "Give add_drawing() the folder that holds it"
        if kind == "image":
            known += [other for other in self._entries if other != name]
            way_out += ", or name it with assets.add()"
        elif not path.suffix:
            way_out = f'For a font of this machine, write font=pygame.font.match_font("{name}")'
        raise MissingFileError(
            f'There is no {kind} "{name}": {path} is not a file.{suggest(name, known)}\n{way_out}.'
        )


def _numbers(name: str, frames: object) -> tuple[int, ...]:
    numbers = tuple(frames) if isinstance(frames, Sequence) else ()
    if not numbers or not all(isinstance(number, int) and number >= 0 for number in numbers):
        raise CoveyValueError(
            f'frames for "{name}" must be numbers from 0, such as range(4, 8), not {frames!r}.'
        )
    return numbers
