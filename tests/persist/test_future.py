"""After a restore or load, the future is the same."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from covey import checksum, load, restore, save, snapshot
from tests.persist import parts
from tests.persist.histories import OPERATIONS, play, view
from tests.persist.parts import new_world

numbers = st.integers(0, 40)
histories = st.lists(st.tuples(st.sampled_from(OPERATIONS), numbers, numbers), max_size=40)


def random_history(rng, length):
    return [(rng.choice(OPERATIONS), rng.randrange(41), rng.randrange(41)) for _ in range(length)]


def outcome(world, history):
    play(world, history)
    return checksum(world), view(world)


def check_interruptions(past, detour, future, path):
    expected = outcome(new_world(), past + future)
    world, other = new_world(), new_world(seed=9)
    for each in (world, other):
        save(each, path)  # This ends their setup, which a file takes to be the same.
    play(world, past)
    snap = snapshot(world)
    save(world, path)
    saved = path.read_bytes()
    for target in (world, other):
        play(target, detour)
        restore(target, snap)
        assert outcome(target, future) == expected
        load(target, path, types=[parts])
        save(target, path)
        assert path.read_bytes() == saved
        assert outcome(target, future) == expected


@settings(max_examples=30)
@given(histories, histories, histories)
def test_an_interrupted_history_ends_as_an_uninterrupted_one(
    tmp_path_factory, past, detour, future
):
    check_interruptions(past, detour, future, tmp_path_factory.getbasetemp() / "history.save")


def test_long_histories_do_too(path):
    rng = random.Random(1)
    for _ in range(4):
        check_interruptions(*(random_history(rng, n) for n in (150, 50, 60)), path)


RESUME = """
import json, sys
from covey import load, save
from tests.persist import parts, test_future
for path, past, future in json.load(sys.stdin):
    world = parts.new_world(seed=5)
    load(world, path, types=[parts])
    print(json.dumps(test_future.outcome(world, future)))
    world = parts.new_world()
    test_future.play(world, past)
    world.spawn(parts.Box({"sets", "of", "any", ("order", 1), frozenset("xyz"), parts.Ping(3)}))
    save(world, path + ".again")
"""


def test_another_process_goes_on_the_same_way_and_saves_the_same_bytes(tmp_path):
    rng, cases, expected, saved = random.Random(2), [], [], []
    for number in range(6):
        past, future = random_history(rng, 80), random_history(rng, 40)
        world, path = new_world(), tmp_path / f"{number}.save"
        play(world, past)
        save(world, path)
        snap = snapshot(world)
        world.spawn(parts.Box({parts.Ping(3), frozenset("zyx"), ("order", 1), "any", "of", "sets"}))
        save(world, tmp_path / "with-set.save")
        saved.append((tmp_path / "with-set.save").read_bytes())
        restore(world, snap)
        cases.append((str(path), past, future))
        expected.append(list(outcome(world, future)))
    done = subprocess.run(
        [sys.executable, "-c", RESUME],
        input=json.dumps(cases),
        env={**os.environ, "PYTHONHASHSEED": "77"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert list(map(json.loads, done.stdout.splitlines())) == expected
    assert [Path(f"{path}.again").read_bytes() for path, _, _ in cases] == saved
