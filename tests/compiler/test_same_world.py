"""Systems with every kind of parameter leave one world, however they are run."""

import multiprocessing
import threading
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from covey import (
    Commands,
    Dt,
    Entity,
    EntityId,
    Events,
    Lookup,
    Res,
    Rng,
    World,
    columns,
    compiled,
    packed,
    where,
)
from tests.internals import compiled_system, threads
from tests.platforms import needs_posix


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Hunter:
    prey: EntityId = 0
    energy: float = 5.0


@packed
class Shield:
    strength: np.int16 = 3


@packed
class Stunned:
    pass


@packed
class Bite:
    victim: EntityId
    depth: float = 1.0


@packed
class Weather:
    wind: float = 0.5


class Terrain(NamedTuple):
    cost: np.ndarray
    scale: float


def effort(terrain, x):
    return terrain.cost[int(abs(x)) % len(terrain.cost)] * terrain.scale


@compiled(parallel=True)
def hunt(
    id: EntityId,
    hunter: Hunter,
    shield: Shield | None,
    places: Annotated[Lookup[Position], where(without=[Stunned])],
    terrain: Res[Terrain],
    weather: Res[Weather],
    rng: Rng,
    commands: Commands,
    dt: Dt,
):
    prey = hunter.prey
    if prey in places:
        hunter.energy += effort(terrain, places[prey].x) * dt + rng.gauss(0.0, weather.wind)
        commands.emit(Bite(prey, depth=hunter.energy))
    else:
        hunter.prey = id + rng.randrange(-3, 4)
    for _ in range(3):
        roll = rng.randrange(40)
        if roll == 0:
            commands.despawn(prey)
        elif roll == 1:
            commands.spawn(Position(rng.uniform(0, 9)), Hunter(prey=id))
        elif roll == 2:
            commands.spawn(hunter, Stunned(), Position())
        elif roll == 3:
            commands.add(prey, Stunned())
        elif roll == 4:
            commands.remove(prey, Stunned)
        elif roll < 12:
            commands.add(prey, Shield(roll if shield is None else shield.strength + 1))
        elif roll < 16:
            commands.remove(prey, Shield)
        elif roll < 24:
            commands.disable(prey, Shield)
        elif roll < 28:
            commands.enable(prey, Shield)


def hunting_world(count):
    random = np.random.default_rng(1)
    world = World(seed=9)
    # Few prey for many hunters, so that commands pile up on one entity; some ids are yet to come.
    prey = random.integers(0, count // 3, count) * 4
    world.spawn_many(
        count, columns(Position, x=random.normal(0, 9, count)), columns(Hunter, prey=prey)
    )
    world.resources.add(Terrain(random.random(16), 2.0))
    world.resources.add(Weather())
    world.add_system(hunt)
    return world


def described(world):
    return [
        (entity.id, [(repr(c), entity.is_enabled(c.__class__)) for c in entity.components])
        for entity in world.query(Entity)
    ]


def played(count=4000, watch=None):
    world, log = hunting_world(count), []

    def listen(bites: Events[Bite]):
        log.extend(bites)

    world.add_system(listen)
    if watch:
        watch(world, log)
    for _ in range(4):
        world.step()
    return described(world), log


@pytest.fixture
def spreads(monkeypatch):
    """Makes every parallel run use threads, and lists how many chunks each had."""
    found, spread = [], threads.spread
    monkeypatch.setattr(compiled_system, "_WORTH_THREADS", 1e-9)
    monkeypatch.setattr(compiled_system, "_CHUNK_SECONDS", 1e-15)
    monkeypatch.setattr(threads, "spread", lambda *args: (found.append(args[1]), spread(*args)))
    return found


def hook_on_shields(world, log):
    world.query(Entity, Shield).on_exit(lambda e, shield: log.append((e.id, len(world))))


def hook_on_spawns(world, log):
    world.query(Entity, Hunter).on_enter(lambda e, hunter: log.append((e.id, len(world))))


def handler_that_despawns(world, log):
    def bitten(bite):
        log.append(len(world))
        if bite.depth > 6 and bite.victim in [e.id for e in family]:
            family[0].despawn()

    family = [world.entity(id) for id in range(4, 200, 4)]
    for child in family[1:]:
        child.parent = family[0]
    world.on(Bite, bitten)


def hierarchy(world, log):
    for id in range(4, 800, 4):
        world.entity(id + 1).parent = world.entity(id)


@pytest.mark.parametrize(
    "watch", [None, hierarchy, hook_on_shields, hook_on_spawns, handler_that_despawns]
)
def test_python_one_thread_and_many_agree(watch, monkeypatch, spreads):
    count = 4000 if watch is None else 1200
    monkeypatch.setenv("COVEY_COMPILE", "0")
    expected = played(count, watch)
    monkeypatch.setenv("COVEY_COMPILE", "1")
    for number in "125":
        monkeypatch.setenv("COVEY_THREADS", number)
        assert played(count, watch) == expected
    assert len(spreads) == 8
    assert min(spreads) > 8


def test_commands_that_no_hook_needs_are_not_applied_one_by_one(monkeypatch):
    @compiled
    def renew(id: EntityId, pos: Position, commands: Commands):
        commands.add(id, Shield())
        commands.despawn(id)
        commands.spawn(Position(pos.x + 1))

    world = World()
    world.spawn_many(500, Position())
    world.add_system(renew)
    for verb in ("spawn", "despawn", "add"):
        monkeypatch.setattr(Commands, verb, None)
    world.step()
    assert [pos.x for pos in world.query(Position)] == [1.0] * 500


@compiled(parallel=True)
def breed_or_fail(id: EntityId, pos: Position, commands: Commands):
    commands.spawn(Shield())
    if pos.y:
        raise ValueError("row", id)


def test_the_first_failing_row_is_raised_and_no_command_is_applied(monkeypatch, spreads):
    monkeypatch.setenv("COVEY_THREADS", "4")
    world = World()
    entities = world.spawn_many(20_000, Position())
    world.add_system(breed_or_fail)
    for at in (19_000, 9_000):
        entities[at][Position].y = 1.0
    with pytest.raises(ValueError, match="row") as caught:
        world.step()
    assert caught.value.args == ("row", entities[9_000].id)
    assert (len(world), len(spreads)) == (20_000, 1)
    for at in (19_000, 9_000):
        entities[at].despawn()
    world.step()
    assert len(world) == 2 * 19_998


def test_chunks_really_run_on_several_threads():
    meeting = threading.Barrier(3, timeout=30)
    seen = set()
    threads.spread(lambda chunk: (meeting.wait(), seen.add(threading.get_ident())), 3, 3)
    assert len(seen) == 3


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork(monkeypatch, spreads):
    monkeypatch.setenv("COVEY_THREADS", "3")
    expected = played(1200)

    def child():
        test_chunks_really_run_on_several_threads()
        assert played(1200) == expected

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_die_from_compiled_code_is_gentle(either_way):
    from covey import Die

    @compiled
    def starve(id: EntityId, hunter: Hunter, commands: Commands):
        commands.add(id, Shield(7))
        if hunter.energy < 0:
            commands.die(id)
            commands.add(id, Shield(8))

    world, deaths = World(), []
    entities = world.spawn_many(300, Hunter())
    entities[150][Hunter].energy = -1.0
    world.on(
        Die, lambda die: deaths.append((die.entity[Shield].strength, len(world.query(Shield))))
    )
    world.add_system(starve)
    world.step()
    assert deaths == [(7, 151)]
    assert len(world) == 299
