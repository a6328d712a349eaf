"""Where records lie leaves no trace: not in ids, orders, handles, checksums, files or failures."""

import random
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from covey import (
    Commands,
    Entity,
    EntityId,
    Lookup,
    Near,
    Res,
    Rng,
    World,
    checksum,
    columns,
    compiled,
    load,
    packed,
    restore,
    save,
    snapshot,
    where,
)
from covey.compiler import compiled_system
from covey.core.storage import regrouping
from covey.core.storage.invariants import broken_rule
from covey.world import internals
from tests.interrupting import at_each_line, check_whole


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Red:
    heat: float = 1.0


@packed
class Blue:
    cold: np.int16 = 1


@packed
class Still:
    pass


@packed
class Total:
    sum: float = 0.0


class Trail(NamedTuple):
    cells: np.ndarray


TYPES = [Position, Red, Blue, Still, Total]


@compiled(parallel=True)
def wander(id: EntityId, pos: Position, red: Red, blue: Blue | None, rng: Rng, out: Commands):
    pos.x += red.heat / (1 if blue is None else blue.cold)
    roll, other = rng.randrange(60), id + rng.randrange(-3, 4)
    if roll < 3:
        out.despawn(other)
    elif roll == 3:
        out.spawn(pos, Red(rng.random()))
    elif roll == 4:
        out.spawn(Position(rng.uniform(0, 30)))
    elif roll < 8:
        out.add(other, Blue(roll))
    elif roll < 10:
        out.add(other, Red(roll))
    elif roll == 10:
        out.remove(other, Blue)
    elif roll == 11:
        out.disable(other, Blue)
    elif roll == 12:
        out.add(other, Still())


@compiled
@where(without=[Still])
def crowd(pos: Position, blue: Blue, near: Near[Position], out: Commands):
    pos.y += 0.01 * len(near.within(pos.x, pos.y, 0.5)) / blue.cold
    if pos.y % 1 < 0.01:
        out.spawn(Position(pos.x, pos.y + 0.5))


@compiled
def in_order(
    id: EntityId,
    pos: Position,
    reds: Annotated[Lookup[Red], where(without=[Still])],
    it: Res[Total],
):
    it.sum = it.sum * 0.5 + pos.x + (reds[id - 1].heat if id - 1 in reds else 0.0)


@compiled
def mark(pos: Position, trail: Res[Trail]):
    trail.cells[int(pos.x) % 4] = pos.y


def mixed(count):
    world, chance = World(seed=4), random.Random(4)
    for _ in range(count):
        kind = chance.choice([(Red(),), (Red(), Blue(2)), (Blue(3),), ()])
        world.spawn(Position(chance.uniform(0, 30), chance.uniform(0, 30)), *kind)
    return world


def regroup(world, by_shape=True):
    regrouping.regroup(internals(world).store, by_shape=by_shape)


def played(meddle):
    world = mixed(1500)
    world.resources.add(Total())
    world.resources.add(Trail(np.zeros(4)))
    for system in (wander, crowd, in_order, mark):
        world.add_system(system)
    sums = []
    for _ in range(8):
        held = {entity: entity[Position] for entity in list(world.query(Entity))[::7]}
        meddle(world)
        world.step()
        assert all(e[Position] == held[e] for e in held if e.alive and meddle is not reload)
        sums.append(checksum(world))
    assert broken_rule(internals(world).store) == ""
    return sums


def reload(world):
    regroup(world)
    restore(world, snapshot(world))


def test_every_layout_gives_the_same_world_plain_compiled_and_threaded(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "0")
    expected = played(lambda world: None)
    assert played(regroup) == expected
    monkeypatch.setenv("COVEY_COMPILE", "1")
    chance = random.Random(1)

    def at_random(world):
        if chance.random() < 0.4:
            regroup(world, by_shape=chance.random() < 0.7)

    def once(world):
        world.time.tick or regroup(world)

    for threads in ("1", "3"):
        monkeypatch.setenv("COVEY_THREADS", threads)
        for meddle in (lambda world: None, regroup, at_random, once, reload):
            assert played(meddle) == expected
        monkeypatch.setattr(compiled_system, "_WORTH_THREADS", 1e-9)
        monkeypatch.setattr(compiled_system, "_CHUNK_SECONDS", 1e-9)
        monkeypatch.setattr(compiled_system, "_WORTH_NOTING", 0)
        monkeypatch.setattr(compiled_system, "_CROWD", 0)
        monkeypatch.setattr("covey.systems.parameters.near_binding._OUTGROWS_CACHE", 0)


@compiled
def divide(pos: Position, blue: Blue, out: Commands):
    pos.x += 1
    out.spawn(Still())
    pos.y /= blue.cold


@pytest.mark.parametrize("native", ["0", "1"])
def test_a_row_that_raises_leaves_what_slot_order_would(native, monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", native)
    world = mixed(900)
    blues = list(world.query(Position, Blue))
    blues[300][1].cold = blues[200][1].cold = 0
    expected = [pos.x + (number <= 200) for number, (pos, _) in enumerate(blues)]
    regroup(world)
    world.add_system(divide)
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert [pos.x for pos, _ in blues] == expected and not len(world.query(Still))


def test_a_grouped_snapshot_runs_in_a_world_with_less_room(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world, other = mixed(900), World()
    internals(world).store.reserve(5000)
    regroup(world)
    restore(other, snapshot(world))
    for each in (world, other):
        each.add_system(heat)
        each.step()
    assert checksum(other) == checksum(world)


def test_arrays_and_files_are_in_slot_order(tmp_path):
    world, other = mixed(900), World()
    with world.query(Entity, Position).arrays() as (ids, positions):
        before = ids.copy(), positions.copy()
    save(world, tmp_path / "by slot")
    regroup(world)
    save(world, tmp_path / "by shape")
    assert (tmp_path / "by slot").read_bytes() == (tmp_path / "by shape").read_bytes()
    with world.query(Entity, Position).arrays() as (ids, positions):
        assert (ids == before[0]).all() and (positions == before[1]).all()
        positions["x"] = ids
    assert all(pos.x == entity.id for entity, pos in world.query(Entity, Position))
    other.spawn(Still(), Blue())  # So that its shapes have other numbers.
    restore(other, snapshot(world))
    for each in (world, other):
        each.query(Red).without(Blue).despawn()
        each.spawn_many(300, columns(Position, x=np.arange(300)), Blue())
        each.spawn(Position(), Red())
    assert checksum(other) == checksum(world)


def pool_bytes(world):
    return sum(pool.data.nbytes for pool in internals(world).store.pools.values())


def test_memory_follows_what_is_alive(tmp_path):
    kinds = [
        packed(type(f"K{n}", (), {"__annotations__": {"v": float}, "v": 0.0})) for n in range(20)
    ]
    world = World()
    for number in range(40_000):
        world.spawn(kinds[number % 20]())
    assert pool_bytes(world) < 2 * 8 * 40_000
    save(world, tmp_path / "save")
    load(other := World(), tmp_path / "save", kinds)
    assert pool_bytes(other) < 2 * 8 * 40_000 and checksum(other) == checksum(world)

    world = World()
    world.spawn_many(300_000, Position(), Still())
    kept = world.spawn_many(100, Position(2.0))
    world.query(Still).despawn()
    world.step()
    assert pool_bytes(world) < 20_000 and all(each[Position].x == 2 for each in kept)


@compiled
def heat(pos: Position, red: Red):
    pos.x += red.heat


def test_a_world_is_grouped_only_while_that_pays():
    world = World()
    for _ in range(1500):
        world.spawn(Position(), Red())
        world.spawn_many(9, Position())
    store = internals(world).store
    world.add_system(heat)
    world.run(60)
    assert store.places is not None
    world.remove_system(heat)
    for _ in range(60):
        with world.query(Position).arrays() as positions:
            positions["y"] += 1
        world.step()
    assert store.places is None


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("act", ["regroup", "move", "spawn"])
def test_an_interrupt_loses_no_record(act):
    def build():
        world = World()
        world.spawn_many(130, Position(1.0), Red())
        bare = world.spawn(Position(2.0))
        if act != "regroup":
            regroup(world)
            internals(world).store.placed_bits(world.query(Position)._selector)
        return world, bare, bare[Position]

    acts = {
        "regroup": lambda it: regroup(it[0]),
        "move": lambda it: it[1].add(Red(5.0)),
        "spawn": lambda it: it[0].spawn(Position(3.0), Blue()),
    }
    done = build()
    outcomes = {checksum(done[0]), acts[act](done) and None, checksum(done[0])}
    for (world, bare, handle), place, _ in at_each_line(build, acts[act], KeyboardInterrupt):
        assert checksum(world) in outcomes and handle.x == 2 and handle is bare[Position], place
        check_whole(world)
