"""A kernel does the same to a struct as Python and as machine code."""

from collections.abc import Container

import numpy as np
import pytest

from covey import math
from tests.internals import (
    NUMBER_FORMATS,
    Bytes,
    Floats,
    Int32s,
    Loop,
    Struct,
    Structs,
    as_bytes,
    copy,
    forced,
    lowest,
    number_in,
)


class Column(Struct):
    data: Bytes
    format: int
    total: float

    def add(self, number):
        self.total += number


class Counted(Struct):
    visits: int


class Named(Struct):
    wanted: Container[int]


class Sheet(Counted, Named):
    columns: Structs[Column]
    sparse: Structs[Column | None]
    absent: Column | None
    empty: Int32s
    out: Floats


def double(number: int) -> int:
    return 2 * number


DOUBLE = Loop(double)


def twice(step, value):
    return step(step(value))


def halve(pair: tuple[float, int]) -> tuple[float, int]:
    return pair[0] / 2, pair[1] + 1


def survey(sheet: Sheet, angle: float) -> int:
    for column in sheet.columns:
        column.add(number_in(column.data[1:], column.format))
        sheet.visits += 1 + int(column.format in sheet.wanted)
    out = sheet.out
    out[0], out[1] = twice(halve, (angle, 0))
    out[2] = math.sin(angle) + math.hypot(angle, 2.0) + math.log(angle) + math.pi
    column = sheet.sparse[1]
    if column:
        copy(as_bytes(out[3:]), column.data[1:], 8)
    if sheet.sparse[0] or sheet.absent or sheet.empty or not out:
        return -1
    return DOUBLE(lowest(40))


SURVEY = Loop(survey, inline=True)


def copy_some(target: Bytes, source: Bytes, size: int) -> int:
    copy(target, source, size)
    return size


def test_machine_code_copies_just_as_many_bytes_as_asked():
    source = np.arange(1, 81, dtype=np.uint8)
    run = Loop(copy_some).compiled()
    for size in range(80):
        target = np.zeros(80, np.uint8)
        run(target.ctypes.data, source.ctypes.data, size)
        assert target.tolist() == [*range(1, size + 1)] + [0] * (80 - size)


@pytest.mark.parametrize("side", ["python", "machine"])
def test_a_kernel_reads_and_writes_every_kind_of_field(side):
    numbers = [np.array(-3).astype(letter) for letter in NUMBER_FORMATS]
    columns = [Column(data=b"!" + n.tobytes(), format=at) for at, n in enumerate(numbers)]
    sheet = Sheet(columns=Structs(columns), sparse=Structs(spare=2), wanted={0, 3, 99})
    sheet.put("out", np.zeros(4))
    sheet.sparse.fill(1, columns[0])
    sheet.visits = 100
    with forced(side):
        assert SURVEY(sheet, 3.0) == 6
    assert [column.total for column in columns] == list(map(float, numbers))
    assert sheet.visits == 100 + len(columns) + 2
    mixed = math.sin(3.0) + math.hypot(3.0, 2.0) + math.log(3.0) + math.pi
    assert sheet.out.tolist() == [0.75, 2, mixed, -3]
