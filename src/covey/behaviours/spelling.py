"""Noticing a life-cycle method that would never run: one with the wrong name, or a coroutine."""

from __future__ import annotations

import difflib
import warnings
from types import FunctionType

from covey.core.errors import CoveyTypeError
from covey.core.reflect.hints import declared_signature, is_coroutine

_ARGUMENTS = {"on_start": 1, "on_bind": 1, "on_update": 2, "on_render": 2, "on_stop": 1}
_OTHER_ENGINES = {
    "awake": "on_start",
    "ready": "on_start",
    "tick": "on_update",
    "step": "on_update",
    "process": "on_update",
    "draw": "on_render",
    "destroy": "on_stop",
}


def refuse_coroutines(cls: type, handlers: set[str]) -> None:
    for name in (*_ARGUMENTS, *sorted(handlers)):
        if is_coroutine(getattr(cls, name)):
            raise CoveyTypeError(
                f"{cls.__name__}.{name} is a generator or async, so calling it would run none of "
                "its body. Make it a plain method, and keep its progress in a field."
            )


def warn_of_misspellings(cls: type, base: type, handlers: set[str]) -> None:
    """Warn of each method of `cls` that looks meant for a life-cycle method which it lacks.

    A warning and not an error, because `stop` or `on_stomp` may be just what was meant.
    """
    missing = [name for name in _ARGUMENTS if getattr(cls, name) is getattr(base, name)]
    members = [member for member in vars(cls).values() if isinstance(member, FunctionType)]
    used = {name for member in members for name in member.__code__.co_names}
    for name, method in vars(cls).items():
        if not isinstance(method, FunctionType) or name in {*_ARGUMENTS, *handlers, *used}:
            continue
        meant = _meant(name)
        if meant not in missing:
            continue
        # start() and stop() are natural verbs for a class that knows its life cycle already.
        is_verb = _ARGUMENTS[meant] == 1 and not name.lower().startswith("on")
        if is_verb and (len(missing) < len(_ARGUMENTS) or handlers):
            continue
        takes = len(declared_signature(method).parameters)
        if takes == _ARGUMENTS[meant] or (takes == 1 and not is_verb):
            warnings.warn_explicit(
                f"{cls.__name__}.{name} is never called by the world. Did you mean {meant}?",
                UserWarning,
                method.__code__.co_filename,
                method.__code__.co_firstlineno,
            )


def _meant(name: str) -> str:
    word = name.lower().replace("_", "")
    prefixed = word.startswith("on")
    word = word.removeprefix("on")
    known = {method.removeprefix("on_"): method for method in _ARGUMENTS} | _OTHER_ENGINES
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.8 if prefixed else 0.9)
    return known[close[0]] if close and not name.startswith("_") else ""
