import math
from dataclasses import dataclass

import numpy as np
import pygame
import pytest

from covey import Space, columns, packed
from tests.inspector.parts import Box, Frozen, Health, Position, Velocity


@dataclass
class Spot:
    x: float
    y: float


@dataclass(slots=True)
class Body:
    position: object


def dots(reply):
    points = zip(reply["x"], reply["y"], strict=True)
    return dict(zip(map(int, reply["ids"].split()), points, strict=True))


def test_a_world_with_no_positions_has_no_map(world, page):
    world.spawn(Health(), Box((1, 2)), Frozen())
    assert page.ask("map")["sources"] == []


@pytest.mark.parametrize(
    "component",
    [
        Position(3, 4),
        Spot(3, 4),
        Body((3, 4)),
        Body([3.0, 4.0, 9.0]),
        Body(np.array([3, 4], np.float32)),
        Body(pygame.Vector2(3, 4)),
        Body(pygame.Rect(2, 2, 2, 4)),
        Body(Spot(3, 4)),
        Body(Position(3, 4)),
    ],
    ids=repr,
)
def test_a_position_is_found_however_it_is_kept(world, page, component):
    entity = world.spawn(component)
    assert dots(page.ask("map")) == {entity.id: (3, 4)}


def test_positions_of_mixed_kinds_are_read_each_in_its_own_way(world, page):
    held = [(1, 2), pygame.Vector2(3, 4), None, ("a", "b"), (1,)]
    first, second, *_ = [world.spawn(Body(value)) for value in held]
    reply = page.ask("map")
    assert (dots(reply), reply["lost"]) == ({first.id: (1, 2), second.id: (3, 4)}, 3)


def test_a_position_may_be_a_property(world, page):
    entity = world.spawn()
    entity.prop("position", pygame.Vector2(3, 4))
    assert dots(page.ask("map")) == {entity.id: (3, 4)}


def test_a_position_is_preferred_to_a_velocity_which_can_be_chosen(world, page):
    world.spawn_many(5, Velocity(1, 1))
    world.spawn(Position())
    sources = page.ask("map")["sources"]
    assert [source["name"] for source in sources] == ["Position", "Velocity"]
    assert page.ask("map", source=sources[1]["key"])["x"] == [1.0] * 5


@pytest.mark.parametrize("kind", [Position, Spot])
def test_what_is_not_finite_is_counted_and_left_out(world, page, kind):
    sound = world.spawn(kind(1.0, 2.0))
    lost = [world.spawn(kind(x, 0.0)) for x in (math.nan, math.inf, -math.inf, 1e308)]
    reply = page.ask("map", selected=str(lost[0].id))
    assert (dots(reply), reply["lost"], reply["selected"]) == ({sound.id: (1, 2)}, 4, None)
    sound.despawn()
    assert page.ask("map")["bounds"] is None


def test_one_far_outlier_does_not_shrink_the_rest_to_a_dot(world, page):
    world.spawn_many(500, columns(Position, x=np.arange(500), y=np.arange(500)))
    world.spawn(Position(1e12, 0))
    assert page.ask("map")["bounds"] == [0, 499, 0, 499]


def test_the_sample_is_steady_and_even_and_zooming_uncovers_all(world, page):
    y, x = np.divmod(np.arange(160_000), 400)
    crowd = world.spawn_many(len(x), columns(Position, x=x, y=y))
    first = page.ask("map")
    assert first["ids"] == page.ask("map")["ids"]
    assert len(set(first["x"])) == len(set(first["y"])) == 400
    assert len(page.ask("map", box=[10, 10, 19, 19])["x"]) == 100
    unsampled = next(entity for entity in crowd if entity.id not in dots(first))
    marked = page.ask("map", selected=str(unsampled.id))["selected"]
    assert marked == [unsampled[Position].x, unsampled[Position].y]


def test_the_map_follows_the_search_and_tells_kinds_apart(world, page):
    world.spawn(Position(), Health())
    rock = world.spawn(Position(5, 5), Frozen())
    reply = page.ask("map")
    assert [reply["legend"][group] for group in reply["groups"]] == ["Health", "Frozen"]
    assert dots(page.ask("map", text="frozen")) == {rock.id: (5, 5)}
    assert dots(page.ask("map", text="nothing")) == {}


@packed
class Point:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@packed
class Pose:
    at: Point


@packed
class Rig:
    pose: Pose


@packed
class Even:
    position: tuple[float, float, float]


@packed
class Mixed:
    position: tuple[int, float, np.uint8]


@pytest.mark.parametrize(
    "component",
    [
        Point(3, 4, 5),
        Rig(Pose(Point(3, 4, 5))),
        Even((3, 4, 5)),
        Mixed((3, 4, 5)),
        Body((3, 4, 5)),
        Body(pygame.Vector3(3, 4, 5)),
        Body(Point(3, 4, 5)),
    ],
    ids=repr,
)
def test_a_position_with_three_axes_is_seen_from_each_side(world, page, component):
    world.resources.add(Space((10, math.inf, 30)))
    entity = world.spawn(component)
    for plane, dot, sides in (
        ("xy", (3, 4), [10, None]),
        ("xz", (3, 5), [10, 30]),
        ("yz", (4, 5), [None, 30]),
    ):
        reply = page.ask("map", plane=plane, selected=str(entity.id))
        assert (reply["deep"], dots(reply), reply["sides"]) == (True, {entity.id: dot}, sides)
        assert reply["selected"] == list(dot)


def test_a_flat_position_has_one_plane(world, page):
    entity = world.spawn(Position(3, 4))
    reply = page.ask("map", plane="yz")
    assert (reply["deep"], dots(reply)) == (False, {entity.id: (3, 4)})


def test_what_is_switched_off_is_neither_drawn_nor_part_of_a_kind(world, page):
    well, ill, hidden = world.spawn_many(3, Position(), Health())
    ill.disable(Health)
    hidden.disable(Position)
    reply = page.ask("map")
    assert (list(dots(reply)), reply["total"], reply["off"]) == ([well.id, ill.id], 2, 1)
    kinds = [reply["legend"][group] for group in reply["groups"]]
    assert kinds == ["Health", "Position, no Health"]
    assert [(c["count"], c["off"]) for c in page.ask("entities")["components"]] == [(3, 1)] * 2
