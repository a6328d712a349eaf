import threading

import pytest

import covey
from covey import CoveyError, World
from covey.persist import record, replay
from tests.inspector.clients import Direct
from tests.inspector.parts import Box, Frozen, Health, Position, Velocity, move
from tests.internals import MOST_SNAPSHOTS, Playback, Program, internals


def look_at_everything(page):
    page.ask("status")
    page.ask("details")
    listing = page.ask("entities")
    for component in listing["components"]:
        page.ask("entities", component=component["key"], text="a")
    for source in page.ask("map")["sources"]:
        page.ask("map", source=source["key"], box=[0, 0, 1, 1])
    for row in listing["rows"]:
        sections = page.ask("details", id=row["id"])["sections"]
        folded = [field["path"] for section in sections for field in section["rows"]]
        page.ask("details", id=row["id"], flipped=folded)


def test_looking_changes_no_state_and_leaves_no_index():
    watched, alone = (Program.from_module("covey.demos.power").build() for _ in range(2))
    page = Direct(watched)
    for world in (watched, alone):
        world.spawn_many(3, Position(), Frozen())
    for _ in range(3):
        store = internals(watched).store
        before = covey.checksum(watched), set(store.views.by_key), set(store.pools), store.moves
        look_at_everything(page)
        page.ask("snapshot")
        assert (
            covey.checksum(watched),
            set(store.views.by_key),
            set(store.pools),
            store.moves,
        ) == before
        watched.step()
        alone.step()
    assert covey.checksum(watched) == covey.checksum(alone)


def test_a_rewind_goes_back_and_pauses_any_number_of_times(world, page):
    world.add_system(move)
    entity = world.spawn(Position(), Velocity(1, 0), Health())
    world.step()
    page.ask("snapshot")
    then = covey.checksum(world)
    (kept,) = page.ask("status")["snapshots"]
    assert (kept["tick"], kept["entities"]) == (1, 1)
    for _ in range(2):
        page.edit(entity, "Health.points", "1")
        world.step()
        page.ask("despawn", id=str(entity.id))
        page.ask("rewind", number=kept["number"])
        assert covey.checksum(world) == then
        assert page.ask("status")["paused"]
    page.ask("forget", number=kept["number"])
    with pytest.raises(CoveyError, match="no snapshot"):
        page.ask("rewind", number=kept["number"])


def test_snapshots_are_limited_and_none_is_dropped_in_silence(page):
    for _ in range(MOST_SNAPSHOTS):
        page.ask("snapshot")
    with pytest.raises(CoveyError, match="Delete one first"):
        page.ask("snapshot")
    assert len(page.ask("status")["snapshots"]) == MOST_SNAPSHOTS


def test_a_world_that_cannot_be_snapshotted_says_why(world, page):
    world.spawn(Box(threading.Lock()), name="vault")
    with pytest.raises(CoveyError, match=r"(?s)cannot be snapshotted.*vault.*Transient"):
        page.ask("snapshot")
    assert page.ask("status")["snapshots"] == []


def test_a_world_being_recorded_cannot_be_edited(world, page, tmp_path):
    entity = world.spawn(Health())
    id = str(entity.id)
    with record(world, tmp_path / "run.covey"):
        assert "recorded" in page.ask("status")["readOnly"]
        for change in (
            lambda: page.edit(entity, "Health.points", "1"),
            lambda: page.ask("switch", id=id, component=page.component("Health"), on=False),
            lambda: page.ask("despawn", id=id),
        ):
            with pytest.raises(CoveyError, match="being recorded"):
                change()
        assert world.query(Health).single() == Health(100)
    page.edit(entity, "Health.points", "1")
    assert entity[Health].points == 1


def test_a_rewind_is_recorded_and_a_replay_cannot_be_rewound(world, page, tmp_path):
    copy, path, types = World(), tmp_path / "run.covey", [Position, Velocity]
    for each in (world, copy):
        each.add_system(move)
        each.spawn(Position(), Velocity(1, 0))
    with record(world, path):
        world.step()
        page.ask("snapshot")
        world.step()
        world.step()
        page.ask("rewind", number=1)
        world.step()
    replay(copy, path, types)
    assert (copy.time.tick, covey.checksum(copy)) == (2, covey.checksum(world))
    with Playback(world, path, types), pytest.raises(CoveyError, match="is a replay"):
        page.ask("rewind", number=1)


def test_two_worlds_are_inspected_apart(world, page):
    other = World()
    other.spawn()
    Direct(other).ask("pause", paused=True)
    status = page.ask("status")
    assert (status["entities"], status["paused"]) == (0, False)
