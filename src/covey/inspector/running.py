"""`--inspect`: the page's server, joined to the runner's loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from covey.app.runner import Driver, Run
from covey.inspector.dashboard import Dashboard
from covey.inspector.handlers import Handlers
from covey.inspector.session import BREATH, open_server
from covey.world import internals


class Idler(Protocol):
    def idle(self) -> bool:
        """Show a frame with no step; return whether the window has been asked to close."""


Play = Callable[[int | None, Driver], None]


@contextmanager
def inspecting(
    run: Run, window: Idler | None, *, port: int = 0, paused: bool = False
) -> Iterator[Play]:
    """Serve the page in this block, and give what to call for `run.play`. If `paused`, it waits."""
    handlers = Handlers(run.world, paused=paused, title=run.program.name, dashboard=Dashboard(run))
    with (
        closing(open_server(handlers, port)),
        steering(run, window, handlers, attended=window is not None) as play,
    ):
        yield play


@contextmanager
def steering(run: Run, window: Idler | None, handlers: Handlers, attended: bool) -> Iterator[Play]:
    """Let the page pause, pace and restart the run in this block, which closes `handlers`.

    A pause is spent between two steps, so the run's count of steps, its input and its recording
    know nothing of it. An error pauses a run that is `attended` or has an open page. It is raised
    after all if the run ends before the user has gone on from it.
    """
    dashboard = handlers.dashboard
    assert dashboard is not None

    def pauses_at(error: Exception) -> bool:
        seen = attended or handlers.failure is not None or handlers.has_page
        if pauses := seen and not run.stopping and run.recover is None:
            handlers.fail(error)
        return pauses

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
        if handlers.has_page:
            dashboard.history.after_step()
        handlers.answer_waiting()
        while (handlers.paused or dashboard.wait) and not run.stopping:
            for task in run.while_paused:
                task()
            if window is not None and window.idle():
                return
            if handlers.paused and not handlers.holding:
                handlers.spend_step()
                return
            wait = math.inf if handlers.paused else dashboard.wait
            handlers.answer_waiting(wait=wait if window is None else min(wait, BREATH))
        dashboard.begin_step()

    def adopt() -> None:
        handlers.adopt(run.world)
        internals(run.world).catch = catch

    with closing(handlers):
        run.between_steps.append(between_steps)
        run.on_swap.append(adopt)
        internals(run.world).catch = catch
        try:
            between_steps()
            yield play
        finally:
            internals(run.world).catch = None
            run.on_swap.remove(adopt)
            run.between_steps.remove(between_steps)
