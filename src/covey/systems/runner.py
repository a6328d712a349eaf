"""Running a system as ordinary Python."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from covey.compiler.row_order import RowOrder
from covey.core.entities.store import Store
from covey.core.query import rows
from covey.core.reflect.hints import Mark
from covey.systems.parameters.base import Context, Parameter
from covey.systems.row_order import rows_in_order
from covey.systems.signature import Signature


class PlainRunner:
    """Calls the function once, or once for each row."""

    def __init__(
        self,
        fn: Callable[..., object],
        signature: Signature,
        context: Context,
        order: RowOrder | None,
    ) -> None:
        self._fn, self._store = fn, context.store
        self._loop: Callable[[Store, Any], Iterator[Any]] = rows.loop
        if order is not None:
            draws = any(each.draws for each in signature.parameters)
            self._loop = functools.partial(rows_in_order, order, context, draws)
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
        aimed = self._overriding("aimer") if row else ()
        selector = signature.selector
        if selector is not None and aimed:
            selector = selector._replace(terms=(*selector.terms, Mark.ENTITY_ID))
        self._selector = selector
        source = _source(len(given), row, passed, aimed, self._overriding("finish"))
        self._run = _function_of(source)

    def prepare(self) -> None:
        pass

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
    lines += [f"aim{at} = given[{at}].aimer(a{at})" for at in aimed]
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
