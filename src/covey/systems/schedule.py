"""A world's systems: adding and removing them, and running a stage."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from inspect import isfunction
from time import perf_counter
from typing import TYPE_CHECKING, Any

from covey.ecs.entities.store import Store
from covey.ecs.resources import ResourceTable
from covey.ecs.storage.sections import Section, SectionState
from covey.errors import CoveyValueError, SystemDefinitionError, suggest
from covey.host.environment import compiling
from covey.host.stopwatch import Stopwatch
from covey.maths import rng
from covey.systems.changed.section import Watches
from covey.systems.clock import Clock
from covey.systems.native_clock import NativeClock
from covey.systems.ordering import STAGES, Ordering, Stages
from covey.systems.signature import default_name, reference_key
from covey.systems.states import InStates, StateTable, as_condition
from covey.systems.system import System, SystemState
from covey.toolchain.backlog import Backlog, Job
from covey.toolchain.loops import Loop

if TYPE_CHECKING:
    from covey.compiler.calls import Call
    from covey.systems.driver import Driver

SystemStates = dict[tuple[str, int], SystemState]
"""By a system's name and its index among namesakes."""

_CRAWL_SECONDS = 1 / 100
"""Two loops that each take longer leave no time for a frame."""


def as_section(seed: int, states: SystemStates) -> SectionState:
    """Return the state that a `Schedule` takes."""
    unread = {(key, name): e for key, each in states.items() for name, e in each.unread.items()}
    return SectionState(unread, fixed=(seed, {key: each.runs for key, each in states.items()}))


class Schedule(Section):
    section = "systems"

    def __init__(
        self, store: Store, resources: ResourceTable, states: StateTable, clock: Clock, seed: int
    ) -> None:
        self._store = store
        self._resources = resources
        self.state_table = states
        self.seed = seed
        self.systems: list[System] = []
        """In the order added."""
        self._stages: Stages | None = None
        self._clock = NativeClock(clock)
        self._backlog = Backlog(self._uncompiled)
        self._shared: dict[object, Any] = {NativeClock: self._clock, Backlog: self._backlog}
        self.loops: dict[Loop, Callable[[], float]] = {}
        """Those that plain systems of Covey's call, with what a run would now take as Python."""
        self.driver: Driver | None = None
        """None until a system can be driven."""
        self._ordering = Ordering()
        self._namesakes: Counter[str] = Counter()
        self.occupied: set[str] = set()
        """The stages that have a system."""
        self.readers: dict[str, list[System]] = {stage: [] for stage in STAGES}
        """The systems that take Events."""
        self.stopwatch: Stopwatch | None = None
        """Set while the world is being profiled."""
        self._unclaimed: SystemStates = {}
        self.watches = Watches(lambda: [each for s in self.systems for each in s.watches()])

    @property
    def stages(self) -> Stages:
        """Each stage's systems in running order, sorted at the first use after a change."""
        if self._stages is None:
            self._stages = self._ordering.stages()
        return self._stages

    def add(
        self,
        fn: Callable[..., object],
        stage: str,
        before: Iterable[object],
        after: Iterable[object],
        when: object,
        name: str | None,
        order: object,
    ) -> None:
        if isinstance(fn, type) or not callable(fn):
            raise SystemDefinitionError(f"A system is a function, not {fn!r}.{_instead_of(fn)}")
        if not isinstance(name, str | None):
            raise SystemDefinitionError(f"A system's name is a str, not {name!r}.")
        name = name or default_name(fn)
        if stage not in STAGES:
            raise SystemDefinitionError(
                f'System "{name}" asks for the stage {stage!r}, but the stages are '
                f"{', '.join(STAGES)}.{suggest(str(stage), STAGES)}"
            )
        condition = as_condition(when, self.state_table, name)
        system = System(fn, name, self._store, self._resources, order, self._shared)
        if not (condition is None or isinstance(condition, InStates)):
            system.next_call = None
        system.stage, system.when = stage, condition
        system.before, system.after = _references(before, name), _references(after, name)
        system.index = self._namesakes[name]
        system.context.draws.key = rng.system_key(self.seed, name, system.index)
        self._ordering.add(system)
        self._stages = None
        self.systems.append(system)
        self._namesakes[name] += 1
        self.occupied.add(stage)
        if system.mailboxes:
            self.readers[stage].append(system)
        for mailbox in system.mailboxes.values():
            self._store.bus.open(mailbox)
        if stage != "render" and (name, system.index) in self._unclaimed:
            system.set_state(self._unclaimed.pop((name, system.index)))
        for key, watch in system.watches():
            self.watches.claim(key, watch)

    def remove(self, reference: object) -> None:
        key = reference_key(reference)
        doomed = [system for system in self.systems if key in system.names()]
        if not doomed:
            shown = reference if isinstance(reference, str) else default_name(reference)
            labels = [system.label for system in self.systems]
            raise CoveyValueError(
                f'"{shown}" is not a system of this world.{suggest(shown, labels)}'
            )
        kept = [system for system in self.systems if key not in system.names()]
        draws = {
            (s.name, s.index): s.context.draws.runs for s in self.systems if s.stage != "render"
        }
        self._stages, self.systems = None, kept
        self.occupied = {system.stage for system in kept}
        for system in doomed:
            system.removed = True
            if system.call is not None:
                system.call.withdraw()
            for mailbox in system.mailboxes.values():
                self._store.bus.close(mailbox)
        for stage, readers in self.readers.items():
            self.readers[stage] = [system for system in readers if not system.removed]
        self._name_all()
        self._ordering = Ordering(kept)
        # A count of draws stays with its name and index, for whoever gets those next.
        for system in kept:
            if system.stage != "render":
                system.context.draws.runs = draws.pop(
                    (system.name, system.index), system.context.draws.runs
                )
        self._unclaimed |= {key: SystemState(runs) for key, runs in draws.items() if runs}

    def reseed(self, seed: int) -> None:
        self.seed = seed
        self._name_all()

    def compile(self) -> None:
        """Another process makes the `loops` meanwhile. Wait for those that play needs."""
        expected = [partial(loop.expect, seconds()) for loop, seconds in self.loops.items()]
        for expect in expected:
            expect(stall=math.inf)
        for system in self.systems:
            system.runner.prepare()
        if any(system.next_call for system in self.systems) and compiling():
            self._start_driver()
        for expect in expected:
            with self._backlog.working(expect):
                expect(stall=_CRAWL_SECONDS)

    def _uncompiled(self) -> list[Job]:
        jobs: list[Job] = [s.runner.prepare for s in self.systems if s.runner.is_waiting]
        return jobs if self.driver else [*jobs, self._start_driver]

    def run(self, stage: str, dt: float) -> None:
        systems = (self._stages or self.stages)[stage]
        if self.driver is not None and self.stopwatch is None:
            self.driver.run(stage, systems, 0, dt)
        else:
            self._run_each(systems, dt)

    def can_run_steps(self) -> bool:
        """Return whether its `driver` can take whole steps, as far as the systems go."""
        if self.driver is None or self.stopwatch is not None or self.readers["render"]:
            return False
        return self.driver.can_run_steps(self._stages or self.stages)

    def _run_each(self, systems: Sequence[System], dt: float) -> None:
        """Give each its turn from Python."""
        for system in systems:
            try:
                if system.removed:
                    continue
                if system.when is not None and not system.when(self._store.world):
                    system.drop_events()
                    continue
                if system.seconds is None:
                    system.check_terms(running=True)
                if self.stopwatch is not None:
                    system.seconds = self.stopwatch.call(system, system.run, dt)
                    continue
                start = perf_counter()
                system.run(dt)
                system.seconds = perf_counter() - start
                if system.next_call is not None:
                    self._hand_over(system, system.next_call)
            except BaseException as error:
                system.blame(error)
                raise

    def _hand_over(self, system: System, next_call: Callable[[], Call | None]) -> None:
        """Have the driver make this system's next runs."""
        if system.removed or (call := next_call()) is system.call:
            return
        self._start_driver()
        if self.driver is not None:
            self.driver.forget()
            system.call = call

    def _start_driver(self) -> None:
        if self.driver is None:
            from covey.systems.driver import DRIVE, Driver

            with self._backlog.working(self._start_driver):
                code = DRIVE.machine_code()
            if code and DRIVE.current():
                self.driver = Driver(self._store, self._clock, self._run_each)

    def run_again(self, name: str, stage: str, dt: float) -> None:
        """Run a system out of its turn, as part of another, if the world has it and it is due."""
        for system in self.stages[stage]:
            if system.name == name and (system.when is None or system.when(self._store.world)):
                system.run(dt)

    def states(self) -> SystemStates:
        """Return the systems' state, uncopied. What render systems draw and read is not state."""
        found = {(s.name, s.index): s.state() for s in self.systems if s.stage != "render"}
        found = {key: state for key, state in found.items() if state.runs or state.unread}
        return dict(sorted({**self._unclaimed, **found}.items()))

    def snapshot_state(self) -> SectionState:
        return as_section(self.seed, self.states())

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        """The state of a system which is not here waits for it to be added."""
        assert state is not None
        seed, runs = state.fixed
        states = {key: SystemState(count) for key, count in runs.items()}
        for (key, name), events in state.values.items():
            states[key].unread[name] = events

        def commit() -> None:
            self.seed, self._unclaimed = seed, dict(states)
            for system in self.systems:
                saved = self._unclaimed.pop((system.name, system.index), None)
                system.set_state(saved or SystemState())
            self._name_all()

        return commit

    def _name_all(self) -> None:
        namesakes: Counter[str] = Counter()
        for system in self.systems:
            system.index = namesakes[system.name]
            system.context.draws.key = rng.system_key(self.seed, system.name, system.index)
            namesakes[system.name] += 1
        self._namesakes = namesakes


def _instead_of(fn: object) -> str:
    """Say what to add in place of a class, or of an instance that cannot be called."""
    cls = fn if isinstance(fn, type) else type(fn)
    if any("__call__" in vars(base) for base in cls.__mro__):
        return f" Pass an instance, {cls.__name__}()."
    methods = [name for name, it in vars(cls).items() if isfunction(it) and name[0] != "_"]
    return f" Pass a method, such as {cls.__name__}(...).{methods[0]}." if methods else ""


def _references(given: Any, name: str) -> tuple[object, ...]:
    references = (
        tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    )
    if references is None or not all(
        callable(each) or isinstance(each, str) for each in references
    ):
        raise SystemDefinitionError(
            f'before= and after= of system "{name}" are lists of systems, not {given!r}. '
            "Write after=[move]."
        )
    return references
