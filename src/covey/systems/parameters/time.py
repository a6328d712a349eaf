"""`Dt`, and `Res[Time]`: the world's clock, which compiled code reads and cannot set."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler.bindings import Binding
from covey.compiler.values import ValueType
from covey.ecs.components.packed import layout_of, packed
from covey.ecs.storage.addresses import address
from covey.systems import clock
from covey.systems.parameters.base import Hint, Parameter
from covey.values.hints import Mark

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

_READ_ONLY = "compiled code cannot set the time. Set world.time in a plain system."


@packed
class Time:
    """`world.time` as a record, under the name that errors are to show."""

    tick: int
    elapsed: float
    alpha: float
    real_dt: float
    fixed_dt: float
    scale: float


class TimeParameter(Parameter):
    may_be_none = True

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.RESOURCE in hint.extras and hint.cls is clock.Time

    def value(self, dt: float) -> object:
        return self.context.store.world.time

    def binding(self) -> Binding:
        return _TimeBinding(self.name, self.context.store.world.time)


class _TimeBinding(Binding):
    width = 1
    every_run = True

    def __init__(self, name: str, time: clock.Time) -> None:
        super().__init__(name)
        layout: Any = layout_of(Time)
        self._time, self._read = time, attrgetter(*layout.dtype.names)
        self._record = np.zeros(1, layout.dtype)
        self._cells = (address(self._record),)

    def brings(self) -> Sequence[type]:
        return (Time,)

    def cells(self) -> Sequence[int]:
        self._record[0] = self._read(self._time)
        return self._cells

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.jit.values import reader

        kind, lower = reader(loop, ValueType("packed", Time), False, _READ_ONLY)
        read = loop.step(f"{self.name}_read", kind, lower)
        loop.before.append(f"{self.name}_value = {read}({loop.cells(at)})")
        return f"{self.name}_value"


class DtParameter(Parameter):
    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.DT in hint.extras

    def value(self, dt: float) -> float:
        return dt

    def binding(self) -> Binding:
        return _DtBinding(self.name)


class _DtBinding(Binding):
    def argument(self, loop: RowLoop, at: int) -> str:
        return "dt"
