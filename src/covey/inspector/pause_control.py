"""Pausing a loop that Covey does not own, from inside its calls to `world.step()`."""

from __future__ import annotations

import math
import sys
from time import perf_counter

from covey.inspector.handlers import Handlers
from covey.world import Internals

BREATH = 0.004
"""Seconds that a skipped step takes, so that a loop with no frame cap does not spin."""
NOTICEABLE = 0.05
"""A shorter wait makes no jump in time that is worth taking back."""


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
