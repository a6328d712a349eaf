"""State on its way to a stream or another process, and files that several processes touch."""

import copy
import dataclasses
import enum
import gzip
import io
import os
import pickle
import subprocess
import sys

import pytest

import covey
from covey import Behaviour, CoveyError, FormatError, World, checksum, load, restore, save, snapshot
from covey.persist import record, replay
from tests.internals import replacing
from tests.persist.parts import Box
from tests.persist.test_sections import Debt, Note
from tests.platforms import needs_posix

BOUND = []


class Mode(enum.Enum):
    MENU = 1
    PLAY = 2


class Guard(Behaviour):
    def on_bind(self):
        BOUND.append(self.entity.world)


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and moves a few bytes at a time."""

    def __init__(self):
        self.data = bytearray()

    readable = writable = lambda self: True

    def write(self, data):
        self.data += data[:7]
        return len(data[:7])

    def readinto(self, into):
        size = min(len(into), 7, len(self.data))
        into[:size], self.data = self.data[:size], self.data[size:]
        return size


def small():
    made = World(seed=3)
    made.spawn(Debt(2), Box([made.spawn(name="a")]))
    return made


def test_a_file_object_holds_the_same_bytes_and_may_hold_more(path):
    file, other = io.BytesIO(), World()
    save(small(), path)
    save(small(), file)
    assert file.getvalue() == path.read_bytes()
    file.write(b"more")
    file.seek(0)
    load(other, file, types=[Debt, Box])
    assert checksum(other) == checksum(small()) and file.read() == b"more"


def test_streams_and_compressed_files(path):
    stream, first, second = Trickle(), World(), World()
    save(small(), stream)
    load(first, stream, types=[Debt, Box])
    with gzip.open(path, "wb") as file:
        save(small(), file)
    with gzip.open(path) as file:
        load(second, file, types=[Debt, Box])
    assert checksum(first) == checksum(second) == checksum(small())


def test_a_file_object_that_will_not_do_is_explained(path):
    file = io.BytesIO()
    save(small(), file)
    with pytest.raises(FormatError, match=r"BytesIO.*seek\(0\)"):
        load(World(), file)
    with pytest.raises(FormatError, match="cut short"):
        load(World(), io.BytesIO(file.getvalue()[:-30]))
    with pytest.raises(CoveyError, match='"wb", not as text'):
        save(World(), io.StringIO())
    with open(path, "wb") as file, pytest.raises(CoveyError, match="not open to read"):
        load(World(), file)


def test_a_snapshot_pickles_and_runs_no_behaviour():
    world = small()
    world.states.set(Mode.PLAY)
    world.spawn(Box(world.emit_after(1.0, Note())), parent=world.find("a"))
    cache = world.resources.add(Note("here"), transient=True)
    hero = world.spawn(Debt(1), Guard())
    hero.add(Box([hero, hero[Debt], world, cache]))
    BOUND.clear()
    snap = snapshot(world)
    twice = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(snap))))
    other = World()
    other.resources.add(Note("there"), transient=True)
    for _ in range(2):
        restore(other, twice)
        assert checksum(other) == checksum(world)
        other.entity(hero.id)[Debt].amount = 9
    assert [other, other] == BOUND and repr(twice) == repr(snap) and copy.copy(snap) is snap


@pytest.mark.parametrize("pick", [lambda w: w, lambda w: w.spawn(), lambda w: [w.query(Box)]])
def test_pickling_a_world_or_an_entity_explains_itself(pick):
    with pytest.raises(CoveyError, match=r"snapshot\(world\).*entity\.id"):
        pickle.dumps(pick(World()))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy])
def test_a_world_is_not_copied(clone):
    with pytest.raises(TypeError, match=r"restore\(it, snapshot\(world\)\)"):
        clone(World())


def test_a_world_inside_a_copy_is_a_reference():
    held = World()
    for clone in (
        lambda: copy.deepcopy([held])[0],
        lambda: copy.deepcopy((held, []))[0],
        lambda: dataclasses.astuple(copy.deepcopy(Box(held)))[0],
    ):
        with pytest.warns(UserWarning, match="refers to the same"):
            assert clone() is held


@pytest.mark.filterwarnings("error")
def test_coveys_own_copies_share_a_world_in_silence():
    held = World()
    assert held.spawn_many(2, Box(held))[1][Box] == Box(held)


FORKING = """
import os, sys
from covey import World
from covey.persist import record
world = World()
with record(world, sys.argv[1]):
    world.step()
    if not os.fork():
        for _ in range(2100):
            world.step()
        sys.exit()
    assert os.wait()[1] == 0 and not os.path.exists(sys.argv[1])
    world.step()
"""


@needs_posix
def test_a_forked_child_leaves_the_recording_to_its_parent(path):
    subprocess.run([sys.executable, "-c", FORKING, path], check=True)
    played = World()
    replay(played, path)
    assert played.time.tick == 2


def test_a_save_clears_a_killed_ones_draft_but_no_other(path):
    killed, mine = path.with_name(".game.save.0123456789ab.tmp"), path.with_name(".game.save.a.tmp")
    with replacing(path) as live:
        for each in (killed, mine):
            each.write_bytes(b"half")
            os.utime(each, (0, 0))
        save(World(), path)
        assert os.path.exists(live.name)
    assert sorted(path.parent.iterdir()) == [mine, path]


def test_the_errors_are_public(path):
    played = World()
    with record(played, path):
        played.spawn()
        played.step()
    with pytest.raises(covey.DivergenceError):
        replay(World(), path)
    played.spawn(Box(print))
    with pytest.raises(covey.UnsavableError):
        save(played, path)
