"""Push-out: standing, sliding, bouncing, riding and shoving."""

import itertools
import math

import pytest
from pytest import approx

from covey import CoveyError, World
from covey.kit import (
    Body,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Contacts,
    Gravity,
    Moved,
    Offset,
    Position,
    Velocity,
    add_collision,
    add_motion,
)
from tests.kit.levels import lay_floor, place

SHAPES = {
    "box": Collider(20, 20),
    "circle": Collider(radius=10),
    "rounded": Collider(20, 20, radius=4),
}
any_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@pytest.fixture
def world():
    world = World()
    add_collision(world)  # The order of the two must not matter.
    add_motion(world)
    return world


def run(world, steps):
    for _ in range(steps):
        world.step()


def drop(world, x, y, shape=SHAPES["box"], **body):
    return world.spawn(Position(x, y), Velocity(), Gravity(), shape, Body(**body))


@any_shape
def test_a_body_lands_and_then_stands_perfectly_still(world, shape):
    lay_floor(world)
    hero, events = drop(world, 0.1, -100.3, shape), []
    hero.on(CollisionBegan, events.append)
    hero.on(CollisionEnded, events.append)
    run(world, 5)
    assert not hero[Body].grounded
    run(world, 30)
    for _ in range(30):
        world.step()
        assert place(hero) == (0.1, -10)
        assert hero[Body].grounded and hero[Velocity] == Velocity() and hero[Moved] == Moved()
    (landing,) = events
    assert (landing.normal_x, landing.normal_y) == (0, -1)
    assert (landing.x, landing.y) == approx((0.1, 0), abs=1e-4)
    assert landing.speed == approx(math.sqrt(2 * 1200 * 90.3), rel=0.05)


def test_a_jump_leaves_the_ground_at_once_and_a_ceiling_is_not_ground(world):
    lay_floor(world)
    world.spawn(Position(0, -40), Collider(100, 10))
    hero = drop(world, 0, -10)
    world.step()
    hero[Velocity].y = -1200
    world.step()
    assert place(hero) == (0, -25)
    assert hero[Velocity].y == 0 and not hero[Body].grounded


@any_shape
@pytest.mark.parametrize("speed", [6, 60, -120, 173.3, 3000])
def test_running_over_tiles_never_snags_on_a_seam(world, shape, speed):
    for column in range(-40, 170):
        world.spawn(Position(column * 16 + 8, 8), Collider(16, 16))
    hero = drop(world, 5, -10, shape)
    hero[Velocity].x = speed
    for step in range(1, 41):
        world.step()
        assert place(hero) == (approx(5 + speed * step / 60), -10)
        assert hero[Body].grounded


@any_shape
@pytest.mark.parametrize("by_hand", [False, True])
def test_falling_while_pressed_against_a_wall_of_tiles_never_snags(world, shape, by_hand):
    for row in range(-3, 30):
        world.spawn(Position(18, row * 16 + 2), Collider(16, 16))
    hero, free = drop(world, 0, 0, shape), drop(world, -100, 0, shape)
    for _ in range(40):
        if by_hand:
            hero[Position].x += 3
        else:
            hero[Velocity].x = 180
        world.step()
        assert place(hero) == (0, approx(free[Position].y))
        assert not hero[Body].grounded


def test_a_body_fits_a_gap_of_exactly_its_size(world):
    lay_floor(world)
    world.spawn(Position(100, -30), Collider(100, 20))
    hero = drop(world, 0, -10)
    hero[Velocity].x = 600
    run(world, 20)
    assert place(hero) == approx((200, -10))


def test_walking_into_a_corner_stops_there_and_touches_both(world):
    floor, wall = lay_floor(world), world.spawn(Position(50, -50), Collider(20, 100))
    hero = drop(world, 0, -10)
    hero[Velocity].x = 400
    run(world, 20)
    assert place(hero) == (30, -10) and hero[Body].grounded
    assert world.resources[Contacts].of(hero) == [floor, wall]


def test_ground_is_what_opposes_the_bodys_own_gravity(world):
    lay_floor(world)
    fly = world.spawn(Position(0, 110), Velocity(), Gravity(0, -500), Collider(20, 20), Body())
    world.step()
    assert fly[Body].grounded


@pytest.mark.parametrize("bounce", [0.5, 0.9])
def test_bounces_die_away_and_the_ball_settles(world, bounce):
    lay_floor(world)
    ball, speeds = drop(world, 0, -60, SHAPES["circle"], bounce=bounce), []
    ball.on(CollisionBegan, lambda hit: speeds.append((hit.speed, -ball[Velocity].y)))
    run(world, 330)
    arriving, leaving = zip(*speeds, strict=True)
    assert arriving[1] == approx(arriving[0] * bounce, abs=25)
    assert all(later < earlier for earlier, later in itertools.pairwise(leaving))
    assert place(ball) == (0, -10) and ball[Velocity].y == 0


def test_a_perfect_bounce_loses_neither_speed_nor_distance(world):
    world.spawn(Position(25, 0), Collider(10, 1000))
    ball = world.spawn(Position(), Velocity(900, 300), Collider(radius=10), Body(bounce=1))
    world.step()
    assert ball[Velocity] == Velocity(-900, 300)
    assert place(ball) == approx((5, 5), abs=1e-4)


def test_friction_stops_a_slide_where_physics_says(world):
    lay_floor(world)
    crate = drop(world, 0, -10, friction=0.5)
    crate[Velocity].x = 300
    run(world, 40)
    assert crate[Velocity].x == 0
    assert crate[Position].x == approx(300**2 / (2 * 0.5 * 1200), rel=0.05)


@any_shape
@pytest.mark.parametrize("speed", [1e3, 1e5, 1e8])
def test_a_fast_body_does_not_pass_through_a_thin_wall(world, shape, speed):
    world.spawn(Position(40.05, 0), Collider(0.1, 100))
    bullet = world.spawn(Position(), Velocity(speed, 0), shape, Body())
    run(world, 3)
    assert place(bullet) == approx((30, 0))


def test_a_fast_body_strikes_only_the_first_of_a_row_of_bodies(world):
    crates = [world.spawn(Position(x, 0), Velocity(), Collider(9, 9), Body(1e6)) for x in (90, 50)]
    bullet = world.spawn(Position(), Velocity(60_000, 0), Collider(radius=1), Body())
    world.step()
    assert bullet[Position].x == approx(44.5, abs=0.01)
    assert world.resources[Contacts].of(bullet) == [crates[1]]


@pytest.mark.parametrize("hidden_first", [False, True])
def test_a_fast_body_does_not_strike_what_hides_behind_a_wall(world, hidden_first):
    wall = world.spawn(Position(50.5, 0), Collider(1, 100))
    pair = [world.spawn(Velocity(), Collider(radius=5), Body()) for _ in range(2)]
    hidden, bullet = pair if hidden_first else pair[::-1]
    hidden.add(Position(56, 0))
    bullet.add(Position(), Velocity(60_000, 0))
    world.step()
    assert place(hidden) == (56, 0) and hidden[Velocity] == Velocity()
    assert world.resources[Contacts].of(bullet) == [wall]


def test_a_fast_slide_along_the_floor_still_strikes_a_body(world):
    lay_floor(world)
    puck, crate = drop(world, 0, -10), drop(world, 100, -10)
    puck[Velocity].x = 12_000
    world.step()
    assert crate[Velocity].x == approx(6000) and puck[Position].x < crate[Position].x


@pytest.mark.parametrize("way", [(90, 0), (0, -90), (-60, 60)])
def test_a_moving_platform_carries_its_rider(world, way):
    lift = world.spawn(Position(0, 5), Velocity(*way), Collider(100, 10))
    hero = drop(world, 0, -10)
    run(world, 20)
    across = hero[Position].x - lift[Position].x
    for _ in range(20):
        world.step()
        assert hero[Body].grounded
        assert place(hero) == approx((lift[Position].x + across, lift[Position].y - 15), abs=1e-3)


def test_a_fast_wall_sweeps_a_body_along(world):
    world.spawn(Position(-100, 0), Velocity(30_000, 0), Collider(2, 100))
    crate = world.spawn(Position(), Collider(10, 10), Body())
    world.step()
    assert place(crate) == approx((406, 0), abs=1e-3)


def test_bodies_keep_their_momentum_and_a_perfect_bounce_their_energy(world):
    one = world.spawn(Position(0, 0), Velocity(300, 0), Collider(radius=10), Body(3, bounce=1))
    two = world.spawn(Position(60, 8), Velocity(-100, 0), Collider(radius=10), Body(1))
    run(world, 15)
    u, v = one[Velocity], two[Velocity]
    assert v.x > 0 and v.y > 0
    assert (3 * u.x + v.x, 3 * u.y + v.y) == approx((800, 0))
    assert 3 * (u.x**2 + u.y**2) + v.x**2 + v.y**2 == approx(3 * 300**2 + 100**2)


def test_push_out_works_without_motion_and_is_shared_by_mass():
    world = World()
    add_collision(world)
    heavy = world.spawn(Position(0, 0), Collider(radius=10), Body(mass=3))
    light = world.spawn(Position(12, 0), Collider(radius=10), Body())
    stuck = world.spawn(Position(100, -4), Collider(20, 20), Body())
    world.spawn(Position(100, 10), Collider(50, 20))
    world.step()
    assert [place(heavy), place(light), place(stuck)] == [(-2, 0), (18, 0), (100, -10)]


def test_bodies_spawned_on_one_spot_spread_out_both_ways(world):
    crowd = world.spawn_many(20, Position(), Collider(radius=5), Body())
    run(world, 90)
    spots = [place(each) for each in crowd]
    assert min(itertools.starmap(math.dist, itertools.combinations(spots, 2))) > 9.5
    assert max(math.hypot(*spot) for spot in spots) < 40


def test_a_heavy_body_stands_still_on_a_light_one(world):
    lay_floor(world)
    crate, hero = drop(world, 0, -10), drop(world, 3, -50, mass=50)
    run(world, 40)
    before = place(hero)
    run(world, 10)
    assert place(hero) == approx(before)
    assert before == approx((3, -30), abs=0.5)
    assert hero[Body].grounded and place(crate) == (0, -10)


def test_a_stack_of_crates_stands_still(world):
    lay_floor(world)
    stack = [drop(world, 0, -10 - 21 * level) for level in range(5)]
    run(world, 60)
    for _ in range(5):
        world.step()
        assert [crate[Position].y for crate in stack] == approx([-10, -30, -50, -70, -90])
        assert [crate[Velocity].y for crate in stack] == approx([0] * 5, abs=1e-6)


@pytest.mark.parametrize("speed", [120, 133, 47.3, 151])
def test_running_over_loose_crates_never_snags(world, speed):
    lay_floor(world)
    crates, hero = [drop(world, 20 * i, -10) for i in range(7)], drop(world, 0, -31)
    run(world, 10)
    hero[Velocity].x = speed
    run(world, 45)
    assert place(hero) == approx((speed * 0.75, -30), abs=1e-3)
    assert [crate[Position].x for crate in crates] == list(range(0, 140, 20))


def test_bodies_that_bounce_on_each_other_gain_no_energy(world):
    lay_floor(world)
    for x in (-600, 600):
        world.spawn(Position(x, 0), Collider(200, 40_000))
    for i in range(3):
        button = drop(world, 240 * (i - 1), -212, Collider(210, 64, 16), bounce=1)
        button.add(Velocity(100 - 90 * i, -150 * i))

    def energy():
        return sum((v.x**2 + v.y**2) / 2 - 1200 * p.y for p, v in world.query(Position, Velocity))

    at_first = energy()
    for _ in range(20):
        run(world, 30)
        assert energy() < 1.05 * at_first


@pytest.mark.parametrize("ceiling", [False, True])
@pytest.mark.parametrize(("height", "speed"), [(13, 0), (50, 0), (37, 900)])
def test_a_perfect_bounce_under_gravity_keeps_its_energy(world, height, speed, ceiling):
    lay_floor(world)
    world.spawn(Position(0, -120 if ceiling else -9000), Collider(100, 10))
    ball = drop(world, 0, -10 - height, SHAPES["circle"], bounce=1)
    ball[Velocity].y = speed

    def energy():  # A velocity is that of the last step's middle.
        return (ball[Velocity].y + 1200 / 120) ** 2 / 2 - 1200 * ball[Position].y

    at_first = energy()
    run(world, 120)
    assert energy() == approx(at_first, rel=1e-4)


def test_a_deep_heap_of_balls_comes_nearly_to_rest(world):
    lay_floor(world)
    for x in (-150, 150):
        world.spawn(Position(x, 0), Collider(100, 10_000))
    for i in range(50):
        drop(world, 45 * (i % 4) - 72 + i * 7 % 9, -30 - 42 * (i // 4), Collider(radius=20))
    run(world, 300)
    for _ in range(10):
        world.step()
        assert max(math.hypot(moved.x, moved.y) for moved in world.query(Moved)) < 1


@pytest.mark.parametrize("leave", [lambda e: e.disable(Collider), lambda e: e.remove(Collider)])
def test_a_body_that_stops_colliding_is_not_grounded(world, leave):
    lay_floor(world)
    ghost, hero = drop(world, 0, -10), drop(world, 50, -10)
    world.step()
    assert ghost[Body].grounded
    leave(ghost)
    world.step()
    assert hero[Body].grounded and not ghost[Body].grounded


def test_a_press_does_not_force_a_body_through_a_thin_floor(world):
    world.spawn(Position(0, 1), Collider(400, 2))
    world.spawn(Position(0, -35), Velocity(0, 60), Collider(100, 20))
    hero = drop(world, 0, -10)
    for _ in range(70):
        world.step()
        assert hero[Position].y <= -10


def test_a_child_keeps_up_with_its_pushed_parent_and_does_not_meet_it(world):
    lay_floor(world)
    hero = drop(world, 0, -11)
    hero[Velocity].y = 6000
    hat = world.spawn(Position(), Offset(0, -8), Collider(10, 10), parent=hero)
    eye = world.spawn(Position(), Offset(0, 2), Collider(radius=1, sensor=True), parent=hat)
    world.step()
    assert [place(hero), place(hat), place(eye)] == [(0, -10), (0, -18), (0, -16)]
    assert len(world.resources[Contacts].pairs) == 1


def test_a_step_climbs_each_link_of_a_chain_of_colliders_once_or_twice(world, monkeypatch):
    link = world.spawn(Position(), Velocity(0, 10))
    for _ in range(100):
        link = world.spawn(Position(), Offset(2, 0), Collider(5, 5), parent=link)
    climbs, parent = [], type(link).parent.fget
    monkeypatch.setattr(type(link), "parent", property(lambda e: climbs.append(e) or parent(e)))
    world.step()
    assert 100 <= len(climbs) <= 200 and not len(world.resources[Contacts].pairs)


@pytest.mark.parametrize("lost", [math.nan, math.inf, 1e300])
def test_a_body_lost_in_space_harms_nobody(world, lost, recwarn):
    lay_floor(world)
    drop(world, lost, 0)
    hero = drop(world, 0, -10)
    run(world, 2)
    assert place(hero) == (0, -10) and len(world.resources[Contacts].pairs) == 1
    assert not recwarn.list


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Collider(-1, 5), "Collider.width must be"),
        (lambda: Collider(radius=math.nan), "Collider.radius must be"),
        (lambda: Collider(8), r"Collider\(radius=...\) for a circle"),
        (lambda: Body(mass=0), "leave the Body out"),
        (lambda: Body(bounce=-1), "Body.bounce must be"),
    ],
)
def test_senseless_values_are_refused(make, words):
    with pytest.raises(CoveyError, match=words):
        make()


@pytest.mark.parametrize(("cls", "name"), [(Body, "mass"), (Collider, "radius")])
def test_a_senseless_value_written_later_names_its_entity(world, cls, name):
    crate = world.spawn(Position(), Collider(5, 5), Body(), name="crate")
    setattr(crate[cls], name, -1)
    with pytest.raises(ValueError, match=f'"crate" cannot collide: {cls.__name__}.{name}'):
        world.step()


@pytest.mark.parametrize("falls", [False, True])
@pytest.mark.parametrize("crates", [1, 3])
@pytest.mark.parametrize(
    ("mass", "speed", "deepest"), [(1, 240, 8), (10, 240, 8), (70, 240, 8), (70, 3000, 8)]
)
def test_a_pusher_stays_behind_crates_that_a_wall_holds(world, mass, speed, deepest, crates, falls):
    lay_floor(world)
    world.spawn(Position(220, -100), Collider(40, 200))
    row = [drop(world, 184 - 32 * i, -16, Collider(32, 32)) for i in range(crates)][::-1]
    hero = drop(world, 60, -16, Collider(16, 32), mass=mass)
    for each in () if falls else (hero, *row):
        each.remove(Gravity)
    for _ in range(90):
        hero[Velocity].x = speed
        world.step()
    xs = [each[Position].x for each in (hero, *row)]
    assert xs == sorted(xs) and xs[0] + 8 - (xs[1] - 16) <= deepest and xs[-1] == approx(184)


def test_a_fast_pusher_of_the_same_mass_does_not_come_out_beyond_a_held_crate(world):
    lay_floor(world)
    world.spawn(Position(220, -100), Collider(40, 200))
    crate = drop(world, 184, -32, Collider(32, 64))
    hero = drop(world, 60, -32, Collider(16, 64))
    for _ in range(30):
        hero[Velocity].x = 1800
        world.step()
        assert hero[Position].x < crate[Position].x


@pytest.mark.parametrize("rows", [1, 3])
@any_shape
def test_a_body_spawned_in_tiles_gets_out_as_from_one_box(world, rows, shape):
    for row, column in itertools.product(range(rows), range(-6, 7)):
        world.spawn(Position(column * 16, 8 + row * 16), Collider(16, 16))
    hero = drop(world, 4, 3, shape)
    run(world, 30)
    assert hero[Position].y == approx(-10)
