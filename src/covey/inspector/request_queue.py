"""The one crossing between threads: the server leaves work here for the world's thread."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

LONGEST_WAIT = 0.1
"""Seconds. On Windows, Ctrl-C is not heard during a wait."""


class RequestQueue:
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
