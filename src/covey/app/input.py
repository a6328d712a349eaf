"""The `Input` resource: what is held down now, worked out from the input events alone."""

from __future__ import annotations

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
from covey.app.keys import GAMEPAD_AXES, GAMEPAD_BUTTONS, check_gamepad_name, is_key, key_hint
from covey.core.errors import CoveyTypeError, CoveyValueError

if TYPE_CHECKING:
    from covey.world import World

T = TypeVar("T")


@dataclass
class Input:
    """The keys and buttons held down, in the order pressed, and where the pointer is.

    It is ordinary state, replaced by a load or restore: fetch it each time, as `Res[Input]` does.
    """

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
