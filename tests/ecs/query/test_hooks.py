import pytest

from covey import Entity, optional
from tests.kinds import both


def log_hooks(query):
    log = []
    query.on_enter(lambda health, *_: log.append(health.points))
    query.on_exit(lambda health, *_: log.append(-health.points))
    return log


@both
def test_hooks_fire_by_every_route(world, k):
    entity = world.spawn(k.Health(1))
    log = log_hooks(world.query(k.Health).without(k.Frozen))
    routes = [
        (lambda: None, [1]),
        (lambda: entity.add(k.Health(2)), [-1, 2]),
        (lambda: entity.disable(k.Health), [-2]),
        (lambda: entity.add(k.Health(3)), []),
        (lambda: entity.enable(k.Health), [3]),
        (lambda: entity.add(k.Frozen()), [-3]),
        (lambda: entity.disable(k.Frozen), [3]),
        (lambda: entity.add(k.Position()), []),
        (lambda: entity.remove(k.Health), [-3]),
        (lambda: world.spawn(k.Health(4), parent=entity), [4]),
        (entity.despawn, [-4]),
        (lambda: world.spawn_many(20, k.Health(5)), [5] * 20),
        (world.query(k.Health).despawn, [-5] * 20),
    ]
    for change, expected in routes:
        change()
        assert log == expected
        log.clear()


@both
def test_optional_term_fires_no_hook(world, k):
    log = log_hooks(world.query(k.Health, optional(k.Position)))
    entity = world.spawn(k.Health(1))
    entity.add(k.Position())
    entity.remove(k.Position)
    assert log == [1]


@both
def test_exit_hook_reads_the_old_value_and_its_siblings(world, k):
    seen = []
    world.query(Entity, k.Health).on_exit(
        lambda e, health: seen.append((health.points, e[k.Position].x, e.name))
    )
    entity = world.spawn(k.Health(1), k.Position(2), name="a")
    entity.add(k.Health(3))
    entity.despawn()
    assert seen == [(1, 2, "a"), (3, 2, "a")]


@both
def test_hook_that_raises_leaves_the_change_and_other_hooks_complete(world, k):
    query = world.query(k.Health)
    query.on_enter(lambda _: 1 / 0)
    query.on_exit(lambda _: [][0])
    log = log_hooks(query)
    with pytest.raises(ZeroDivisionError):
        world.spawn_many(2, k.Health(1))
    assert len(query) == 2
    with pytest.raises(IndexError):
        query.despawn()
    assert log == [1, 1, -1, -1] and len(world) == 0


@both
def test_exit_hook_may_despawn_its_own_entity(world, k):
    world.query(Entity, k.Health).on_exit(lambda entity, _: entity.despawn())
    log = log_hooks(world.query(k.Health))
    assert world.spawn(k.Health(1)).remove(k.Health) == k.Health(1)
    assert log == [1, -1] and len(world) == 0


@both
def test_cancelled_hook_is_not_called(world, k):
    seen = []
    subscription = world.query(k.Health).on_enter(seen.append)
    world.spawn(k.Health())
    subscription.cancel()
    subscription.cancel()
    world.spawn(k.Health())
    assert len(seen) == 1


def test_hook_may_rescue_a_child_or_attach_one(world):
    parent = world.spawn(name="parent")
    world.spawn(name="first", parent=parent)
    rescued = world.spawn(name="rescued", parent=parent)

    def meddle(entity):
        if entity.name == "first":
            rescued.parent = None
        elif entity.name == "parent":
            world.spawn(name="late", parent=parent)

    world.query(Entity).on_exit(meddle)
    parent.despawn()
    assert list(world.query(Entity)) == [rescued]
