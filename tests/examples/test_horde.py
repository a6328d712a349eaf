"""The horde: it finds its way, fights, is lost, resumes and replays exactly.

Its compiled systems run as Python here, on a small horde, which spares their compiling.
"""

import sys
from pathlib import Path
from unittest import mock

import pytest

from covey import checksum, kit
from covey.app import KeyDown, KeyUp
from covey.persist import record, replay
from tests.internals import Program, draw, start_unseen

pytest.importorskip("tcod")

FILE = Path(__file__).parents[2] / "examples" / "horde" / "game.py"
with mock.patch.object(sys, "path", sys.path[:]):
    PROGRAM = Program.from_file(FILE)
MODULES = {file.stem: sys.modules.pop(file.stem) for file in FILE.parent.glob("*.py")}
"""Other tests' programs have modules of these names, so they are importable only in these."""
game = PROGRAM.module
Mode, Player, Beetle = game.Mode, game.rules.Player, game.swarm.Beetle


@pytest.fixture(autouse=True)
def _plain(monkeypatch, tmp_path):
    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.chdir(tmp_path)
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)


def begin(places, arms):
    """Start a game with a beetle at each of these offsets from the keeper."""
    start_unseen()
    world = PROGRAM.build({"beetles": len(places)})
    world.step()
    player = world.resources[Player]
    player.arms = arms
    for (pos, _), (x, y) in zip(world.query(kit.Position, Beetle), places, strict=True):
        pos.x, pos.y = player.x + x, player.y + y
    tap(world, "return")
    return world, player


def tap(world, key):
    world.emit(KeyDown(key))
    world.emit(KeyUp(key))
    world.step()


def walls(world):
    return world.query(kit.TileMap).single().layer("walls")


def test_a_beetle_goes_round_a_wall_and_bites_until_the_game_is_lost():
    world, player = begin([(380, 240)], arms=0)
    pos, beetle = world.query(kit.Position, Beetle).single()
    beetle.speed, player.health = 200, 0.01
    assert kit.raycast(world, pos.x, pos.y, player.x, player.y, game.rules.WALL)
    while not player.bitten:
        world.step()
        assert not walls(world)[walls(world).cell_at(pos.x, pos.y)] and world.time.tick < 600
    assert world.resources[kit.Camera].offset != (0, 0)
    player.health = -1
    world.step()
    assert world.states[Mode] is Mode.LOST
    tap(world, "return")
    assert world.resources[Player].health > 99 and world.states[Mode] is Mode.PLAY


def test_space_breaks_the_wall_ahead():
    world, player = begin([], arms=0)
    pos, _ = world.query(kit.Position, game.keeper.Keeper).single()
    pos.x, pos.y = player.x + 300, player.y + 170
    world.step()
    tap(world, "space")
    assert list(walls(world).edits.values()) == [0]


def test_the_menu_slides_in_while_time_stands_still():
    world, player = begin([], arms=0)
    player.gems = player.gems_needed()
    world.step()
    tick, cards = world.time.tick, world.query(kit.Position, game.screens.Card)
    assert all(pos.y > 720 for pos, _ in cards)
    world.run(60)
    assert [round(pos.y) for pos, _ in cards] == [420] * 3 and world.time.tick == tick
    _, field, gain = game.keeper.UPGRADES[next(c.upgrade for _, c in cards if c.key == "2")]
    before = getattr(player, field)
    tap(world, "2")
    assert (getattr(player, field), player.level, len(cards)) == (before + gain, 2, 0)


def fight(world, steps):
    for _ in range(steps):
        for event in PROGRAM.script(world):
            world.emit(event)
        world.step()


RING = [(x, y) for x in range(-60, 61, 20) for y in (-30, 30)]


def test_a_fight_replays_and_is_continued_from_a_save():
    world, player = begin(RING, arms=6)
    player.damage = 20
    with record(world, "fight.recording", check_every=5):
        fight(world, 30)
    assert player.kills > 2 and len(world.query(Beetle)) >= len(RING) - 2
    other = PROGRAM.build({"beetles": 3}, seed=5)
    replay(other, "fight.recording", types=list(MODULES.values()))
    assert checksum(other) == checksum(world)

    tap(world, "escape")
    tap(world, "f5")
    other = PROGRAM.build({"beetles": 3})
    tap(other, "c")
    for each in (world, other):
        tap(each, "escape")
        fight(each, 5)
    assert other.resources[Player] == world.resources[Player]
    assert draw(other).get_buffer().raw == draw(world).get_buffer().raw
