"""Digests that tell whether code or data has changed, and are the same in a later process."""

from __future__ import annotations

import ast
import functools
import hashlib
import json
from types import FunctionType, MethodType, ModuleType
from typing import Any

from covey.app.datasets import contents
from covey.app.plain import plain
from covey.batch.parcel import is_importable, outside_values
from covey.core.reflect import bytecode
from covey.core.reflect.hints import own_annotations
from covey.core.reflect.introspection import state_slots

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
    """Of a function or a value, with all that it reaches and that cannot be imported."""

    def __init__(self, value: object) -> None:
        self.modules: set[str] = set()
        """The modules that the rest comes from."""
        self._seen: dict[int, object] = {}
        self.digest = digest(json.dumps(self._facts(value)))

    def _facts(self, value: object) -> object:
        try:
            return plain(value, self._other)
        except RecursionError:  # A list that holds itself.
            return None

    def _other(self, value: Any) -> object:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, type | FunctionType) and is_importable(value):
            self.modules.add(value.__module__)
            return value.__module__, value.__qualname__
        if id(value) in self._seen:
            return getattr(value, "__name__", None)
        self._seen[id(value)] = value
        if isinstance(value, FunctionType):
            code = bytecode.describe(value.__code__)
            defaults = value.__defaults__, value.__kwdefaults__
            hints = own_annotations(value)
            return code, defaults, hints, outside_values(value), vars(value)
        if isinstance(value, type):
            members = {name: it for name, it in vars(value).items() if _is_written(name, it)}
            return value.__name__, value.__bases__, own_annotations(value), members
        if isinstance(value, MethodType | staticmethod | classmethod):
            return value.__func__, getattr(value, "__self__", None)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if hasattr(value, "__origin__"):
            return value.__origin__, value.__args__, getattr(value, "__metadata__", None)
        if not isinstance(held := contents(value), str) or " at 0x" not in held:
            return held
        slots = {name: getattr(value, name, None) for name in state_slots(type(value))}
        return type(value), getattr(value, "__dict__", None), slots


def _is_written(name: str, member: object) -> bool:
    """Whether a class's member is the user's, and no cache that Python has left there."""
    if not name.startswith("__"):
        return name != "_abc_impl"
    return isinstance(member, FunctionType) and not name.startswith("__annotate")
