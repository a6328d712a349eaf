"""Words for any value or error. Nothing here raises, whatever the user's classes do."""

from __future__ import annotations

import dataclasses
import numbers
import reprlib
from collections import deque
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.errors import CoveyError
from covey.values.introspection import DICTS

LONGEST = 200
FARTHEST = 1e100
"""Beyond this, as with NaN and the infinities, the page's arithmetic would fail."""

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxother, _brief.maxstring = 2, 60, 60


def clip(text: str, longest: int = LONGEST) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def attempt(work: Callable[[], Any]) -> tuple[Any, str]:
    """Run the user's code. Return its result and "", or None and what it raised."""
    try:
        return work(), ""
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return None, explain(error)


def explain(error: BaseException) -> str:
    """Return an error's message; after its class's name, unless the error is Covey's own."""
    try:
        message = clip(str(error), 2000)
    except Exception:
        message = ""
    name = type(error).__name__
    return message if isinstance(error, CoveyError) else f"{name}: {message}".removesuffix(": ")


def describe(value: object) -> tuple[str, bool]:
    """Return one short line for a value, and whether making it failed."""
    text, problem = attempt(lambda: " ".join(clip(_line(value), 4 * LONGEST).split()))
    return clip(f"repr() raised {problem}" if problem else text), bool(problem)


def is_drawable(value: object) -> bool:
    """Return whether it is a number that the page can plot."""
    if not isinstance(value, numbers.Real):
        return False
    return bool(attempt(lambda: abs(float(value)) < FARTHEST)[0])


def class_key(cls: type) -> str:
    """Return what the page calls a class by. Names will not do: two classes may share one."""
    return f"{id(cls):x}"


def _line(value: Any) -> str:
    if isinstance(value, Enum):
        return value.name or repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype} array, {' × '.join(map(str, value.shape)) or value}"  # noqa: RUF001
    if isinstance(value, np.generic):
        return str(value)
    if isinstance(value, str | bytes | bytearray):
        return repr(value[:LONGEST])
    if isinstance(value, (list | tuple | set | frozenset | deque, DICTS)):
        # Counted first: reprlib sorts a whole dict or set to show four of its items.
        few = len(value) <= 6 and all(
            map(_is_small, value.items() if isinstance(value, DICTS) else value)
        )
        return _brief.repr(value) if few else f"{len(value):,} item{'s' * (len(value) != 1)}"
    if dataclasses.is_dataclass(type(value)) and not layout_of(type(value)):
        # Its repr would spell out all that it holds, which may be a whole level.
        fields = [(f.name, getattr(value, f.name, None)) for f in dataclasses.fields(value)[:6]]
        shown = (f"{name}={_brief.repr(item) if _is_small(item) else '…'}" for name, item in fields)
        return f"{type(value).__name__}({', '.join(shown)})"
    cls: Any = type(value)
    return str(cls.__name__) if cls.__repr__ is object.__repr__ else repr(value)


def _is_small(value: object) -> bool:
    if type(value) is tuple and len(value) <= 4:
        return all(item is None or isinstance(item, int | float | str) for item in value)
    return value is None or isinstance(value, int | float | str)
