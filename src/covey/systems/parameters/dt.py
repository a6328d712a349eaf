"""`Dt`: the seconds in this step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.compiler.bindings import Binding
from covey.core.reflect.hints import Mark
from covey.systems.parameters.base import Hint, Parameter

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop


class DtParameter(Parameter):
    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.DT in hint.extras

    def value(self, dt: float) -> float:
        return dt

    def binding(self) -> Binding:
        return _DtBinding(self.name)


class _DtBinding(Binding):
    def argument(self, loop: Loop, at: int) -> str:
        return "dt"
