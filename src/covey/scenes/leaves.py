"""Values with no fields of the user's inside: numbers, text, enums, arrays and pygame's values."""

from __future__ import annotations

import datetime
import enum
import functools
import math
import operator
import typing
from typing import Any

import numpy as np

from covey.core.components.fields import Field, field_for
from covey.core.errors import CoveyError
from covey.persist.builtin_codecs import Kind, pygame_class
from covey.scenes.place import Place, quote
from covey.scenes.recipes import Constant, Joined, Recipe

_WANTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    type(None): "null",
}
_PYGAME_PARTS = {
    "pygame.Vector2": (float, ("x", "y")),
    "pygame.Vector3": (float, ("x", "y", "z")),
    "pygame.Rect": (int, ("x", "y", "width", "height")),
    "pygame.FRect": (float, ("x", "y", "width", "height")),
    "pygame.Color": (int, ("r", "g", "b", "a")),
}
_TEXTUAL = frozenset({"Decimal", "UUID", "Path", "date", "time", "datetime"})
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_EXACT = 2**53


def is_scalar(cls: type) -> bool:
    return cls in _WANTED


def scalar(value: Any, cls: type, place: Place) -> Any:
    """Return a bool, int, float, str or None. 10 will do for a float, and 10.0 for an int."""
    if type(value) is cls:
        return value
    if cls is float and type(value) is int and value.bit_length() < 1024:
        return float(value)
    if cls is float and type(value) is str and value in _NOT_FINITE:  # JSON has no other way.
        return _NOT_FINITE[value]
    if cls is int and type(value) is float and value.is_integer() and abs(value) <= _EXACT:
        return int(value)
    raise place.mismatch(value, _WANTED[cls])


def member(value: Any, cls: type[enum.Enum], place: Place) -> enum.Enum:
    """Return a member by name or else by value; for a Flag, also a list of them."""
    if isinstance(value, str) and value in cls.__members__:
        return cls[value]
    if isinstance(value, list) and issubclass(cls, enum.Flag):
        flags: list[Any] = [member(item, cls, place.at(i)) for i, item in enumerate(value)]
        return functools.reduce(operator.or_, flags, cls(0))
    for each in cls:
        if type(each.value) is type(value) and each.value == value:
            return each
    if isinstance(value, str):
        raise place.unknown(cls.__name__, value, list(cls.__members__))
    raise place.mismatch(value, f"the name of a {cls.__name__} ({', '.join(cls.__members__)})")


def is_leaf(hint: Any) -> bool:
    """Return whether `packed_field` reads a field of this type: one number, or one name."""
    return isinstance(hint, type) and issubclass(hint, int | float | np.number)


def packed_field(value: Any, field: Field, place: Place) -> Any:
    if issubclass(field.value_type, enum.Enum):
        return member(value, field.value_type, place)
    number = _number(value, field.value_type, place)
    try:
        return field.fit(number)
    except CoveyError as error:
        raise place.error(f"{quote(value)} is out of range for {field.dtype}.") from error


def of_kind(value: Any, kind: Kind, hint: Any, place: Place) -> Recipe | None:
    """Read one of the values that saves know; None if a scene has no way to write it."""
    if kind.tag in _PYGAME_PARTS:
        return _pygame(value, kind, place)
    if kind.tag == "numpy.array":
        return _array(value, hint, place)
    if kind.tag == "numpy.scalar" and hint in np.sctypeDict.values():
        dtype = np.dtype(hint)
        return Constant(_filled(value, dtype, place)[()]) if dtype.kind in "biufc" else None
    if kind.tag == "complex":
        return Constant(complex(_number(value, complex, place)))
    if kind.tag in _TEXTUAL:
        spelled = isinstance(value, datetime.date | datetime.time) or kind.tag == "Decimal"
        text = str(value) if spelled else place.text(value, f"a {kind.tag} in quotes")
        return Joined(lambda parts: kind.join(*parts), [Constant(text)], kind.tag, place)
    return None


def _number(value: Any, cls: type, place: Place) -> Any:
    if cls is complex and isinstance(value, list) and len(value) == 2:
        return complex(*(scalar(part, float, place) for part in value))
    return scalar(value, float if cls is complex else cls, place)


def _pygame(value: Any, kind: Kind, place: Place) -> Recipe:
    cls, names = _PYGAME_PARTS[kind.tag]
    wanted = f"a {kind.tag}, as [{', '.join(names)}]"
    if kind.tag == "pygame.Color":
        wanted += ' or [r, g, b] from 0 to 255, "#rrggbb" or a name'
        if isinstance(value, str):
            value = _named_colour(value, place)
        elif isinstance(value, dict):
            value = {"a": 255} | value
        elif isinstance(value, list) and len(value) == 3:
            value = [*value, 255]
    if isinstance(value, dict):
        for key in value:
            if key not in names:
                raise place.unknown(f"part of a {kind.tag}", key, names)
        value = [value[name] for name in names] if len(value) == len(names) else value
    if not isinstance(value, list) or len(value) != len(names):
        raise place.mismatch(value, wanted)
    parts = [scalar(part, cls, place.at(index)) for index, part in enumerate(value)]
    if kind.tag == "pygame.Color" and not all(0 <= part <= 255 for part in parts):
        raise place.mismatch(value, wanted)
    if kind.tag == "pygame.Rect" and not all(abs(part) < 2**31 for part in parts):
        raise place.mismatch(value, f"{wanted} in 32-bit whole numbers")
    return Joined(lambda parts: kind.join(*parts), list(map(Constant, parts)), kind.tag, place)


def _named_colour(name: str, place: Place) -> list[int]:
    try:
        return list(pygame_class("pygame.Color")(name))
    except ValueError:
        known = pygame_class("pygame.colordict").THECOLORS
        raise place.unknown("colour", name, known, ' Write a name or "#rrggbb".') from None


def _array(value: Any, hint: Any, place: Place) -> Recipe:
    place.items(value, "a list of numbers")
    arguments = typing.get_args(hint)
    named = (typing.get_args(arguments[-1]) or arguments[-1:])[0] if arguments else None
    if named in np.sctypeDict.values() and np.dtype(named).kind in "biufc":
        dtype: np.dtype[Any] = np.dtype(named)
    else:
        kinds = {type(leaf) for leaf, _ in _leaves(value, place)}
        whole = kinds == {int} and named not in (np.floating, np.inexact)
        dtype = np.dtype(bool if kinds == {bool} else np.int64 if whole else float)
    array = _filled(value, dtype, place)
    recipe = Joined(lambda parts: array.copy(), [], "array", place)
    recipe.weight += array.nbytes // 8
    return recipe


def _leaves(value: Any, place: Place) -> list[tuple[Any, Place]]:
    level = [(value, place)]
    while level and isinstance(level[0][0], list):
        width = len(level[0][0])
        for row, at in level:
            if not isinstance(row, list) or len(row) != width:
                raise at.mismatch(row, f"a list of {width}, like the first row of this array")
        level = [(item, at.at(i)) for row, at in level for i, item in enumerate(row)]
    return level


def _filled(value: Any, dtype: np.dtype[Any], place: Place) -> Any:
    """Return an array of exactly these values: NumPy alone would round, wrap and parse them."""
    field = field_for("array.item", dtype.type)
    items = [packed_field(leaf, field, at) for leaf, at in _leaves(value, place)]
    shape = []
    while isinstance(value, list):
        shape.append(len(value))
        value = value[0] if value else None
    try:
        return np.array(items, dtype).reshape(shape)
    except ValueError:
        raise place.error(f"An array cannot have {len(shape)} dimensions.") from None
