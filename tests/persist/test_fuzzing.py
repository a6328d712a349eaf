"""Seeded damage behind valid checksums: a file is refused, or gives a world that works."""

import random
import warnings

import msgspec
import pytest

from covey import Entity, FormatError, World, checksum, load
from covey.persist import replay
from tests.internals import RECORDING, SAVE, DivergenceError
from tests.persist import forging
from tests.persist.test_fixtures import FOLDER, TYPES

ROUNDS = 500
ODD = [None, True, -1, 0, 1, 2, 3, 64, 2**32, 2**63 - 1, 2**64 - 1, 0.0, float("nan"), "", "list"]
ODD += ["tuple", "set", "entity", "<f8", "covey.Dying", b"", [], [0], [1], [5], [[0]], {}]


def places(tree):
    found = [(tree, key) for key in (tree if isinstance(tree, dict) else range(len(tree)))]
    for holder, key in found:
        if isinstance(item := holder[key], list | dict):
            found += [(item, k) for k in (item if isinstance(item, dict) else range(len(item)))]
    return found


def mutate(rng, chunks):
    chunks = [list(chunk) for chunk in chunks]
    texts = [chunk for chunk in chunks if chunk[0] in (b"DESC", b"PLAY")]
    chunk = rng.choice(texts if rng.random() < 0.8 else chunks)
    if rng.random() < 0.03:
        chunks.remove(chunk)
    elif chunk in texts and rng.random() < 0.85:
        tree = msgspec.msgpack.decode(chunk[1])
        (holder, key), (source, other) = rng.choices(places(tree), k=2)
        if rng.random() < 0.2:
            del holder[key]
        elif type(holder[key]) is int and rng.random() < 0.7:
            holder[key] = rng.randrange(60)
        else:
            value = rng.choice([rng.choice(ODD), source[other]])
            holder[key] = msgspec.msgpack.decode(msgspec.msgpack.encode(value))
        chunk[1] = msgspec.msgpack.encode(tree)
    else:
        at = rng.randrange(len(chunk[1]) + 1)
        piece = rng.choice([b"", b"\0", b"\1", b"\xff", rng.randbytes(1), rng.randbytes(8)])
        chunk[1] = chunk[1][:at] + piece + chunk[1][at + rng.choice([1, len(piece)]) :]
    return chunks


def use(world):
    for entity in world.query(Entity):
        assert world.entity(entity.id) == entity
        assert all(child.parent == entity for child in entity.children)
        assert all(type(entity.is_enabled(each.__class__)) is bool for each in entity.components)
    count = len(world)
    assert count == len(world.query(Entity)) == len(list(world.query(Entity)))
    assert len({entity.id for entity in world.spawn_many(9)} - {0}) == 9
    assert len(list(world.query(Entity))) == count + 9
    world.step()
    world.query(Entity).despawn()
    assert not len(world)


@pytest.mark.parametrize(
    ("name", "kind", "read"), [("1.save", SAVE, load), ("1.recording", RECORDING, replay)]
)
def test_a_damaged_file_is_refused_whole_or_gives_a_working_world(path, name, kind, read):
    rng, chunks = random.Random(name), forging.chunks_of(FOLDER / name)
    outcomes = set()
    for _ in range(ROUNDS if kind is SAVE else ROUNDS // 2):
        forging.write(path, mutate(rng, chunks), kind)
        world = World()
        world.spawn(name="untouched")
        before = checksum(world)
        try:
            with warnings.catch_warnings(action="ignore"):
                read(world, path, types=TYPES)
        except DivergenceError:
            outcomes.add("opened")
        except FormatError:
            outcomes.add("refused")
            assert checksum(world) == before
        else:
            outcomes.add("opened")
        use(world)
    assert outcomes == {"opened", "refused"}
