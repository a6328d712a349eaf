"""Systems that run once, and loops over a `Lookup`: the same plain and compiled."""

import random
from typing import Annotated

import pytest

import covey
from covey import (
    Commands,
    CoveyError,
    Dt,
    Entity,
    EntityId,
    Links,
    LiveNear,
    Lookup,
    Near,
    Res,
    Rng,
    World,
    compiled,
    packed,
    relation,
    where,
)
from tests.placing import mend


@packed
class Trader:
    x: float = 0.0
    y: float = 0.0
    coins: int = 0


@packed
class Away: ...


@relation
@packed
class Owes:
    coins: int = 1


@packed
class Market:
    runs: int = 0
    seconds: float = 0.0
    present: int = 0
    trail: int = 0
    crowd: int = 0
    fails: bool = False


Present = Annotated[Lookup[Trader], where(without=[Away])]


@pytest.fixture(params=["plain", "compiled"])
def make(request):
    return (lambda function: function) if request.param == "plain" else compiled


def trail_of(ids):
    trail = 0
    for id in ids:
        trail = (trail * 31 + id) % 1_000_000_007
    return trail


def trade(
    traders: Present,
    market: Res[Market],
    near: Near[Trader],
    live: LiveNear[Trader],
    debts: Links[Owes],
    rng: Rng,
    commands: Commands,
    dt: Dt,
):
    market.runs += 1
    market.seconds += dt
    ids = [id for id, _ in traders]
    market.present, market.trail = len(traders), trail_of(ids)
    for place, (id, trader) in enumerate(traders):
        trader.coins += place
        for _, debt in debts.targets(id):
            trader.coins -= debt.coins
    if not traders:
        commands.spawn(Trader(rng.random(), rng.random()))
        return
    commands.despawn(leaver := rng.choice(ids))
    market.crowd = len(near.around(traders[leaver], 0.3)) * 1000 + near.nearest(0.5, 0.5, 1)
    market.crowd = market.crowd * 1000 + len(live.around(traders[leaver], 0.3))
    commands.add(newcomer := commands.reserve(), Trader(rng.random(), rng.random()))
    commands.link(newcomer, Owes(rng.poisson(4)), rng.choice(ids))
    if market.fails:
        traders[0].coins = 1


def market_for(system):
    world = World(seed=3)
    world.resources.add(Market())
    world.add_system(system, name="trade")
    return world, world.resources[Market]


def test_system_runs_once_in_each_step_even_in_an_empty_world(make):
    world, market = market_for(make(trade))
    world.step(0.25)
    assert (market.runs, market.seconds, market.present, len(world.query(Trader))) == (
        1,
        0.25,
        0,
        1,
    )
    market.fails = True
    with pytest.raises(CoveyError, match="is dead, or never was"):
        world.step(0.25)
    assert (market.runs, market.present, len(world.query(Entity))) == (2, 1, 1)


def played(system):
    (world, market), dice, checksums = market_for(system), random.Random(1), []
    for step in range(24):
        for _ in range(dice.choice([0, 3, 150])):
            world.spawn(*dice.choice([[], [Away()]]), Trader(dice.random(), dice.random()))
        world.spawn_many(dice.choice([0, 200]))
        everyone = list(world.query(Entity).having(Trader))
        for entity in dice.sample(everyone, int(len(everyone) * dice.choice([0, 0.1, 0.9]))):
            entity.despawn() if dice.random() < 0.8 else entity.disable(Trader)
        if step % 4 == 2:
            mend(world)
        ids = [entity.id for entity in world.query(Entity).having(Trader).without(Away)]
        world.step()
        assert (market.present, market.trail) == (len(ids), trail_of(ids))
        checksums.append(covey.checksum(world))
    return checksums


def test_lookup_goes_in_the_order_of_a_query_wherever_the_records_lie():
    assert played(compiled(trade)) == played(trade)


def test_each_row_of_a_parallel_system_may_loop_over_a_lookup(make):
    def pull(id: EntityId, market: Market, traders: Present):
        market.present = sum(trader.coins for _, trader in traders) if traders else -1
        for a, _ in traders:
            for b, _ in traders:
                market.crowd += a < b

    world = World()
    markets = world.spawn_many(200, Market())
    world.add_system(compiled(parallel=True)(pull) if make is compiled else pull)
    world.step()
    assert markets[7][Market].present == -1
    world.spawn_many(5, Trader(coins=3))
    world.step()
    assert {(market.present, market.crowd) for market in world.query(Market)} == {(15, 10)}


def test_plain_loop_over_a_lookup_of_objects_skips_one_despawned_ahead_of_it():
    def thin(world: World, names: Lookup[Names]):
        for id, name in names:
            seen.append((id, name, len(names)))
            second.despawn()

    world, seen = World(), []
    first, second, third = (world.spawn(Names([letter])) for letter in "abc")
    world.add_system(thin)
    world.step()
    assert seen == [(first.id, ["a"], 3), (third.id, ["c"], 2)]


class Names(list): ...
