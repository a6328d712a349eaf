"""One compiled system in one world: checks its parameters, fills the header, runs the kernel."""

from __future__ import annotations

import functools
import inspect
import struct
from collections.abc import Callable
from time import perf_counter
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler import advice, constants, faults, threads
from covey.compiler.feeds import ComponentFeed, Feed, LookupFeed, ResourceFeed, Unusable, address
from covey.compiler.kernel import Kernel, kernel_for
from covey.compiler.marker import Options
from covey.compiler.near import NearFeed
from covey.compiler.orders import Lanes, Orders, row_dtype
from covey.compiler.reach import Reach
from covey.compiler.spec import Parameter, Role
from covey.core.errors import CompileError
from covey.core.machine import thread_count
from covey.core.packed import layout_of
from covey.core.rng import Rng

if TYPE_CHECKING:
    from covey.core.resources import ResourceTable
    from covey.core.selector import Selector
    from covey.core.store import Store

FEEDS: dict[Role, type[Feed]] = {
    Role.COMPONENT: ComponentFeed,
    Role.ENTITY_ID: Feed,
    Role.DT: Feed,
    Role.RESOURCE: ResourceFeed,
    Role.LOOKUP: LookupFeed,
    Role.NEAR: NearFeed,
    Role.RNG: Feed,
    Role.COMMANDS: Feed,
}

_INSTEAD = {
    Role.ENTITY: "Take an EntityId, and Commands to change the entity",
    Role.WORLD: "Take Commands to change the world, and Lookup[T] or Res[T] to read it",
    Role.QUERY: "Take Lookup[T] or Near[T] to read other entities",
    Role.EVENTS: "Read the events in a plain system",
}

_WORTH_THREADS = 200e-6
"""Seconds of work below which waking another thread costs more than it saves."""
_CHUNK_SECONDS = 50e-6
_CHUNKS_A_THREAD = 16


class Program:
    """A system's machine code, bound to a world. Nothing is compiled until it is needed."""

    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        options: Options,
        parameters: tuple[Parameter, ...],
        rows: Selector | None,
        store: Store,
        resources: ResourceTable,
        missing: Callable[[Parameter, int], object],
    ) -> None:
        """`missing` raises what a `Lookup` parameter raises in Python for an id it lacks."""
        self._fn, self._name, self._parallel = fn, name, options.parallel
        self._parameters, self._rows = parameters, rows
        self._store, self._table, self._missing = store, resources, missing
        self._feeds: list[Feed] | None = None
        self._resources: list[ResourceFeed] = []
        self._kernel: Kernel | None = None
        self._variants: dict[object, tuple[Kernel, Reach]] = {}
        self._variant: object = None
        self._moves = -1
        self._row_seconds = _WORTH_THREADS / 1024  # Until a run has been timed.

    def compile(self) -> None:
        """Compile now, unless that must wait for a resource whose types are not known yet."""
        self._check()
        if all(feed.is_known() for feed in self._resources):
            self._choose_kernel()

    def run(self, dt: float, next_key: Callable[[], int] | None) -> Orders | None:
        """Run over every row; return the commands given, if any. `next_key` seeds an `Rng`."""
        if self._kernel is None or self._resources:
            self._choose_kernel()
            for resource in self._resources:
                resource.require()
        if self._moves != self._store.moves:
            self._point()
        key = next_key() if next_key else 0
        rows = self._bits.count
        if not rows:
            return None
        if self._live:
            for feed, start in self._live:
                self._header[start : start + feed.width] = feed.cells()
            if self._moves != self._store.moves:
                self._point()
        key -= key >> 63 << 64
        try:
            if self._parallel:
                self._run_spread(rows, dt, key)
            else:
                self._run_words(0, self._word_count, 0, dt, key)
        except BaseException:
            if self._lanes:
                self._lanes.clear()
            raise
        finally:
            for feed, _ in self._live:
                feed.finish()
        return self._lanes and self._lanes.take()

    def _run_words(self, start: int, stop: int, lane: int, dt: float, key: int) -> None:
        try:
            return self._call(self._address, start, stop, self._lane_addresses[lane], dt, key)
        except BaseException as caught:
            error = self._translated(caught)
        raise error

    def _run_spread(self, rows: int, dt: float, key: int) -> None:
        words, expected = self._word_count, rows * self._row_seconds
        workers = min(thread_count(), words) if expected >= _WORTH_THREADS else 1
        chunks = min(words, workers * _CHUNKS_A_THREAD, int(expected / _CHUNK_SECONDS))
        chunks = chunks if workers > 1 else 1
        if chunks > len(self._lane_addresses):
            self._make_lanes(workers * _CHUNKS_A_THREAD)
        seconds = [0.0] * chunks

        def work(chunk: int) -> None:
            began = perf_counter()
            self._run_words(words * chunk // chunks, words * (chunk + 1) // chunks, chunk, dt, key)
            seconds[chunk] = perf_counter() - began

        if chunks == 1:
            work(0)
        else:
            threads.spread(work, chunks, min(workers, chunks))
        self._row_seconds = sum(seconds) / rows

    def _check(self) -> list[Feed]:
        if self._feeds is not None:
            return self._feeds
        if self._rows is None:
            raise self._refusal(
                "only a per-entity system can be compiled. "
                f"Give it a packed component or an EntityId as a parameter, {advice.PLAIN}."
            )
        for parameter in self._parameters:
            if reason := _objection(parameter):
                raise self._refusal(reason)
        records: dict[type, Any] = {}
        self._feeds = [
            ResourceFeed(parameter, self._store, self._table, records)
            if parameter.role is Role.RESOURCE
            else FEEDS[parameter.role](parameter, self._store)
            for parameter in self._parameters
        ]
        self._resources = [feed for feed in self._feeds if isinstance(feed, ResourceFeed)]
        return self._feeds

    def _choose_kernel(self) -> None:
        feeds = self._check()
        try:
            variant = tuple([feed.inspect() for feed in self._resources])
        except Unusable as error:
            raise self._refusal(str(error)) from None
        if variant == self._variant:
            return
        if variant not in self._variants:
            function, bound = self._unbound()
            classes = [cls for feed in feeds for cls in feed.classes()]
            found = Reach(function, classes, bound)
            kernel = kernel_for(self._name, found, feeds, list(bound), self._parallel)
            self._variants[variant] = kernel, found
        self._kernel, self._reach = self._variants[variant]
        self._variant, self._moves, self._call = variant, -1, self._kernel.run
        self._make_lanes(1)

    def _unbound(self) -> tuple[FunctionType, dict[str, Any]]:
        """The function itself, and the values of the arguments that the world does not give."""
        function, args, keywords = _unwrap(self._fn)
        if not isinstance(function, FunctionType):
            raise self._refusal(f"only a Python function can be compiled, not {self._fn!r}.")
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = {parameter.name for parameter in self._parameters}
        bound = dict(zip(names, args, strict=False)) | keywords
        for name, declared in inspect.signature(function, follow_wrapped=False).parameters.items():
            if declared.default is not declared.empty:
                bound.setdefault(name, declared.default)
        bound = {name: value for name, value in bound.items() if name not in given}
        if set(names) != given | set(bound):
            raise self._refusal(
                "a decorator has hidden the system's parameters behind *args or **kwargs. "
                f"Remove that decorator, {advice.PLAIN}."
            )
        return function, bound

    def _make_lanes(self, count: int) -> None:
        assert self._kernel is not None
        forms = []
        for verb, indexes in self._kernel.forms:
            classes = tuple(self._reach.classes[index] for index in indexes)
            carried = classes if verb in ("spawn", "add", "emit") else ()
            layouts = [layout for layout in map(layout_of, carried) if layout]
            forms.append((verb, classes, row_dtype([layout.dtype for layout in layouts])))
        self._lanes = Lanes(count, forms) if forms else None
        self._lane_addresses = self._lanes.addresses if self._lanes else [0] * count

    def _point(self) -> None:
        """Write the addresses of storage into the header."""
        assert self._rows is not None and self._feeds is not None
        self._bits = self._store.bits(self._rows)
        self._words = self._bits.words()
        cells = [address(self._words), address(self._bits.mask), address(self._store.ids)]
        live = []
        for feed in self._feeds:
            if feed.every_run:
                live.append((feed, len(cells)))
                kept = self._header[len(cells) :][: feed.width] if self._moves >= 0 else None
                cells += [0] * feed.width if kept is None else kept.tolist()
            else:
                cells += feed.cells()
        self._live = live
        self._header: np.ndarray[Any, Any] = np.array(cells, np.int64)
        self._address, self._word_count = address(self._header), len(self._words)
        self._moves = self._store.moves

    def _refusal(self, reason: str) -> CompileError:
        function = inspect.unwrap(_unwrap(self._fn)[0])
        code = getattr(function, "__code__", None)
        place = (code.co_filename, advice.line_of_def(code)) if code else ("<unknown>", 0)
        return CompileError(advice.report(*place, self._name, reason))

    def _translated(self, error: BaseException) -> BaseException:
        """The exception that the same code would raise in Python, with the user's frames."""
        values, trail = faults.take_notes()
        try:
            if isinstance(error, faults.Raised):
                error = self._reach.exceptions[error.index](*error.args)
            elif isinstance(error, faults.Fault):
                self._repeat(values, *error.args)
            elif type(error) is TypeError and str(error).endswith(", got None"):
                error = advice.none_used(str(error))
        except Exception as real:
            error = real
            error.__suppress_context__ = True
        if type(error) is IndexError:
            error.add_note("An index runs from 0 to the length less one. Check it against len().")
        units = self._reach.units
        codes = [(units[index].code, offset) for index, offset in trail if index < len(units)]
        places = [(code, code.co_firstlineno + offset) for code, offset in codes]
        return error.with_traceback(faults.traceback_through(places))

    def _repeat(self, values: list[int], kind: str, *about: Any) -> None:
        """Do in Python what failed in compiled code, so that it raises in Python's words."""
        if kind == "range":
            Rng().randrange(*values)
        elif kind == "member":
            self._reach.classes[about[0]](values[-1])
        elif kind == "missing":
            self._missing(next(p for p in self._parameters if p.name == about[0]), values[-1])
        elif layout := layout_of(self._reach.classes[about[0]]):
            field = next(field for field in layout.fields if field.name == about[1])
            as_float = struct.unpack("d", struct.pack("q", values[-1]))[0]
            field.fit(as_float if field.dtype.kind == "f" else values[-1])


def _unwrap(fn: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The function inside a partial, a bound method or a callable object, and what they add."""
    if isinstance(fn, functools.partial):
        function, args, keywords = _unwrap(fn.func)
        return function, (*args, *fn.args), keywords | fn.keywords
    if isinstance(fn, MethodType):
        return fn.__func__, (fn.__self__,), {}
    call = inspect.getattr_static(type(fn), "__call__", None)
    return (call, (fn,), {}) if isinstance(call, FunctionType) else (fn, (), {})


def _objection(parameter: Parameter) -> str | None:
    name, role = parameter.name, parameter.role
    if role not in FEEDS:
        return f'compiled code cannot take "{name}". {_INSTEAD[role]}, {advice.PLAIN}.'
    for cls in parameter.classes:
        if layout_of(cls) or (role is Role.RESOURCE and constants.is_named_tuple(cls)):
            continue
        if role is Role.RESOURCE:
            return (
                f'"{name}" is an ordinary object, which compiled code cannot use. Mark '
                f"{cls.__name__} @packed or make it a NamedTuple of numbers and arrays."
            )
        hint = " If it only selects entities, use @where(having=[...])."
        return advice.about_class(cls, f'the type of "{name}"') + hint * (role is Role.COMPONENT)
    return None
