"""The kinds of field that a packed class may have: one subclass of `Field` for each."""

from __future__ import annotations

import typing
from typing import Any

from covey.ecs.components.fields.base import Field
from covey.ecs.components.fields.compound import LAYOUT, NestedField, TupleField
from covey.ecs.components.fields.numbers import (
    BoolField,
    EnumField,
    FloatField,
    IdField,
    IntField,
    NamedField,
    SizedFloatField,
)
from covey.errors import CoveyTypeError
from covey.values.hints import Mark, Named, unwrap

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
        if extras and isinstance(extras[0], Named):
            return NamedField(label, extras[0])
        for kind in _KINDS:
            if kind.takes(bare, extras):
                return kind(label, bare)
        if isinstance(bare, type) and hasattr(bare, LAYOUT):
            return NestedField(label, getattr(bare, LAYOUT))
        if TupleField.takes(bare, extras):
            return _tuple_field(label, bare)
    if Mark.ENTITY_ID in extras and optional:
        raise CoveyTypeError(f"{label} cannot be None. Make it an EntityId, with 0 for nobody.")
    raise CoveyTypeError(
        f"{label} is a {_shown(hint)}, which cannot be packed. A packed field is a float, int, "
        "bool, EntityId, IntEnum or NumPy sized scalar, a tuple of those, or a @packed class; "
        "for anything else use a @dataclass."
    )


def _tuple_field(label: str, bare: Any) -> Field:
    hints = typing.get_args(bare)
    if hints and ... not in hints:
        items = [field_for(f"{label}[{place}]", hint) for place, hint in enumerate(hints)]
        if not any(item.parts for item in items):
            return TupleField(label, bare, items)
    raise CoveyTypeError(
        f"{label} is a {_shown(bare)}, which cannot be packed. A tuple holds numbers alone, and "
        "gives the type of each, as in tuple[float, float, float]."
    )


def _shown(hint: Any) -> object:
    return hint.__name__ if isinstance(hint, type) else hint
