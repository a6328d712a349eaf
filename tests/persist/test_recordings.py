"""A replay is exact, or says where it is not."""

import errno
import threading
from dataclasses import dataclass

import pytest

from covey import (
    CoveyError,
    Events,
    FormatError,
    Res,
    Restored,
    World,
    checksum,
    load,
    restore,
    save,
    snapshot,
)
from covey.persist import record, replay
from tests.internals import ChunkWriter
from tests.persist import forging, parts
from tests.persist.parts import Box, Link, Listener, Log, Picture, Ping, Position, new_world


@dataclass(frozen=True)
class Key:
    name: str


TYPES = [parts, Key]


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "game.recording"


def game(quicksave=None, *, in_step=True):
    """Return a world with keys that save, load, take a snapshot and go back to it."""
    world = new_world()
    world.spawn(Position(), Listener(), Picture(image="loaded art"), name="hero")
    snaps = [snapshot(world)]

    def quickload():
        try:
            load(world, quicksave, types=TYPES)
        except (FileNotFoundError, FormatError) as error:
            world.resources[Log].lines.append(isinstance(error, FormatError))

    actions = {
        "save": lambda: save(world, quicksave),
        "load": quickload,
        "load if there": lambda: quicksave.exists() and quickload(),
        "snap": lambda: snaps.append(snapshot(world)),
        "back": lambda: restore(world, snaps[-1]),
    }

    def keys(events: Events[Key]) -> None:
        for key in events:
            world.after_step(actions[key.name])

    def count_restores(events: Events[object], log: Res[Log]) -> None:
        log.lines += ["restored" for event in events if event == Restored()]

    if in_step:
        world.add_system(keys)
    else:
        world.on(Key, lambda key: world.after_step(actions[key.name]))
    world.add_system(count_restores)
    world.on(Restored, lambda _: world.emit(Ping(100)))
    return world


def press(world, *names):
    for number, name in enumerate(names):
        world.emit(Ping(number))
        if name:
            world.emit(Key(name))
        world.step(0.011 * (number + 1))


def check_replay(recorded, tape, fresh):
    replay(fresh, tape, types=TYPES)
    assert checksum(fresh) == checksum(recorded)
    assert fresh.resources[Log] == recorded.resources[Log]


@pytest.mark.parametrize("lead", [0, 3])
def test_a_replay_repeats_steps_and_events_from_wherever_recording_began(tape, lead):
    world = game()
    press(world, *[None] * lead)
    with record(world, tape):
        press(world, None, None)
        hero = world.find("hero")
        hero.emit(Ping(5), bubble=True)
        world.emit(Link(hero))
        press(world, None)
        world.emit(Ping(6))
    check_replay(world, tape, game())
    ended = checksum(world)
    replay(world, tape, types=TYPES)
    assert checksum(world) == ended


def test_an_event_is_recorded_as_it_was_when_emitted(tape):
    def build():
        world = new_world()
        world.on(Box, lambda box: world.resources[Log].lines.append(box.value.pop()))
        return world

    world = build()
    with record(world, tape):
        event = Box([1, 2])
        world.emit(event)
        world.emit(event)
    check_replay(world, tape, build())


@pytest.mark.parametrize("in_step", [True, False])
@pytest.mark.parametrize("key", ["load", "load if there"])
@pytest.mark.parametrize("since", ["gone", "changed"])
def test_a_quickload_replays_whatever_has_become_of_the_file(path, tape, in_step, key, since):
    world = game(path, in_step=in_step)
    with record(world, tape):
        press(world, key, None, "save", None, key, None, key, None)
    path.unlink()
    if since == "changed":
        save(World(), path)
    kept = path.exists() and path.read_bytes()
    check_replay(world, tape, game(path, in_step=in_step))
    assert (path.exists() and path.read_bytes()) == kept


def test_a_quickload_of_a_damaged_file_fails_in_the_replay_too(path, tape):
    path.write_bytes(b"junk")
    world = game(path)
    with record(world, tape):
        press(world, "load", None)
    save(world, path)
    check_replay(world, tape, game(path))


def test_loads_and_restores_from_outside_are_replayed(path, tape):
    world = game()
    with record(world, tape):
        press(world, None)
        snap = snapshot(world)
        save(world, path)
        press(world, None, None)
        restore(world, snap)
        press(world, None)
        load(world, path, types=TYPES)
        press(world, None)
    path.unlink()
    check_replay(world, tape, game())


def test_the_games_own_rollbacks_take_no_room_and_keep_transient_fields(tape):
    world = game()
    with record(world, tape):
        press(world, "back", *["snap", None, "back"] * 30)
    # The start, the snapshot from before it, and the end.
    assert [tag for tag, _ in forging.chunks_of(tape)].count(b"DESC") == 3
    fresh = game()
    check_replay(world, tape, fresh)
    assert fresh.find("hero")[Picture].image == "loaded art"


def test_a_snapshot_from_before_the_recording_is_in_the_file(tape):
    world = game()
    press(world, None, "snap", None)
    with record(world, tape):
        press(world, None, "back", None)
    check_replay(world, tape, game())


@pytest.mark.parametrize(
    ("every", "words"),
    [(None, "diverged at step 6: "), (4, "at step 8 or before.*agreed at step 4")],
)
def test_a_replay_that_diverges_says_at_which_step(tape, every, words):
    world = game()
    with record(world, tape, check_every=every):
        press(world, *[None] * 5)
        world.find("hero")[Position].y = 1
        press(world, *[None] * 5)
    fresh = game()
    with pytest.raises(FormatError, match=words):
        replay(fresh, tape, types=TYPES)
    with record(fresh, tape):
        fresh.step()


def test_a_large_world_is_checked_less_often_but_always_at_the_end(tape):
    world = World()
    world.spawn_many(3000, Box())
    with record(world, tape):
        world.step()
        world.spawn()
        world.step()
    with pytest.raises(FormatError, match=r"at step 2 or before.*agreed at step 0"):
        replay(World(), tape, types=TYPES)


def test_a_change_after_the_last_step_is_a_divergence_too(tape):
    world = game()
    with record(world, tape):
        world.step()
        world.spawn()
    with pytest.raises(FormatError, match="after step 1"):
        replay(game(), tape, types=TYPES)


def test_a_crash_is_recorded_and_replayed(tape):
    def build():
        def fragile(world: World) -> None:
            if world.time.tick in (2, 4):
                raise ZeroDivisionError(world.time.tick)

        world = game()
        world.add_system(fragile)
        return world

    world = build()
    with pytest.raises(ZeroDivisionError, match="4"), record(world, tape):
        world.step()
        with pytest.raises(ZeroDivisionError):
            world.step()
        world.step()
        world.step()
    with pytest.raises(ZeroDivisionError, match="In step 4 of"):
        replay(build(), tape, types=TYPES)


def test_an_event_that_cannot_be_recorded_is_refused_and_the_recording_goes_on(tape):
    world = game()
    with record(world, tape):
        with pytest.raises(CoveyError, match=r"Box\.value of the recording's input"):
            world.emit(Box(threading.Lock()))
        press(world, None)
    check_replay(world, tape, game())


def test_a_class_that_only_a_late_event_needs_is_missed_before_anything_changes(tape):
    world = game()
    press(world, None)
    with record(world, tape):
        press(world, None, None, "snap")
    fresh = game()
    with pytest.raises(FormatError, match='"Key", which is not in types'):
        replay(fresh, tape, types=[parts])
    assert checksum(fresh) == checksum(game())


def test_a_recording_that_cannot_be_written_leaves_the_old_one(tape, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tape.write_bytes(b"old")
    world = World()
    with pytest.raises(OSError, match="No space"), record(world, tape):
        monkeypatch.setattr(ChunkWriter, "write", full)
        restore(world, snapshot(game()))
        world.step()
    assert world.time.tick == 1
    assert tape.read_bytes() == b"old" and list(tape.parent.iterdir()) == [tape]


def test_one_recording_at_a_time(tape, path):
    world = World()
    with (
        record(world, tape),
        pytest.raises(CoveyError, match="being recorded"),
        record(world, path),
    ):
        pass


def test_a_long_recording_is_small(tape):
    world = World()
    with record(world, tape, check_every=60):
        for _ in range(5000):
            world.step()
    assert tape.stat().st_size < 100_000
    fresh = World()
    replay(fresh, tape)
    assert fresh.time.tick == 5000
