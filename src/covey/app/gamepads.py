"""Opens gamepads as they are plugged in, and numbers them from 0."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from covey.app.events import GamepadAxis, GamepadDown, GamepadUp, InputEvent

if TYPE_CHECKING:
    import pygame


class Gamepads:
    """The gamepads of one pygame loop. Make it after `pygame.init()`.

    SDL gives a pad a new id each time it is plugged in; here it gets the lowest free number.
    """

    def __init__(self) -> None:
        from pygame._sdl2 import controller

        self._numbers: dict[int, int] = {}
        self._open: dict[int, object] = {}
        self._releases: dict[GamepadUp | GamepadAxis, None] = {}
        controller.init()
        for index in range(controller.get_count()):
            self._plug_in(index)

    def notice(self, raw: pygame.event.Event) -> list[InputEvent]:
        """Follow pads coming and going. Return the events that let go of an unplugged one."""
        import pygame

        if raw.type == pygame.CONTROLLERDEVICEADDED:
            self._plug_in(raw.device_index)
        elif raw.type == pygame.CONTROLLERDEVICEREMOVED:
            self._open.pop(raw.instance_id, None)
            number = self._numbers.pop(raw.instance_id, None)
            releases = [release for release in self._releases if release.pad == number]
            for release in releases:
                del self._releases[release]
            return list(releases)
        return []

    def renumber(self, event: InputEvent) -> InputEvent:
        """Return the event with the player's number in place of SDL's id."""
        if not isinstance(event, GamepadDown | GamepadUp | GamepadAxis):
            return event
        event = replace(event, pad=self._number(event.pad))
        if isinstance(event, GamepadAxis):
            release: GamepadUp | GamepadAxis = replace(event, value=0.0)
        else:
            release = GamepadUp(event.button, event.pad)
        if event == release:
            self._releases.pop(release, None)
        else:
            self._releases[release] = None
        return event

    def _number(self, instance_id: int) -> int:
        if instance_id not in self._numbers:
            taken = self._numbers.values()
            self._numbers[instance_id] = next(n for n in count() if n not in taken)
        return self._numbers[instance_id]

    def _plug_in(self, index: int) -> None:
        import pygame
        from pygame._sdl2 import controller

        try:
            pad = controller.Controller(index)
            instance_id = pad.as_joystick().get_instance_id()
        except pygame.error:
            return  # Not a gamepad, or unplugged again already.
        self._open[instance_id] = pad
        self._number(instance_id)
