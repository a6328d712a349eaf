"""What a renderable's fields take. A mistake raises at its own line, not in a later frame."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable
from numbers import Real
from types import NoneType
from typing import Any, NamedTuple

from covey.core.errors import CoveyTypeError, NoSuchFieldError, suggest


class Rule(NamedTuple):
    wanted: str
    plain: tuple[type, ...]
    """The classes that need no further look."""
    fits: Callable[[Any], bool] = lambda value: False
    way_out: str = ""

    def admit(self, owner: Any, name: str, value: object) -> object:
        """Return the value to store, or raise."""
        if isinstance(value, self.plain) or self.fits(value):
            return os.fspath(value) if isinstance(value, os.PathLike) else value
        cls = type(owner)
        way_out = self.way_out
        if not way_out and name in (order := _positional(cls)):
            way_out = f" The order is {cls.__name__}({', '.join(order)})."
        raise CoveyTypeError(f"{cls.__name__}.{name} is {self.wanted}, not {value!r}.{way_out}")


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


def _is_point(value: Any) -> bool:
    try:
        x, y = value
    except (TypeError, ValueError):
        return False
    return isinstance(x, (float, int, Real)) and isinstance(y, (float, int, Real))


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike)


NUMBER = Rule("a number", (float, int), _is_number)
HEIGHT = Rule("a number or None", (float, int, NoneType), _is_number)
POINT = Rule("two numbers, (x, y)", (), _is_point)
# A float may overshoot in a fade, but a whole number above 1 is one of pygame's alphas.
OPACITY = Rule("from 0 to 1", (float,), lambda it: _is_number(it) and it <= 1)
IMAGE = Rule(
    "given by its name, so that it can be saved",
    (str,),
    _is_path,
    ' Write assets.add("name", surface), then Sprite("name").',
)
FONT = Rule(
    "a font file's name, so that it can be saved",
    (str, NoneType),
    _is_path,
    ' Write Text("Hello", size=24, font="font.ttf").',
)

_ELSEWHERE = {
    **dict.fromkeys(("x", "y", "pos", "position", "rect", "center"), "Give the entity a Position."),
    **dict.fromkeys(("angle", "rotation"), "Give the entity a Rotation."),
    "scale": "Give the entity a Scale.",
    "alpha": "Use opacity, from 0 to 1.",
    "radius": 'A circle is Shape(2 * radius, kind="circle").',
}
"""Where the kit keeps what a pygame sprite has as attributes."""


def no_such_field(cls: Any, name: str) -> NoSuchFieldError:
    fields = [field.name for field in dataclasses.fields(cls) if field.repr]
    if name in _ELSEWHERE:
        hint = f" {_ELSEWHERE[name]}"
    elif name in ("color", "colour") and "tint" in fields:
        hint = ' Did you mean "tint"?'
    else:
        hint = suggest(name, fields) or f" It has {', '.join(fields)}."
    return NoSuchFieldError(f'{cls.__name__} has no field "{name}".{hint}')


def _positional(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.init and not field.kw_only]
