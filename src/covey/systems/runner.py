"""The two ways to run a system: as ordinary Python, and as machine code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from covey.compiler import marker
from covey.compiler.marker import Options
from covey.compiler.row_order import RowOrder
from covey.ecs.entities.store import Store
from covey.ecs.query import rows
from covey.ecs.query.selector import Selector
from covey.host.environment import compiling
from covey.systems.parameters.base import Context, Parameter
from covey.systems.row_order import rows_in_order
from covey.systems.signature import Signature
from covey.toolchain.backlog import Backlog
from covey.toolchain.loops import Switch
from covey.values.hints import Mark

if TYPE_CHECKING:
    from covey.compiler.calls import Call
    from covey.compiler.compiled_system import CompiledSystem

STALL_SECONDS = 1 / 30
"""A run that takes longer spoils play, and would make a handle for each of its many rows."""


class PlainRunner:
    """Calls the function once, or once for each row."""

    is_waiting = False

    def __init__(
        self,
        fn: Callable[..., object],
        signature: Signature,
        context: Context,
        order: RowOrder | None,
    ) -> None:
        self._fn, self._store = fn, context.store
        self._loop: Callable[[Store, Any], Iterator[Any]] = rows.loop
        skips = any(each.sees_doomed for each in signature.parameters)
        if order is not None or skips:
            order, draws = order or RowOrder(), any(each.draws for each in signature.parameters)
            self._loop = functools.partial(
                rows_in_order, order, context, draws, skips or order.random
            )
        given: dict[object, Parameter] = {}
        passed, row = [], list[str]()
        for each in signature.parameters:
            if each.term is not None:
                row.append(variable := f"r{len(row)}")
            else:
                key = type(each) if each.single else each
                given.setdefault(key, each)
                variable = f"a{list(given).index(key)}"
            passed.append(f"{each.name}={variable}" if each.keyword_only else variable)
        self._given = list(given.values())
        """The parameters that are not part of the row."""
        aimed = self._overriding("on_each_row") if row else ()
        selector = signature.selector
        if selector is not None and aimed:
            selector = selector._replace(terms=(*selector.terms, Mark.ENTITY_ID))
        self._selector = selector
        source = _source(len(given), row, passed, aimed, self._overriding("finish"))
        self._run = _function_of(source)

    def prepare(self) -> None:
        """There is nothing to compile."""

    def run(self, dt: float) -> None:
        self._run(self._fn, self._loop, self._store, self._selector, self._given, dt)

    def release(self) -> None:
        """Drop the rows that are kept for it, as it is not going to run again."""
        if self._selector is not None:
            rows.release(self._store, self._selector)

    def _overriding(self, method: str) -> list[int]:
        default = getattr(Parameter, method)
        return [i for i, p in enumerate(self._given) if getattr(type(p), method) is not default]


def _source(
    given: int, row: list[str], passed: list[str], aimed: Sequence[int], ending: list[int]
) -> str:
    """Write out one run for one signature: `fn(*row, *rest)` would take twice as long."""
    lines = [f"a{at} = given[{at}].value(dt)" for at in range(given)]
    lines += [f"aim{at} = given[{at}].on_each_row(a{at})" for at in aimed]
    call = "".join(f"aim{at}(id); " for at in aimed) + f"fn({', '.join(passed)})"
    if row:
        call = f"for {', '.join(row)}{', id' if aimed else ''} in loop(store, selector): {call}"
    if ending:
        abandon = "".join(f"given[{at}].finish(a{at}, True); " for at in ending)
        lines += ["try:", f" {call}", f"except BaseException: {abandon}raise"]
        lines += [f"given[{at}].finish(a{at}, False)" for at in ending]
    else:
        lines.append(call)
    return "\n ".join(["def run(fn, loop, store, selector, given, dt):", *lines])


@functools.lru_cache(maxsize=512)
def _function_of(source: str) -> Callable[..., None]:
    made: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, "<covey>", "exec"), made)
    run: Callable[..., None] = made["run"]
    return run


class WhenHot(NamedTuple):
    """What decides when one of Covey's own systems is worth compiling: see `when_hot`."""

    switch: Switch[bool]
    row_seconds: float


class NativeRunner:
    """Runs a `@compiled` system: as Python while it is not `hot`, or if compiling is off.

    It waits for its first use to choose, so that adding a system imports no Numba.
    """

    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        options: Options,
        signature: Signature,
        context: Context,
        order: RowOrder | None,
        hot: WhenHot | None = None,
    ) -> None:
        self._fn, self._name, self._options = fn, name, options
        self._signature, self._store = signature, context.store
        self._context, self._order, self._hot = context, order, hot
        draws = any(p.draws for p in signature.parameters) or (order is not None and order.random)
        self._draws = context.draws if draws else None
        self._rows = (signature.selector or Selector(())).decisive()
        self._compiled: CompiledSystem | None = None
        self._plain: PlainRunner | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether it is the user's, and has yet to be compiled."""
        return self._compiled is None and self._hot is None

    def prepare(self) -> None:
        """Compile now. Before play, waiting stalls nothing."""
        is_unused = self._hot is not None and not self._store.bits(self._rows).count
        if not is_unused and self._is_due(stall=0.0):
            self._compile()

    def run(self, dt: float) -> None:
        if (self._compiled is not None and self._hot is None) or self._is_due(STALL_SECONDS):
            (self._compiled or self._compile()).run(dt)
            return
        if self._plain is None:
            self._plain = PlainRunner(self._fn, self._signature, self._context, self._order)
        began = perf_counter()
        self._plain.run(dt)
        if self._hot is not None:
            self._hot.switch.charge(began)

    def call(self) -> Call | None:
        """After a run: return how machine code makes the next ones, if it was compiled."""
        return None if self._compiled is None else self._compiled.call()

    def _is_due(self, stall: float) -> bool:
        """Return whether the next run is to be machine code."""
        if self._hot is None:
            return self._compiled is not None or (self._plain is None and compiling())
        switch, row_seconds = self._hot
        if switch.current():
            return True
        switch.expect(self._store.bits(self._rows).count * row_seconds, stall)
        return bool(switch.current())

    def _compile(self) -> CompiledSystem:
        compiled = self._compiled or self._bind()
        with self._context.shared.get(Backlog, Backlog()).working(self.prepare):
            compiled.compile()
        return compiled

    def _bind(self) -> CompiledSystem:
        from covey.compiler.compiled_system import CompiledSystem
        from covey.systems.native_commands import applier

        parameters, rows = self._signature.parameters, self._signature.selector
        for parameter in parameters:
            if reason := parameter.objection():
                raise marker.refusal(self._fn, self._name, reason)
        if rows is None and self._options.parallel:
            reason = (
                "it runs once, so there are no rows to spread over threads. "
                "Remove parallel=True, or give it a packed component or an EntityId as a parameter."
            )
            raise marker.refusal(self._fn, self._name, reason)
        bindings = [parameter.binding() for parameter in parameters]
        about = rows, self._store, self._order, self._draws, applier
        self._compiled = CompiledSystem(self._fn, self._name, self._options, bindings, *about)
        if self._plain is not None:
            self._plain.release()
            self._plain = None
        return self._compiled
