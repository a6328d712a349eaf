import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import pytest

from covey import CoveyError, Events, Timer, World, checksum, restore, save, snapshot
from covey.persist import record, replay
from tests.internals import internals
from tests.interrupting import at_each_line, check_whole
from tests.persist.conftest import again, path  # noqa: F401


@dataclass
class Ring:
    label: object = None


@dataclass
class Fuse:
    timer: Timer


def heard(world):
    """Each label, with the number from 1 of the fixed step in which it came."""
    log = []
    world.on(Ring, lambda ring: log.append((world.time.tick + 1, ring.label)))
    return log


def test_a_timer_fires_before_the_systems_of_its_fixed_step(world):
    log = []

    def read(rings: Events[Ring]):
        log.extend(world.time.tick + 1 for _ in rings)

    world.add_system(read, stage="fixed")
    timer = world.emit_after(1, Ring())
    world.run(30)
    assert timer.remaining == pytest.approx(0.5) and "Ring in 0.5 s" in repr(timer)
    world.time.scale = 0
    world.run(100)
    world.time.scale = 1
    world.run(100)
    assert log == [60] and timer.remaining == 0


@pytest.mark.parametrize("period", ["1/10", "7/100", "1/60", "1/150", "3/10"])
def test_a_repeating_timer_does_not_drift(world, period):
    log, exact = heard(world), Fraction(period)
    world.emit_after(float(exact), Ring(), repeat=True)
    for _ in range(1500):
        world.step(4 / 60)
    assert [at for at, _ in log] == [
        math.ceil(60 * exact * n) for n in range(1, int(100 / exact) + 1)
    ]


def test_a_delay_is_as_long_from_any_stage(world):
    log = heard(world)
    world.on(Ring, lambda ring: ring.label == "input" and world.emit_after(0, Ring("next")))

    def start(stage):
        world.emit_after(2 / 60, Ring(stage))
        world.remove_system(stage)

    for stage in ("input", "fixed", "update"):
        world.add_system(partial(start, stage=stage), stage=stage, name=stage)
    world.run(5)
    assert log == [(2, "input"), (3, "fixed"), (3, "update"), (3, "next")]


def test_ties_keep_the_order_made_and_a_handler_may_cancel_or_raise(world):
    log = heard(world)
    timers = [world.emit_after(0.1 - n / 1000, Ring(n)) for n in range(4)]
    world.on(Ring, lambda ring: (timers[2].cancel(), 1 / ring.label))
    with pytest.raises(ZeroDivisionError):
        world.run(10)
    world.run(10)
    assert log == [(6, 0), (6, 1), (6, 3)]


@pytest.mark.parametrize("count", [1, 40])
def test_an_entitys_timers_are_emitted_on_it_and_end_with_it(world, count):
    entities, log = world.spawn_many(count, Ring()), []
    timers = [entity.emit_after(1 / 60, Ring(), repeat=True) for entity in entities]
    entities[0].on(Ring, log.append)
    world.run(2)
    world.query(Ring).despawn()
    everywhere = heard(world)
    world.run(2)
    assert len(log) == 2 and not everywhere and not any(timer.remaining for timer in timers)
    with pytest.raises(CoveyError, match=r"dead|despawned"):
        entities[0].emit_after(1, Ring())


def test_cancelled_timers_leave_nothing_behind(world):
    entity, timers = world.spawn(), internals(world).timers
    for _ in range(5000):
        entity.emit_after(1e6, Ring()).cancel()
    assert len(timers.queue) < 100 and not timers.running


def test_slips_are_refused_and_change_nothing(world):
    slips = [
        *(((bad, Ring()), "seconds must be") for bad in (-1, math.nan, math.inf, "1", Ring())),
        ((1, Ring), r"Write Ring\(...\)"),
        *(((1, fn), "never call this function") for fn in (lambda: None, world.step, print)),
        ((0, Ring(), True), "cannot repeat"),
        ((1, Ring(), 3), "True or False"),
    ]
    for arguments, message in slips:
        with pytest.raises(CoveyError, match=message):
            world.emit_after(*arguments)
    assert checksum(world) == checksum(World(seed=1))


def test_timers_are_state_and_a_component_may_hold_one(world, again):  # noqa: F811
    bomb = world.spawn(name="bomb")
    world.emit_after(0.07, Ring("tick"), repeat=True)
    bomb.add(Fuse(bomb.emit_after(0.2, Ring(bomb))))
    world.spawn(Fuse(world.emit_after(0.2, Ring("cancelled"))), name="dud")
    world.run(6)
    other = again(world, Ring, Fuse)
    log, bomb = heard(other), other.find("bomb")
    assert bomb[Fuse].timer.remaining == pytest.approx(0.1)
    other.find("dud")[Fuse].timer.cancel()
    other.run(7)
    assert log == [(9, "tick"), (12, bomb), (13, "tick")]


def test_a_rollback_brings_back_a_timer_and_its_event_as_they_were(world):
    log, ring = heard(world), Ring("before")
    timer, snap = world.emit_after(0.1, ring), snapshot(world)
    ring.label = "after"
    world.run(10)
    restore(world, snap)
    assert timer.remaining == 0.1
    world.run(10)
    assert log == [(6, "after"), (6, "before")]


def test_another_worlds_timer_cannot_be_saved(world, tmp_path):
    world.spawn(Fuse(World().emit_after(1, Ring())))
    with pytest.raises(CoveyError, match="another world"):
        save(world, tmp_path / "save")


def test_a_recording_holds_the_cap_and_timers_started_and_cancelled_from_outside(tmp_path):
    world, other = World(max_fixed_steps=30), World()
    entity, logs = world.spawn(), (heard(world), heard(other))
    with record(world, tmp_path / "run"):
        timer = entity.emit_after(0.1, Ring(1), repeat=True)
        world.step(0.25)
        timer.cancel()
        world.emit_after(0.1, Ring(2))
        world.step(0.25)
    replay(other, tmp_path / "run", types=[Ring])
    assert logs[0] == logs[1] == [(6, 1), (12, 1), (21, 2)]


def test_an_interrupt_leaves_the_timers_whole():
    def build():
        world = World()
        world.spawn(name="it").emit_after(1 / 60, Ring("again"), repeat=True)
        return world

    def act(world):
        world.find("it").emit_after(0, Ring())
        world.step()

    for world, _, _ in at_each_line(build, act, KeyboardInterrupt):
        check_whole(world)
        world.step()
        log = heard(world)
        world.run(3)
        assert [label for _, label in log] == ["again"] * 3
