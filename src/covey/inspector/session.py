"""`serve` and `Inspector`: the page's server, joined to a loop that is the user's own."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Self

from covey.core.errors import CoveyRuntimeError, MissingExtraError
from covey.inspector.handlers import Handlers
from covey.inspector.pause_control import PauseControl
from covey.systems.clock import checked_amount
from covey.world import World, internals

if TYPE_CHECKING:
    from covey.inspector.server import Server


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


def open_server(handlers: Handlers, port: int) -> Server:
    """Start serving the page, and say where."""
    try:
        from covey.inspector.server import Server
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("starlette", "uvicorn"):
            raise
        raise MissingExtraError("The inspector", "starlette uvicorn") from None
    server = Server(handlers, port)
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
