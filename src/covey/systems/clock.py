"""`world.time`, and the arithmetic of the fixed step."""

from __future__ import annotations

import numbers
import operator
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, fields, replace

from covey.ecs.events.bus import Bus
from covey.ecs.storage.sections import Section, SectionState
from covey.ecs.storage.slots import Int64s
from covey.errors import CoveyRuntimeError, CoveyTypeError, CoveyValueError, DamageError

MOST_STEPS = 10_000_000
"""Fixed steps that one step may ask for: 46 hours at 60 a second. More can only be a slip."""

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


def checked_fixed_dt(value: object) -> float:
    if (seconds := checked_amount(value, "fixed_dt")) == 0:
        raise CoveyValueError("fixed_dt must be more than 0.")
    return seconds


@dataclass(frozen=True, slots=True)
class Quit:
    """Ends the run after the current step. Closing the window emits it, and so may a program."""


class Cap(Section):
    """`World(max_fixed_steps=)`, which is saved as it decides how a recording plays."""

    section = "clock"

    def __init__(self, steps: int | None) -> None:
        self.steps = steps
        self.fallback: int | None = None
        """The cap while `steps` is None. It is not state, nor is `counts_dropped`."""
        self.counts_dropped = False
        """Whether time that the fixed stage drops still passes for the other stages."""

    def section_state(self) -> SectionState | None:
        return None if self.steps is None else SectionState({"max_fixed_steps": self.steps})

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        most = state.values.get("max_fixed_steps")
        if type(most) is not int or not 0 < most < 1 << 63:
            raise DamageError("the clock is out of range")

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        return lambda: setattr(self, "steps", state.values["max_fixed_steps"] if state else None)


@dataclass(slots=True)
class Clock(Section):
    """Files hold the fields up to `backlog`. The last two describe the latest step."""

    section = "time"

    fixed_dt: float
    scale: float = 1.0
    tick: int = 0
    elapsed: float = 0.0
    lost: float = 0.0
    """What rounding has dropped from `elapsed`, to be put back (Kahan's summation)."""
    backlog: float = 0.0
    """Time not yet run by the fixed stage, in fixed steps."""
    real_dt: float = 0.0
    dt: float = 0.0
    """What the stages but the fixed one get: `real_dt` scaled, less what a cap has dropped."""

    def advance(self, real_dt: float, cap: Cap) -> int:
        """Move on by unscaled seconds; return how many fixed steps are due.

        The driver compiles it, for a `NativeClock`.
        """
        dt = real_dt * self.scale
        backlog = self.backlog + dt / self.fixed_dt
        most = cap.steps or cap.fallback
        if not most or backlog + _ROUNDING < most + 1:
            due = int(backlog + _ROUNDING)
            self.backlog = backlog - due
        else:
            due = most
            if not cap.counts_dropped:
                dt = (due - self.backlog) * self.fixed_dt
            self.backlog = min(backlog - (due + 1), 0.0)
        added = dt - self.lost
        elapsed = self.elapsed + added
        self.lost = (elapsed - self.elapsed) - added
        self.elapsed, self.real_dt, self.dt = elapsed, real_dt, dt
        return due

    def snapshot_state(self) -> SectionState:
        return SectionState(fixed=replace(self))

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        assert state is not None

        def commit() -> None:
            for field in fields(self):
                setattr(self, field.name, getattr(state.fixed, field.name))

        return commit

    def too_long(self, real_dt: float) -> CoveyValueError:
        return CoveyValueError(
            f"A step of {real_dt:g} seconds at time.scale {self.scale:g} asks for more than "
            f"{MOST_STEPS:,} fixed steps of {self.fixed_dt:g} seconds. dt is the seconds since the "
            "last step, not a clock's reading. For a long run, call world.run(steps)."
        )


class Time:
    """A world's time: `world.time`, or `Res[Time]` in a system."""

    __slots__ = ("_bus", "_clock", "_set_fixed_dt")

    def __init__(self, clock: Clock, bus: Bus, set_fixed_dt: Callable[[float], None]) -> None:
        self._clock, self._bus, self._set_fixed_dt = clock, bus, set_fixed_dt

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
    def real_dt(self) -> float:
        """This step's `dt` before scaling, by which a menu moves in a pause."""
        return self._clock.real_dt

    @property
    def fixed_dt(self) -> float:
        """Seconds in a fixed step. It can be set until the first step."""
        return self._clock.fixed_dt

    @fixed_dt.setter
    def fixed_dt(self, seconds: float) -> None:
        clock, seconds = self._clock, checked_fixed_dt(seconds)
        if seconds == clock.fixed_dt:
            return
        if clock.elapsed:
            raise CoveyRuntimeError(
                "time.fixed_dt cannot change once the world has stepped, as ticks and timers count "
                "in it. Set it in setup; to change the pace, set time.scale."
            )
        self._set_fixed_dt(seconds)

    @property
    def scale(self) -> float:
        """The speed of time, settable, from the next step on. At 0 the fixed stage rests."""
        return self._clock.scale

    @scale.setter
    def scale(self, scale: float) -> None:
        scale = checked_amount(scale, "time.scale")
        self._bus.note_call("set_time", "scale", scale)
        self._clock.scale = scale

    def __repr__(self) -> str:
        return f"<Time: tick {self.tick}, {self.elapsed:g} s elapsed, scale {self.scale:g}>"
