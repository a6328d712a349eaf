"""The platformer: it can be won and lost, and it resumes, rolls back and replays exactly."""

import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from covey import Entity, checksum, kit, restore, snapshot
from covey.app import KeyDown, KeyUp
from covey.persist import record, replay
from tests.display import desktop  # noqa: F401
from tests.internals import Program, draw

FILE = Path(__file__).parents[2] / "examples" / "platformer" / "game.py"
with mock.patch.object(sys, "path", sys.path[:]):
    PROGRAM = Program.from_file(FILE)
MODULES = {file.stem: sys.modules.pop(file.stem) for file in FILE.parent.glob("*.py")}
"""Other tests' programs have modules of these names, so they are importable only in these."""
game = PROGRAM.module
Mode, Progress = game.rules.Mode, game.rules.Progress


@pytest.fixture(autouse=True)
def _modules(monkeypatch):
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return PROGRAM.build()


def play(world, steps):
    for _ in range(steps):
        for event in PROGRAM.script(world):
            world.emit(event)
        world.step()


def tap(world, *keys):
    for key in keys:
        world.emit(KeyDown(key))
        world.emit(KeyUp(key))


def put_hero(world, column, row):
    pos = world.find("hero")[kit.Position]
    pos.x, pos.y = column * 16 + 8, row * 16 + 9


def ground(world):
    return world.query(kit.TileMap).single().layer("ground")


def bump_a_block(world):
    put_hero(world, 8, 10)
    world.run(2)
    world.emit(KeyDown("space"))
    world.run(20)
    world.emit(KeyUp("space"))


def test_both_levels_can_be_finished(world):
    while world.states[Mode] not in (Mode.WON, Mode.LOST) and world.time.tick < 2400:
        play(world, 100)
        draw(world)
    assert world.states[Mode] is Mode.WON and world.resources[Progress].level == "ruins.tmx"


def test_three_falls_into_the_water_end_the_game(world):
    tap(world, "return")
    for lives in (2, 1, 0):
        put_hero(world, 27, 12)
        world.run(75)
        assert world.resources[Progress].lives == lives
    assert world.states[Mode] is Mode.LOST
    tap(world, "return")
    assert world.resources[Progress].lives == 3 and len(world.query(kit.TileMap)) == 1


def test_a_beetle_charges_only_at_what_it_can_see(world):
    tap(world, "return")
    beetle = world.query(Entity).having(game.beetles.Beetle).first()
    beetle[kit.Position].x = 21 * 16
    put_hero(world, 13, 8)  # On the hill.
    world.run(3)
    assert beetle[kit.Sprite].image == "walk"
    beetle[kit.Position].x = 25 * 16
    put_hero(world, 21, 10)
    world.run(3)
    assert beetle[kit.Sprite].image == "charge"


def test_a_save_continues_exactly_in_a_new_game_with_its_edited_tile(world):
    tap(world, "return")
    bump_a_block(world)
    play(world, 100)
    tap(world, "escape")
    world.emit(KeyDown("s"))
    later = PROGRAM.build(seed=9)
    tap(later, "c")
    for each in (world, later):
        tap(each, "s", "escape")
        play(each, 150)
    assert checksum(later) == checksum(world) and ground(later).edits == {(8, 7): 8}
    assert draw(later).get_buffer().raw == draw(world).get_buffer().raw


def test_a_rollback_over_a_change_of_level_plays_the_same(world):
    tap(world, "return")
    put_hero(world, 65, 8)
    snap = snapshot(world)
    play(world, 60)
    expected = checksum(world)
    restore(world, snap)
    assert world.query(kit.TileMap).single().file == "meadow.tmx"
    play(world, 60)
    assert checksum(world) == expected and world.resources[Progress].level == "ruins.tmx"


def test_a_recording_replays_exactly(world):
    with record(world, "game.rec", check_every=50):
        tap(world, "c")  # There is no save yet.
        play(world, 200)
    again = PROGRAM.build()
    replay(again, "game.rec", types=[game.rules, game.hero, game.beetles, game.levels])
    assert checksum(again) == checksum(world) and again.resources[Progress].coins


def test_real_keys_play_it_and_the_recording_replays(desktop, tmp_path):  # noqa: F811
    window = desktop.play("run", FILE, "--json", "--record", "r", title="Quail", cwd=tmp_path)
    window.key("Return")
    window.send("keydown", "d")
    window.play_until(lambda state: state["report"]["coins"])
    window.send("keyup", "d")
    window.key("Escape", "q")
    played = window.result()
    assert played["report"]["coins"] >= 1 and played["report"]["mode"] == "PAUSE"
    command = [sys.executable, "-m", "covey", "run", FILE, "--headless", "--json", "--replay", "r"]
    replayed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert replayed["checksum"] == played["checksum"]
