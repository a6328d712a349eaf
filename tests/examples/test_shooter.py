"""The shooter example: it plays, pauses, resumes and replays exactly."""

from pathlib import Path

import pytest

from covey import Dying, Entity, checksum, kit
from covey.app import KeyDown, KeyUp
from covey.persist import record, replay
from tests.internals import Program, draw

PROGRAM = Program.from_file(Path(__file__).parents[2] / "examples" / "shooter.py")
shooter = PROGRAM.module


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return PROGRAM.build()


def play(world, steps):
    for _ in range(steps):
        for event in PROGRAM.script(world):
            world.emit(event)
        world.step()


def tap(world, key):
    world.emit(KeyDown(key))
    world.emit(KeyUp(key))


def test_a_raider_shot_down_plays_its_death_and_takes_its_turrets_along(world):
    wrecks = world.query(Entity).having(shooter.Raider, Dying)
    while not len(wrecks) and world.time.tick < 600:
        play(world, 1)
    wreck = wrecks.first()
    turrets, pos = wreck.children, wreck[kit.Position]
    assert turrets and PROGRAM.report(world)["score"] > 0
    assert draw(world).get_at((pos.x, pos.y + 18))[:3] == (255, 255, 255)
    play(world, 31)
    assert not any(each.alive for each in (wreck, *turrets))


def test_a_shot_that_misses_expires(world):
    play(world, 10)
    shot = world.query(Entity).having(shooter.Life, kit.Rotation).first()
    shot[kit.Collider].mask = 0
    play(world, 30)
    assert shot.alive
    play(world, 20)
    assert not shot.alive


def test_pause_holds_the_game_until_it_is_pressed_again(world):
    play(world, 5)
    tap(world, "p")
    play(world, 5)
    assert world.time.tick == 5 and world.find("paused")[kit.Text].visible
    tap(world, "p")
    play(world, 5)
    assert world.time.tick == 10


def test_a_quicksave_resumes_exactly_in_a_new_game(world):
    play(world, 120)
    tap(world, "f5")
    later = PROGRAM.build(seed=9)
    tap(later, "f9")
    later.emit(KeyUp("f5"))  # As a window does, for a key that was down in the save.
    later.resources[shooter.Game].notice = "Saved"
    play(world, 60)
    play(later, 60)
    assert checksum(later) == checksum(world)


def test_a_recording_with_quickloads_replays_exactly_without_the_save(world):
    with record(world, "game.rec", check_every=20):
        for key in ("f9", "f5", "f9"):
            tap(world, key)
            play(world, 40)
    assert world.time.tick == 80
    Path(shooter.QUICKSAVE).unlink()
    again = PROGRAM.build()
    replay(again, "game.rec", types=[shooter])
    assert checksum(again) == checksum(world)
    assert not Path(shooter.QUICKSAVE).exists()
