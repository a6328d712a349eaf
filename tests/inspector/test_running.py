"""`--inspect`, through the real command."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.display import desktop  # noqa: F401
from tests.inspector.clients import eventually, page_of
from tests.platforms import needs_posix

PROGRAM = """
from dataclasses import dataclass, field
from covey import Dt, Events, Res
from covey.app import KeyDown, Window

@dataclass
class Log:
    mark: int = 0
    keys: list[str] = field(default_factory=list)
    dts: list[float] = field(default_factory=list)

def note(log: Res[Log], dt: Dt, presses: Events[KeyDown]) -> None:
    assert log.mark != 13, 'unlucky'
    log.dts.append(dt)
    log.keys += [press.name for press in presses]

def retitle(log: Res[Log], window: Res[Window]) -> None:
    window.title = f"marked {log.mark}"
    if log.mark < 0:
        import pygame
        pygame.event.post(pygame.event.Event(pygame.QUIT))

def script(world):
    assert world.resources[Log].mark != 14, 'unscripted'
    return []

def setup(world, mark: int = 0):
    world.resources.add(Log(mark))
    world.resources.add(Window("marked 0", (200, 100)), transient=True)
    world.add_system(note)
    world.add_system(retitle, stage="render")

def report(world):
    return vars(world.resources[Log])
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "game.py").write_text(PROGRAM)
    return tmp_path / "game.py"


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        yield client


@pytest.fixture
def launch(program):
    with ExitStack() as stack:

        def start(*options):
            command = [sys.executable, "-m", "covey", "run", program, "--headless", "--json"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([*command, *options], **pipes))
            stack.callback(process.kill)
            return process

        yield start


def result(process):
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    return json.loads(out)


def test_a_paused_run_is_stepped_edited_and_resumed(launch, http):
    process = launch("--inspect-paused", "--steps", "5")
    page = page_of(process, http)
    assert (page.tick, page.ask("status")["title"]) == (0, "game.py")
    page.ask("step")
    eventually(lambda: page.tick == 1)
    page.edit(None, "Log.mark", "7")
    page.ask("pause", paused=False)
    ended = result(process)
    assert (ended["steps"], ended["report"]["mark"], len(ended["report"]["dts"])) == (5, 7, 5)


@needs_posix
def test_ctrl_c_ends_a_paused_run_with_its_result(launch, http):
    process = launch("--inspect-paused")
    assert page_of(process, http).tick == 0
    process.send_signal(signal.SIGINT)
    assert result(process)["steps"] == 0


def test_a_busy_port_is_one_line(launch):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        process = launch("--steps", "1", "--inspect-port", str(holder.getsockname()[1]))
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, len(err.splitlines())) == (1, "", 1)
    assert "another program is using it" in err


def test_an_inspected_recording_and_its_replay_refuse_edits_and_agree(launch, http, tmp_path):
    endings = []
    for options, word in ((["--steps", "4", "--record"], "recorded"), (["--replay"], "a replay")):
        process = launch("--inspect-paused", *options, tmp_path / "run.covey")
        page = page_of(process, http)
        page.ask("step")
        refusal = page.post("edit", path=page.row(None, "Log.mark")["path"], text="7")
        assert word in refusal.json()["error"]
        page.ask("pause", paused=False)
        endings.append(result(process))
    assert endings[0] == endings[1]
    assert endings[0]["checksum"]


def test_a_paused_window_is_drawn_keeps_its_input_and_loses_no_time(desktop, program, http):  # noqa: F811
    game = desktop.launch("run", program, "--inspect-paused", "--json", title="marked 0")
    page = page_of(game.process, http)
    page.edit(None, "Log.mark", "7")
    game.wait_for_title("marked 7")
    game.key("a")
    page.edit(None, "Log.mark", "8")
    game.wait_for_title("marked 8")
    assert (page.tick, page.row(None, "Log.keys")["text"]) == (0, "[]")
    page.ask("step")
    eventually(lambda: page.tick == 1)
    page.edit(None, "Log.mark", "9")
    game.wait_for_title("marked 9")  # A frame with no step.
    page.ask("pause", paused=False)
    eventually(lambda: page.tick > 3)
    page.ask("pause", paused=True)
    page.edit(None, "Log.mark", "-1")  # The program then closes its window, as it draws.
    report = game.result()["report"]
    assert (report["keys"], report["dts"][:2]) == (["a"], [1 / 60, 1 / 60])


def test_with_no_page_open_an_error_ends_a_headless_run(launch):
    process = launch("--inspect", "--steps", "5", "--set", "mark=13")
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out, err.count("AssertionError: unlucky")) == (1, "", 1)


@needs_posix
def test_a_run_that_is_ended_while_an_error_stands_fails_and_saves_nothing(launch, http, tmp_path):
    process = launch("--inspect-paused", "--save", tmp_path / "world.covey")
    page = page_of(process, http)
    for mark, word in (("14", "unscripted"), ("13", "unlucky")):
        page.edit(None, "Log.mark", mark)
        page.ask("pause", paused=False)
        assert word in eventually(lambda: page.ask("status")["failure"])["error"]
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=60)
    assert (process.returncode, out, (tmp_path / "world.covey").exists()) == (1, "", False)
