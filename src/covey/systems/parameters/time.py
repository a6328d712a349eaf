"""`Dt`, and `Res[Time]`: the world's clock, which compiled code reads and cannot set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from covey.compiler.bindings import Binding
from covey.compiler.values import ValueType
from covey.ecs.components.packed import packed
from covey.systems import clock
from covey.systems.native_clock import NativeClock
from covey.systems.parameters.base import Hint, Parameter
from covey.values.hints import Mark

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

_READ_ONLY = "compiled code cannot set the time. Set world.time in a plain system."


@packed
class Time:
    """The start of a `NativeClock` as a record, under the name that errors are to show."""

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
        return _TimeBinding(self.name, self.context.shared[NativeClock])


class _TimeBinding(Binding):
    width = 1
    every_run = True

    def __init__(self, name: str, record: NativeClock) -> None:
        super().__init__(name)
        self._record = record

    def brings(self) -> Sequence[type]:
        return (Time,)

    def cells(self) -> Sequence[int]:
        self._record.load()
        return (self._record.address,)

    def renewal(self) -> tuple[int, int]:
        return 0, 0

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
