"""Nested and tuple fields in saves, snapshots and checksums, also after their classes change."""

import enum
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from covey import (
    FormatError,
    MissingComponentError,
    World,
    checksum,
    load,
    packed,
    save,
)
from covey.persist import schema
from tests.nested import Body, Temper, Vec, odd
from tests.persist import forging
from tests.persist.parts import Box

FIXTURE = Path(__file__).with_name("fixtures") / "nested-2.save"
"""A save of `full_world()`. Never rewrite it."""


def full_world():
    world = World(seed=1)
    hero, ghost = world.spawn(odd(), name="hero"), world.spawn(odd(2))
    resource = world.resources.add(odd(3))
    world.spawn(Box([hero[Body].gun.aim, ghost[Body].velocity, resource.gun.aim]), name="holder")
    ghost.remove(Body)
    return world


def check_full(world):
    body, resource = world.find("hero")[Body], world.resources[Body]
    assert (body, resource) == (odd(), odd(3))
    aim, lost, resources_aim = world.find("holder")[Box].value
    aim.x, resources_aim.x = 5, 6
    assert (body.gun.aim.x, resource.gun.aim.x) == (5, 6)
    with pytest.raises(MissingComponentError):
        _ = lost.x


def test_values_come_back_and_parts_that_were_held_are_still_live(again):
    check_full(again(full_world(), Body, Temper))


def test_a_kept_file_opens():
    world = World()
    load(world, FIXTURE, types=[Body, Box, Temper])
    assert checksum(world) == checksum(full_world())
    check_full(world)


def test_checksum_sees_every_number_and_no_padding(world):
    body = world.spawn(odd())[Body]
    sums = [checksum(world)]
    with world.query(Body).arrays() as bodies:
        bodies.view(np.uint8)[1] = 255
    assert checksum(world) == sums[0]
    for owner, name, value in ((body.gun.aim, "y", 9), (body, "colour", (1, 8, 0))):
        setattr(owner, name, value)
        sums.append(checksum(world))
    assert len(set(sums)) == 3


def make(name, kind=packed, version=1, migrate=None, **fields):
    """A class whose fields are given as `name=(type, default)`, or as a class that they hold."""
    hints, body = {}, {}
    for key, given in fields.items():
        is_class = isinstance(given, type)
        hints[key] = given if is_class else given[0]
        body[key] = field(default_factory=given) if is_class else given[1]
    made = kind(type(name, (), {"__annotations__": hints, **body}))
    return schema(version=version, migrate=migrate)(made)


F, PAIR = (float, 0.0), (tuple[int, int], (0, 0))
Side = enum.IntEnum("Side", ["RED", "BLUE"])
OldPoint = make("Point", x=F, y=F, side=(Side, Side.RED))
OldShip = make("Ship", at=OldPoint, size=PAIR)


@pytest.fixture(params=["component", "resource"])
def reopen(request, path):
    def through_a_file(cls, *types, value=OldShip(OldPoint(1, 2, Side.BLUE), (3, 4))):  # noqa: B008
        world, is_component = World(), request.param == "component"
        (world.spawn if is_component else world.resources.add)(value)
        save(world, path)
        world = World()
        load(world, path, types=[cls, *types])
        return world.query(cls).single() if is_component else world.resources[cls]

    return through_a_file


@pytest.mark.parametrize("kinds", [(packed, packed), (packed, dataclass), (dataclass, dataclass)])
def test_inner_class_may_gain_reorder_and_retype_fields(reopen, kinds):
    side = enum.IntEnum("Side", ["BLUE", "RED"])
    point = make("Point", kinds[0], z=(float, 9.0), side=(side, side.RED), y=(np.float32, 0), x=F)
    wide = (tuple[np.uint8, float], (0, 0))
    ship = make("Ship", kinds[1], size=wide, at=point, aim=Vec, hull=(tuple[int, int], (5, 6)))
    assert reopen(ship, point, side) == ship((3, 4), point(9, side.BLUE, 2, 1), Vec(), (5, 6))


def test_classes_that_are_packed_now_share_no_part(reopen):
    point = make("Point", dataclass, x=F)
    shared = point(1.0)
    old = make("Ship", dataclass, at=point, to=point)(shared, shared)
    point = make("Point", x=F)
    ship = reopen(make("Ship", at=point, to=point), value=old)
    ship.at.x = 2
    assert ship.to.x == 1


def test_inner_class_migrates_before_the_outer_one(reopen):
    def turn(version, fields):
        return {"across": fields["x"], "down": fields["y"]}

    def grow(version, fields):
        return {"at": fields["at"], "area": fields["size"][1] * fields["at"].down}

    point = make("Point", version=2, migrate=turn, across=F, down=F)
    assert reopen(make("Ship", at=point, size=PAIR), Side).at == point(1, 2)
    ship = make("Ship", version=2, migrate=grow, at=point, area=F)
    assert reopen(ship, Side) == ship(point(1, 2), 8)


def test_migrate_gets_a_dict_for_an_inner_class_that_has_gone(world, path):
    world.spawn(OldShip(OldPoint(1, 2)))
    save(world, path)
    ship = make("Ship", version=2, migrate=lambda _, fields: {"y": fields["at"]["y"]}, y=F)
    load(world, path, types=[ship])
    assert world.query(ship).single().y == 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"at": make("Point", x=F, side=(Side, 1)), "size": PAIR}, 'a field "y", which Point has'),
        ({"at": F, "size": PAIR}, "Ship.at"),
        ({"at": OldPoint, "size": (tuple[int, int, int], (0, 0, 0))}, "Ship.size"),
        ({"at": OldPoint, "size": (tuple[bool, int], (0, 0))}, r"Ship.size\[0\]"),
        ({"at": OldPoint, "size": Vec}, "Ship.size"),
    ],
)
def test_change_that_needs_a_migrate_is_refused(reopen, fields, message):
    with pytest.raises(FormatError, match=message):
        reopen(make("Ship", **fields), Side, *[OldPoint] * (fields["at"] is F))


def test_inner_class_of_a_later_version_is_refused(reopen):
    later = make("Ship", at=make("Point", version=2, x=F))
    with pytest.raises(FormatError, match="Point is version 2"):
        reopen(make("Ship", at=make("Point", x=F)), value=later())


@pytest.mark.parametrize("name", ["velocity", "velocity.", "colour[1]", "awake.x", "a." * 99 + "x"])
def test_columns_that_make_no_fields_are_damage(world, path, name):
    world.spawn(odd())
    save(world, path)
    forging.edit(path, lambda it: it["tables"][0]["columns"][1].update(name=name))
    with pytest.raises(FormatError, match="damaged"):
        load(world, path, types=[Body])
    assert world.query(Body).single() == odd()
