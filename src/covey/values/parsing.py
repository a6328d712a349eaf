"""Text to a value of a given type. No text is ever evaluated.

There are two spellings. The exact one is Python's own, as `str` gives it. The `loose` one is for a
command line: "yes", "1e6" for a whole number, a member in any case or by its value, and paths.
They differ in which type of a union gets a text, so neither can stand in for the other.
"""

from __future__ import annotations

import contextlib
import math
import types
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum, Flag
from functools import partial
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin

LONGEST_NUMBER = 100
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_NUMBERS: dict[type, str] = {int: "a whole number", float: "a number", complex: "a complex number"}


class UnfitTextError(Exception):
    """The text does not fit. The message says what would, such as "a number"."""


def parse(text: str, hint: Any, *, loose: bool = False) -> Any:
    """Return the value of this type that the text spells, or raise `UnfitTextError`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is str:
        return text
    if hint in (Any, object):
        return guess(text, loose=loose)
    if origin is Annotated or hasattr(hint, "__supertype__"):
        return parse(text, arguments[0] if origin else hint.__supertype__, loose=loose)
    if origin in (Union, types.UnionType):
        # None goes first and str last, because any text would do for a str.
        kinds = sorted(_options(hint), key=lambda kind: (kind is not types.NoneType, kind is str))
        return first_that_fits(kinds, partial(parse, text, loose=loose))
    if origin is Literal:
        return _choose(text, {m.name if isinstance(m, Enum) else str(m): m for m in arguments})
    if origin is None and isinstance(hint, type):
        return (_loosely if loose else _exactly)(text, hint)
    raise _unreadable(hint)


def first_that_fits(kinds: Iterable[Any], read: Callable[[Any], Any]) -> Any:
    """Return what `read` gives for the first kind that it does not refuse."""
    expected = []
    for kind in kinds:
        try:
            return read(kind)
        except UnfitTextError as failure:
            expected.append(str(failure))
    raise UnfitTextError(" or ".join(expected))


def guess(text: str, *, loose: bool = False) -> Any:
    """Return "true" or "false" as a bool, a number as a number, and other text as it is."""
    if (word := text.lower() if loose else text) in ("true", "false"):
        return word == "true"
    for read in (int, _number if loose else float):
        with contextlib.suppress(ValueError, UnfitTextError):
            return read(text)
    return text


def choices(kind: type) -> dict[str, Any]:
    """Return every value of a type by its exact spelling; nothing if they cannot be listed."""
    if issubclass(kind, Enum):
        return {} if issubclass(kind, Flag) else {member.name: member for member in kind}
    if kind is types.NoneType:
        return {"None": None}
    return {"False": False, "True": True} if kind is bool else {}


def _exactly(text: str, kind: type[Any]) -> Any:
    word = text.strip()
    if issubclass(kind, Enum):
        wanted = f"{'any' if issubclass(kind, Flag) else 'one'} of {', '.join(kind.__members__)}"
    elif not (wanted := {types.NoneType: "None", bool: "True or False", **_NUMBERS}.get(kind, "")):
        raise _unreadable(kind.__name__)
    try:
        if issubclass(kind, Flag):
            flags = kind(0)
            for name in word.split("|"):
                flags |= kind(int(name)) if name.isdigit() else kind[name.strip()]
            return flags
        return kind(word) if kind in _NUMBERS else choices(kind)[word]
    except (ValueError, KeyError):
        raise UnfitTextError(wanted) from None


def _loosely(text: str, kind: type) -> Any:
    word = text.strip().lower()
    if issubclass(kind, Enum):
        return _choose(text, kind.__members__, {str(member.value): member for member in kind})
    if issubclass(kind, PurePath):
        return kind(Path(text).expanduser())
    if kind is int:
        return _whole_number(text)
    if kind is float:
        return _number(text)
    if kind is bool:
        if word not in _TRUTH:
            raise UnfitTextError("true or false")
        return _TRUTH[word]
    if kind is not types.NoneType:
        raise _unreadable(kind.__name__)
    if word not in ("none", "null"):
        raise UnfitTextError("none")
    return None


def _options(hint: Any) -> list[Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin not in (Annotated, Union, types.UnionType):
        return [hint]
    inner = arguments[:1] if origin is Annotated else arguments
    return [option for each in inner for option in _options(each)]


def _choose(text: str, named: Mapping[str, Any], synonyms: Mapping[str, Any] | None = None) -> Any:
    spellings = {**(synonyms or {}), **named}
    if text in spellings:
        return spellings[text]
    for spelling, value in spellings.items():
        if spelling.lower() == text.strip().lower():
            return value
    raise UnfitTextError("one of " + ", ".join(named))


def _whole_number(text: str) -> int:
    # Through Decimal, so that 1e6 is a million and a long number keeps every digit.
    try:
        value = Decimal(text)
        if value.is_finite() and value.adjusted() < LONGEST_NUMBER and value == int(value):
            return int(value)
    except ArithmeticError:
        pass
    raise UnfitTextError(_NUMBERS[int])


def _number(text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise UnfitTextError(_NUMBERS[float])


def _unreadable(name: object) -> UnfitTextError:
    # Only a setting can have such a type: the inspector offers no box for one.
    return UnfitTextError(
        f"a {name}, which --set cannot make (declare it a str and parse it in setup)"
    )
