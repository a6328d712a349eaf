"""Input providers, for a loop of your own. Under `covey run`, the runner is the provider."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from covey import World
from covey.app import Devices, Quit, Typed
from covey.errors import CoveyValueError

if TYPE_CHECKING:
    import pygame


class InputProvider(ABC):
    """A source of input events. Subclass it, with `poll`, for a network or another library."""

    @abstractmethod
    def poll(self) -> Iterable[object]:
        """Return the events since the last call."""

    def feed(self, world: World) -> bool:
        """Emit the new events in a world, between steps. Return False if one of them was `Quit`."""
        events = list(self.poll())
        for event in events:
            world.emit(event)
        return not any(isinstance(event, Quit) for event in events)


class PygameInput(InputProvider):
    """The keyboard, the mouse and gamepads, from pygame's queue. Open the window first."""

    def __init__(self) -> None:
        self._others: list[pygame.Event] = []
        self._others_are_read = False
        self._devices = Devices()

    @property
    def others(self) -> list[pygame.Event]:
        """The pygame events of the last poll that were text or not input, such as a resize."""
        self._others_are_read = True
        return self._others

    def feed(self, world: World) -> bool:
        """Emit the new events; after a load or restore, first release what is no longer held."""
        self._devices.listen(world, self._others_are_read)
        for release in self._devices.releases(world):
            world.emit(release)
        return super().feed(world)

    def poll(self) -> list[object]:
        """Empty pygame's queue, and return the input in it."""
        import pygame

        events: list[object] = []
        self._others = []
        for raw in pygame.event.get():
            translated = self._devices.translate(raw)
            events += translated
            if not translated or isinstance(translated[0], Typed):
                self._others.append(raw)
        return events + self._devices.repeats()


class ScriptedInput(InputProvider):
    """Events by frame, counting from 0: `{0: [KeyDown("d")], 30: [KeyUp("d"), Quit()]}`."""

    def __init__(self, script: Mapping[int, Iterable[object]]) -> None:
        self.frame = 0
        """The frame that the next poll gives. Settable."""
        for frame, events in script.items():
            if not isinstance(frame, int) or frame < 0 or not isinstance(events, Iterable):
                raise CoveyValueError(
                    "A script maps frames, from 0, to lists of events, as in "
                    f'{{0: [KeyDown("d")]}}, but it has {frame!r}: {events!r}.'
                )
        self._script = {frame: list(events) for frame, events in script.items()}

    def poll(self) -> list[object]:
        """Return the next frame's events."""
        self.frame += 1
        return list(self._script.get(self.frame - 1, ()))
