"""What a system reads from outside itself: globals, closure variables, defaults, class attributes.

A value is part of the machine code for as long as it stays the same. Once it has changed, its
numbers are read from the header, so it can go on changing with no more compiling. Arrays are read
where they lie from the start. Before each run, `Outside.is_stale` looks for changes.
"""

from __future__ import annotations

import builtins
import copy
import ctypes
import functools
import operator
import sys
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.compiler import constants
from covey.compiler.bindings import Binding, Unusable
from covey.compiler.constants import InHeader
from covey.compiler.values import ValueType, flatten, flatten_items
from covey.ecs.components.packed import layout_of
from covey.ecs.storage.handles import handle_owner
from covey.ecs.storage.slots import address
from covey.host.memory import ArrayHeaders
from covey.values.hints import imported
from covey.values.introspection import DICTS, is_coveys

SYMBOL = "covey_outside"
MISSING = object()

Checks = dict[Hashable, tuple[Callable[[], object], object]]
"""Each is a call, and the very object that it gives while nothing has changed."""


@functools.cache
def thread_key() -> ctypes.c_void_p:
    """The `SYMBOL`. Under it a kernel leaves its cells' address, for the helpers that it calls."""
    make = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))
    key = ctypes.c_void_p(make())
    if not key or ctypes.pythonapi.PyThread_tss_create(key):
        raise MemoryError("The system has no more room for a value in each thread.")
    return key


def is_library(module: object) -> bool:
    """Whether a module of this name is one whose globals no program changes."""
    if is_coveys(str(module)):
        return True
    package = str(module).partition(".")[0]
    return package in ("numpy", "numba") or package in sys.stdlib_module_names - {"__main__"}


class Source(NamedTuple):
    """Where a value is read: a name in a scope or a closure's cell, and then its attributes."""

    scope: Mapping[str, Any] | CellType
    path: Sequence[str]
    rebindable: bool = True
    """Whether the first name can be given another value, as a default cannot."""

    def read(self, checks: Checks) -> Any:
        """Give the value or `MISSING`, and add the checks that it is still the same object."""
        scope, (name, *attributes) = self.scope, self.path
        value = imported(_lookup(scope, name, checks if self.rebindable else {}))
        for name in attributes:
            holders = value.__mro__ if isinstance(value, type) else (value,)
            for holder in holders if isinstance(value, type | ModuleType) else ():
                home = holder.__module__ if isinstance(holder, type) else holder.__name__
                if is_library(home) or _lookup(vars(holder), name, checks) is not MISSING:
                    break
            value = getattr(value, name, MISSING)
        return value


def _lookup(scope: Mapping[str, Any] | CellType, name: str, checks: Checks) -> Any:
    read: Callable[[], object]
    if isinstance(scope, CellType):
        read = functools.partial(getattr, scope, "cell_contents")
    else:
        read = functools.partial(scope.get, name, MISSING)
    try:
        value = read()
    except ValueError:  # The cell is empty.
        return MISSING
    checks[id(scope), name] = read, value
    return value


def _definitions(functions: list[FunctionType], classes: list[type]) -> list[object]:
    """The objects that these are made of, and the builtins that their globals hide."""
    found: list[object] = []
    for fn in functions:
        found += fn.__code__, fn.__defaults__, *(fn.__kwdefaults__ or {}).values()
        found += sorted(fn.__globals__.keys() & vars(builtins).keys())
    for base in (base for cls in classes for base in cls.__mro__):
        if base in classes or not is_library(base.__module__):
            found += *vars(base), *vars(base).values()
    return found


@dataclass
class _History:
    """What earlier worlds and closures have shown of one system's code."""

    first: dict[str, str | None] = field(default_factory=dict)
    """By label, the description of the first value seen; None once there has been another."""
    item_types: dict[str, ValueType] = field(default_factory=dict)
    """By label, what a list held when it was last not empty."""
    needs_constants: bool = False
    """Whether it compiles only with its ints and lists as constants, as for a tuple's index."""


_histories: weakref.WeakKeyDictionary[CodeType, _History] = weakref.WeakKeyDictionary()


class _Cells:
    """The header's cells for some values, what those point at, and the checks on both."""

    def __init__(self) -> None:
        self.cells: list[int] = []
        self.arrays: list[NDArray[Any]] = []
        self.made: list[NDArray[Any]] = []
        self.checks: Checks = {}
        self.has_packed = False

    def stand_in(self, value: Any, varies: bool, history: _History, label: str) -> Any:
        """`constants.frozen`, with an `InHeader` for each array, and if it `varies` each number."""
        whole = value

        def replace(value: Any) -> Any:
            at, found = len(self.cells), None
            if type(value) in (list, MappingProxyType, *DICTS):
                self._check(value, functools.partial(operator.ne, value, value.copy()))
            if type(value) is list and value is whole:
                found = self._list(value, varies and not history.needs_constants, history, label)
            elif layout_of(type(value)):
                found = self._record(value, varies)
            elif isinstance(value, np.ndarray):
                found = self._array(value)
            elif varies and isinstance(value, int | float | np.number | np.bool_):
                found = self._number(value, history)
            return found and InHeader(found, at)

        return constants.frozen(value, replace)

    def _check(self, value: object, differs: Callable[[], object]) -> None:
        self.checks[id(value)] = differs, False

    def _number(self, value: Any, history: _History) -> ValueType | None:
        if history.needs_constants and not isinstance(value, float | np.floating):
            return None
        try:
            return flatten(value, self.cells, self.arrays)
        except Unusable:
            return None

    def _array(self, array: NDArray[Any]) -> ValueType | None:
        try:
            return flatten(array, self.cells, self.arrays)._replace(writeable=False)
        except Unusable:  # One of text, say. A copy of it goes into the code.
            content = array.tobytes()
            self._check(array, lambda: array.tobytes() != content)
            return None

    def _list(self, items: list[Any], varies: bool, history: _History, label: str) -> Any:
        cells: list[int] = []
        kind = flatten_items(items, cells) if items else history.item_types.get(label)
        if kind is None or len(items) > constants.MOST_ITEMS:
            return None
        history.item_types[label] = kind
        if not varies:
            return None
        self.made.append(np.array(cells, np.int64))
        self.cells += address(self.made[-1]), len(items), 8 * kind.width()
        return ValueType("list", None, (kind,))

    def _record(self, value: Any, varies: bool) -> ValueType | None:
        layout = layout_of(type(value))
        if layout is None or handle_owner(value) is not None:
            return None
        fields, self.has_packed = layout.record(value), True
        self._check(value, lambda: layout.record(value) != fields)
        if not varies:
            return None
        self.made.append(np.zeros(1, layout.dtype))  # Padding is part of a checksum.
        self.made[-1][0] = fields
        self.cells.append(address(self.made[-1]))
        return ValueType("packed", layout.cls)


class _Variable(NamedTuple):
    """A value of which some is read from the header."""

    source: Source
    label: str
    varies: bool
    stand_in: Any


class Outside(Binding):
    """The outside values of one compiled form of a system. A `CallGraph` tells it of them."""

    def __init__(self, code: CodeType, with_constants: bool = False) -> None:
        """`with_constants` is for a second attempt, if `has_variables` and the first one failed."""
        super().__init__("outside.values")
        self._code = code
        self._history = _histories.setdefault(code, _History())
        if with_constants:
            self._history = _History(self._history.first, needs_constants=True)
        self._fixed: Checks = {}
        self._has_packed = False
        self._variables: list[_Variable] = []
        self._current = _Cells()
        self._checks: list[tuple[Callable[[], object], object]] = []

    def take(self, source: Source, label: str) -> Any:
        """Watch a value, and give it `frozen`. The label names it in every world."""
        trial, history = _Cells(), self._history
        stand_in = trial.stand_in(source.read(trial.checks), False, history, label)
        self._has_packed |= trial.has_packed
        text = constants.describe(stand_in)
        if text is not None and history.first.setdefault(label, text) != text:
            history.first[label] = None
        varies = text is not None and history.first[label] is None
        if not (varies or trial.cells):
            self._fixed |= trial.checks
            return stand_in
        value = source.read(self._current.checks)
        stand_in = self._current.stand_in(value, varies, history, label)
        self._variables.append(_Variable(source, label, varies, stand_in))
        self.width = len(self._current.cells)
        return stand_in

    def keep(self, source: Source) -> None:
        """Watch a method, which is always part of the machine code."""
        source.read(self._fixed)

    def rest_on(self, functions: list[FunctionType], classes: list[type]) -> None:
        """Note the definitions that were read, for `for_another_world`."""
        # IPython's autoreload gives a function other code. Elsewhere, looking would slow each step.
        for fn in functions if "IPython" in sys.modules else ():
            self._fixed[fn] = functools.partial(getattr, fn, "__code__"), fn.__code__
        self._read = functools.partial(_definitions, functions, classes)
        self._defined = self._read()

    def for_another_world(self) -> Outside | None:
        """Give a copy with the present values, if reading all again would lead to the same code."""
        now, other = self._read(), copy.copy(self)
        is_same = len(now) == len(self._defined) and all(map(operator.is_, now, self._defined))
        return other if is_same and other.refresh() else None

    @property
    def has_variables(self) -> bool:
        return any(variable.varies for variable in self._variables)

    def prepare(self, names: set[str]) -> None:
        """The code has compiled, so its way of reading holds for later worlds too."""
        _histories[self._code] = self._history
        self._adopt(self._current)
        self.varies = bool(self._checks)

    def _adopt(self, current: _Cells) -> None:
        checks = [*self._fixed.values(), *current.checks.values()]
        if current.arrays:
            checks.append((ArrayHeaders(current.arrays).differ, False))
        self._current, self._checks = current, checks

    def is_shared(self) -> bool:
        """A packed value may be a resource too."""
        return self._has_packed

    def is_stale(self) -> bool:
        try:
            for read, was in self._checks:
                if read() is not was:
                    return True
        except ValueError:  # A cell was emptied, or a list has another array.
            return True
        return False

    def refresh(self) -> bool:
        """Read the values again. False if the code that was compiled for them does not fit them."""
        if not self.is_stale():
            return True
        try:
            if any(read() is not was for read, was in self._fixed.values()):
                return False
        except ValueError:
            return False
        current = _Cells()
        for source, label, varies, old in self._variables:
            new = current.stand_in(source.read(current.checks), varies, self._history, label)
            same_leaf = isinstance(new, InHeader) and isinstance(old, InHeader) and new == old
            if not (same_leaf or constants.describe(new) == constants.describe(old)):
                return False
        self._adopt(current)
        return True

    def cells(self) -> Sequence[int]:
        return self._current.cells

    def argument(self, loop: Any, at: int) -> str:
        if self.width:
            step = loop.step("share_cells", *loop.build.share_cells)
            loop.first.append(f"{step}({loop.cells(at)})")
        return ""
