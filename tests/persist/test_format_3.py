"""What format 3 added, in the files that `island.py` wrote. `test_fixtures.py` has the rest."""

import json
import shutil
import sys
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest

from covey import Entity, World, checksum, kit, load
from covey.cli import main
from covey.persist import replay
from tests.internals import Description, entries
from tests.persist import forging, island
from tests.persist.island import LAVA, TERRAINS, TYPES, Bag, Ground, Heights, Log, Seed, Trail

FOLDER = Path(__file__).with_name("fixtures")

pytestmark = pytest.mark.filterwarnings("error")


def test_a_save_keeps_constants_shared_memory_moved_objects_and_the_cap():
    world = World()
    island.setup(world)
    bag, heights = world.find("ann")[Bag], world.resources[Heights]
    load(world, FOLDER / "3-island.save", TYPES)
    assert checksum(world) == "c496899d20adfb40869376921f2f61a4"
    ann, bob = world.find("ann"), world.find("bob")
    assert ann[Ground].terrain is LAVA and bob[Ground].terrain is TERRAINS["sand"]
    assert bob[island.Lookout].seen == [[9]] and bob[island.Lookout].seen[0] is LAVA.costs
    assert Bag not in ann and bob[Bag] is bag and bag.items == [0]
    assert island.Shield not in world.resources
    bob.emit(island.Order(None))
    assert bob[island.Lookout].seen[1:] == ["first", "second", "third"]

    assert world.resources[Heights] is heights
    assert heights.grid.tolist() == [[0, 1, 2, 3], [4, 50, 6, 7], [8, 9, 10, 11]]
    heights.flipped[0, 2] = -1
    assert heights.inner.tolist() == [[50, 6], [9, -1]]

    parts, values, children, hit, handler = world.find("chest")[Bag].items
    own = world.random, world.time, world.states, world.resources, world.resources[island.Speaker]
    assert [*map(id, parts)] == [*map(id, own)] and values == island.kit_values()
    assert (children.single().text, children.single().align) == ("Ahoy", "right")
    assert hit == kit.RayHit(world.find("sign"), 1, 2, 0, 1) and hit.cell == (3, 4)
    handler.cancel()

    assert (world.seed, world.time.tick) == (3, 4)
    world.step(1.0)
    assert world.time.tick == 8


def test_a_large_save_keeps_the_order_of_its_rows():
    world = island.large()
    load(world, FOLDER / "3-large.save", TYPES)
    assert checksum(world) == "7aa3187406f9c851268b8608862bc927"
    with world.query(Entity, Seed).arrays() as (ids, seeds):
        assert set(seeds["number"].tolist()) == set(range(island.SEEDS))
        assert (np.diff(ids % 2**32) < 0).any()
    assert (len(world), world.resources[Trail].digest) == (9119, 897866)
    world.run(3)
    assert (len(world), world.resources[Trail].digest) == (9190, 562850)


def test_a_recording_keeps_settings_of_time_errors_and_an_interrupt():
    world = island.small()
    replay(world, FOLDER / "3-island.recording", TYPES)
    assert checksum(world) == "b3419113eb37693ad1d48daaaf08500a"
    lava, sand, *rest = world.resources[Log].lines
    assert lava is LAVA and sand is TERRAINS["sand"] and rest == ["fail", "load", "interrupt"]
    assert (world.seed, world.time.fixed_dt, world.time.scale) == (11, 0.125, 2)
    assert (world.time.tick, world.time.elapsed) == (5, 0.625)


def test_a_recording_of_the_command_keeps_its_seed_and_settings(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", sys.path[:])
    tape = f"--replay={FOLDER / '3-command.recording'}"
    assert main(["run", shutil.copy(island.__file__, tmp_path), "--headless", "--json", tape]) == 0
    report = json.loads(capsys.readouterr().out)["report"]
    assert report == {"coins": 13, "lines": [0, 1, 2], "seed": 5}


def test_the_fixtures_hold_every_key_of_a_description_and_every_kind_of_entry():
    files = [*FOLDER.glob("3*.save"), *FOLDER.glob("3*.recording")]
    chunks = [chunk for path in files for chunk in forging.chunks_of(path)]
    descriptions = [msgspec.msgpack.decode(data) for tag, data in chunks if tag == b"DESC"]
    keys = {key for each in descriptions for key, value in each.items() if value}
    assert set(Description.__struct_fields__) - keys == {"unsure"}  # That takes a file of format 1.
    played = [msgspec.msgpack.decode(data) for tag, data in chunks if tag == b"PLAY"]
    tags = {entry[0] for each in played for entry in each}
    assert tags == {kind.__struct_config__.tag for kind in get_args(entries.Entry)}
