"""`--inspect`: the page's server, joined to the runner's loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from covey.app.runner import Driver, Run
from covey.inspector.handlers import Handlers
from covey.inspector.session import BREATH, open_server
from covey.world import internals


class Idler(Protocol):
    def idle(self) -> bool:
        """Show a frame with no step; return whether the window has been asked to close."""


@contextmanager
def inspecting(
    run: Run, window: Idler | None, *, port: int = 0, paused: bool = False
) -> Iterator[Callable[[int | None, Driver], None]]:
    """Serve the page in this block, and give what to call for `run.play`. If `paused`, it waits.

    A pause is spent between two steps, so the run's count of steps, its input and its recording
    know nothing of it. An error pauses a run that has a window or an open page. It is raised after
    all if the run ends before the user has gone on from it.
    """
    handlers = Handlers(run.world, paused=paused, title=run.program.name)
    state = internals(run.world)

    def pauses_at(error: Exception) -> bool:
        attended = window is not None or handlers.failure is not None or handlers.has_page
        if attended and not run.stopping:
            handlers.fail(error)
        return attended and not run.stopping

    def catch(error: Exception) -> bool:
        # A replay goes by what its steps raise, and so does the caller of a step within another.
        is_replayed = handlers.replaying and handlers.failure is None
        return not handlers.is_nested and not is_replayed and pauses_at(error)

    def play(limit: int | None, driver: Driver) -> None:
        last = None if limit is None else run.steps + limit
        while True:
            try:
                run.play(None if last is None else last - run.steps, driver)
                break
            except Exception as error:  # In a replay, a `script`, or a handler of input.
                if not pauses_at(error):
                    raise
                between_steps()
                if handlers.replaying:
                    raise
        if handlers.failure is not None:
            raise handlers.failure

    def between_steps() -> None:
        handlers.answer_waiting()
        while handlers.paused and not run.stopping:
            if window is not None and window.idle():
                return
            if not handlers.holding:
                handlers.spend_step()
                return
            handlers.answer_waiting(wait=math.inf if window is None else BREATH)

    with closing(open_server(handlers, port)), closing(handlers):
        run.between_steps.append(between_steps)
        state.catch = catch
        try:
            between_steps()
            yield play
        finally:
            state.catch = None
            run.between_steps.remove(between_steps)
