"""The one run loop, which windows, headless runs and sweeps share."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Protocol

from covey.app.events import Quit
from covey.app.program import Program
from covey.app.watchdog import ending_stuck_systems
from covey.world import World

if TYPE_CHECKING:
    from covey.app.loading_screen import LoadingScreen

HEADLESS_STEPS = 600


class Driver(Protocol):
    """Where a run's input and time come from, and where its frames go."""

    def poll(self) -> Iterable[object]:
        """Return the input events for the coming step."""

    def step(self) -> None:
        """Step the world once."""

    def show(self) -> None:
        """Show the world as it is now, and wait until the next frame is due."""


class Headless:
    """Takes input from the program's `script`, steps by the fixed step, and shows nothing."""

    def __init__(self, program: Program, world: World) -> None:
        self._program = program
        self._world = world

    def poll(self) -> Iterable[object]:
        return self._program.script(self._world)

    def step(self) -> None:
        self._world.step()

    def show(self) -> None:
        pass


class Run:
    """A program's world, set up and compiled, and the loop that plays it."""

    def __init__(
        self,
        program: Program,
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
        screen: LoadingScreen | None = None,
    ) -> None:
        self.program = program
        self.world = World(seed=seed)
        self.steps = 0
        self.stopping = False
        self.between_steps: list[Callable[[], object]] = []
        """Called in order after each step, on the world's thread, when any change is safe."""
        self.world.on(Quit, lambda _: self.stop())
        with screen.covering(self.world) if screen else nullcontext():
            program.set_up(self.world, settings or {})
            if screen:
                screen.before_compiling(self.world)
            self.world.compile()

    def stop(self) -> None:
        """End the run after the current step."""
        self.stopping = True

    def play(self, limit: int | None = HEADLESS_STEPS, driver: Driver | None = None) -> None:
        """Take `limit` more steps (None: no limit), or fewer if stopped. Headless by default."""
        driver = driver or Headless(self.program, self.world)
        last = None if limit is None else self.steps + limit
        while not self.stopping and self.steps != last:
            for event in driver.poll():
                self.world.emit(event)
            driver.step()
            self.steps += 1
            driver.show()
            for task in self.between_steps:
                task()

    @contextmanager
    def stopping_on_ctrl_c(self, on_sigterm_too: bool = False) -> Iterator[None]:
        """Make Ctrl-C end the run after the current step. A second one interrupts at once."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def interrupt(number: int, _: object) -> None:
            self.stop()
            signal.signal(number, signal.default_int_handler)

        numbers = [signal.SIGINT, signal.SIGTERM] if on_sigterm_too else [signal.SIGINT]
        before = {number: signal.signal(number, interrupt) for number in numbers}
        try:
            with ending_stuck_systems():
                yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
