"""Who is told of a collision, when, and in what order."""

import pytest
from pytest import approx

from covey import Behaviour, Die, Events, World, on
from covey.kit import (
    Body,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Contacts,
    Position,
    Velocity,
    add_collision,
    add_motion,
)


@pytest.fixture
def world():
    world = World()
    add_motion(world)
    add_collision(world)
    return world


@pytest.fixture
def step(world):
    """Run one step, and return its events as (began, entity, other)."""
    log = []
    world.on(CollisionBegan, lambda hit: log.append((True, hit.entity, hit.other)))
    world.on(CollisionEnded, lambda hit: log.append((False, hit.entity, hit.other)))

    def step():
        log.clear()
        world.step()
        return list(log)

    return step


def ball(world, x, **options):
    return world.spawn(Position(x, 0), Collider(radius=5, **options))


class Lingering(Behaviour):
    @on(Die)
    def stay(self, event):
        self.linger()


def test_each_is_told_once_of_the_beginning_and_once_of_the_end(world, step):
    one, two = ball(world, 0), ball(world, 8)
    assert step() == [(True, one, two), (True, two, one)]
    assert step() == []
    assert world.resources[Contacts].of(two) == [one]
    two[Position].x = 10  # Touching is not overlapping, or every tile would meet its neighbours.
    assert step() == [(False, one, two), (False, two, one)]
    assert step() == []


def test_an_event_gives_the_normal_the_point_and_the_speed_from_its_entitys_side(world):
    one, two, hits = ball(world, 0, sensor=True), ball(world, 30), []
    one.add(Velocity(6000, 0))
    one.on(CollisionBegan, hits.append)
    two.on(CollisionBegan, hits.append)
    world.step()
    figures = [(h.normal_x, h.normal_y, h.x, h.y, h.speed) for h in hits]
    assert figures == [approx((-1, 0, 25, 0, 6000)), approx((1, 0, 25, 0, 6000))]


def test_systems_read_the_events_too(world):
    seen = []

    def read(hits: Events[CollisionBegan]) -> None:
        seen.extend(hit.entity for hit in hits)

    world.add_system(read)
    pair = [ball(world, 0), ball(world, 1)]
    world.step()
    assert seen == pair


@pytest.mark.parametrize(("mask", "met"), [(0b10, True), (0b01, False)])
def test_both_masks_must_agree(world, step, mask, met):
    ball(world, 0, layer=0b10)
    body = ball(world, 4, mask=mask)
    body.add(Body())
    assert bool(step()) == met
    assert body[Position].x == (10 if met else 4)


def test_a_sensor_neither_pushes_nor_is_pushed(world, step):
    coin, hero = ball(world, 0, sensor=True), ball(world, 4)
    coin.add(Body())
    hero.add(Body())
    assert len(step()) == 2
    assert (coin[Position].x, hero[Position].x) == (0, 4)


def test_a_collider_without_events_is_not_told_but_is_told_of(world, step):
    quiet, loud = ball(world, 0, events=False), ball(world, 4)
    assert step() == [(True, loud, quiet)]
    loud[Position].x = 50
    assert step() == [(False, loud, quiet)]


@pytest.mark.parametrize("stop", ["despawn", "die"])
def test_a_bullet_stopped_by_its_handler_meets_only_the_nearest_thing(world, step, stop):
    ball(world, 400)
    wall = world.spawn(Position(200, 0), Collider(0.1, 100))
    bullet = world.spawn(Position(), Velocity(1e6, 0), Collider(radius=0.1, sensor=True))
    ball(world, 300)
    bullet.on(CollisionBegan, lambda hit: getattr(bullet, stop)())
    assert step() == [(True, wall, bullet), (True, bullet, wall)]
    assert len(world.resources[Contacts].pairs) == 1
    assert step() == [(False, wall, bullet)]


def test_the_second_of_a_pair_is_told_even_if_the_first_has_gone(world, step):
    bullet, target = ball(world, 0), ball(world, 4)
    bullet.on(CollisionBegan, lambda hit: bullet.despawn())
    assert step() == [(True, bullet, target), (True, target, bullet)]


def test_a_teleport_meets_nothing_on_the_way(world, step):
    world.spawn(Position(100, 0), Collider(10, 100))
    hero = world.spawn(Position(), Velocity(60, 0), Collider(radius=5), Body())
    step()
    hero[Position].x = 200
    assert step() == [] and hero[Position].x == 201


@pytest.mark.parametrize("last", [False, True])
def test_the_end_is_told_when_the_partner_is_despawned(world, step, last):
    one, two = ball(world, 0), ball(world, 4)
    step()
    two.despawn()
    if last:
        one.remove(Collider)
    else:
        ball(world, 500)  # It takes the dead one's slot.
    assert world.resources[Contacts].of(one) == []
    assert step() == [(False, one, two)]


def test_a_switched_off_collider_ends_its_contacts_and_begins_anew(world, step):
    one, two = ball(world, 0), ball(world, 4)
    step()
    two.disable(Collider)
    assert step() == [(False, one, two), (False, two, one)]
    two.enable(Collider)
    assert step() == [(True, one, two), (True, two, one)]


def test_the_dying_take_no_part(world, step):
    hero, corpse = ball(world, 0), ball(world, 4)
    corpse.add(Lingering())
    step()
    corpse.die()
    hero.add(Body())
    assert step() == [(False, hero, corpse), (False, corpse, hero)]
    assert step() == [] and corpse.alive and hero[Position].x == 0


def test_a_handler_that_raises_costs_nobody_an_event(world):
    one, two, heard = ball(world, 0), ball(world, 4), []
    one.on(CollisionBegan, lambda hit: 1 / 0)
    two.on(CollisionBegan, heard.append)
    with pytest.raises(ZeroDivisionError):
        world.step()
    world.step()
    assert len(heard) == 1
