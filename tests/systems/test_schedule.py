import math
import weakref

import pytest

from covey import (
    CoveyError,
    Dt,
    Events,
    Res,
    Rng,
    SystemDefinitionError,
    World,
    checksum,
    load,
    restore,
    save,
    snapshot,
)
from covey.app import Quit
from covey.persist import record, replay


class Ping: ...


class Canvas: ...


def logger(log, name):
    def system():
        log.append(name)

    return system


def test_stages_then_constraints_then_the_order_added(world):
    log = []
    a, b, c, fixed, first = (logger(log, name) for name in "abcfi")
    world.add_system(a, after=[c])
    world.add_system(b)
    world.add_system(c, after=[fixed])
    world.add_system(fixed, stage="fixed")
    world.add_system(first, stage="input")
    world.step()
    world.remove_system(c)
    world.step()
    assert "".join(log) == "ifbca" + "ifab"


def test_ordering_slips_are_refused_and_change_nothing(world):
    log = []
    a, b = logger(log, "a"), logger(log, "b")
    world.add_system(a, before=[b], name="a")
    slips = [
        ({"before": [a]}, "cycle"),
        ({"stage": "input"}, "comes after"),
        ({"stage": "Update"}, 'mean "update"'),
        ({"after": a}, "lists of systems"),
        ({"after": ["kit.motion"]}, r'"kit.motion", but the kit has no such system'),
        ({"when": True}, "function of the world"),
    ]
    for options, message in slips:
        with pytest.raises(SystemDefinitionError, match=message):
            world.add_system(b, **options)
    with pytest.raises(ValueError, match="not a system"):
        world.remove_system(b)
    world.step()
    assert log == ["a"]


def test_system_removed_during_a_step_does_not_run(world):
    log = []
    later = logger(log, "later")
    world.add_system(lambda: world.remove_system(later))
    world.add_system(later)
    world.step()
    assert not log


def test_timings_tell_namesakes_apart(world):
    for _ in range(2):
        world.add_system(lambda: sum(range(100)), name="sum")
    world.step()
    assert list(world.timings()) == ["sum", "sum#2"] and all(world.timings().values())


@pytest.mark.parametrize("rate", [7.5, 30, 60, 144, 180, 1000])
def test_fixed_stage_does_not_drift(world, rate):
    for _ in range(int(rate * 20)):
        world.step(1 / rate)
        assert 0 <= world.time.alpha < 1
    assert (world.time.tick, world.time.elapsed) == (1200, pytest.approx(20, abs=1e-13))


def test_a_step_runs_all_the_fixed_steps_that_dt_and_scale_ask_for(world):
    world.step(10.0)
    world.time.scale = 50
    world.step()
    assert (world.time.tick, world.time.real_dt) == (650, 1 / 60)


def test_under_a_cap_only_the_time_that_ran_has_passed():
    world, given = World(fixed_dt=0.25, max_fixed_steps=4), []

    def update(dt: Dt):
        given.append(dt)

    world.add_system(update)
    for dt in (0.125, 1e200, 0.0):
        world.step(dt)
    assert (world.time.tick, world.time.elapsed, given) == (4, 1.0, [0.125, 0.875, 0.0])


def test_a_clocks_reading_is_refused_as_a_dt(world):
    with pytest.raises(ValueError, match="seconds since the last step"):
        world.step(1.7e9)
    world.time.scale = 1e200
    with pytest.raises(ValueError, match=r"time.scale 1e\+200"):
        world.step(1e200)
    assert world.time.elapsed == 0


def test_fixed_dt_can_be_set_until_the_first_step_and_timers_follow_it(world):
    rung = []
    world.on(Ping, lambda _: rung.append(world.time.tick))
    world.emit_after(3, Ping())
    world.emit_after(1, Canvas(), repeat=True)
    with pytest.raises(ValueError, match="cannot repeat"):
        world.time.fixed_dt = 2000
    world.time.fixed_dt = 1
    world.run(4)
    world.time.fixed_dt = 1.0
    with pytest.raises(RuntimeError, match="once the world has stepped"):
        world.time.fixed_dt = 0.5
    assert (rung, world.time.elapsed) == ([2], 4)


@pytest.mark.parametrize("progress", [False, True])
def test_run_stops_after_the_step_that_quits_and_a_later_run_goes_on(world, progress):
    world.emit_after(3 / 60, Quit())
    world.run(10, progress)
    assert world.time.tick == 3
    world.run(10, progress)
    assert world.time.tick == 13


def roller(drawn):
    def roll(rng: Rng):
        drawn.append(rng.random())

    return roll


def test_reseed_gives_each_fork_of_a_snapshot_its_own_draws(world):
    drawn = []
    world.add_system(roller(drawn))
    burnt_in = snapshot(world)
    for seed in (5, 6, 5):
        restore(world, burnt_in)
        assert world.seed == 1
        world.reseed(seed)
        world.step()
        drawn.append(world.random.random())
    assert world.seed == 5 and drawn[:2] == drawn[4:] and len(set(drawn)) == 4
    with pytest.raises(AttributeError):
        world.seed = 2
    with pytest.raises(TypeError, match="whole number"):
        world.reseed(0.5)


def test_a_system_added_again_draws_fresh_numbers_also_after_a_load(world, tmp_path):
    drawn = []
    first, second = roller(drawn), roller(drawn)
    world.add_system(first)
    world.run(3)
    world.add_system(second)
    world.step()
    world.remove_system(first)  # Its namesake moves up, into its stream.
    world.step()
    world.remove_system(second)
    save(world, tmp_path / "save")
    load(later := World(), tmp_path / "save")
    for each in (world, later):
        each.add_system(first)
        each.add_system(second)
        each.step()
    assert drawn[-4:-2] == drawn[-2:] and len(set(drawn)) == len(drawn) - 2


def test_a_recording_holds_time_and_seeds_that_are_set_between_steps(world, tmp_path):
    with record(world, tmp_path / "run"):
        world.time.fixed_dt = 0.5
        world.time.scale = 3
        world.reseed(2**70)
        world.step()
    replay(other := World(), tmp_path / "run")
    assert checksum(other) == checksum(world) and other.time.tick == 3


def test_run_takes_that_many_fixed_steps(world):
    world.run(0)
    world.run(100)
    for bad in (-1, 2.0, True, "8"):
        for call in (world.run, lambda bad: World(max_fixed_steps=bad)):
            with pytest.raises(CoveyError, match="steps must be"):
                call(bad)
    assert world.time.tick == 100


def test_scale_stretches_time_and_zero_rests_the_fixed_stage(world):
    log = []

    def fixed(dt: Dt):
        log.append(("fixed", dt))

    def update(dt: Dt):
        log.append(dt)

    world.add_system(fixed, stage="fixed")
    world.add_system(update)
    for world.time.scale in (2, 0):
        world.step()
    assert log == [("fixed", 1 / 60), ("fixed", 1 / 60), 2 / 60, 0]


@pytest.mark.parametrize(
    "bad", [math.nan, -1.0, math.inf, "1", True, pytest.param(10**400, id="huge")]
)
def test_bad_time_is_refused(world, bad):
    calls = [world.step, lambda v: setattr(world.time, "scale", v), lambda v: World(fixed_dt=v)]
    for call in calls:
        with pytest.raises(CoveyError, match="must be"):
            call(bad)
    assert (world.time.elapsed, world.time.scale) == (0, 1)


@pytest.mark.parametrize("stage", ["update", "render"])
def test_after_step_waits_for_the_end_and_is_dropped_by_an_exception(world, stage):
    log, play = [], world.step if stage == "update" else lambda: world.render(Canvas())
    world.add_system(lambda: world.after_step(logger(log, "after")), stage)
    world.add_system(logger(log, "system"), stage)
    world.add_system(lambda: world.step(), stage, name="nested")
    with pytest.raises(RuntimeError, match="after_step"):
        play()
    world.remove_system("nested")
    play()
    assert log == ["system", "system", "after"]


def test_render_stage_gets_the_canvas(world):
    seen = []

    def draw(canvas: Res[Canvas]):
        seen.append(canvas)

    world.add_system(draw, stage="render")
    world.step()
    world.render(canvas := Canvas())
    assert seen == [canvas] and Canvas not in world.resources


def reader(world, **options):
    runs = []

    def read(numbers: Events[int]):
        runs.append(list(numbers))

    world.add_system(read, **options)
    return runs


def test_fixed_reader_gets_each_event_once_in_zero_or_three_runs(world):
    runs = reader(world, stage="fixed")
    for number, dt in enumerate([0.0, 0.0, 3 / 60, 1 / 60]):
        world.emit(number)
        world.step(dt)
    assert runs == [[0, 1, 2], [], [], [3]]


def test_event_reaches_earlier_systems_in_the_next_step(world):
    early = reader(world)
    world.add_system(lambda: world.spawn().emit(world.time.tick))
    late = reader(world)
    world.step()
    world.step()
    assert (early, late) == ([[], [1]], [[1], [2]])


def test_unread_events_do_not_pile_up(world):
    fixed = reader(world, stage="fixed")
    gated = reader(world, when=lambda world: world.time.scale)
    render = reader(world, stage="render")
    world.time.scale = 0
    for number in range(3):
        world.emit(number)
        world.step()
    world.time.scale = 1
    world.emit(9)
    world.step()
    world.render(Canvas())
    world.render(Canvas())
    assert (fixed, gated, render) == ([[9]], [[9]], [[9], []])


def test_event_with_no_reader_is_not_kept(world):
    def read(pings: Events[Ping]): ...

    world.add_system(read)
    world.remove_system(read)
    ref = weakref.ref(ping := Ping())
    world.emit(ping)
    del ping
    assert ref() is None
