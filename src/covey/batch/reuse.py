"""Tells when a program's modules can serve another run without being executed again.

Executing a module, and learning its classes anew, costs more than a small run does. The modules are
as good as fresh if executing them does nothing but define things, and the last run has changed
nothing that they hold. Whatever is not known to be harmless counts as a change.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import typing
from collections.abc import Iterator, Mapping
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

import covey
from covey.app.settings import Range
from covey.batch.pickling import written_members

_DECLARING: tuple[object, ...] = (
    *(covey.packed, covey.compiled, covey.relation, covey.where, covey.optional, Range),
    *(dataclasses.dataclass, dataclasses.field, enum.auto, typing.TypeVar),
    *(property, staticmethod, classmethod, range, tuple, list, dict, len, int, float),
    *(np.array, np.arange, np.zeros, np.ones),
)
"""What a module may call as it loads. Each gives the same every time, and changes nothing else."""
_DOING = ast.AugAssign | ast.Delete | ast.With | ast.While | ast.GeneratorExp | ast.Global
_ATOMS = {NoneType, bool, int, float, complex, str, bytes, range, np.ufunc, BuiltinFunctionType}
_DECLARATIONS = {"covey", "typing", "types", "dataclasses", "__future__"}
"""The packages whose objects such a module can only have as annotations and the like."""


class Fresh:
    """The state of some modules that have just been executed."""

    def __init__(self, modules: Mapping[ModuleType, str]) -> None:
        """Each module comes with its code, less the `__main__` block."""
        self._modules = list(modules)
        self._names = {module.__name__ for module in modules}
        self._state = self._walk() if all(map(_only_defines, modules, modules.values())) else None

    def still_holds(self) -> bool:
        before, now = self._state, self._state and self._walk()
        if before is None or now is None or len(before) != len(now):
            return False
        pairs = zip(before, now, strict=True)
        return all(a is b or (type(a) is type(b) is bytes and a == b) for a, b in pairs)

    def _walk(self) -> list[object] | None:
        """Every object that the modules hold, in order; None if one may have hidden state."""
        found: list[Any] = []
        for module in self._modules:
            found += _pairs(written_members(module))
        seen = set()
        for value in found:  # Which grows.
            if type(value) not in _ATOMS and id(value) not in seen:
                seen.add(id(value))
                if (parts := self._parts(value)) is None:
                    return None
                found += [*parts, None]
        return found

    def _parts(self, value: Any) -> list[object] | None:
        kind = type(value)
        if kind in (tuple, list, set, frozenset):
            return [*value, b"%d" % len(value)]
        if kind is dict:
            return _pairs(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            return [value.tobytes(), f"{value.shape}{value.dtype.str}{value.flags.num}".encode()]
        if kind is property:
            return [value.fget, value.fset]
        if kind in (staticmethod, classmethod):
            return [value.__func__]
        if issubclass(kind, ModuleType | type | FunctionType):
            if issubclass(kind, ModuleType) or value.__module__ not in self._names:
                return []  # A library is imported once in any case.
            if kind is not FunctionType:
                return [*value.__bases__, *_pairs(written_members(value))]
            own = {name: it for name, it in vars(value).items() if not name.startswith("__")}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [*(value.__defaults__ or ()), value.__kwdefaults__, *cells, *_pairs(own)]
        if issubclass(kind, enum.Enum):
            return _pairs(vars(value))
        is_declared = kind.__module__.partition(".")[0] in _DECLARATIONS
        return [] if is_declared or hasattr(kind, "__get__") else None


def _pairs(names: Mapping[Any, object]) -> list[object]:
    return [*names, *names.values(), b"%d" % len(names)]


def _only_defines(module: ModuleType, code: str) -> bool:
    called = _called_by(code)
    for first, *rest in called or ():
        found = vars(module).get(first, vars(module).get("__builtins__", {}).get(first))
        found = functools.reduce(lambda owner, name: getattr(owner, name, None), rest, found)
        if not any(found is each for each in _DECLARING):
            return False
    return called is not None


@functools.cache
def _called_by(code: str) -> list[list[str]] | None:
    """The dotted names that a module calls as it loads; None if it may do more than define."""
    called: list[ast.expr] = []
    for node in _run_on_load(ast.parse(code)):
        stores = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, _DOING) or (stores and isinstance(node, ast.Attribute | ast.Subscript)):
            return None
        called += [node.func] if isinstance(node, ast.Call) else []
        called += [it for it in getattr(node, "decorator_list", ()) if not isinstance(it, ast.Call)]
    return [ast.unparse(each).split(".") for each in called]


def _run_on_load(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    body = node.body if isinstance(node, ast.FunctionDef) else ()
    for child in ast.iter_child_nodes(node):
        if child not in body:
            yield from _run_on_load(child)
