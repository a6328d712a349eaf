"""What a class's constructor would give an attribute that an old save lacks.

A load runs no constructor on saved values. So an attribute is supplied only if the constructor
makes it from nothing that the save holds: otherwise any value would be a guess.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any

from covey.errors import FormatError
from covey.values.bytecode import saved_by_comprehensions
from covey.values.bytecode_flow import INITS, SELF, Value, assignments
from covey.values.copying import Copier
from covey.values.fields import ABSENT
from covey.values.hints import declared_signature

Maker = Callable[[Callable[[], Any]], Any]
"""Gives a value or `ABSENT`. It may call its argument for an instance made with no arguments."""

MIGRATE = "@covey.persist.schema(version=..., migrate=...)"


class Constructor:
    """The hand-written methods that first fill an instance, with the methods that they use.

    Those are `__init__` and `__post_init__`, unless others are named.
    """

    def __init__(self, cls: type, first: tuple[str, ...] = INITS) -> None:
        self._name = cls.__name__
        self._maker = "the constructor" if first is INITS else first[0]
        self._groups: list[set[str]] = []
        self._stored: dict[str, list[tuple[FunctionType, Value]]] = {}
        self.changed: set[str] = set()
        """The attributes that it may change in place."""
        self.always: set[str] = set()
        """Those that it is sure to assign."""
        methods = _methods(cls, first)
        flows = [assignments(method.__code__) for _, method in methods]
        groups = [group for flow in flows for group in flow.groups]
        for number, ((name, method), flow) in enumerate(zip(methods, flows, strict=True)):
            code = method.__code__

            def scoped(names: Collection[str], number: int = number, code: Any = code) -> set[str]:
                # The variable of a comprehension belongs to no group beyond it.
                own = (n for n in names if n not in _loop_variables(code))
                return {n if n[0] == "." or n == SELF else f"{number} {n}" for n in own}

            # A method that is called under a condition assigns under it too.
            guard = {f"?{name}"} if any(each.guarded.get(name) for each in flows) else set()
            self._groups += [scoped(group) | guard for group in flow.groups]
            self._groups += [scoped(by) | {f"?{called}"} for called, by in flow.guarded.items()]
            if any(name in group and len(group) > 1 for group in groups):
                self._groups.append({name} | scoped({*_parameters(code), *flow.returned}))
            for stored, values in flow.stored.items():
                if stored[0] == ".":
                    self._stored.setdefault(stored[1:], []).extend((method, v) for v in values)
            self.changed |= {each[1:] for each in flow.changed if each[0] == "."}
            if not guard:
                self.always |= {each[1:] for each in flow.always or () if each[0] == "."}
        self._outermost = getattr(cls, "__init__", None)
        self._can_be_called = first is INITS and not _needs_arguments(cls)

    @property
    def assigned(self) -> Collection[str]:
        return self._stored

    def maker(self, name: str, saved: Collection[str], shared: Any) -> Maker:
        """Return what makes a new attribute, or refuse. `shared` is its value in the class body."""
        if (source := self._derived_from(name, saved)) is not None:
            raise FormatError(
                f"It has no {self._name}.{name}, which {self._maker} derives from {source}, and "
                f"a load does not run {self._maker}. Supply it with {MIGRATE}."
            )
        method, kind, what = self._only_value(name)
        if kind == "constant":
            return lambda fresh: what
        if kind == "empty":
            return lambda fresh: what()
        if kind == "local" and method is self._outermost and method is not None:
            taken = declared_signature(method).parameters.get(what)
            if taken is not None and what not in assignments(method.__code__).stored:
                value = shared if taken.default is taken.empty else taken.default
                if value is not ABSENT:
                    return lambda fresh: Copier().copy(value)
        if self._can_be_called:
            return partial(_from_fresh, name)
        raise FormatError(
            f"It has no {self._name}.{name}, and that field has no default that a load can work "
            f"out. Give it one, or supply it with {MIGRATE}."
        )

    def _only_value(self, name: str) -> tuple[FunctionType | None, str, Any]:
        stores = self._stored.get(name, [])
        if len(stores) != 1 or name in self.changed or name not in self.always:
            return None, "", None
        method, value = stores[0]
        kind, what = value.exactly or ("", None)
        return method, kind, what

    def _derived_from(self, name: str, saved: Collection[str]) -> str | None:
        reached = [f".{name}"]
        for each in reached:
            if each == SELF:
                return "the instance"
            if each[0] == "." and each[1:] in saved:
                return f'"{each[1:]}"'
            beside = {other for group in self._groups if each in group for other in group}
            reached += sorted(beside - {*reached})
        return None


constructor_of = lru_cache(maxsize=256)(Constructor)


def _from_fresh(name: str, fresh: Callable[[], Any]) -> Any:
    return getattr(fresh(), name, ABSENT)


def _methods(cls: type, first: tuple[str, ...]) -> list[tuple[str, FunctionType]]:
    """Return the constructors, and the methods and properties that they reach, as ".name"."""
    found, names = [], [f".{name}" for name in first]
    for name in names:
        for base in cls.__mro__:
            member = vars(base).get(name[1:])
            parts = (member.fget, member.fset) if isinstance(member, property) else (member,)
            for part in parts:
                method = inspect.unwrap(part) if isinstance(part, FunctionType) else None
                if isinstance(method, FunctionType) and _is_written(method.__code__):
                    found.append((name, method))
                    flow = assignments(method.__code__)
                    used = {*flow.guarded, *(n for n in flow.stored if n[0] == ".")}
                    names += sorted(used - {*names})
            code = getattr(member, "__code__", None)
            calls_base = name[1:] in INITS or (code is not None and name[1:] in code.co_names)
            if member is not None and not calls_base:
                break
    return found


def _is_written(code: CodeType) -> bool:
    generated = "__create_fn__" in code.co_qualname or code.co_filename.startswith("<attrs")
    return bool(code.co_argcount) and not generated


def _parameters(code: CodeType) -> list[str]:
    taken = inspect.getargs(code)
    return [name for name in (*taken.args[1:], taken.varargs, taken.varkw) if name]


@lru_cache(maxsize=256)
def _loop_variables(code: CodeType) -> set[str]:
    return saved_by_comprehensions(code) - {*_parameters(code)}


def _needs_arguments(cls: type) -> bool:
    try:
        declared_signature(cls).bind()
    except (TypeError, ValueError):
        return True
    return False
