"""The kit's exceptions. Catch them as `CoveyError`, or as the built-in that each extends."""

import difflib
from collections.abc import Iterable

from covey import CoveyError


class KitTypeError(CoveyError, TypeError):
    """An argument is the wrong kind of thing."""


class KitValueError(CoveyError, ValueError):
    """An argument is the right kind of thing, with a value that cannot be used."""


class MissingFileError(CoveyError, FileNotFoundError):
    """An image or a font is not there."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the known name nearest to `name`, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""
