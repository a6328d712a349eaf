"""How a value is written in a cell, so that a spreadsheet and `float()` both read it rightly."""

import json
import re

import numpy as np

from covey.app.plain import Other, contents, plain

_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")
_NEGATIVE = re.compile(r"-((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", re.ASCII)


def figure(value: object, other: Other = contents) -> object:
    """Return a value in built-in types. Unlike JSON, a cell can hold NaN and the infinities."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, float | np.floating):
        return float(value)
    # Through text, to shed any subclass of str or int that only the program knows.
    return json.loads(json.dumps(plain(value, other)))


def text_of(value: object) -> str:
    """Return the text of what `figure` gave."""
    if value is None:
        return ""
    if isinstance(value, str | float):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would work out as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell
