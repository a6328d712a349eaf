"""Sound, on pygame's mixer. It follows the world, and the world never depends on it."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import covey
from covey import World
from covey.errors import (
    CoveyTypeError,
    CoveyValueError,
    MissingFileError,
    suggest_file,
)
from covey.host import bundle

if TYPE_CHECKING:
    from pygame import Sound

CHANNELS = 32
MEMORY = 600
"""Fixed steps for which a sound is remembered, in case a rollback repeats it."""
SHIFT = 15
"""A sound that a rollback moves by up to this many fixed steps is still the same sound."""
MOST_WAITING = 256

_Occasion = tuple[int, str, int]
"""A tick, a sound, and which of that tick's plays of it this is."""


@dataclass(frozen=True, slots=True)
class Play:
    """An event: play this file once, at a volume from 0 to 1."""

    name: str
    volume: float = 1.0

    def __post_init__(self) -> None:
        _check(self)


@dataclass
class Music:
    """A resource: this file plays, over and over, for as long as the resource names it."""

    name: str
    volume: float = 1.0

    def __post_init__(self) -> None:
        _check(self)


def _check(it: Play | Music) -> None:
    kind = type(it).__name__
    if not isinstance(it.name, str):
        raise CoveyTypeError(f'{kind} takes the name of a file, like "a.ogg", not {it.name!r}.')
    if not (isinstance(it.volume, float | Real) and 0 <= float(it.volume) <= 1):
        raise CoveyValueError(f"{kind}'s volume is from 0 to 1, not {it.volume!r}.")


def add_sound(world: World, folder: str | os.PathLike[str] = ".") -> None:
    """Sound each `Play`, and the `Music`, from the files in `folder`. A second call does nothing.

    That happens in the render system "kit.sound", so a world that is not rendered is silent. So is
    a machine with no sound device.
    """
    if "kit.sound" in world.timings():
        return
    queue, speaker = _Queue(world), _Speaker(bundle.located(folder).absolute())

    def sound() -> None:
        for play in queue.take():
            speaker.play(play)
        speaker.follow(world.resources.get(Music))

    world.on(Play, queue.put)
    world.on(covey.Restored, queue.rewind)
    world.add_system(sound, "render", name="kit.sound")


class _Queue:
    """The sounds for the next frame, without those that were heard before a rollback."""

    def __init__(self, world: World) -> None:
        self._time = world.time
        self._waiting: dict[_Occasion, Play] = {}
        self._heard: set[_Occasion] = set()
        self._undone: set[_Occasion] = set()
        """Those of them that a rollback took back, and that have not come again."""
        self._counts = Counter[str]()
        self._counted = self._shown = 0

    def put(self, play: Play) -> None:
        tick = self._time.tick
        if tick != self._counted:
            self._counts, self._counted = Counter(), tick
        self._counts[play.name] += 1
        self._waiting[tick, play.name, self._counts[play.name]] = play
        if len(self._waiting) > MOST_WAITING:  # No frames are being drawn.
            del self._waiting[next(iter(self._waiting))]

    def rewind(self, _: object) -> None:
        tick = self._counted = self._time.tick
        # Back at the last frame's tick, as in a pause, nothing that was heard is repeated.
        self._counts = Counter(name for at, name, _ in self._heard if at == tick == self._shown)
        self._waiting = {at: play for at, play in self._waiting.items() if at[0] <= tick}
        self._undone |= {at for at in self._heard if at[0] > tick}

    def take(self) -> list[Play]:
        tick = self._time.tick
        if tick < self._shown:  # A rollback catches up before the frame. This is a load.
            self._heard, self._undone = set(), set()
        waiting, self._waiting, self._shown = self._waiting, {}, tick
        self._undone -= waiting.keys()
        fresh = [play for at, play in waiting.items() if not self._was_heard(at)]
        self._undone = {at for at in self._undone if at[0] >= tick - SHIFT}
        if waiting:
            self._heard = {at for at in (*self._heard, *waiting) if at[0] > tick - MEMORY}
        return fresh

    def _was_heard(self, at: _Occasion) -> bool:
        """If it is an undone sound at another tick, it takes that one's place."""
        if at in self._heard:
            return True
        near = (old for old in self._undone if old[1] == at[1] and abs(old[0] - at[0]) <= SHIFT)
        if old := min(near, default=None):
            self._undone.remove(old)
            self._heard.discard(old)
        return old is not None


class _Speaker:
    _started: ClassVar[Path | None] = None
    """The music that was last asked for. The mixer is the process's, and outlives a world."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sounds: dict[str, Sound] = {}
        self._music: tuple[str, float] | None = None
        self._has_device: bool | None = None

    def play(self, play: Play) -> None:
        path = None if play.name in self._sounds else self._file(play.name)
        if not self._is_open():
            return
        import pygame

        if play.name not in self._sounds:
            try:
                self._sounds[play.name] = pygame.mixer.Sound(path or self._file(play.name))
            except pygame.error as error:
                raise _unreadable(path, error) from None
        channel = pygame.mixer.find_channel(True)
        channel.play(self._sounds[play.name])
        channel.set_volume(play.volume)

    def follow(self, music: Music | None) -> None:
        name, volume = wanted = (music.name, music.volume) if music else ("", 0.0)
        if wanted == self._music:
            return
        path = self._file(name) if name else None
        if (path or _Speaker._started) and self._is_open():
            import pygame

            pygame.mixer.music.set_volume(max(volume, 0.0))  # It would ignore a fade past 0.
            if path is None:
                pygame.mixer.music.stop()
            elif path != _Speaker._started or not pygame.mixer.music.get_busy():
                try:
                    pygame.mixer.music.load(path)
                    pygame.mixer.music.play(-1)
                except pygame.error as error:
                    raise _unreadable(path, error) from None
        _Speaker._started, self._music = path, wanted

    def _is_open(self) -> bool:
        if self._has_device is False:
            return False
        try:
            import pygame.mixer

            if not (self._has_device and pygame.mixer.get_init()):
                self._sounds.clear()  # They do not outlive pygame.quit().
                pygame.mixer.init()
                pygame.mixer.set_num_channels(max(pygame.mixer.get_num_channels(), CHANNELS))
            self._has_device = True
        except (ImportError, RuntimeError):  # pygame.error is one.
            self._has_device = False
        return self._has_device

    def _file(self, name: str) -> Path:
        path = self._folder / name
        if not path.is_file():
            raise MissingFileError(
                f'There is no sound "{name}": {path} is not a file.{suggest_file(path)}\n'
                "Give add_sound() the folder that holds it."
            )
        return path


def _unreadable(path: Path | None, error: Exception) -> CoveyValueError:
    return CoveyValueError(f"{path} is no sound that pygame can read: {error}")
