"""Which values can be typed in, and turning the typed text into one. No text is ever evaluated."""

from __future__ import annotations

import math
import types
import typing
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from covey.ecs.components.fields import field_for
from covey.ecs.components.fields.numbers import SIZED
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.errors import CoveyValueError
from covey.inspector.members import Member
from covey.inspector.text import clip
from covey.values.hints import Mark, Named, unwrap
from covey.values.parsing import UnfitTextError, choices, first_that_fits, parse

LONGEST_TEXT = 2000
_NONE = type(None)
_PLAIN = (_NONE, bool, int, float, complex, Entity, str)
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
        names = (name for name, it in self.choices.items() if type(it) is int and it == value)
        return next(names, str(value)) if type(value) is int else str(value)

    def parse(self, text: str, label: str, store: Store) -> Any:
        if text in self.choices:
            return self.choices[text]
        if self.is_id:
            text = str(store.names.by_name.get(text) or text.strip().removeprefix("#"))
        try:
            value = first_that_fits(self.kinds, lambda kind: _parse(kind, text, label, store))
        except UnfitTextError as wanted:
            allowed = str(wanted) or f"one of {', '.join(self.choices)}"
            raise CoveyValueError(
                f'"{clip(text, 40)}" does not fit {label}, which holds {allowed}.'
            ) from None
        if self.is_id and value and not (value > 0 and store.alive(int(value))):
            raise CoveyValueError(
                f"{value} does not fit {label}: no living entity has that id. For nobody type 0."
            )
        return value


def editor_of(member: Member) -> Editor | None:
    """Go by the annotation where the value agrees with it, and otherwise by the value's type."""
    value = member.value
    if isinstance(value, str) and (len(value) > LONGEST_TEXT or not value.isprintable()):
        return None  # A text box would give back less than it was given.
    bare, extras, optional = unwrap(member.hint)
    origin, arguments = typing.get_origin(bare), typing.get_args(bare)
    if extras and isinstance(extras[0], Named) and value in extras[0].known:
        return Editor((), {name: number for number, name in extras[0].known.items()})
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
    listed = [choices(bool if kind is np.bool_ else kind) for kind in kinds]
    if all(listed):
        return Editor((), {name: each for named in listed for name, each in named.items()})
    kinds.sort(key=lambda kind: _PLAIN.index(kind) if kind in _PLAIN else 1)
    return Editor(tuple(dict.fromkeys(kinds)), {}, Mark.ENTITY_ID in extras)


def _is_typable(kind: object) -> bool:
    return isinstance(kind, type) and (kind in _PLAIN or kind in SIZED or issubclass(kind, Enum))


def _parse(kind: type[Any], text: str, label: str, store: Store) -> Any:
    if kind is Entity:
        try:
            id = store.names.by_name.get(text) or int(text.strip().removeprefix("#"))
        except ValueError:
            raise UnfitTextError("an entity's id or name") from None
        store.check_alive(id)
        return store.entity(id)
    if kind in SIZED:
        field = field_for(label, kind)
        value = field.fit(_parse(field.value_type, text, label, store))
        return value if kind is np.bool_ else kind(value)
    value = parse(text, kind)
    if kind is float and math.isinf(value) and "inf" not in text.lower():
        raise CoveyValueError(
            f'{clip(text.strip(), 40)} is too large for {label}. For infinity type "inf".'
        )
    return value
