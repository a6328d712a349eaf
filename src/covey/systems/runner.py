"""Running a system as ordinary Python."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from covey.compiler.spec import Parameter, Role
from covey.core import rng
from covey.core.query import rows
from covey.core.query.query import Query
from covey.core.query.selector import Selector
from covey.core.reflect.hints import Mark
from covey.spatial.native import load_for_near
from covey.systems import commands, near
from covey.systems.inbox import Events
from covey.systems.lookup import Lookup
from covey.systems.signature import IN_ROW

if TYPE_CHECKING:
    from covey.systems.system import System

_PER_ROW = (Role.RNG, Role.NEAR)
"""Arguments that must be told whose row it is."""


class PlainRunner:
    """Calls the function once, or once for each row."""

    def __init__(self, system: System) -> None:
        self._system = system
        parameters, selector = system.signature.parameters, system.signature.selector
        self._shared = [each for each in parameters if each.role not in IN_ROW]
        self._queries = {
            each.name: Query[Any](system.store, Selector(each.classes, each.filter))
            for each in parameters
            if each.role is Role.QUERY
        }
        self._aims = selector is not None and any(each.role in _PER_ROW for each in parameters)
        if selector is not None and self._aims:
            selector = selector._replace(terms=(*selector.terms, Mark.ENTITY_ID))
        self._selector = selector
        calls = tuple((each.name, each.role in IN_ROW, each.keyword_only) for each in parameters)
        self._loop = _loop_for(calls, self._aims)

    def prepare(self) -> None:
        if any(parameter.role is Role.NEAR for parameter in self._shared):
            load_for_near()

    def run(self, dt: float) -> None:
        system = self._system
        made = _Run(system)
        arguments = [self.argument(parameter, dt, made) for parameter in self._shared]
        loop = None if self._selector is None else rows.loop(system.store, self._selector)
        try:
            self._loop(system.fn, loop, made.aim, *arguments)
        except BaseException:
            if made.commands is not None:
                commands.close(made.commands)
            raise
        if made.commands is not None:
            commands.apply(made.commands, system.store)

    def argument(self, parameter: Parameter, dt: float, run: _Run) -> object:
        """Return what a parameter that is not part of the row gets in this run."""
        system = self._system
        match parameter.role:
            case Role.DT:
                return dt
            case Role.RESOURCE:
                return system.resource(parameter)
            case Role.WORLD:
                return system.store.world
            case Role.QUERY:
                return self._queries[parameter.name]
            case Role.EVENTS:
                return Events(system.take_events(parameter))
            case Role.LOOKUP:
                return Lookup(system.store, Selector(parameter.classes, parameter.filter))
            case Role.NEAR:
                run.nears.append(near.begin(system.store, parameter))
                return run.nears[-1]
            case Role.RNG:
                return run.random()
            case _:
                run.commands = run.commands or commands.begin(system.store)
                return run.commands


class _Run:
    """The arguments of one run that have state. Two Rng or Commands parameters share one."""

    __slots__ = ("_key", "_rng", "_system", "commands", "nears")

    def __init__(self, system: System) -> None:
        self._system = system
        self._rng: rng.Rng | None = None
        self.commands: commands.Commands | None = None
        self.nears: list[Any] = []

    def random(self) -> rng.Rng:
        if self._rng is None:
            self._key = self._system.next_key()
            self._rng = rng.Rng(rng.first_state(self._key, 0))
        return self._rng

    def aim(self, id: int) -> None:
        if self._rng is not None:
            rng.aim(self._rng, self._key, id)
        for each in self.nears:
            near.aim(each, id)


@functools.lru_cache(maxsize=512)
def _loop_for(calls: tuple[tuple[str, bool, bool], ...], aims: bool) -> Callable[..., None]:
    """Write out the loop for one signature: `fn(*row, *rest)` would take twice as long."""
    row = [f"a{place}" for place, (_, in_row, _) in enumerate(calls) if in_row]
    shared = [f"a{place}" for place, (_, in_row, _) in enumerate(calls) if not in_row]
    passed = [f"{name}=a{i}" if keyword else f"a{i}" for i, (name, _, keyword) in enumerate(calls)]
    body = f"fn({', '.join(passed)})"
    if row:
        head = ", id in rows: aim(id);" if aims else " in rows:"
        body = f"for {', '.join(row)}{head} {body}"
    made: dict[str, Any] = {"__name__": __name__}
    exec(compile(f"def run(fn, rows, aim, {', '.join(shared)}):\n {body}", "<covey>", "exec"), made)
    run: Callable[..., None] = made["run"]
    return run
