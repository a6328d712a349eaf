"""What ties a behaviour to its entity and its subscriptions holds, whatever the class does."""

import copy
import gc
import weakref
from functools import partial

import pytest

from covey import Behaviour, CoveyError, Signal, on


class Hit: ...


class Crit(Hit): ...


class Counter(Behaviour):
    hits = 0

    @on(Hit)
    def count(self, event):
        self.hits += 1


def test_a_behaviour_may_use_ordinary_private_names(world):
    class Bullet(Counter):
        def on_start(self):
            self._owner, self._subscriptions, self._bound = "player", [], "north"

        def _leave(self): ...

        def _arrive(self): ...

    bullet = Bullet()
    entity = world.spawn(bullet)
    entity.emit(Hit())
    assert (bullet.entity, bullet.hits) == (entity, 1)
    assert (bullet._owner, bullet._subscriptions, bullet._bound) == ("player", [], "north")


def test_a_behaviour_may_answer_for_any_attribute(world):
    class Proxy(Counter):
        def __getattr__(self, name):
            return self.entity.prop(name, 0).value

    proxy = Proxy()
    entity = world.spawn(proxy)
    entity.emit(Hit())
    entity.die()
    world.step()
    assert proxy.hits == 1
    assert not entity.alive


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_behaviour_does_not_end_the_originals_subscriptions(world, duplicate):
    original = Counter()
    entity = world.spawn(original)
    world.spawn(duplicate(original)).despawn()
    entity.emit(Hit())
    assert original.hits == 1


def test_a_behaviour_does_not_keep_the_connections_of_dropped_signals(world):
    class Enemy:
        def __init__(self):
            self.died = Signal()

    keeper, enemy = Counter(), Enemy()
    world.spawn(keeper)
    enemy.died.connect(partial(keeper.count, enemy))
    ref = weakref.ref(enemy)
    del enemy
    gc.collect()
    assert ref() is None


def test_a_behaviour_that_left_in_on_start_keeps_no_subscription(world):
    class Fleeting(Counter):
        def on_start(self):
            self.remove()
            world.on(Hit, self.count)

    fleeting = Fleeting()
    world.spawn(fleeting)
    world.emit(Hit())
    assert fleeting.hits == 0


def test_a_behaviour_that_moves_in_on_start_is_bound_once(world):
    home = world.spawn()

    class Mover(Counter):
        def on_start(self):
            if self.entity != home:
                self.remove()
                home.add(self)

    world.spawn(Mover())
    home.emit(Hit())
    assert home[Mover].hits == 1


def test_a_behaviour_is_bound_even_if_on_start_raises(world):
    class Shaky(Counter):
        def on_start(self):
            raise OSError

    entity = world.spawn()
    with pytest.raises(OSError):
        entity.add(Shaky())
    entity.emit(Hit())
    assert entity[Shaky].hits == 1


@pytest.mark.parametrize("classes", [(Hit, Crit), (Crit, Hit), (Hit, Hit)])
def test_a_method_handles_an_event_once_however_many_marks_match(world, classes):
    heard = []

    class Listener(Behaviour):
        @on(classes[0])
        @on(classes[1])
        def hear(self, event):
            heard.append(type(event))

    entity = world.spawn(Listener())
    entity.emit(Crit())
    entity.emit(Hit())
    assert heard == [Crit, Hit]


def test_a_life_cycle_method_or_handler_cannot_be_a_coroutine():
    def generator(self, dt):
        yield

    async def awaitable(self, event): ...

    for body in ({"on_update": generator}, {"hear": on(Hit)(awaitable)}):
        with pytest.raises(CoveyError, match=r"Script\.\w+ is a generator or async"):
            type("Script", (Behaviour,), body)


def test_a_field_named_entity_does_not_misdirect_handlers(world):
    class Follower(Counter):
        entity = None

    entity = world.spawn(Follower())
    entity.emit(Hit())
    assert entity[Follower].hits == 1
