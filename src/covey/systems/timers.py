"""Timers: events that are emitted after some fixed steps."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Collection
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

from covey.ecs.components.classes import NeverComponent
from covey.ecs.events.bus import Bus, as_event
from covey.ecs.storage.sections import SectionState, check_alive
from covey.ecs.storage.side_tables import SideTable
from covey.ecs.storage.slots import Int64s
from covey.errors import CoveyTypeError, CoveyValueError, DamageError, Failures
from covey.systems.clock import Clock, checked_amount

_MOST_REPEATS = 1000
"""Of one timer in one fixed step."""
_FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, partial)


def _check_period(seconds: float, fixed_dt: float) -> None:
    if seconds * _MOST_REPEATS < fixed_dt:
        raise CoveyValueError(
            f"A timer cannot repeat every {seconds:g} seconds, which is over {_MOST_REPEATS:,} "
            "times in a fixed step. For once in each, give it world.time.fixed_dt."
        )


class _Running(NamedTuple):
    id: int
    """Its entity, or 0 for the world."""
    start: int
    """How many fixed steps had begun when it was made."""
    seconds: float
    repeat: bool
    fired: int
    event: Any

    def due(self, fixed_dt: float) -> int:
        """Return the number of the fixed step, from 1, in which it next fires."""
        # From the start each time, so that no rounding adds up. 0.1 * 3 s is 3 steps of 0.1 s.
        steps = self.seconds * (self.fired + 1) / fixed_dt * (1 - 1e-14)
        return self.start + max(math.ceil(min(steps - 1e-9, 2.0**62)), 1)


class Timers(SideTable):
    """A world's timers. `running` is the truth: the queue and the index may list more."""

    section = "timers"

    def __init__(self, has_side_data: set[int], bus: Bus, clock: Clock) -> None:
        super().__init__(has_side_data)
        self._bus, self._clock = bus, clock
        self._made = 0
        self.running: dict[int, _Running] = {}
        """By serial number, in the order made."""
        self.queue: list[tuple[int, int, int]] = []
        """A heap of (the step that is due, serial number, times fired)."""
        self._by_entity: dict[int, set[int]] = {}
        self.begun = 0
        """During a fixed step, its number from 1. Otherwise no more than the clock's tick."""

    def start(self, id: int, seconds: float, event: object, repeat: bool) -> Timer:
        seconds, fixed_dt = checked_amount(seconds, "A timer's seconds"), self._clock.fixed_dt
        if type(repeat) is not bool:
            raise CoveyTypeError(f"repeat is True or False, not {repeat!r}.")
        if repeat:
            _check_period(seconds, fixed_dt)
        if isinstance(event, _FUNCTIONS):
            raise CoveyTypeError(
                "emit_after() takes an event, and would never call this function. Emit an instance "
                "of a class of yours, and give the function to world.on(ThatClass, function)."
            )
        event = as_event(event)
        self._bus.note_call("start_timer", id, seconds, event, repeat)
        timer = _Running(id, self._now(), seconds, repeat, 0, event)
        self._made = serial = self._made + 1
        if len(self.queue) > 2 * len(self.running) + 64:  # Most were cancelled.
            self._requeue()
        heapq.heappush(self.queue, (timer.due(fixed_dt), serial, 0))
        if id:
            self.has_side_data.add(id)
            self._by_entity.setdefault(id, set()).add(serial)
        self.running[serial] = timer
        return Timer(self, serial)

    def fire(self) -> None:
        """Emit what is due in the step that has begun. If a handler raises, the rest still fire."""
        if self.queue[0][0] > self.begun:
            return
        failures = Failures()
        while self.queue and self.queue[0][0] <= self.begun:
            _, serial, fired = self.queue[0]
            timer = self.running.get(serial)
            if timer is None or timer.fired != fired:
                heapq.heappop(self.queue)
                continue
            if timer.repeat:
                again = _Running(timer.id, timer.start, timer.seconds, True, fired + 1, timer.event)
                heapq.heappush(self.queue, (again.due(self._clock.fixed_dt), serial, fired + 1))
                self.running[serial] = again
            else:
                self._end(serial)
            failures.call(self._bus.emit, timer.event, timer.id)
        failures.propagate()

    def remaining(self, serial: int) -> float:
        timer = self.running.get(serial)
        if timer is None:
            return 0.0
        passed = (self._now() - timer.start) * self._clock.fixed_dt
        return max(timer.seconds * (timer.fired + 1) - passed, 0.0)

    def serials(self, id: int) -> list[int]:
        """Return an entity's timers in the order made. The world's (0) cost a pass over all."""
        if id:
            return sorted(self.running.keys() & self._by_entity.get(id, ()))
        return [serial for serial, timer in self.running.items() if not timer.id]

    def cancel(self, serial: int) -> None:
        if serial in self.running:
            self._bus.note_call("cancel_timer", Timer(self, serial))
            self._end(serial)

    def _end(self, serial: int) -> None:
        if id := self.running.pop(serial).id:
            self._by_entity[id].discard(serial)

    def _now(self) -> int:
        return max(self.begun, self._clock.tick)

    def set_fixed_dt(self, seconds: float) -> None:
        """Change the clock's fixed step, unless a repeating timer is too quick for it."""
        for timer in self.running.values():
            if timer.repeat:
                _check_period(timer.seconds, seconds)
        self._bus.note_call("set_time", "fixed_dt", seconds)
        self._clock.fixed_dt = seconds
        self._requeue()

    def _requeue(self) -> None:
        fixed_dt, timers = self._clock.fixed_dt, self.running.items()
        self.queue = sorted((each.due(fixed_dt), serial, each.fired) for serial, each in timers)

    # As a side table

    def forget(self, id: int) -> None:
        if id in self._by_entity:
            for serial in self._by_entity[id]:
                self.running.pop(serial, None)
            del self._by_entity[id]

    def ids(self) -> Collection[int]:
        return self._by_entity

    # As a section

    def section_state(self) -> SectionState | None:
        running = [(serial, *timer) for serial, timer in self.running.items()]
        return SectionState({"made": self._made, "running": running}) if self._made else None

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        made, running = state.values.get("made"), state.values.get("running")
        if type(made) is not int or type(running) is not list:
            raise DamageError("its timers do not add up")
        last = 0
        for timer in running:
            match timer:
                case [int(serial), int(), int(start), float(span), bool(repeat), int(fired), _] if (
                    last < serial <= made
                    and 0 <= min(start, fired) <= max(start, fired) < 1 << 62
                    and (0 < span < math.inf or (span == 0 and not repeat))
                ):
                    last = serial
                case _:
                    raise DamageError("a timer is out of range")
        check_alive([timer[1] for timer in running if timer[1]], ids)

    @staticmethod
    def check_against(state: SectionState, clock: Clock) -> None:
        """Raise if a file's timer would fire without end, to catch up with the file's clock."""
        for _, *fields in state.values["running"]:
            timer = _Running(*fields)
            too_quick = timer.seconds * _MOST_REPEATS < clock.fixed_dt
            if timer.repeat and (too_quick or timer.due(clock.fixed_dt) < clock.tick):
                raise DamageError("a timer does not fit its clock")

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        made, saved = (state.values["made"], state.values["running"]) if state else (0, ())
        running = {serial: _Running(*timer) for serial, *timer in saved}
        by_entity: dict[int, set[int]] = {}
        for serial, timer in running.items():
            if timer.id:
                by_entity.setdefault(timer.id, set()).add(serial)

        def commit() -> None:
            self._made, self.running, self._by_entity, self.begun = made, running, by_entity, 0
            self._requeue()
            self.has_side_data.update(by_entity)

        return commit


class Timer(NeverComponent):
    """What `emit_after` returns. It is state, and a component's field may hold it."""

    __slots__ = ("_serial", "_timers")

    def __init__(self, timers: Timers, serial: int) -> None:
        self._timers, self._serial = timers, serial

    @property
    def remaining(self) -> float:
        """Seconds of fixed steps until it next fires; 0 once it has ended."""
        return self._timers.remaining(self._serial)

    def cancel(self) -> None:
        """End it. Does nothing if it has ended."""
        self._timers.cancel(self._serial)

    def __eq__(self, other: object) -> bool:
        return timer_parts(self) == timer_parts(other) if type(other) is Timer else NotImplemented

    def __hash__(self) -> int:
        return self._serial

    def __deepcopy__(self, memo: object) -> Timer:
        return self

    def __repr__(self) -> str:
        timer = self._timers.running.get(self._serial)
        if timer is None:
            return "<Timer: ended>"
        again = f", then every {timer.seconds:g} s" * timer.repeat
        return f"<Timer: {type(timer.event).__name__} in {self.remaining:g} s{again}>"


def timer_parts(timer: Timer) -> tuple[Timers, int]:
    """Return what a timer is made from."""
    return timer._timers, timer._serial
