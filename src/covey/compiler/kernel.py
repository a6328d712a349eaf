"""A system's machine code: choosing it, getting it, and translating what it raises."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from covey.compiler import command_buffer, diagnostics, faults, marker, outside
from covey.compiler.bindings import Binding, Unusable
from covey.compiler.call_graph import CallGraph
from covey.compiler.marker import Options
from covey.compiler.outside import Outside
from covey.ecs.components.packed import layout_of
from covey.errors import CompileError, CoveyValueError
from covey.host.environment import code_to_show
from covey.values import bytecode

if TYPE_CHECKING:
    from covey.toolchain.cache import MachineCode


class Kernel(NamedTuple):
    run: Callable[[int, int, int, int, float, int], None]
    """Takes the header's address, a range of its word list, a buffer, `dt` and the random key."""
    command_kinds: list[tuple[str, tuple[type, ...]]]
    """Each verb that it may put in the buffer, with the classes that go with it."""
    graph: CallGraph
    bindings: list[Binding]
    """Those of the parameters and then `outside`, as their cells lie in the header."""
    outside: Outside
    code: MachineCode


class _Reading(NamedTuple):
    """What a function was found to reach. Finding it is a quarter of a small model's run."""

    function: object
    classes: list[type]
    graph: CallGraph
    outside: Outside


class KernelSource:
    """Gives the kernel for what a system's parameters hold, and for the globals that it reads."""

    def __init__(
        self, fn: Callable[..., object], name: str, parameters: list[Binding], options: Options
    ) -> None:
        self._fn, self._name, self._parameters, self._options = fn, name, parameters, options
        self._varying = [binding for binding in parameters if binding.varies]
        self._last: tuple[list[object], Kernel] | None = None
        """The types of the varying parameters, and the kernel for those."""

    def current(self) -> Kernel:
        """The same object as before, if that still fits. Raises `CompileError`."""
        try:
            kinds = [binding.inspect() for binding in self._varying]
        except Unusable as error:
            raise marker.refusal(self._fn, self._name, str(error)) from None
        if self._last and self._last[0] == kinds and self._last[1].outside.refresh():
            return self._last[1]
        names = [binding.name for binding in self._parameters]
        function, bound = marker.unbound(self._fn, self._name, names)
        classes = [cls for binding in self._parameters for cls in binding.brings()]

        def read(with_constants: bool) -> _Reading:
            values = Outside(function.__code__, with_constants)
            return _Reading(function, classes, CallGraph(function, classes, bound, values), values)

        reading = (None if bound else self._earlier(function, classes)) or read(False)
        try:
            kernel = self._fetch(reading, list(bound))
        except CompileError:
            if not reading.outside.has_variables:
                raise
            kernel = self._fetch(reading := read(True), list(bound))
        if not bound:
            self._options.found["reading"] = reading
        self._last = kinds, kernel
        return kernel

    def _earlier(self, function: FunctionType, classes: list[type]) -> _Reading | None:
        """Another world's reading, if it still holds."""
        last: _Reading | None = self._options.found.get("reading")
        if last is None or last.function is not function or last.classes != classes:
            return None
        values = last.outside.for_another_world()
        return None if values is None else _Reading(function, classes, last.graph, values)

    def _fetch(self, reading: _Reading, bound: list[str]) -> Kernel:
        """From this process, from the disk, or by compiling it. Numba must be importable."""
        from covey.toolchain import cache

        graph, values, parallel = reading.graph, reading.outside, self._options.parallel
        bindings = [*self._parameters, values]

        def compile() -> cache.MachineCode:
            from covey.compiler.jit.build import build_kernel

            return build_kernel(self._name, graph, bindings, bound, parallel, key)

        _define_symbols()
        asked = [binding.identity(graph.classes) for binding in bindings]
        key = cache.key_for(graph.facts, asked, parallel)
        code = cache.fetch(key, f'system "{self._name}"', compile, fresh=bool(code_to_show()))
        names = bytecode.names(*(unit.code for unit in graph.units))
        for binding in bindings:
            binding.prepare(names)
        commands = [
            (verb, tuple(graph.classes[n] for n in numbers)) for verb, numbers in code.notes
        ]
        return Kernel(code.function(), commands, graph, bindings, values, code)


@functools.cache
def _define_symbols() -> None:
    from covey.toolchain import cache

    cache.define_symbol(faults.SYMBOL, faults.note)
    cache.define_symbol(outside.SYMBOL, outside.thread_key())
    cache.define_symbol(command_buffer.REALLOC, ctypes.pythonapi.PyMem_RawRealloc)


def translated(error: BaseException, kernel: Kernel) -> BaseException:
    """The exception that the same code raises in Python, with the user's frames and no others.

    Call it on the thread that ran the kernel.
    """
    graph, bindings = kernel.graph, kernel.bindings
    values, trail = faults.take_notes()
    try:
        if isinstance(error, faults.Raised):
            error = graph.exceptions[error.index](*error.args)
        elif isinstance(error, faults.Fault):
            _repeat(graph, bindings, values, *error.args)
            error = CoveyValueError(f"{values[-1]} is not a member that the enum declares.")
        elif type(error) is TypeError and str(error).endswith(", got None"):
            error = diagnostics.none_used(str(error))
    except Exception as real:
        error = real
        error.__suppress_context__ = True
    if type(error) is IndexError:
        error.add_note("An index runs from 0 to the length less one. Check it against len().")
    codes = [(graph.units[index].code, at) for index, at in trail if index < len(graph.units)]
    places = [(code, code.co_firstlineno + offset) for code, offset in codes]
    return error.with_traceback(faults.traceback_through(places))


def _repeat(
    graph: CallGraph, bindings: list[Binding], values: list[int], kind: str, *about: Any
) -> None:
    """Do in Python what failed, so that it raises in Python's words.

    Only an enum that makes members on demand lets this return.
    """
    for binding in bindings:
        binding.repeat(kind, about, values)
    if kind == "member":
        graph.classes[about[0]](values[-1])
    elif kind == "unfit" and (layout := layout_of(graph.classes[about[0]])):
        field = layout.places()[about[1]][0]
        as_float = struct.unpack("d", struct.pack("q", values[-1]))[0]
        field.fit(as_float if field.value_type is float else values[-1])
