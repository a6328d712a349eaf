"""Classes that were defined again, as when a notebook's cell runs twice or a module is reloaded."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Collection, Iterable


def namesake(cls: type, among: Iterable[type]) -> type | None:
    """Return another class of the same module and name, if there is one among these."""
    name = cls.__qualname__
    for other in among:
        if other.__qualname__ == name and other is not cls and other.__module__ == cls.__module__:
            return other
    return None


def is_replaced(cls: type) -> bool:
    """Return whether a class and its namesakes took turns at one name in their module.

    Those that a factory makes did not, and may be meant to differ: so they draw no warning.
    """
    found: object = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return isinstance(found, type) and (found is cls or namesake(cls, [found]) is not None)


def defined_again(cls: type) -> str:
    return (
        f"{cls.__name__} was defined again, as by a cell that ran twice or a reload, and the two "
        "classes of that name do not match. Make the world again, with its entities and systems."
    )


def explain(cls: type, among: Collection[type]) -> str:
    """Return why `cls` is not found among these though its name is; or else nothing."""
    if namesake(cls, among):
        return defined_again(cls)
    for other in among:
        if other.__name__ == cls.__name__ and other is not cls:
            there, wanted = (f"{each.__module__}.{each.__qualname__}" for each in (other, cls))
            return f"That one is {there}, which is another class than {wanted}."
    return ""


def warn(what: str, cls: type) -> None:
    """Warn at the nearest line that is not Covey's."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("covey."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{what} {defined_again(cls)}", stacklevel=level)


def check_listeners(cls: type, wanted: Iterable[type], who: str) -> None:
    """Warn if an event of this class passes by somebody who waits for its namesake."""
    if namesake(cls, wanted) and is_replaced(cls):
        warn(f"This event does not reach {who} that waits for another {cls.__name__}.", cls)
