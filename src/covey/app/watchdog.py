"""Ends a process that is asked to stop while it is held in a compiled system.

Python runs a signal's handler only between its own instructions, so never in an endless compiled
loop. But it writes the signal's number to a socket at once, where a thread can read it.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_AFTER_SECOND_SIGNAL = 0.5  # Seconds.
_AFTER_SIGTERM = 5.0
_POLL = 0.1
_MESSAGE = b"Stopped inside a compiled system that did not return. This step was not saved.\n"


@contextmanager
def ending_stuck_systems() -> Iterator[None]:
    """Enter it on the main thread."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    try:
        threading.Thread(target=_watch, args=(reader,), name="covey watchdog", daemon=True).start()
        yield
    finally:
        signal.set_wakeup_fd(before)
        writer.close()


def _watch(reader: socket.socket) -> None:
    received: list[int] = []
    held, since = None, 0.0
    with reader, suppress(ConnectionError):
        while True:
            with suppress(TimeoutError):
                if not (numbers := reader.recv(64)):
                    return
                received += [n for n in numbers if n in (signal.SIGINT, signal.SIGTERM)]
            if received in ([], [signal.SIGINT]):
                continue
            reader.settimeout(_POLL)
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            patience = _AFTER_SECOND_SIGNAL if len(received) > 1 else _AFTER_SIGTERM
            if frame is not held:
                held, since = frame, time.monotonic()
            module = frame.f_globals.get("__name__", "") if frame else ""
            if module.startswith("covey.compiler") and time.monotonic() - since >= patience:
                os.write(2, _MESSAGE)
                os._exit(128 + received[-1])
