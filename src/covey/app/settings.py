"""Turns the text of `--set NAME=VALUE` into the arguments of a program's `setup`."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from covey.errors import SettingError, suggest
from covey.values.fields import named_parameters
from covey.values.hints import declared_signature, resolve
from covey.values.parsing import UnfitTextError, parse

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
        parameters = list(declared_signature(setup).parameters.values())[1:]
        self._namespace = getattr(inspect.unwrap(setup), "__globals__", {})
        self._named = named_parameters(parameters)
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
            return parse(text, kind, loose=True)
        except UnfitTextError as expected:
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
            try:
                return resolve(parameter.annotation, self._namespace, {})
            except (NameError, AttributeError, TypeError, SyntaxError) as error:
                if parameter.default in (EMPTY, None):
                    raise SettingError(
                        f'The type of the setting "{parameter.name}" is unknown: {error}. '
                        "Import it at the top of the program."
                    ) from None
        if parameter.default is EMPTY or parameter.default is None:
            return Any
        return type(parameter.default)
