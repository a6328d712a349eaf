"""Finds all that a function can reach: helpers, methods, classes and constants.

It reads function objects, not source text, so it works in a REPL too. The result is both what
gets compiled and what the cache key is made of, so the two cannot drift apart. Nothing is refused
here: a reason is kept beside the line, and raised only if that function is really compiled.
"""

from __future__ import annotations

import builtins
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from covey.compiler import constants, diagnostics
from covey.compiler.outside import MISSING, Outside, Source, is_library
from covey.ecs.components.packed import layout_of
from covey.values import bytecode
from covey.values.hints import declared_signature
from covey.values.introspection import is_named_tuple

OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "matmul")
COMPARISONS = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
"""Each with its mirror, which Python asks of the right operand."""
_BINARY = (*OPERATORS, "pow", "and", "or", "xor", "lshift", "rshift")
_IMPLICIT = {
    *(f"__{side}{name}__" for name in _BINARY for side in ("", "r", "i")),
    *(f"__{name}__" for name in (*COMPARISONS, "neg", "pos", "invert", "abs", "init", "post_init")),
    *(f"__{name}__" for name in ("bool", "int", "float", "str", "format")),
    *(f"__{name}__" for name in ("len", "getitem", "contains", "iter")),
}
"""The special methods that code can call without naming them."""
_NUMBA_KNOWS = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba")


@dataclass(eq=False)
class Unit:
    """One Python function, with a stand-in for each outside name that it reads."""

    index: int
    code: CodeType
    names: dict[str, Any] = field(default_factory=dict)
    cells: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    calls: list[tuple[int, Unit]] = field(default_factory=list)
    refusal: tuple[int, str] | None = None


class Namespace(dict[str, Any]):
    """The attributes read from a module, a class or a frozen dataclass."""


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class UserClass:
    """A packed class, an enum or a named tuple."""

    cls: type


@dataclass(frozen=True)
class Raisable:
    index: int


@dataclass(frozen=True)
class Member:
    """A function in a class: a "method", "staticmethod", "classmethod" or "property"."""

    kind: str
    unit: Unit
    setter: Unit | None = None


class CallGraph:
    """Everything reachable from `fn`, given the classes and values that it will be passed."""

    def __init__(
        self, fn: FunctionType, classes: list[type], bound: dict[str, Any], outside: Outside
    ) -> None:
        self.units: list[Unit] = []
        self.classes: list[type] = []
        self.exceptions: list[type[BaseException]] = []
        self.members: dict[tuple[type, str], Any] = {}
        self.bound: dict[str, Any] = {}
        self.facts: list[str] = []
        """What the machine code depends on, in a reproducible order."""
        self._attributes = set(_IMPLICIT)
        self._seen: dict[FunctionType, Unit] = {}
        self._outside = outside
        for cls in classes:
            self._add_class(cls)
        self._unit(fn, bound)
        self._add_members()
        outside.rest_on(list(self._seen), self.classes)
        del self._seen, self._outside  # Globals may hold the world, which must stay collectable.

    def _unit(self, fn: FunctionType, bound: dict[str, Any] | None = None) -> Unit:
        if fn in self._seen:
            return self._seen[fn]
        code = fn.__code__
        unit = self._seen[fn] = Unit(len(self.units), code)
        self.units.append(unit)
        self.facts.append(bytecode.describe(code))
        cells = dict(zip(code.co_freevars, fn.__closure__ or (), strict=True))
        for line, action, path in bytecode.uses(code):
            if action == "attribute":
                self._attributes.add(path[0])
                continue
            if reason := diagnostics.about_statement(action, path[0]):
                stand: Any = Refused(reason)
            elif action == "read global":
                stand = self._follow(fn, Source(fn.__globals__, path), unit.names)
            elif action == "read enclosing":
                stand = self._follow(fn, Source(cells[path[0]], path), unit.cells)
            elif bound and path[0] in bound:
                stand = self._follow(fn, Source(bound, path, False), self.bound)
            else:
                continue
            if isinstance(stand, Unit):
                unit.calls.append((line, stand))
            elif isinstance(stand, Refused) and unit.refusal is None:
                unit.refusal = (line, stand.reason)
        if bound is None:
            self._add_defaults(fn, unit)
        return unit

    def _add_defaults(self, fn: FunctionType, unit: Unit) -> None:
        for name, parameter in declared_signature(fn, follow_wrapped=False).parameters.items():
            if parameter.default is not parameter.empty:
                self.facts.append(f"default of {name}")
                source = Source({name: parameter.default}, [name], False)
                stand = unit.defaults[name] = self._stand_in(fn, source)
                if isinstance(stand, Refused):
                    unit.refusal = (unit.code.co_firstlineno, stand.reason)

    def _follow(self, fn: FunctionType, source: Source, into: dict[str, Any]) -> Any:
        """Record a dotted path in `into`; return the stand-in for where it ends."""
        scope, path, _ = source
        if scope is fn.__globals__ and path[0] not in scope and path[0] in vars(builtins):
            source = Source(vars(builtins), path, False)
        value, depth = source._replace(path=path[:1]).read({}), 1
        if value is MISSING:
            known = [] if isinstance(scope, CellType) else [*vars(builtins), *scope]
            return Refused(diagnostics.about_unknown(f'"{path[0]}" is not defined', path[0], known))
        while depth < len(path) and _is_namespace(value):
            label, name = ".".join(path[:depth]), path[depth]
            if reason := diagnostics.about_impure(value, ".".join(path)):
                return Refused(reason)
            if not hasattr(value, name):
                return Refused(
                    diagnostics.about_unknown(f'{label} has no "{name}"', name, dir(value))
                )
            whole = not isinstance(into.get(path[depth - 1], Namespace()), Namespace)
            if whole or (
                isinstance(getattr(value, name), MethodType)
                and constants.describe(constants.frozen(value))
            ):
                break  # A frozen dataclass that is needed as a value.
            into = into.setdefault(path[depth - 1], Namespace())
            value, depth = getattr(value, name), depth + 1
        name = path[depth - 1]
        if name not in into or isinstance(into[name], Namespace):
            self.facts.append(".".join(path[:depth]))
            stand = self._stand_in(fn, source._replace(path=path[:depth]), path[depth:])
            if isinstance(stand, Refused):
                return stand
            into[name] = stand
        return into[name]

    def _stand_in(self, user: Any, source: Source, rest: Sequence[str] = ()) -> Any:
        """What compiled code sees in place of a value that `user`, a function or a class, reads."""
        value, label = source.read({}), ".".join(source.path)
        if reason := diagnostics.about_impure(value, label):
            return Refused(reason)
        if _home(type(value)) == "numba":
            value = getattr(value, "py_func", value)  # Recompiled here, with bounds checks.
        if is_library(user.__module__) and not isinstance(user, type) and source.rebindable:
            stand = constants.frozen(value)
        else:
            stand = self._outside.take(source, f"{user.__qualname__} {label}")
        if (text := constants.describe(stand)) is not None:
            if reason := diagnostics.about_change(
                value, label, rest, isinstance(stand, constants.FrozenTable)
            ):
                return Refused(reason)
            self._add_classes_in(stand)
            self.facts.append(text)
            return stand
        if callable(value) and _is_known(value):
            self.facts.append(constants.describe_function(value))
            return value
        if isinstance(value, FunctionType):
            unit = self._unit(value)
            self.facts.append(f"function {unit.index}")
            return unit
        if isinstance(value, type):
            return self._class(value, label)
        return Refused(diagnostics.about_value(value, label, rest))

    def _class(self, cls: type, label: str) -> Any:
        if layout_of(cls):
            self.facts.append(f"class {self._add_class(cls)}")
            return UserClass(cls)
        if issubclass(cls, BaseException):
            if cls not in self.exceptions:
                self.exceptions.append(cls)
            self.facts.append(f"exception {self.exceptions.index(cls)}")
            return Raisable(self.exceptions.index(cls))
        if (text := constants.describe_class(cls)) is not None:
            self.facts.append(f"{text} {self._add_class(cls)}")
            return UserClass(cls)
        return Refused(diagnostics.about_class(cls, label))

    def _add_classes_in(self, stand: Any) -> None:
        for part in constants.parts(stand):
            classes = part.type.classes() if isinstance(part, constants.InHeader) else []
            if isinstance(part, constants.PackedValue):
                classes = [part.cls]
            elif isinstance(part, Enum) or is_named_tuple(type(part)):
                classes = [type(part)]
            self.facts += [f"of {self._add_class(cls)}" for cls in classes]

    def _add_class(self, cls: type) -> int:
        if cls not in self.classes:
            self.classes.append(cls)
            if layout := layout_of(cls):
                self.facts.append(f"packed {cls.__name__} {layout.dtype.descr}")
                defaults = layout.constant_defaults()
                for item, spec in zip(layout.fields, layout.declared, strict=True):
                    made = (defaults.get(spec.name), bool(spec.factory), spec.init, spec.kw_only)
                    self.facts.append(repr((type(item).__name__, spec.name, *made)))
                for item, _ in layout.places().values():
                    inner = item.enum or (layout_of(item.hint) and item.hint)
                    number = inner and self._add_class(inner)
                    self.facts.append(f"{type(item).__name__} {number}")
            else:
                self.facts.append(str(constants.describe_class(cls)))
        return self.classes.index(cls)

    def _add_members(self) -> None:
        """Add each class attribute whose name is used anywhere, until no more turn up."""
        while pending := [
            (cls, name, value)
            for cls in self.classes
            for name, value in _own_attributes(cls).items()
            if name in self._attributes and (cls, name) not in self.members
        ]:
            for cls, name, value in pending:
                self.facts.append(f"{self.classes.index(cls)}.{name} {type(value).__name__}")
                self.members[cls, name] = self._member(cls, name, value)

    def _member(self, cls: type, name: str, value: Any) -> Any:
        kind, fn, setter = "method", value, None
        if isinstance(value, staticmethod | classmethod):
            kind, fn = type(value).__name__, value.__func__
        elif isinstance(value, property):
            kind, fn, setter = "property", value.fget, value.fset
        if not isinstance(fn, FunctionType):
            is_plain = getattr(cls, name, None) is value and not isinstance(value, Enum)
            owner = cls if is_plain else SimpleNamespace(**{name: value})
            return self._stand_in(cls, Source({cls.__name__: owner}, [cls.__name__, name], False))
        if not is_library(fn.__module__):
            self._outside.keep(Source({cls.__name__: cls}, [cls.__name__, name], False))
        unit = self._unit(fn)
        write = self._unit(setter) if isinstance(setter, FunctionType) else None
        self.facts.append(f"{unit.index} {write and write.index}")
        return Member(kind, unit, write)


def _own_attributes(cls: type) -> dict[str, Any]:
    """What the user wrote in the class body or a mixin, apart from fields."""
    layout = layout_of(cls)
    fields = {
        *(item.name for item in (layout.fields if layout else ())),
        *getattr(cls, "_fields", ()),
    }
    own = {
        name: value
        for base in reversed(cls.__mro__)
        if _home(base) not in ("builtins", "enum", "typing")
        for name, value in vars(base).items()
        if name not in fields and not (name.startswith("__") and _is_generated(value))
    }
    return own | dict(getattr(cls, "__members__", {}))


_OWN = ("covey.ecs", "covey.values")


def _is_generated(value: object) -> bool:
    if not isinstance(value, FunctionType):
        return True
    by_dataclass = value.__code__.co_qualname.startswith("__create_fn__")
    return by_dataclass or _home(value) == "enum" or str(value.__module__).startswith(_OWN)


def _home(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _is_known(value: object) -> bool:
    """Whether it is one of the library functions or classes that have a compiled version."""
    owner = getattr(value, "__self__", None)
    if isinstance(value, MethodType) or not (owner is None or isinstance(owner, ModuleType)):
        return False
    is_numpys = _home(type(value)) == "numpy"
    return _home(value) in _NUMBA_KNOWS or is_numpys or value is itertools.product


def _is_namespace(value: object) -> bool:
    if isinstance(value, type):
        return not (layout_of(value) or constants.describe_class(value) or _is_known(value))
    return isinstance(value, ModuleType) or constants.is_frozen_dataclass(type(value))
