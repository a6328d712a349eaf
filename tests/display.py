"""A real X display for tests: `from tests.display import desktop`, then use it as a fixture.

    game = desktop.launch("demo", "tanks", "--json", title="tanks")
    game.key("space")
    game.click(100, 200)
    game.key("Escape")
    result = game.result()

Tests that use it are skipped where Xvfb or xdotool is not installed.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

PATIENCE = 90  # seconds; a first compile on a busy machine is slow


class Desktop:
    """One Xvfb server, and the programs started on it."""

    def __init__(self, display):
        self.env = {**os.environ, "DISPLAY": display}
        self.env |= {"SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "dummy"}
        self.processes = []

    def xdotool(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, env=self.env, check=check, **options).stdout

    def launch(self, *arguments, title, cwd=None):
        """Start `covey ARGUMENTS`, and return it once a window with this title has the keyboard."""
        process = subprocess.Popen(
            [sys.executable, "-m", "covey", *map(str, arguments)],
            env=self.env,
            cwd=cwd,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.processes.append(process)
        while True:  # SDL may replace a window that it has only just shown.
            window = self.wait_for_title(title, process)
            # There is no window manager to place the window or to hand it the keyboard.
            self.xdotool("windowmove", window, 0, 0, "windowfocus", window, check=False)
            time.sleep(0.2)
            if self.xdotool("getwindowfocus", "-f", check=False).strip() == window:
                return Game(self, process, window)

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

    def key(self, *names):
        self.xdotool("key", *names)

    def hold(self, name, seconds):
        self.xdotool("keydown", name, "sleep", seconds, "keyup", name)

    def move(self, x, y):
        self.xdotool("mousemove", "--window", self.window, round(x), round(y))

    def click(self, x, y, button=1):
        self.move(x, y)
        self.xdotool("click", button)

    def drag(self, start, end, button=1):
        self.move(*start)
        self.xdotool("mousedown", button)
        self.move(*end)
        self.xdotool("mouseup", button)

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
