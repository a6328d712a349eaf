"""The one run loop, which windows, headless runs and sweeps share."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Protocol

from covey.app.events import Quit
from covey.app.program import Program
from covey.world import World

if TYPE_CHECKING:
    from covey.app.display import LoadingScreen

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

    def __init__(self, run: Run) -> None:
        self._run = run

    def poll(self) -> Iterable[object]:
        return self._run.program.script(self._run.world)

    def step(self) -> None:
        self._run.world.step()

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
        self.program, self.settings, self.seed = program, dict(settings or {}), seed
        self.steps = 0
        self.stopping = False
        self.between_steps: list[Callable[[], object]] = []
        """Called in order after each step, on the world's thread, when any change is safe."""
        self.on_swap: list[Callable[[], object]] = []
        """Called in order once the run has another world."""
        self.while_paused: list[Callable[[], object]] = []
        """To be called again and again by whatever holds the run between two steps."""
        self.recover: Callable[[Exception], object] | None = None
        """Takes the errors of `play`, which then goes on. Nothing else should catch them."""
        self.failure: Exception | None = None
        """The error at which `recover` holds the run, until somebody clears it."""
        self.world = self.new_world(seed)
        with screen.covering(self.world) if screen else nullcontext():
            program.set_up(self.world, self.settings)
            if screen:
                screen.before_compiling(self.world)
            self.world.compile()

    def new_world(self, seed: int) -> World:
        """Return an empty world, in which `Quit` ends this run."""
        world = World(seed=seed)
        world.on(Quit, lambda _: self.stop())
        return world

    def swap(self, program: Program, world: World) -> None:
        """Between steps, go on with a world from `new_world` that the program has set up."""
        self.program, self.world = program, world
        for task in self.on_swap:
            task()

    def restart(self, settings: Mapping[str, object], seed: int) -> None:
        """Go on with a world that is fresh from `setup`. If that raises, nothing has changed."""
        world = self.new_world(seed)
        self.program.set_up(world, settings)
        world.compile()
        self.settings, self.seed = dict(settings), seed
        self.swap(self.program, world)

    def stop(self) -> None:
        """End the run after the current step."""
        self.stopping = True

    def play(self, limit: int | None = HEADLESS_STEPS, driver: Driver | None = None) -> None:
        """Take `limit` more steps (None: no limit), or fewer if stopped. Headless by default."""
        driver = driver or Headless(self)
        last = None if limit is None else self.steps + limit
        while not self.stopping and self.steps != last:
            try:
                for event in driver.poll():
                    self.world.emit(event)
                driver.step()
                self.steps += 1
                driver.show()
                for task in self.between_steps:
                    task()
            except Exception as error:
                if self.recover is None:
                    raise
                self.recover(error)

    @contextmanager
    def stopping_on_ctrl_c(self, on_sigterm_too: bool = False) -> Iterator[None]:
        """Make Ctrl-C end the run after the current step. A second one interrupts at once."""
        # Pyodide has no signals to catch, and no thread for the watchdog.
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or sys.platform == "emscripten":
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


# Ends a process that is asked to stop while it is held in a compiled system.
# Python runs a signal's handler only between its own instructions, so never in an endless compiled
# loop. But it writes the signal's number to a socket at once, where a thread can read it.

_AFTER_SECOND_SIGNAL = 0.5  # Seconds.
_AFTER_SIGTERM = 5.0
_POLL = 0.1
_CALLERS = ("covey.compiler", "covey.systems.driver")  # The modules that call compiled systems.
_MESSAGE = b"Stopped inside a compiled system that did not return. This step was not saved.\n"


@contextmanager
def ending_stuck_systems() -> Iterator[None]:
    """Enter it on the main thread."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    try:
        threading.Thread(target=_watch, args=(reader,), name="covey watchdog", daemon=True).start()
        yield
    finally:
        signal.set_wakeup_fd(before)
        writer.close()


def _watch(reader: socket.socket) -> None:
    received: list[int] = []
    held, since = None, 0.0
    with reader, suppress(ConnectionError):
        while True:
            with suppress(TimeoutError):
                if not (numbers := reader.recv(64)):
                    return
                received += [n for n in numbers if n in (signal.SIGINT, signal.SIGTERM)]
            if received in ([], [signal.SIGINT]):
                continue
            reader.settimeout(_POLL)
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            patience = _AFTER_SECOND_SIGNAL if len(received) > 1 else _AFTER_SIGTERM
            if frame is not held:
                held, since = frame, time.monotonic()
            module = frame.f_globals.get("__name__", "") if frame else ""
            if module.startswith(_CALLERS) and time.monotonic() - since >= patience:
                os.write(2, _MESSAGE)
                os._exit(128 + received[-1])
