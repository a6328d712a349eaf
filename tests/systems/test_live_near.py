import math
from typing import Annotated

import numpy as np
import pytest

import covey
from covey import (
    Commands,
    CoveyError,
    Entity,
    EntityId,
    LiveNear,
    Res,
    Rng,
    Space,
    SystemDefinitionError,
    World,
    columns,
    compiled,
    packed,
    where,
)
from tests.internals import cell_lists, moves_any_but
from tests.spatial.brute import INF, Cell, Point, Sight, eighths, in_reach, ways

pytestmark = pytest.mark.usefixtures("machine_loops")


@packed
class Seen:
    count: int = 0
    pull: float = 0.0
    within: int = 0
    closest: EntityId = 0
    visits: int = 0
    trail: int = 0


@pytest.fixture(params=["plain", "compiled"])
def make(request):
    return (lambda function: function) if request.param == "plain" else compiled


def look_and_kill(pos, seen, near, sight, rng, commands):
    seen.count, seen.pull, victim = 0, 0.0, 0
    for id, offset, _, other in near.around(pos, sight.radius, sight.square):
        seen.count += 1
        seen.pull += id * (offset.x + 3 * offset.y + 9 * offset.z)
        seen.trail = (seen.trail * 31 + id) % 1_000_000_007  # Depends on the order.
        other.visits += 1
        victim = max(victim, id)
    if rng.random() < 0.05 and victim:
        commands.despawn(victim)


def roam_depths(
    pos: Point,
    seen: Seen,
    near: LiveNear[Point, Seen],
    sight: Res[Sight],
    rng: Rng,
    commands: Commands,
):
    look_and_kill(pos, seen, near, sight, rng, commands)
    seen.within = len(near.within(pos.x, pos.y, sight.radius, z=pos.z))
    seen.closest = near.nearest(pos.x, pos.y, sight.radius, z=pos.z)
    pos.x += rng.randrange(-20, 21) / 8
    pos.z += rng.randrange(-20, 21) / 8


def roam_grid(
    pos: Cell,
    seen: Seen,
    near: LiveNear[Cell, Seen],
    sight: Res[Sight],
    rng: Rng,
    commands: Commands,
):
    look_and_kill(pos, seen, near, sight, rng, commands)
    seen.within = len(near.within(pos.x, pos.y, sight.radius))
    seen.closest = near.nearest(pos.x, pos.y, sight.radius)
    x, y = pos.x + rng.randrange(-2, 3), pos.y + rng.randrange(-2, 3)
    if near.is_empty(x, y):
        pos.x, pos.y = x, y


class Slow:
    """`LiveNear` by brute force, on the components as they are."""

    def __init__(self, world, cls, space):
        self.world, self.cls, self.space, self.doomed = world, cls, space, set()
        self.rows = {row[0]: row[1:] for row in world.query(EntityId, cls, Seen)}
        self.ids = np.array(list(self.rows))
        self.points = np.array([self.point(pos) for pos, _ in self.rows.values()], float)

    def point(self, pos):
        return [getattr(pos, name) for name in "xyz"[: len(self.space.size)]]

    def find(self, centre, radius, square=False):
        way = ways(self.points, centre[: len(self.space.size)], self.space.size, self.space.wrap)
        hits = in_reach(way, radius, square).nonzero()[0]
        return [(int(self.ids[at]), way[at]) for at in hits if self.ids[at] not in self.doomed]

    def around(self, pos, radius, square):
        found = self.find(self.point(pos), radius, square)
        return [(id, Point(*way), *self.rows[id]) for id, way in found if id != self.caller]

    def within(self, x, y, radius, z=0):
        return self.find([x, y, z], radius)

    def nearest(self, x, y, radius, z=0):
        found = [(way @ way, id) for id, way in self.find([x, y, z], radius) if id != self.caller]
        return min(found, default=(0, 0))[1]

    def is_empty(self, x, y):
        sides = zip((x, y), self.space.size, strict=True)
        inside = self.space.wrap or all(0 <= at < side or side == INF for at, side in sides)
        return inside and not self.find([x, y], 0)

    def despawn(self, id):
        self.doomed.add(id)
        self.commands.despawn(id)


def world_of(cls, points, space, system):
    world = World(seed=1)
    world.resources.add(space)
    world.spawn_many(len(points), columns(cls, **dict(zip("xyz", points.T, strict=False))), Seen())
    world.add_system(system, name="roam", order="random")
    return world


def run(world, radius, square):
    world.resources.add(Sight(radius, square))
    world.step()
    with world.query(Seen).arrays() as seen:
        return seen.copy()


CASES = [
    (Cell, Space((16, 13))),
    (Cell, Space((16, 13), wrap=True)),
    (Cell, Space((15, 13))),  # These two start with one to a cell, and keep to that.
    (Cell, Space((15, 13), wrap=True)),
    (Cell, Space((4000, 3000), wrap=True)),  # Too sparse for a cell at each position.
    (Cell, Space((INF, INF))),
    (Point, Space((8, 6, 10), wrap=True)),
    (Point, Space((5.5, INF, INF), wrap=True)),
]
SIGHTS = [(1, True), (0, False), (2.5, False), (3, True), (7, False), (9, True), (INF, False)]


def start_of(cls, space):
    points = eighths([min(side, 16) if side < INF else INF for side in space.size], 90)
    if cls is Point:
        return points
    if space.size == (15, 13):
        return np.unique(np.floor(points) % space.size, axis=0)
    return np.floor(points) % space.size if space == Space((16, 13)) else np.floor(points)


@pytest.mark.parametrize(("cls", "space"), CASES, ids=[str(space) for _, space in CASES])
def test_searches_equal_brute_force_while_rows_move_and_die(cls, space):
    rule = roam_grid if cls is Cell else roam_depths

    def slowly(entity: Entity, seen: Seen, sight: Res[Sight], rng: Rng, commands: Commands):
        slow.caller, slow.commands = entity.id, commands
        rule(entity[cls], seen, slow, sight, rng, slow)
        slow.points[slow.ids == entity.id] = slow.point(entity[cls])

    points, fields = start_of(cls, space), list(Seen.__annotations__)[:-1]
    worlds = [world_of(cls, points, space, system) for system in (slowly, compiled(rule), rule)]
    for radius, square in SIGHTS:
        slow = Slow(worlds[0], cls, space)
        expected, fast, plain = (run(world, radius, square) for world in worlds)
        assert fast[fields].tolist() == expected[fields].tolist()
        assert plain.tobytes() == fast.tobytes()
    assert 0 < len(expected) < len(points)


def test_python_alone_and_a_restored_world_keep_the_order(monkeypatch):
    cls, space = CASES[-2]
    world = world_of(cls, start_of(cls, space), space, compiled(roam_depths))
    run(world, 5, False)
    before, expected = covey.snapshot(world), run(world, 1.5, False)
    monkeypatch.setenv("COVEY_COMPILE", "0")
    other = world_of(cls, np.zeros((1, 3)), space, compiled(roam_depths))
    covey.restore(other, before)
    assert run(other, 1.5, False).tobytes() == expected.tobytes()


def test_one_who_steps_off_a_grid_is_found_only_there_and_refused_in_the_next_run(make):
    def leave(cell: Cell, seen: Seen, near: LiveNear[Cell]):
        cell.x += 16
        seen.count = len(near.around(cell, 0))

    world = world_of(Cell, np.array([(0, 0), (0, 0), (0, 1)]), Space((16, 2)), make(leave))
    counts = run(world, 0, True)["count"].tolist()
    assert sorted(counts[:2]) == [0, 1] and counts[2] == 0
    with pytest.raises(ValueError, match="outside the Space"):
        world.step()


def test_a_search_longer_than_a_batch_goes_on(make):
    world = world_of(Cell, np.zeros((300, 2), int), Space((1, 1)), make(roam_grid))
    counts = run(world, 1, True)["count"]
    assert counts.max() == 299 and counts.min() >= len(counts) - 1


@pytest.mark.parametrize("name", ["clumps", "outlier", "diagonal"])
def test_a_small_search_tests_few_points_however_they_lie(name, monkeypatch):
    rng, tested, matches = np.random.default_rng(0), [], cell_lists.matches
    points = {
        "clumps": rng.normal(rng.integers(0, 2, (600, 1)) * 1e6, 10, (600, 2)),
        "outlier": np.concatenate([rng.random((600, 2)) * 30, [(1e12, -1e15)]]),
        "diagonal": np.repeat(np.arange(600.0), 2).reshape(-1, 2),
    }[name]

    def look(pos: Point, near: LiveNear[Point]):
        near.around(pos, 1)

    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.setattr(cell_lists, "matches", lambda *a: tested.append(1) or matches(*a))
    world_of(Point, points, Space((INF, INF)), look).step()
    assert len(tested) < 25 * len(points)


def jump(cell: Cell, near: LiveNear[Cell], rng: Rng):
    cell.x, cell.y = near.random_empty(rng)


def grid_of(size, cells, system):
    return world_of(Cell, np.array(cells), Space(size), system)


def cells_in(world):
    return [(cell.x, cell.y) for cell in world.query(Cell)]


def test_every_empty_cell_is_as_likely_and_nobody_shares_one():
    start = [divmod(number, 3) for number in range(11)]
    worlds = [grid_of((4, 3), start, system) for system in (jump, compiled(jump))]
    for _ in range(30):
        plain, fast = (world.step() or cells_in(world) for world in worlds)
        assert plain == fast and len(set(fast)) == 11
    world, counts = grid_of((4, 3), [(0, 0)], compiled(jump)), np.zeros((4, 3))
    (cell,) = world.query(Cell)
    for _ in range(2200):
        cell.x = cell.y = 0
        world.step()
        counts[cell.x, cell.y] += 1
    assert counts[0, 0] == 0
    assert ((counts.ravel()[1:] - 200) ** 2 / 200).sum() < 29.6  # Chi-squared, at one in 1,000.


@pytest.mark.parametrize(("size", "words"), [((2, 1), "grid is full"), ((2, INF), "finite sides")])
def test_a_grid_with_no_cell_to_give_raises(size, words, make):
    world = grid_of(size, [(0, 0), (1, 0)], make(jump))
    with pytest.raises(ValueError, match=words):
        world.step()
    assert cells_in(world) == [(0, 0), (1, 0)]


def test_a_grid_call_on_float_positions_is_refused(make):
    def lost(pos: Point, near: LiveNear[Point]):
        near.is_empty(0, 0)

    with pytest.raises(CoveyError, match="coordinates of Point must be ints"):
        world_of(Point, np.zeros((1, 2)), Space((5, 5)), make(lost)).step()


def test_a_parallel_system_cannot_take_one():
    with pytest.raises(SystemDefinitionError, match="one at a time"):
        World().add_system(compiled(parallel=True)(jump))


def test_one_meal_feeds_one_of_many(make):
    def eat(cell: Cell, seen: Seen, food: LiveNear[Cell, Sight], commands: Commands):
        meals = food.around(cell, 0)
        for id, _, _, _ in meals:
            commands.despawn(id)
            seen.count += 1 + len(meals) + (not food.is_empty(0, 0)) + food.nearest(0, 0, 9)

    world = grid_of((3, 3), [(0, 0)] * 10, make(eat))
    for step in range(1, 4):
        world.resources.add(Space((3, 3), wrap=step % 2 == 0))  # Another kernel has no old marks.
        world.spawn(Cell(), Sight())
        world.step()
        assert sum(seen.count for seen in world.query(Seen)) == step


def test_a_plain_system_does_not_find_those_that_it_took_away():
    found = []

    def purge(world: World, near: LiveNear[Cell]):
        first.despawn()
        second.disable(Cell)
        world.spawn(Cell(0, 0))
        ids = [id for id, _ in near.within(0, 0, math.inf)]
        found.extend([ids, near.nearest(0, 0, math.inf), near.is_empty(1, 0)])

    world = World()
    first, second, third = (world.spawn(Cell(x, 0)) for x in range(3))
    world.add_system(purge)
    world.step()
    assert found == [[third.id], third.id, True]


def test_a_row_whose_despawn_is_queued_gets_no_turn_in_the_usual_order(make):
    def eat(cell: Cell, near: LiveNear[Cell], commands: Commands):
        commands.despawn(near.nearest(cell.x, cell.y, 1))

    world = World()
    world.spawn_many(200, columns(Cell, x=np.arange(200) // 2 * 5))
    world.add_system(make(eat))
    world.step()
    assert cells_in(world) == [(x, 0) for x in range(0, 500, 5)]


def shove(cell: Cell, seen: Seen, near: LiveNear[Cell], rng: Rng, commands: Commands):
    others = [other for _, _, other in near.around(cell, 1, True)]
    x, y = near.random_empty(rng)
    if rng.random() < 0.1:
        commands.spawn(Cell(x - 20, y), Seen())
        commands.spawn(Sight())
        seen.count += near.is_empty(x, y)
    elif others and rng.random() < 0.5:
        other = rng.choice(others)
        cell.x, cell.y, other.x, other.y = other.x, other.y, x, y


def test_no_cell_is_shared_though_agents_push_each_other_and_give_birth():
    start, ends = np.array([divmod(number, 20) for number in range(250)]), []
    for system in (shove, compiled(shove)):
        world = world_of(Cell, start, Space((20, 20), wrap=True), system)
        world.run(3)
        ends.append([(x % 20, y) for x, y in cells_in(world)])
        assert not any(seen.count for seen in world.query(Seen))
    assert ends[0] == ends[1] and len(set(ends[0])) == len(ends[0]) > 300


def test_a_newborn_takes_a_cell_only_for_searches_that_can_find_it(make):
    def fill(
        cell: Cell,
        seen: Seen,
        everyone: LiveNear[Cell],
        seers: Annotated[LiveNear[Cell], where(having=[Seen])],
        commands: Commands,
    ):
        for x in range(1, 1000):
            commands.spawn(Cell(x, -x))
            seen.count += everyone.is_empty(x, -x) + (not everyone.is_empty(-x, x))
            seen.visits += seers.is_empty(x, -x) and not everyone.is_empty(x // 2, -(x // 2))

    world = grid_of((INF, INF), [(0, 0)], make(fill))
    assert run(world, 0, False)[["count", "visits"]].tolist() == [(0, 999)]


@pytest.mark.parametrize(
    ("body", "moves"),
    [
        ("me.x = me.y = other.x; me.x += 1; me.x, me.y = 1, 2; other.coins += 1", False),
        ("space.move(me, other.x, 1); space.move(me, *other)", False),
        ("other.x = me.x", True),
        ("me.x += 1; other.y += 1", True),
        ("me = other; me.x = 1", True),
        ("(other if space else me).x = 1", True),
        ("me.partner.x = 1", True),
        ("space.move(other, 1, 1)", True),
        ("space.move(me and other, 1, 1)", True),
        ("[space.move(each, 1, 1) for each in other]", True),
    ],
)
def test_only_code_that_moves_its_own_row_is_spared_following_the_others(body, moves):
    exec(f"def system(me, other, space): {body}", scope := {})
    assert moves_any_but(scope["system"].__code__, {"me"}) == moves
