"""The roguelike example: its screens, things, factions and effects, and that it resumes exactly."""

from pathlib import Path

import pytest

from covey import Entity, checksum, kit
from covey.app import KeyDown, KeyUp
from covey.persist import record, replay
from tests.internals import Program, draw

pytest.importorskip("tcod")

PROGRAM = Program.from_file(Path(__file__).parents[2] / "examples" / "roguelike.py")
game = PROGRAM.module
Mode = game.Mode


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return PROGRAM.build(seed=3)


def tap(world, *keys):
    for key in keys:
        world.emit(KeyDown(key))
        world.emit(KeyUp(key))
        world.step()


def play(world, turns):
    for _ in range(turns):
        tap(world, *(event.name for event in PROGRAM.script(world)))


def panel(world):
    return [text for text, _ in world.query(game.Panel).single().lines]


def beside_hero(world, faction, health, dx):
    at, look = world.find("hero")[game.Cell], game.Look(faction, "c", "white")
    place, floor = game.Cell(at.x + dx, at.y), world.find("floor")
    creature = world.spawn(look, game.Fighter(health, health, 1), place, parent=floor)
    creature.link(game.MemberOf(), world.find(faction))
    return creature


def test_each_screen_comes_and_goes_with_its_state(world):
    tap(world, "c")
    assert "No game" in world.find("menu")[kit.Text].text
    tap(world, "n", "space")
    assert world.find("title") is None
    tap(world, "escape", "space", "left")
    assert (world.find("title")[kit.Text].text, world.time.tick) == ("Paused", 1)
    tap(world, "escape", "1")
    game.heal(world, world.find("hero"), -99)
    assert world.find("title")[kit.Text].text == "You die"
    tap(world, "escape")
    assert world.states[Mode] is Mode.TITLE and len(world) == 3


def test_a_potion_works_for_its_turns_and_not_while_time_stands(world):
    tap(world, "n")
    fighter = world.find("hero")[game.Fighter]
    fighter.health = 5
    tap(world, "1", "space")
    world.run(50)
    assert fighter.health == 9 and "Mending (6)" in panel(world)
    tap(world, *["space"] * 9)
    assert fighter.health == 21 and not len(world.query(game.Effect))


def test_the_slain_drop_their_gear_which_replaces_what_is_worn(world):
    tap(world, "n")
    hero, goblin = world.find("hero"), beside_hero(world, "goblins", 1, 1)
    dagger, axe = world.spawn(*game.GEAR[0]), world.spawn(*game.GEAR[2])
    for item in (dagger, axe):
        item.link(game.CarriedBy(), goblin)
    axe.link(game.WornBy(), goblin)
    tap(world, "right", "right", "2", "3")
    assert not goblin.alive and hero.sources(game.WornBy) == [axe]
    assert {"Power 6    Armour 0", "2  dagger", "3  war axe  (on hand)"} <= set(panel(world))


def test_factions_fight_each_other_and_the_neutral_only_once_struck(world):
    tap(world, "n")
    spider, fighter = beside_hero(world, "vermin", 50, -1), world.find("hero")[game.Fighter]
    tap(world, "space")
    assert fighter.health == 30
    tap(world, "left")
    assert fighter.health == 29
    spider.despawn()
    goblin = beside_hero(world, "goblins", 50, 1)
    beside_hero(world, "undead", 50, 2)
    tap(world, "space")
    assert goblin[game.Fighter].health == 49


def test_the_panel_is_painted_only_when_it_changes(world):
    def is_painted():
        world.resources[game.Layers].panel.fill("magenta")
        return draw(world).get_at((game.WIDTH - 1, 0))[:3] != (255, 0, 255)

    painted = []
    for key in ("n", "x", "left", "1"):
        tap(world, key)
        painted.append(is_painted())
    assert painted == [True, False, False, True]


def test_a_saved_game_continues_exactly_and_a_recording_replays(world):
    with record(world, "game.rec", check_every=10):
        play(world, 45)
        tap(world, "1", "escape", "s", "c")
        later = PROGRAM.build(seed=9)
        tap(later, "c")
        assert len(later.query(Entity).having(game.Affects)) and PROGRAM.report(later)["depth"] == 2
        for each in (world, later):
            play(each, 30)
    again = PROGRAM.build()
    replay(again, "game.rec", types=[game])
    assert checksum(later) == checksum(world) == checksum(again)
