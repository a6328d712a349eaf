"""Characters: standing, slopes, ledges, riding and pushing."""

import itertools

import numpy as np
import pytest
from pytest import approx

from covey import CoveyError, checksum, restore, snapshot
from covey.kit import (
    Body,
    Character,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Contacts,
    Gravity,
    Moved,
    OneWay,
    Position,
    Slope,
    Velocity,
    overlapping,
)
from tests.kit.levels import Drawn, lay_floor, physical_world, place

BOX = Collider(12, 20)
any_shape = pytest.mark.parametrize("shape", [BOX, Collider(12, 20, 6)], ids=["box", "capsule"])


@pytest.fixture
def world():
    return physical_world()


def hero_at(world, x, y=-10, shape=BOX, kind=None):
    return world.spawn(Position(x, y), Velocity(), Gravity(), shape, kind or Character())


def crate_at(world, x, y=-10):
    return hero_at(world, x, y, Collider(20, 20), Body())


def walk(world, hero, speed, steps):
    """Yield after each step."""
    for _ in range(steps):
        hero[Velocity].x = speed
        world.step()
        yield place(hero)


@any_shape
def test_a_character_lands_once_and_stands_perfectly_still(world, shape):
    floor, hero, events = lay_floor(world), hero_at(world, 0.1, -100.3, shape), []
    hero.on(CollisionBegan, events.append)
    hero.on(CollisionEnded, events.append)
    world.run(40)
    assert place(hero) == (0.1, -10) and hero[Character].grounded
    assert hero[Velocity] == Velocity() and hero[Moved] == Moved()
    (landing,) = events
    assert (landing.other, landing.normal_y) == (floor, -1)
    assert (landing.x, landing.y, landing.speed) == approx((0.1, 0, 480), abs=20.1, rel=0)
    hero[Velocity].y = -300
    world.step()
    assert not hero[Character].grounded and isinstance(events[-1], CollisionEnded)


@any_shape
@pytest.mark.parametrize("speed", [37, 240, -240, 900])
@pytest.mark.parametrize("tiled", [False, True])
def test_it_keeps_to_a_hill_at_its_own_speed(world, shape, speed, tiled):
    if tiled:
        hill = r"....../#\...... ...../###\..... ..../#####\.... ###############"
        world.spawn(Position(-120, -48), Drawn(hill))
    else:
        lay_floor(world)
        world.spawn(Position(-32, -24), Collider(48, 48), Slope())
        world.spawn(Position(0, -24), Collider(16, 48))
        world.spawn(Position(32, -24), Collider(48, 48), Slope(1, 0))
    start = -90 if speed > 0 else 90
    hero, heights = hero_at(world, start, shape=shape), []
    world.step()
    for step, (x, y) in enumerate(walk(world, hero, speed, 180 * 60 // abs(speed)), 1):
        assert x == approx(start + speed * step / 60, abs=1e-2)
        assert hero[Character].grounded and not overlapping(world, x, y, shape)[1:]
        heights.append(y)
    assert min(heights) == approx(-58) and heights[-1] == approx(-10)


@any_shape
def test_it_stands_still_on_a_gentle_slope_and_slides_off_a_steep_one(world, shape):
    lay_floor(world)
    world.spawn(Position(0, -20), Collider(60, 40), Slope())
    world.spawn(Position(200, -40), Collider(40, 80), Slope())
    stays, slides = hero_at(world, 0, -60, shape), hero_at(world, 200, -90, shape)
    world.run(30)
    before = place(stays)
    list(walk(world, slides, 0, 30))
    assert place(stays) == approx(before, abs=1e-9) and before[0] == approx(0, abs=1e-9)
    assert slides[Position].y == approx(-10) and slides[Position].x < 180
    assert max(-y for _, y in walk(world, slides, 240, 30)) < 13


@pytest.mark.parametrize(("drop", "snap", "keeps"), [(7, 8, True), (10, 8, False), (3, 0, False)])
def test_it_snaps_down_a_step_no_deeper_than_snap(world, drop, snap, keeps):
    lay_floor(world)
    world.spawn(Position(0, 0), Collider(40, 2 * drop))
    hero = hero_at(world, 0, -10 - drop, kind=Character(snap))
    world.step()
    assert all(hero[Character].grounded for _ in walk(world, hero, 120, 20)) == keeps


@pytest.mark.parametrize(("lip", "passes"), [(1.5, True), (3, False)])
def test_it_steps_over_a_lip_but_not_up_a_wall(world, lip, passes):
    lay_floor(world)
    world.spawn(Position(40, 0), Collider(40, 2 * lip))
    hero = hero_at(world, 0)
    *_, end = walk(world, hero, 120, 20)
    assert end == approx((40, -10 - lip) if passes else (14, -10), abs=1e-3)
    assert hero[Velocity].x == (120 if passes else 0)


@pytest.mark.parametrize("kind", [Character, Body])
@pytest.mark.parametrize("tiled", [False, True])
def test_a_one_way_ledge_stops_only_what_comes_from_above(world, kind, tiled):
    lay_floor(world)
    if tiled:
        ledge = world.spawn(Position(-24, -40), Drawn("---"))
    else:
        ledge = world.spawn(Position(0, -38), Collider(48, 4), OneWay())
    hero, met = hero_at(world, 0, kind=kind()), []
    hero.on(CollisionBegan, lambda hit: met.append(hit.other))
    hero[Velocity].y = -400
    world.run(50)
    assert place(hero) == (0, -50) and hero[kind].grounded and met == [ledge]
    hero[Position].y += 1  # How a game drops through.
    world.run(30)
    assert place(hero) == (0, -10)
    hero.add(Position(-40, -45), Velocity(3000, 0))
    world.step()
    assert hero[Position].x == approx(10)


@pytest.mark.parametrize("between", ["nothing", "crate", "character"])
@pytest.mark.parametrize("one_way", [False, True])
def test_it_rides_whatever_it_stands_on_through_every_turn(world, between, one_way):
    hero = hero_at(world, 0, -10 if between == "nothing" else -30)
    lift = under = world.spawn(Position(0, 5), Velocity(), Collider(100, 10), *[OneWay()] * one_way)
    if between != "nothing":
        under = crate_at(world, 0) if between == "crate" else hero_at(world, 0)
    world.run(3)
    apart = np.subtract(place(hero), place(under))
    for way in [(90, 0), (0, -200), (0, 200), (-60, -60), (300, 0)]:
        lift.add(Velocity(*way))
        for _ in range(30):
            world.step()
            assert hero[Character].grounded
            assert np.subtract(place(hero), place(under)) == approx(apart, abs=1e-3)


def test_a_descending_lift_leaves_it_on_a_floor_and_a_rising_one_takes_it_along(world):
    lay_floor(world)
    lift = world.spawn(Position(0, -15), Velocity(0, 60), Collider(40, 10))
    hero = hero_at(world, 0, -30)
    world.run(40)
    assert place(hero) == approx((0, -10))
    lift[Velocity].y = -600
    world.run(10)
    assert hero[Position].y == approx(lift[Position].y - 15)
    hero[Velocity].y = -200
    world.run(5)
    assert hero[Position].y < lift[Position].y - 20


def test_a_moving_wall_pushes_it_but_not_through_a_still_one(world):
    lay_floor(world)
    world.spawn(Position(50, -20), Collider(2, 40))
    world.spawn(Position(-20, -20), Velocity(120, 0), Collider(10, 40))
    hero = hero_at(world, 0)
    world.run(20)
    assert place(hero) == approx((31, -10))
    assert max(x for x, _ in walk(world, hero, 0, 40)) == approx(43)


@pytest.mark.parametrize("speed", [240, 5000])
def test_it_pushes_a_row_of_crates_up_to_a_wall_and_never_sinks_in(world, speed):
    lay_floor(world)
    world.spawn(Position(150, -50), Collider(20, 100))
    hero, crates = hero_at(world, 0), [crate_at(world, x) for x in (30, 55, 90)]
    for x, _ in walk(world, hero, speed, 40):
        edges = [x - 4] + [crate[Position].x for crate in crates]
        assert min(b - a for a, b in itertools.pairwise(edges)) > 20 - 1e-4
    assert edges == approx([70, 90, 110, 130], abs=1e-3)
    assert crates[0] in world.resources[Contacts].of(hero)


def test_it_pushes_a_crate_up_a_slope(world):
    lay_floor(world)
    world.spawn(Position(100, -20), Collider(100, 40), Slope())
    world.spawn(Position(250, -20), Collider(200, 40))
    hero, crate = hero_at(world, 0), crate_at(world, 20)
    list(walk(world, hero, 120, 100))
    assert place(crate) == approx((216, -50), abs=0.5)


def test_bodies_land_on_it_and_bounce_off_it_without_moving_it(world):
    lay_floor(world)
    hero, crate = hero_at(world, 0), crate_at(world, 0, -60)
    ball = world.spawn(Position(-100, -8), Velocity(9000, 0), Collider(radius=3), Body(bounce=1))
    world.run(40)
    assert place(hero) == (0, -10) and place(crate) == (0, -30) and crate[Body].grounded
    assert ball[Velocity].x == -9000


def test_characters_stop_each_other_and_meet_sensors(world):
    lay_floor(world)
    hero, guard, met = hero_at(world, 0), hero_at(world, 50), []
    coin = world.spawn(Position(20, -10), Collider(radius=2, sensor=True))
    world.step()
    hero.on(CollisionBegan, lambda hit: met.append(hit.other))
    list(walk(world, hero, 240, 20))
    assert place(hero) == (38, -10) and place(guard) == (50, -10) and met == [coin, guard]


@pytest.mark.parametrize("riders", [1, 2])
def test_its_jump_ends_when_a_rider_meets_the_ceiling(world, riders):
    lay_floor(world)
    stack = [hero_at(world, 0, -10 - 20 * level) for level in range(riders + 1)]
    world.spawn(Position(0, -35 - 20 * riders), Collider(1000, 20))  # 5 above the top one.
    world.run(3)
    stack[0][Velocity].y = -400
    world.step()
    assert [place(each)[1] for each in stack] == approx([-15, -35, -55][: riders + 1], abs=1e-3)
    world.run(30)
    assert [place(each)[1] for each in stack] == approx([-10, -30, -50][: riders + 1], abs=1e-3)


@pytest.mark.parametrize("xs", list(itertools.permutations([0, 20, 40])))
def test_riders_of_one_platform_queue_at_a_wall(world, xs):
    world.spawn(Position(0, 50), Velocity(70, 0), Collider(10_000, 100))
    world.spawn(Position(76, -30), Collider(20, 50))
    riders = [hero_at(world, x) for x in xs]
    world.run(90)
    assert sorted(place(each)[0] for each in riders) == approx([36, 48, 60], abs=1e-3)


def test_a_slanting_roof_does_not_press_it_into_its_platform(world):
    world.spawn(Position(0, 50), Velocity(60, 0), Collider(10_000, 100))
    world.spawn(Position(50, -45), Collider(radius=30))
    hero = hero_at(world, 0)
    world.run(90)
    assert place(hero) == approx((44 - (30**2 - 25**2) ** 0.5, -10), abs=1e-2)


def test_it_falls_with_a_rider_that_a_wall_holds_back(world):
    capsule = Collider(12, 20, 6)
    lay_floor(world)
    world.spawn(Position(16, -88), Collider(20, 100))
    below, above = hero_at(world, 0, -10, capsule), hero_at(world, 0, -30, capsule)
    world.run(3)
    below[Velocity].y = -200
    for _ in walk(world, below, 100, 40):
        assert overlapping(world, *place(above), Collider(11.9, 19.9, 5.95)) == [above]


def test_without_gravity_it_slides_along_walls_and_pushes_any_way(world):
    world.spawn(Position(20, 0), Collider(10, 1000))
    crate = world.spawn(Position(5, 40), Collider(20, 20), Body())
    hero = world.spawn(Position(), Velocity(), BOX, Character())
    for _ in range(30):
        hero.add(Velocity(120, 120))
        world.step()
    assert (*place(hero), *place(crate)) == approx((9, 60, 5, 80), abs=1e-3)


def test_down_is_the_way_of_its_gravity(world):
    world.spawn(Position(50, 0), Collider(20, 1000))
    hero = world.spawn(Position(), Velocity(0, 60), Gravity(900, 0), BOX, Character())
    world.run(30)
    assert place(hero) == approx((34, 30)) and hero[Character].grounded


@pytest.mark.parametrize("kind", [Character, Body])
@pytest.mark.parametrize(("y", "out"), [(0, -10), (17, -10), (60, 90)])
def test_what_is_spawned_in_tiles_leaves_by_the_nearest_way(world, kind, y, out):
    world.spawn(Position(-160, 0), Drawn(" ".join(["#" * 20] * 5)))
    hero = world.spawn(Position(4, y), BOX, kind())
    world.run(3)
    assert hero[Position].y == approx(out) and abs(hero[Position].x) < 16


@any_shape
def test_no_input_gets_it_into_a_tile_and_a_restore_repeats_it_all(world, shape):
    room = r"""
        ##############
        #7..........7#
        #.....--..o..#
        #..<.........#
        #......../\..#
        #\.L.I../##\/#
        ##############"""
    level, hero = world.spawn(Position(), Drawn(room)), hero_at(world, 112, 20, shape)
    crate_at(world, 60, 28)

    core = Collider(shape.width - 1e-3, shape.height - 1e-3, max(shape.radius - 5e-4, 0))

    def play():
        dice = np.random.default_rng(1)
        for _ in range(40):
            hero[Velocity].y -= dice.choice([0, 400]) * hero[Character].grounded
            for x, y in walk(world, hero, dice.choice([-900, -150, 0, 150, 900]), 8):
                assert 16 < x < 208 and 16 < y < 96
                assert level not in overlapping(world, x, y, core) or (85 < x < 139 and y < 46)
        return checksum(world)

    saved = snapshot(world)
    first = play()
    restore(world, saved)
    assert play() == first


def test_a_character_that_stops_colliding_is_not_grounded(world):
    lay_floor(world)
    hero = hero_at(world, 0)
    world.step()
    hero.disable(Collider)
    world.step()
    assert not hero[Character].grounded


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (lambda: [Character(-1)], "Character.snap must be"),
        (lambda: [Slope(0, 2)], "from 0 to 1"),
        (lambda: [BOX, Character(), Body()], "both a Body and a Character"),
        (lambda: [BOX, Body(), OneWay()], "only a wall"),
        (lambda: [Collider(radius=2), Slope()], "no radius"),
        (lambda: [BOX, Drawn("#")], "both tiles and a Collider"),
        (lambda: [Drawn("#", edits={(1, 0): 0})], r"tile \(1, 0\) is outside"),
    ],
)
def test_what_makes_no_sense_is_refused(world, parts, words):
    with pytest.raises(CoveyError, match=words):
        world.spawn(Position(), *parts())
        world.step()
