import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from covey.spatial import Grid
from tests.internals import CoveyError, Index

pytestmark = pytest.mark.usefixtures("machine_loops")

INF, NAN = np.inf, np.nan


def scatterings():
    rng = np.random.default_rng(7)
    even = rng.random((400, 2)) * 20
    clumps = np.concatenate([c + rng.normal(0, s, (150, 2)) for c, s in ((3, 0.01), (9, 0.3))])
    nested = np.concatenate([rng.random((60, 2)) * 1e-3**depth for depth in range(12)])
    steps = np.arange(300) * 0.25
    holes = even.copy()
    holes[::3, 0] = holes[::7, 1] = NAN
    endless = [[INF, 1], [-INF, 1], [2, INF], [INF, -INF], [INF, INF]]
    return {
        "none": np.empty((0, 2)),
        "one": even[:1],
        "few": even[:5],
        "even": even,
        "clumps": np.concatenate([even[:300], clumps]),
        "nested clumps": nested,
        "duplicates": np.repeat(even[:4], 90, axis=0),
        "all the same": np.full((200, 2), 2.5),
        "mostly the same": np.concatenate([np.full((300, 2), 2.5), even[:9]]),
        "level line": np.column_stack([steps, np.ones(300)]),
        "upright line": np.column_stack([np.ones(300), steps]),
        "slanted line": np.column_stack([steps, steps]),
        "lattice": np.mgrid[:20, :20].reshape(2, -1).T.astype(float),
        "far outlier": np.concatenate([even, [[1e12, -1e15]]]),
        "ever farther": np.column_stack([2.0 ** np.arange(-300, 300), np.zeros(600)]),
        "far from the origin": even + 1e15,
        "largest floats": np.concatenate([even[:99], (even[:200] / 10 - 1) * 1.7e308]),
        "smallest floats": even * 1e-320,
        "infinities": np.concatenate([even[:100], np.repeat(endless, 55, axis=0)]),
        "some NaN": holes,
        "all NaN": np.full((70, 2), NAN),
    }


POINTS = scatterings()
RADII = (0.0, 1e-7, 1.0, 5.0, INF, NAN)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=POINTS)
def points(request):
    return POINTS[request.param]


@pytest.fixture(params=["1", "0"], ids=["native", "python"])
def either_way(request, monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", request.param)


def squared_distances(points, x, y):
    with np.errstate(all="ignore"):
        return (points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2


def centres(points):
    own = points[:: len(points) // 6 + 1].tolist()
    return [*own, (3.0, 3.0), (10.5, 0.5), (-1e9, 4.0), (NAN, 1.0), (1.0, -INF)]


def test_pairs_equal_brute_force(points):
    grid = Grid(points)
    squared = squared_distances(points, points[:, :1], points[:, 1:])
    for radius in RADII:
        found = grid.pairs(radius)
        expected = np.argwhere(np.triu(squared <= radius * radius, 1))
        assert np.array_equal(found[np.argsort(found @ [len(points), 1])], expected)


def test_within_equals_brute_force(points, either_way):
    grid = Grid(points)
    for x, y in centres(points):
        squared = squared_distances(points, x, y)
        for radius in RADII:
            expected = np.flatnonzero(squared <= radius * radius)
            assert np.array_equal(grid.within(x, y, radius), expected)


def test_in_box_equals_brute_force(points, either_way):
    grid = Grid(points)
    xs, ys = points.T
    boxes = [(x, y, x + size, y + size) for x, y in centres(points) for size in (0, 2, -1)]
    for x0, y0, x1, y1 in [*boxes, (-INF, -INF, INF, INF), (1, -INF, 3, INF)]:
        expected = np.flatnonzero((x0 <= xs) & (xs <= x1) & (y0 <= ys) & (ys <= y1))
        assert np.array_equal(grid.in_box(x0, y0, x1, y1), expected)


def test_nearest_is_the_closest_other_and_the_lowest_id_among_equals(points, either_way):
    ids = np.random.default_rng(1).permutation(len(points)) + 1
    index = Index()
    index.fill(points, ids)
    for x, y in centres(points):
        squared = squared_distances(points, x, y)
        caller = int(ids[np.argsort(squared)[0]]) if len(ids) else 0
        for radius in RADII:
            hits = (squared <= radius * radius) & (ids != caller)
            expected = min(zip(squared[hits], ids[hits], strict=True), default=(0, 0))[1]
            assert index.nearest(x, y, radius, caller) == expected


def test_order_is_the_same_as_python_and_as_machine_code(points, monkeypatch):
    results = []
    for compiling in "10":
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        index = Index()
        index.fill(points)
        results.append((index.order.tobytes(), index.pairs(0.3).tobytes()))
    assert results[0] == results[1]


def test_order_does_not_depend_on_what_the_index_held_before(points):
    fresh, used = Index(), Index()
    fresh.fill(points)
    used.fill(np.tile(POINTS["nested clumps"], (2, 1)))
    used.pairs(0)
    used.fill(points)
    assert np.array_equal(fresh.order, used.order)


@pytest.mark.parametrize("name", ["clumps", "far outlier", "slanted line", "duplicates"])
def test_a_small_search_tests_few_points_however_they_lie(name, monkeypatch):
    from tests.internals import search

    tested = []
    scan = search.scan

    def counting(points, begin, end, *rest):
        stop, found = scan(points, begin, end, *rest)
        tested.append(stop - begin)
        return stop, found

    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.setattr(search, "scan", counting)
    grid = Grid(POINTS[name])
    for x, y in POINTS[name]:
        grid.within(x + 1e-4, y, 1e-5)
    assert sum(tested) < 25 * len(grid)


def test_bounds_are_inclusive():
    grid = Grid([(0, 0), (3, 4), (6, 8)])
    assert grid.within(0, 0, 5).tolist() == [0, 1]
    assert grid.in_box(3, 4, 6, 8).tolist() == [1, 2]
    assert sorted(grid.pairs(5).tolist()) == [[0, 1], [1, 2]]


def test_no_points_give_empty_arrays_of_indexes():
    grid = Grid([])
    assert grid.pairs(1).shape == (0, 2)
    assert grid.within(0, 0, 1).dtype == grid.in_box(0, 0, 1, 1).dtype == np.intp


@pytest.mark.parametrize("dtype", ["float32", "int16", ">f8"])
def test_any_numeric_array_serves_and_is_copied(dtype):
    points = np.asfortranarray(POINTS["lattice"].astype(dtype))[::-1]
    grid = Grid(points)
    points[:] = 0
    assert grid.within(19, 19, 1).tolist() == [0, 1, 20]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda grid: pickle.loads(pickle.dumps(grid))])
def test_a_copy_gives_the_same_answers(clone):
    grid = Grid(POINTS["some NaN"])
    assert np.array_equal(clone(grid).pairs(2), grid.pairs(2))


def test_threads_can_share_a_grid():
    grid = Grid(POINTS["clumps"])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(grid.pairs, [2.0] * 8))
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (np.zeros((4, 4)), r"shape \(4, 4\)"),
        ([1.0, 2.0], r"shape \(2,\)"),
        ([[1, 2], [3]], "array of numbers"),
        ([["a", "b"]], "not values of type"),
        (np.zeros(3, [("x", float), ("y", float)]), "column_stack"),
    ],
)
def test_what_is_not_points_is_refused(points, words):
    with pytest.raises(ValueError, match=words) as caught:
        Grid(points)
    assert isinstance(caught.value, CoveyError)


def test_a_negative_radius_is_refused():
    grid = Grid(POINTS["few"])
    with pytest.raises(ValueError, match="cannot be negative"):
        grid.pairs(-1)
    with pytest.raises(ValueError, match="cannot be negative"):
        grid.within(0, 0, -1)


def test_a_masked_point_matches_nothing():
    grid = Grid(np.ma.array([(0, 0), (0, 1), (1, 0)], mask=[(0, 0), (0, 1), (0, 0)]))
    assert grid.pairs(5).tolist() == [[0, 2]] and grid.within(0, 0, 5).tolist() == [0, 2]
