"""Where the page's requests are answered: on the world's thread, between steps."""

from __future__ import annotations

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count
from time import perf_counter
from typing import Any, assert_never

from covey.errors import CoveyKeyError, CoveyRuntimeError
from covey.host.tracebacks import user_traceback
from covey.inspector import details, listing, map_view, messages
from covey.inspector.dashboard import Dashboard
from covey.inspector.text import clip, explain
from covey.inspector.timings import Timings
from covey.persist.recording import Recorder
from covey.persist.snapshots import Snapshot, restore, snapshot
from covey.persist.state import journal_of
from covey.world import World, internals

ATTENTION = 5.0
"""Seconds after its last request that a page is taken to be closed."""
HIDDEN_ATTENTION = 90.0
"""The same for a page that is out of view, which a browser may wake only once a minute."""
LONGEST_TRACEBACK = 20_000
RECORDING = "This run is being recorded, and its replay would lack an edit made from here."
REPLAYING = "This run is a replay, and a change made from here would lead it astray."

LONGEST_WAIT = 0.1
"""Seconds. On Windows, Ctrl-C is not heard during a wait."""

MOST_SNAPSHOTS = 12
"""Each is as large as the world."""


class Handlers:
    """The inspector's state for one world. Only `queue` is touched by the server's thread."""

    def __init__(
        self,
        world: World,
        *,
        paused: bool = False,
        title: str = "",
        dashboard: Dashboard | None = None,
    ) -> None:
        self.queue = RequestQueue()
        self.dashboard = dashboard
        """None in a loop of the user's own, which has no `setup` or `report`."""
        self.paused = paused
        self.failure: Exception | None = None
        """The error that paused the world, until the user goes on or rewinds."""
        self._world = world
        self._state = internals(world)
        self._title = title
        self._steps_asked = 0
        self._watched_until = 0.0
        self._open_until = 0.0
        self._timings = Timings(self._state)
        self._snapshots = Snapshots(world)

    @property
    def holding(self) -> bool:
        """Whether the next step must wait."""
        return self.paused and not self._steps_asked and not self.queue.closed

    @property
    def has_page(self) -> bool:
        """Whether a page is open, in view or not. During a long step, its questions wait."""
        return perf_counter() < self._open_until or self.queue.is_awaited()

    @property
    def replaying(self) -> bool:
        return self._why_read_only() == REPLAYING

    @property
    def is_nested(self) -> bool:
        """Whether a step now would be one from a handler or hook, in the middle of other work."""
        store = self._state.store
        return bool(store.bus.depth) or store.is_changing()

    def adopt(self, world: World) -> None:
        """Go on with another world, after a restart or a reload. Nothing of the old one is kept."""
        self._timings.stop()
        self._world, self._state, self.failure = world, internals(world), None
        self._timings, self._snapshots = Timings(self._state), Snapshots(world)
        if self.dashboard:
            self.dashboard.history.forget_from(world.time.tick)

    def pause(self, paused: bool) -> None:
        self.paused, self._steps_asked = paused, 0
        if not paused:
            self.failure = None

    def spend_step(self) -> None:
        """Note that a step is let through."""
        self._steps_asked, self.failure = max(self._steps_asked - 1, 0), None

    def fail(self, error: Exception) -> None:
        """Pause, and tell of the error. The first stands, as a paused window fails each frame."""
        if self.failure is None:
            self.pause(True)
            self.failure, text = error, user_traceback(error)
            print(f"{text}covey: paused by this error. See the inspector.", file=sys.stderr)

    def answer_waiting(self, wait: float = 0.0) -> None:
        """Answer the requests that have come, or that come in a wait of at most `wait` seconds."""
        if self._watched_until:
            self._timings.flush()
            if perf_counter() >= self._watched_until:
                self._watched_until = 0.0
                self._timings.stop()
        if wait:
            self.queue.wait(wait)
        if self.queue.waiting:
            self.queue.run()

    def close(self) -> None:
        self.queue.close()
        self.paused = False
        self._timings.stop()
        self._snapshots.clear()

    def answer(self, request: messages.Request) -> dict[str, Any]:
        """Return the reply, with the milliseconds that it cost, by which the page paces itself."""
        start = perf_counter()
        if not isinstance(request, messages.Presence):
            self._watched_until = self._open_until = start + ATTENTION
            self._timings.start()
        if isinstance(request, messages.Change) and (reason := self._why_read_only()):
            raise CoveyRuntimeError(reason)
        if isinstance(request, messages.Rewind) and self.replaying:
            raise CoveyRuntimeError(REPLAYING)
        reply = self._carry_out(request) or {}
        if self.dashboard and isinstance(request, messages.Pause | messages.Step | messages.Rewind):
            self.dashboard.run.failure = None  # `--watch` lets go, and the page has the say.
        if self.dashboard and isinstance(request, messages.Change | messages.Rewind):
            self.dashboard.history.forget_from(self._state.clock.tick)
        return {**reply, "cost": (perf_counter() - start) * 1000}

    def _carry_out(self, request: messages.Request) -> dict[str, Any] | None:
        state = self._state
        match request:
            case messages.Status():
                return self._status()
            case messages.Presence():
                self._open_until = perf_counter() + HIDDEN_ATTENTION * request.open
            case messages.Entities():
                return listing.page(state.store, request)
            case messages.Map():
                return map_view.survey(state, request)
            case messages.Report():
                return self._program().history.table()
            case messages.Restart():
                self._program().restart(request)
                self._program().history.forget_from(0)
            case messages.Pace():
                self._program().rate = request.rate or None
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
                self.failure = None
            case messages.Forget():
                self._snapshots.forget(request.number)
            case _:
                assert_never(request)
        return None

    def _program(self) -> Dashboard:
        if self.dashboard is None:
            raise CoveyRuntimeError("This world has a loop of its own, and no setup or report.")
        return self.dashboard

    def _why_read_only(self) -> str:
        """A recording holds steps, input and restores: so a rewind is in it, and an edit is not."""
        journal = journal_of(self._world)
        if journal is None:
            return ""
        return RECORDING if isinstance(journal, Recorder) else REPLAYING

    def _status(self) -> dict[str, Any]:
        clock = self._state.clock
        self._timings.flush()
        error = self.dashboard.run.failure if self.dashboard else None
        error = self.failure if error is None else error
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
            "paused": self.paused or error is not None,
            "readOnly": self._why_read_only(),
            "canRewind": not self.replaying,
            "failure": None if error is None else _report(error),
            **self._timings.table(),
            "snapshots": self._snapshots.table(),
            **(self.dashboard.status() if self.dashboard else {"hasReport": False}),
        }


def _report(error: Exception) -> dict[str, str]:
    return {"error": clip(explain(error)), "traceback": user_traceback(error)[-LONGEST_TRACEBACK:]}


class RequestQueue:
    """The one crossing between threads: the server leaves work here for the world."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[Callable[[], object], Future[object]]] = deque()
        self.closed = False
        self._arrived = threading.Event()
        self._lock = threading.Lock()

    def submit(self, work: Callable[[], object]) -> Future[object]:
        """Queue some work, from any thread. If its future is cancelled, it is never begun."""
        future: Future[object] = Future()
        with self._lock:
            if self.closed:
                future.cancel()
                return future
            while self.waiting and self.waiting[0][1].cancelled():
                self.waiting.popleft()  # Or they would pile up at a world that is not stepped.
            self.waiting.append((work, future))
            self._arrived.set()
        return future

    def is_awaited(self) -> bool:
        """Return whether any work is here that has not been withdrawn."""
        with self._lock:
            return any(not future.cancelled() for _, future in self.waiting)

    def wait(self, seconds: float) -> None:
        """Return when there is work, and at the latest after `seconds` or `LONGEST_WAIT`."""
        self._arrived.wait(min(seconds, LONGEST_WAIT))

    def run(self) -> None:
        """Do the work that is here now. What comes meanwhile waits, so the world gets its turn."""
        for _ in range(len(self.waiting)):
            with self._lock:
                if not self.waiting:
                    return
                work, future = self.waiting.popleft()
                if not self.waiting:
                    self._arrived.clear()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                except BaseException:
                    future.set_exception(RuntimeError("The program was interrupted."))
                    raise

    def close(self) -> None:
        with self._lock:
            self.closed = True
            while self.waiting:
                self.waiting.popleft()[1].cancel()
            self._arrived.set()


@dataclass(frozen=True)
class _Kept:
    state: Snapshot
    tick: int
    entities: int
    taken: float


class Snapshots:
    """Those taken from the page, and rewinding to them."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._kept: dict[int, _Kept] = {}
        self._numbers = count(1)

    def take(self) -> None:
        world = self._world
        if len(self._kept) >= MOST_SNAPSHOTS:
            raise CoveyRuntimeError(
                f"There is room for {MOST_SNAPSHOTS} snapshots. Delete one first."
            )
        try:
            state = snapshot(world)
        except Exception as error:
            raise CoveyRuntimeError(
                f"This world cannot be snapshotted, so it cannot be rewound. {explain(error)}"
            ) from error
        self._kept[next(self._numbers)] = _Kept(state, world.time.tick, len(world), time.time())

    def rewind(self, number: int) -> None:
        if number not in self._kept:
            raise CoveyKeyError(f"There is no snapshot {number}. It may have been deleted.")
        restore(self._world, self._kept[number].state)

    def forget(self, number: int) -> None:
        self._kept.pop(number, None)

    def clear(self) -> None:
        self._kept = {}

    def table(self) -> list[dict[str, float]]:
        return [
            {"number": number, "tick": kept.tick, "entities": kept.entities, "taken": kept.taken}
            for number, kept in self._kept.items()
        ]
