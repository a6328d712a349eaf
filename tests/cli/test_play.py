import json
import os
import subprocess
import sys

import pygame
import pytest

import covey
from covey.cli import main
from tests.internals import progress

EMPTY = "def setup(world, wolves: int = 1): pass\n"
WITHOUT_PYGAME = """
import sys
sys.modules["pygame"] = None
from covey.cli import main
sys.exit(main())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("atexit.register", lambda *_: None)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.delenv("COVEY_TRACEBACK", raising=False)
    return tmp_path


@pytest.fixture
def play(folder, capfd):
    """Write a program, run it in this process, and return the status, stdout and stderr."""

    def play(source, *arguments):
        (folder / "game.py").write_text(source, encoding="utf-8")
        return main(["run", "game.py", "--headless", *arguments]), *capfd.readouterr()

    return play


def process(*arguments, start=("-m", "covey")):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "PYGAME_HIDE_SUPPORT_PROMPT")
    env = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run(
        [sys.executable, *start, *arguments], env=env, capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


def test_a_headless_run_takes_600_steps_and_prints_a_summary(play):
    status, out, err = play(EMPTY + "def report(world): return {'tick': world.time.tick}")
    assert (status, err) == (0, "")
    rows = dict(line.split() for line in out.splitlines())
    assert (rows["steps"], rows["entities"], rows["tick"]) == ("600", "0", "600")


def test_the_seed_and_settings_reach_the_program(play):
    source = """
def setup(world, wolves: int = 1):
    for _ in range(wolves): world.spawn()
def report(world): return {"dice": world.random.random()}
"""
    result = json.loads(play(source, "--json", "--seed=7", "--set=wolves=3", "--steps=0")[1])
    assert (result["steps"], result["entities"]) == (0, 3)
    assert result["report"] == {"dice": covey.World(seed=7).random.random()}


def test_any_report_is_strict_json(play):
    source = """
import enum, numpy as np
class Side(enum.Enum): RED = 1
def report(world):
    return {
        "int": np.int64(3), "half": np.float32(0.5), "bool": np.True_, "nan": float("nan"),
        "array": np.array([[1.0, np.inf]]), "side": Side.RED, "set": {10, 9},
        "keys": {np.int8(1): "é", (1, 2): None},
    }
"""
    out = play(EMPTY + source, "--json", "--steps=1")[1]
    assert json.loads(out, parse_constant=pytest.fail)["report"] == {
        "int": 3,
        "half": 0.5,
        "bool": True,
        "nan": None,
        "array": [[1.0, None]],
        "side": "RED",
        "set": [9, 10],
        "keys": {"1": "é", "[1, 2]": None},
    }


def test_json_is_alone_on_stdout_and_pygame_works_however_late_it_is_imported(folder):
    (folder / "loud.py").write_text("""
import atexit, os, sys
print("importing")
atexit.register(print, "leaving")
def setup(world):
    import pygame
    pygame.font.Font(None, 12).render("x", True, "red").convert_alpha()
    os.write(1, b"from C\\n")
    print("behind the back", file=sys.__stdout__)
""")
    status, out, err = process("run", "loud.py", "--headless", "--json", "--steps=2")
    assert (status, json.loads(out)["steps"]) == (0, 2)
    assert all(words in err for words in ("importing", "leaving", "from C", "behind the back"))
    assert "pygame-ce" not in err


def test_a_short_headless_run_imports_nothing_heavy(folder):
    heavy = "sorted({'pygame', 'rich', 'numba'} & set(sys.modules))"
    (folder / "light.py").write_text(f"import sys\n{EMPTY}def report(w): return {{'': {heavy}}}")
    out = process("run", "light.py", "--headless", "--json", "--steps=1")[1]
    assert json.loads(out)["report"] == {"": []}


def test_with_no_display_the_run_says_so_and_is_bounded(folder, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER")
    if sys.platform != "linux":
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    (folder / "game.py").write_text(EMPTY)
    status, out, err = process("run", "game.py", "--json")
    assert (status, json.loads(out)["steps"]) == (0, 600)
    assert err == "covey: no display, so running 600 steps headless.\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("demo", "power"),
        ("demo", "power", "--headless", "--screenshot=x.png"),
        ("run", "draws.py", "--headless"),
    ],
)
def test_missing_pygame_gets_one_line_with_the_install_command(folder, arguments):
    (folder / "draws.py").write_text("import pygame\n" + EMPTY)
    status, out, err = process(*arguments, start=("-c", WITHOUT_PYGAME))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.endswith("pip install pygame-ce\n")


def test_a_demo_runs_headless_without_pygame():
    status, out, _ = process("demo", "power", "--headless", "--json", start=("-c", WITHOUT_PYGAME))
    assert (status, json.loads(out)["report"]["items"] > 0) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give a command"),
        ("rum game.py", "invalid choice"),
        ("run", "FILE.py"),
        ("run gane.py --headless", 'Did you mean "game.py"'),
        ("run . --headless", "is a folder"),
        ("run game.py --steps -1", "0 or more"),
        ("run game.py --seed x", "whole number"),
        ("run game.py --set wolves", "NAME=VALUE"),
        ("run game.py --set wolfs=2", 'Did you mean "wolves"'),
        ("run game.py --set wolves=many", "whole number"),
        ("run game.py --screenshot nowhere/x.png", "no folder nowhere"),
        ("run game.py --screenshot x.gif", ".png"),
        ("demo", "tanks"),
        ("demo tank", 'Did you mean "tanks"'),
        ("demo _hud", "no demo"),
        ("demo tanks --set tanks=-1", "from 0 to"),
        ("demo power --set layout=G-/.X", "'X' in row 2, column 2"),
    ],
)
def test_a_misuse_exits_2_with_one_line(folder, capfd, arguments, message):
    (folder / "game.py").write_text(EMPTY)
    assert main(arguments.split()) == 2
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


FAULTY = """
from covey import World
class Health: pass

def fight(world: World):
    try:
        world.spawn()[Health]
    except KeyError as error:
        raise RuntimeError("no health") from error

def setup(world):
    world.add_system(fight)
"""


def test_an_error_shows_the_users_frames_alone(play):
    status, out, err = play(FAULTY, "--json")
    assert (status, out) == (1, "")
    frames = [line for line in err.splitlines() if line.startswith("  File")]
    assert len(frames) == 2
    assert all("game.py" in frame and "in fight" in frame for frame in frames)
    assert "MissingComponentError" in err
    assert "fight" in err.partition("RuntimeError: no health")[2]


def test_the_whole_traceback_can_be_had(play, monkeypatch):
    monkeypatch.setenv("COVEY_TRACEBACK", "1")
    assert "runner.py" in play(FAULTY)[2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def setup(world:\n", "SyntaxError"),
        ("import no_such_thing", "No module named 'no_such_thing'"),
        ("import json\ndef setup(world): json.loads('{')", "decoder.py"),
        (EMPTY + "def report(world): return 3", "must return a dict"),
        (EMPTY + "def script(world): return 3", "must return a list of events"),
    ],
)
def test_a_faulty_program_exits_1_and_says_why(play, source, message):
    status, _, err = play(source)
    assert status == 1
    assert message in err
    assert os.path.dirname(covey.__file__) not in err


INTERRUPTING = """
import signal
from covey import World

def press(world: World):
    if world.time.tick == 5:
        for _ in range({presses}):
            signal.raise_signal(signal.SIGINT)
    world.spawn()

def setup(world):
    world.add_system(press)
"""


def test_ctrl_c_ends_the_run_after_the_step_and_the_result_is_printed(play):
    status, out, _ = play(INTERRUPTING.format(presses=1), "--json")
    result = json.loads(out)
    assert (status, result["steps"], result["entities"]) == (0, 5, 5)


def test_a_second_ctrl_c_ends_a_stuck_step(play):
    assert play(INTERRUPTING.format(presses=2)) == (130, "", "covey: interrupted.\n")


def test_a_screenshot_is_the_last_frame_at_the_canvas_size(play, folder):
    source = """
import pygame
from covey import Res, World
from covey.app import Window
def paint(world: World, canvas: Res[pygame.Surface]):
    canvas.set_at((world.time.tick, 0), "red")
def setup(world):
    world.resources.add(Window("x", (20, 10), "navy"), transient=True)
    world.add_system(paint, stage="render")
"""
    assert play(source, "--steps=7", "--screenshot=Shöt.PNG")[0] == 0
    image = pygame.image.load(folder / "Shöt.PNG")
    assert image.get_size() == (20, 10)
    assert [image.get_at((x, 0)) for x in (6, 7)] == [pygame.Color("navy"), pygame.Color("red")]


def test_the_profile_counts_only_the_steps_in_which_a_system_ran(play):
    source = """
def always(): sum(range(999))
def seldom(): sum(range(999))
def setup(world):
    world.add_system(always)
    world.add_system(seldom, when=lambda world: world.time.tick % 10 == 0)
"""
    _, out, err = play(source, "--profile", "--json", "--steps=40")
    assert json.loads(out)["steps"] == 40
    runs = {words[0]: words[1] for words in map(str.split, err.splitlines()) if len(words) > 1}
    assert (runs["always"], runs["seldom"]) == ("40", "4")


def test_the_profile_has_behaviours_and_handlers_and_adds_up(play):
    source = """
import time
from covey import Behaviour
class Ping: ...
class Slow(Behaviour):
    def on_update(self, dt): self.entity.emit(Ping())
def hear(ping): time.sleep(0.002)
def setup(world):
    world.spawn(Slow())
    world.on(Ping, hear)
"""
    _, _, err = play(source, "--profile", "--steps=5")
    rows = [line.rsplit(None, 5) for line in err.splitlines() if line.rstrip().endswith("%")]
    totals = {row[0].strip(): float(row[4].replace(",", "")) for row in rows}
    assert totals.pop("whole step") == pytest.approx(sum(totals.values()), abs=0.002)
    assert set(totals) == {"hear (handler)", "Slow.on_update", "rest of the step"}
    assert list(totals.values()) == sorted(totals.values(), reverse=True)
    assert totals["hear (handler)"] >= 10


def test_a_long_run_shows_progress_on_stderr(play, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    _, out, err = play(EMPTY + "def script(world): print('mine')", "--steps=30")
    assert "30/30" in err
    assert "30/30" not in out
    assert out.count("mine") == 30


def test_version(capfd):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capfd.readouterr().out.startswith("covey 0.")


@pytest.mark.parametrize("option", ["--save", "--record"])
def test_saving_never_overwrites_a_file_of_another_kind(play, folder, option):
    status, _, err = play(EMPTY, "--steps", "1", option, "game.py")
    assert status == 2 and "would overwrite game.py" in err
    assert (folder / "game.py").read_text() == EMPTY
    for _ in range(2):
        assert play(EMPTY, "--steps", "1", option, "out")[0] == 0


def test_a_file_with_no_command_points_to_run(capfd):
    assert main(["game.py"]) == 2
    assert "covey run game.py" in capfd.readouterr().err


def test_a_setting_given_as_an_option_points_to_set(play):
    status, _, err = play(EMPTY, "--wolves", "3")
    assert status == 2 and "--set NAME=VALUE. See covey run --help" in err


def test_a_setup_that_makes_its_own_world_is_refused(play):
    status, _, err = play("import covey\ndef setup(world): return covey.World()")
    assert status == 1 and "Fill the world that it is given" in err


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("world.spawn(kit.Shape(4))", "Shape of Entity 1 does nothing without kit.add_drawing"),
        ("world.spawn(kit.Position(), kit.Collider(1, 1))", "without kit.add_collision"),
        ("world.spawn(kit.Offset())", "needs a kit.Position for its Offset"),
        ("world.spawn(app.Window())", "a Window is a resource"),
        ("kit.add_drawing(world); world.spawn(kit.Shape(4))", None),
    ],
)
def test_what_nothing_will_act_on_draws_one_warning(play, body, warning):
    status, _, err = play(f"from covey import app, kit\ndef setup(world): {body}", "--steps", "1")
    assert status == 0 and err.count("covey: warning") == bool(warning)
    assert warning is None or warning in err


def test_sigterm_does_not_lose_a_recording(folder):
    source = "import signal\ndef script(world): signal.raise_signal(signal.SIGTERM)\n"
    (folder / "game.py").write_text(source + EMPTY)
    status, out, _ = process("run", "game.py", "--headless", "--json", "--record", "game.rec")
    assert status == 0 and json.loads(out)["steps"] == 1
    assert sorted(file.name for file in folder.iterdir()) == ["game.py", "game.rec"]


def test_a_program_started_by_python_keeps_its_constants_through_a_load(folder):
    source = """
import dataclasses, sys
@dataclasses.dataclass
class Terrain:
    cost: int = 1
@dataclasses.dataclass
class Cell:
    terrain: Terrain
LAVA = Terrain()
def setup(world): pass
def script(world): world.spawn(Cell(LAVA))
def report(world): return {"lava": [cell.terrain is LAVA for cell in world.query(Cell)]}
if __name__ == "__main__":
    from covey.cli import main
    sys.exit(main(["run", __file__, "--headless", "--json", "--steps=1", *sys.argv[1:]]))
"""
    (folder / "game.py").write_text(source, encoding="utf-8")
    process("--save=game.save", start=["game.py"])
    result = json.loads(process("--load=game.save", start=["game.py"])[1])
    assert result["report"] == {"lava": [True, True]}
