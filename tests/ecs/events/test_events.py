import gc
from dataclasses import dataclass

import pytest

from covey import Signal


@dataclass
class Hit:
    damage: int = 1


class Crit(Hit): ...


def test_handlers_match_subclasses_and_run_in_the_order_added(world):
    log = []
    for name, cls in [("a", Hit), ("b", Crit), ("c", object), ("d", Hit)]:
        world.on(cls, lambda _, name=name: log.append(name))
    gc.collect()
    world.emit(Crit())
    world.emit(Hit())
    assert "".join(log) == "abcdacd"


def test_entity_event_bubbles_only_when_asked_and_reaches_the_world_last(world):
    log = []
    world.on(Hit, lambda _: log.append("world"))
    ship = world.spawn()
    turret = world.spawn(parent=ship)
    ship.on(Hit, lambda _: log.append("ship"))
    turret.on(Hit, lambda _: log.append("turret"))
    turret.emit(Hit())
    turret.emit(Hit(), bubble=True)
    assert log == ["turret", "world", "turret", "ship", "world"]


@pytest.fixture(params=["world", "entity", "signal"])
def channel(request, world):
    """A pair of functions: subscribe a handler, and emit a value."""
    if request.param == "signal":
        signal = Signal[Hit]()
        return signal.connect, signal.emit
    source = world if request.param == "world" else world.spawn()
    return lambda handler: source.on(Hit, handler), source.emit


def test_cancelling_inside_a_handler_is_at_once_and_subscribing_waits(channel):
    subscribe, emit = channel
    log = []

    def first(hit):
        own.cancel()
        later.cancel()
        subscribe(lambda hit: log.append(("new", hit.damage)))

    own = subscribe(first)
    later = subscribe(log.append)
    emit(Hit(1))
    emit(Hit(2))
    assert log == [("new", 2)]


def test_emitting_inside_a_handler_is_depth_first(channel):
    subscribe, emit = channel
    log = []
    subscribe(lambda hit: hit.damage and emit(Hit(0)))
    subscribe(lambda hit: log.append(hit.damage))
    emit(Hit(1))
    assert log == [0, 1]


def test_handler_that_raises_does_not_stop_the_others(channel):
    subscribe, emit = channel
    log = []
    subscribe(lambda hit: 1 / hit.damage)
    subscribe(log.append)
    with pytest.raises(ZeroDivisionError):
        emit(Hit(0))
    emit(Hit(1))
    assert log == [Hit(0), Hit(1)]


def test_despawning_inside_a_handler_ends_that_entitys_handlers_alone(world):
    log = []
    ship = world.spawn()
    turret = world.spawn(parent=ship)
    turret.on(Hit, lambda _: turret.despawn())
    turret.on(Hit, lambda _: log.append("turret"))
    ship.on(Hit, lambda _: log.append("ship"))
    turret.emit(Hit(), bubble=True)
    world.spawn().emit(Hit())
    assert log == ["ship"]


def test_signal_cannot_be_a_default_that_instances_would_share():
    with pytest.raises(ValueError, match="default_factory"):
        dataclass(type("Gun", (), {"__annotations__": {"fired": Signal}, "fired": Signal()}))


def test_slips_are_refused(world):
    with pytest.raises(TypeError, match=r"Write Hit\(\.\.\.\)"):
        world.emit(Hit)
    with pytest.raises(TypeError, match="takes a class"):
        world.on(Hit(), print)
    with pytest.raises(TypeError, match="callable"):
        world.on(Hit, None)


def test_an_interrupt_is_not_hidden_by_an_earlier_handlers_error(world):
    def interrupt(event):
        raise KeyboardInterrupt

    world.on(str, lambda event: 1 / 0)
    world.on(str, interrupt)
    with pytest.raises(KeyboardInterrupt):
        world.emit("go")


def test_a_callback_that_would_only_suspend_is_refused(world):
    def generator(*row):
        yield

    async def awaitable(*row): ...

    takers = [Signal().connect, world.query(object).on_exit, world.after_step]
    for take in (*takers, lambda handler: world.on(str, handler)):
        for handler in (generator, awaitable):
            with pytest.raises(TypeError, match="plain function"):
                take(handler)
