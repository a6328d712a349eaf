"""Actions, and the inputs that are bound to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import get_args

from covey import World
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
    track_input,
)
from covey.app.input import TextReader
from covey.errors import CoveyTypeError, CoveyValueError, suggest
from covey.world import internals

# The names of keys, buttons and sticks in an action's bindings.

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


# Actions: a rebindable map from keys and buttons to the commands `Pressed` and `Released`.

# A stick presses at the first and lets go at the second, so that a trembling thumb presses once.
PRESS, RELEASE = 0.4, 0.25


@dataclass(frozen=True, slots=True)
class Pressed:
    """An action began. Emit one yourself to play without a device."""

    action: str


@dataclass(frozen=True, slots=True)
class Released:
    """An action ended: the last of its keys and buttons was let go."""

    action: str


@dataclass
class Actions(TextReader):
    """The bindings, and which actions are held."""

    __added_by__ = "kit.add_input(world, bindings)"
    __entries__ = "bindings"  # A load keeps the actions that its file has never heard of.

    bindings: dict[str, list[str]] = field(default_factory=dict)
    rebinding: str | None = None
    """The action that the next key or button will be bound to."""
    _inputs: dict[str, float] = field(default_factory=dict, init=False, repr=False)
    """How far each key, button and stick that is not at rest is pressed."""
    _muted: list[str] = field(default_factory=list, init=False, repr=False)
    """Inputs taken by `rebind`, which do nothing until they have been let go."""
    _by_device: list[str] = field(default_factory=list, init=False, repr=False)
    _down: list[str] = field(default_factory=list, init=False, repr=False)
    _unseen: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    """The tick of each press that no fixed step has followed yet."""

    def held(self, action: str) -> bool:
        """Say whether an action is held. The briefest tap counts until a fixed step has seen it."""
        self._check(action)
        return action in self._down or action in self._unseen

    def axis(self, negative: str, positive: str) -> float:
        """Return a number from -1 to 1 for two opposed actions; a stick gives those between."""
        return self._strength(positive) - self._strength(negative)

    def _reads_text(self) -> bool:
        """Say whether a sign is bound, as only text input knows which key makes it with Shift."""
        names = (name for inputs in self.bindings.values() for name in inputs)
        return any(len(name) == 1 and not name.isalnum() for name in names)

    def bind(self, action: str, *inputs: str) -> None:
        """Make these the only inputs of an action, which may be a new one."""
        if not isinstance(action, str):
            raise CoveyTypeError(f"An action's name is a string, not {action!r}.")
        self.bindings[action] = [check_name(name) for name in inputs]

    def rebind(self, action: str) -> None:
        """Give the next key or button pressed to this action; Escape leaves things as they are.

        It replaces the action's gamepad inputs, or else all its others. If it is new to the
        action, the other actions lose it.
        """
        self._check(action)
        self.rebinding = action

    def _check(self, action: str) -> None:
        if action not in self.bindings:
            users = [name for name, inputs in self.bindings.items() if action in inputs]
            hint = f' That is an input of "{users[0]}": name the action.' if users else ""
            raise CoveyValueError(
                f'There is no action "{action}" (there are {", ".join(self.bindings) or "none"}).'
                f"{hint or suggest(str(action), self.bindings)}"
            )

    def _reading(self, action: str) -> float:
        names = [name for name in self.bindings.get(action, ()) if name not in self._muted]
        return max((self._inputs.get(name, 0.0) for name in names), default=0.0)

    def _strength(self, action: str) -> float:
        held = self.held(action)
        if held and action not in self._by_device:
            return 1.0 if action in self._down else self._reading(action) or 1.0
        return self._reading(action)

    def _notice(self, name: str, amount: float) -> None:
        fresh = amount >= PRESS > self._inputs.get(name, 0.0)
        if amount:
            self._inputs[name] = amount
        else:
            self._inputs.pop(name, None)
            if name in self._muted:
                self._muted.remove(name)
        if fresh and self.rebinding is not None:
            action, self.rebinding = self.rebinding, None
            self._muted += [name] * (name not in self._muted)
            if name != "escape":
                self._take(action, name)

    def _admit(self, alias: KeyAlias) -> bool:
        """Say whether the other name of a key, whose `KeyDown` comes next, counts as a press."""
        users = [names for names in self.bindings.values() if alias.name in names]
        if self.rebinding is not None:
            own = self.bindings.get(self.rebinding, ())
            if alias.key != "escape" and alias.name not in own:
                for names in users:
                    names.remove(alias.name)
            return False
        if users and len(alias.name) == 1 and alias.key not in self._muted:
            self._muted.append(alias.key)  # ">" is not also ".".
        return bool(users)

    def _take(self, action: str, name: str) -> None:
        if name not in self.bindings.get(action, ()):  # Or else it is shared on purpose.
            for other, names in self.bindings.items():
                self.bindings[other] = [each for each in names if each != name]
        on_pad = name.startswith("pad")
        kept = [each for each in self.bindings.get(action, ()) if each.startswith("pad") != on_pad]
        self.bindings[action] = [*kept, name] if on_pad else [name, *kept]

    def _next_command(self) -> Pressed | Released | None:
        for action in self._by_device:
            if self._reading(action) < RELEASE:
                self._by_device.remove(action)
                return Released(action)
        for action in self.bindings:
            if action not in self._by_device and self._reading(action) >= PRESS:
                self._by_device.append(action)
                return Pressed(action)
        return None

    def _follow(self, command: Pressed | Released, tick: int) -> None:
        action = command.action
        if isinstance(command, Pressed):
            self._check(action)
            self._unseen[action] = tick
            self._down += [action] * (action not in self._down)
        elif action in self._down:
            self._down.remove(action)

    def _forget_taps(self, before_tick: float) -> None:
        self._unseen = {name: tick for name, tick in self._unseen.items() if tick >= before_tick}


def add_input(world: World, bindings: Mapping[str, str | Iterable[str]]) -> None:
    """Turn the world's input events into `Pressed` and `Released`, and keep `Actions` up to date.

    `bindings` gives each action its inputs: `{"jump": ["space", "pad a"], "fire": "mouse left"}`.
    A second call adds to them.
    """
    if not isinstance(bindings, Mapping):
        raise CoveyTypeError(f'add_input() takes a dict such as {{"jump": "space"}}: {bindings!r}.')
    given = Actions()
    for action, inputs in bindings.items():
        several = isinstance(inputs, Iterable) and not isinstance(inputs, str)
        try:
            given.bind(action, *(inputs if several else [inputs]))
        except CoveyValueError as error:
            error.add_note(f'In the action "{action}". Bindings go {{action: inputs}}.')
            raise
    if Input not in world.resources:
        track_input(world)
    if (present := world.resources.get(Actions)) is None:
        world.resources.add(given)
    else:
        present.bindings.update(given.bindings)
    internals(world).resources.offered.update((Actions, action) for action in given.bindings)
    if "kit.actions" in world.timings():
        return

    def send_commands() -> None:
        # One at a time, because a handler may rebind, or press something itself.
        while command := world.resources[Actions]._next_command():
            world.resources[Actions]._follow(command, world.time.tick)
            world.emit(command)

    def on_device(event: DeviceEvent) -> None:
        pressed_alias = isinstance(event, KeyAlias) and event.down
        if pressed_alias and not world.resources[Actions]._admit(event):  # type: ignore[arg-type]
            return
        for name, amount in readings(event):
            world.resources[Actions]._notice(name, amount)
        send_commands()

    def on_command(command: Pressed | Released) -> None:
        world.resources[Actions]._follow(command, world.time.tick)

    def begin_step() -> None:
        send_commands()  # The bindings may have changed under a held key.
        paused = not world.time.scale
        world.resources[Actions]._forget_taps(world.time.tick + paused)

    for kind in get_args(DeviceEvent):
        world.on(kind, on_device)
    world.on(Pressed, on_command)
    world.on(Released, on_command)
    world.add_system(begin_step, "input", name="kit.actions")
