"""`serve` and `Inspector`: the page's server, and pausing, for a loop that is the user's own."""

from __future__ import annotations

import math
import sys
import time
from time import perf_counter
from typing import TYPE_CHECKING, Self

from covey.errors import CoveyRuntimeError, MissingExtraError
from covey.inspector.handlers import Handlers
from covey.systems.clock import checked_amount
from covey.world import Internals, World, internals

if TYPE_CHECKING:
    from covey.inspector.server import Server

BREATH = 0.004
"""Seconds that a skipped step takes, so that a loop with no frame cap does not spin."""
NOTICEABLE = 0.05
"""A shorter wait makes no jump in time that is worth taking back."""


def serve(
    world: World, *, port: int = 0, paused: bool = False, window: bool | None = None
) -> Inspector:
    """Serve a page on this machine that shows `world`, and print its address on standard error.

    The page is answered at the start of each `world.step()`. `port` 0 takes any free port.

    While the world is paused, `world.step()` waits, so that a loop that counts steps loses none.
    In a loop with a `window` it returns at once, with no step taken, so that the window is still
    drawn. By default a window is looked for: pygame's, pyglet's or Tk's, or a render system.

    While a page is open, an error in a step or render pauses the world, and is shown, not raised.
    """
    return Inspector(world, port=port, paused=paused, window=window)


def open_server(handlers: Handlers, port: int, framed: bool = False) -> Server:
    """Start serving the page, and say where. If `framed`, a notebook may show it in a frame."""
    try:
        from covey.inspector.server import Server
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("starlette", "uvicorn"):
            raise
        raise MissingExtraError("The inspector", "starlette uvicorn") from None
    server = Server(handlers, port, framed)
    print(f"covey: the inspector is at {server.url}", file=sys.stderr, flush=True)
    return server


class Inspector:
    """A page being served, from `serve`. It ends with `close()`, a `with` block or the process."""

    def __init__(
        self, world: World, *, port: int = 0, paused: bool = False, window: bool | None = None
    ) -> None:
        self._state = internals(world)
        if self._state.pause_control is not None:
            raise CoveyRuntimeError(
                "This world already has an inspector. Use that one's url, or close() it first."
            )
        self._handlers = Handlers(world, paused=paused)
        self._server = open_server(self._handlers, port)
        self._pause_control = self._state.pause_control = PauseControl(
            self._handlers, self._state, window
        )
        self._state.catch = self._pause_control.catch

    @property
    def url(self) -> str:
        """The page's address. Whoever on this machine has it can change the world."""
        return self._server.url

    @property
    def paused(self) -> bool:
        """Whether steps are held back. Settable: use it as a breakpoint in a system."""
        return self._handlers.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._handlers.pause(bool(paused))

    def poll(self, seconds: float = 0.0) -> None:
        """Answer the page now, and for `seconds` more: for times when the world is not stepped."""
        self._state.check_at_rest("inspector.poll()")
        end = time.monotonic() + checked_amount(seconds, "seconds")
        self._handlers.answer_waiting()
        while (left := end - time.monotonic()) > 0 and not self._handlers.queue.closed:
            self._handlers.answer_waiting(wait=left)

    def close(self) -> None:
        """Stop serving, and let a paused world go on. Closing twice is harmless."""
        if self._state.pause_control is self._pause_control:
            self._state.pause_control = self._state.catch = None
        self._handlers.close()
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class PauseControl:
    """Called before each step: answers the page, then lets the step by, holds it or skips it."""

    def __init__(self, handlers: Handlers, state: Internals, window: bool | None) -> None:
        self._handlers = handlers
        self._state = state
        self._window = window
        self._last_dt = 0.0
        self._last_wait: tuple[float, float, float] | None = None
        """If the last step was held: its `dt`, and when the wait began and ended."""

    def __call__(self, dt: float) -> float | None:
        handlers = self._handlers
        if handlers.is_nested:
            return dt
        self._last_dt = dt
        if self._last_wait is not None:
            dt = self._without_the_wait(dt, *self._last_wait)
            self._last_wait = None
        handlers.answer_waiting()
        if not handlers.paused:
            return dt
        if self._has_window():
            if handlers.holding:
                handlers.answer_waiting(wait=BREATH)
            if handlers.holding:
                return None
            handlers.spend_step()
            return self._state.clock.fixed_dt if handlers.paused else dt
        self._hold(dt)
        handlers.spend_step()
        return dt

    def catch(self, error: Exception) -> bool:
        """Pause at an error of a step or render, if a page is open. Return whether it ends here."""
        handlers = self._handlers
        if handlers.is_nested or handlers.replaying:
            return False
        if handlers.failure is None and not handlers.has_page:
            return False
        handlers.fail(error)
        if not self._has_window():
            self._hold(self._last_dt)  # Here, for this may have been the loop's last step.
        return not handlers.queue.closed

    def _hold(self, dt: float) -> None:
        began = self._last_wait[1] if self._last_wait else perf_counter()
        while self._handlers.holding:
            self._handlers.answer_waiting(wait=math.inf)
        self._last_wait = dt, began, perf_counter()

    @staticmethod
    def _without_the_wait(dt: float, held_dt: float, began: float, ended: float) -> float:
        """Take a pause out of the next `dt`, if the loop has plainly measured it on a clock."""
        waited = ended - began
        measured = math.isclose(dt, perf_counter() - began, rel_tol=0.02, abs_tol=NOTICEABLE / 2)
        return max(dt - waited, 0.0) if waited > NOTICEABLE and measured and dt != held_dt else dt

    def _has_window(self) -> bool:
        if self._window is not None:
            return self._window
        if any(system.seconds is not None for system in self._state.schedule.stages["render"]):
            return True
        display = sys.modules.get("pygame.display")
        screen = display.get_surface() if display else None
        return bool(
            # The runner keeps a hidden window of one pixel, to load images with.
            (screen is not None and screen.get_size() != (1, 1))
            or getattr(sys.modules.get("pyglet.app"), "windows", None)
            or getattr(sys.modules.get("tkinter"), "_default_root", None)
        )
