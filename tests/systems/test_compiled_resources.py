"""A compiled system sees its resource as it is at each run, however it came to be so."""

from typing import NamedTuple

import numpy as np
import pytest

from covey import CompileError, Res, Time, World, compiled, packed


@packed
class Reading:
    rows: int = 0
    last: float = 0.0
    scale: float = 1.0


class Table(NamedTuple):
    values: np.ndarray
    offset: float = 0.0


@compiled
def read(out: Reading, table: Res[Table], gain: Res[Reading] | None):
    out.rows = table.values.shape[0]
    out.last = table.values[out.rows - 1, 0] + table.offset
    if gain is not None:
        out.last *= gain.scale
        gain.rows += 1


@pytest.fixture
def world():
    world = World()
    world.spawn(Reading())
    world.resources.add(Table(np.arange(6.0).reshape(2, 3).copy()))
    world.add_system(read)
    return world


def reading(world):
    world.step()
    (out,) = world.query(Reading)
    return out.rows, out.last


def test_an_array_resized_in_place_is_read_as_it_is(world):
    values = world.resources[Table].values
    assert reading(world) == reading(world) == (2, 3.0)
    values.resize((3, 2), refcheck=False)  # The same memory.
    assert reading(world) == (3, 4.0)
    values.resize((500_000, 2), refcheck=False)
    values[-1, 0] = 7.0
    assert reading(world) == (500_000, 7.0)
    values.__setstate__(np.full((500_000, 2), 8.0).__reduce__()[2])  # The same shape, elsewhere.
    assert reading(world) == (500_000, 8.0)


def test_a_resource_may_be_replaced_removed_or_spoilt_between_runs(world):
    table = world.resources[Table]
    assert reading(world) == (2, 3.0)
    world.resources.add(table._replace(offset=10.0))
    assert reading(world) == (2, 13.0)
    world.resources.add(Table(np.array([["a"]])))
    for _ in range(2):
        with pytest.raises(CompileError, match=r"Table\.values is an array of <U1"):
            world.step()
    world.resources.remove(Table)
    for _ in range(2):
        with pytest.raises(KeyError, match="no Table resource"):
            world.step()
    world.resources.add(table)
    assert reading(world) == (2, 3.0)


def test_a_packed_resource_may_come_change_and_go(world):
    assert reading(world) == (2, 3.0)
    gain = world.resources.add(Reading(scale=2.0))
    assert reading(world) == (2, 6.0)
    gain.scale = 3.0
    assert reading(world) == (2, 9.0)
    other = world.resources.add(Reading(scale=4.0))
    assert reading(world) == (2, 12.0)
    world.resources.remove(Reading)
    assert reading(world) == (2, 3.0)
    assert (gain.rows, other.rows) == (2, 1)


def test_masked_values_are_refused_in_a_resource_and_in_a_constant(world):
    gaps = np.ma.masked_equal([[1.0], [-999.0]], -999.0)
    world.resources.add(Table(gaps))
    with pytest.raises(CompileError, match=r"Table\.values is an array with masked values"):
        world.step()
    world.resources.add(Table(np.ma.array([[1.0], [2.0]], mask=False)))
    assert reading(world) == (2, 2.0)

    @compiled
    def total(each: Reading):
        each.last = gaps.sum()

    world.add_system(total)
    with pytest.raises(CompileError, match=r"gaps.*masked values"):
        world.step()


def test_time_is_read_afresh_in_each_run_and_compiled_code_cannot_set_it():
    def note(out: Reading, time: Res[Time]):
        out.rows += time.tick
        out.last, out.scale = time.elapsed + time.alpha, time.real_dt * time.scale / time.fixed_dt

    @compiled
    def pause(out: Reading, time: Res[Time]):
        time.scale = 0.0

    for prepare in (lambda fn: fn, compiled):
        world = World(fixed_dt=0.5)
        out = world.spawn(Reading())[Reading]
        world.add_system(prepare(note), "fixed")
        world.time.scale = 2
        world.step(0.875)
        assert (out.rows, out.last, out.scale) == (0 + 1 + 2, 2.25, 3.5)
    world.add_system(pause)
    with pytest.raises(CompileError, match="cannot set the time"):
        world.compile()
