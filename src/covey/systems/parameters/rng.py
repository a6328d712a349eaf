"""`Rng`: random numbers that depend on the seed, the system, the run and the row alone."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from covey.compiler.bindings import Binding
from covey.maths import distributions, rng
from covey.systems.parameters.base import Parameter

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop


class RngParameter(Parameter):
    annotation = rng.Rng
    draws = True
    single = True

    def value(self, dt: float) -> rng.Rng:
        self._key = self.context.draws.next_key()
        return rng.Rng(distributions.first_state(self._key, 0))

    def on_each_row(self, value: rng.Rng) -> Callable[[int], object]:
        return functools.partial(rng.aim, value, self._key)

    def binding(self) -> Binding:
        return _RngBinding(self.name)


class _RngBinding(Binding):
    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.rng import RngType, stream

        if "stream" not in loop.scope:  # Two Rng parameters draw from one stream.
            loop.step("stream", RngType("Rng#"), stream)
            loop.each_row.append(f"rng = stream(key, {loop.entity})")
        return "rng"

    def repeat(self, fault: str, about: Sequence[Any], values: list[int]) -> None:
        if fault == "draw":
            numbers = struct.unpack(about[1], struct.pack("qq", *values))
            distributions.require(False, about[0], *numbers)
