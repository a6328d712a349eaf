"""Covey's exceptions, and the means to finish a round of callbacks before raising."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable
from typing import Any


class CoveyError(Exception):
    """The base of every error that Covey raises. Each also derives from a fitting built-in."""


class CoveyTypeError(CoveyError, TypeError):
    """An argument is the wrong kind of thing."""


class CoveyValueError(CoveyError, ValueError):
    """An argument is the right kind of thing, with a value that cannot be used."""


class CoveyRuntimeError(CoveyError, RuntimeError):
    """The call is not allowed at this moment."""


class CoveyKeyError(CoveyError, KeyError):
    """What was asked for is not there."""

    def __str__(self) -> str:
        # KeyError would show the message in quotes, with its line breaks escaped.
        return Exception.__str__(self)


class MissingComponentError(CoveyKeyError):
    """The entity has no such component."""


class DeadEntityError(CoveyError, LookupError):
    """The entity has been despawned."""


class SystemDefinitionError(CoveyError, TypeError):
    """A system's parameters, filter or ordering cannot work as written."""


class CompileError(CoveyError, TypeError):
    """A `@compiled` system does something that native code cannot."""


class FormatError(CoveyError, ValueError):
    """A save, recording or scene file is damaged, or does not fit the program's classes."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the known name nearest to `name`, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""


def names(classes: Iterable[type]) -> str:
    """Return class names for a message."""
    return ", ".join(cls.__name__ for cls in classes)


class Failures(list[BaseException]):
    """Exceptions held back, so that one failing callback does not leave the others uncalled."""

    __slots__ = ()

    def call(self, fn: Callable[..., object], *args: Any) -> None:
        try:
            fn(*args)
        except BaseException as error:
            self.append(error)

    def propagate(self) -> None:
        """Raise the first exception, if any, with a note of the others. Ctrl-C or an exit wins."""
        if not self:
            return
        first, *others = sorted(self, key=lambda error: isinstance(error, Exception))
        self.clear()
        if others:
            first.add_note(f"{len(others)} more raised with it, starting with {others[0]!r}")
        raise first
