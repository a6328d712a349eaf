"""Code is not state: what stays, what ends and what runs again at a load or restore."""

import gc
import weakref
from dataclasses import dataclass

import pytest

from covey import (
    Behaviour,
    CoveyError,
    DeadEntityError,
    Die,
    Entity,
    Events,
    Restored,
    World,
    checksum,
    compiled,
    load,
    on,
    restore,
    save,
    snapshot,
)
from tests.kinds import both
from tests.persist import parts
from tests.persist.parts import Bell, Box, Listener, Log, Picture, Ping, Position, new_world


@pytest.fixture(params=["restore", "load"])
def mark(request, path):
    """Give `mark(world, *types)`, which returns a function that goes back to this moment."""

    def make(world, *types):
        if request.param == "load":
            save(world, path)
            return lambda: load(world, path, types=[parts, *types])
        snap = snapshot(world)
        return lambda: restore(world, snap)

    return make


def test_a_moment_can_be_returned_to_any_number_of_times(mark):
    world = World()
    entity = world.spawn(Box([1]), Position(1))
    go_back = mark(world)
    for _ in range(3):
        entity[Box].value.append(2)
        entity[Position].x = 5
        later = world.spawn_many(200, Position())[199]
        go_back()
        assert (entity[Box], entity[Position], len(world)) == (Box([1]), Position(1), 1)
        assert not later.alive


def test_a_handle_held_outside_lives_as_long_as_its_component(mark):
    world = World()
    entity = world.spawn(Position(1))
    go_back = mark(world)
    stays, goes = entity[Position], world.spawn(Position(2))[Position]
    go_back()
    stays.x += 2
    assert entity[Position].x == 3
    with pytest.raises(DeadEntityError):
        goes.x = 2


def test_no_hook_fires_but_an_index_with_a_reset_is_refilled(mark):
    world, calls, index = World(), [], []
    world.spawn(Box(1))
    go_back = mark(world)
    world.spawn(Box(2))
    query = world.query(Box)
    query.on_enter(index.append, reset=index.clear)
    query.on_enter(calls.append)
    query.on_exit(calls.append)
    calls.clear()
    go_back()
    assert calls == []
    assert len(index) == 1 and index[0] is query.single()


def test_on_bind_runs_again_and_then_restored_but_not_on_start_or_on_stop(mark):
    calls = []

    class Watcher(Behaviour):
        def on_start(self):
            calls.append("start")

        def on_bind(self):
            calls.append("bind")
            self.entity.world.query(Watcher).on_enter(lambda _: calls.append("row"), lambda: None)

        def on_stop(self):
            calls.append("stop")

    world = World()
    world.on(Restored, calls.append)
    world.spawn(Watcher())
    calls.clear()
    mark(world, Watcher)()
    assert calls == ["bind", "row", Restored()]


def test_a_behaviour_hears_each_signal_and_event_once(again):
    world = new_world()
    world.spawn(Bell(), Listener(), name="it")
    entity = again(again(world, fresh=new_world), fresh=new_world).find("it")
    entity[Bell].rung.emit(10)
    entity.emit(Ping(1))
    assert entity[Listener].heard == 11
    assert entity[Listener].energy is entity.prop("energy", 0.0)
    entity[Listener].subscription.cancel()
    entity.world.emit(Ping())
    assert entity.world.resources[Log].lines == ["world", 1, "world"]


def test_handlers_are_called_in_the_order_that_they_were(mark):
    world = new_world()
    first, second = world.spawn(), world.spawn(Listener())
    world.on(Ping, lambda _: world.resources[Log].lines.append("between"))
    first.add(Listener())
    mark(world)()
    world.emit(Ping())
    assert world.resources[Log].lines == ["world", second.id, "between", first.id]


def test_handlers_stay_only_on_an_entity_that_is_alive_before_and_after(mark):
    world, heard = World(), []
    world.step()  # The handlers of setup are kept, for a load that brings their entity back.
    stays = world.spawn(Box())
    go_back = mark(world)
    goes = world.spawn(Box())
    stays.on(Ping, lambda _: heard.append("stays"))
    goes.on(Ping, lambda _: heard.append("goes"))
    go_back()
    assert world.spawn() == goes
    goes.emit(Ping())
    stays.emit(Ping())
    assert heard == ["stays"]
    handler = Box()
    stays.on(Ping, handler.__eq__)
    held = weakref.ref(handler)
    del handler
    go_back()
    stays.despawn()
    del go_back  # A snapshot can bring the entity back, with its handlers.
    gc.collect()
    assert held() is None


@dataclass
class Fade(Behaviour):
    left: int = 2

    @on(Die)
    def stay(self, event):
        self.linger()

    def on_update(self, dt):
        self.left -= 1
        if not self.left:
            self.remove()


def test_a_death_under_way_goes_on(again):
    world = World()
    world.spawn(Fade(), name="it").die()
    early = world.spawn(Fade(9), name="early")
    early[Fade].linger()
    removed = early.remove(Fade)
    early.add(Fade(9), Box(removed))
    early[Fade].linger()
    world = again(world, Fade)
    assert world.find("early")[Box].value.entity == world.find("early")
    world.step()
    assert world.find("it")
    world.step()
    assert not world.find("it")


def test_a_transient_resource_stays_in_place_and_others_are_replaced(mark):
    world = World()
    world.resources.add(Box(1))
    picture = world.resources.add(Picture(), transient=True)
    go_back = mark(world)
    world.resources.add(Log())
    world.resources[Box].value = picture.name = 2
    go_back()
    assert list(world.resources) == [Box(1), Picture(2)]
    assert world.resources[Picture] is picture


def test_a_snapshot_shares_a_transient_field():
    world, image = World(), []
    entity = world.spawn(Picture(image=image))
    restore(world, snapshot(world))
    assert entity[Picture].image is image


def test_unread_events_wait_for_a_system_that_is_added_after_the_load(path):
    world = new_world()
    world.emit(Ping(3))
    save(world, path)
    other = World()
    load(other, path, types=[parts])
    other.add_system(parts.tally, stage="fixed")
    for each in (world, other):
        each.step()
    assert other.resources[Log] == world.resources[Log]
    assert len(other.resources[Log].lines) == 2


def test_an_unread_restored_does_not_count_in_the_checksum(mark):
    world, seen = World(), []

    def notice(events: Events[Restored]) -> None:
        seen.extend(events)

    world.add_system(notice)
    before = checksum(world)
    mark(world)()
    assert checksum(world) == before
    world.step()
    assert seen == [Restored()]


@compiled
def drift(position: Position) -> None:
    position.x += 1.0


def test_a_compiled_system_follows_the_new_contents(mark):
    world = World()
    world.add_system(drift)
    world.spawn_many(300, Position())[7].disable(Position)
    go_back = mark(world)
    world.query(Position).despawn()
    world.spawn_many(5000, Position(9))
    world.step()
    go_back()
    world.step()
    assert [position.x for position in world.query(Position)] == [1.0] * 299


def test_a_loop_under_way_raises(mark):
    world = World()
    world.spawn_many(5, Box())
    go_back = mark(world)
    with pytest.raises(RuntimeError, match="restored or loaded"):
        for _ in world.query(Entity, Box):
            go_back()


def test_when_one_on_bind_raises_the_rest_still_run(mark):
    bound = []

    class Fragile(Behaviour):
        def on_bind(self):
            bound.append(self.entity.id)
            if len(bound) == 3:
                raise KeyError("broken")

    world = World()
    world.spawn_many(2, Fragile())
    world.on(Restored, bound.append)
    with pytest.raises(KeyError):
        mark(world, Fragile)()
    assert bound == [1, 2, 1, 2, Restored()]


@pytest.mark.parametrize("name", ["snapshot", "restore", "checksum", "save", "load"])
def test_these_are_refused_inside_a_step_a_hook_or_an_arrays_block(path, name):
    world = World()
    save(world, path)
    arguments = {"restore": [snapshot(world)], "save": [path], "load": [path]}.get(name, [])

    def call() -> None:
        globals()[name](world, *arguments)

    world.add_system(call)
    with pytest.raises(CoveyError, match=r"world\.after_step"):
        world.step()
    world.query(Box).on_enter(lambda box: call())
    with pytest.raises(CoveyError, match="half made"):
        world.spawn(Box())
    with world.query(Position).arrays(), pytest.raises(CoveyError, match="arrays"):
        call()
    assert len(world) == 1


def test_wrong_arguments_are_named(path):
    for call, words in [
        (lambda: restore(World(), path), "use load"),
        (lambda: save(path, World()), "Expected a World"),
        (lambda: save(World(), 3), "path of a file"),
        (lambda: load(World(), path, types=Box), r"types=\[...\]"),
        (lambda: load(World(), path, types=["Box"]), "neither"),
    ]:
        with pytest.raises(TypeError, match=words):
            call()


@both
@pytest.mark.parametrize("streamed", [False, True])
def test_a_loop_with_rows_left_raises_after_a_restore(world, k, streamed, monkeypatch):
    monkeypatch.setattr("covey.ecs.query.rows.MOST_KEPT", 1 if streamed else 100)
    world.spawn_many(3, k.Health())
    snap, visited = snapshot(world), []
    with pytest.raises(RuntimeError, match="restored or loaded"):
        for health in world.query(k.Health):
            visited.append(health)
            restore(world, snap)
    assert len(visited) == 1
    for number, _ in enumerate(world.query(k.Health)):
        if number == 2:  # The last row: nothing is lost.
            restore(world, snap)
    for entity in list(world.query(Entity)):
        restore(world, snap)
        assert entity[k.Health].points == 10
