"""Systems that run one after another in machine code do what they do one at a time."""

import io
import random
import signal
import threading
import traceback
from dataclasses import dataclass
from enum import Enum

import pytest

from covey import (
    ChildOf,
    Commands,
    Dt,
    EntityId,
    Links,
    LiveNear,
    Lookup,
    Near,
    Res,
    Rng,
    Time,
    World,
    checksum,
    compiled,
    load,
    packed,
    save,
)
from covey.app import Quit
from covey.batch import collect
from tests.internals import CompiledSystem, compiling, internals
from tests.interrupting import SOURCE, at_each_line, check_whole
from tests.placing import crowded

pytestmark = pytest.mark.skipif(not compiling(), reason="the driver is machine code")


@packed
class Spot:
    x: float = 0.0
    y: float = 0.0


@packed
class Tired:
    pass


@packed
class Tally:
    total: float = 0.0
    fails_at: int = -1
    births: int = 0


@packed
class Purse:
    tally: Tally


class Mode(Enum):
    DAY = 1
    NIGHT = 2


@dataclass
class Bell:
    pass


PACE = 1.0


@compiled
def drift(id: EntityId, spot: Spot, dt: Dt, rng: Rng, time: Res[Time], tally: Res[Tally]):
    if time.tick == tally.fails_at and id & 7 == 3:
        raise ValueError("lost", id)  # here
    spot.x += PACE * rng.random() * dt + time.elapsed * 0.01
    spot.y += time.alpha
    tally.total = tally.total * 0.5 + spot.x


@compiled
def churn(id: EntityId, spot: Spot, rng: Rng, tally: Res[Tally], commands: Commands):
    draw = rng.random()
    if draw < 0.04:
        commands.despawn(id)
    elif draw < 0.08 and tally.births < 300:
        tally.births += 1
        commands.spawn(Spot(tally.total % 9, draw))
    elif draw < 0.12:
        commands.add(id, Tired())
    elif draw < 0.2:
        commands.remove(id, Tired)


@compiled
def raise_young(
    id: EntityId,
    spot: Spot,
    rng: Rng,
    family: Links[ChildOf],
    spots: Lookup[Spot],
    commands: Commands,
):
    if (parent := family.target(id)) in spots:
        spot.y = spots[parent].y + 1
    elif rng.random() < 0.02:
        child = commands.reserve()
        commands.add(child, Spot(spot.x, 0.0))
        commands.link(child, ChildOf(), id)


@compiled
def huddle(spot: Spot, near: Near[Spot]):
    spot.y += len(near.within(spot.x, spot.y, 2.0)) * 0.125


@compiled
def hunt(spot: Spot, near: LiveNear[Spot], rng: Rng, commands: Commands):
    if rng.random() < 0.02 and (prey := near.nearest(spot.x, spot.y, 3.0)):
        commands.despawn(prey)


def audit(tally: Res[Tally]):
    tally.total += 1


def populated(seed=1, **settings):
    world = World(seed, **settings)
    world.resources.add(Tally())
    for number in range(30):
        world.spawn(Spot(number % 6, number // 6))
    return world


def generated(seed):
    """Return a world with a schedule that follows from the seed."""
    draw = random.Random(seed)
    world = populated(seed, max_fixed_steps=draw.choice([None, 2]))
    tally = world.resources[Tally]
    world.states.set(Mode.DAY)
    world.time.scale = draw.choice([1, 1, 0.4, 2.6])
    systems = [drift, churn, *draw.choices([drift, churn, raise_young, huddle, hunt], k=3)]
    for system in draw.sample(systems + [audit] * (draw.random() < 0.4), k=5):
        stage = draw.choice(["input", "fixed", "fixed", "update"])
        when = draw.choice([None] * 5 + [Mode.DAY, {Mode.NIGHT}, lambda w: w.time.tick % 3])
        order = draw.choice([None, "random"]) if system is not audit else None
        world.add_system(system, stage, when=when, order=order)

    def ring(_):
        tally.total += world.time.tick
        world.states.set(Mode.DAY if world.states[Mode] is Mode.NIGHT else Mode.NIGHT)

    def tire(*_):
        tally.total += world.time.tick + world.time.elapsed
        if world.random.random() < 0.1:
            world.emit_after(0.05, Bell())

    world.on(Bell, ring)
    if draw.random() < 0.5:
        world.emit_after(0.21, Bell(), repeat=True)
    if draw.random() < 0.3:
        world.query(Tired).on_enter(tire)
    if draw.random() < 0.3:
        list(world.query(Spot))  # Python's list of rows must follow.
    return crowded(world) if draw.random() < 0.4 else world


@pytest.fixture
def python_runs(monkeypatch):
    """A list that grows whenever Python starts a compiled system."""
    runs, run = [], CompiledSystem.run
    monkeypatch.setattr(CompiledSystem, "run", lambda self, dt: runs.append(run(self, dt)))
    return runs


@pytest.mark.parametrize("seed", range(24))
def test_run_and_steps_and_plain_python_leave_one_world(seed, monkeypatch):
    def checksums(advance):
        world, file = generated(seed), io.BytesIO()
        advance(world, 40)
        halfway = checksum(world)
        save(world, file)
        advance(world, 40)
        check_whole(world)
        resumed = generated(seed)
        load(resumed, io.BytesIO(file.getvalue()), [Spot, Tired, Tally, Mode, Bell])
        advance(resumed, 40)
        assert checksum(resumed) == checksum(world)
        return halfway, checksum(world)

    at_once = checksums(World.run)
    assert checksums(lambda world, count: [world.step() for _ in range(count)]) == at_once
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert checksums(World.run) == at_once


def test_a_long_run_stays_in_machine_code(python_runs, monkeypatch):
    world = populated()
    world.states.set(Mode.DAY)
    world.add_system(drift, "fixed", order="random")
    world.add_system(audit, when=Mode.NIGHT)
    world.add_system(drift, when=Mode.DAY)
    world.run(3)
    python_runs.clear()
    steps, step = [], World._step
    monkeypatch.setattr(World, "_step", lambda *args: steps.append(step(*args)) or steps[-1])
    world.run(500)
    assert not python_runs and len(steps) < 50 and world.time.tick == 503
    assert [seconds > 0 for seconds in world.timings().values()] == [True, False, True]


@pytest.mark.parametrize("system", [huddle, raise_young])
def test_neighbours_and_links_stay_in_machine_code(system, python_runs):
    world = populated()
    world.add_system(system)
    world.run(20)
    assert len(python_runs) < 8


def test_commands_that_come_seldom_are_applied():
    @compiled
    def seldom(time: Res[Time], commands: Commands):
        if time.tick % 4 == 0:
            commands.spawn(Spot())

    world = World()
    world.add_system(seldom)
    for tick in range(1, 30):
        world.step()
        assert len(world) == tick // 4


def test_commands_stay_in_machine_code(python_runs):
    world = populated()
    world.add_system(churn)
    world.add_system(hunt, order="random")
    world.run(30)
    assert len(python_runs) < 15


def test_an_exception_has_the_users_line_and_leaves_what_plain_python_leaves(monkeypatch):
    def failure():
        world = populated()
        world.add_system(churn, "input")
        world.add_system(drift, "fixed")
        world.resources[Tally].fails_at = 9
        with pytest.raises(ValueError, match="lost") as caught:
            world.run(50)
        check_whole(world)
        line = traceback.extract_tb(caught.value.__traceback__)[-1].line
        return caught.value.args, caught.value.__notes__, line, world.time.tick, checksum(world)

    found = failure()
    assert found[1] == ['In system "drift", stage "fixed".'] and found[2].endswith("# here")
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert failure() == found


def test_what_python_changes_between_two_systems_is_seen(monkeypatch):
    def played():
        world = populated()
        monkeypatch.setitem(globals(), "PACE", 1.0)

        def meddle(_):
            globals()["PACE"] += 1
            if world.time.tick % 2:
                world.resources.add(Tally(world.time.tick))
            if world.time.tick > 12 and "drift#2" in world.timings():
                world.remove_system("drift#2")

        world.query(Tired).on_enter(meddle)
        for system in drift, churn, drift, churn:
            world.add_system(system)
        world.run(20)
        return checksum(world)

    found = played()
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert played() == found


SHARED = Tally()


def test_a_resource_is_seen_by_its_other_names(monkeypatch):
    @compiled
    def by_global(spot: Spot):
        spot.y = SHARED.total

    @compiled
    def by_holder(spot: Spot, purse: Res[Purse]):
        spot.y = purse.tally.total

    purse = Purse(Tally())
    for reader, tally in (by_global, SHARED), (by_holder, purse.tally):
        world = populated()
        world.resources.add(tally)
        world.resources.add(purse)
        world.add_system(drift)
        world.add_system(reader)
        world.run(9)
        assert {spot.y for spot in world.query(Spot)} == {tally.total}


def test_timers_reports_and_quit_come_in_their_steps():
    world = populated()
    world.add_system(drift, "fixed")
    world.emit_after(100 * world.time.fixed_dt, Quit())
    world.run(1000)
    assert world.time.tick == 100
    reports = collect(world, lambda world: {}, every=7)
    world.run(20)
    assert [tick for tick, _ in reports.rows] == [105, 112, 119]


@pytest.mark.parametrize("scale", [0, 1])
def test_ctrl_c_ends_an_endless_run(scale):
    world = populated()
    world.add_system(drift, "fixed")
    world.run(3)
    world.time.scale = scale
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        world.run(2**62)
    check_whole(world)


def test_an_interrupt_at_any_line_leaves_the_clock_and_resources_true():
    @compiled
    def count(time: Res[Time], tally: Res[Tally]):
        tally.total = time.elapsed

    def build():
        world = populated()
        world.add_system(count, "input")
        world.add_system(churn, "fixed")
        world.run(4)
        return world

    only = f"{SOURCE}/systems/driver.py", f"{SOURCE}/systems/native_clock.py"
    for world, line, raised in at_each_line(build, lambda w: w.run(5), KeyboardInterrupt, only):
        check_whole(world)
        behind = world.time.elapsed - world.resources[Tally].total
        assert raised and -1e-9 < behind < 1.5 * internals(world).clock.fixed_dt, line
