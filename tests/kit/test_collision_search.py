"""Collision finds exactly what a slow, separately written check of every pair finds."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest

from covey import columns
from covey.kit import (
    Body,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Contacts,
    Gravity,
    Moved,
    Position,
    Velocity,
)
from tests.internals import ENTITIES, WALL, ColliderTable, broadphase
from tests.kit.levels import physical_world


def random_bounds(dice, count, kind):
    centres = dice.uniform(-500, 500, (2, count))
    sizes = {
        "even": dice.uniform(10, 20, (2, count)),
        "mixed": np.exp(dice.uniform(-2, 6, (2, count))),
        "two sizes": np.where(dice.random(count) < 0.3, 90.0, 4.0) * np.ones((2, 1)),
        "planks": np.array([dice.uniform(200, 5000, count), dice.uniform(1, 3, count)]),
        "points": np.where(dice.random(count) < 0.7, 0.0, 60.0) * np.ones((2, 1)),
        "tiles": np.full((2, count), 32.0),
    }[kind]
    if kind == "tiles":
        centres = np.round(centres / 16) * 16
    centres[:, :2] = [[1e15, 0], [3, -1e9]]
    return np.concatenate([centres - sizes / 2, centres + sizes / 2])


def every_overlap(ours, theirs):
    (left, top, right, bottom), (left2, top2, right2, bottom2) = ours[:, :, None], theirs
    return np.argwhere((left < right2) & (left2 < right) & (top < bottom2) & (top2 < bottom))


KINDS = ["even", "mixed", "two sizes", "planks", "points", "tiles"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [2, 100, 900])
def test_the_broadphase_equals_brute_force(kind, count):
    dice = np.random.default_rng(count)
    bounds = random_bounds(dice, count, kind)
    table = ColliderTable()
    table.make_room(count + 1, 0)
    table.counts[ENTITIES] = count
    table.array("kind")[:count] = WALL
    table.array("layer")[:count] = table.array("mask")[:count] = 1
    for name, values in zip(("start_x", "start_y", "end_x", "end_y"), bounds, strict=True):
        table.array(name)[:count] = values
    broadphase.build(table, broadphase.MOVING, WALL, count)
    ours = np.hstack([bounds[:, :100], *(random_bounds(dice, 25, other) for other in KINDS)])
    found = [
        [which, row]
        for which, box in enumerate(ours.T.tolist())
        for row in table.found[: broadphase.search(table, broadphase.MOVING, *box, 0)]
    ]
    assert found == every_overlap(ours, bounds).tolist()
    wanted = every_overlap(bounds, bounds)
    table.make_room(0, len(wanted) + broadphase.LEAF**2)
    broadphase.pair_up(table, broadphase.MOVING)
    found = [
        [a, b] for a in range(count) for b in table.higher[table.first[a] : table.first[a + 1]]
    ]
    assert found == wanted[np.less(*wanted.T)].tolist()


def test_a_crowd_that_ignores_its_own_layer_meets_the_rest():
    world, crowd = physical_world(), 400
    foe, shot = Collider(9, 9, layer=1, mask=6), Collider(1, 1, layer=2, mask=1)
    foes = world.spawn_many(crowd, columns(Position, x=np.arange(crowd) / crowd), foe)
    world.spawn_many(100, columns(Position, x=np.arange(100) * 50), shot)
    world.spawn(Position(), Collider(1, 1, layer=4))
    world.step()
    pairs = world.resources[Contacts].pairs
    assert pairs[:, 0].tolist() == np.repeat([each.id for each in foes], 2).tolist()


def random_collider(dice, **options):
    size = math.exp(dice.uniform(1, 4))
    width, height = size * dice.uniform(0.5, 2, 2)
    shapes = [(0, 0, size / 2), (width, height, 0), (width, height, min(width, height) / 3)]
    layer, mask = 1 << int(dice.integers(3)), int(dice.choice([7, 7, 5, 3]))
    return Collider(*shapes[dice.integers(3)], layer=layer, mask=mask, **options)


def gaps(ones, twos, apart):
    """The distance between the shapes of each pair, negative if they overlap."""
    cores = [np.maximum(c[:, :2] / 2 - c[:, 2:], 0) for c in (ones, twos)]
    dx, dy = (np.abs(apart) - cores[0] - cores[1]).T
    cross = (dx < 0) & (dy < 0)
    between = np.where(cross, np.maximum(dx, dy), np.hypot(dx.clip(0), dy.clip(0)))
    return between - ones[:, 2] - twos[:, 2]


def brute_force(entities, starts):
    """Each pair's least gap in the step, by a ternary search: the gap is convex in time."""
    shapes = np.array([(c.width, c.height, c.radius) for c in (e[Collider] for e in entities)])
    layers, masks = np.array([(e[Collider].layer, e[Collider].mask) for e in entities]).T
    steps = places(entities) - starts
    a, b = np.triu_indices(len(entities), 1)
    near = gaps(shapes[a], shapes[b], starts[a] - starts[b]) <= np.hypot(*(steps[a] - steps[b]).T)
    keep = near & (layers[a] & masks[b] != 0) & (layers[b] & masks[a] != 0)
    a, b = a[keep], b[keep]

    def gap_at(time):
        apart = starts[a] - starts[b] + (steps[a] - steps[b]) * time[:, None]
        return gaps(shapes[a], shapes[b], apart)

    low, high = np.zeros(len(a)), np.ones(len(a))
    for _ in range(50):
        early, late = (2 * low + high) / 3, (low + 2 * high) / 3
        rising = gap_at(early) <= gap_at(late)
        low, high = np.where(rising, low, early), np.where(rising, late, high)
    ids = np.array([e.id for e in entities])
    return set(map(tuple, np.sort(np.column_stack([ids[a], ids[b]]))[gap_at(low) < 0].tolist()))


def places(entities):
    return np.array([(e[Position].x, e[Position].y) for e in entities])


@pytest.mark.parametrize(("seed", "count"), [(1, 30), (2, 30), (3, 150), (4, 500), (5, 500)])
def test_contacts_and_events_equal_brute_force_on_random_scenes(seed, count):
    dice, world, side = np.random.default_rng(seed), physical_world(), 30 * math.sqrt(count)
    told = set()
    world.on(CollisionBegan, lambda hit: told.add((hit.entity.id, hit.other.id)))
    world.on(CollisionEnded, lambda hit: told.remove((hit.entity.id, hit.other.id)))

    def spawn():
        speed = dice.choice([0, 200, 200, 9000])
        return world.spawn(
            Position(*dice.uniform(0, side, 2)),
            Velocity(*dice.normal(0, speed, 2)),
            random_collider(dice, sensor=dice.random() < 0.5),
        )

    entities = [spawn() for _ in range(count)]
    entities.append(world.spawn(Position(0, side / 2), Collider(1e6, 10)))
    for _ in range(5):
        starts = places(entities)
        world.step()
        wanted = brute_force(entities, starts)
        assert wanted
        assert world.resources[Contacts].pairs.tolist() == sorted(map(list, wanted))
        assert told >= wanted and told >= {(b, a) for a, b in wanted}
        for _ in range(count // 10):
            gone = entities.pop(dice.integers(len(entities) - 1))
            told -= {pair for pair in told if pair[0] == gone.id}
            gone.despawn()
            entities.insert(0, spawn())
        assert all(tuple(sorted(pair)) in wanted for pair in told)


@pytest.mark.parametrize("seed", range(3))
def test_no_body_gets_into_a_wall_or_out_of_the_room(seed):
    dice, world = np.random.default_rng(seed), physical_world()
    sides = [(0, -300, 602, 2), (0, 300, 602, 2), (-300, 0, 2, 602), (300, 0, 2, 602)]
    walls = [world.spawn(Position(x, y), Collider(w, h)) for x, y, w, h in sides]
    for x, y in itertools.product((-200, -70, 70, 200), repeat=2):
        walls.append(world.spawn(Position(x, y), random_collider(dice)))
        walls[-1][Collider].mask = 7
    bodies = [
        world.spawn(
            Position(dice.uniform(-280, 280), 0),
            Velocity(*dice.normal(0, dice.choice([100, 20_000]), 2)),
            Gravity(),
            Collider(*[(0, 0, 5), (8, 12, 0), (8, 14, 4)][i % 3]),
            Body(mass=dice.uniform(0.1, 10), bounce=dice.random(), friction=dice.random()),
        )
        for i in range(90)
    ]
    a, b = np.divmod(np.arange(len(bodies) * len(walls)), len(walls))
    ones, twos = (
        np.array([(e[Collider].width, e[Collider].height, e[Collider].radius) for e in group])
        for group in (bodies, walls)
    )
    for _ in range(80):
        world.step()
        assert np.abs(places(bodies)).max() < 300
        assert gaps(ones[a], twos[b], places(bodies)[a] - places(walls)[b]).min() > -1e-4


def test_a_huge_floor_holds_thousands_of_small_bodies_without_comparing_all_with_all():
    world, count = physical_world(), 5000
    floor = world.spawn(Position(0, 50), Collider(1e7, 100))
    world.spawn_many(
        count,
        columns(Position, x=np.arange(count) * 5.0, y=-2 - np.arange(count) % 7),
        Velocity(),
        Moved(),
        Gravity(),
        Collider(radius=2, events=False),
        Body(),
    )
    for _ in range(10):
        world.step()
    with world.query(Position, Body).arrays() as (pos, body):
        assert (pos["y"] == -2).all() and body["grounded"].all()
    assert len(world.resources[Contacts].of(floor)) == count
    tracemalloc.start()
    world.step()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 2000 * count  # One byte for each pair would be 5,000 for each body.
