"""The names of keys, buttons and sticks in an action's bindings."""

from __future__ import annotations

import re

from covey.app import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    Input,
    KeyAlias,
    KeyDown,
    KeyUp,
    MouseDown,
    MouseUp,
)
from covey.core.errors import CoveyTypeError, CoveyValueError, suggest

DeviceEvent = (
    KeyDown | KeyUp | KeyAlias | MouseDown | MouseUp | GamepadDown | GamepadUp | GamepadAxis
)

DEAD_ZONE = 0.2
_MOUSE = {
    1: "mouse left",
    2: "mouse middle",
    3: "mouse right",
    4: "wheel up",
    5: "wheel down",
}
_PAD = [
    *("a", "b", "x", "y", "back", "guide", "start"),
    *(f"{side} {part}" for side in ("left", "right") for part in ("stick", "shoulder", "trigger")),
    *(f"{side} {way}" for side in ("left", "right") for way in ("x-", "x+", "y-", "y+")),
    *(f"dpad {way}" for way in ("up", "down", "left", "right")),
]
_BUTTONS = frozenset([*_MOUSE.values(), *(f"pad {part}" for part in _PAD)])
_NUMBERED = re.compile(r"(mouse|pad button) \d+|pad axis \d+[-+]")
_LATER_PAD = re.compile(r"^pad([2-9]|[1-9]\d+) ")


def check_name(name: object) -> str:
    """Return a binding, or raise: a misspelt key would otherwise just never work."""
    if not isinstance(name, str):
        raise CoveyTypeError(f'An input is given by name, such as "space" or "a", not as {name!r}.')
    plain = _LATER_PAD.sub("pad ", name)
    if plain in _BUTTONS or _NUMBERED.fullmatch(plain):
        return name
    try:
        Input().held(name)  # It knows the keys.
    except ValueError as error:
        button = name.lower().startswith(("mouse", "wheel", "pad"))
        fault = f'There is no button "{name}".{suggest(name, _BUTTONS)}' if button else error
        raise CoveyValueError(
            f'{fault} Names go like "a", "space", "left shift", "mouse left", "pad a" and '
            '"pad left x-".'
        ) from None
    return name


def readings(event: DeviceEvent) -> list[tuple[str, float]]:
    """Return the inputs that an event speaks of, each with how far it is pressed, from 0 to 1."""
    if isinstance(event, KeyAlias):
        return [(event.name, float(event.down))]
    down = float(isinstance(event, KeyDown | MouseDown | GamepadDown))
    if isinstance(event, KeyDown | KeyUp):
        return [(event.name, down)]
    if isinstance(event, MouseDown | MouseUp):
        return [(_MOUSE.get(event.button, f"mouse {event.button}"), down)]
    pad = f"pad{event.pad + 1}" if event.pad else "pad"
    if not isinstance(event, GamepadAxis):
        return [(f"{pad} {event.button}", down)]
    amount = min(max(abs(event.value) - DEAD_ZONE, 0.0) / (1 - DEAD_ZONE), 1.0)
    if event.axis.endswith("trigger"):
        return [(f"{pad} {event.axis}", amount)]
    towards, away = "+-" if event.value > 0 else "-+"
    return [(f"{pad} {event.axis}{away}", 0.0), (f"{pad} {event.axis}{towards}", amount)]
