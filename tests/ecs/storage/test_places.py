"""Rows go as they lie, and where they lie follows from the world's changes and steps alone."""

import io
import random
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from covey import (
    Commands,
    Entity,
    EntityId,
    FormatError,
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
from tests.internals import compiled_system, homes, internals, mending
from tests.interrupting import at_each_line, check_whole
from tests.placing import crowded, mend, place_of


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
    world, chance = crowded(World(seed=4)), random.Random(4)
    for _ in range(count):
        kind = chance.choice([(Red(),), (Red(), Blue(2)), (Blue(3),), ()])
        world.spawn(Position(chance.uniform(0, 30), chance.uniform(0, 30)), *kind)
    return world


def playing(world):
    world.resources.add(Total())
    world.resources.add(Trail(np.zeros(4)))
    for system in (wander, crowd, in_order, mark, cool):
        world.add_system(system)
    return world


@compiled
@where(changed=[Blue])
def cool(blue: Blue, it: Res[Total]):
    it.sum = it.sum * 0.75 + blue.cold


def played(meddle):
    world, sums = playing(mixed(1500)), []
    for step in range(12):
        held = {entity: entity[Position] for entity in list(world.query(Entity))[::7]}
        if step == 3:
            world.query(Position).without(Red, Blue).despawn()
        mend(world, 0 if step < 2 else 3)
        if not internals(world).store.homes.cursor:  # That sweep has just ended.
            mend(world, 1)
        assert internals(world).store.homes.cursor
        world, before = meddle(world) or world, world
        world.step()
        assert world is not before or all(e[Position] == held[e] for e in held if e.alive)
        sums.append(checksum(world))
    check_whole(world, [(Red,), (Position, Blue)])
    return sums


def other_world():
    world = playing(crowded(World()))
    world.spawn(Still(), Blue())  # So that its shapes and homes have other numbers.
    return world


def restored(world):
    restore(other := other_world(), snapshot(world))
    return other


def loaded(world):
    save(world, file := io.BytesIO())
    load(other := other_world(), io.BytesIO(file.getvalue()), [*TYPES, Trail])
    return other


def watched(world):
    world.query(Red).on_exit(lambda red: None)
    list(world.query(Entity, Blue))


def test_the_middle_of_a_mending_has_one_future_plain_compiled_threaded_or_loaded(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "0")
    expected = played(lambda world: None)
    monkeypatch.setenv("COVEY_COMPILE", "1")
    for threads in ("1", "3"):
        monkeypatch.setenv("COVEY_THREADS", threads)
        for meddle in (lambda world: None, restored, loaded, watched):
            assert played(meddle) == expected
        monkeypatch.setattr(compiled_system, "_WORTH_THREADS", 1e-9)
        monkeypatch.setattr(compiled_system, "_CHUNK_SECONDS", 1e-9)
        monkeypatch.setattr(compiled_system, "_CROWD", 0)


@compiled
def divide(pos: Position, blue: Blue, out: Commands):
    pos.x += 1
    out.spawn(Still())
    pos.y /= blue.cold


@pytest.mark.parametrize("native", ["0", "1"])
def test_a_row_that_raises_leaves_those_before_done_and_those_after_untouched(native, monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", native)
    world = mixed(900)
    blues = list(world.query(Position, Blue))
    blues[300][1].cold = blues[200][1].cold = 0
    expected = [pos.x + (number <= 200) for number, (pos, _) in enumerate(blues)]
    world.add_system(divide)
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert [pos.x for pos, _ in blues] == expected and not len(world.query(Still))


def test_a_snapshot_with_homes_runs_in_a_world_with_less_room(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world, other = mixed(900), World()
    internals(world).store.reserve(5000)
    other.spawn_many(3, Red())
    restore(other, snapshot(world))
    for each in (world, other):
        each.add_system(heat)
        each.step()
    assert checksum(other) == checksum(world)


@pytest.mark.parametrize("count", [900, 30_000])
def test_every_way_to_the_rows_goes_by_place(count):
    world = mixed(count)
    for entity in list(world.query(Entity))[count // 2 :: 300]:
        entity.despawn()
    entities = list(world.query(Entity).having(Position))
    expected = [entity.id for entity in sorted(entities, key=place_of)]
    assert [entity.id for entity in entities] == expected != sorted(expected)
    with world.query(Entity, Position).arrays() as (ids, positions):
        assert ids.tolist() == expected
        positions["x"] = ids
    assert [pos.x for pos in world.query(Position)] == expected


def test_snapshots_that_share_their_places_each_restore_their_own_world():
    world, taken = mixed(900), []
    changes = (
        lambda: None,
        lambda: world.query(Blue).despawn(),
        lambda: mend(world),
        lambda: world.spawn(Red()),
    )
    for change in changes * 2:
        change()
        taken.append((snapshot(world), checksum(world)))
    for kept, expected in [*taken[::-1], *taken, *taken[::3]]:
        restore(world, kept)
        assert checksum(world) == expected
        check_whole(world, [(Red,)])


def test_a_small_world_and_one_of_objects_alone_go_by_slot():
    small, objects, kinds = World(), World(), [type(name, (), {}) for name in "AB"]
    for number in range(8191):
        small.spawn((Red, Blue)[number % 2]())
    for number in range(10_000):
        objects.spawn(kinds[number % 2]())
    for world in (small, objects):
        world.run(120)
        assert [entity.id for entity in world.query(Entity)] == list(range(1, len(world) + 1))


def test_places_count_in_the_checksum_unless_each_is_its_slot():
    def filled(world, *kinds):
        for kind in kinds * 100:
            world.spawn(kind())
        return checksum(world)

    assert filled(crowded(World()), Red) == filled(World(), Red)
    assert filled(crowded(World()), Red, Blue) != filled(World(), Red, Blue)


def test_a_tag_or_a_switch_moves_nothing():
    world = World()
    everyone = world.spawn_many(20_000, Position(), Red())
    for entity in everyone[::2]:
        entity.add(Still())
        entity.disable(Red)
    world.run(120)
    assert list(map(place_of, everyone)) == everyone.ids.tolist()


@pytest.mark.parametrize("cause", ["despawn", "add"])
def test_disorder_is_mended_within_100_steps_and_a_bounded_share_in_each(cause):
    world, chance = World(), np.random.default_rng(1)
    everyone = world.spawn_many(120_000, columns(Position, x=np.arange(1, 120_001)))
    for entity, draw in zip(everyone, chance.integers(0, 10, 120_000).tolist(), strict=True):
        if cause == "add":
            entity.add(Red() if draw % 2 else Blue())
        elif draw:
            entity.despawn()
    store = internals(world).store
    living = store.living(everyone.ids)
    for _ in range(100):
        before = store.place_of[everyone.ids[living]]
        world.step()
        moved = np.count_nonzero(before != store.place_of[everyone.ids[living]])
        assert moved <= max(len(world) // 80, 1024) + 64
    assert not store.homes.cursor
    for cls in (Red, Blue) if cause == "add" else (Position,):
        bits = store.bits(world.query(cls)._selector)
        assert len(bits.words()) <= bits.count // 64 + 3
    with world.query(Entity, Position).arrays() as (ids, positions):
        assert len(ids) == living.sum() and (positions["x"] == ids).all()


def test_kinds_spawned_in_turn_come_to_lie_in_few_runs_and_share_no_block():
    world = World()
    for number in range(8200):
        world.spawn((Red, Blue)[number % 2]())
    for kind in (Red, Blue) * 150:
        world.spawn_many(1000, kind())
    world.run(100)
    store = internals(world).store
    red, blue = (store.bits(world.query(kind)._selector).words() for kind in (Red, Blue))
    assert np.intersect1d(red, blue).tolist() == [0]
    assert np.count_nonzero(np.diff(red) > 1) <= len(red) ** 0.5 + 2


@pytest.mark.parametrize("most_kept", [3, 10_000], ids=["streamed", "kept"])
def test_a_loop_around_steps_that_mend_visits_each_row_once(most_kept, monkeypatch):
    monkeypatch.setattr("covey.ecs.query.rows.MOST_KEPT", most_kept)
    world = mixed(6000)
    everyone, visited = list(world.query(Entity).having(Position)), []
    for entity in everyone[::3]:
        entity.despawn()
    for entity, _ in world.query(Entity, Position):
        assert entity.alive
        visited.append(entity)
        if len(visited) % 100 == 1:
            mend(world, 5)
            everyone[-len(visited) // 10].despawn()
            world.spawn(Position())
    assert {e for e in everyone if e.alive} <= (seen := set(visited))
    assert visited == [entity for entity in everyone if entity in seen]


def test_kinds_that_come_and_go_leak_no_places_also_with_no_step():
    world = mixed(300)
    kinds = [packed(type(f"Tag{n}", (), {})) for n in range(30)]
    for kind in kinds * 3:
        world.spawn_many(5000, kind(), Red())
        world.query(kind).despawn()
    assert len(internals(world).store.slot_of) < 4 * 5300 and pool_bytes(world) < 200_000


def test_a_world_of_unique_entities_shares_its_blocks():
    world, tags = crowded(World()), [packed(type(f"Tag{n}", (), {})) for n in range(11)]
    for number in range(2048):
        world.spawn(Red(number), *(tag() for n, tag in enumerate(tags) if number >> n & 1))
    mend(world)
    assert len(internals(world).store.slot_of) < 100 * homes.MOST
    assert sorted(red.heat for red in world.query(Red)) == list(range(2048))


@pytest.mark.parametrize("damage", ["shared", "beyond", "homeless"])
def test_a_file_whose_places_make_no_sense_is_refused(damage):
    world = mixed(300)
    store = internals(world).store
    if damage == "homeless":
        store.homes.home_of[1] = homes.NONE
    else:
        store.place_of[200] = store.place_of[201] if damage == "shared" else 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("covey.persist.saves.broken_rule", lambda store: "")
        save(world, file := io.BytesIO())
    with pytest.raises(FormatError, match=r"place|block"):
        load(World(), io.BytesIO(file.getvalue()), TYPES)


def pool_bytes(world):
    return sum(pool.data.nbytes for pool in internals(world).store.pools.values())


def test_memory_follows_what_is_alive(tmp_path):
    kinds = [
        packed(type(f"K{n}", (), {"__annotations__": {"v": float}, "v": 0.0})) for n in range(20)
    ]
    world = World()
    for number in range(40_000):
        world.spawn(kinds[number % 20]())
    world.run(100)
    assert pool_bytes(world) < 2 * 8 * 40_000
    save(world, tmp_path / "save")
    load(other := World(), tmp_path / "save", kinds)
    assert pool_bytes(other) < 2 * 8 * 40_000 and checksum(other) == checksum(world)

    world = World()
    world.spawn_many(300_000, Position(), Still())
    kept = world.spawn_many(100, Position(2.0))
    world.query(Still).despawn()
    world.run(40)
    assert pool_bytes(world) < 20_000 and all(each[Position].x == 2 for each in kept)


@compiled
def heat(pos: Position, red: Red):
    pos.x += red.heat


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("act", ["mend", "spawn", "spawn_many", "despawn", "despawn_all"])
def test_an_interrupt_loses_no_record_and_no_place(act):
    def build():
        world = crowded(World())
        crowd = world.spawn_many(150, Position(1.0))
        stray = crowd[100]
        stray.add(Position(2.0), Red())
        world.spawn(Position(), Still())
        for entity in crowd[70:90]:
            entity.add(Still())
        mend(world, 0)
        check_whole(world, [(Position,), (Red,)])
        return world, stray, stray[Position]

    acts = {
        "mend": lambda it: mending.mend(internals(it[0]).store),
        "spawn": lambda it: it[0].spawn(Position(3.0), Blue()),
        "spawn_many": lambda it: it[0].spawn_many(70, Blue()),
        "despawn": lambda it: it[0].entity(5).despawn(),
        "despawn_all": lambda it: it[0].query(Still).despawn(),
    }
    done = build()
    before = checksum(done[0])
    acts[act](done)
    assert (after := checksum(done[0])) != before
    for (world, stray, handle), line, _ in at_each_line(build, acts[act], KeyboardInterrupt):
        assert checksum(world) in (before, after), line
        assert handle.x == 2 and handle is stray[Position], line
        check_whole(world, [(Position,), (Red,)])
