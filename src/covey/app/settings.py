"""Turns the text of `--set NAME=VALUE` into the arguments of a program's `setup`."""

import inspect
import math
import types
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from covey.core.errors import SettingError, suggest

TRUTH = {"true": True, "yes": True, "on": True, "1": True}
TRUTH |= {"false": False, "no": False, "off": False, "0": False}
LONGEST_NUMBER = 100
EMPTY = inspect.Parameter.empty


def split_settings(assignments: Iterable[str]) -> dict[str, str]:
    """Return the texts of `NAME=VALUE` strings by name. A later one replaces an earlier."""
    texts = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not name.strip():
            raise SettingError(f'--set takes NAME=VALUE, not "{assignment}".')
        texts[name.strip().replace("-", "_")] = text
    return texts


class Settings:
    """The settings that a `setup` function takes: its parameters after the world."""

    def __init__(self, setup: Callable[..., object]) -> None:
        parameters = list(inspect.signature(setup).parameters.values())[1:]
        self._namespace = getattr(inspect.unwrap(setup), "__globals__", {})
        self._named = {
            p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }
        self._others = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)

    def __contains__(self, name: str) -> bool:
        return name in self._named or self._others is not None

    def parse(self, texts: Mapping[str, str]) -> dict[str, object]:
        """Return keyword arguments for `setup`, or raise `SettingError`."""
        values = {name: self.convert(name, text) for name, text in texts.items()}
        self.check(values)
        return values

    def check(self, names: Iterable[str]) -> None:
        """Raise `SettingError` if one of these names is unknown, or a required one is absent."""
        given = list(names)
        for name in given:
            self._parameter(name)
        for name, parameter in self._named.items():
            if parameter.default is EMPTY and name not in given:
                raise SettingError(f'The setting "{name}" has no default: add --set {name}=VALUE.')

    def convert(self, name: str, text: str) -> object:
        """Return one setting's value, of the type of its annotation or else of its default."""
        kind = self._type_of(self._parameter(name))
        try:
            return _convert(kind, text)
        except _Expected as expected:
            raise SettingError(f'The setting "{name}" takes {expected}, not "{text}".') from None

    def _parameter(self, name: str) -> inspect.Parameter:
        parameter = self._named.get(name, self._others)
        if parameter is None:
            known = ", ".join(self._named) or "none"
            raise SettingError(
                f'There is no setting "{name}" (this program has {known}).'
                + suggest(name, self._named)
            )
        return parameter

    def _type_of(self, parameter: inspect.Parameter) -> Any:
        if parameter.annotation is not EMPTY:
            # One at a time: `world: World` often names a class imported for type checkers only.
            holder = types.SimpleNamespace(__annotations__={"value": parameter.annotation})
            try:
                return get_type_hints(holder, self._namespace)["value"]
            except (NameError, AttributeError, TypeError, SyntaxError) as error:
                if parameter.default in (EMPTY, None):
                    raise SettingError(
                        f'The type of the setting "{parameter.name}" is unknown: {error}. '
                        "Import it at the top of the program."
                    ) from None
        if parameter.default is EMPTY or parameter.default is None:
            return Any
        return type(parameter.default)


class _Expected(Exception):
    """The text does not fit; the message describes what would."""


def _convert(kind: Any, text: str) -> object:
    origin, members = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return _guess(text)
    if origin is Annotated:
        return _convert(members[0], text)
    if hasattr(kind, "__supertype__"):
        return _convert(kind.__supertype__, text)
    if origin in (Union, types.UnionType):
        return _first_that_fits(members, text)
    if origin is Literal:
        return _choose({m.name if isinstance(m, Enum) else str(m): m for m in members}, text)
    if kind in _READERS:
        return _READERS[kind](text)
    if origin is None and isinstance(kind, type) and issubclass(kind, Enum):
        return _choose(kind.__members__, text, {str(member.value): member for member in kind})
    if origin is None and isinstance(kind, type) and issubclass(kind, PurePath):
        return kind(Path(text).expanduser())
    name = kind.__name__ if origin is None and isinstance(kind, type) else kind
    raise _Expected(f"a {name}, which --set cannot make (declare it a str and parse it in setup)")


def _first_that_fits(kinds: Iterable[Any], text: str) -> object:
    expected = []
    # None goes first and str last, because any text would do for a str.
    for kind in sorted(kinds, key=lambda kind: (kind is not types.NoneType, kind is str)):
        try:
            return _convert(kind, text)
        except _Expected as failure:
            expected.append(str(failure))
    raise _Expected(" or ".join(expected))


def _choose(
    choices: Mapping[str, object], text: str, synonyms: Mapping[str, object] | None = None
) -> object:
    spellings = {**(synonyms or {}), **choices}
    if text in spellings:
        return spellings[text]
    for spelling, value in spellings.items():
        if spelling.lower() == text.strip().lower():
            return value
    raise _Expected("one of " + ", ".join(choices))


def _guess(text: str) -> object:
    if text.lower() in ("true", "false"):
        return _truth(text)
    for read in (int, _number):
        try:
            return read(text)
        except (ValueError, _Expected):
            continue
    return text


def _whole_number(text: str) -> int:
    # Through Decimal, so that 1e6 is a million and a long number keeps every digit.
    try:
        value = Decimal(text)
        if value.is_finite() and value.adjusted() < LONGEST_NUMBER and value == int(value):
            return int(value)
    except ArithmeticError:
        pass
    raise _Expected("a whole number")


def _number(text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise _Expected("a number")


def _truth(text: str) -> bool:
    if (word := text.strip().lower()) not in TRUTH:
        raise _Expected("true or false")
    return TRUTH[word]


def _nothing(text: str) -> None:
    if text.strip().lower() not in ("none", "null"):
        raise _Expected("none")


_READERS: dict[type, Callable[[str], object]] = {
    int: _whole_number,
    float: _number,
    bool: _truth,
    str: str,
    types.NoneType: _nothing,
}
