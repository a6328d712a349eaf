"""`Near` in spaces that wrap or have depth, and `around` in any."""

import numpy as np
import pytest

from covey import (
    CoveyError,
    EntityId,
    LiveNear,
    Near,
    Res,
    Space,
    SystemDefinitionError,
    World,
    columns,
    compiled,
    packed,
    where,
)
from tests.spatial.brute import INF, Cell, Point, Sight, eighths, in_reach, ways

pytestmark = pytest.mark.usefixtures("machine_loops")


@packed
class Seen:
    count: int = 0
    pull: float = 0.0
    lengths: float = 0.0
    trail: int = 0
    within: int = 0
    closest: EntityId = 0


def look_around(pos, seen, near, sight):
    seen.count = seen.trail = 0
    seen.pull = seen.lengths = 0.0
    for id, offset, _ in near.around(pos, sight.radius, square=sight.square):
        seen.count += 1
        seen.pull += id * (offset.x + 3 * offset.y + 9 * offset.z)
        seen.lengths += offset.length
        seen.trail = (seen.trail * 31 + id) % 1_000_000_007  # Depends on the order.


def survey_plane(pos: Point, seen: Seen, near: Near[Point], sight: Res[Sight]):
    look_around(pos, seen, near, sight)
    seen.within = len(near.within(pos.x, pos.y, sight.radius))
    seen.closest = near.nearest(pos.x, pos.y, sight.radius)


def survey_depths(pos: Point, seen: Seen, near: Near[Point], sight: Res[Sight]):
    look_around(pos, seen, near, sight)
    seen.within = len(near.within(pos.x, pos.y, sight.radius, z=pos.z))
    seen.closest = near.nearest(pos.x, pos.y, sight.radius, z=pos.z)


def world_of(points, space, make=compiled):
    world = World()
    world.resources.add(space)
    world.resources.add(Sight())
    world.spawn_many(
        len(points), columns(Point, **dict(zip("xyz", points.T, strict=False))), Seen()
    )
    world.add_system(make(survey_depths if len(space.size) == 3 else survey_plane))
    return world


def survey(world, radius, square=False):
    world.resources.add(Sight(radius, square))
    world.step()
    with world.query(Seen).arrays() as seen:
        return seen.copy()


def inside(points, size):
    return np.clip(points, np.where(np.isfinite(size), 0, -INF), size)


def check(seen, points, space, radius, square, rows):
    ids = np.arange(1, len(points) + 1)
    for row in rows:
        way = ways(points, points[row], space.size, space.wrap)
        disc, squared = in_reach(way, radius), (way**2).sum(axis=1)
        others = in_reach(way, radius, square) & (ids != row + 1)
        closest = min(
            ((squared[at], at + 1) for at in disc.nonzero()[0] if at != row), default=(0, 0)
        )
        pull = ids[others] @ way[others] @ [1, 3, 9][: len(space.size)]
        found = seen[row]
        assert found[["count", "pull", "within", "closest"]].item() == (
            others.sum(),
            pull,
            disc.sum(),
            closest[1],
        )
        assert found["lengths"] == pytest.approx(np.sqrt(squared[others]).sum())


SPACES = [
    Space((16, 9)),
    Space((16, 9), wrap=True),
    Space((5.5, INF), wrap=True),
    Space((8, 6, 10), wrap=True),
    Space((INF, INF, INF)),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_searches_equal_brute_force_also_beyond_half_the_space(space):
    points = eighths(space.size, 400)
    points = points if space.wrap else inside(points, space.size)
    world = world_of(points, space)
    for radius in (0, 1, 3, 4.5, 7, INF):
        for square in (False, True):
            seen = survey(world, radius, square)
            check(seen, points, space, radius, square, range(0, len(points), 29))


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_plain_compiled_and_uncompiled_agree_to_the_bit(space, monkeypatch):
    points = np.random.default_rng(3).normal(0, 2, (150, len(space.size)))
    points[::20, -1], points[1, 0] = np.nan, INF
    points = points if space.wrap else inside(points, space.size)
    results = []
    for make, compiling in ((lambda f: f, "1"), (compiled, "1"), (compiled, "0")):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        world = world_of(points, space, make)
        results.append(survey(world, 1.3).tobytes() + survey(world, 0.9, True).tobytes())
    assert results[0] == results[1] == results[2]


def test_a_crowd_too_large_for_one_call_is_captured_alike():
    space = Space((30, 30, 30), wrap=True)
    points = np.random.default_rng(4).integers(-8, 240, (21_000, 3)) / 8
    check(survey(world_of(points, space), 1.5), points, space, 1.5, False, range(0, 21_000, 700))


def test_a_crowd_searches_where_nobody_has_a_position_that_numpy_must_capture():
    @packed
    class Far:
        x: np.float16 = 0
        y: np.float16 = 0

    @packed
    class Seeker:
        found: int = -1

    @compiled
    def seek(seeker: Seeker, near: Near[Far]):
        seeker.found = near.nearest(1, 1, 5)

    world = World()
    world.spawn_many(40_000, Seeker())
    world.add_system(seek)
    world.step()
    with world.query(Seeker).arrays() as seekers:
        assert not seekers["found"].any()
    sought = world.spawn(Far(2, 2))
    world.step()
    with world.query(Seeker).arrays() as seekers:
        assert (seekers["found"] == sought.id).all()


def test_a_system_follows_the_space_as_it_is_replaced():
    points = np.array([(0.0, 0.0), (9.0, 0.0)])
    world = world_of(points, Space((10, 10)))
    for space, count in (
        (Space((10, 10), True), 1),
        (Space((20, 10), True), 0),
        (Space((10, 10)), 0),
        (Space((10, 3), True), 1),
    ):
        world.resources.add(space)
        assert survey(world, 1)["count"].tolist() == [count] * 2


@pytest.mark.parametrize("make", [lambda f: f, compiled], ids=["plain", "compiled"])
def test_on_whole_numbers_a_square_is_the_moore_neighbourhood_and_offsets_are_ints(make):
    def count(cell: Cell, seen: Seen, near: Near[Cell]):
        for _, offset, _ in near.around(cell, 1, True):
            seen.count += 1
            seen.trail += abs(offset.x) + abs(offset.y) + offset.z  # An int field takes no float.

    world = World()
    world.resources.add(Space((5, 4), wrap=True))
    xs, ys = np.divmod(np.arange(20), 4)
    world.spawn_many(20, columns(Cell, x=xs, y=ys), Seen())
    world.add_system(make(count))
    assert set(survey(world, 0)[["count", "trail"]].tolist()) == {(8, 12)}


@pytest.mark.parametrize("make", [lambda f: f, compiled], ids=["plain", "compiled"])
def test_a_z_that_is_missing_or_has_no_place_is_refused(make):
    def flat(cell: Cell, near: Near[Cell]): ...

    def shallow(cell: Cell, near: Near[Point]):
        near.around(cell, 1)

    for size, system, error, words in (
        ((5, 5, 5), flat, SystemDefinitionError, "Cell has no field z"),
        ((5, 5, 5), shallow, CoveyError, "Cell has no z"),
        ((5, 5, 5), survey_plane, CoveyError, "needs z="),
        ((5, 5), survey_depths, CoveyError, "takes no z"),
    ):
        world = World()
        world.resources.add(Space(size))
        world.spawn(Point(), Cell(), Seen())
        world.add_system(make(system))
        with pytest.raises(error, match=words):
            survey(world, 1)


@pytest.mark.parametrize("make", [lambda f: f, compiled], ids=["plain", "compiled"])
def test_a_z_with_no_space_is_refused_until_one_says_what_it_means(make):
    world = World()
    world.spawn_many(2, columns(Point, z=[0, 50]), Seen())
    world.add_system(make(survey_plane))
    with pytest.raises(SystemDefinitionError, match=r"Point has a z.*Space\(\(math.inf,\) \* 3"):
        survey(world, 1)
    world.resources.add(Space((INF, INF)))
    assert survey(world, 1)["count"].tolist() == [1, 1]


@pytest.mark.parametrize("kind", [Near, LiveNear])
@pytest.mark.parametrize("make", [lambda f: f, compiled], ids=["plain", "compiled"])
def test_a_position_outside_a_bounded_space_is_refused_before_any_row_runs(make, kind):
    @packed
    class Mixed:
        x: int = 0
        y: np.float32 = 0.0
        z: float = 0.0

    def count(seen: Seen, near: kind[Mixed]):
        seen.count += 1

    world = World()
    world.resources.add(Space((5, 0.1, INF)))
    world.spawn(Mixed(4, 0.1, -7), Seen())  # A float may be on the edge, as its field rounds that.
    world.spawn(Mixed(0, np.nan))
    world.add_system(make(count))
    for outside in (Mixed(5), Mixed(-1), Mixed(0, 0.11), Mixed(0, -1e-9)):
        stray = world.spawn(outside)
        with pytest.raises(ValueError, match=rf"is at \({outside.x}, .*outside.*space.move"):
            world.step()
        stray.despawn()
    assert survey(world, 0)["count"].tolist() == [1]


def seek_in_plane(pos: Point, seen: Seen, near: Near[Point], sight: Res[Sight]):
    seen.closest = near.nearest(pos.x, pos.y, sight.radius)
    pos.x = 0.0  # Later rows must not see this.


def seek_in_depth(pos: Point, seen: Seen, near: Near[Point], sight: Res[Sight]):
    seen.closest = near.nearest(pos.x, pos.y, sight.radius, z=pos.z)
    pos.x = 0.0


@pytest.mark.parametrize("make", [compiled, lambda system: system], ids=["compiled", "plain"])
@pytest.mark.parametrize("space", [SPACES[0], SPACES[3]], ids=str)
def test_nearest_is_the_same_by_a_scan_as_by_the_index(space, make):
    points = eighths(space.size, 60)
    points = points if space.wrap else inside(points, space.size)
    world = World()
    world.resources.add(space)
    crowd = world.spawn_many(len(points), Point())
    system = seek_in_depth if len(space.size) == 3 else seek_in_plane
    world.add_system(make(where()(system)))  # A copy, since `compiled` marks the function itself.
    for seekers, radius in (3, INF), (40, 1.0), (40, INF), (5, 0.125), (5, 2.0), (0, 1.0), (9, 0.0):
        for row, each in enumerate(crowd):
            each.add(Point(*points[row]))
            each.add(Seen()) if row < seekers else Seen in each and each.remove(Seen)
        for row, seen in enumerate(survey(world, radius)):
            squared = (ways(points, points[row], space.size, space.wrap) ** 2).sum(axis=1)
            squared[row] = np.nan
            best = np.nanargmin(squared)
            assert seen["closest"] == (best + 1 if squared[best] <= radius * radius else 0)
