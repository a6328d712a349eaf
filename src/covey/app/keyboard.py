"""What a key is called on any layout, and keeping it so until it is released."""

from __future__ import annotations

import sys
import time
import unicodedata
from typing import TYPE_CHECKING

from covey.app.events import InputEvent, KeyAlias, KeyDown, KeyRepeat, KeyUp
from covey.app.keys import POSITIONS, is_key

if TYPE_CHECKING:
    import pygame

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
