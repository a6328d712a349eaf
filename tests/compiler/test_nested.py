"""Nested and tuple fields give the same results compiled as in Python."""

import copy
from dataclasses import field

import pytest

from covey import (
    Commands,
    CompileError,
    CoveyError,
    EntityId,
    Lookup,
    Near,
    Res,
    World,
    compiled,
    packed,
)
from tests.nested import Body, Gun, Temper, Vec, odd

RIFLE = Gun(9, Vec(2, 3))


@packed
class Rough:
    size: float = 0.0

    def __eq__(self, other):
        return abs(self.size - other.size) < 1


@packed
class Rock:
    mass: Rough = field(default_factory=Rough)


@packed
class Dice:
    roll: Vec = field(default_factory=lambda: Vec(4, 4))


def everything(
    id: EntityId,
    place: Vec,
    body: Body,
    near: Near[Vec, Gun],
    bodies: Lookup[Body],
    shared: Res[Body],
    commands: Commands,
):
    held = body.velocity
    body.velocity.x += 1
    body.velocity += RIFLE.aim
    body.gun.aim.scale(2)
    place.y = held.x
    red, green, blue = body.colour
    body.colour = (blue, red + body.colour[id % 3], green)
    body.order = (id, body.order[1] + 0.1, Temper.CALM)
    for _, _, gun in near.within(place.x, place.y, 1000):
        body.gun.aim.y += gun.aim.x
    bodies[1].gun = Gun(body.gun.ammo + 1, bodies[id].velocity)
    shared.gun.aim = body.velocity
    shared.colour = body.colour
    shared.velocity.x += 1
    body.awake = body.gun == bodies[1].gun and Rock(Rough(0.5)) == Rock() and Body() != body
    commands.add(id, body.gun)
    commands.spawn(Body(velocity=held, order=body.order))
    commands.emit(Body(gun=RIFLE).gun)


def aim_of_a_new_body(x):
    return Body(gun=Gun(aim=Vec(x, 1))).gun.aim


def built_and_written(place: Vec, body: Body, commands: Commands):
    made = Body()
    part = made.gun.aim if place.x else Vec()
    part.x = 5
    made.gun = body.gun if place.x > 1 else made.gun
    first, second = aim_of_a_new_body(7), aim_of_a_new_body(8)
    first.y += part.x
    body.velocity = first + second
    body.awake = made == Body()
    commands.spawn(made)


def exchange(first, second):
    first.velocity, second.velocity = second.velocity, first.velocity


def push(body, velocity):
    body.velocity = Vec(velocity.x + 1, 2)
    body.gun.aim = velocity


def swapping(id: EntityId, place: Vec, body: Body, bodies: Lookup[Body]):
    body.velocity, body.gun.aim = body.gun.aim, body.velocity
    gun, aim, untouched = body.gun, body.gun.aim, body.velocity
    body.gun = Gun(gun.ammo + 1, Vec(3, place.x))
    aim.x += 1
    untouched.y += gun.aim.x
    last = body.velocity
    for turn in range(3):
        old = body.velocity
        body.velocity = Vec(last.y + turn, last.x)
        last = old
    place.y = last.x + gun.ammo
    exchange(body, bodies[id % 3 + 1])
    push(body, body.velocity)


def run(system, steps=2):
    world, heard = World(), []
    for n in range(3):
        world.spawn(Vec(n, 0), odd(n + 1), Gun())
    held = world.resources.add(Body()).velocity
    world.on(Gun, heard.append)
    world.add_system(system)
    for _ in range(steps):
        world.step()
    found = [copy.copy(c) for cls in (Vec, Body, Gun) for c in world.query(cls)]
    return found, world.resources[Body], held, heard


@pytest.mark.parametrize("system", [everything, built_and_written, swapping])
def test_compiled_equals_plain(system):
    plain = run(system)
    assert plain != run(system, 0) and plain[2] == plain[1].velocity
    assert repr(run(compiled(system))) == repr(plain)


def overflow(body: Body):
    body.colour = (0, 0, body.colour[2] + 250)


def test_tuple_that_does_not_fit_raises_as_in_python_and_writes_nothing(world):
    body = world.spawn(odd())[Body]
    world.add_system(compiled(overflow))
    with pytest.raises(CoveyError, match=r"259 does not fit Body\.colour\[2\]"):
        world.step()
    assert body == odd()


def neighbour(place: Vec, near: Near[Vec, Body]):
    for _, _, other in near.within(0, 0, 10):
        other.gun.aim.x = 1


def test_part_of_a_neighbour_is_read_only_in_python_too():
    with pytest.raises(CoveyError, match=r"Vec\.x cannot be written here"):
        run(neighbour)


def too_short(body: Body):
    body.colour = (1, 2)


def one_item(body: Body):
    body.colour[0] = 1


def other_class(body: Body):
    body.velocity = body.gun


def constant(body: Body):
    RIFLE.aim.x = 1


def kept_over_a_helper(body: Body):
    old = body.velocity
    push(body, Vec())
    body.gun.aim.x = old.x


def kept_in_a_list(body: Body):
    old = [body.velocity]
    body.velocity = Vec()
    body.gun.aim.x = old[0].x


def factory(body: Body):
    body.velocity = Dice().roll


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (neighbour, r"Vec\.x cannot be written here"),
        (constant, r"Vec\.x cannot be written here"),
        (too_short, "Body.colour holds a tuple of 3 numbers, and this tuple has 2"),
        (one_item, "tuple"),
        (other_class, "Body.velocity holds a Vec, not a Gun"),
        (kept_over_a_helper, "Read the field again"),
        (kept_in_a_list, "Read the field again"),
        (factory, "default_factory of Dice.roll"),
    ],
)
def test_mistake_is_refused(system, message):
    with pytest.raises(CompileError, match=message):
        run(compiled(system))
