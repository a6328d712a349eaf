"""The kinds of field that a packed class may have: one subclass of `Field` for each."""

from __future__ import annotations

from typing import Any

from covey.core.components.fields.base import Field
from covey.core.components.fields.enums import EnumField
from covey.core.components.fields.numbers import (
    BoolField,
    FloatField,
    IdField,
    IntField,
    SizedFloatField,
)
from covey.core.errors import CoveyTypeError
from covey.core.reflect.hints import Mark, unwrap

__all__ = ["Field", "field_for"]

_KINDS: tuple[type[Field], ...] = (
    IdField,
    EnumField,
    FloatField,
    SizedFloatField,
    BoolField,
    IntField,
)
"""The first that takes an annotation has it."""


def field_for(label: str, hint: Any) -> Field:
    """Return the field that an annotation declares. The label, "Class.name", is for errors."""
    bare, extras, optional = unwrap(hint)
    if not optional and Mark.TRANSIENT not in extras:
        for kind in _KINDS:
            if kind.takes(bare, extras):
                return kind(label, bare)
    shown = hint.__name__ if isinstance(hint, type) else hint
    raise CoveyTypeError(
        f"{label} is a {shown}, which cannot be packed. A packed field is a float, int, bool, "
        "EntityId, IntEnum or NumPy sized scalar; for anything else use a @dataclass."
    )
