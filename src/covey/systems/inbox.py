"""`Events`: what a system is handed of the events that it reads."""

from __future__ import annotations

from typing import TypeVar

T = TypeVar("T")


class Events(tuple[T, ...]):
    """A system parameter: the events of class `T` emitted since the system last ran, in order."""

    __slots__ = ()
