"""What is held down now, and the names of what can be."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from covey.app.events import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    InputEvent,
    KeyAlias,
    KeyDown,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
)
from covey.errors import CoveyTypeError, CoveyValueError, suggest

if TYPE_CHECKING:
    from covey.world import World

# The names of keys and buttons. They are checked, or a misspelt one would just never work.

KEYS = frozenset(
    [
        *("space", "return", "enter", "escape", "tab", "backspace", "delete", "insert", "clear"),
        *("up", "down", "left", "right", "home", "end", "page up", "page down", "equals", "euro"),
        *(
            f"{side} {key}"
            for side in ("left", "right")
            for key in ("shift", "ctrl", "alt", "meta")
        ),
        *("caps lock", "numlock", "scroll lock", "print screen", "sys req", "pause", "break"),
        *("menu", "compose", "help", "power", "alt gr", "AC Back", "CurrencySubUnit"),
        *(f"f{number}" for number in range(1, 16)),
        *(f"[{key}]" for key in "0123456789./*-+"),
    ]
)
POSITIONS = {
    **dict(enumerate("abcdefghijklmnopqrstuvwxyz1234567890", 4)),
    **dict(enumerate("-=[]\\", 45)),
    **dict(enumerate(";'`,./", 51)),
}
"""By USB scan code, what a US keyboard has there. The other keys are the same on every layout."""
_AT = frozenset(f"at {name}" for name in POSITIONS.values())
_NUMBERED = re.compile(r"key \d+")

# Both in the order in which SDL numbers them.
GAMEPAD_BUTTONS = (
    *("a", "b", "x", "y", "back", "guide", "start"),
    *("left stick", "right stick", "left shoulder", "right shoulder"),
    *("dpad up", "dpad down", "dpad left", "dpad right"),
)
GAMEPAD_AXES = ("left x", "left y", "right x", "right y", "left trigger", "right trigger")


def is_key(name: str) -> bool:
    """Say whether a keyboard can send this name."""
    if len(name) == 1:
        return name == name.lower() and name.isprintable() and name != " "
    return name in KEYS or name in _AT or bool(_NUMBERED.fullmatch(name))


def key_hint(name: str) -> str:
    """Return a sentence, after a space, that names the nearest key; or nothing."""
    plain = name.lower().removeprefix("k_").strip() or "space"
    return suggest(plain, [plain] if is_key(plain) else KEYS | _AT)


def check_gamepad_name(name: str, kind: str, names: tuple[str, ...]) -> None:
    """Raise unless a gamepad has this "button" or "axis"."""
    if name not in names and not re.fullmatch(rf"{kind} \d+", str(name)):
        raise CoveyValueError(f'A gamepad has no {kind} "{name}" (it has {", ".join(names)}).')


# The `Input` resource: what is held down now, worked out from the input events alone.

T = TypeVar("T")


class TextReader:
    """The base of a resource that may need the system's text input, though it takes no `Typed`."""

    def _reads_text(self) -> bool:
        raise NotImplementedError


@dataclass
class Input:
    """The keys and buttons held down, in the order pressed, and where the pointer is."""

    __added_by__ = "covey.app.track_input(world)"

    # Lists, not sets: a loop over them must go the same way in every process.
    keys: list[str] = field(default_factory=list)
    x: float = 0.0
    y: float = 0.0
    buttons: list[int] = field(default_factory=list)
    gamepad_buttons: list[tuple[int, str]] = field(default_factory=list)
    gamepad_axes: dict[tuple[int, str], float] = field(default_factory=dict)

    @property
    def _aliases(self) -> list[tuple[str, str]]:
        """The other names held, each with its key's. No field, which would be in every checksum."""
        return list(vars(self).get("_also", ()))

    @property
    def pointer(self) -> tuple[float, float]:
        """The pointer's `(x, y)` on the canvas."""
        return self.x, self.y

    def held(self, *names: str) -> bool:
        """Say whether any of these keys is down. A name that no key has raises."""
        for name in names:
            if not isinstance(name, str):
                raise CoveyTypeError(f'A key is given by name, such as "space", not as {name!r}.')
            if name not in self.keys and not is_key(name):
                raise CoveyValueError(f'There is no key "{name}".{key_hint(name)}')
        down = [*self.keys, *(alias for alias, _ in self._aliases)]
        return any(name in down for name in names)

    def gamepad_held(self, button: str, pad: int = 0) -> bool:
        """Say whether this gamepad button is down. A name that no button has raises."""
        check_gamepad_name(button, "button", GAMEPAD_BUTTONS)
        return (pad, button) in self.gamepad_buttons

    def gamepad_axis(self, axis: str, pad: int = 0) -> float:
        """Return where a stick or trigger stands; 0 is at rest."""
        check_gamepad_name(axis, "axis", GAMEPAD_AXES)
        return self.gamepad_axes.get((pad, axis), 0.0)


def track_input(world: World) -> None:
    """Give the world an `Input` resource, and the handlers that keep it up to date.

    The runner does this before `setup`, and so does `kit.add_input`.
    """

    def current() -> Input:
        # A file saved by a world that did not track input has no such resource.
        if world.resources.get(Input) is None:
            world.resources.add(Input())
        return world.resources[Input]

    def note(event: InputEvent) -> None:
        apply(event, current())

    current()
    for kind in _TRACKED:
        world.on(kind, note)


_TRACKED: tuple[Callable[..., InputEvent], ...] = (
    KeyDown,
    KeyUp,
    KeyAlias,
    MouseMove,
    MouseDown,
    MouseUp,
    GamepadDown,
    GamepadUp,
    GamepadAxis,
)


def apply(event: object, state: Input) -> None:
    match event:
        case KeyDown(name) | KeyUp(name):
            _hold(state.keys, name, isinstance(event, KeyDown))
        case KeyAlias(name, key, down):
            aliases = vars(state)["_also"] = state._aliases
            _hold(aliases, (name, key), down)
            if not aliases:
                del vars(state)["_also"]
        case MouseMove(x, y):
            state.x, state.y = x, y
        case MouseDown(x, y, number) | MouseUp(x, y, number):
            state.x, state.y = x, y
            _hold(state.buttons, number, isinstance(event, MouseDown))
        case GamepadDown(button, pad) | GamepadUp(button, pad):
            _hold(state.gamepad_buttons, (pad, button), isinstance(event, GamepadDown))
        case GamepadAxis(axis, value, pad):
            if value:
                state.gamepad_axes[pad, axis] = value
            else:
                state.gamepad_axes.pop((pad, axis), None)


def _hold(held: list[T], item: T, down: bool) -> None:
    if down and item not in held:
        held.append(item)
    elif not down and item in held:
        held.remove(item)
