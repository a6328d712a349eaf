"""An updated game opens its players' saves, and an unchanged one keeps its future."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

from covey import (
    Behaviour,
    ChildOf,
    Entity,
    EntityId,
    Events,
    FormatError,
    Res,
    World,
    checksum,
    compiled,
    kit,
    load,
    packed,
    restore,
    save,
    snapshot,
)
from covey.app import KeyDown
from covey.persist import record, replay
from tests.persist import forging


@dataclass
class Awards:
    won: list = field(default_factory=list)


@dataclass
class Boss:
    who: Entity
    awards: Awards | None = None


@packed
class Wind:
    force: float = 2.0


class Gust(NamedTuple):
    by: float


def award(awards: Res[Awards]):
    awards.won.append("step")


@pytest.fixture(params=[1, 2], ids="format {}".format)
def saved(request, path):
    def write(world):
        save(world, path)
        if request.param == 1:
            forging.as_version_1(path)
        return path

    return write


def game(*resources, **bindings):
    world = World()
    kit.add_input(world, {"jump": "space", **bindings})
    for resource in resources:
        world.resources.add(resource)
    return world


def test_a_new_action_works_and_the_players_bindings_stay(saved):
    old, new = game(), game(dash="x")
    old.resources[kit.Actions].bind("jump", "w")
    load(new, saved(old))
    new.emit(KeyDown("x"))
    actions = new.resources[kit.Actions]
    assert actions.bindings == {"jump": ["w"], "dash": ["x"]} and actions.held("dash")


def test_a_new_resource_is_as_setup_made_it_at_every_load(saved):
    path, world = saved(game()), game(Awards(["start"]))
    world.add_system(award)
    for _ in range(3):
        world.step()
        load(world, path)
        world.step()
        assert world.resources[Awards].won == ["start", "step"]


def test_a_compiled_system_finds_a_new_resource(saved):
    @compiled
    def blow(id: EntityId, wind: Res[Wind], gust: Res[Gust]):
        wind.force += gust.by

    world = game(Wind(), Gust(1.0))
    world.add_system(blow)
    world.spawn()
    world.step()
    load(world, saved(game()))
    world.spawn()
    world.step()
    assert world.resources[Wind].force == 3


@pytest.mark.parametrize("part", ["pointer", "drawing", "collision", "input"])
def test_a_new_part_of_the_kit(saved, part):
    world = World()
    getattr(kit, f"add_{part}")(world, *[{"jump": "space"}] * (part == "input"))
    load(world, saved(World()))
    world.emit(KeyDown("space"))
    world.step()
    own = {"pointer": kit.Selection, "drawing": kit.Camera, "collision": kit.Contacts}
    assert world.resources[own.get(part, kit.Actions)] is not None and world.time.tick == 1


def test_a_new_resource_outlasts_another_save_and_a_restore(saved, path):
    world = game(Awards(["start"]))
    load(world, saved(game()))
    restore(world, snapshot(world))
    save(world, path)
    world = game(Awards(["start"]))
    load(world, path, types=[Awards])
    assert world.resources[Awards].won == ["start"]


@pytest.mark.parametrize("steps", [0, 1])
def test_what_play_added_or_removed_stays_so(saved, steps):
    old, new = game(Awards()), game(Awards())
    for _ in range(steps):
        old.step()
    old.resources.remove(Awards)
    path, expected = saved(old), checksum(old)
    for world in (old, new):
        world.step()
        world.resources.add(Wind())
        load(world, path)
        assert checksum(world) == expected
        assert Awards not in world.resources and Wind not in world.resources


def test_a_removal_is_remembered_from_save_to_save(path):
    world = game(Awards(), dash="x")
    world.resources.remove(Awards)
    del world.resources[kit.Actions].bindings["dash"]
    for _ in range(2):
        save(world, path)
        world = game(Awards(), dash="x")
        load(world, path)
        assert list(world.resources[kit.Actions].bindings) == ["jump"]
        with pytest.raises(KeyError):
            world.resources[Awards]


def test_a_new_resource_refers_to_the_saves_entities_and_resources(saved):
    old, new = game(Awards(["old"])), game(Awards())
    old.spawn()
    old.spawn(name="boss")
    new.resources.add(Boss(new.spawn(name="boss"), new.resources[Awards]))
    load(new, saved(old), types=[Awards])
    boss = new.resources[Boss]
    assert boss.who == new.find("boss") and boss.awards is new.resources[Awards]


def test_an_entity_that_cannot_be_found_again_warns(saved):
    world = game()
    world.resources.add(Boss(world.spawn()))
    with pytest.warns(UserWarning, match="no Boss.*Give the entity a name"):
        load(world, saved(game()))
        world.resources[Boss]


def test_a_new_resource_does_not_get_hold_of_one_of_the_saves_timers(saved):
    old, new = game(), game()
    old.emit_after(2 / 60, Wind(1))
    new.resources.add(Awards([new.emit_after(9, Wind(2))]))
    new.on(Wind, (heard := []).append)
    with pytest.warns(UserWarning, match="no Awards.*a timer that has ended"):
        load(new, saved(old), types=[Wind])
        (timer,) = new.resources[Awards].won
    assert timer.remaining == 0
    timer.cancel()
    new.run(2)
    assert heard == [Wind(1)]


def test_a_new_resources_linked_query_and_spawned_entities_go_by_name(saved):
    old, new = game(), game()
    old.spawn()
    old.spawn(parent=old.spawn(name="boss"), name="minion")
    bosses = new.spawn_many(1)
    bosses[0].name = "boss"
    new.resources.add(Awards([new.query(Entity).linked(ChildOf, bosses[0]), bosses]))
    load(new, saved(old))
    assert [*map(list, new.resources[Awards].won)] == [[new.find("minion")], [new.find("boss")]]


def test_a_new_resources_handle_is_reported_as_gone(saved):
    world = game()
    world.resources.add(Awards([world.spawn(Wind())[Wind]]))
    with pytest.warns(UserWarning, match="no Awards.*component that is gone"):
        load(world, saved(game()))
        world.resources[Awards]


def test_an_old_recording_plays_in_an_updated_game(path):
    old, new = game(), game(Awards())
    with record(old, path):
        old.step()
    new.add_system(award)
    replay(new, path)
    assert new.resources[Awards].won == ["step"]


def test_a_new_state_is_kept(saved):
    mode, world = enum.Enum("Mode", "PLAY OVER"), game()
    world.states.set(mode.PLAY)
    world.step()
    world.states.set(mode.OVER)
    load(world, saved(game()))
    assert world.states[mode] is mode.PLAY


@pytest.mark.parametrize("late", [False, True])
def test_a_system_gets_no_unread_events_of_a_class_that_it_no_longer_takes(saved, late):
    def before(news: Events[object]): ...

    def after(news: Events[Gust]):
        heard.extend(news)

    old, new, heard = World(), World(), []
    old.add_system(before, name="listen")
    if not late:
        new.add_system(after, name="listen")
    for event in (Gust(1), Awards(), Gust(2)):
        old.emit(event)
    load(new, saved(old), [Gust, Awards])
    if late:
        new.add_system(after, name="listen")
    new.step()
    assert heard == [Gust(1), Gust(2)]


@dataclass
class Haunting(Behaviour):
    nights: int = 3


@pytest.mark.parametrize("gone", [Awards, Wind, lambda: Gust(1), Haunting])
def test_an_empty_class_stands_in_for_one_that_was_removed(saved, gone):
    old, new = World(), World()
    old.spawn(part := gone(), name="hero")
    with pytest.raises(FormatError, match="if it was removed, keep a stand-in"):
        load(new, saved(old))
    load(new, saved(old), [stand_in := type(type(part).__name__, (), {})])
    assert stand_in in new.find("hero")
