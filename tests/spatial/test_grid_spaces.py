"""`Grid` with three dimensions and with wrapping."""

import pickle

import numpy as np
import pytest

from covey import CoveyError
from covey.spatial import Grid
from tests.internals import search
from tests.spatial.brute import INF, eighths, in_reach, ways

pytestmark = pytest.mark.usefixtures("machine_loops")

SIZES = [(16, 9), (5.5, INF), (8, 6, 10), (INF, INF, INF), (INF, 3, 40)]
RADII = (0, 0.125, 1, 3, 4.5, 7, 100, INF, np.nan)


@pytest.fixture(params=SIZES, ids=str)
def size(request):
    return request.param


def grid_of(points, size):
    return Grid(points, wrap=size if min(size) < INF else None)


def test_within_equals_brute_force(size):
    points = eighths(size, 600)
    points[::50, -1] = np.nan
    grid = grid_of(points, size)
    for centre in points[::23]:
        way, depth = ways(points, centre, size, True), dict(zip("z", centre[2:], strict=False))
        for radius in RADII:
            expected = np.flatnonzero(in_reach(way, radius))
            assert np.array_equal(grid.within(*centre[:2], radius, **depth), expected)


def test_pairs_equal_brute_force(size):
    points = eighths(size, 120)
    grid, every = grid_of(points, size), [ways(points, centre, size, True) for centre in points]
    for radius in RADII:
        expected = np.argwhere(np.triu([in_reach(way, radius) for way in every], 1))
        found = grid.pairs(radius)
        assert np.array_equal(found[np.argsort(found @ [len(points), 1])], expected)


def test_a_box_goes_on_round_a_side_that_wraps(size):
    points = eighths(size, 300)
    grid, wraps = grid_of(points, size), np.isfinite(size)
    for low in points[::31]:
        beyond = np.where(wraps, (points - low) % np.where(wraps, size, 1), points - low)
        for length in (-1, 0, 2.5, 8, 50):
            high = low + length
            depths = {"z0": low[2], "z1": high[2]} if len(size) == 3 else {}
            expected = np.flatnonzero(((beyond >= 0) & (beyond <= length)).all(axis=1))
            assert np.array_equal(grid.in_box(*low[:2], *high[:2], **depths), expected)


def test_python_and_a_copy_give_the_same_pairs_in_the_same_order(size, monkeypatch):
    points = np.random.default_rng(1).normal(0, 3, (200, len(size)))
    grid = grid_of(points, size)
    assert np.array_equal(pickle.loads(pickle.dumps(grid)).pairs(1), grid.pairs(1))
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert np.array_equal(grid_of(points, size).pairs(1), grid.pairs(1))


def test_a_search_in_depth_tests_few_of_the_points_in_its_column(monkeypatch):
    tested, scan = [], search.scan

    def counting(points, begin, *rest):
        stop, found = scan(points, begin, *rest)
        tested.append(stop - begin)
        return stop, found

    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.setattr(search, "scan", counting)
    points = np.random.default_rng(2).random((4000, 3)) * (2, 2, 1000)
    grid = Grid(points)
    for x, y, z in points[:50]:
        grid.within(x, y, 1, z=z)
    assert sum(tested) < 50 * len(points) / 10


def test_no_points_wrap_in_any_dimension():
    assert Grid([], wrap=(1, 1, 1)).within(0, 0, 1, z=0).size == 0
    assert Grid([], wrap=(1, 1)).pairs(1).shape == (0, 2)


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: Grid([(0, 0)], wrap=(0, 5)), "above 0"),
        (lambda: Grid([(0, 0)], wrap=True), "two or three numbers"),
        (lambda: Grid([(0, 0)], wrap=(5, 5, 5)), "3 sides, but the points have 2"),
        (lambda: Grid([(0, 0, 0)]).within(0, 0, 1), "needs z="),
        (lambda: Grid([(0, 0)]).within(0, 0, 1, z=2), "takes no z"),
        (lambda: Grid([(0, 0)]).in_box(0, 0, 1, 1, z0=2), "takes no z"),
        (lambda: Grid([(0, 0, 0)]).pairs(-1), "cannot be negative"),
    ],
)
def test_a_slip_is_named(slip, words):
    with pytest.raises(CoveyError, match=words):
        slip()
