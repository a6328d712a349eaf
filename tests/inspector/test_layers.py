import base64
import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest

from covey import World, columns
from tests.inspector import village
from tests.inspector.clients import Direct
from tests.inspector.parts import Health, Position


@pytest.fixture
def model():
    world = World()
    village.setup(world)
    return Direct(world)


def names(reply):
    return [reply["legend"][group] if group >= 0 else None for group in reply["groups"]]


def levels(scale):
    return list(base64.b64decode(scale["levels"]))


def test_unasked_a_grid_shows_all_its_classes_by_state_on_its_ground(model):
    reply = model.ask("map")
    assert reply["sources"][0]["name"] == "Guard + Villager"
    assert (reply["x"], reply["y"], reply["cells"]) == ([0, 1, 0], [1, 1, 2], True)
    assert names(reply) == ["CALM", "ANGRY", "Guard"]
    assert (reply["array"]["name"], reply["array"]["high"]) == ("Land.grass", 0.5)
    assert levels(reply["array"]) == [1] * 12 + [255, 1, 1]
    plain = model.ask("map", colour="", background="")
    assert (names(plain), plain["array"]) == (["Villager", "Villager", "Guard"], None)


def test_a_bool_gets_a_legend_and_a_number_a_scale_across_classes(model):
    awake = model.ask("map", colour="Villager.awake")
    assert names(awake) == ["awake: True", "awake: False", "Guard"]
    assert names(model.ask("map", colour="Villager.coins")) == [None, None, "Guard"]
    scale = model.ask("map", colour="any coins")["scale"]
    assert (scale["low"], scale["high"], levels(scale)) == (0, 9, [1, 29, 255])
    assert model.ask("map", colour="Villager.coins", text="nobody")["groups"] == []


def test_objects_and_properties_give_colours_whatever_some_of_them_hold(world, page):
    Side = Enum("Side", {"RED": "r", "BLUE": "b"})

    @dataclass
    class Team:
        side: Side

    for points, side in ((1, Side.BLUE), (math.nan, []), ("many", None), (10**400, Side.RED)):
        last = world.spawn(Position(), Health(points), Team(side))
    last.prop("role", "scout")
    assert not page.ask("map")["cells"]
    assert names(page.ask("map", colour="Team.side"))[::3] == ["BLUE", "RED"]
    assert levels(page.ask("map", colour="Health.points")["scale"]) == [255, 0, 0, 0]
    assert names(page.ask("map", colour="role (property)"))[3] == "'scout'"


def test_a_class_that_nobody_has_any_more_gives_no_colours(world, page):
    world.spawn(Position())
    world.spawn(Health(), village.Guard(0, 0)).despawn()
    reply = page.ask("map", colour="Health.points")
    assert reply["layers"]["colour"] == {"names": ["Position.x", "Position.y"], "shown": ""}


def test_lines_join_the_linked_that_have_positions(world, page):
    ann, bob, cat = (world.spawn(Position(x, -x)) for x in (1, 2, 3))
    for other in (bob, cat, world.spawn(), world.spawn(Position(math.nan, 0))):
        ann.link(village.Knows(), other)
    bob.despawn()
    lines = page.ask("map", relation="Knows")["lines"]
    assert lines == {"x": [1, 3], "y": [-1, -3], "total": 3}


def test_an_array_is_drawn_with_no_entity_and_a_large_one_is_sampled(world, page):
    world.resources.add(village.Land(np.full((1000, 3), np.nan)))
    array = page.ask("map")["array"]
    assert (array["shape"], array["sampled"], array["low"]) == ([1000, 3], [256, 3], None)


def test_a_full_grid_of_the_usual_size_has_no_holes(world, page):
    x, y = np.divmod(np.arange(200 * 200), 200)
    world.spawn_many(len(x), columns(village.Guard, x=x, y=y))
    assert len(page.ask("map")["x"]) == len(x)
