"""`view`: a model under the inspector, from a notebook or a script."""

from __future__ import annotations

import html
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Self

from covey.app.program import Program
from covey.app.runner import Headless, Run
from covey.errors import CoveyRuntimeError, CoveyTypeError
from covey.inspector.dashboard import Dashboard
from covey.inspector.handlers import LONGEST_WAIT, Handlers
from covey.inspector.running import steering
from covey.inspector.session import open_server
from covey.world import World

RATE = 10.0
"""Steps a second, until the page sets another: slow enough to follow."""
FRAME_HEIGHT = 810


def view(
    setup: Callable[..., object],
    report: Callable[[World], Mapping[str, object]] | None = None,
    **settings: Any,
) -> View:
    """Run a model, paused, under the inspector, with controls for its settings and a plot.

    `seed` is the world's, unless `setup` has a setting of that name. In a notebook or at a prompt
    this returns at once, and a notebook shows the result as the page. A script waits for Ctrl-C.

    The model starts at 10 steps a second, and pauses at `Quit` and when no page is open. A restart
    drops the snapshots; if its `setup` raises, the old world stays. The plot keeps 1,000 points,
    and skips steps if `report` takes over a fifth of the time.
    """
    if not callable(setup) or not (report is None or callable(report)):
        raise CoveyTypeError(
            "view() takes the functions setup(world, ...) and report(world), "
            f"not {report if callable(setup) else setup!r}."
        )
    program = Program.from_functions({"setup": setup, "report": report})
    seed = 0 if "seed" in program.settings.names else settings.pop("seed", 0)
    shown = View(_EndlessRun(program, settings, seed))
    if not _is_interactive():
        print("covey: press Ctrl-C here to end it.", file=sys.stderr, flush=True)
        with shown, suppress(KeyboardInterrupt):
            while shown._thread.is_alive():
                shown._thread.join(LONGEST_WAIT)
    return shown


def _is_interactive() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell is not None or hasattr(sys, "ps1") or bool(sys.flags.interactive)


class _EndlessRun(Run):
    """`Quit` only pauses it, so that a finished model can be looked at and restarted."""

    has_quit = False

    def stop(self) -> None:
        self.has_quit = True


class View:
    """A model on a thread of its own, from `view`. It ends with `close()` or the process."""

    def __init__(self, run: _EndlessRun) -> None:
        self._run = run
        self._holder: int | None = None
        self._dashboard = Dashboard(run, RATE)
        self._handlers = Handlers(run.world, paused=True, dashboard=self._dashboard)
        self._server = open_server(self._handlers, 0, framed=True)
        self._thread = threading.Thread(target=self._play, name="covey-view", daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        """The page's address. Whoever on this machine has it can change the world."""
        return self._server.url

    @contextmanager
    def hold(self) -> Iterator[World]:
        """Give the world to a `with` block, between two steps. The model and the page wait."""
        if self._holder == threading.get_ident():
            yield self._run.world
            return
        held, released = threading.Event(), threading.Event()

        def stand_still() -> None:
            held.set()
            released.wait()
            self._dashboard.history.forget_from(self._run.world.time.tick)

        try:
            self._handlers.queue.submit(stand_still).add_done_callback(lambda _: held.set())
            held.wait()
            self._holder = threading.get_ident()
            yield self._run.world
        finally:
            self._holder = None
            released.set()

    def close(self) -> None:
        """End the model after its current step, and stop serving. Closing twice is harmless."""
        if self._holder == threading.get_ident():
            raise CoveyRuntimeError("A view cannot be closed inside its hold(). Close it after.")
        self._run.stopping = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<View at {self.url}>" if self._thread.is_alive() else "<View, closed>"

    def _repr_html_(self) -> str | None:
        if not self._thread.is_alive():
            return None
        return (
            f'<iframe src="{html.escape(self.url)}" title="Covey inspector" '
            f'width="100%" height="{FRAME_HEIGHT}" style="border: 0"></iframe>'
        )

    def _play(self) -> None:
        run, handlers = self._run, self._handlers

        def pause_if_over() -> None:
            # With no page, its cell was cleared or run again, and it would use a core unseen.
            if run.has_quit or not handlers.has_page:
                run.has_quit = False
                handlers.pause(True)

        run.has_quit = False
        run.between_steps.append(pause_if_over)
        with closing(self._server), steering(run, None, handlers, attended=True) as play:
            try:
                play(None, Headless(run))
            except Exception as error:
                if error is not handlers.failure:  # That one has been shown.
                    raise
