"""Running a `@compiled` system: as machine code, or as Python where that is off or impossible."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from covey.compiler import validation
from covey.compiler.marker import Options
from covey.compiler.row_order import RowOrder
from covey.core.host.environment import compiling
from covey.systems.parameters.base import Context
from covey.systems.runner import PlainRunner
from covey.systems.signature import Signature

if TYPE_CHECKING:
    from covey.compiler.compiled_system import CompiledSystem


class NativeRunner:
    """Waits for its first use to choose how to run, so that adding a system imports no Numba."""

    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        options: Options,
        signature: Signature,
        context: Context,
        order: RowOrder | None,
    ) -> None:
        self._fn, self._name, self._options = fn, name, options
        self._signature, self._store = signature, context.store
        self._context, self._order = context, order
        draws = any(p.draws for p in signature.parameters) or (order is not None and order.random)
        self._next_key = context.next_key if draws else None
        self._compiled: CompiledSystem | None = None
        self._plain: PlainRunner | None = None

    def prepare(self) -> None:
        if compiled := self._compiled or self._choose():
            compiled.compile()

    def run(self, dt: float) -> None:
        compiled = self._compiled or self._choose()
        if compiled is None:
            assert self._plain is not None
            self._plain.run(dt)
        else:
            compiled.run(dt, self._next_key)

    def _choose(self) -> CompiledSystem | None:
        if self._plain is None and compiling():
            self._compiled = self._bind()
        elif self._plain is None:
            self._plain = PlainRunner(self._fn, self._signature, self._context, self._order)
        return self._compiled

    def _bind(self) -> CompiledSystem:
        from covey.compiler.compiled_system import CompiledSystem
        from covey.systems.native_commands import applier

        parameters, rows = self._signature.parameters, self._signature.selector
        for parameter in parameters:
            if reason := parameter.objection():
                raise validation.refusal(self._fn, self._name, reason)
        if rows is None and self._options.parallel:
            reason = (
                "it runs once, so there are no rows to spread over threads. "
                "Remove parallel=True, or give it a packed component or an EntityId as a parameter."
            )
            raise validation.refusal(self._fn, self._name, reason)
        bindings = [parameter.binding() for parameter in parameters]
        return CompiledSystem(
            self._fn, self._name, self._options, bindings, rows, self._store, self._order, applier
        )
