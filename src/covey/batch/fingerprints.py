"""Digests that tell whether code or data has changed, and are the same in a later process."""

from __future__ import annotations

import ast
import copyreg
import functools
import hashlib
import json
import random
import re
from enum import Enum
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from covey.app.datasets import contents
from covey.batch.parcel import is_importable, outside_values
from covey.core.components.relation import rules_of
from covey.core.reflect import bytecode
from covey.core.reflect.hints import own_annotations
from covey.core.reflect.introspection import DICTS

_MAIN_GUARD = "__name__ == '__main__'"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def bare_code(source: bytes) -> str:
    """Return a module's code without its comments, layout, docstrings and `__main__` block."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return repr(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN_GUARD:
            node.body = [ast.Pass()]
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_bare_text(each)] or [ast.Pass()]
    return ast.unparse(tree)


def _is_bare_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class Fingerprint:
    """Of a function or a value, with all that it reaches and that cannot be imported.

    It goes by what a worker is sent, and not by an object's text, which may leave anything out.
    """

    def __init__(self, value: object) -> None:
        self.modules: set[str] = set()
        """The modules that the rest comes from."""
        self._numbers: dict[int, int] = {}
        self._met: list[object] = []
        """The objects in the order met. Each is described once, and elsewhere is its number."""
        facts = [self._facts(value)]
        facts += (self._facts(_parts(each)) for each in self._met)  # Which grows meanwhile.
        self.digest = digest(json.dumps(facts))

    def _facts(self, value: Any) -> object:
        cls = type(value)
        if value is None or cls in (bool, int, float, str):
            return value
        if cls is tuple:
            return [self._facts(item) for item in value]
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return {"module": value.__name__}
        if isinstance(value, type | FunctionType) and is_importable(value):
            self.modules.add(value.__module__)
            return {value.__module__: value.__qualname__}
        if isinstance(value, np.dtype) or cls in (bytes, complex):
            return {"text": repr(value)}
        if hasattr(value, "__origin__") and not isinstance(value, type):
            return self._facts(
                (value.__origin__, value.__args__, getattr(value, "__metadata__", None))
            )
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._met)
            self._met.append(value)
        return {"object": self._numbers[id(value)]}


def without_addresses(text: str) -> str:
    """Return an object's text without what differs in each process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _parts(value: Any) -> tuple[object, ...]:
    """Return what an object is made of."""
    cls = type(value)
    if cls is list:
        return cls, *value
    if cls in (*DICTS, MappingProxyType):
        return dict, *value.items()
    if isinstance(value, set | frozenset):
        return cls, *sorted(value, key=_rank)
    if isinstance(value, FunctionType):
        code = bytecode.describe(value.__code__)
        defaults = value.__defaults__, value.__kwdefaults__
        return code, defaults, own_annotations(value), outside_values(value), vars(value)
    if isinstance(value, type):
        members = {name: it for name, it in vars(value).items() if _is_written(name, it)}
        return value.__name__, value.__bases__, own_annotations(value), rules_of(value), members
    if isinstance(value, Enum):
        return cls, value.name, value.value
    if isinstance(value, MethodType | staticmethod | classmethod):
        return value.__func__, getattr(value, "__self__", None)
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
        return cls, value.__wrapped__  # The rest is a cache, of results or of machine code.
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tolist()
    if value is np.random.random.__self__ or value is random.random.__self__:  # type: ignore[attr-defined]
        return (cls,)  # Each process seeds these anew. SciPy's distributions hold the first.
    if not isinstance(held := contents(value), str):
        return cls, held
    try:
        reducer: Any = copyreg.dispatch_table.get(cls)
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        return cls, without_addresses(held), getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return cls, reduced
    return cls, *reduced[:3], *(tuple(items or ()) for items in reduced[3:5])


def _rank(item: object) -> str:
    """Orders a set's items alike in every process."""
    if isinstance(item, frozenset):
        return str(sorted(map(_rank, item)))
    return without_addresses(repr((item, getattr(item, "__dict__", None))))


def _is_written(name: str, member: object) -> bool:
    """Whether a class's member is the user's, and no cache that Python has left there."""
    if not name.startswith("__"):
        return name not in ("_abc_impl", "_value2member_map_")
    return isinstance(member, FunctionType) and not name.startswith("__annotate")
