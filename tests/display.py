"""A real X display for tests: `from tests.display import desktop`, then use it as a fixture.

    game = desktop.play("demo", "tanks", "--json", title="tanks")
    game.key("space")
    game.click(100, 200)
    game.key("Escape")
    result = game.result()

A game from `play` takes a frame only when the test waits for one, so it does not matter how busy
the machine is. One from `launch` runs freely, and the test waits for its title or its output.

Tests that use it are skipped where Xvfb or xdotool is not installed.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PATIENCE = 90  # seconds; a first compile on a busy machine is slow


class Desktop:
    """One Xvfb server, and the programs started on it."""

    def __init__(self, display):
        self.env = {**os.environ, "DISPLAY": display}
        self.env |= {"SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "dummy"}
        # Or SDL drops a click that it reads in the same frame as it gets the keyboard.
        self.env["SDL_MOUSE_FOCUS_CLICKTHROUGH"] = "1"
        self.processes = []

    def xdotool(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, env=self.env, check=check, **options).stdout

    def launch(self, *arguments, title, cwd=None):
        """Start `covey ARGUMENTS`, and return it once a window with this title has the keyboard."""
        process = self._start("covey", *arguments, cwd=cwd, env=self.env)
        return Game(self, process, self._focus(title, process))

    def play(self, *arguments, title, cwd=None):
        """Do as `launch`, with a program that waits for the test before each frame."""
        ours, theirs = socket.socketpair()
        path = os.pathsep.join(filter(None, [self.env.get("PYTHONPATH"), str(ROOT)]))
        options = {"cwd": cwd, "env": self.env | {"PYTHONPATH": path}}
        with theirs:
            number = theirs.fileno()
            process = self._start(
                "tests.lockstep", number, *arguments, pass_fds=[number], **options
            )
        game = SteppedGame(self, process, ours)
        game.window = self._focus(title, process)
        return game

    def _start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", *map(str, arguments)]
        self.processes.append(subprocess.Popen(command, text=True, **pipes, **options))
        return self.processes[-1]

    def _focus(self, title, process):
        while True:  # SDL may replace a window that it has only just shown.
            window = self.wait_for_title(title, process)
            # There is no window manager to place the window or to hand it the keyboard.
            self.xdotool("windowmove", window, 0, 0, "windowfocus", window, check=False)
            time.sleep(0.2)
            if self.xdotool("getwindowfocus", "-f", check=False).strip() == window:
                return window

    def wait_for_title(self, pattern, process):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            # By process: xdotool's search by name does not see the titles that SDL sets.
            found = self.xdotool("search", "--onlyvisible", "--pid", process.pid, check=False)
            for window in found.split():
                if re.search(pattern, self.xdotool("getwindowname", window, check=False)):
                    return window
            assert process.poll() is None, process.communicate()[1]
            time.sleep(0.05)
        raise AssertionError(f"No window with a title like {pattern!r} appeared.")


class Game:
    """A running program. Positions are in its window's pixels; key names are xdotool's."""

    def __init__(self, desktop, process, window):
        self.desktop, self.process, self.window = desktop, process, window
        self.xdotool = desktop.xdotool

    def send(self, command, name):
        """Press or release one key or mouse button."""
        self.xdotool(command, name)

    def key(self, *names):
        for name in names:
            self.send("keydown", name)
            self.send("keyup", name)

    def move(self, x, y):
        self.xdotool("mousemove", "--window", self.window, round(x), round(y))

    def click(self, x, y, button=1):
        self.drag((x, y), (x, y), button)

    def drag(self, start, end, button=1):
        self.move(*start)
        self.send("mousedown", button)
        self.move(*end)
        self.send("mouseup", button)

    def resize(self, width, height):
        self.xdotool("windowsize", "--sync", self.window, width, height)

    def wait_for_title(self, pattern):
        self.desktop.wait_for_title(pattern, self.process)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def result(self):
        """Wait for the program, which was given --json, to end well; return what it printed."""
        out, err = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, err
        return json.loads(out)


class SteppedGame(Game):
    """A program under `tests.lockstep`. Seconds are those that its steps were given."""

    def __init__(self, desktop, process, channel):
        super().__init__(desktop, process, window=None)
        channel.settimeout(PATIENCE)
        with channel:
            self._channel = channel.makefile("rwb", buffering=0)
        first = self._channel.readline()
        assert first, process.communicate()[1]
        self.state, self._sent = json.loads(first), {"down": 0, "up": 0}

    def play_until(self, is_reached):
        """Let it take frames until `is_reached(state)`, or until it ends."""
        deadline = time.monotonic() + PATIENCE
        with suppress(ConnectionError):
            while not is_reached(self.state):
                assert time.monotonic() < deadline, f"It never happened: {self.state}"
                self._channel.write(b".")
                if not (line := self._channel.readline()):
                    return
                self.state = json.loads(line)

    def play_for(self, seconds):
        end = self.state["seconds"] + seconds
        self.play_until(lambda state: state["seconds"] >= end)

    def send(self, command, name):
        """Press or release one key or mouse button, and play until a step has had it."""
        kind = "down" if command.endswith("down") else "up"
        self._sent[kind] += 1
        super().send(command, name)
        self.play_until(lambda state: state[kind] >= self._sent[kind])

    def hold(self, name, seconds):
        self.send("keydown", name)
        self.play_for(seconds)
        self.send("keyup", name)

    def result(self):
        self._channel.close()
        return super().result()


@contextmanager
def open_desktop():
    """Start Xvfb on a free display, and stop it and its programs afterwards."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "-noreset"], text=True, **pipes) as server:
        screen = Desktop(f":{server.stdout.readline().strip()}")
        try:
            assert screen.env["DISPLAY"] != ":", "Xvfb did not start."
            yield screen
        finally:
            for process in screen.processes:
                with process:
                    process.kill()
            server.terminate()


@pytest.fixture
def desktop():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with open_desktop() as screen:
        yield screen
