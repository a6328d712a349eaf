import pygame
import pytest

from covey import Entity, checksum, load, restore, save, snapshot
from covey.app import KeyDown, KeyUp, MouseDown, MouseMove, Quit
from covey.demos import court
from covey.demos.court.arena import FLOOR, HOOPS, LEDGES, RIM_HEIGHT
from covey.demos.court.ball import Ball
from covey.demos.court.match import Match, Star
from covey.demos.court.menu import Button
from covey.demos.court.player import HALF_HEIGHT, SWEET, Player
from covey.kit import Actions, Body, Position, Velocity
from covey.persist import replay
from tests.display import desktop  # noqa: F401
from tests.internals import Program, draw, start_unseen

PROGRAM = Program(court, "court")


def play(world, steps, scripted=False):
    for _ in range(steps):
        for event in court.script(world) if scripted else ():
            world.emit(event)
        world.step()
    return world


def tap(world, *keys):
    for key in keys:
        world.emit(KeyDown(key))
        world.emit(KeyUp(key))
        world.step()


def with_the_ball(x):
    """Return a match in which the player stands at `x`, dribbling."""
    world = PROGRAM.build()
    tap(world, "return")
    world.find("player")[Position].x = x
    world.find("ball").add(Position(x, FLOOR - 20))
    play(world, 25)
    assert world.find("ball")[Ball].held
    return world


def shoot(world, power):
    world.emit(KeyDown("space"))
    while world.find("player")[Player].power < power:
        world.step()
    world.emit(KeyUp("space"))
    while world.find("ball")[Ball].worth:
        world.step()
    return court.report(world)["score"]


def picture(world):
    start_unseen()
    return pygame.image.tobytes(draw(world), "RGB")


def feet(world):
    return world.find("player")[Position].y + HALF_HEIGHT


def test_headless_it_jumps_and_scores():
    figures = court.report(play(PROGRAM.build(seed=3), 500, scripted=True))
    assert figures["score"] > 0
    assert figures["jumps"] > 0
    assert figures["bouncing_buttons"] == 0


def test_buttons_bounce_after_five_idle_seconds_and_settle_on_input():
    world = play(PROGRAM.build({"idle": True}), 299, scripted=True)
    assert court.report(world)["bouncing_buttons"] == 0
    assert court.report(play(world, 1, scripted=True))["bouncing_buttons"] == 3
    heights = [play(world, 5).query(Position).having(Button).first().y for _ in range(60)]
    assert max(heights[30:]) - min(heights[30:]) > 100
    assert 0 < min(heights) < max(heights) < FLOOR
    world.emit(MouseMove(1, 1))
    assert court.report(world)["bouncing_buttons"] == 0
    for pos, button in play(world, 60).query(Position, Button):
        assert (pos.x, pos.y) == button.home
        assert Velocity not in button.entity


@pytest.mark.parametrize(("x", "points"), [(1040, 2), (800, 2), (600, 3), (200, 3), (1240, 2)])
def test_a_shot_let_go_in_the_green_goes_in(x, points):
    assert shoot(with_the_ball(x), SWEET - 0.01) == points


def test_a_weak_shot_misses_and_ends_the_streak():
    world = with_the_ball(600)
    world.query(Match).single().streak = 3
    assert shoot(world, 0.2) == 0
    assert world.query(Match).single().streak == 0


def test_a_jump_from_a_ledge_reaches_the_rim_for_a_dunk_which_brings_a_star():
    x, top, _ = LEDGES[1]
    world = with_the_ball(x + 60)
    world.emit(KeyDown("up"))
    assert feet(play(world, 60)) == pytest.approx(top, abs=0.1)
    for event in (KeyUp("up"), KeyDown("up"), KeyDown("right")):
        world.emit(event)
    play(world, 24)
    assert abs(world.find("player")[Position].x - HOOPS[1]) < 70
    assert world.find("player")[Position].y < RIM_HEIGHT
    tap(world, "space")
    assert court.report(play(world, 15)) == {"score": 4, "jumps": 2, "bouncing_buttons": 0}

    match, star = world.query(Match).single(), world.query(Entity).having(Star).single()
    seconds = match.seconds
    world.find("player").add(star[Position])
    play(world, 30)
    assert match.seconds == pytest.approx(seconds + 2.5)
    assert not star.alive


def test_down_drops_through_a_ledge():
    world = with_the_ball(LEDGES[0][0])
    world.emit(KeyDown("up"))
    assert world.find("player")[Body].grounded
    assert feet(play(world, 60)) < FLOOR - 100
    world.emit(KeyDown("down"))
    assert feet(play(world, 40)) == pytest.approx(FLOOR, abs=0.1)


def test_nothing_moves_in_a_pause_and_leaving_it_restarts_time():
    world = with_the_ball(600)
    tap(world, "up", "p")
    before = picture(world)
    tap(world, "up", "space", "left")
    assert picture(play(world, 20)) == before
    tap(world, "p")
    assert world.time.scale == 1
    tap(world, "p", "escape")
    assert (world.time.scale, len(world)) == (1, len(PROGRAM.build()))


def test_a_match_ends_at_the_buzzer_and_leads_back_to_the_menu():
    world = with_the_ball(600)
    match = world.query(Match).single()
    match.seconds = 0.8
    assert shoot(world, SWEET - 0.01) == 3
    play(world, 1)
    assert match.over
    tap(world, "up")
    assert court.report(world)["jumps"] == 0
    tap(world, "return")
    assert world.find("menu")
    assert not world.find("match")


def test_the_menu_rebinds_keys_and_quits():
    world, quits = PROGRAM.build(), []
    world.on(Quit, quits.append)
    tap(world, "right", "return", "j", "l", "escape", "escape", "escape")
    bindings = world.resources[Actions].bindings
    assert [bindings[action][0] for action in ("left", "right", "jump")] == ["j", "l", "up"]
    assert not quits
    world.emit(MouseDown(880, 400))
    assert quits


@pytest.mark.parametrize(("idle", "steps"), [(False, 95), (False, 225), (True, 320)])
def test_it_goes_on_exactly_from_a_save_or_a_snapshot(tmp_path, idle, steps):
    world = play(PROGRAM.build({"idle": idle}, seed=1), steps, scripted=True)
    state, shown, snap = checksum(world), picture(world), snapshot(world)
    assert checksum(world) == state
    save(world, tmp_path / "court.save")
    future = checksum(play(world, 110, scripted=True)), picture(world)

    other = PROGRAM.build(seed=2)
    load(other, tmp_path / "court.save", types=[court])
    restore(world, snap)
    for each in (world, other):
        assert picture(each) == shown
        assert (checksum(play(each, 110, scripted=True)), picture(each)) == future


def test_real_keys_and_clicks_play_it_and_replay_exactly(desktop, tmp_path):  # noqa: F811
    recording = tmp_path / "court.rec"
    game = desktop.play("demo", "court", "--json", "--record", recording, title="court")
    game.click(400, 400)
    game.play_for(0.4)
    game.hold("Right", 0.4)
    game.hold("Up", 0.3)
    game.send("mousedown", 1)
    game.play_for(0.6)
    game.send("mouseup", 1)
    game.play_for(0.3)
    game.key("p", "p", "Escape", "Escape")
    result = game.result()
    assert result["report"]["jumps"] == 1

    world = PROGRAM.build()
    replay(world, recording, types=[court])
    assert (checksum(world), court.report(world)) == (result["checksum"], result["report"])
