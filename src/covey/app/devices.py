"""Turning pygame's keyboard, mouse and gamepads into Covey's events."""

from __future__ import annotations

import sys
import time
import unicodedata
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from covey.app.events import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    InputEvent,
    KeyAlias,
    KeyDown,
    KeyRepeat,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
    Quit,
    Typed,
)
from covey.app.input import (
    GAMEPAD_AXES,
    GAMEPAD_BUTTONS,
    POSITIONS,
    Input,
    TextReader,
    apply,
    is_key,
)
from covey.world import World, internals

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


REPEAT_DELAY, REPEAT_PERIOD = 0.4, 1 / 30  # seconds
_SYNONYMS = {"break": ["pause"], "key 1073741925": ["menu", "compose"]}
"""The names that bindings accept for keys that pygame calls otherwise."""


def name_of(event: pygame.event.Event) -> str:
    """Return the layout's name for a key, or its position's if that is in another script."""
    label = _label(event.key)
    foreign = len(label) == 1 and label > "\u02ff" and "LATIN" not in unicodedata.name(label, "")
    if foreign or label.startswith("key "):
        return POSITIONS.get(getattr(event, "scancode", 0), label)
    return label


def _label(code: int) -> str:
    import pygame

    # The code of a letter is its code point, and pygame has no name for those beyond Latin-1.
    printable = 0 < code <= sys.maxunicode and chr(code).isprintable()
    return pygame.key.name(code) or (chr(code) if printable else f"key {code}")


def _aliases(event: pygame.event.Event, name: str) -> list[str]:
    others = [_label(event.key), *_SYNONYMS.get(name, ())]
    if position := POSITIONS.get(getattr(event, "scancode", 0)):
        others.append(f"at {position}")
        if position.isdigit():  # French has its digits on Shift.
            others.append(position)
    if len(name) == 1:
        others.append(getattr(event, "unicode", "").lower())
    return [other for other in dict.fromkeys(others) if other != name and is_key(other)]


class Keyboard:
    def __init__(self) -> None:
        self._down: dict[tuple[int, int], tuple[str, list[str]]] = {}
        self._repeating: tuple[str, float] | None = None

    def translate(self, event: pygame.event.Event, down: bool) -> list[InputEvent]:
        """Return a press or a release, under the names that the key had when it went down."""
        scancode = getattr(event, "scancode", 0)
        key = scancode, 0 if scancode else event.key
        name = name_of(event)
        name, aliases = self._down.setdefault(key, (name, _aliases(event, name) if down else []))
        if down:
            self._repeating = name, time.monotonic() + REPEAT_DELAY
        else:
            del self._down[key]
            if self._repeating and self._repeating[0] == name:
                self._repeating = None
        last = KeyDown(name) if down else KeyUp(name)
        return [*(KeyAlias(alias, name, down) for alias in aliases), last]

    def repeats(self) -> list[InputEvent]:
        now = time.monotonic()
        if self._repeating is None or now < self._repeating[1]:
            return []
        name, due = self._repeating
        self._repeating = name, max(due + REPEAT_PERIOD, now)
        return [KeyRepeat(name)]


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


class Devices:
    """The keyboard, mouse and gamepads of one pygame loop. Make it after `pygame.init()`."""

    def __init__(self) -> None:
        self._gamepads = Gamepads()
        self._keyboard = Keyboard()
        self._real = Input()
        self._last_load: object = None
        self._takes_text: bool | None = None

    def listen(self, world: World, for_gui: bool = False) -> None:
        """Have text input on only if somebody wants it. Call it once in each frame.

        While it is on, an input method for Chinese or Japanese swallows the letter keys.
        """
        import pygame

        reader = world.resources.get(TextReader)
        wanted = for_gui or internals(world).store.bus.is_heard(Typed)
        wanted = wanted or (reader is not None and reader._reads_text())
        if wanted != self._takes_text:
            (pygame.key.start_text_input if wanted else pygame.key.stop_text_input)()
            self._takes_text = wanted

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
