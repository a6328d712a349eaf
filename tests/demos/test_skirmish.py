import json
import math

import pygame
import pytest

from covey import Dying, Entity, checksum, load, save
from covey.app import KeyDown, KeyUp, MouseDown, MouseMove, MouseUp, SettingError
from covey.cli import main
from covey.demos import skirmish
from covey.demos._screen import SIZE
from covey.demos.skirmish import fighting, heroes
from covey.demos.skirmish.muster import armies
from covey.demos.skirmish.parts import (
    Battle,
    Blue,
    Experience,
    Field,
    Health,
    Kind,
    Order,
    Pike,
    Red,
    Shield,
    Target,
    Unit,
    Wounds,
)
from covey.kit import Camera, Contacts, Position, Selected, Sprite
from tests.display import desktop  # noqa: F401
from tests.internals import Program

SKIRMISH = Program.from_module("covey.demos.skirmish")


def play(world, steps, scripted=False):
    for _ in range(steps):
        for event in SKIRMISH.script(world) if scripted else ():
            world.emit(event)
        world.step()
    return world


def send(world, *events):
    for event in events:
        world.emit(event)
    world.step()


def press(world, key):
    send(world, KeyDown(key), KeyUp(key))


def place(world, prefab, x, y):
    return armies().prefabs[prefab].spawn(world, Position(x, y), Order(x, y))


@pytest.fixture
def field():
    """A world with nobody in it but the heroes, who stand far from the top left corner."""
    return SKIRMISH.build({"units": 2})


@pytest.mark.parametrize("units", [2, 3, 101, 2000])
def test_the_armies_are_even_and_stand_on_the_field(units):
    world = SKIRMISH.build({"units": units})
    nothing_yet = dict.fromkeys(["dying", "dead", "selected", "upgrades"], 0)
    assert SKIRMISH.report(world) == {"alive": units, **nothing_yet}
    assert len(world.query(Unit).having(Red)) == units // 2
    size = world.resources[Field]
    for pos in world.query(Position).having(Unit):
        assert 0 < pos.x < size.width and 0 < pos.y < size.height


def test_too_few_units_are_refused():
    with pytest.raises(SettingError, match="from 2"):
        SKIRMISH.build({"units": 1})


def test_the_script_fights_and_a_save_in_the_thick_of_it_resumes_exactly(tmp_path):
    world = play(SKIRMISH.build({"units": 300}), 1100, scripted=True)
    report = SKIRMISH.report(world)
    assert min(report.values()) > 0
    assert report["alive"] + report["dying"] + report["dead"] == 300
    save(world, tmp_path / "battle.covey")
    resumed = SKIRMISH.build({"units": 2}, seed=9)
    load(resumed, tmp_path / "battle.covey", types=[skirmish])
    resumed.render(pygame.Surface(SIZE))  # Drawing changes nothing.
    for each in (world, resumed):
        play(each, 130, scripted=True)
        each.find("red hero")[Wounds].points = 1e6
        play(each, 2)
    assert resumed.resources[Battle].loser == "red"
    assert checksum(resumed) == checksum(world)


def test_a_drag_selects_blue_units_and_a_right_click_sends_them(field):
    ours = [place(field, "blue archer", 40, y) for y in (40, 60)]
    left_out = place(field, "blue jet", 300, 40)
    theirs = place(field, "red spearman", 60, 50)
    on_canvas = field.resources[Camera].to_canvas
    start, end, goal = on_canvas(20, 20), on_canvas(80, 80), on_canvas(150, 50)
    send(field, MouseDown(*start, 1), MouseMove(*end), MouseUp(*end, 1))
    assert set(field.query(Entity).having(Selected)) == set(ours)
    cursor = field.find("cursor")[Position]
    assert (cursor.x, cursor.y) == pytest.approx((80, 80))
    theirs.despawn()
    send(field, MouseDown(*goal, 3), MouseUp(*goal, 3))
    play(field, 220)
    for unit, y in zip(ours, (42.5, 57.5), strict=True):
        assert math.dist((unit[Position].x, unit[Position].y), (150, y)) < 8
    assert left_out[Order].x == 300


def test_a_dying_unit_drops_out_at_once_and_goes_after_its_animation(field):
    victim, foe = place(field, "blue spearman", 50, 50), place(field, "red spearman", 58, 50)
    press(field, "1")
    assert Selected in victim and field.resources[Contacts].of(victim) == [foe]
    victim[Wounds].points = 1e6
    play(field, 12)
    assert Dying in victim and Selected not in victim and victim[Sprite].died is not None
    assert foe[Target].foe == 0 and not field.resources[Contacts].of(foe)
    wounds = foe[Wounds].points
    press(field, "1")
    assert [SKIRMISH.report(field)[key] for key in ("dying", "dead", "selected")] == [1, 0, 0]
    play(field, 150)
    assert not victim.alive and foe[Wounds].points == wounds
    assert [SKIRMISH.report(field)[key] for key in ("dying", "dead")] == [0, 1]


def test_a_spearman_upgrades_by_gaining_components(field):
    spearman, foe = place(field, "blue spearman", 50, 50), place(field, "red archer", 65, 50)
    spearman[Experience].hits = fighting.HITS_FOR_SHIELD - 1
    play(field, 20)
    assert foe[Wounds].points > 0 and Shield in spearman and Pike not in spearman
    assert spearman[Sprite].image == "blue guard"
    spearman[Experience].hits = fighting.HITS_FOR_PIKE
    play(field, 1)
    assert spearman[Sprite].image == "blue pikeman" and SKIRMISH.report(field)["upgrades"] == 2


def test_only_archers_and_jets_can_aim_at_a_jet(field):
    jet = place(field, "red jet", 60, 60)
    spearman, archer = place(field, "blue spearman", 50, 50), place(field, "blue archer", 70, 50)
    play(field, 1)
    assert (spearman[Target].foe, archer[Target].foe) == (0, jet.id)


def test_a_heros_behaviours_share_health_and_position(field):
    hero = field.find("blue hero")
    play(field, 2)
    x, y = hero.prop("position", (0.0, 0.0)).value
    assert (x, y) == (hero[Position].x, hero[Position].y)
    assert field.find("blue banner")[Position].x == x
    foe, friend = place(field, "red archer", x + 60, y), place(field, "blue archer", x - 60, y)
    press(field, "e")
    assert (foe[Wounds].points, friend[Wounds].points) == (hero[heroes.Shockwave].damage, 0)
    foe.despawn()
    hero[Wounds].points = 500
    health = hero.prop("health", 0.0)
    play(field, 60)
    low = health.value
    assert low <= heroes.FULL_HEALTH - 500
    play(field, 240)
    assert health.value > low


def test_the_banner_falls_with_its_hero_and_the_next_army_is_tougher():
    world = SKIRMISH.build({"units": 40})
    world.find("red hero").prop("health", 0.0).value = 0.0
    play(world, 1)
    assert world.find("red banner")[heroes.Banner].fallen
    assert not world.find("blue banner")[heroes.Banner].fallen
    routed = world.query(Order).having(Red).without(Dying)
    assert {order.x for order in routed} == {world.resources[Field].width}
    press(world, "r")
    assert SKIRMISH.report(world)["alive"] == 40 and world.resources[Battle].level == 2
    blue, red = (
        max(h.points for u, h in world.query(Unit, Health).having(side) if u.kind == Kind.ARCHER)
        for side in (Blue, Red)
    )
    assert red > blue


def test_slow_frames_slow_the_battle_and_a_pause_holds(field):
    for _ in range(21):
        field.step(0.1)
    assert field.time.tick in (45, 46)  # Six in the first frame, and then two in each.
    assert play(field, 1).time.scale == 1
    press(field, "space")
    tick = field.time.tick
    assert play(field, 5).time.tick == tick
    press(field, "space")
    assert play(field, 5).time.tick == tick + 5


def test_real_input_replays_exactly(desktop, tmp_path, capsys):  # noqa: F811
    demo, recording = ("demo", "skirmish", "--set", "units=100", "--json"), tmp_path / "play.rec"
    game = desktop.play(*demo, "--record", recording, title="skirmish")
    game.drag((5, 60), (630, 670))
    game.click(700, 300, button=3)
    game.click(500, 300, button=4)
    game.hold("d", 0.2)
    game.key("e")
    game.play_for(0.5)
    game.key("Escape")
    played = game.result()
    assert played["report"]["selected"] == 50
    assert main([*demo, "--headless", "--replay", str(recording)]) == 0
    assert json.loads(capsys.readouterr().out) == played
