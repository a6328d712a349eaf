"""Lets go of the keys that a load or restore brings back as held."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from covey.app.events import GamepadAxis, GamepadUp, InputEvent, KeyUp, MouseUp
from covey.app.input import Input, apply

if TYPE_CHECKING:
    from covey.world import World


class Devices:
    """Knows what the player really holds, which a world that has been rewound does not.

    A key that was down at a quicksave is down again after the quickload, and no `KeyUp` is coming.
    The releases are ordinary input, so a recording has them. Nothing is pressed anew, or a held
    quickload key would load in every frame.
    """

    def __init__(self) -> None:
        self._real = Input()
        self._seen: Input | None = None

    def note(self, events: Iterable[object]) -> None:
        """Take note of input events that came from the player."""
        for event in events:
            apply(event, self._real)

    def releases(self, world: World) -> list[InputEvent]:
        """Return the events to emit, if there has been a load or restore since the last call."""
        held, real = world.resources.get(Input), self._real
        if held is None or held is self._seen:
            return []
        self._seen = held
        return [
            *(KeyUp(key) for key in held.keys if key not in real.keys),
            *(MouseUp(held.x, held.y, each) for each in held.buttons if each not in real.buttons),
            *(
                GamepadUp(button, pad)
                for pad, button in held.gamepad_buttons
                if not real.gamepad_held(button, pad)
            ),
            *(
                GamepadAxis(axis, real.gamepad_axis(axis, pad), pad)
                for (pad, axis), value in held.gamepad_axes.items()
                if value != real.gamepad_axis(axis, pad)
            ),
        ]
