"""`World`: the facade that joins entities, systems and behaviours, and steps them."""

from __future__ import annotations

import numbers
import operator
import random
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, Protocol

from covey.behaviours import dying, update_list
from covey.ecs.base import WorldBase
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.held import Attachments, Held, find_held
from covey.ecs.entities.store import Store
from covey.ecs.events.bus import Mailbox
from covey.ecs.query.frames import world_html
from covey.ecs.resources import FromSetup, ResourceTable
from covey.ecs.storage import mending
from covey.ecs.storage.sections import Section, SectionState
from covey.errors import CoveyRuntimeError, CoveyTypeError, Failures
from covey.host.progress import ProgressBar
from covey.host.stopwatch import running, timed
from covey.systems.clock import (
    MOST_STEPS,
    Cap,
    Clock,
    Quit,
    Time,
    checked_amount,
    checked_count,
    checked_fixed_dt,
)
from covey.systems.schedule import Schedule
from covey.systems.states import States, StateTable
from covey.systems.system import warn_of_idle
from covey.systems.timers import Timer as Timer
from covey.systems.timers import Timers
from covey.values.hints import is_coroutine

SystemName = Callable[..., object] | str
"""A system's function, or its name as `world.timings()` shows it."""

_CHANGE = "change of state"


class StepObserver(Protocol):
    def step_begins(self, dt: float) -> None: ...
    def step_ends(self) -> None:
        """Called last, after the `after_step` callbacks, also when the step raised.

        After an interrupt it may be called twice, or with no `step_begins`.
        """


@dataclass
class Internals:
    """What Covey's upper layers need of a world, and programs do not. See `internals`."""

    store: Store
    resources: ResourceTable
    schedule: Schedule
    clock: Clock
    cap: Cap
    timers: Timers
    platform_sine: bool = False
    """Whether the kit turns offsets by the platform's sine, and not by `covey.math`'s."""
    busy: str = ""
    """"step", "render" or "change of state", while one is under way."""
    observers: list[StepObserver] = field(default_factory=list)
    pause_control: Callable[[float], float | None] | None = None
    """Asked before each step and its observers. Returns the `dt` to use, or None for no step."""
    catch: Callable[[Exception], bool] | None = None
    """Told of an error that has ended a step or render. Returns True to keep it from the caller."""
    waking: deque[Callable[[], object]] = field(default_factory=deque)
    """The calls still to make after a load or restore."""
    caches: dict[type, Any] = field(default_factory=dict)
    """What an upper layer has worked out for this world, and can work out again."""
    held: list[Held] = field(default_factory=list)
    """The objects of the state that the program held when setup ended."""
    attachments: Attachments = field(default_factory=lambda: Attachments({}, {}))
    """The handlers and handles of that moment."""

    def end_setup(self) -> dict[type, FromSetup]:
        """Note what setup has made, unless that is done. Return its resources."""
        if self.resources.setup is not None:
            return self.resources.setup
        self.held, self.attachments = self.find_held(), Attachments.of(self.store)
        for owner in self.store.sections:
            owner.end_setup()
        return self.resources.end_setup(self.store.names.by_id, self._fixed())

    def find_held(self) -> list[Held]:
        table = self.resources
        state = {cls: each for cls, each in table.values.items() if cls not in table.transient}
        return find_held(self.store, state, self._fixed())

    def _fixed(self) -> list[object]:
        world, table = self.store.world, self.resources
        return [world.random, world.time, world.resources, *map(table.values.get, table.transient)]

    def is_caught(self, error: BaseException) -> bool:
        return self.catch is not None and isinstance(error, Exception) and self.catch(error)

    def check_at_rest(self, call: str) -> None:
        """Refuse a call that needs the world between steps and with no change half made."""
        if self.busy:
            raise CoveyRuntimeError(
                f"{call} cannot run inside a {self.busy}. Put it off until that has ended: "
                "world.after_step(lambda: ...)."
            )
        self.store.check_unlocked()


class RandomSection(Section):
    """The state of `world.random`."""

    section = "random"

    def __init__(self, generator: random.Random) -> None:
        self._generator = generator

    def snapshot_state(self) -> SectionState:
        return SectionState(fixed=self._generator.getstate())

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        assert state is not None
        return lambda: self._generator.setstate(state.fixed)


def internals(world: World) -> Internals:
    if not isinstance(world, World):
        raise CoveyTypeError(f"Expected a World, but got {world!r}.")
    return world._internals


def _checked_seed(seed: int) -> int:
    if not issubclass(type(seed), numbers.Integral):
        raise CoveyTypeError(f"seed must be a whole number, not {seed!r}.")
    return operator.index(seed)


class World(WorldBase):
    """Entities, resources and systems, independent of every other world.

    `seed` fixes `world.random` and every system's `Rng`. `fixed_dt` is the seconds in a fixed step.
    With `max_fixed_steps`, a step drops the time beyond that many fixed steps. A world is used
    from one thread at a time.
    """

    def __init__(
        self, seed: int = 0, fixed_dt: float = 1 / 60, max_fixed_steps: int | None = None
    ) -> None:
        seed, clock = _checked_seed(seed), Clock(checked_fixed_dt(fixed_dt))
        if max_fixed_steps is not None:
            max_fixed_steps = checked_count(max_fixed_steps, "max_fixed_steps", 1)
        super().__init__()
        store, resources = self._store, self._resource_table
        self._random = random.Random(seed)
        self._clock, self._cap = clock, Cap(max_fixed_steps)
        store.sections.extend([clock, self._cap, RandomSection(self._random)])
        self._timers = store.add_side_table(
            lambda has_side_data: Timers(has_side_data, store.bus, clock)
        )
        self._time = Time(clock, store.bus, self._timers.set_fixed_dt)
        self._state_table = StateTable(store)
        self._states = States(self._state_table, self._change_states_if_idle)
        self._schedule = Schedule(store, resources, self._state_table, clock, seed)
        store.sections.extend([self._state_table, self._schedule, self._schedule.watches])
        self._internals = Internals(
            store, resources, self._schedule, clock, self._cap, self._timers
        )
        self._afterwards: deque[Callable[[], object]] = deque()
        self._quits = Mailbox(Quit)
        store.bus.open(self._quits)
        self._reviewed = -1
        """How many classes the entities had had at the last `_review`."""

    @property
    def time(self) -> Time:
        """The clock: `tick`, `elapsed`, `alpha`, `real_dt`, `fixed_dt` and `scale`."""
        return self._time

    @property
    def seed(self) -> int:
        """The seed that the world was made with, or was given by `reseed` or a load."""
        return self._schedule.seed

    def reseed(self, seed: int) -> None:
        """Give `world.random` and every system's `Rng` a new seed, as for forks of one snapshot."""
        seed = _checked_seed(seed)
        self._store.bus.note_call("reseed", seed)
        self._random.seed(seed)
        self._schedule.reseed(seed)

    @property
    def random(self) -> random.Random:
        """A seeded generator, whose state is saved with the world."""
        return self._random

    @property
    def states(self) -> States:
        """The current member of each `Enum`: `states.set(Mode.PLAY)`, `states[Mode]`."""
        return self._states

    def emit_after(self, seconds: float, event: object, repeat: bool = False) -> Timer:
        """Emit an event when the fixed steps have covered `seconds`; with `repeat`, every time.

        It comes before that fixed step's systems, and after the events of timers made earlier.
        """
        return self._emit_after(0, seconds, event, repeat)

    def add_system(
        self,
        fn: Callable[..., object],
        stage: str = "update",
        before: Sequence[SystemName] = (),
        after: Sequence[SystemName] = (),
        when: Callable[[World], object] | Enum | Collection[Enum] | None = None,
        name: str | None = None,
        order: Literal["random", "parents_first"] | None = None,
    ) -> None:
        """Run `fn` in a stage: "input", "fixed", "update" or "render".

        Its annotations say what it gets. With a component, `Entity` or `EntityId` parameter it runs
        for each row that matches, and otherwise once. It is skipped, and its events are dropped,
        while `when(world)` is false, or the world is not in that state or one of those states.

        `before` and `after` list other systems of the stage, by function or by name. `name` is by
        default the function's `__qualname__`.

        With `order="random"` each run visits the rows in a fresh order, fixed by the seed.
        With `order="parents_first"` it visits each row after its ancestors.
        """
        self._schedule.add(fn, stage, before, after, when, name, order)
        self._reviewed = -1

    def remove_system(self, fn: SystemName) -> None:
        """Stop running a system, at once, in every place where it was added."""
        self._schedule.remove(fn)

    def compile(self) -> None:
        """Compile every `@compiled` system now, and not at its first run."""
        self._schedule.compile()

    def timings(self) -> dict[str, float]:
        """Return each system's seconds in its last run, by name, in running order."""
        stages = self._schedule.stages.values()
        return {system.label: system.last_seconds() for stage in stages for system in stage}

    def step(self, dt: float | None = None) -> None:
        """Run the input stage, the fixed stage as often as `dt` needs, behaviours, then update.

        Without `dt` it is one fixed step. An exception ends the step, and the world stays usable.
        """
        self._step(dt, 1)

    def _step(self, dt: float | None, most: int) -> int:
        """Take a step, and up to the `most` while they need no Python. Return how many."""
        state, bus, clock = self._internals, self._store.bus, self._clock
        if dt is None:
            dt = clock.fixed_dt
        elif type(dt) is not float or not 0.0 <= dt < 1e300:
            dt = checked_amount(dt, "dt")
        if dt * clock.scale > MOST_STEPS * clock.fixed_dt and self._cap.steps is None:
            raise clock.too_long(dt)
        if state.busy or self._store.borrowed:
            state.check_at_rest("world.step()")
        if self._reviewed != len(self._store.seen):
            self._review()
        if state.pause_control is not None and (dt := state.pause_control(dt)) is None:
            return 1
        depth, taken = bus.depth, 1
        try:
            if state.observers:  # Each loop over nothing would add 2% to an empty step.
                for observer in state.observers:
                    observer.step_begins(dt)
            state.busy = "step"
            bus.depth = depth + 1
            taken = self._run_stages(dt, most)
            if self._state_table.pending:
                self._change_states()
            state.busy = ""
            if self._afterwards:
                self._run_afterwards()
            bus.depth = depth
            if state.observers:
                for observer in state.observers:
                    observer.step_ends()
        except BaseException as error:  # Not `finally`: see host.interrupts.
            try:
                self._change_states()
            finally:
                self._afterwards.clear()  # An autosave must not keep a step that is half made.
                state.busy, self._timers.begun, bus.depth = "", 0, depth
                for observer in state.observers:
                    observer.step_ends()
            if not state.is_caught(error):
                raise
        return taken

    def run(self, steps: int, progress: bool = False) -> None:
        """Call `step()` this many times: that many fixed steps, while `time.scale` is 1.

        It stops after a step that emits `covey.app.Quit`.
        With `progress`, a bar shows in a terminal or a notebook once the run has taken a second.
        """
        left = checked_count(steps, "steps", 0)
        quits = self._quits.unread = []
        is_own = getattr(self.step, "__func__", None) is World.step
        with closing(ProgressBar("run", left, "steps", shown=progress)) as bar:
            while left and not quits:
                taken = 1
                if is_own:
                    taken = self._step(None, left)
                else:
                    self.step()
                left -= taken
                if progress:
                    bar.advance(taken)

    def after_step(self, fn: Callable[[], object]) -> None:
        """Call `fn()` once the step, render or change of state under way has ended; else now.

        If that raises, `fn` is dropped.
        """
        if not callable(fn):
            raise CoveyTypeError(f"after_step() takes a function to call later, not {fn!r}.")
        if is_coroutine(fn):
            raise CoveyTypeError(f"after_step() takes a plain function; {fn!r} would only suspend.")
        if self._internals.busy:
            self._afterwards.append(fn)
        else:
            fn()

    def render(self, canvas: object) -> None:
        """Render the behaviours, then run the render stage, which gets `canvas` as a resource."""
        state = self._internals
        state.check_at_rest("world.render()")
        try:
            state.busy, state.resources.canvas = "render", canvas
            if self._store.life_cycles:
                update_list.call_each(
                    self._store, update_list.RENDER, canvas, self._schedule.stopwatch
                )
            self._schedule.run("render", self._clock.dt)
            state.busy, state.resources.canvas = "", None
            self._run_afterwards()
        except BaseException as error:
            self._afterwards.clear()
            state.busy, state.resources.canvas = "", None
            if not state.is_caught(error):
                raise

    def _review(self) -> None:
        """Prepare for the first step, or the first with another system or class."""
        self._internals.end_setup()
        self._reviewed = len(self._store.seen)
        warn_of_idle(self._schedule.systems, self._store)

    def _repr_html_(self) -> str:
        stages = self._schedule.stages.items()
        systems = [(system.label, stage) for stage, held in stages for system in held]
        return world_html(self._store, self._resource_table.values, self._clock.tick, systems)

    def _run_stages(self, real_dt: float, most: int) -> int:
        schedule, clock, store = self._schedule, self._clock, self._store
        timers = self._timers
        paused = not clock.scale
        if store.size > store.small:
            mending.mend(store)
        if schedule.readers["render"]:
            for system in schedule.readers["render"]:
                system.drop_stale_events()
        try:
            if most > 1 and schedule.can_run_steps() and (progress := self._run_ahead(most)):
                taken, due, updated = progress
            else:
                taken, due, updated = 1, clock.advance(real_dt, self._cap), False
                if "input" in schedule.occupied:
                    schedule.run("input", clock.dt)
            while due:
                timers.begun = clock.tick + 1
                if timers.queue:
                    timers.fire()
                if "fixed" in schedule.occupied:
                    schedule.run("fixed", clock.fixed_dt)
                clock.tick += 1
                due -= 1
            if not updated:
                if store.life_cycles:
                    update_list.call_each(store, update_list.UPDATE, clock.dt, schedule.stopwatch)
                if "update" in schedule.occupied:
                    schedule.run("update", clock.dt)
            if dying.Dying in store.seen:
                dying.reap(store)
        finally:
            if schedule.readers["render"]:
                for system in schedule.readers["render"]:
                    system.mark_events_stale()
            if paused:
                for system in schedule.readers["fixed"]:
                    system.drop_events()
        return taken

    def _run_ahead(self, most: int) -> tuple[int, int, bool] | None:
        """Run steps in machine code, unless something in Python is to hear of each."""
        state, store = self._internals, self._store
        if state.observers or state.pause_control or state.catch or self._afterwards:
            return None
        if store.life_cycles or dying.Dying in store.seen or self._state_table.pending:
            return None
        driver = self._schedule.driver
        assert driver is not None
        return driver.run_steps(most, self._cap, self._timers)

    def _run_afterwards(self) -> None:
        failures = Failures()
        while self._afterwards:
            if running:
                failures.call(timed, "callback", self._afterwards.popleft())
            else:
                failures.call(self._afterwards.popleft())
        failures.propagate()

    def _change_states_if_idle(self) -> None:
        """A step, or a change that is under way, will make the change itself."""
        busy, bus = self._internals.busy, self._store.bus
        if busy not in ("step", _CHANGE):
            bus.inside(self._change_states)
        if not busy:
            bus.inside(self._run_afterwards)

    def _change_states(self) -> None:
        state = self._internals
        busy = state.busy
        try:
            state.busy = _CHANGE
            self._state_table.apply()
            state.busy = busy
        except BaseException:
            self._afterwards.clear()
            state.busy = busy
            raise

    def _emit_after(self, id: int, seconds: float, event: object, repeat: bool) -> Timer:
        return self._timers.start(id, seconds, event, repeat)

    def _die(self, entity: Entity) -> None:
        dying.die(self._store, entity)
