"""Linked entities that come and go by compiled commands, in whole steps."""

import gc
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Result
from covey import (
    ChildOf,
    Commands,
    Dt,
    EntityId,
    Links,
    Lookup,
    World,
    columns,
    compiled,
    packed,
    relation,
)

LIFE = 100
"""In steps, so that a hundredth are replaced in each."""
FOREVER = 10**9
OWNERS = 1000
WARM_UP, STEPS = 200, 1000


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Velocity:
    x: float = 1.0
    y: float = 2.0


@packed
class Offset:
    x: float = 1.0


@packed
class Life:
    steps: int = LIFE


@relation(exclusive=True)
@packed
class OwnedBy: ...


@compiled
def move(pos: Position, vel: Velocity, dt: Dt) -> None:
    pos.x += vel.x * dt
    pos.y += vel.y * dt


@compiled
def replace(id: EntityId, life: Life, commands: Commands) -> None:
    life.steps -= 1
    if life.steps == 0:
        commands.despawn(id)
        commands.spawn(Position(), Velocity(), Life())


@compiled
def replace_linked(id: EntityId, life: Life, owners: Links[OwnedBy], commands: Commands) -> None:
    life.steps -= 1
    if life.steps == 0:
        commands.despawn(id)
        new = commands.reserve()
        commands.add(new, Position())
        commands.add(new, Velocity())
        commands.add(new, Life())
        commands.link(new, OwnedBy(), owners.target(id))


@compiled
def place(id: EntityId, offset: Offset, parents: Links[ChildOf], at: Lookup[Position]) -> None:
    parent, own = at[parents.target(id)], at[id]
    own.x, own.y = parent.x + offset.x, parent.y


@compiled
def replace_tree(id: EntityId, life: Life, commands: Commands) -> None:
    """A tree is a root, three branches, and two leaves on each."""
    life.steps -= 1
    if life.steps == 0:
        commands.despawn(id)
        root = commands.reserve()
        commands.add(root, Position())
        commands.add(root, Velocity())
        commands.add(root, Life())
        for _ in range(3):
            branch = grow(commands, root)
            grow(commands, branch)
            grow(commands, branch)


def grow(commands: Commands, parent: int) -> int:
    child = commands.reserve()
    commands.add(child, Position())
    commands.add(child, Offset())
    commands.link(child, ChildOf(), parent)
    return child


def lives(count: int):
    return columns(Life, steps=np.random.default_rng(1).permutation(count) % LIFE + 1)


def crowd(count: int, linked: bool) -> World:
    world = World()
    owners = world.spawn_many(OWNERS).ids
    ids = world.spawn_many(count, Position(), Velocity(), lives(count)).ids
    if linked:
        world.link_many(ids, OwnedBy(), np.random.default_rng(2).choice(owners, count))
    world.add_system(move)
    world.add_system(replace_linked if linked else replace)
    return world


def forest(count: int, replaced: bool) -> World:
    world = World()
    life = lives(count) if replaced else Life(FOREVER)
    parents = world.spawn_many(count, Position(), Velocity(), life).ids
    for children in (3, 2):
        ids = world.spawn_many(len(parents) * children, Position(), Offset()).ids
        world.link_many(ids, ChildOf(), parents.repeat(children))
        parents = ids
    world.add_system(replace_tree)
    world.add_system(move)
    world.add_system(place, order="parents_first")
    return world


def played(*worlds: World) -> np.ndarray:
    """Return the seconds of each step, for worlds that take turns."""
    seconds = np.zeros((WARM_UP + STEPS, len(worlds)))
    gc.collect()
    gc.freeze()
    for row in seconds:
        for side, world in enumerate(worlds):
            start = time.perf_counter()
            world.step()
            row[side] = time.perf_counter() - start
    return seconds[WARM_UP:].T


def xs(query) -> np.ndarray:
    with query.arrays() as arrays:
        return np.sort(arrays[0]["x"])


def rows(work: str, against: str, worlds: list[World], target: float) -> list[Result]:
    ours, theirs = played(*worlds)
    return [
        Result(work, against, ours.mean(), theirs.mean(), "time", target),
        Result("Its worst step", "its mean", ours.max(), ours.mean(), "time"),
    ]


def bench_linked(scale) -> Iterator[Result]:
    count = 100_000 * scale
    worlds = [crowd(count, True), crowd(count, False)]
    work = f"{count:,} moving, each with a link, 1% replaced"
    found = rows(work, "the same with no links", worlds, 4)
    linked, plain = (world.query(Position, Life) for world in worlds)
    assert np.array_equal(xs(linked.having(OwnedBy)), xs(plain))
    yield from found


def bench_trees(scale) -> Iterator[Result]:
    count = 10_000 * scale
    worlds = [forest(count, True), forest(count, False)]
    work = f"{count:,} trees of 10, placed by their parents, 1% replaced"
    found = rows(work, "the same with none replaced", worlds, 3)
    for world in worlds:
        roots = xs(world.query(Position, Life))
        due = np.sort(np.append((roots + 1).repeat(3), (roots + 1 + 1).repeat(6)))
        assert len(roots) == count and np.array_equal(xs(world.query(Position, Offset)), due)
    yield from found
