"""`world.time`, and the arithmetic of the fixed step."""

from __future__ import annotations

import numbers
import operator
import reprlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from covey.core.errors import CoveyTypeError, CoveyValueError, DamageError
from covey.core.storage.sections import Section, SectionState
from covey.core.storage.slots import Int64s

MOST_TICKS = 8
"""Fixed steps in one step, by default. Catching up on more makes the next frame later still."""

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


def checked_count(value: object, name: str, least: int) -> int:
    """Return a whole number from `least` up, or raise."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise CoveyTypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= (count := operator.index(value)) < 1 << 63:
        raise CoveyValueError(
            f"{name} must be from {least} to 2**63 - 1, but it is {reprlib.repr(value)}."
        )
    return count


class Lag:
    """Warns once about a world that drops its backlog step after step. One hitch says nothing."""

    _CLOSE = 8
    """Two drops belong together if they are at most this many full steps apart."""
    _MANY = 20

    def __init__(self) -> None:
        self._drops = self._tick = 0
        self._warned = False

    def note_drop(self, clock: Clock, wanted: float) -> None:
        close = 0 <= clock.tick - self._tick <= self._CLOSE * clock.most_ticks
        self._drops, self._tick = self._drops + 1 if close else 1, clock.tick
        if self._drops >= self._MANY and not self._warned:
            self._warned = True
            warnings.warn(
                f"Step after step needs about {wanted:.3g} fixed steps, but only "
                f"{clock.most_ticks} may run, so the fixed stage is falling behind. Raise "
                "World(max_fixed_steps=...) or fixed_dt, or lower time.scale.",
                RuntimeWarning,
                stacklevel=5,
            )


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
    most_ticks: int = MOST_TICKS

    def advance(self, dt: float, lag: Lag) -> int:
        """Move on by scaled seconds; return how many fixed steps are due."""
        backlog = self.backlog + dt / self.fixed_dt
        if backlog + _ROUNDING < self.most_ticks + 1:
            due = int(backlog + _ROUNDING)
            self.backlog = backlog - due
        else:
            lag.note_drop(self, backlog)
            due = self.most_ticks
            self.backlog = min(backlog - (due + 1), 0.0)
        added = dt - self.lost
        elapsed = self.elapsed + added
        self.lost = (elapsed - self.elapsed) - added
        self.elapsed = elapsed
        return due


class Cap(Section):
    """Saves `max_fixed_steps`, which decides how a recording plays, if it is not the default."""

    section = "clock"

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def section_state(self) -> SectionState | None:
        most = self._clock.most_ticks
        return None if most == MOST_TICKS else SectionState({"max_fixed_steps": most})

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        most = state.values.get("max_fixed_steps")
        if type(most) is not int or not 0 < most < 1 << 63:
            raise DamageError("the clock is out of range")

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        most = state.values["max_fixed_steps"] if state else MOST_TICKS
        return lambda: setattr(self._clock, "most_ticks", most)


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
