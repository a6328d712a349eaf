"""`--inspect`: the page's server, joined to the runner's loop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from covey.app.runner import Run
from covey.inspector.handlers import Desk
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
    desk = Desk(run.world, paused=paused, title=run.program.name)

    def attend() -> None:
        desk.attend()
        while desk.paused and not run.stopping:
            if window is not None and window.idle():
                return
            if not desk.holding:
                desk.spend_step()
                return
            desk.attend(wait=math.inf if window is None else BREATH)

    with closing(open_server(desk, port)), closing(desk):
        run.between_steps.append(attend)
        try:
            attend()
            yield
        finally:
            run.between_steps.remove(attend)
