import math
import warnings
import weakref

import pytest

from covey import CoveyError, Dt, Events, Res, SystemDefinitionError, World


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


def test_large_backlog_is_dropped(world):
    world.step(10.0)
    world.step(0.0)
    assert world.time.tick == 8


@pytest.mark.parametrize("wanted", [8.5, 16])
def test_world_that_keeps_dropping_its_backlog_warns_once(world, wanted):
    with pytest.warns(RuntimeWarning, match="max_fixed_steps") as told:
        for _ in range(200):
            world.step(wanted / 60)
    assert [each.filename for each in told] == [__file__]


def test_hitches_and_a_cap_that_is_high_enough_draw_no_warning():
    hitching, fast = World(), World(fixed_dt=0.001, max_fixed_steps=17)
    with warnings.catch_warnings(action="error"):
        for frame in range(3000):
            hitching.step(1 / 60 if frame % 100 else 1.0)
            fast.step(1 / 60)
    assert fast.time.tick == 50_000


def test_run_takes_that_many_fixed_steps(world):
    world.run(0)
    world.run(100)
    for bad in (-1, 2.0, True, None):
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


def test_after_step_waits_for_the_end_of_the_step_even_one_that_raises(world):
    log = []
    world.add_system(lambda: world.after_step(logger(log, "after")))
    world.add_system(logger(log, "system"))
    world.add_system(lambda: world.step())
    with pytest.raises(RuntimeError, match="after_step"):
        world.step()
    assert log == ["system", "after"]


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
