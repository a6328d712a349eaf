"""The arguments of a program's `setup`: reading them from text, and checking them."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from covey.errors import SettingError, suggest
from covey.values.fields import named_parameters
from covey.values.hints import behind_partials, declared_signature, resolve, unwrap
from covey.values.parsing import UnfitTextError, parse

EMPTY = inspect.Parameter.empty


@dataclass(frozen=True)
class Range:
    """A setting's bounds, both included, as in `density: Annotated[float, Range(0, 1)] = 0.7`.

    They are checked wherever the setting is set, and the inspector shows a slider.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        real = isinstance(self.low, numbers.Real) and isinstance(self.high, numbers.Real)
        if not (real and self.low <= self.high):
            raise SettingError(f"A Range takes two numbers, the lower first, not {self!r}.")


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
        self._namespace = getattr(inspect.unwrap(behind_partials(setup)), "__globals__", {})
        self._named = named_parameters(parameters)
        self._others = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)

    def __contains__(self, name: str) -> bool:
        return name in self._named or self._others is not None

    def parse(self, texts: Mapping[str, str]) -> dict[str, object]:
        """Return keyword arguments for `setup`, or raise `SettingError`."""
        values = {name: self.convert(name, text) for name, text in texts.items()}
        self.check(values)
        return values

    @property
    def names(self) -> list[str]:
        """Those that `setup` spells out."""
        return list(self._named)

    def complete(self, values: Mapping[str, object]) -> dict[str, object]:
        """Return the values with the defaults of the other settings, in the order of `setup`."""
        known = {name: parameter.default for name, parameter in self._named.items()} | dict(values)
        return {name: value for name, value in known.items() if value is not EMPTY}

    def check(self, values: Mapping[str, object]) -> None:
        """Raise `SettingError` if a setting is unknown, out of its range, or needed and absent."""
        self.check_all({name: [value] for name, value in values.items()})

    def check_all(self, tried: Mapping[str, Sequence[object]]) -> None:
        """As `check`, for all the values that a sweep gives each setting."""
        taken = {name: [value] for name, value in self.complete({}).items()} | dict(tried)
        for name, values in taken.items():
            _, extras, optional = unwrap(self.hint(name))
            for bounds in (extra for extra in extras if isinstance(extra, Range)):
                for value in values:
                    if not (_is_within(value, bounds) or (optional and value is None)):
                        raise SettingError(
                            f'The setting "{name}" takes a number from {bounds.low} to '
                            f"{bounds.high}, not {value!r}."
                        )
        for name in self._named:
            if name not in taken:
                raise SettingError(f'The setting "{name}" has no default: add --set {name}=VALUE.')

    def hint(self, name: str) -> Any:
        """Return a setting's type, or `Any` if that cannot be told."""
        return self._type_of(self._parameter(name), needed=False)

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

    def _type_of(self, parameter: inspect.Parameter, needed: bool = True) -> Any:
        if parameter.annotation is not EMPTY:
            # One at a time: `world: World` often names a class imported for type checkers only.
            try:
                return resolve(parameter.annotation, self._namespace, {})
            except (NameError, AttributeError, TypeError, SyntaxError) as error:
                if needed and (parameter.default is EMPTY or parameter.default is None):
                    raise SettingError(
                        f'The type of the setting "{parameter.name}" is unknown: {error}. '
                        "Import it at the top of the program."
                    ) from None
        if parameter.default is EMPTY or parameter.default is None:
            return Any
        return type(parameter.default)


def _is_within(value: Any, bounds: Range) -> bool:
    try:
        return bool(bounds.low <= value <= bounds.high)
    except (TypeError, ValueError):
        return False
