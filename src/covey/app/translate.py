"""Turns pygame's events into Covey's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.app.events import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    InputEvent,
    KeyDown,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
    Quit,
    Typed,
)
from covey.app.keyboard import name_of
from covey.app.keys import GAMEPAD_AXES, GAMEPAD_BUTTONS

if TYPE_CHECKING:
    import pygame

AXIS_RANGE = 32767


def from_pygame(event: pygame.event.Event) -> InputEvent | None:
    """Return Covey's event for one of pygame's, or None if it is not input.

    Positions stay as pygame gives them. Gamepad events come only from open pads, and `pad` is
    pygame's `instance_id`; `Devices` opens them and numbers them from 0.
    """
    import pygame

    match event.type:
        case pygame.QUIT:
            return Quit()
        case pygame.KEYDOWN | pygame.KEYUP:
            name = name_of(event)
            return KeyDown(name) if event.type == pygame.KEYDOWN else KeyUp(name)
        case pygame.TEXTINPUT:
            return Typed(event.text)
        case pygame.MOUSEMOTION:
            return MouseMove(float(event.pos[0]), float(event.pos[1]))
        case pygame.MOUSEBUTTONDOWN | pygame.MOUSEBUTTONUP:
            click = MouseDown if event.type == pygame.MOUSEBUTTONDOWN else MouseUp
            return click(float(event.pos[0]), float(event.pos[1]), event.button)
        case pygame.CONTROLLERBUTTONDOWN | pygame.CONTROLLERBUTTONUP:
            press = GamepadDown if event.type == pygame.CONTROLLERBUTTONDOWN else GamepadUp
            return press(_named(GAMEPAD_BUTTONS, event.button, "button"), event.instance_id)
        case pygame.CONTROLLERAXISMOTION:
            value = max(event.value / AXIS_RANGE, -1.0)
            return GamepadAxis(_named(GAMEPAD_AXES, event.axis, "axis"), value, event.instance_id)
    return None


def _named(names: tuple[str, ...], number: int, kind: str) -> str:
    return names[number] if 0 <= number < len(names) else f"{kind} {number}"
