import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from covey import (
    Commands,
    CompileError,
    CoveyError,
    Entity,
    EntityId,
    Near,
    Res,
    SystemDefinitionError,
    World,
    columns,
    compiled,
    packed,
    where,
)

pytestmark = pytest.mark.usefixtures("machine_loops")


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Tile:
    height: np.int8 = 0
    y: np.float32 = 0.0
    x: int = 0


@packed
class Mass:
    kilos: float = 1.0

    def doubled(self):
        return 2 * self.kilos


@packed
class Seen:
    count: int = 0
    ids: int = 0
    trail: int = 0
    kilos: float = 0.0
    closest: EntityId = 0


@packed
class Reach:
    radius: float = 1.0


@packed
class Hidden: ...


@dataclass
class Note:
    x: float = 0.0
    y: float = 0.0


def survey(pos: Position, seen: Seen, near: Near[Position, Mass], reach: Res[Reach]):
    seen.count = seen.ids = seen.trail = 0
    seen.kilos = 0.0
    for other, there, mass in near.within(pos.x, pos.y, reach.radius):
        seen.count += 1
        seen.ids += other % 1_000_003
        seen.trail = (seen.trail * 31 + other % 1_000_003) % 1_000_000_007  # Depends on the order.
        seen.kilos += mass.doubled() + (there.x - pos.x)
    seen.closest = near.nearest(pos.x, pos.y, radius=reach.radius)
    pos.x += 0.25


@pytest.fixture(params=["plain", "compiled", "uncompiled"])
def make(request, monkeypatch):
    """Makes a function a plain system, a compiled one, or a compiled one run as Python."""
    monkeypatch.setenv("COVEY_COMPILE", "0" if request.param == "uncompiled" else "1")
    return (lambda function: function) if request.param == "plain" else compiled


def world_of(points, system, radius=1.0):
    world = World()
    world.resources.add(Reach(radius))
    xs, ys = np.reshape(points, (-1, 2)).T
    kilos = np.random.default_rng(0).random(len(xs))
    rows = world.spawn_many(
        len(xs), columns(Position, x=xs, y=ys), columns(Mass, kilos=kilos), Seen()
    )
    world.add_system(system)
    return world, list(rows)


def seen_in(world):
    with world.query(Seen).arrays() as seen:
        return seen.copy()


def awkward_points(count):
    rng = np.random.default_rng(5)
    even = rng.random((count, 2)) * math.sqrt(count / 2)
    line = np.column_stack([np.arange(40) / 2, np.full(40, -3.0)])
    odd = [[1e13, -1e9], [math.nan, 1], [2, math.nan], [math.inf, 0]]
    points = [even, rng.normal(4, 0.01, (150, 2)), np.full((60, 2), 7.0), line, odd]
    return rng.permutation(np.concatenate(points))


def test_neighbours_and_the_nearest_equal_brute_force(make):
    points = awkward_points(300)
    world, rows = world_of(points, make(survey))
    world.step()
    ids = np.array([row.id for row in rows])
    with np.errstate(invalid="ignore"):
        squared = ((points[:, None] - points) ** 2).sum(axis=2)
    for row, distances in zip(rows, squared, strict=True):
        hits = distances <= 1
        others = hits & (ids != row.id)
        closest = min(zip(distances[others], ids[others], strict=True), default=(0, 0))[1]
        seen = row[Seen]
        expected = hits.sum(), (ids[hits] % 1_000_003).sum(), closest
        assert (seen.count, seen.ids, seen.closest) == expected


def test_plain_compiled_and_threaded_agree_to_the_bit(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    results = []
    threaded = compiled(parallel=True)(survey)
    for system, threads in ((survey, "1"), (compiled(survey), "1"), (threaded, "3")):
        monkeypatch.setenv("COVEY_THREADS", threads)
        world, rows = world_of(awkward_points(3000), system)
        world.step()
        for row in rows[::5]:
            row.despawn()
        for row in rows[1::5]:
            row.disable(Mass)
        world.step()
        seen = seen_in(world)
        results.append([seen[name].tobytes() for name in seen.dtype.names])
    assert results[0] == results[1] == results[2]


def test_a_capture_large_enough_to_share_among_threads_is_the_same(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    monkeypatch.setenv("COVEY_THREADS", "3")
    results = []
    for system in (compiled(survey), compiled(parallel=True)(survey)):
        world, _ = world_of(awkward_points(70_000), system)
        world.step()
        results.append(seen_in(world).tobytes())
    assert results[0] == results[1]


def test_rows_are_as_they_were_when_the_system_began(make):
    def swap(me: EntityId, pos: Position, mass: Mass, near: Near[Position, Mass]):
        x = pos.x
        pos.x = mass.kilos = 100.0
        for other, there, theirs in near.within(x, 0, 5):
            if other != me:
                pos.x, mass.kilos = there.x, theirs.kilos

    world = World()
    pair = [world.spawn(Position(x, 0), Mass(x * 10)) for x in (1, 2)]
    world.add_system(make(swap))
    world.step()
    assert [(e[Position].x, e[Mass].kilos) for e in pair] == [(2, 20), (1, 10)]


def test_each_run_sees_the_world_anew_as_it_grows_and_empties(make):
    world, _ = world_of([], make(survey), radius=math.inf)
    world.step()
    watcher = world.spawn(Position(), Seen())
    for count in (0, 700, 650, 21_000, 19_000, 3, 0):
        world.query(Mass).despawn()
        world.spawn_many(count, Position(), Mass())
        world.step()
        assert watcher[Seen].count == count
        assert bool(watcher[Seen].closest) == bool(count)


def test_where_and_switches_narrow_who_is_found(make):
    def count(seen: Seen, near: Annotated[Near[Position], where(having=[Note], without=[Hidden])]):
        here, nowhere = near.within(0, 0, 1), near.within(9, 9, 1)
        if here and not nowhere:
            seen.count = len(here) + bool(nowhere)

    world = World()
    watcher = world.spawn(Seen())
    world.spawn(Position(), Note())
    world.spawn(Position(), Note(), Hidden()).disable(Hidden)
    world.spawn(Position(), Note(), Hidden())
    world.spawn(Position(), Note()).disable(Position)
    world.spawn(Position())
    world.add_system(make(count))
    world.step()
    assert watcher[Seen].count == 2


def test_searches_nest_break_early_and_pass_to_helpers(make):
    def total(rows):
        height = 0
        for _, tile, _ in rows:
            height += tile.height
        return height

    def explore(seen: Seen, near: Near[Tile, Hidden]):
        rows = near.within(0, 0, 200)
        for step, (_, tile, _) in enumerate(rows):
            if step == 150:
                break
            seen.count += len(near.within(tile.x, tile.y, 0))
        seen.ids = total(rows) + total(rows)

    world = World()
    watcher = world.spawn(Seen())
    world.spawn_many(300, columns(Tile, x=np.arange(300), height=np.full(300, 3)), Hidden())
    world.add_system(make(explore))
    world.step()
    assert (watcher[Seen].count, watcher[Seen].ids) == (150, 2 * 3 * 201)


def test_a_neighbour_can_be_copied_through_commands(make):
    def imitate(me: EntityId, seen: Seen, near: Near[Position, Mass], commands: Commands):
        for _, _, mass in near.within(0, 0, 1):
            commands.add(me, mass)

    world = World()
    world.spawn(Position(), Mass(7))
    mimic = world.spawn(Seen())
    world.add_system(make(imitate))
    world.step()
    mimic[Mass].kilos += 1
    assert mimic[Mass].kilos == 8


def test_a_neighbour_cannot_be_written(make):
    def shove(pos: Position, near: Near[Position]):
        for _, there in near.within(pos.x, pos.y, 1):
            there.x += 1

    world = World()
    entity = world.spawn(Position())
    with pytest.raises(CoveyError, match="when the system began"):
        world.add_system(make(shove))
        world.step()
    assert entity[Position].x == 0


def test_a_negative_radius_raises(make):
    world, _ = world_of([(0, 0)], make(survey), radius=-1.0)
    with pytest.raises(ValueError, match="cannot be negative"):
        world.step()


def test_a_misspelt_method_names_the_two_that_exist(monkeypatch):
    @compiled
    def lost(pos: Position, near: Near[Position]):
        near.closest(pos.x, pos.y, 1)

    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    world.add_system(lost)
    with pytest.raises(CompileError, match=r"(?s)within.*nearest"):
        world.compile()


def test_a_loop_over_the_near_itself_points_to_within(monkeypatch):
    @compiled
    def lost(pos: Position, near: Near[Position]):
        for _, other in near:
            pos.x += other.x

    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    world.add_system(lost)
    with pytest.raises(CompileError, match=r"Loop over near\.within"):
        world.compile()


def test_a_plain_system_keeps_its_neighbours_while_it_changes_the_world():
    found = []

    def purge(entity: Entity, pos: Position, near: Near[Position]):
        found.append((near, near.within(0, 0, 9)))
        entity.world.spawn(Position(5, 5))
        entity.despawn()

    world = World()
    first, second = world.spawn(Position(1, 0)), world.spawn(Position(2, 0))
    world.add_system(purge)
    world.step()
    world.step()
    expected = [(first.id, 1), (second.id, 2)]
    for near, rows in found[:2]:
        assert [(id_, pos.x) for id_, pos in rows] == expected
        assert [(id_, pos.x) for id_, pos in near.within(0, 0, 9)] == expected
        assert isinstance(rows[0][1], Position)


def test_a_system_that_runs_once_has_no_caller_to_leave_out():
    picked = []

    def pick(near: Near[Position]):
        picked.append(near.nearest(0, 0, 5))

    world = World()
    entity = world.spawn(Position())
    world.add_system(pick)
    world.step()
    assert picked == [entity.id]


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        (Near, r"Near\["),
        (Near[Note], "packed"),
        (Near[Position, Note], "packed"),
        (Near[Mass, Position], "x and y"),
    ],
)
def test_a_near_needs_packed_classes_and_a_position_first(annotation, words, make):
    def system(pos: Position, near: annotation): ...

    with pytest.raises(SystemDefinitionError, match=words):
        World().add_system(make(system))
