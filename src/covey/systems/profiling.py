"""Timing every step of a world, for `--profile` and the inspector. It costs nothing until asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from threading import get_ident
from typing import Any, Protocol

from covey.ecs.entities.store import Store
from covey.host.stopwatch import Callee, Stopwatch, running
from covey.systems.schedule import Schedule
from covey.systems.system import System

REST = Callee("rest", "rest of the step")
"""Covey's own work, `when=` conditions, and the timing itself."""

Row = System | Callee
Listener = Callable[[Mapping[Row, float]], object]
"""Is given the seconds of each row that ran in one step, or in the drawing that followed it."""


def is_drawing(row: Row) -> bool:
    """Return whether a row belongs to `world.render`, and so is no part of the step."""
    if isinstance(row, System):
        return row.stage == "render"
    return row.kind == "behaviour" and row.name.endswith(".on_render")


class Timed(Protocol):
    """What a profiler needs of a world's internals."""

    store: Store
    schedule: Schedule
    observers: list[Any]


class Profiler(Stopwatch):
    """A world's one stopwatch. It is among the step's observers for as long as it has listeners."""

    def __init__(self, world: Timed) -> None:
        super().__init__()
        self._world, self._bus = world, world.store.bus
        self._listeners: list[Listener] = []
        self._stepped = False
        self._thread = 0
        self._depth: int | None = None
        """During a step, the depth of the bus as that began."""
        self._outer: Stopwatch | None = None
        """That of another world, if one of its systems is stepping this one."""

    @classmethod
    def listen(cls, world: Timed, listener: Listener) -> Profiler:
        """Have `listener` told of every step from the next on."""
        profiler = world.schedule.stopwatch
        if not isinstance(profiler, Profiler):
            profiler = world.schedule.stopwatch = cls(world)
            world.observers.append(profiler)
        profiler._listeners.append(listener)
        return profiler

    def leave(self, listener: Listener) -> None:
        self._listeners.remove(listener)
        if not self._listeners:
            self._stop()
            self._world.schedule.stopwatch = None
            self._world.observers.remove(self)

    def flush(self) -> None:
        """Tell of the last step, if not yet done. The further frames of a pause are dropped."""
        if self._depth is None:
            stepped, self._stepped = self._stepped, False
            spent: Any = self.spent
            for listener in self._listeners if stepped else ():
                listener(spent)
            spent.clear()

    def step_begins(self, dt: float) -> None:
        # With a depth, an `after_step` callback is taking this step, within another.
        if self._depth is None and self._listeners:
            self.flush()
            self._thread = get_ident()
            self._outer, self._depth = running.get(self._thread), self._bus.depth
            running[self._thread] = self
            self.switch(REST)

    def step_ends(self) -> None:
        if self._depth == self._bus.depth:
            self._stop()

    def _stop(self) -> None:
        if self._depth is None:
            return
        self.switch(None)
        if self._outer is None:
            running.pop(self._thread, None)
        else:
            running[self._thread] = self._outer
        self._depth, self._stepped = None, True
