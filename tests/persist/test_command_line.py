"""`--save`, `--load`, `--record`, `--replay` and the checksum in `--json`."""

import json
import subprocess
import sys

import pytest

from covey.cli import main
from tests.display import desktop  # noqa: F401

PARTS = """
from dataclasses import dataclass
@dataclass
class Ball:
    x: float = 0.0
"""
GAME = """
import threading
from dataclasses import dataclass
import ball_parts
from covey import Res, Rng
from covey.app import Input, KeyDown, Quit, Window

@dataclass
class Script:
    calls: int = 0
    counting: bool = False
    lock: object = None

def setup(world, speed: float = 1.0, counting: bool = False, locked: bool = False):
    class Local:
        pass
    def roll(ball: ball_parts.Ball, held: Res[Input], rng: Rng):
        ball.x += held.held("right") * speed * (1 + rng.random())
    world.resources.add(Window("Rolling", size=(200, 100)), transient=True)
    world.resources.add(Script(0, counting, threading.Lock() if locked else None))
    world.spawn(ball_parts.Ball(), Local())
    world.add_system(roll)
    world.on(KeyDown, lambda key: key.name == "escape" and world.emit(Quit()))

def script(world):
    print("scripted")
    if world.resources[Script].counting and world.time.tick > 2:
        world.resources[Script].calls += world.random.randrange(1, 9)
    return [KeyDown("right")] if world.time.tick == 10 else []

def report(world):
    return {"x": world.query(ball_parts.Ball).single().x, "keys": world.resources[Input].keys}
"""


@pytest.fixture
def covey(tmp_path, monkeypatch, capfd):
    """Give `covey(options)`, which returns the JSON or the exit status, and standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("atexit.register", lambda *_: None)
    (tmp_path / "ball_parts.py").write_text(PARTS)
    (tmp_path / "rolling.py").write_text(GAME)

    def run(options):
        status = main(["run", "rolling.py", "--headless", "--json", *options.split()])
        out, err = capfd.readouterr()
        return status or json.loads(out), err

    yield run
    sys.modules.pop("ball_parts", None)


def test_70_steps_then_50_from_the_save_equal_120(covey):
    whole, _ = covey("--steps 120 --seed 3")
    covey("--steps 70 --seed 3 --save half")
    resumed, _ = covey("--steps 50 --load half --save half")
    assert resumed == {**whole, "steps": 50}
    assert covey("--steps 0 --load half")[0] == {**whole, "steps": 0}
    assert whole["checksum"] != covey("--steps 120 --seed 4")[0]["checksum"]


def test_a_replay_runs_to_its_end_without_the_script(covey):
    recorded, _ = covey("--steps 620 --seed 3 --record tape")
    replayed, err = covey("--replay tape")
    assert replayed == recorded and "scripted" not in err
    assert covey("--replay tape --steps 30")[0] == covey("--seed 3 --steps 30")[0]


def test_a_script_that_keeps_state_in_the_world_replays_too(covey):
    recorded, _ = covey("--steps 20 --set counting=true --record tape")
    assert covey("--replay tape")[0] == recorded


def test_a_script_that_emits_and_changes_a_large_world_between_checks_replays(covey, tmp_path):
    (tmp_path / "rolling.py").write_text(
        "from covey.app import Input, KeyUp\n"
        "def setup(world):\n"
        "    world.spawn_many(3000, Input())\n"
        "    world.on(KeyUp, lambda _: world.spawn())\n"
        "def script(world):\n"
        "    if world.time.tick == 3:\n"
        "        world.spawn(), world.emit(KeyUp('a')), world.emit_after(0, KeyUp('b'))\n"
        "    return []\n"
    )
    recorded, _ = covey("--steps 6 --record tape")
    assert recorded["entities"] == 3003 and covey("--replay tape")[0] == recorded


def test_a_replay_takes_the_seed_and_numbers_of_its_recording_but_no_text(covey, tmp_path):
    (tmp_path / "rolling.py").write_text(
        "given = {}\n"
        "def setup(world, speed: float, key: str = ''):\n"
        "    given.update(speed=speed, key=key, seed=world.seed)\n"
        "def report(world): return given\n"
    )
    covey("--steps 1 --seed 4 --set speed=2 --set key=hunter2 --record tape")
    assert b"hunter2" not in (tmp_path / "tape").read_bytes()
    assert covey("--replay tape")[0]["report"] == {"speed": 2, "key": "", "seed": 4}
    given = covey("--replay tape --seed 0 --set speed=3")[0]["report"]
    assert given == {"speed": 3, "key": "", "seed": 0}


def test_a_recording_may_begin_at_a_save_and_have_no_step(covey):
    covey("--steps 20 --save half")
    for steps in (0, 5):
        recorded, _ = covey(f"--load half --steps {steps} --record tape")
        assert covey("--replay tape")[0] == recorded


def test_a_replay_that_diverges_fails_and_says_where(covey):
    covey("--steps 20 --record tape")
    status, err = covey("--replay tape --set speed=2")
    assert status == 1 and "diverged at step 11:" in err and "Traceback" not in err


@pytest.mark.parametrize("leave", ["world.emit(Quit())", "exit(0)"])
def test_a_replay_that_leaves_early_between_two_checks_fails(covey, tmp_path, leave):
    (tmp_path / "rolling.py").write_text(
        "from sys import exit\nfrom covey.app import Quit, Input\n"
        "def setup(world, end: int = 99):\n"
        "    world.spawn_many(3000, Input())\n"
        f"    world.add_system(lambda: world.time.tick == end and (world.spawn(), {leave}))\n"
    )
    covey("--steps 9 --record tape")
    status, err = covey("--replay tape --set end=4")
    assert status == 1 and "diverged" in err


def test_a_world_that_cannot_be_saved_has_a_null_checksum_and_fails_a_save(covey):
    result, err = covey("--steps 0 --set locked=true")
    assert result["checksum"] is None
    assert err.count("\n") == 1 and "Script.lock" in err
    status, err = covey("--steps 0 --set locked=true --save out")
    assert status == 1 and "Script.lock" in err


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--load nothing", 2, "there is no file nothing"),
        ("--replay .", 2, "is a folder"),
        ("--save nowhere/out", 2, "no folder"),
        ("--replay rolling.py --load rolling.py", 2, "cannot go with --load"),
        ("--record out --save out", 2, "both a recording and a save"),
        ("--load rolling.py", 1, "not a Covey save"),
    ],
)
def test_a_wrong_file_gets_one_line(covey, options, status, words):
    found, err = covey(options)
    assert found == status and words in err and err.count("\n") == 1


def test_play_in_a_window_replays_in_one_and_headless(covey, desktop, tmp_path):  # noqa: F811
    covey("--steps 12 --save held")
    options = ("run", "rolling.py", "--json")
    game = desktop.play(*options, "--load", "held", "--record", "tape", title="Roll", cwd=tmp_path)
    game.hold("Left", 0.05)
    game.key("Escape")
    played = game.result()
    assert "right" not in played["report"]["keys"]
    assert covey("--replay tape")[0] == played
    command = [sys.executable, "-m", "covey", *options, "--replay", "tape"]
    watched = subprocess.run(command, env=desktop.env, capture_output=True, text=True)
    assert json.loads(watched.stdout) == played and "headless" not in watched.stderr


def test_a_librarys_class_that_setup_uses_needs_no_listing(covey, tmp_path):
    game = "import argparse\ndef setup(world): world.resources.add(argparse.Namespace(level=3))"
    (tmp_path / "rolling.py").write_text(game)
    saved, _ = covey("--steps 0 --save start")
    assert covey("--steps 0 --load start")[0] == saved
