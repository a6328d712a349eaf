"""Errors that the command line shows as one line, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from covey.core.errors import CoveyError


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


class PortError(CoveyError, OSError):
    """A port is taken, or is not this user's to take. The command line exits with status 1."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, after a space, that names the nearest known name; or nothing."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
