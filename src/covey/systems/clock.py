"""`world.time`, and the arithmetic of the fixed step."""

from __future__ import annotations

import numbers
import reprlib
from dataclasses import dataclass

from covey.core.errors import CoveyTypeError, CoveyValueError

MOST_TICKS = 8
"""Fixed steps in one step. Catching up on more would make the next frame later still."""

_ENDLESS = 1e300
_ROUNDING = 1e-9
"""Of a fixed step: three steps of 1/180 make one of 1/60, though their floats fall short."""


def checked_amount(value: object, name: str) -> float:
    """Return a finite number that is not negative, or raise."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise CoveyTypeError(f"{name} must be a number, not {value!r}.")
    amount = value if isinstance(value, int) else float(value)  # A huge int overflows a float.
    if not 0 <= amount < _ENDLESS:
        raise CoveyValueError(
            f"{name} must be finite and not negative, but it is {reprlib.repr(value)}."
        )
    return float(value)


@dataclass(slots=True)
class Clock:
    """All of it is state."""

    fixed_dt: float
    scale: float = 1.0
    tick: int = 0
    elapsed: float = 0.0
    lost: float = 0.0
    """What rounding has dropped from `elapsed`, to be put back (Kahan's summation)."""
    backlog: float = 0.0
    """Time not yet run by the fixed stage, in fixed steps."""

    def advance(self, dt: float) -> int:
        """Move on by scaled seconds; return how many fixed steps are due."""
        added = dt - self.lost
        elapsed = self.elapsed + added
        self.lost = (elapsed - self.elapsed) - added
        self.elapsed = elapsed
        backlog = self.backlog + dt / self.fixed_dt
        if backlog >= MOST_TICKS + 1:
            self.backlog = 0.0
            return MOST_TICKS
        due = int(backlog + _ROUNDING)
        self.backlog = backlog - due
        return due if due < MOST_TICKS else MOST_TICKS


class Time:
    """A world's time."""

    __slots__ = ("_clock",)

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    @property
    def tick(self) -> int:
        """How many fixed steps have run."""
        return self._clock.tick

    @property
    def elapsed(self) -> float:
        """Scaled seconds so far, this step's included."""
        return self._clock.elapsed

    @property
    def alpha(self) -> float:
        """How far time has gone into the next fixed step, from 0 to 1: for smooth drawing."""
        return max(self._clock.backlog, 0.0)

    @property
    def fixed_dt(self) -> float:
        """Seconds in a fixed step."""
        return self._clock.fixed_dt

    @property
    def scale(self) -> float:
        """The speed of time, settable, from the next step on. At 0 the fixed stage rests."""
        return self._clock.scale

    @scale.setter
    def scale(self, scale: float) -> None:
        self._clock.scale = checked_amount(scale, "time.scale")

    def __repr__(self) -> str:
        return f"<Time: tick {self.tick}, {self.elapsed:g} s elapsed, scale {self.scale:g}>"
