"""Covey's exceptions, and the means to finish a round of callbacks before raising."""

from __future__ import annotations

import difflib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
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


class ReadOnlyError(CoveyError, AttributeError):
    """A neighbour's component was written to."""


class NoSuchFieldError(CoveyTypeError, AttributeError):
    """A keyword or an attribute that a renderable lacks."""


# Files


class FormatError(CoveyError, ValueError):
    """A save, recording or scene file is damaged, or does not fit the program's classes."""


class UnsavableError(FormatError, TypeError):
    """The world holds something that a file cannot."""


class DivergenceError(FormatError, RuntimeError):
    """A replay has come to another state than its recording did."""


class DamageError(Exception):
    """What was read breaks the format. The reader that knows the file's name reports it."""


class UnknownPrefabError(CoveyKeyError, FormatError):
    """The scene file has no prefab of that name."""


class FileError(CoveyError, OSError):
    """The system would not read or write a file."""


class MissingFileError(FileError, FileNotFoundError):
    """The file is not there."""


class ForbiddenFileError(FileError, PermissionError):
    """The file is not this user's to read or write."""


class FolderError(FileError, IsADirectoryError):
    """The path names a folder."""


# The command line shows these as one line, with no traceback.


class UsageError(CoveyError, ValueError):
    """The command was misused. The command line exits with status 2."""


class SettingError(UsageError):
    """A setting has a value that the program cannot use. `setup` may raise it too."""


class MissingExtraError(CoveyError, ImportError):
    """An optional package is needed and is not installed. The command line exits with status 1."""

    def __init__(self, purpose: str, packages: str) -> None:
        super().__init__(purpose, packages)

    def __str__(self) -> str:
        purpose, packages = self.args
        return f"{purpose} needs a package that is not installed: pip install {packages}"


class OriginalPygameError(MissingExtraError):
    """The original pygame is installed, under the name that pygame-ce shares."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} needs pygame-ce, but the original pygame is installed in its place. "
            "Run: pip uninstall pygame pygame-ce, and then: pip install pygame-ce"
        )


def require_pygame_ce(pygame: object, purpose: str) -> None:
    if not hasattr(pygame, "IS_CE"):
        raise OriginalPygameError(purpose, "pygame-ce")


class PortError(CoveyError, OSError):
    """A port is taken, or is not this user's to take. The command line exits with status 1."""


# Sweeps


class ResultsError(CoveyError, OSError):
    """The results file cannot be read or written."""


class ResultsExistError(ResultsError, FileExistsError):
    """The results file is there already, and the sweep was not told to resume."""

    def __init__(self, path: object) -> None:
        super().__init__(
            f"{path} exists already. Add --resume (in Python, resume=True) to do only the runs "
            "that it lacks, or name another file."
        )


class ClusterError(CoveyRuntimeError):
    """The cluster cannot be reached, or cannot run a sweep."""


class ExecutorStoppedError(CoveyRuntimeError):
    """The executor will do no more runs. Those it did not finish get no row."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The executor stopped before the sweep was done ({reason}).")


def file_error(error: OSError, path: str) -> FileError:
    """Return Covey's error for the system's, of the same built-in kind, about this path."""
    kinds = (MissingFileError, ForbiddenFileError, FolderError)
    kind = next((each for each in kinds if isinstance(error, each.__bases__[1])), FileError)
    return kind(error.errno, error.strerror or str(error), path)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the known name nearest to `name`, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""


def suggest_file(path: Path) -> str:
    """Do as `suggest`, among the files beside one that is not there."""
    return suggest(path.name, os.listdir(path.parent) if path.parent.is_dir() else [])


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
