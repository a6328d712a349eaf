"""Naming classes in files, and opening saves from an earlier program."""

import enum
import subprocess
import types
from dataclasses import dataclass, field, make_dataclass

import attrs
import numpy as np
import pytest

from covey import Dying, FormatError, Signal, World, load, packed, save
from covey.app import Input, KeyDown
from covey.persist import schema
from tests.internals import TypeRegistry, name_of
from tests.persist.parts import Box, Frozen

kinds = pytest.mark.parametrize("kind", [dataclass, dataclass(slots=True), attrs.define, packed])


@pytest.fixture
def reopen(path):
    def through_a_file(component, *types):
        world = World()
        world.spawn(Frozen(), component, name="it")
        world.spawn(component, name="off").disable(type(component))
        save(world, path)
        world = World()
        load(world, path, types=[Frozen, *types])
        assert not world.find("off").is_enabled(types[0])
        assert len(world.query(types[0], Frozen)) == 1
        return world.find("it")[types[0]]

    return through_a_file


def old_health(kind):
    @kind
    class Health:
        points: int = 0

    return Health(7)


@kinds
@pytest.mark.parametrize("was", [dataclass, packed])
def test_a_new_field_takes_its_default_whether_or_not_the_class_is_packed_now(reopen, was, kind):
    @kind
    class Health:
        armour: float = 1.5
        points: int = 0

    assert reopen(old_health(was), Health) == Health(1.5, 7)


def test_new_fields_come_from_their_factories(reopen):
    @dataclass
    class Health:
        points: int
        wounds: list = field(default_factory=list)
        hurt: Signal = field(default_factory=Signal)

    health = reopen(old_health(dataclass), Health)
    assert health.wounds == [] and isinstance(health.hurt, Signal)


def test_a_plain_class_takes_new_attributes_from_its_init(reopen):
    class Health:
        def __init__(self, points=0):
            self.points = points

    old = Health(7)

    class Health:
        def __init__(self, points=0, armour=3, size=2):
            self.points, self.armour = points, armour
            self.wounds = [0] * size

    assert vars(reopen(old, Health)) == {"points": 7, "armour": 3, "wounds": [0, 0]}


@kinds
def test_a_new_field_with_no_default_is_named(reopen, kind):
    @kind
    class Health:
        points: int
        armour: int

    with pytest.raises(FormatError, match=r"Health\.armour, and that field has no default"):
        reopen(old_health(kind), Health)


@kinds
def test_a_field_that_has_gone_is_not_dropped_in_silence(reopen, kind):
    @kind
    class Health:
        point: int = 0

    with pytest.raises(FormatError, match=r'"points".*Did you mean "point".*migrate'):
        reopen(old_health(kind), Health)


@kinds
def test_a_schema_covers_a_rename_and_a_changed_meaning(reopen, kind):
    @schema(name="Health", version=3, migrate=lambda v, old: {"share": old["points"] / 10 + v})
    @kind
    class Life:
        share: float
        armour: int = 2

    assert reopen(old_health(kind), Life) == Life(1.7, 2)
    assert reopen(Life(0.5), Life) == Life(0.5)
    with pytest.raises(FormatError, match=r"version 3.*later program"):
        reopen(Life(0.5), type(old_health(kind)))


@pytest.mark.parametrize(
    ("migrate", "words"), [(lambda v, f: None, "must return"), (lambda v, f: f["hp"], "KeyError")]
)
def test_a_faulty_migrate_is_named(reopen, migrate, words):
    @schema(version=2, migrate=migrate)
    @dataclass
    class Health:
        points: int

    with pytest.raises(FormatError, match=f"migrate of Health.*{words}"):
        reopen(old_health(dataclass), Health)


def test_a_packed_field_may_change_type_if_the_values_fit(reopen):
    def health(hint):
        return packed(type("Health", (), {"__annotations__": {"points": hint}}))

    assert reopen(health(int)(7), health(np.float32)).points == 7.0
    with pytest.raises(FormatError, match=r"does not fit Health\.points"):
        reopen(health(int)(300), health(np.int8))


@pytest.mark.parametrize("kind", [dataclass, packed])
def test_enum_members_are_kept_by_name(reopen, kind):
    def unit(members):
        side = enum.IntEnum("Side", members)
        return kind(type("Unit", (), {"__annotations__": {"side": side}})), side

    (old, old_side), (new, side) = unit("RED BLUE"), unit("NONE BLUE_2 RED BLUE")
    assert reopen(old(old_side.BLUE), new, side).side is side.BLUE
    with pytest.raises(FormatError, match=r"Side\.BLUE_2, which is no member"):
        reopen(new(side.BLUE_2), old, old_side)


def test_an_unlisted_class_is_named_with_the_nearest(reopen):
    with pytest.raises(FormatError, match=r'"Health", which is not in types.*mean "Healthy"'):
        reopen(old_health(dataclass), make_dataclass("Healthy", []))


def test_two_classes_of_one_name_are_refused(path):
    one, other = old_health(dataclass), old_health(packed)
    world = World()
    world.spawn(one, other)
    with pytest.raises(FormatError, match='Two classes are called "Health"'):
        save(world, path)
    with pytest.raises(FormatError, match='Two classes are called "Health"'):
        load(world, path, types=[type(one), type(other)])


def test_modules_may_share_a_name_that_the_file_does_not_use():
    modules = [types.ModuleType(name) for name in ("ui", "map")]
    for module in modules:
        module.View, module.Box, module.Popen = make_dataclass("View", []), Box, subprocess.Popen
        module.View.__module__ = module.__name__
    known = TypeRegistry(modules)
    assert known.find("Box") is Box
    assert known.find("Popen") is None
    with pytest.raises(FormatError, match=r"ui\.View and map\.View"):
        known.find("View")


def test_coveys_own_classes_need_no_listing_and_do_not_clash_with_yours(path):
    mine = make_dataclass("Dying", [])
    world = World()
    entity = world.spawn(Dying(), mine(), Input(["a"]), KeyDown("a"))
    save(world, path)
    load(world, path, types=[mine])
    assert entity.components == [mine(), Input(["a"]), KeyDown("a"), Dying()]
    assert name_of(Dying) == "covey.Dying"


@pytest.mark.parametrize(
    "arguments", [{"name": "covey.X"}, {"version": 0}, {"migrate": print}, {"name": 3}]
)
def test_a_schema_that_cannot_work_is_refused(arguments):
    with pytest.raises(ValueError):
        schema(**arguments)


def holder(kind, hint):
    return kind(type("Holder", (), {"__annotations__": {"value": hint}}))


@pytest.mark.parametrize("was", [dataclass, packed])
@pytest.mark.parametrize("kind", [dataclass, packed])
def test_flags_are_kept_by_name(reopen, was, kind):
    old, new = enum.IntFlag("Can", "WALK SWIM FLY"), enum.IntFlag("Can", "DIG FLY SWIM WALK")
    saved = holder(was, old)(old.WALK | old.FLY)
    assert reopen(saved, holder(kind, new), new).value is new.WALK | new.FLY
    fewer = enum.IntFlag("Can", "SWIM FLY")
    with pytest.raises(FormatError, match=r"Can\.WALK, which is no member now"):
        reopen(saved, holder(kind, fewer), fewer)


def test_the_enum_of_a_class_that_is_no_longer_packed_must_be_known(reopen):
    side = enum.IntEnum("Side", "RED BLUE")
    with pytest.raises(FormatError, match='"Side", which is not in types'):
        reopen(holder(packed, side)(side.RED), holder(dataclass, side))


def test_migrate_may_turn_a_packed_field_into_another_enum(reopen):
    old, new = enum.IntEnum("Side", "RED BLUE"), enum.IntEnum("Team", {"HOME": 10, "AWAY": 20})
    upgrade = schema(version=2, migrate=lambda _, fields: {"value": new(10 * fields["value"])})
    assert reopen(holder(packed, old)(old.BLUE), upgrade(holder(packed, new))).value is new.AWAY


def test_a_plain_class_takes_new_attributes_from_the_methods_that_its_init_calls(reopen):
    class Health:
        def __init__(self):
            self.points = 0
            self.reset()

        def reset(self):
            self.wounds = []

    assert vars(reopen(old_health(dataclass), Health)) == {"points": 7, "wounds": []}
