"""The `covey` command, which waits before each frame until a test lets it go on.

Its first argument is a socket's descriptor. Before each frame it writes its state there as a line
of JSON, and reads one byte. Once the test has closed its end, the program runs freely.
"""

import json
import socket
import sys
from contextlib import suppress

from covey.app import KeyDown, KeyUp, MouseDown, MouseUp
from covey.cli import main
from tests.internals import Run

free_play = Run.play


def play(run, limit, driver):
    free_poll, state = driver.poll, {"seconds": 0.0, "down": 0, "up": 0}

    def poll():
        state["seconds"] += run.world.time.real_dt
        state["report"] = run.program.report(run.world)
        with suppress(ConnectionError):
            test.sendall(json.dumps(state, default=str).encode() + b"\n")
            test.recv(1)
        events = free_poll()
        state["down"] += sum(isinstance(event, KeyDown | MouseDown) for event in events)
        state["up"] += sum(isinstance(event, KeyUp | MouseUp) for event in events)
        return events

    driver.poll = poll
    free_play(run, limit, driver)


if __name__ == "__main__":
    Run.play = play
    with socket.socket(fileno=int(sys.argv[1])) as test:
        sys.exit(main(sys.argv[2:]))
