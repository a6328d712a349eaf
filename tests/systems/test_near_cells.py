"""Optional terms, the diamond, empty cells and draws from rows equal brute force."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from covey import (
    Commands,
    CoveyError,
    EntityId,
    Links,
    LiveNear,
    Lookup,
    Near,
    Res,
    Rng,
    Space,
    SystemDefinitionError,
    World,
    checksum,
    columns,
    compiled,
    packed,
    relation,
)
from tests.spatial.brute import INF, ways

pytestmark = pytest.mark.usefixtures("machine_loops")


@packed
class Cell:
    x: int = 0
    y: int = 0
    z: int = 0


@packed
class Purse:
    coins: int = 0


@packed
class Debt:
    coins: int = 1000


@packed
class Badge: ...


@dataclass(frozen=True)
class Survey:
    radius: float
    square: bool
    diamond: bool
    found: np.ndarray
    """By kind of search, caller and neighbour: 1, plus 2 for a badge, plus 4 for each coin."""
    empty: np.ndarray
    """By caller and cell: its place in the list, from 1."""


def tally(found, rows):
    for other, _, _, purse, badge in rows:
        found[other] += 1 + 2 * (badge is not None) + (0 if purse is None else 4 * purse.coins)


def look(
    id: EntityId,
    me: Cell,
    near: Near[Cell, Purse | None, Badge | None],
    live: LiveNear[Cell, Purse | None, Badge | None],
    it: Res[Survey],
):
    tally(it.found[0, id], near.around(me, it.radius, it.square, it.diamond))
    tally(it.found[1, id], live.around(me, it.radius, square=it.square, diamond=it.diamond))
    for number, cell in enumerate(live.empty_around(me, it.radius, it.square, it.diamond)):
        it.empty[id][cell] += number + 1


def reaches(way, radius, square, diamond):
    return np.linalg.norm(way, INF if square else 1 if diamond else 2, axis=1) <= radius


@pytest.mark.parametrize("space", [Space((9, 6)), Space((4, 5, 3), wrap=True)], ids=str)
def test_each_shape_finds_what_brute_force_does_plain_and_compiled(space):
    cells = np.array(list(itertools.product(*map(range, space.size))))
    points = np.random.default_rng(1).choice(cells, 30)
    taken = (cells[:, None] == points).all(axis=2).any(axis=1)
    worlds = World(), World()
    for world, system in zip(worlds, (look, compiled(look)), strict=True):
        world.resources.add(space)
        crowd = [world.spawn(Cell(*point)) for point in points.tolist()]
        for each in crowd[::2]:
            each.add(Purse(each.id))
        for each in crowd[::3]:
            each.add(Badge())
        crowd[4].disable(Purse)
        world.add_system(system)
    worth = np.array([1 + 2 * (Badge in e) + 4 * e.id * (e.id % 2 and e.id != 5) for e in crowd])
    shapes = [(False, False), (True, False), (False, True)]
    for radius, shape in itertools.product((0, 1, 2, 3.5, INF), shapes):
        for world in worlds:
            tables = np.zeros((2, 31, 31), int), np.zeros((31, *space.size), int)
            world.resources.add(Survey(float(radius), *shape, *tables))
            world.step()
        plain, machine = (world.resources[Survey] for world in worlds)
        assert (plain.found == machine.found).all() and (plain.empty == machine.empty).all()
        for row, point in enumerate(points):
            near = reaches(ways(points, point, space.size, space.wrap), radius, *shape)
            near[row] = False
            assert (plain.found[:, row + 1, 1:] == near * worth).all()
            free = reaches(ways(cells, point, space.size, space.wrap), radius, *shape) & ~taken
            numbers = plain.empty[row + 1].ravel()
            assert ((numbers > 0) == free).all()
            assert sorted(numbers[free]) == list(range(1, free.sum() + 1))
    for world in worlds:
        world.resources.add(Survey(1.0, True, True, *tables))
        with pytest.raises(CoveyError, match="both a square and a diamond"):
            world.step()


def test_an_optional_class_may_be_rare_or_unused_in_a_large_world():
    def count(me: Cell, purse: Purse, near: Near[Cell, Purse | None, Debt | None]):
        for _, _, other, debt in near.within(me.x, me.y, 1):
            purse.coins += 100 if other is None else other.coins
            purse.coins += 0 if debt is None else debt.coins

    for system in count, compiled(count):
        world = World()
        world.resources.add(Space((INF, INF)))
        crowd = world.spawn_many(21_000, columns(Cell, x=np.arange(21_000)))
        for at in 70, 71, 20_999:
            crowd[at].add(Purse(1))
        world.add_system(system)
        world.step()
        assert [purse.coins for purse in world.query(Purse)] == [103, 103, 102]


def test_the_position_cannot_be_optional(world):
    def lost(near: Near[Cell | None]): ...

    with pytest.raises(SystemDefinitionError, match="cannot be optional"):
        world.add_system(lost)


def test_an_endless_grid_has_empty_cells_below_zero_but_not_all_of_them(world):
    def look_far(me: Cell, near: LiveNear[Cell]):
        assert near.empty_around(me, 1, diamond=True) == [(0, -1), (-1, 0), (1, 0), (0, 1)]
        assert near.empty_around(me, float("nan")) == []
        near.empty_around(me, INF)

    world.resources.add(Space((INF, INF)))
    world.spawn(Cell())
    world.add_system(look_far)
    with pytest.raises(CoveyError, match="without end"):
        world.step()


@relation
@packed
class Knows:
    since: int = 0


def mingle(
    id: EntityId,
    me: Cell,
    near: LiveNear[Cell, Purse | None],
    knows: Links[Knows],
    purses: Lookup[Purse],
    rng: Rng,
    commands: Commands,
    log: Res[Survey],
):
    out = log.found[id]
    out[0], _, _, purse = rng.choice(near.around(me, 2))
    if purse:
        purse.coins += 1
    out[1], out[2] = rng.choice(knows.targets(id))[0], rng.choice(purses)[0]
    for at, (other, _) in enumerate(rng.sample(purses, 3)):
        out[3 + at] = other
    out[6] = rng.choices(knows.targets(id), [0, 1], k=2)[1][0]
    out[7] = sum(rng.sample((1, 10), 3, counts=[1, 2]))
    out[8] = rng.choices(range(3), cum_weights=(0.0, 2.0, 2.0))[0]
    me.z = rng.choice(range(9)) + len(rng.choices(purses, k=3)) + rng.sample(range(10**12), 2)[1]
    if cells := near.empty_around(me, 1, diamond=True):
        x, y = rng.choice(cells)
        commands.spawn(Cell(x, y, 0))


def test_draws_take_rows_and_a_newborn_takes_its_cell():
    results = []
    for system in mingle, compiled(mingle):
        world = World(seed=3)
        world.resources.add(Space((8, 2), wrap=True))
        log = world.resources.add(Survey(0.0, False, False, np.zeros((9, 9), int), np.zeros(1)))
        ring = [world.spawn(Cell(x), *[Purse()] * (x % 2)) for x in range(8)]
        for at, each in enumerate(ring):
            each.link(Knows(), ring[at - 1])
            each.link(Knows(), ring[at - 3])
        world.add_system(system)
        world.step()
        for id, (near, known, rich, *three, second, total, middle) in enumerate(log.found[1:], 1):
            assert (near - id) % 8 in (1, 2, 6, 7) and (id - known) % 8 in (1, 3)
            assert len(set(three)) == 3 and {rich, *three} <= {2, 4, 6, 8}
            assert ((id - second) % 8, total, middle) == (3, 21, 1)
        assert len({(cell.x, cell.y) for cell in world.query(Cell)}) == 16
        world.remove_system(system)
        results.append((log.found.tolist(), checksum(world)))
    assert results[0] == results[1]
