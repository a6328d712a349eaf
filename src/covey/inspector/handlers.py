"""Where the page's requests are answered: on the world's thread, between steps."""

from __future__ import annotations

from time import perf_counter
from typing import Any, assert_never

from covey.core.errors import CoveyRuntimeError
from covey.inspector import details, listing, map_view, messages
from covey.inspector.request_queue import RequestQueue
from covey.inspector.snapshots import Snapshots
from covey.inspector.text import clip
from covey.inspector.timings import Timings
from covey.persist.recording import Recorder
from covey.persist.state import journal_of
from covey.world import World, internals

ATTENTION = 5.0
"""Seconds after its last request that a page is taken to be closed."""
RECORDING = "This run is being recorded, and its replay would lack an edit made from here."
REPLAYING = "This run is a replay, and a change made from here would lead it astray."


class Handlers:
    """The inspector's state for one world. Only `queue` is touched by the server's thread."""

    def __init__(self, world: World, *, paused: bool = False, title: str = "") -> None:
        self.queue = RequestQueue()
        self.paused = paused
        self._world = world
        self._state = internals(world)
        self._title = title
        self._steps_asked = 0
        self._watched_until = 0.0
        self._timings = Timings(self._state.schedule)
        self._snapshots = Snapshots(world)

    @property
    def holding(self) -> bool:
        """Whether the next step must wait."""
        return self.paused and not self._steps_asked and not self.queue.closed

    def pause(self, paused: bool) -> None:
        self.paused, self._steps_asked = paused, 0

    def spend_step(self) -> None:
        """Note that a step is let through."""
        self._steps_asked = max(self._steps_asked - 1, 0)

    def answer_waiting(self, wait: float = 0.0) -> None:
        """Answer the requests that have come, or that come in a wait of at most `wait` seconds."""
        if self._watched_until:
            if perf_counter() < self._watched_until:
                self._timings.sample()
            else:
                self._watched_until = 0.0
        if wait:
            self.queue.wait(wait)
        if self.queue.waiting:
            self._watched_until = perf_counter() + ATTENTION
            self.queue.run()

    def close(self) -> None:
        self.pause(False)
        self.queue.close()
        self._snapshots.clear()

    def answer(self, request: messages.Request) -> dict[str, Any]:
        """Return the reply, with the milliseconds that it cost, by which the page paces itself."""
        start = perf_counter()
        if isinstance(request, messages.Change) and (reason := self._why_read_only()):
            raise CoveyRuntimeError(reason)
        if isinstance(request, messages.Rewind) and self._why_read_only() == REPLAYING:
            raise CoveyRuntimeError(REPLAYING)
        reply = self._carry_out(request) or {}
        return {**reply, "cost": (perf_counter() - start) * 1000}

    def _carry_out(self, request: messages.Request) -> dict[str, Any] | None:
        state = self._state
        match request:
            case messages.Status():
                return self._status()
            case messages.Entities():
                return listing.page(state.store, request)
            case messages.Map():
                return map_view.survey(state, request)
            case messages.Details():
                return details.read(state, request)
            case messages.Edit():
                details.edit(state, request)
            case messages.Switch():
                details.switch(state.store, request)
            case messages.Despawn():
                details.living(state.store, request.id).despawn()
            case messages.Pause():
                self.pause(request.paused)
            case messages.Step():
                self.paused = True
                self._steps_asked += 1
            case messages.Snapshot():
                self._snapshots.take()
            case messages.Rewind():
                self._snapshots.rewind(request.number)
                self.pause(True)
            case messages.Forget():
                self._snapshots.forget(request.number)
            case _:
                assert_never(request)
        return None

    def _why_read_only(self) -> str:
        """A recording holds steps, input and restores: so a rewind is in it, and an edit is not."""
        journal = journal_of(self._world)
        if journal is None:
            return ""
        return RECORDING if isinstance(journal, Recorder) else REPLAYING

    def _status(self) -> dict[str, Any]:
        clock = self._state.clock
        return {
            "title": self._title,
            "entities": self._state.store.count,
            "tick": clock.tick,
            "elapsed": clock.elapsed,
            "scale": clock.scale,
            "states": [
                clip(f"{cls.__name__}.{member.name}")
                for cls, member in self._state.schedule.state_table.current.items()
            ],
            "paused": self.paused,
            "readOnly": self._why_read_only(),
            "canRewind": self._why_read_only() != REPLAYING,
            "systems": self._timings.table(),
            "snapshots": self._snapshots.table(),
        }
