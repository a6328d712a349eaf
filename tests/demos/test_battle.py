import json
import math

import pytest

from covey import Entity, checksum, restore, snapshot
from covey.app import KeyDown, KeyUp, MouseDown, MouseMove
from covey.cli import main
from covey.demos.battle import arena, builds, waves
from covey.demos.battle.parts import (
    Bite,
    Game,
    Hull,
    LeftTrack,
    Loot,
    RightTrack,
    Robot,
    Team,
    Turret,
    broken_parts,
)
from covey.kit import Position, Rotation
from tests.display import desktop  # noqa: F401
from tests.internals import Program, Run, draw

BATTLE = Program.from_module("covey.demos.battle")
X, Y = arena.MIDDLE_X, arena.MIDDLE_Y


@pytest.fixture
def world():
    """The player alone in the middle, facing right, with no wave and no crate to come."""
    world = BATTLE.build()
    world.remove_system(waves.direct)
    world.query(Loot).despawn()
    return world


@pytest.fixture
def tank(world):
    return waves.the_player(world)


def run(world, steps):
    for _ in range(steps):
        world.step()


def place(entity):
    return entity[Position].x, entity[Position].y


def shoot_at_player(world, angle):
    turret = Turret(reload=1, shell_speed=600, turn_speed=0, angle=angle + math.pi)
    builds.shell(world, X + 80 * math.cos(angle), Y + 80 * math.sin(angle), Team.RED, turret)
    run(world, 8)


def covey(capsys, *arguments):
    assert main(["demo", "battle", "--headless", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_headless_it_plays_itself_and_everything_happens():
    game = Run(BATTLE)
    game.play(1800)
    report = BATTLE.report(game.world)
    assert list(report) == ["alive", "shots", "parts_lost", "bites"]
    assert min(report.values()) > 0
    assert len(game.world) < 400


def test_with_two_tracks_a_tank_drives_straight(world, tank):
    world.emit(KeyDown("w"))
    run(world, 30)
    assert place(tank)[0] > X + 50 and place(tank)[1] == Y


@pytest.mark.parametrize(("lost", "way"), [(LeftTrack, -1), (RightTrack, 1)])
@pytest.mark.parametrize("keys", ["w", "wa", "wd"])
def test_with_one_track_it_circles_towards_the_dead_one(world, tank, lost, way, keys):
    tank.disable(lost)
    for key in keys:
        world.emit(KeyDown(key))
    run(world, 30)
    assert tank[Rotation].angle * way > 0.1 and place(tank)[0] > X + 10


def test_with_no_tracks_it_stands_and_with_no_turret_it_cannot_fire(world, tank):
    for part in (LeftTrack, RightTrack, Turret):
        tank.disable(part)
    for key in ("w", "d", "space"):
        world.emit(KeyDown(key))
    run(world, 20)
    assert place(tank) == (X, Y) and tank[Rotation].angle == 0
    assert BATTLE.report(world)["shots"] == 0
    tank.enable(Turret)
    world.step()
    assert BATTLE.report(world)["shots"] == 1


@pytest.mark.parametrize(("angle", "part"), [(0, Turret), (1.5, RightTrack), (-1.5, LeftTrack)])
def test_a_hit_knocks_out_the_nearest_part(world, tank, angle, part):
    shoot_at_player(world, angle)
    assert broken_parts(tank) == [part]
    assert tank[Hull].armour == 7 and BATTLE.report(world)["parts_lost"] == 1


def test_a_crate_switches_parts_back_on(world, tank):
    tank.disable(Turret)
    tank.disable(LeftTrack)
    builds.crate(world, X + 30, Y)
    world.step()
    assert broken_parts(tank) == [] and BATTLE.report(world)["bites"] == 0


def test_a_mimic_is_a_crate_with_one_more_component(world):
    kinds = [
        {type(c) for c in build(world, 0, 0).components} for build in (builds.mimic, builds.crate)
    ]
    assert [cls.__name__ for cls in kinds[0] ^ kinds[1]] == ["Bite"]


def test_a_mimic_pounces_bites_and_gives_its_loot(world, tank):
    builds.mimic(world, X + 100, Y)
    run(world, 50)
    assert BATTLE.report(world)["bites"] == 1
    assert broken_parts(tank) == [Turret] and world.resources[Game].gold == 50


def test_a_mimic_that_is_shot_is_only_loot(world, tank):
    mimic = builds.mimic(world, X + 150, Y)
    world.emit(MouseDown(X + 150, Y))
    run(world, 20)
    assert not mimic.is_enabled(Bite)
    mimic.add(Position(X + 30, Y))
    tank.disable(Turret)
    world.step()
    assert BATTLE.report(world)["bites"] == 0 and world.resources[Game].gold == 50


def test_three_hits_wreck_an_enemy(world):
    enemy = builds.tank(world, X + 120, Y)
    enemy.remove(Robot)
    world.emit(MouseMove(X + 120, Y))
    world.emit(KeyDown("space"))
    run(world, 85)
    assert BATTLE.report(world)["alive"] == 1 and world.resources[Game].gold == 25


def test_a_wrecked_player_starts_again_with_enter(world, tank):
    world.emit(KeyDown("return"))
    world.emit(KeyUp("return"))
    assert waves.the_player(world) == tank
    tank[Hull].armour = 1
    shoot_at_player(world, 0)
    assert waves.the_player(world) is None
    draw(world)
    world.emit(KeyDown("return"))
    assert waves.the_player(world)[Hull].armour == 8 and not tank.alive


def test_every_kind_is_drawn_and_drawing_changes_nothing():
    game = Run(BATTLE, seed=2)
    game.world.resources[Game].wave = 4
    game.play(200)
    assert len(game.world.query(Entity).having(Robot)) == 6
    snap = snapshot(game.world)
    game.play(100)
    unseen = checksum(game.world)
    restore(game.world, snap)
    for _ in range(10):
        game.play(10)
        draw(game.world)
    assert checksum(game.world) == unseen


def test_it_resumes_exactly_from_a_save(capsys, tmp_path):
    whole = covey(capsys, "--steps", 500)
    covey(capsys, "--steps", 400, "--save", tmp_path / "fight.covey")
    resumed = covey(capsys, "--steps", 100, "--load", tmp_path / "fight.covey", "--seed", 9)
    assert resumed["checksum"] == whole["checksum"] is not None


def test_real_keys_and_clicks_replay_exactly(desktop, capsys, tmp_path):  # noqa: F811
    tape = tmp_path / "fight.tape"
    game = desktop.play("demo", "battle", "--json", "--record", tape, title="battle")
    game.click(900, 200)
    game.hold("w", 0.7)
    game.hold("d", 0.3)
    game.key("Escape")
    played = game.result()
    assert played["report"]["shots"] >= 1
    assert covey(capsys, "--replay", tape) == played
