import copy
import dataclasses
import gc
import pickle
from typing import ClassVar

import numpy as np
import pytest

from covey import (
    CoveyError,
    DeadEntityError,
    EntityId,
    MissingComponentError,
    checksum,
    columns,
    load,
    packed,
    relation,
    save,
    where,
)
from tests.internals import READS_A_TICK, columns_of, descriptors, query_parts
from tests.nested import Body, Gun, Temper, Vec, odd


@pytest.fixture(params=["value", "handle", "native handle"])
def body(request, world, monkeypatch):
    if request.param == "value":
        return odd()
    handle = world.spawn_many(3, odd())[1][Body]
    if request.param == "native handle":
        monkeypatch.delenv("COVEY_COMPILE", raising=False)
        monkeypatch.setattr(descriptors.Meter, "tick", lambda _: True)
        assert sum(handle.gun.aim.y for _ in range(READS_A_TICK)) == READS_A_TICK
        assert not isinstance(vars(type(handle.velocity))["x"], property)
    return handle


def test_fields_come_back_as_plain_python(body):
    assert body == odd() and repr(body) == repr(odd()) and isinstance(body.gun.aim, Vec)
    assert repr(dataclasses.astuple(body)) == repr(
        (
            False,
            (1.0, -1.0),
            (1, 8, 9),
            (7, (0.25, 1.0), Temper.ANGRY),
            (2**53 + 1, 1.5, Temper.ANGRY),
        )
    )


def test_parts_are_written_in_place(body, world):
    held = body.velocity
    world.spawn_many(5000, Body())
    body.velocity.x += 1
    body.gun.aim.scale(4)
    assert (held, body.gun.aim) == (Vec(2, -1), Vec(1, 4))
    body.velocity += body.gun.aim
    body.colour, body.order = [4, 5, np.uint8(6)], (3, 1, 0)
    assert (body.velocity, body.colour, body.order) == (Vec(3, 3), (4, 5, 6), (3, 1.0, Temper.CALM))


def test_a_part_that_was_read_keeps_its_value_when_its_field_is_assigned(body, world):
    other = world.spawn(odd(5))[Body]
    body.velocity, body.gun.aim = body.gun.aim, body.velocity
    assert (body.velocity, body.gun.aim) == (Vec(0.25, 1), Vec(1, -1))
    aim, gun = body.gun.aim, body.gun
    for each in world.spawn_many(3000, Body()):  # Handles that nobody holds are dropped meanwhile.
        assert each[Body].gun.aim.x == 1
    body.gun, other.gun, body.colour, other.colour = other.gun, body.gun, other.colour, body.colour
    assert (body.gun, body.colour, other.colour) == (odd(5).gun, odd(5).colour, odd().colour)
    assert other.gun == gun and gun.aim is aim and type(aim) is Vec
    aim.x = 9
    assert other.gun.aim == Vec(1, -1) and body.gun == odd(5).gun
    held = body.velocity
    body.velocity = held
    held.x = 7
    assert body.velocity.x == 7


def test_a_part_is_copied_in_and_out(body):
    given = Vec(5, 6)
    body.velocity = given
    body.gun.aim = body.velocity
    copies = [copy.copy(body), copy.deepcopy(body), pickle.loads(pickle.dumps(body))]
    copies.append(dataclasses.replace(body))
    part = copy.copy(body.gun)
    given.x = body.velocity.y = body.gun.aim.x = 0
    assert (body.velocity, body.gun.aim, part.aim) == (Vec(5, 0), Vec(0, 6), Vec(5, 6))
    assert [each.velocity for each in copies] == [Vec(5, 6)] * 4


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("velocity", (1, 2), "Body.velocity, which holds a Vec"),
        ("velocity", Gun(), "Body.velocity, which holds a Vec"),
        ("velocity", Vec, "Body.velocity, which holds a Vec"),
        ("colour", (0, 0, 256), r"256 does not fit Body.colour\[2\]"),
        ("colour", (0, 0), "a tuple of 3 numbers"),
        ("colour", {0, 4, 5}, "a tuple of 3 numbers"),
        ("colour", b"abc", "a tuple of 3 numbers"),
        ("colour", np.float64(1), "a tuple of 3 numbers"),
        ("colour", 0, "a tuple of 3 numbers"),
        ("order", (0, 0, 1), r"Body.order\[2\], which holds a member of Temper"),
    ],
)
def test_write_that_does_not_fit_changes_nothing(body, name, value, message):
    with pytest.raises(CoveyError, match=message):
        setattr(body, name, value)
    with pytest.raises(CoveyError, match=message):
        Body(**{name: value})
    assert body == odd()


def test_no_two_values_share_a_default():
    @packed
    class Arrow:
        UP: ClassVar[Vec] = Vec(0, 1)
        way: Vec = dataclasses.field(default=UP)

    Gun().aim.x = Arrow().way.x = 9
    assert (Gun().aim, Arrow().way, Arrow.UP) == (Vec(1, 0), Vec(0, 1), Vec(0, 1))


def test_part_of_a_handle_outlives_other_handles_and_ends_with_its_component(world):
    entity = world.spawn(odd())
    aim = entity[Body].gun.aim
    for other in world.spawn_many(5000, Body()):
        other[Body].awake = False
    gc.collect()
    entity.add(odd(2))
    assert aim == Vec(0.25, 2) and world.spawn(aim)[Vec] == aim
    assert type(world.resources.add(aim)) is Vec
    gun = entity[Body].gun
    assert entity.remove(Body) == odd(2) and repr(aim) == "<Vec, removed>"
    with pytest.raises(MissingComponentError, match="This Body is no longer on"):
        aim.x = 1
    entity.despawn()
    for use in (lambda: aim.x, lambda: gun.aim, lambda: setattr(gun, "aim", Vec())):
        with pytest.raises(DeadEntityError):
            use()


def test_arrays_have_nested_and_sub_array_types(world):
    first, _ = world.spawn_many(2, odd())
    with world.query(Body).arrays() as bodies:
        assert bodies["colour"].shape == (2, 3) and bodies["colour"].dtype == np.uint8
        bodies["gun"]["aim"]["x"] += 1
        bodies["colour"][:, 1] = 0
        bodies["order"]["f1"] = 2
        twins = columns(Body, **{name: bodies[name].copy() for name in bodies.dtype.names})
    body = first[Body]
    assert (body.gun.aim.x, body.colour, body.order[1]) == (1.25, (1, 0, 9), 2)
    assert [each[Body] for each in world.spawn_many(2, twins)] == [body, body]


def test_frame_has_a_column_for_each_number(world):
    ids = np.array([world.spawn(odd()).id])
    store, selector, _ = query_parts(world.query(Body))
    found = {column.name: column for column in columns_of(store, selector, ids)}
    assert len(found) == 13 and found["Body.order[2]"].enum is Temper
    assert (found["Body.gun.aim.x"].values, found["Body.colour[2]"].values) == ([0.25], [9])


def test_a_write_to_a_part_is_a_change(world):
    first, second, _ = world.spawn_many(3, odd())
    seen = []

    @where(changed=[Body])
    def watch(id: EntityId, body: Body):
        seen.append(id)

    world.add_system(watch)
    world.step()
    first[Body].gun.aim.y += 1
    second[Body].colour = (1, 8, 0)
    world.step()
    assert seen[3:] == [first.id, second.id]


def test_a_link_may_have_parts(world, tmp_path):
    @relation
    @packed
    class Rope:
        anchor: Vec = Vec(1, 2)
        ends: tuple[int, int] = (0, 0)

    boat, pier, buoy = world.spawn_many(3)
    world.link_many([boat.id] * 2, columns(Rope, ends=[(1, 2), (3, 4)]), [pier.id, buoy.id])
    anchor = boat[Rope, buoy].anchor
    anchor.x += 1
    before = checksum(world)
    save(world, tmp_path / "harbour.save")
    load(world, tmp_path / "harbour.save", types=[Rope])
    assert checksum(world) == before and boat[Rope, buoy] == Rope(Vec(2, 2), (3, 4))
    with pytest.raises(MissingComponentError, match="This Rope was the value of a link"):
        anchor.x = 0


@pytest.mark.parametrize(
    "velocity",
    [
        columns(Vec, y=[1, 2, 3]),
        {"y": [1, 2, 3], "x": 0},
        np.array([(1,), (2,), (3,)], [("y", "i4")]),
        np.array([[0, 1], [0, 2], [0, 3]]),
        [Vec(0, 1), Vec(0, 2), Vec(0, 3)],
        [(0, 1), (0, 2), (0, 3)],
    ],
)
def test_columns_take_a_nested_field_in_each_form(world, velocity):
    made = world.spawn_many(3, columns(Body, velocity=velocity, gun=columns(Gun, aim=Vec(7, 7))))
    assert [e[Body] for e in made] == [
        Body(velocity=Vec(0, n), gun=Gun(aim=Vec(7, 7))) for n in (1, 2, 3)
    ]


def test_columns_take_one_tuple_for_all_or_a_row_for_each(world):
    orders = [(2**53 + n, 1.5, "ANGRY") for n in range(3)]
    made = world.spawn_many(3, columns(Body, colour=(7, 8, 9), order=orders))
    assert made[1][Body] == Body(colour=(7, 8, 9), order=(2**53 + 1, 1.5, Temper.ANGRY))
    made = world.spawn_many(2, columns(Body, colour=np.arange(6).reshape(2, 3)))
    assert [each[Body].colour for each in made] == [(0, 1, 2), (3, 4, 5)]
    assert not world.spawn_many(0, columns(Body, colour=[], velocity=[], order=[]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"velocity": {"x": [1, 2], "y": [1, 2, 3]}}, "Body.velocity have 2 and 3 values"),
        ({"velocity": {"x": [1, 2]}}, "Body.velocity has 2 values, but 3"),
        ({"velocity": {"z": 1}}, 'Vec has no field "z"'),
        ({"velocity": columns(Gun)}, "holds a Vec, not columns of Gun"),
        ({"velocity": [1, 2, 3]}, "a row of 2 numbers"),
        ({"velocity": 1}, "holds a Vec"),
        ({"colour": np.zeros((2, 3))}, "Body.colour has 2 values, but 3"),
        ({"colour": np.zeros((3, 2))}, "a row of 3 numbers"),
        ({"colour": [(1, 2, 3), (1, 2), (1,)]}, "Body.colour"),
        ({"colour": np.full((3, 3), 300)}, r"does not fit Body.colour\[0\]"),
        ({"colour": np.ma.masked_equal(np.eye(3), 1)}, "masked"),
    ],
)
def test_bad_columns_change_nothing(world, given, message):
    with pytest.raises(CoveyError, match=message):
        world.spawn_many(3, columns(Body, **given))
    assert len(world) == 0


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (tuple, "gives the type of each"),
        (tuple[float, ...], "gives the type of each"),
        (tuple[Vec, Vec], "holds numbers alone"),
        (tuple[float, str], r"Bad.part\[1\] is a str"),
        (Vec | None, "cannot be packed"),
        (packed(type("Tag", (), {})), "a tag that holds nothing"),
        ("Bad", "Bad cannot contain itself, as Bad.part"),
        ("tuple[Bad, Bad] | None", "Bad cannot contain itself"),
    ],
)
def test_field_that_cannot_nest_is_refused(hint, message):
    with pytest.raises(TypeError, match=message):
        packed(type("Bad", (), {"__annotations__": {"part": hint}}))


def test_class_defined_again_does_not_contain_its_earlier_self():
    @packed
    class Node:
        size: int = 0

    with pytest.raises(TypeError, match="Node cannot contain itself"):

        @packed
        class Node:
            next: "Node"
