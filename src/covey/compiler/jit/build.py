"""One compilation: clones a call graph with stand-ins for its globals, and runs Numba."""

from __future__ import annotations

import builtins
import inspect
import sys
import warnings
from enum import Enum
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.errors import NumbaWarning

from covey.compiler import call_graph, constants, diagnostics, faults
from covey.compiler.bindings import Binding
from covey.compiler.call_graph import CallGraph, Unit
from covey.compiler.command_buffer import CommandKind
from covey.compiler.jit import (  # noqa: F401
    integers,
    operators,
    problems,
    reductions,
    sequences,
    tables,
    values,
)
from covey.compiler.jit.calls import active
from covey.compiler.jit.classes import Class, EnumClass, TupleClass, Typed
from covey.compiler.jit.emit import KERNEL
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.origins import Origins, of_constant
from covey.compiler.jit.pipeline import Pipeline
from covey.compiler.jit.records import HeapValue, RecordType, Value
from covey.ecs.components.packed import layout_of
from covey.errors import CompileError
from covey.host.environment import code_to_show
from covey.toolchain import libraries, passes, templates
from covey.toolchain.cache import MachineCode

_HOME = "covey.compiler"  # Loading cached code imports each function's module, so keep it light.


def build_kernel(
    system: str,
    graph: CallGraph,
    bindings: list[Binding],
    bound: list[str],
    parallel: bool,
    key: str,
) -> MachineCode:
    """Compile a system inside its loop; the notes are its kinds of command."""
    findings: set[Any] = set()
    while True:
        build = Compilation(graph, key, parallel, findings)
        try:
            return build.kernel(system, bindings, bound)
        except CompileError:
            if build.findings == findings:
                raise
            findings = build.findings


class Compilation:
    """The types and functions of one system. `key` goes into every name in the machine code.

    Without that, code cached by two processes could have one name and be taken for the same.
    """

    share_cells = values.share_cells

    def __init__(self, graph: CallGraph, key: str, parallel: bool, findings: set[Any]) -> None:
        self.graph, self.key, self.parallel = graph, f"{key[:20]}_{len(findings)}", parallel
        self.findings = set(findings)
        """The classes whose new values need the heap, and the helpers' arguments that are NumPy's
        numbers. Finding one more ends the build."""
        self.flows: dict[Any, Any] = {}
        """The `origins.Flow` of each function, by clone and types of arguments."""
        self.origins: dict[str, Origins] = {}
        """Those of the system's parameters that may hold NumPy's numbers."""
        self.masked: set[FunctionType] = set()
        """The clones of helpers whose result only goes into a mask: see `widening`."""
        self._on_heap = findings
        self.command_kinds: list[CommandKind] = []
        self.stack: list[Unit] = []
        """The functions being compiled, outermost first."""
        self._functions: dict[tuple[Unit, bool], Any] = {}
        self._units: dict[FunctionType, Unit] = {}
        self._dispatchers: list[Any] = []

    def is_in_loop(self) -> bool:
        """Whether the function being compiled is the loop, whose ints are addresses and bits."""
        return len(self.stack) == 1

    def record(self, cls: type, readonly: str = "", kind: type[RecordType] = RecordType) -> Any:
        """The Numba type of a packed class; `readonly` is the reason given for refusing writes."""
        layout = layout_of(cls)
        assert layout is not None
        return kind(layout, self.graph.classes.index(cls), self.key, readonly)

    def member(self, cls: type, name: str) -> Any:
        return self.graph.members.get((cls, name))

    def command_number(self, kind: CommandKind) -> int:
        if kind not in self.command_kinds:
            self.command_kinds.append(kind)
        return self.command_kinds.index(kind)

    def unit_of(self, clone: FunctionType) -> Unit:
        return self._units[clone]

    def class_value(self, cls: type) -> Any:
        if layout_of(cls):
            return Typed(Class(self.record(cls, kind=HeapValue if cls in self._on_heap else Value)))
        kind = EnumClass if issubclass(cls, Enum) else TupleClass
        return Typed(kind(cls, f"{self.key}_{self.graph.classes.index(cls)}"))

    def value(self, stand: Any) -> Any:
        """What Numba is shown for one of the call graph's stand-ins."""
        if isinstance(stand, Unit):
            return self.function(stand)
        if isinstance(stand, call_graph.UserClass):
            return self.class_value(stand.cls)
        if isinstance(stand, constants.PackedValue):
            return Typed(self.record(stand.cls, diagnostics.READ_ONLY_GLOBAL), stand)
        if isinstance(stand, call_graph.Raisable):
            return type("Raised", (faults.Raised,), {"index": stand.index, "__module__": _HOME})
        if isinstance(stand, call_graph.Namespace):
            module = ModuleType(f"names_{self.key}")
            vars(module).update({name: self.value(item) for name, item in stand.items()})
            return module
        if any(isinstance(part, constants.InHeader) for part in constants.parts(stand)):
            return Typed(values.OutsideValue(stand, self))
        return stand

    def function(self, unit: Unit, result_is_masked: bool = False) -> Any:
        """The Numba dispatcher for a unit, which compiles when it is first called."""
        variant = unit, result_is_masked
        if variant in self._functions:
            return self._functions[variant]
        cells = {name: CellType(None) for name in unit.code.co_freevars}
        code, defaults = _positional(unit)
        label = f"{unit.code.co_name}_{unit.index}_{result_is_masked:d}"
        clone = self._clone(code, {}, label, tuple(cells.values()))
        if result_is_masked:
            self.masked.add(clone)
        clone.__defaults__ = tuple(self.value(stand) for stand in defaults) or None
        self._units[clone] = unit
        self._functions[variant] = self._jit(clone, forceinline=True, no_cpython_wrapper=True)
        clone.__globals__.update({name: self.value(stand) for name, stand in unit.names.items()})
        for name, stand in unit.cells.items():
            cells[name].cell_contents = self.value(stand)
        return self._functions[variant]

    def inner_function(self, made: FunctionType) -> Any:
        """The same for a lambda that is passed on. It reports lines as the function around it."""
        outer, name = self.stack[-1], f"inner_{len(self._units)}"
        clone = self._clone(made.__code__, made.__globals__, name, made.__closure__)
        clone.__defaults__ = made.__defaults__
        self._units[clone] = Unit(outer.index, outer.code)
        return self._jit(clone, forceinline=True, no_cpython_wrapper=True)

    def _clone(self, code: CodeType, scope: dict[str, Any], name: str, cells: Any) -> FunctionType:
        scope.update(__name__=_HOME, __builtins__=builtins)
        clone = FunctionType(code, scope, code.co_name, None, cells)
        clone.__qualname__ = f"{name}_{self.key}"
        return clone

    def _jit(self, clone: FunctionType, **options: Any) -> Any:
        options.update(pipeline_class=Pipeline, boundscheck=True, no_cfunc_wrapper=True)
        self._dispatchers.append(numba.njit(**options)(clone))
        return self._dispatchers[-1]

    def kernel(self, system: str, bindings: list[Binding], bound: list[str]) -> MachineCode:
        loop = RowLoop(self, bindings, {name: f"{name}_bound" for name in bound})
        for name in bound:
            loop.scope[f"{name}_bound"] = self.value(stand := self.graph.bound.get(name))
            self.origins[name] = of_constant(stand)
        loop.scope["system"] = self.function(self.graph.units[0])
        code = compile(loop.kernel, f"<loop of {system}>", "exec").co_consts[0]
        clone = self._clone(code, loop.scope, "kernel", None)
        self._units[clone] = Unit(len(self.graph.units), code)
        dispatcher, source = self._jit(clone, nogil=True), loop.kernel + loop.source
        with (
            passes.extended(sequences.OPCODES),
            passes.preceded_by(reductions.expand, _HOME),
            templates.retrying(integers.narrowed),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", NumbaWarning)
            # From Python 3.13, Numba's way of inlining a generator draws one.
            warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"numba\.")
            active.builds.append(self)
            try:
                compiled = MachineCode.compile(dispatcher, KERNEL)
            except Exception as error:
                problem = problems.problem_in(error)
                cause = problem.cause if code_to_show() else None
                raise CompileError(self._report(system, problem)) from cause
            finally:
                active.builds.pop()
                problems.forget()
                # Numba's caches of types keep both for good, and the loop's bindings hold a world.
                vars(loop).clear()
                self.flows.clear()
                libraries.discard(self._dispatchers)
        if wanted := code_to_show():
            print(f'# system "{system}"\n{source}{compiled.listing(wanted)}', file=sys.stderr)
        return compiled._replace(notes=self.command_kinds, owner=(self, compiled.owner))

    def _report(self, system: str, problem: problems.Problem) -> str:
        code = self.graph.units[0].code
        places = [place for place in problem.places if not place[0].startswith("<loop of")]
        own = [place for place in places if not diagnostics.is_pythons(place[0])]
        if own and own[0] != places[0]:
            places, problem = own, problems.Problem(diagnostics.LIBRARY)
        first, *callers = dict.fromkeys(places or [(code.co_filename, code.co_firstlineno)])
        text = diagnostics.report(*first, system, problem.reason)
        return text + "".join(f"\nReached from {file}:{line}." for file, line in callers[-1:])


def _positional(unit: Unit) -> tuple[CodeType, list[Any]]:
    """The code and defaults with keyword-only parameters made ordinary, which Numba needs."""
    code = unit.code
    if not code.co_flags & inspect.CO_VARARGS:
        count = code.co_argcount + code.co_kwonlyargcount
        code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    names = code.co_varnames[: code.co_argcount]
    first = min((at for at, name in enumerate(names) if name in unit.defaults), default=len(names))
    missing = 'the call of {} lacks the keyword argument "{}". Check its arguments.'
    return code, [
        unit.defaults.get(name, call_graph.Refused(missing.format(code.co_name, name)))
        for name in names[first:]
    ]
