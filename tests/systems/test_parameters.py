import functools
from dataclasses import dataclass
from typing import Annotated

import pytest

from covey import (
    Commands,
    Dt,
    Entity,
    EntityId,
    Events,
    Lookup,
    MissingComponentError,
    Near,
    Query,
    Res,
    Rng,
    SystemDefinitionError,
    World,
    where,
)
from tests.kinds import OBJECTS, PACKED, both

Health = OBJECTS.Health


@dataclass
class Wind:
    speed: float = 2.0


@both
def test_per_entity_system_gets_its_row(world, k):
    seen = []

    @where(without=[k.Frozen])
    def system(dt: Dt, e: Entity, pos: k.Position, vel: k.Velocity | None, *, id: EntityId):
        seen.append((dt, e, id, pos.x, vel and vel.x))

    still = world.spawn(k.Position(1))
    moving = world.spawn(k.Position(2), k.Velocity(3))
    world.spawn(k.Position(), k.Frozen())
    world.add_system(system)
    world.step(0.5)
    assert seen == [(0.5, still, still.id, 1, None), (0.5, moving, moving.id, 2, 3)]


@both
def test_run_once_system_gets_the_world_resources_queries_and_lookups(world, k):
    thawed = where(without=[k.Frozen])
    warm, cold = world.spawn(k.Health(1)), world.spawn(k.Health(2), k.Frozen())
    wind = world.resources.add(Wind())
    runs = []

    def system(
        w: World,
        res: Res[Wind],
        absent: Res[k.Velocity] | None,
        query: Annotated[Query[k.Health, k.Position | None], thawed],
        lookup: Annotated[Lookup[k.Health], thawed],
    ):
        assert (w, res, absent) == (world, wind, None)
        assert list(query) == [(k.Health(1), None)]
        assert [id in lookup for id in (warm.id, cold.id, 0, 999)] == [True, False, False, False]
        lookup[warm.id].points += 10
        with pytest.raises(MissingComponentError, match="Entity 2 has no Health"):
            lookup[cold.id]
        runs.append(1)

    world.add_system(system)
    world.step()
    assert runs == [1] and warm[k.Health].points == 11


def test_any_callable_is_a_system_and_strings_name_local_classes(world):
    class Local: ...

    class Counter:
        def __call__(self, local: "Local"):
            log.append("call")

        def method(self, local: "Local | None", dt: "Dt"):
            log.append("method")

    def labelled(label, local: Local, mark):
        log.append(label + mark)

    log = []
    world.spawn(Local())
    partial = functools.partial(labelled, "partial", mark="!")
    for system in (Counter(), Counter().method, partial, lambda: log.append("lambda")):
        world.add_system(system)
    world.step()
    assert log == ["call", "method", "partial!", "lambda"]


def unannotated(pos): ...
def unresolvable(pos: "Nowhere"): ...  # noqa: F821
def float_dt(health: Health, dt: float): ...
def int_id(id: int): ...
def union(either: Health | Wind): ...
def resource_as_term(wind: Wind): ...
def resource_in_query(winds: Query[Wind]): ...
def events_in_rows(health: Health, winds: Events[Wind]): ...
def bare_lookup(health: Health, others: Lookup): ...
def bare_res(wind: Res): ...
def near_objects(health: Health, near: Near[OBJECTS.Position]): ...
def near_without_xy(health: Health, near: Near[PACKED.Health]): ...
def starred(*rows: Health): ...
def filtered_term(health: Annotated[Health, where(having=[Wind])]): ...
async def coroutine(health: Health): ...
def generator(health: Health):
    yield


@where(having=[Health])
def narrowed_once(dt: Dt): ...


@where(without=[Health])
def contradictory(health: Health): ...


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (unannotated, "no annotation"),
        (unresolvable, "Nowhere"),
        (float_dt, "write dt: Dt"),
        (int_id, "EntityId"),
        (union, "one class"),
        (resource_as_term, r"Write wind: Res\[Wind\]"),
        (resource_in_query, r"Res\[Wind\]"),
        (events_in_rows, "cannot take Events"),
        (bare_lookup, r"Lookup\[SomeClass\]"),
        (bare_res, "one class"),
        (near_objects, "@packed"),
        (near_without_xy, "no fields x and y"),
        (starred, r"\*args"),
        (filtered_term, "@where"),
        (coroutine, "async"),
        (generator, "generator"),
        (narrowed_once, "runs once"),
        (contradictory, "never run"),
    ],
)
def test_slip_never_makes_a_silent_system(world, system, message):
    world.resources.add(Wind())
    with pytest.raises(SystemDefinitionError, match=message) as caught:
        world.add_system(system)
    assert system.__name__ in str(caught.value) and not world.timings()


def test_resource_added_after_its_system_is_noticed_at_the_first_run(world):
    world.add_system(resource_as_term)
    world.resources.add(Wind())
    with pytest.raises(SystemDefinitionError, match=r"Res\[Wind\]"):
        world.step()
    world.spawn(Wind())
    world.step()


def test_missing_resource_names_the_system(world):
    def blow(wind: Res[Wind]): ...

    world.add_system(blow)
    with pytest.raises(KeyError, match="no Wind resource") as caught:
        world.step()
    assert "blow" in caught.value.__notes__[0]


def draws(seed, despawn=False, extra_system=False):
    world = World(seed=seed)
    log = {}

    def roll(id: EntityId, rng: Rng):
        log.setdefault(id, []).append(rng.random())

    def other(rng: Rng):
        rng.random()

    entities = world.spawn_many(3)
    if despawn:
        entities[0].despawn()
    for system in [other] * extra_system + [roll, roll]:
        world.add_system(system)
    world.step()
    world.step()
    return log


def test_rng_is_fixed_by_seed_system_run_and_entity():
    usual = draws(1)
    assert len({number for numbers in usual.values() for number in numbers}) == 12
    assert usual == draws(1, extra_system=True) != draws(2)
    assert draws(1, despawn=True)[3] == usual[3]


@both
def test_commands_apply_in_order_when_the_system_ends(world, k):
    keeper, victim = world.spawn(k.Position()), world.spawn(k.Health())
    sizes = []
    world.on(k.Velocity, lambda event: sizes.append(len(world)))

    def system(commands: Commands):
        commands.add(keeper.id, k.Health(1))
        commands.disable(keeper.id, k.Health)
        commands.remove(keeper.id, k.Position)
        commands.remove(keeper.id, k.Position)
        commands.enable(keeper.id, k.Position)
        commands.despawn(victim.id)
        commands.add(victim.id, k.Position())
        commands.despawn(0)
        commands.emit(k.Velocity())
        commands.spawn(k.Health(7))
        assert victim.alive and k.Health not in keeper

    world.add_system(system)
    world.step()
    assert sizes == [1] and keeper.components == [k.Health(1)]
    assert list(world.query(k.Health)) == [k.Health(7)]


@both
def test_exception_halfway_drops_commands_and_keeps_writes(world, k):
    def drain(id: EntityId, health: k.Health, commands: Commands):
        commands.despawn(id)
        health.points = 10 // health.points

    entities = [world.spawn(k.Health(n)) for n in (5, 0, 1)]
    world.add_system(drain, name="drain")
    with pytest.raises(ZeroDivisionError) as caught:
        world.step()
    assert caught.value.__notes__ == ['In system "drain", stage "update".']
    assert [entity[k.Health].points for entity in entities] == [2, 0, 1]
    entities[1].disable(k.Health)
    world.step()
    assert list(world.query(Entity)) == [entities[1]]
