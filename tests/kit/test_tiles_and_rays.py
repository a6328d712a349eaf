"""Tiles, rays and overlaps equal a slow, separately written check of every shape."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

from covey import CoveyError, World, load, restore, save, snapshot
from covey.kit import (
    Body,
    Character,
    Collider,
    CollisionBegan,
    Contacts,
    Gravity,
    OneWay,
    Position,
    RayHit,
    Slope,
    Velocity,
    overlapping,
    raycast,
)
from tests.kit.levels import SHAPES, SIDE, Drawn, physical_world, place


def random_picture(dice, signs, columns=12, rows=9):
    return " ".join("".join(dice.choice(list(signs), columns)) for _ in range(rows))


def outlines_of(level):
    """Each solid part of a map: a polygon in the world, and a radius by which it is grown."""
    tiles = level[Drawn]
    for row, line in enumerate(tiles.picture.split(), tiles.first):
        for column, sign in enumerate(line, tiles.first):
            for shape in SHAPES[chr(tiles.edits.get((column, row), ord(sign)))]:
                points = np.add(shape.points, np.add(place(level), (column * SIDE, row * SIDE)))
                if shape.radius:
                    points = points + box(0, 0, -shape.radius, -shape.radius)
                yield points, shape.radius


def box(x, y, half_x, half_y):
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (half_x, half_y) + (x, y)


def outline_of(x, y, collider, slope=None):
    r = collider.radius
    points = box(x, y, max(collider.width / 2 - r, 0), max(collider.height / 2 - r, 0))
    if slope:
        points[:2, 1] = points[2, 1] - np.array([slope.left, slope.right]) * collider.height
    return points, r


def distances(points, polygon):
    """From each point to a polygon: 0 inside."""
    start, way = polygon, np.roll(polygon, -1, axis=0) - polygon
    apart = points[:, None] - start
    share = ((apart * way).sum(2) / np.maximum((way * way).sum(1), 1e-30)).clip(0, 1)
    nearest = np.linalg.norm(apart - share[..., None] * way, axis=2).min(1)
    level = (apart[..., 1] < 0) != (apart[..., 1] < way[:, 1])
    beyond = apart[..., 0] < way[:, 0] * apart[..., 1] / np.where(way[:, 1], way[:, 1], 1)
    return np.where((level & beyond).sum(1) % 2, 0.0, nearest)


def rim(polygon, count=60):
    return np.linspace(polygon, np.roll(polygon, -1, axis=0), count).reshape(-1, 2)


def gap(one, two):
    (ours, r1), (theirs, r2) = one, two
    if np.linalg.norm(ours[0] - theirs[0]) > 130:
        return math.inf
    return min(distances(rim(ours), theirs).min(), distances(theirs, ours).min()) - r1 - r2


def scene(seed):
    """A world, and each outline in it with its entity and layer."""
    dice, world = np.random.default_rng(seed), World()
    picture = random_picture(dice, "#/\\7oL<I" + "." * 50)
    level = world.spawn(Position(3.5, -7), Drawn(picture, -2, edits={(0, 0): ord("L"), (1, 3): 46}))
    outlines = [(outline, level, 1) for outline in outlines_of(level)]
    for i in range(12):
        (x, y), (width, height) = dice.uniform(-40, 170, 2), dice.uniform(8, 30, 2)
        shape = Collider(width, height, [0, 0, 4, 15][i % 4], layer=1 << i % 3)
        slope = [Slope(*dice.choice([0, 0.4, 1], 2, replace=False))] * (i % 4 == 0)
        entity = world.spawn(Position(x, y), shape, *slope)
        outlines.append((outline_of(x, y, shape, *slope), entity, shape.layer))
    return dice, world, level, outlines


@pytest.mark.parametrize("seed", range(3))
def test_overlaps_equal_brute_force(seed):
    (dice, world, _, outlines), total = scene(seed), 0
    for i in range(40):
        (x, y), (width, height) = dice.uniform(-50, 180, 2), dice.uniform(6, 30, 2)
        shape = Collider(width, height, [0, 3, 15][i % 3], mask=int(dice.choice([-1, 3, 6])))
        ours = outline_of(x, y, shape)
        wanted = {
            e for theirs, e, layer in outlines if layer & shape.mask and gap(ours, theirs) <= 0
        }
        assert overlapping(world, x, y, shape) == sorted(wanted)
        total += len(wanted)
    assert total > 15


@pytest.mark.parametrize("seed", range(3))
def test_rays_equal_brute_force(seed):
    (dice, world, level, outlines), hits = scene(seed), 0
    for i in range(30):
        start, end = dice.uniform(-60, 190, (2, 2))
        if i % 3 < 2 and i % 2:
            end[i % 3] = start[i % 3]
        mask, points = int(dice.choice([-1, 3, 6])), np.linspace(start, end, 1500)
        first = []
        for (polygon, radius), entity, layer in outlines:
            inside = distances(points, polygon) <= radius
            if layer & mask and inside.any() and (entity == level or not inside[0]):
                first.append((inside.argmax(), entity, polygon, radius))
        hit = raycast(world, *start, *end, mask)
        assert bool(hit) == bool(first)
        if hit:
            index, entity, polygon, radius = min(first, key=lambda each: each[0])
            assert hit.entity == entity and (hit.x, hit.y) == approx(points[index], abs=0.25)
            outside = np.array([[hit.x + hit.normal_x / 100, hit.y + hit.normal_y / 100]])
            assert index == 0 or distances(outside, polygon)[0] - radius == approx(0.01, abs=1e-5)
            hits += 1
    assert hits > 10


def test_a_ray_passes_its_owner_sensors_and_the_underside_of_a_ledge():
    world = World()
    world.spawn(Position(), Collider(10, 10))
    coin = world.spawn(Position(0, 20), Collider(radius=3, sensor=True))
    ledge = world.spawn(Position(0, 40), Collider(50, 4), OneWay())
    assert raycast(world, 0, 0, 0, 100) == RayHit(ledge, 0, 38, 0, -1)
    assert raycast(world, 0, 100, 0, 10) is None and raycast(world, 0, 0, 0, 0) is None
    assert overlapping(world, 0, 30, Collider(2, 20)) == [coin, ledge]
    ledge[Position].y = 60  # With no step in between.
    assert raycast(world, 0, 0, 0, 100).y == 58
    ledge.despawn()
    assert raycast(world, 0, 0, 0, 100) is None


def test_no_ray_slips_along_a_seam_and_a_long_one_is_answered():
    world = World()
    level = world.spawn(Position(), Drawn("## ##"))
    assert raycast(world, 16, -50, 16, 50) == RayHit(level, 16, 0, 0, -1)
    assert raycast(world, -1e6, 16, 1e12, 16) == RayHit(level, 0, 16, -1, 0)
    assert raycast(world, 8, 8, 100, 8) == RayHit(level, 8, 8, 0, 0)
    assert overlapping(world, 16, 16, Collider()) == [level]
    with pytest.raises(CoveyError, match="finite coordinates"):
        raycast(world, 0, 0, math.inf, 0)
    for mask in ([1, 2], 2**64 - 1):
        with pytest.raises(CoveyError, match="mask is layers joined"):
            raycast(world, 0, 0, 1, 0, mask)


@pytest.mark.parametrize("seed", range(2))
def test_tiles_stop_what_the_same_walls_as_entities_stop(seed):
    dice = np.random.default_rng(seed)
    inner = random_picture(dice, "#/\\o-" + "." * 22).split()
    lines = ["#" * 14, "#" + "." * 12 + "#", *(f"#{line}#" for line in inner), "#" * 14]
    tiled, plain = physical_world(), physical_world()
    tiled.spawn(Position(), Drawn(" ".join(lines)))
    parts = {
        "#": (8, Collider(16, 16)),
        "/": (8, Collider(16, 16), Slope()),
        "\\": (8, Collider(16, 16), Slope(1, 0)),
        "o": (8, Collider(radius=6)),
        "-": (2, Collider(16, 4), OneWay()),
    }
    for row, line in enumerate(lines):
        for column, sign in enumerate(line):
            if sign != ".":
                y, *components = parts[sign]
                plain.spawn(Position(column * 16 + 8, row * 16 + y), *components)
    pairs = []
    for i in range(6):
        shape, kind = Collider(9, 11, i % 3 * 2, 2, 1), Body(bounce=0.4) if i % 2 else Character()
        mover = Position(30 + 30 * i, 24), Velocity(), Gravity(), shape, kind
        pairs.append([world.spawn(*mover) for world in (tiled, plain)])
    for step in range(60):
        for pair in pairs if step % 10 == 0 else ():
            velocity = Velocity(*dice.normal(0, dice.choice([200, 4000]), 2))
            for mover in pair:
                mover.add(velocity)
        tiled.step()
        plain.step()
        assert [place(one) for one, _ in pairs] == [approx(place(two)) for _, two in pairs]


def test_edits_are_felt_at_once_and_are_all_that_a_save_holds(tmp_path):
    world = physical_world()
    level = world.spawn(Position(), Drawn("### ... ###"))
    hero = world.spawn(Position(24, -5), Velocity(), Gravity(), Collider(10, 10), Character())
    world.run(2)
    whole = snapshot(world)
    level[Drawn].edits[1, 0] = 0
    level[Drawn].edits[1, 2] = ord("L")
    save(world, tmp_path / "dug.covey")
    assert raycast(world, 28, 1, 28, 99).y == 42
    world.run(30)
    assert place(hero) == (24, 27)
    restore(world, whole)
    world.run(30)
    assert place(world.entity(hero.id)) == (24, -5)
    other = physical_world()
    load(other, tmp_path / "dug.covey", types=[Drawn])
    other.run(30)
    assert place(other.entity(hero.id)) == (24, 27)
    other.entity(level.id).despawn()
    other.run(30)
    assert other.entity(hero.id)[Position].y > 100


def test_a_map_is_one_contact_that_lasts_and_a_bullet_hears_of_it():
    world, heard = physical_world(), []
    level = world.spawn(Position(), Drawn("#" * 400))
    hero = world.spawn(Position(8, -5), Velocity(300, 0), Gravity(), Collider(10, 10), Character())
    world.spawn(Position(-500, 8), Velocity(1e6, 0), Collider(radius=1, sensor=True))
    world.on(CollisionBegan, lambda hit: heard.append((hit.other, round(hit.x), hit.normal_x)))
    world.run(20)
    assert heard == [(level, 0, -1), (level, 12, 0)]
    assert world.resources[Contacts].of(hero) == [level]


@pytest.mark.parametrize("size", [0, 1e-6, 1e-3])
@pytest.mark.parametrize("mover", [None, Body, Character])
def test_a_collider_of_any_size_meets_what_a_ray_would(size, mover):
    seams = [(16, -40, 0, 90), (-40, 16, 90, 0), (-16, -16, 90, 90), (48, -16, -90, 90)]
    for (x, y, dx, dy), tiled in itertools.product([*seams, (0, -40, 0, 90)], (True, False)):
        for shape in Collider(size, size), Collider(radius=size):
            world = physical_world()
            if tiled:
                world.spawn(Position(), Drawn("## ##"))
            for at in () if tiled else itertools.product((8, 24), repeat=2):
                world.spawn(Position(*at), Collider(16, 16, events=False))
            hit, met, shape.sensor = raycast(world, x, y, x + dx, y + dy), [], mover is None
            parts = Position(x, y), Velocity(dx * 60, dy * 60), shape, *([mover()] if mover else [])
            world.spawn(*parts).on(CollisionBegan, met.append)
            world.step()
            assert met, (x, y, tiled)
            assert (met[0].x, met[0].y) == pytest.approx((hit.x, hit.y), abs=0.01)


@pytest.mark.parametrize("mover", [Body, Character])
def test_a_point_slides_over_the_seams_of_a_floor(mover):
    world = physical_world()
    world.spawn(Position(), Drawn("########"))
    point = world.spawn(Position(4, -1), Velocity(100, 0), Gravity(), Collider(), mover())
    world.run(60)
    assert place(point) == pytest.approx((104, 0), abs=1e-4) and point[mover].grounded


@pytest.mark.parametrize("mover", [Body, Character])
@pytest.mark.parametrize("speed", [(0, -60), (0, 0), (0, 30), (0, 120), (0, 400), (30, 60)])
def test_adding_one_drops_through_a_ledge_however_it_moves(mover, speed):
    world = physical_world()
    lift = world.spawn(Position(0, 102), Velocity(), Collider(400, 4), OneWay())
    hero = world.spawn(Position(0, 88), Velocity(), Gravity(), Collider(12, 24), mover())
    world.run(2)
    lift[Velocity].x, lift[Velocity].y = speed
    world.run(60)
    assert hero[mover].grounded
    hero[Position].y += 1
    world.run(30)
    assert hero[Position].y > lift[Position].y + 50
