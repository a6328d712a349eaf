"""A program runs as PyInstaller runs it: with no source, from another folder, without Numba."""

import json
import os
import py_compile
import subprocess
import sys

import pygame
import pytest

GAME = """
import sys
from dataclasses import dataclass
from covey import kit, scenes
from covey.persist.classes import is_library

@dataclass
class Score:
    points: int = 3

def setup(world):
    kit.add_motion(world)
    kit.add_collision(world)
    kit.add_drawing(world)
    world.spawn(Score(), kit.Position(), kit.Velocity(60, 0), kit.Sprite("dot.png"))
    scenes.read("menu.toml")

def report(world):
    return {
        "x": world.query(kit.Position).single().x,
        "module": Score.__module__,
        "dot": world.resources[kit.Assets].image("dot.png").get_size(),
        "libraries": [name for name in ("game", "numpy", "unlisted") if is_library(name)],
    }

if __name__ == "__main__":
    from covey.cli import main

    sys.exit(main(["run", __file__, *sys.argv[1:]]))
"""
LAUNCHER = "import sys, covey.cli; sys.exit(covey.cli.main(['run', 'game.py', *sys.argv[1:]]))"
BOOTLOADER = """
import sys
sys.frozen, sys._MEIPASS, sys.modules["numba"] = True, {bundle!r}, None
sys.path.insert(0, sys._MEIPASS)
__file__ = sys._MEIPASS + "/{name}.py"
{before}
code = compile({source!r}, "{name}.py", "exec")
(lambda: exec(code, globals()))()
"""


@pytest.fixture
def launch(tmp_path):
    bundle, elsewhere = tmp_path / "bundle", tmp_path / "elsewhere"
    bundle.mkdir(), elsewhere.mkdir()
    pygame.image.save(pygame.Surface((3, 2)), bundle / "dot.png")
    (bundle / "menu.toml").write_text("")
    (bundle / "covey-program.txt").write_text("game")

    def launch(*options, name="game", source=GAME, before=""):
        program = BOOTLOADER.format(bundle=str(bundle), name=name, source=source, before=before)
        return subprocess.run(
            [sys.executable, "-W", "error", "-c", program, "--headless", "--steps=2", *options],
            cwd=elsewhere,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            capture_output=True,
            text=True,
        )

    return launch


def report_of(done):
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["report"]


def test_the_script_is_its_own_program_and_saves_where_it_is_launched(launch, tmp_path):
    expected = {"x": 2, "module": "game", "dot": [3, 2], "libraries": ["numpy", "unlisted"]}
    assert report_of(launch("--json", "--save=my.save")) == expected
    assert (tmp_path / "elsewhere" / "my.save").is_file()
    assert report_of(launch("--json", "--load=my.save"))["x"] == 4


def test_a_launcher_finds_a_bundled_module_or_says_that_there_is_none(launch, tmp_path):
    assert "There is no file game.py" in launch(name="start", source=LAUNCHER).stderr
    (tmp_path / "game.py").write_text(GAME)
    py_compile.compile(tmp_path / "game.py", tmp_path / "bundle" / "game.pyc")
    assert report_of(launch("--json", name="start", source=LAUNCHER))["module"] == "game"


def test_it_ends_well_with_no_console(launch):
    assert launch(before="sys.stdout = sys.stderr = None").returncode == 0
