import dataclasses
import itertools
import math

import numpy as np
import pytest

import covey
from covey import CompileError, CoveyError, Res, Space, World, compiled, packed
from tests.spatial.brute import Cell

INF = math.inf


@packed
class Point:
    x: float = 0.0
    y: np.float32 = 0.0
    z: int = 0


@packed
class Step:
    across: float = 0.0
    deep: int = 0


def moved(space, pos, *step):
    space.move(pos, *step)
    return dataclasses.astuple(pos)


def test_a_move_wraps_any_number_of_times():
    space = Space((10, 4), wrap=True)
    assert moved(space, Cell(9, 0), 1, -1) == (0, 3)
    assert moved(space, Cell(0, 0), -35, 41) == (5, 1)
    assert moved(space, Point(9.5, 0.25, 7), 1, -0.5) == (0.5, 3.75, 7)


def test_a_move_stops_at_the_last_position_inside():
    space = Space((10, 4.5))
    assert moved(space, Cell(3, 3), 50, 50) == (9, 4)
    assert moved(space, Cell(3, 3), -50, -50) == (0, 0)
    x, y, _ = moved(space, Point(), 50, 50)
    assert (x, y) == (math.nextafter(10, 0), np.nextafter(np.float32(4.5), np.float32(0)))


def test_rounding_never_wraps_a_position_onto_the_far_edge():
    x, y, _ = moved(Space((10, 10), wrap=True), Point(), -1e-20, -1e-9)
    assert 9.9 < x < 10 and 9.9 < y < 10


def test_a_step_that_is_an_item_of_a_narrow_array_counts_as_its_number():
    for wrap, cell in (True, (20, 900)), (False, (999, 0)):
        assert moved(Space((1000, 1000), wrap), Cell(820, 0), np.uint8(200), np.int8(-100)) == cell
    assert moved(Space((1000, 1000)), Cell(120, 0), np.int8(10), np.uint8(0)) == (130, 0)
    assert moved(Space((INF, INF)), Point(2.0**30), np.float32(0.5), 0)[0] == 2**30 + 0.5
    with pytest.raises(CoveyError, match=r"Cell\.x"):
        Space((10, 10)).move(Cell(), np.float32(-0.5), 0)


def test_an_infinite_side_has_no_edge():
    assert moved(Space((5, INF, INF), wrap=True), Point(), -1, -7, -9) == (4, -7, -9)


def test_any_object_with_coordinates_can_be_moved():
    plain = dataclasses.make_dataclass("Plain", ["x", "y"])
    assert moved(Space((5, 5), wrap=True), plain(4, 4.5), 1, 1) == (0, 0.5)


@pytest.mark.parametrize("space", [Space((10, 2.5, 7), True), Space((INF, 3, 6.5))], ids=str)
def test_compiled_moves_give_the_same_bits(space):
    def walk(pos: Point, step: Step, space: Res[Space]):
        space.move(pos, step.across, -step.across, dz=step.deep)
        step.across = space.size[0] + space.size[1] * space.wrap + len(space.size)

    steps = [0.0, -0.0, 1e-20, -1e-20, 0.3, 2.5, -10.0, 10.0, 1e17, -33.3, math.nan]
    ends = []
    for system in (walk, compiled(walk)):
        world = World()
        world.resources.add(space)
        for start, across, deep in itertools.product((0, 2), steps, (0, 5, -7, -100, 10**15)):
            world.spawn(Point(start, start, start), Step(across, deep))
        world.add_system(system)
        world.step()
        ends.append(repr([tuple(map(repr, row)) for row in world.query(Point, Step)]))
    assert ends[0] == ends[1]


def test_a_compiled_system_follows_the_space_as_it_is_replaced_and_removed():
    @compiled
    def drift(cell: Cell, space: Res[Space] | None):
        if space is not None:
            space.move(cell, 4, 0)

    world = World()
    cell = world.spawn(Cell())[Cell]
    world.add_system(drift)
    for side, expected in ((3, 2), (50, 6), (None, 6), (8, 7)):
        world.resources.add(Space((side, 1))) if side else world.resources.remove(Space)
        world.step()
        assert cell.x == expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([(0, 5)], "above 0"),
        ([(5, -1)], "above 0"),
        ([(5, math.nan)], "above 0"),
        ([(5,)], "two or three numbers"),
        ([(1, 2, 3, 4)], "two or three numbers"),
        ([100], "two or three numbers"),
        (["55"], "two or three numbers"),
        ([((0, 5), (0, 5, 1))], "two or three numbers"),
        ([100, 100], r"Space\(\(100, 100\)\)"),
    ],
)
def test_what_is_no_space_is_refused(arguments, words):
    with pytest.raises(CoveyError, match=words):
        Space(*arguments)


@pytest.mark.parametrize(
    ("space", "step", "words"),
    [
        (Space((5, 5)), (1, 99.5), "whole number"),
        (Space((5, 5)), (1, 1, 1), "no third side"),
        (Space((5, 5, 5)), (1, 1), "Cell has no z"),
        (Space((5, 5.5), wrap=True), (1, 1), "cannot wrap"),
    ],
)
def test_a_refused_move_changes_nothing(space, step, words):
    cell = Cell(1, 1)
    with pytest.raises(CoveyError, match=words):
        space.move(cell, *step)
    assert cell == Cell(1, 1)


@pytest.mark.parametrize(("size", "words"), [((5, 5), "integer field"), ((5, 5, 5), "has no z")])
def test_a_compiled_move_that_cannot_work_is_refused(size, words, monkeypatch):
    @compiled
    def slide(cell: Cell, space: Res[Space]):
        space.move(cell, 0.5, 0)

    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    world.resources.add(Space(size))
    world.add_system(slide)
    with pytest.raises(CompileError, match=words):
        world.compile()


def test_a_space_is_saved_and_restored(tmp_path):
    world, other = World(), World()
    space = world.resources.add(Space(np.array([10.0, 2.5, INF]), wrap=True))
    covey.save(world, tmp_path / "world.save")
    covey.load(other, tmp_path / "world.save")
    assert repr(other.resources[Space]) == "Space(size=(10, 2.5, inf), wrap=True)"
    before = covey.snapshot(world)
    world.resources.add(Space((1, 1)))
    assert covey.checksum(world) != covey.checksum(other)
    covey.restore(world, before)
    assert world.resources[Space] == space
