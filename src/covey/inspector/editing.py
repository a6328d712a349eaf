"""Which values can be typed in, and turning the typed text into one. No text is ever evaluated."""

from __future__ import annotations

import math
import types
import typing
from dataclasses import dataclass
from enum import Enum, Flag
from typing import Any

import numpy as np

from covey.core.components.fields import field_for
from covey.core.components.fields.numbers import SIZED
from covey.core.entities.entity import Entity
from covey.core.entities.store import Store
from covey.core.errors import CoveyError, CoveyValueError
from covey.core.reflect.hints import Mark, unwrap
from covey.inspector.members import Member
from covey.inspector.text import clip

LONGEST_TEXT = 2000
_NONE = type(None)
_PLAIN: dict[type, str] = {
    _NONE: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    complex: "a complex number",
    Entity: "an entity's id or name",
    str: "text",
}
"""In the order tried, where a field allows several."""


@dataclass(frozen=True)
class Editor:
    """How one value is typed in: as one of `choices` if there are any, else as one of `kinds`."""

    kinds: tuple[type, ...]
    choices: dict[str, Any]
    is_id: bool = False

    def show(self, value: Any) -> str:
        """Return the text that `parse` turns into this value."""
        if isinstance(value, Entity):
            return str(value.id)
        if isinstance(value, Enum):
            return value.name or str(value.value)
        return str(value)

    def parse(self, text: str, label: str, store: Store) -> Any:
        if text in self.choices:
            return self.choices[text]
        for kind in self.kinds:
            try:
                return _parse(kind, text, label, store)
            except (ValueError, KeyError) as error:
                if isinstance(error, CoveyError):
                    raise
        allowed = [_words(kind) for kind in self.kinds] or [f"one of {', '.join(self.choices)}"]
        raise CoveyValueError(
            f'"{clip(text, 40)}" does not fit {label}, which holds {" or ".join(allowed)}.'
        )


def editor_of(member: Member) -> Editor | None:
    """Go by the annotation where the value agrees with it, and otherwise by the value's type."""
    value = member.value
    if isinstance(value, str) and (len(value) > LONGEST_TEXT or not value.isprintable()):
        return None  # A text box would give back less than it was given.
    bare, extras, optional = unwrap(member.hint)
    origin, arguments = typing.get_origin(bare), typing.get_args(bare)
    if origin is typing.Literal:
        allowed = (*arguments, None) if optional else arguments
        return Editor((), {Editor((), {}).show(choice): choice for choice in allowed})
    declared = arguments if origin in (typing.Union, types.UnionType) else (bare,)
    kinds = [kind for kind in declared if _is_typable(kind)] + [_NONE] * optional
    if not (isinstance(value, tuple(kinds)) or (float in kinds and isinstance(value, int))):
        if value is not None and not _is_typable(type(value)):
            return None
        kinds.append(type(value))
    if set(kinds) == {_NONE}:
        return None
    if all(_is_listable(kind) for kind in kinds):
        return Editor((), {name: each for kind in kinds for name, each in _listed(kind).items()})
    order = list(_PLAIN)
    kinds.sort(key=lambda kind: order.index(kind) if kind in order else 1)
    return Editor(tuple(dict.fromkeys(kinds)), {}, Mark.ENTITY_ID in extras)


def _is_typable(kind: object) -> bool:
    if not isinstance(kind, type):
        return False
    if issubclass(kind, np.generic):
        return kind in SIZED
    return kind in _PLAIN or issubclass(kind, Enum)


def _is_listable(kind: type) -> bool:
    return kind in (_NONE, bool, np.bool_) or (
        issubclass(kind, Enum) and not issubclass(kind, Flag)
    )


def _listed(kind: type) -> dict[str, Any]:
    if issubclass(kind, Enum):
        return {member.name: member for member in kind}
    return {"None": None} if kind is _NONE else {"False": False, "True": True}


def _words(kind: type[Any]) -> str:
    if issubclass(kind, Enum):
        return f"{'any' if issubclass(kind, Flag) else 'one'} of {', '.join(kind.__members__)}"
    return _PLAIN.get(kind) or _PLAIN[type(kind().item())]


def _parse(kind: type[Any], text: str, label: str, store: Store) -> Any:
    if kind is str:
        return text
    word = text.strip()
    if _is_listable(kind):
        return _listed(kind)[word]
    if issubclass(kind, Flag):
        flags = kind(0)
        for name in word.split("|"):
            flags |= kind(int(name)) if name.isdigit() else kind[name.strip()]
        return flags
    if kind is Entity:
        id = store.tree.by_name.get(text) or int(word)
        store.check_alive(id)
        return store.entity(id)
    if issubclass(kind, np.generic):
        field = field_for(label, kind)
        return kind(field.fit(_parse(field.value_type, word, label, store)))
    number = kind(word)
    if kind is float and math.isinf(number) and "inf" not in word.lower():
        raise CoveyValueError(
            f'{clip(word, 40)} is too large for {label}. For infinity type "inf".'
        )
    return number
