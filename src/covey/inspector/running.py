"""`--inspect`: the page's server, joined to the runner's loop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from covey.app.runner import Run
from covey.inspector.handlers import Handlers
from covey.inspector.pause_control import BREATH
from covey.inspector.session import open_server


class Idler(Protocol):
    def idle(self) -> bool:
        """Show a frame with no step; return whether the window has been asked to close."""


@contextmanager
def inspecting(
    run: Run, window: Idler | None, *, port: int = 0, paused: bool = False
) -> Iterator[None]:
    """Serve the page while a run is played in this block. If `paused`, entering waits.

    A pause is spent between two steps, so the run's count of steps, its input and its recording
    know nothing of it.
    """
    handlers = Handlers(run.world, paused=paused, title=run.program.name)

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
        try:
            between_steps()
            yield
        finally:
            run.between_steps.remove(between_steps)
