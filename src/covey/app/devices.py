"""The player's keyboard, mouse and gamepads, for a pygame loop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.app.events import GamepadAxis, GamepadUp, InputEvent, KeyAlias, KeyDown, KeyUp, MouseUp
from covey.app.gamepads import Gamepads
from covey.app.input import Input, apply
from covey.app.keyboard import Keyboard
from covey.app.translate import from_pygame
from covey.world import World, internals

if TYPE_CHECKING:
    import pygame


class Devices:
    """The keyboard, mouse and gamepads of one pygame loop. Make it after `pygame.init()`."""

    def __init__(self) -> None:
        self._gamepads = Gamepads()
        self._keyboard = Keyboard()
        self._real = Input()
        self._last_load: object = None

    def translate(self, raw: pygame.event.Event) -> list[InputEvent]:
        """Return the input in a pygame event, if any.

        Gamepads are opened as they are plugged in, and numbered from 0. One that is unplugged lets
        go of all that it held.
        """
        events = self._gamepads.notice(raw)
        event = from_pygame(raw)
        if isinstance(event, KeyDown | KeyUp):
            events += self._keyboard.translate(raw, isinstance(event, KeyDown))
        elif event is not None:
            events.append(self._gamepads.renumber(event))
        for event in events:
            apply(event, self._real)
        return events

    def repeats(self) -> list[InputEvent]:
        """Return the `KeyRepeat` that is due, if any. Call it once in each frame."""
        return self._keyboard.repeats()

    def releases(self, world: World) -> list[InputEvent]:
        """Return the events to emit, if there has been a load or restore since the last call.

        A key that was down at a quicksave is down again after the quickload, and no `KeyUp` is
        coming. Nothing is pressed anew, or a held quickload key would load in every frame.
        """
        held, real = world.resources.get(Input), self._real
        load = internals(world).waking  # Each load or restore makes a new one.
        if held is None or load is self._last_load:
            return []
        self._last_load = load
        return [
            *(KeyAlias(*each, down=False) for each in held._aliases if each not in real._aliases),
            *(KeyUp(key) for key in held.keys if key not in real.keys),
            *(MouseUp(held.x, held.y, each) for each in held.buttons if each not in real.buttons),
            *(
                GamepadUp(button, pad)
                for pad, button in held.gamepad_buttons
                if (pad, button) not in real.gamepad_buttons
            ),
            *(
                GamepadAxis(axis, now, pad)
                for (pad, axis), value in held.gamepad_axes.items()
                if value != (now := real.gamepad_axes.get((pad, axis), 0.0))
            ),
        ]
