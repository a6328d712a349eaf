import gc
import warnings
import weakref
from dataclasses import dataclass

import pytest

from covey import Behaviour, Commands, Die, Dying, EntityId, Signal, Transient, on
from tests.kinds import both


class Hit: ...


@dataclass
class Logger(Behaviour):
    log: Transient[list]
    name: str = ""

    def on_start(self):
        self.log.append(self.name + "start")

    def on_bind(self):
        self.log.append(self.name + "bind")

    def on_update(self, dt):
        self.log.append(self.name + "update")

    def on_render(self, canvas):
        self.log.append(self.name + "render")

    def on_stop(self):
        self.log.append(self.name + "stop")

    @on(Hit)
    def hit(self, event):
        self.log.append(self.name + "hit")


class Second(Logger): ...


class Third(Logger): ...


def added(world, behaviour):
    entity = world.spawn()
    entity.add(behaviour)
    return entity


ARRIVALS = {
    "spawn": lambda world, behaviour: world.spawn(behaviour),
    "bulk spawn": lambda world, behaviour: world.spawn_many(1, behaviour)[0],
    "add": added,
}
DEPARTURES = {
    "remove": lambda entity: entity.remove(Logger),
    "self": lambda entity: entity[Logger].remove(),
    "replace": lambda entity: entity.add(Logger([])),
    "despawn": lambda entity: entity.despawn(),
    "parent": lambda entity: entity.parent.despawn(),
    "query": lambda entity: entity.world.query(Logger).despawn(),
    "die": lambda entity: entity.die(),
    "parent dies": lambda entity: entity.parent.die(),
}


@pytest.mark.parametrize("arrive", ARRIVALS.values(), ids=ARRIVALS)
@pytest.mark.parametrize("depart", DEPARTURES.values(), ids=DEPARTURES)
def test_each_life_cycle_method_runs_once_by_every_route(world, arrive, depart):
    for _ in range(2):  # The second round takes the cached edges.
        log = []
        entity = arrive(world, Logger(log))
        entity.parent = world.spawn()
        entity.emit(Hit())
        world.step()
        world.render(None)
        depart(entity)
        if entity.alive:
            entity.emit(Hit())
        world.step()
        entity.despawn()
        assert log == ["start", "bind", "hit", "update", "render", "stop"]


def test_behaviours_run_in_the_order_added_before_update_systems(world):
    log = []
    entity = world.spawn(Third(log, "3"), Logger(log, "1"))
    entity.add(Second(log, "2"))
    world.add_system(lambda: log.append("system"))
    world.step()
    entity.disable(Third)
    entity.enable(Third)
    assert log[:6] == ["3start", "3bind", "1start", "1bind", "2start", "2bind"]
    log.clear()
    world.step()
    assert log == ["3update", "1update", "2update", "system"]


def test_behaviour_removed_in_a_step_is_skipped_and_one_added_waits(world):
    log = []

    class Meddler(Behaviour):
        def on_update(self, dt):
            self.entity.remove(Second)
            self.remove()
            self.entity.add(Logger(log, "1"))

    world.spawn(Meddler(), Second(log, "2"), Third(log, "3"))
    log.clear()
    world.step()
    assert log == ["2stop", "1start", "1bind", "3update"]


def test_disabled_behaviour_rests(world):
    log = []
    entity = world.spawn(Logger(log))
    entity.disable(Logger)
    entity.emit(Hit())
    world.step()
    world.render(None)
    entity.despawn()
    assert log == ["start", "bind", "stop"]


@both
def test_start_and_stop_see_siblings(world, k):
    seen = []

    @dataclass(frozen=True, slots=True)
    class Reader(Behaviour):
        def on_start(self):
            seen.append(self.entity[k.Health].points)

        on_stop = on_start

    world.spawn(Reader(), k.Health(4)).despawn()
    assert seen == [4, 4]


def test_one_instance_on_two_entities_is_refused_until_it_is_removed(world):
    behaviour = Logger([])
    first, second = world.spawn(behaviour), world.spawn()
    for call in (world.spawn, second.add):
        with pytest.raises(ValueError, match="already on Entity 1"):
            call(behaviour)
    second.add(first.remove(Logger))
    assert behaviour.entity == second and len(world) == 2


def test_no_subscription_outlives_its_behaviour(world):
    signal, heard = Signal(), []

    class Listener(Behaviour):
        def on_bind(self):
            world.on(Hit, lambda hit: heard.append(self))
            signal.connect(lambda: heard.append(self))
            world.query(Hit).on_enter(lambda hit: heard.append(self))

        def method(self, *_):
            heard.append(self)

    def stir():
        heard.clear()
        world.emit(Hit())
        signal.emit()
        world.spawn(Hit())
        return len(heard)

    entity = world.spawn(Listener())
    signal.connect(entity[Listener].method)
    assert stir() == 4
    ref = weakref.ref(entity.remove(Listener))
    assert stir() == 0
    gc.collect()
    assert ref() is None


def test_exception_in_an_update_names_the_behaviour(world):
    class Broken(Behaviour):
        def on_update(self, dt):
            raise ZeroDivisionError

    entity = world.spawn(Broken(), name="robot")
    with pytest.raises(ZeroDivisionError) as caught:
        world.step()
    assert caught.value.__notes__ == ['In Broken.on_update of Entity 1 "robot".']
    entity.despawn()
    world.step()


@pytest.mark.parametrize("name", ["update", "on_updat", "onUpdate", "on_udpate", "tick"])
def test_misspelt_life_cycle_method_is_pointed_out(name):
    with pytest.warns(UserWarning, match=f"Ship.{name} is never called.*mean on_update"):
        type("Ship", (Behaviour,), {name: lambda self, dt: None})


def test_deliberate_names_draw_no_warning():
    with warnings.catch_warnings(action="error"):

        class Timer(Behaviour):
            def on_update(self, dt): ...
            def update(self, dt): ...
            def start(self): ...
            def on_stomp(self, event): ...

    assert Timer.on_update is not Behaviour.on_update


@dataclass
class Fade(Behaviour):
    steps: int = 2

    @on(Die)
    def begin(self, event):
        self.linger()

    def on_update(self, dt):
        if Dying in self.entity:
            self.steps -= 1
            if self.steps == 0:
                self.remove()


@both
def test_dying_entity_lasts_while_a_behaviour_lingers_on_it_or_below(world, k):
    log, deaths = [], []
    world.on(Die, lambda event: deaths.append((event.entity, Dying in event.entity)))
    ship = world.spawn(Logger(log), k.Health())
    turret = world.spawn(Fade(), parent=ship)
    ship.die()
    ship.die()
    world.step()
    assert deaths == [(ship, True), (turret, True)] and log[-1] == "stop"
    assert {each.__class__ for each in ship.components} == {k.Health, Dying}
    world.step()
    assert len(world) == 0
    ship.die()


def test_behaviour_added_by_a_die_handler_is_spared(world):
    entity = world.spawn()
    entity.on(Die, lambda event: entity.add(Fade(3)))
    entity.die()
    lives = []
    for _ in range(3):
        world.step()
        lives.append(entity.alive)
    assert lives == [True, True, False]


@both
def test_commands_die_ends_with_the_step(world, k):
    def kill(id: EntityId, health: k.Health, commands: Commands):
        commands.die(id)

    counts = []
    world.spawn_many(40, k.Health())
    world.add_system(kill)
    world.add_system(lambda: counts.append(len(world.query(Dying))))
    world.step()
    assert counts == [40] and len(world) == 0
