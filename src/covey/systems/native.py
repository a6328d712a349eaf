"""Running a `@compiled` system: as machine code, or as Python where that is off or impossible."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from covey.compiler.marker import Options
from covey.compiler.spec import Role
from covey.core.host.environment import compiling
from covey.core.query.selector import Selector
from covey.systems import bulk
from covey.systems.lookup import Lookup
from covey.systems.runner import PlainRunner

if TYPE_CHECKING:
    from covey.compiler.compiled_system import CompiledSystem
    from covey.systems.system import Runner, System


def native_runner(system: System, options: Options) -> Runner:
    """Return the runner of a function marked `@compiled`. Called by `add_system`."""
    return _NativeRunner(system, options)


class _NativeRunner:
    """Waits for its first use to choose how to run, so that adding a system imports no Numba."""

    def __init__(self, system: System, options: Options) -> None:
        self._system = system
        self._options = options
        self._draws = any(each.role is Role.RNG for each in system.signature.parameters)
        self._program: CompiledSystem | None = None
        self._plain: PlainRunner | None = None

    def prepare(self) -> None:
        if program := self._program or self._choose():
            program.compile()

    def run(self, dt: float) -> None:
        program = self._program or self._choose()
        if program is None:
            assert self._plain is not None
            self._plain.run(dt)
        elif orders := program.run(dt, self._system.next_key if self._draws else None):
            bulk.apply(orders, self._system.store)

    def _choose(self) -> CompiledSystem | None:
        system = self._system
        if self._plain is None and compiling():
            from covey.compiler.compiled_system import CompiledSystem

            self._program = CompiledSystem(
                system.fn,
                system.name,
                self._options,
                system.signature.parameters,
                system.signature.selector,
                system.store,
                system.resources,
                self._look_up,
            )
        elif self._plain is None:
            self._plain = PlainRunner(system)
        return self._program

    def _look_up(self, name: str, id: int) -> Any:
        parameter = next(each for each in self._system.signature.parameters if each.name == name)
        return Lookup[Any](self._system.store, Selector(parameter.classes, parameter.filter))[id]
