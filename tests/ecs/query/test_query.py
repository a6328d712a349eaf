import os
import subprocess
import sys

import numpy as np
import pytest

from covey import CoveyError, Entity, World, columns, optional
from tests import nested
from tests.kinds import OBJECTS, PACKED, both


def points(world, k):
    return [health.points for health in world.query(k.Health)]


@both
def test_filters_and_optional_terms(world, k):
    still = world.spawn(k.Position(1))
    moving = world.spawn(k.Position(2), k.Velocity(3))
    frozen = world.spawn(k.Position(4), k.Frozen())
    query = world.query(Entity, optional(k.Velocity)).having(k.Position)
    assert list(query.without(k.Frozen)) == [(still, None), (moving, k.Velocity(3))]
    assert [e for e, _ in query.any_of(k.Frozen, k.Velocity)] == [moving, frozen]
    assert not query.any_of(k.Frozen, k.Health).any_of(k.Velocity)
    assert query is world.query(Entity, optional(k.Velocity)).having(k.Position)


@both
def test_single_and_first(world, k):
    query = world.query(k.Health)
    assert query.first() is None
    world.spawn(k.Health(1))
    assert query.single() == k.Health(1)
    world.spawn(k.Health(2))
    with pytest.raises(ValueError, match=r"query\(Health\) has 2 rows"):
        query.single()
    assert query.first() == k.Health(1)


@both
def test_loop_skips_an_entity_despawned_ahead_of_it(world, k):
    entities = [world.spawn(k.Health(n)) for n in range(4)]
    seen = []
    for health in world.query(k.Health):
        seen.append(health.points)
        if entities[2].despawn():
            world.spawn(k.Health(99))  # It takes the slot that was just freed.
            assert points(world, k) == [0, 1, 99, 3]
    assert seen == [0, 1, 3]


@both
def test_loop_sees_a_replacement_in_the_rows_place(world, k):
    entities = [world.spawn(k.Health(n)) for n in range(3)]
    seen = []
    for health in world.query(k.Health):
        seen.append(health.points)
        entities[1].add(k.Health(50))
    assert seen == [0, 50, 2]


@both
def test_loop_that_spawns_ends(world, k):
    world.spawn_many(2000, k.Health())
    for _ in zip(world.query(k.Health), range(2), strict=False):
        world.spawn_many(3000, k.Health())
    visits = sum(1 for _ in world.query(k.Health) if world.spawn(k.Health()))
    assert visits == 8000 and len(points(world, k)) == 16_000


@both
def test_many_rows_arriving_between_others_keep_slot_order(world, k):
    entities = list(world.spawn_many(1000))
    for start in (0, 2, 1):
        for n in range(start, 1000, 3):
            entities[n].add(k.Health(n))
        assert points(world, k) == sorted(points(world, k))
    assert points(world, k) == list(range(1000))


def test_loop_over_a_large_packed_query_keeps_the_same_rules(world):
    entities = world.spawn_many(140_000, columns(PACKED.Health, points=np.arange(140_000)))
    total = 0
    for health in world.query(PACKED.Health):
        if health.points == 0:
            entities[-1].despawn()
            world.spawn(PACKED.Health(10**9))
        total += health.points
    assert total == sum(range(139_999))


@both
def test_order_does_not_depend_on_when_the_query_was_made(k):
    def history(watched):
        world = World(seed=3)
        entities = []
        for n in range(400):
            entities.append(world.spawn(*[k.Health(n)] * (n % 2)))
            other = world.random.choice(entities)
            if other.alive:
                other.despawn() if n % 3 else other.add(k.Health(-n))
            if watched:
                points(world, k)
        return points(world, k)

    assert history(True) == history(False)


ORDER = """
from covey import Entity, World
world = World(seed=1)
kinds = [type(name, (), {}) for name in "ABCDEFG"]
for n in range(300):
    parent = world.query(Entity).having(kinds[n % 7]).first()
    world.spawn(*(k() for k in world.random.sample(kinds, 3)), name=str(n), parent=parent)
    if n % 40 == 0:
        world.query(kinds[0], kinds[1]).despawn()
print([(e.id, e.name, repr(e)) for e in world.query(Entity).any_of(*kinds[2:5])])
"""


def test_order_is_the_same_under_different_hash_seeds():
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", ORDER], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2", "3")
    }
    assert len(outputs) == 1 and len(outputs.pop()) > 100


@both
@pytest.mark.parametrize("count", [3, 100])
def test_query_despawn_takes_descendants_and_counts_rows(world, k, count):
    doomed = world.spawn_many(count, k.Health())
    child = world.spawn(k.Position(), parent=doomed[1])
    spared = world.spawn(k.Health(), k.Frozen())
    assert world.query(k.Health).without(k.Frozen).despawn() == count
    assert list(world.query(Entity)) == [spared] and not child.alive


@pytest.mark.parametrize("scattered", [False, True])
def test_array_writes_are_kept_even_on_an_exception(world, scattered):
    entities = world.spawn_many(200, PACKED.Position(1, 1), PACKED.Velocity(2, 3))
    if scattered:
        entities[70].disable(PACKED.Velocity)
    query = world.query(Entity, PACKED.Position, PACKED.Velocity)
    with pytest.raises(ZeroDivisionError), query.arrays() as (ids, pos, vel):
        assert pos.flags.owndata == scattered
        pos["x"] += vel["x"] * ids
        raise ZeroDivisionError
    assert [p.x for _, p, _ in query] == [1 + 2 * entity.id for entity, _, _ in query]
    assert (entities[70][PACKED.Position].x == 1) == scattered
    with pytest.raises(ValueError, match="read-only"):
        pos["x"] = 0


@pytest.mark.parametrize("scattered", [False, True])
@pytest.mark.parametrize("held", [False, True], ids=["fetched", "held"])
def test_handles_and_arrays_see_each_others_writes(world, scattered, held):
    first = world.spawn(PACKED.Health(10), PACKED.Frozen(), nested.Body())
    other = world.spawn(PACKED.Health(3), nested.Body()) if scattered else None
    last = world.spawn(PACKED.Health(20), PACKED.Frozen(), nested.Body())
    early = first[PACKED.Health] if held else None
    with world.query(PACKED.Health, nested.Body).having(PACKED.Frozen).arrays() as (health, bodies):
        health["points"] += 1
        (early or first[PACKED.Health]).points *= 2
        last[nested.Body].velocity.y = 7
        assert health["points"].tolist() == [22, 21] and bodies["velocity"]["y"][1] == 7
        health["points"] += 1
        assert last[PACKED.Health].points == 22
        if other:
            other[PACKED.Health].points += 1
    assert [h.points for h in world.query(PACKED.Health)] == [23, *[4] * scattered, 22]
    assert last[nested.Body].velocity.y == 7


def test_arrays_of_no_rows_and_of_tags(world):
    with world.query(PACKED.Position).arrays() as pos:
        assert len(pos) == 0
    world.spawn_many(3, PACKED.Frozen())
    with world.query(PACKED.Frozen).arrays() as tags:
        assert len(tags) == 3


@both
def test_structural_changes_raise_inside_arrays(world, k):
    world.spawn(k.Health(), k.Frozen()).despawn()
    entity = world.spawn(k.Health(), k.Frozen())
    entity.add(k.Health())
    changes = [
        lambda: world.spawn(k.Health(), k.Frozen()),
        lambda: world.spawn_many(2),
        lambda: entity.add(k.Health()),
        lambda: entity.remove(k.Health),
        lambda: entity.disable(k.Health),
        world.query(k.Health).despawn,
        entity.despawn,
        entity.die,
        world.step,
    ]
    with world.query(PACKED.Position).arrays():
        for change in changes:
            with pytest.raises(RuntimeError, match=r"inside query\(Position\).arrays\(\)"):
                change()
    assert len(world) == 1 and entity.despawn()


def test_arrays_refuses_what_it_cannot_lend(world):
    world.spawn(PACKED.Position())
    for term, message in [(OBJECTS.Health, "@packed"), (optional(PACKED.Health), "optional")]:
        with pytest.raises(CoveyError, match=message), world.query(term).arrays():
            pass
    query = world.query(PACKED.Position)
    with query.arrays():
        with query.having(PACKED.Frozen).arrays() as disjoint:
            assert len(disjoint) == 0
        with pytest.raises(RuntimeError, match="overlaps"), query.arrays():
            pass


@both
def test_first_follows_rows_that_leave_and_return_at_the_front(world, k):
    entities = list(world.spawn_many(100, k.Health()))
    query = world.query(Entity).having(k.Health)
    order = list(query)
    for place, entity in enumerate(order):
        assert query.first() == entity
        assert list(query) == order[place:]
        entity.disable(k.Health)
        if place % 7 == 3:
            for back in (order[place], order[place // 2], order[0]):
                back.enable(k.Health)
                assert query.first() == back
                back.disable(k.Health)
    assert query.first() is None
    entities[50].enable(k.Health)
    assert list(query) == [entities[50]]
