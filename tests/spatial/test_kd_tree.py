"""Layouts that defeat a grid: searches stay cheap, and give what they give without the tree."""

import numpy as np
import pytest

from covey import Commands, LiveNear, Near, Rng, Space, World, columns, compiled
from covey.spatial import Grid
from tests.internals import cell_lists, forced, kd_tree, search
from tests.spatial.brute import INF, Cell, Point, eighths

COUNT = 600


def line(axis, sides, count=COUNT):
    return np.outer(np.arange(count), np.eye(sides)[axis])


def layouts():
    rng, half = np.random.default_rng(0), COUNT // 2
    for sides in (2, 3):
        yield f"one spot in {sides}D", np.ones((COUNT, sides))
        yield f"two spots in {sides}D", line(sides - 1, sides) % 2 * 50
        for axis in range(sides):
            along, aside = line(axis, sides, half), np.eye(sides)[axis - 1] * 1e7
            clumps = rng.random((COUNT, sides)) + line(axis, sides) // 6 * 10
            yield f"clumps along {'xyz'[axis]} in {sides}D", clumps
            yield f"far lines along {'xyz'[axis]} in {sides}D", np.vstack([along, along + aside])


LAYOUTS = dict(layouts())


def world_of(points, space, system, cls=Point):
    world = World(seed=1)
    world.resources.add(space)
    world.spawn_many(len(points), columns(cls, **dict(zip("xyz", points.T, strict=False))))
    world.add_system(system, name="search")
    return world


@pytest.fixture
def tested(monkeypatch):
    """Counts the points and the boxes that are tested, with the budget cut to suit few points."""
    count, scan, difference, gap = [0], search.scan, kd_tree.difference, kd_tree.squared_gap

    def counting(function, cost=lambda *_: 1):
        def counted(*args):
            count[0] += cost(*args)
            return function(*args)

        return counted

    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.setattr(search, "scan", counting(scan, lambda _, at, end, *__: min(end - at, 16)))
    monkeypatch.setattr(kd_tree, "squared_gap", counting(gap))
    for module in (kd_tree, cell_lists):
        monkeypatch.setattr(module, "difference", counting(difference))
    for module in (kd_tree, search, cell_lists):
        monkeypatch.setattr(module, "FREE_TESTS", 32)
    monkeypatch.setattr(kd_tree, "TREE_TESTS", 4)
    return count


@pytest.mark.parametrize("kind", [Near, LiveNear])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_search_tests_few_points_however_they_lie(name, kind, tested):
    points = LAYOUTS[name]

    def look(pos: Point, near: kind[Point]):
        assert near.nearest(pos.x, pos.y, INF, z=pos.z if points.shape[1] == 3 else None)
        if "spot" not in name:
            near.around(pos, 0.25)

    world_of(points, Space((INF,) * points.shape[1]), look).step()
    assert tested[0] < 150 * COUNT  # Testing them all would take four to eight times that.


def test_a_crowd_on_one_spot_eats_its_nearest_in_linear_time(tested):
    def eat(cell: Cell, near: LiveNear[Cell], commands: Commands):
        commands.despawn(near.nearest(cell.x, cell.y, 1))
        assert near.is_empty(1, 0) and not near.is_empty(0, 0)

    world = world_of(np.zeros((COUNT, 2), int), Space((INF, INF)), eat, Cell)
    world.step()
    assert 0 < len(world) < COUNT and tested[0] < 150 * COUNT


def test_pairs_along_z_test_few_points(tested):
    assert len(Grid(LAYOUTS["far lines along z in 3D"]).pairs(1)) == COUNT - 2
    assert tested[0] < 75 * COUNT


@pytest.mark.parametrize("kind", [Near, LiveNear])
@pytest.mark.parametrize("size", [(16, 9), (8, 6, 10), (INF, 3, INF)], ids=str)
def test_the_tree_gives_the_same_rows_in_the_same_order(size, kind, monkeypatch):
    def roam(pos: Point, near: kind[Point], rng: Rng, commands: Commands):
        depth, radius = pos.z if len(size) == 3 else None, rng.choice([0, 0.5, 1, 2, 2, 4.5])
        rows = near.around(pos, radius, square=rng.random() < 0.5)
        seen.append(([row[0] for row in rows], near.nearest(pos.x, pos.y, radius, z=depth)))
        if rng.random() < 0.1 and seen[-1][1]:
            commands.despawn(seen[-1][1])
        pos.x += rng.randrange(-20, 21) / 8

    points, results = eighths(size, 70), []
    points[::40, 0] = np.nan
    monkeypatch.setenv("COVEY_COMPILE", "0")
    for module in (kd_tree, search, cell_lists):
        monkeypatch.setattr(module, "BATCH", 32)
    for free in (10**9, -(10**4)):  # No search is charged for, or all are.
        monkeypatch.setattr(kd_tree, "FREE_TESTS", free)
        results.append(seen := [])
        world_of(points, Space(size, wrap=True), roam).step()
        seen.append(Grid(points, wrap=size).pairs(2).tolist())
    assert results[0] == results[1]


def test_machine_code_makes_the_tree_and_keeps_the_order(monkeypatch):
    points = np.random.default_rng(1).permutation(
        np.vstack([line(2, 3, 400), line(2, 3, 400) + np.array([1e7, 1e7, 0])])
    )
    with forced("machine"):
        grid = Grid(points)
        found = grid.pairs(3)
    assert kd_tree.is_ready(grid._index.tables)
    monkeypatch.setattr(kd_tree, "FREE_TESTS", 10**9)
    with forced("python"):
        assert np.array_equal(Grid(points).pairs(3), found)


def test_a_compiled_system_keeps_the_tree_current_as_plain_python_does(machine_loops):
    def scatter(cell: Cell, near: LiveNear[Cell], rng: Rng, commands: Commands):
        if rng.random() < 0.3:
            commands.despawn(near.nearest(cell.x, cell.y, INF))
        cell.x = near.nearest(cell.x, cell.y, INF) % 7 + near.is_empty(1, 0)
        for id, _, _ in near.around(Cell(3, 0), 1):
            cell.y = (cell.y * 31 + id) % 5

    ends = []
    for system in (scatter, compiled(scatter)):
        world = world_of(np.zeros((400, 2), int), Space((INF, INF)), system, Cell)
        world.step()
        ends.append([(cell.x, cell.y) for cell in world.query(Cell)])
    assert ends[0] == ends[1] and len(set(ends[0])) > 10
