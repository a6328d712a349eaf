"""The schedule's way through machine code: many systems in one call, and many steps.

A stage's `Table` has a `Call` for each system that can be run so. Python looks once for what it has
changed, and the driver then goes down the table until something is Python's to do. The schedule
does that, and comes back for the rest.

- A system fills in its `Call` after a run from Python. It gets its next run from Python again if a
  state, resource or global of its own has changed, if storage has moved, or if it needs memory or
  threads.
- A command that a hook hears ends the native call. Python finishes the batch, and the driver goes
  on after it.
- `world.run` steps a copy of the clock, and returns for a timer, for mending, and after 40 ms for
  Ctrl-C. A plain system, a behaviour, a recording or `collect` brings it back in every step.
- Python starts each run of a system with `changed=`, `parents_first`, a function as `when=`, or a
  packed global, which might be a resource that an earlier system writes. It starts all of them
  while a world is profiled.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from time import perf_counter
from typing import Any, NamedTuple, cast

from covey.compiler import calls
from covey.compiler.calls import (
    DONE,
    NOT_BEGUN,
    RAISED,
    UNAPPLIED,
    UNREADY,
    Call,
    nanoseconds,
    release_gil,
    take_gil,
)
from covey.ecs.entities.store import Store
from covey.ecs.storage import batch, mending
from covey.ecs.storage.batch_kernel import Job
from covey.ecs.storage.ledger import Ledger
from covey.host.structs import Bytes, Struct, Structs
from covey.systems.clock import Cap, Clock
from covey.systems.native_clock import NativeCap, NativeClock
from covey.systems.ordering import STAGES, Stages
from covey.systems.states import InStates
from covey.systems.system import System
from covey.systems.timers import Timers
from covey.toolchain.loops import Loop

_STEP = STAGES[:3]
INPUT, FIXED, UPDATE = range(3)
_LATE = -1
"""One more way for a call to end: it is done, and Python is to hear Ctrl-C before the next."""
_PATIENCE = 40_000_000
"""Nanoseconds, from which a call is late."""
_BRIEF = 10_000
"""Nanoseconds. Reading the time is half of such a step, so between two of them systems are timed
only where Python is known to come next."""
_NEVER = 1 << 62

InPython = Callable[[Sequence[System], float], None]
"""Gives some systems their turns from Python, with a `dt`."""


class Table(Struct):
    """The systems of one stage, in running order."""

    calls: Structs[Call | None]
    resting: Bytes
    """Set for each that its `when=` skips in the present states."""
    length: int

    def __init__(self, systems: Sequence[System]) -> None:
        self.systems = systems
        driven = [at for at, system in enumerate(systems) if system.call] + [len(systems)]
        self.next_driven = [driven[bisect_right(driven, at)] for at in range(len(systems))]
        """For each, the next that has a call, or else the length."""
        self.stretches: list[Stretch | None] = [None] * len(systems)
        super().__init__(
            calls=Structs(system.call for system in systems),
            resting=bytearray(len(systems) + 1),
            length=len(systems),
        )

    def stretch(self, start: int) -> Stretch:
        """Work out the systems from `start` up to the next that is Python's in every state."""
        turns = takewhile(lambda at: _may_be_passed(self.systems[at]), range(start, self.length))
        made = self.stretches[start] = Stretch((self, at) for at in turns)
        return made


def _is_gated(system: System) -> bool:
    """Return whether the states say if it is skipped, and skipping it is no work."""
    return isinstance(system.when, InStates) and not system.mailboxes


def _may_be_passed(system: System) -> bool:
    return system.call is not None or _is_gated(system)


class Stretch:
    """What Python does before and after the driver runs some consecutive systems."""

    def __init__(self, turns: Iterable[tuple[Table, int]]) -> None:
        self.gates: list[tuple[Any, int, Any]] = []
        self.checks: list[tuple[Call, Callable[[], object]]] = []
        self.finishes: list[Callable[[], None]] = []
        self.jobs: list[Job] = []
        self.reserves = False
        for table, at in turns:
            if _is_gated(system := table.systems[at]):
                self.gates.append((table.resting, at, system.when))
            if (call := table.calls[at]) is not None:
                self.checks += [(call, check) for check in call.checks]
                self.finishes += call.finishes
                self.jobs += [call.job] if call.job else []
                self.reserves |= bool(call.reserves)
        self.lends = self.reserves
        """Whether commands are expected. Getting ready for them costs as much as 50 systems."""
        self.is_bare = not (self.gates or self.checks or self.finishes or self.jobs)

    def look(self) -> bool:
        """Find which systems rest, and leave to Python those for which something has changed."""
        try:
            for resting, at, holds in self.gates:
                resting[at] = not holds(None)
            for call, has_changed in self.checks:
                if has_changed():
                    call.moves = UNREADY
        except Exception:  # It is raised again in the turn of the system at fault.
            return False
        return True


class Steps(Struct):
    """Whole steps, and how far they have got."""

    tables: Structs[Table]
    """By `INPUT`, `FIXED` and `UPDATE`."""
    clock: NativeClock
    cap: NativeCap
    most: int
    timer: int
    """The number of the first fixed step in which a timer fires."""
    ledger: Ledger | None
    most_slots: int
    """Beyond these, the next step has mending to do."""

    begun: int
    stage: int
    due: int
    """The fixed steps that are left of this step, one that is under way included."""

    def __init__(self, tables: Structs[Table], clock: NativeClock) -> None:
        self.stretch = Stretch((table, at) for table in tables for at in range(table.length))
        ledger = self.stretch.jobs[0].ledger if self.stretch.jobs else None
        super().__init__(tables=tables, clock=clock, cap=NativeCap(), ledger=ledger)


class Progress(NamedTuple):
    """How far `Driver.run_steps` got."""

    steps: int
    """How many it began."""
    due: int
    """The fixed steps that are left of the last."""
    updated: bool
    """Whether that one's update stage has run."""


class Driver(Struct):
    """One world's way through its tables."""

    moves: int
    at: int
    """The system whose turn came last, or the table's length."""
    ending: int
    """How that turn ended."""
    applied: int
    """Set when a system gives commands."""
    timing: int
    """Whether each system is timed, or only the step."""
    thread: int
    now: int
    deadline: int

    def __init__(self, store: Store, clock: NativeClock, in_python: InPython) -> None:
        super().__init__()
        self._store, self._clock, self._in_python = store, clock, in_python
        self._drive = DRIVE.compiled()
        self._tables: dict[str, Table] = {}
        self._steps: Steps | None = None
        self._stages: Stages | None = None
        """Those for which `_steps` was worked out."""
        self._left_at = 0.0

    def forget(self) -> None:
        """Call it before a system gets another `Call`."""
        self._tables, self._stages = {}, None

    def run(self, stage: str, systems: Sequence[System], at: int, dt: float) -> None:
        """Run a stage's systems from `at` on."""
        table, store, stop = self._tables.get(stage), self._store, len(systems)
        if table is None or table.systems is not systems:
            table = self._tables[stage] = Table(systems)
        while at < stop:
            call, start = table.calls[at], at
            if call is not None and call.moves == store.moves:
                stretch, error = table.stretches[at] or table.stretch(at), None
                try:
                    if stretch.is_bare:  # Two calls fewer are a tenth of a small step.
                        ending = self._drive(self.address, store.moves, table.address, at, dt, 0)
                    elif not stretch.look():
                        ending, self.at, self.ending = NOT_BEGUN, at, NOT_BEGUN
                    elif stretch.lends:
                        self.applied = False
                        ending = batch.lend(store, self._enter, stretch, table.address, at, dt, 0)
                        stretch.lends = stretch.reserves or bool(self.applied)
                    elif (ending := self._enter(stretch, table.address, at, dt, 0)) == UNAPPLIED:
                        stretch.lends = True
                        cast("Call", table.calls[self.at]).apply()
                except BaseException as caught:
                    error = self._blame(table, caught)
                if error is not None:
                    raise error
                if ending == DONE:
                    return
                at = self._next(table)
            if at == start:
                at = table.next_driven[at]
                self._in_python(systems[start:at], dt)

    def can_run_steps(self, stages: Stages) -> bool:
        """Return False if some system is Python's in every step."""
        if self._stages is not stages:
            self._stages = self._steps = None
            if all(_may_be_passed(system) for stage in _STEP for system in stages[stage]):
                self._steps = Steps(Structs(Table(stages[stage]) for stage in _STEP), self._clock)
            self._stages = stages
        return self._steps is not None

    def run_steps(self, most: int, cap: Cap, timers: Timers) -> Progress | None:
        """Run up to the `most` steps, from the clock's advance in the first to the last's systems.

        Where Python has something to do, finish that stage and go no further.
        """
        store, steps, clock = self._store, self._steps, self._clock.original
        assert steps is not None
        if not (stretch := steps.stretch).look():
            return None
        is_large, calm = store.size > store.small, mending.calm_steps(store)
        steps.most = min(most, 1 + calm) if is_large else most
        steps.most_slots = _NEVER if is_large else store.small
        steps.timer = timers.queue[0][0] if timers.queue else _NEVER
        steps.begun = 0
        steps.clock.load()
        steps.cap.load(cap)

        def take_back() -> None:
            if steps.begun:
                steps.clock.unload()
                timers.begun = clock.tick + (steps.stage == FIXED)
                mending.count_steps(store, calm, steps.begun - 1 if is_large else 0)

        def enter() -> int:
            try:
                ending = self._enter(stretch, 0, 0, clock.fixed_dt, steps.address)
                take_back()  # Before `lend` calls any hook.
            except BaseException:
                take_back()
                raise
            return ending

        try:
            batch.lend(store, enter) if stretch.jobs else enter()
        except BaseException as caught:
            error = self._blame(steps.tables[steps.stage], caught)
        else:
            return self._finish_stage(steps, clock)
        raise error

    def _finish_stage(self, steps: Steps, clock: Clock) -> Progress:
        stage, table = steps.stage, steps.tables[steps.stage]
        dt = clock.fixed_dt if stage == FIXED else clock.dt
        self.run(_STEP[stage], table.systems, self._next(table), dt)
        clock.tick += stage == FIXED
        return Progress(steps.begun, steps.due - (stage == FIXED), stage == UPDATE)

    def _enter(self, stretch: Stretch, table: int, at: int, dt: float, steps: int) -> int:
        try:
            ending = self._drive(self.address, self._store.moves, table, at, dt, steps)
            for finish in stretch.finishes:
                finish()
        except BaseException:
            for finish in stretch.finishes:
                finish()
            raise
        if ending == UNAPPLIED:
            self._left_at = perf_counter()
        return ending

    def _next(self, table: Table) -> int:
        """Return the system whose turn comes after the driver has left off."""
        at, ending, self.ending = self.at, self.ending, DONE
        if ending != DONE and (call := table.calls[at]) is not None:
            if ending == NOT_BEGUN:
                call.moves = UNREADY
            elif ending == UNAPPLIED:
                call.seconds += perf_counter() - self._left_at
        return at if ending in (DONE, NOT_BEGUN) else at + 1

    def _blame(self, table: Table, error: BaseException) -> BaseException:
        """Return the exception as it would have come from that system's run in Python."""
        ending, self.ending = self.ending, DONE
        if ending not in (DONE, NOT_BEGUN) and self.at < table.length:
            if ending == RAISED and (call := table.calls[self.at]) is not None:
                error = call.failed(error)
            table.systems[self.at].blame(error)
        return error


def drive(driver: Driver, moves: int, table: Table, at: int, dt: float, steps: Steps) -> int:
    """Run a table from `at` on, or else whole steps. Return how the last turn ended."""
    driver.moves, driver.thread = moves, release_gil()
    driver.now = nanoseconds()
    driver.deadline, driver.timing = driver.now + _PATIENCE, True
    if table:
        _run_table(driver, table, at, dt)
    else:
        _run_steps(driver, steps, dt)
    take_gil(driver.thread)
    return driver.ending


def _run_table(driver: Driver, table: Table, start: int, dt: float) -> bool:
    """Return whether it came to the end."""
    for at in range(start, table.length):
        if table.resting[at]:
            continue
        call = table.calls[at]
        driver.at, driver.ending = at, NOT_BEGUN
        if not call or call.moves != driver.moves:
            return False
        driver.ending = RAISED  # Unless it returns.
        driver.ending = calls.run(call, dt, driver.thread)
        if driver.ending == NOT_BEGUN:
            return False
        if driver.timing:
            now = nanoseconds()
            call.seconds, driver.now = (now - driver.now) * 1e-9, now
        if driver.ending != DONE:
            driver.applied = True
        if driver.ending == UNAPPLIED:
            return False
        if driver.now > driver.deadline:
            driver.ending = _LATE
            return False
    driver.at, driver.ending = table.length, DONE
    return True


def _run_steps(driver: Driver, steps: Steps, dt: float) -> None:
    """Do as `World._run_stages`, again and again. It ends within a step, or at the end of one."""
    clock, tables = steps.clock, steps.tables
    while True:
        began, steps.begun = driver.now, steps.begun + 1
        steps.stage, steps.due = INPUT, clock.advance(dt, steps.cap)
        clock.alpha = max(clock.backlog, 0.0)
        if steps.due > 1 or steps.begun == steps.most or clock.tick + 2 >= steps.timer:
            driver.timing = True
        if not _run_table(driver, tables[INPUT], 0, clock.dt):
            return
        while steps.due:
            if clock.tick + 1 >= steps.timer:
                steps.stage, driver.at = INPUT, tables[INPUT].length
                return
            steps.stage = FIXED
            if not _run_table(driver, tables[FIXED], 0, clock.fixed_dt):
                return
            clock.tick += 1
            steps.due -= 1
        steps.stage = UPDATE
        if not _run_table(driver, tables[UPDATE], 0, clock.dt):
            return
        driver.now = nanoseconds()
        driver.timing = driver.now - began > _BRIEF
        if steps.begun == steps.most or driver.now > driver.deadline:
            return
        if steps.ledger and steps.ledger.size > steps.most_slots:
            return


DRIVE = Loop(drive, "the schedule")
