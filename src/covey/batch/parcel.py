"""Pickling functions and values that no file holds, as a notebook's, for another process."""

from __future__ import annotations

import dataclasses
import io
import pickle
import re
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from covey.core.errors import UsageError
from covey.core.reflect import bytecode
from covey.core.reflect.hints import as_written, imported, module_names, own_annotations


def pack(value: object) -> bytes:
    """Pickle a value with the functions and classes that it reaches, or raise `UsageError`."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
        while pickler.named:
            named, pickler.named = pickler.named, []
            pickler.dump(named)
    except Exception as error:
        raise UsageError(f"{_culprit(pickler.copied)} cannot be pickled ({error})") from None
    return file.getvalue()


def unpack(parcel: bytes) -> Any:
    """Undo `pack`, in a run's own process."""
    unpickler = pickle.Unpickler(io.BytesIO(parcel))
    value = unpickler.load()
    with suppress(EOFError):
        while True:
            for owner, names in unpickler.load():
                _scope(owner).update(names)
    return value


def is_importable(thing: Any) -> bool:
    """Return whether another process finds this function or class by its name."""
    found: object = sys.modules.get(thing.__module__)
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing and thing.__module__ != "__main__"


def outside_values(fn: FunctionType) -> dict[str, object]:
    """Return the globals and the enclosing variables that a function reads."""
    read = (use.path[0] for use in bytecode.uses(fn.__code__) if use.action == "read global")
    values = {name: imported(fn.__globals__[name]) for name in read if name in fn.__globals__}
    for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not assigned yet.
            values[name] = cell.cell_contents
    return values


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds what Covey reads of a class or a system, and cloudpickle would leave behind."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.copied: list[FunctionType] = []
        self.named: list[tuple[object, dict[str, object]]] = []
        """Each function or class that is copied, with the types that its strings name."""

    def reducer_override(self, thing: Any) -> Any:
        if thing is dataclasses.MISSING:
            return getattr, (dataclasses, "MISSING")
        if isinstance(thing, FunctionType) and not is_importable(thing):
            self.copied.append(thing)
            self._note_types(thing, [own_annotations(thing), *_strings(thing.__code__)])
            return super().reducer_override(_with_annotations_read(thing))
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and not is_importable(thing):
            self._note_types(thing, [own_annotations(thing)])
            if "__slots__" in vars(thing) and thing.__basicsize__ > thing.__base__.__basicsize__:  # type: ignore[union-attr]
                body = next(each for each in reduced[1] if isinstance(each, dict))
                body["__slots__"] = thing.__slots__  # type: ignore[attr-defined]
        return reduced

    def _note_types(self, owner: object, texts: list[object]) -> None:
        scope = _scope(owner)
        words = dict.fromkeys(re.findall(r"\w+", repr(texts)))
        found = {word: imported(scope[word]) for word in words if word in scope}
        if types := {word: value for word, value in found.items() if _is_type(value)}:
            self.named.append((owner, types))


def _with_annotations_read(fn: FunctionType) -> FunctionType:
    """From 3.14, cloudpickle would raise at a name that only a type checker imports."""
    try:
        fn.__annotations__  # noqa: B018
    except NameError:
        fn.__annotations__ = {name: as_written(it) for name, it in own_annotations(fn).items()}
    return fn


def _scope(owner: Any) -> dict[str, Any]:
    return module_names(owner) if isinstance(owner, type) else owner.__globals__


def _strings(code: CodeType) -> Iterator[object]:
    """The annotations of an inner function are among these."""
    for constant in code.co_consts:
        yield from _strings(constant) if isinstance(constant, CodeType) else [constant]


def _is_type(value: object) -> bool:
    if isinstance(value, ModuleType):
        return True
    home = getattr(value, "__module__", "") if isinstance(value, FunctionType) else ""
    special = type(value).__module__ == "typing" or home.startswith("covey.")  # As `where` is.
    return special or isinstance(value, type) or typing.get_origin(value) is not None


def _culprit(functions: list[FunctionType]) -> str:
    for fn in reversed(functions):
        for name, value in outside_values(fn).items():
            try:
                cloudpickle.dumps(value)
            except Exception:
                if not isinstance(value, FunctionType):
                    return f'{fn.__qualname__}() uses "{name}", a {type(value).__name__}, which'
    return "it"
