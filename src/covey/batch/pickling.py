"""Pickling values, and functions that no file holds: for another process, and for a hash."""

from __future__ import annotations

import copyreg
import dataclasses
import functools
import hashlib
import inspect
import io
import pickle
import random
import re
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, MappingProxyType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from covey.app.plain import contents, is_dataset
from covey.ecs.components.relation import rules_of
from covey.errors import SettingError, UsageError
from covey.values import bytecode
from covey.values.hints import as_written, imported, module_names, own_annotations

TYPED_IN = (
    'A setting holds "{}", which the program\'s file {}. Define it in a module, or sweep the '
    "program's functions: sweep(model.setup, settings, report=model.report)."
)
_ATOMS = {NoneType, bool, int, float, str, bytes, tuple}
_BY_NAME: tuple[Any, ...] = (
    *(type(functools.cache(len)), typing.NewType, typing.ParamSpec, typing.TypeVarTuple),
    getattr(typing, "TypeAliasType", ()),  # From Python 3.12.
)
_GLOBAL_GENERATORS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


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


def unpack(pickled: bytes, program: ModuleType | None = None) -> Any:
    """Undo `pack` or `pickle.dumps`, in a run's own process.

    A script that sweeps its own file knows as `__main__` what here is the `program`.
    """
    unpickler = _Unpickler(io.BytesIO(pickled))
    unpickler.program = program
    value = unpickler.load()
    with suppress(EOFError):
        while True:
            for owner, names in unpickler.load():
                _scope(owner).update(names)
    return value


class _Unpickler(pickle.Unpickler):
    program: ModuleType | None

    def find_class(self, module: str, name: str) -> Any:
        if module != "__main__" or self.program is None:
            return super().find_class(module, name)
        try:
            return functools.reduce(getattr, name.split("."), self.program)
        except AttributeError:
            raise SettingError(TYPED_IN.format(name, "does not have")) from None


def is_importable(thing: Any, program: str | None = None) -> bool:
    """Return whether another process, which has the module `program`, finds this by its name."""
    found: object = sys.modules.get(thing.__module__)
    for name in getattr(thing, "__qualname__", getattr(thing, "__name__", "")).split("."):
        found = getattr(found, name, None)
    return found is thing and (thing.__module__ != "__main__" or program == "__main__")


def outside_values(fn: FunctionType) -> dict[str, object]:
    """Return the globals and the enclosing variables that a function reads."""
    read = (use.path[0] for use in bytecode.uses(fn.__code__) if use.action == "read global")
    values = {name: imported(fn.__globals__[name]) for name in read if name in fn.__globals__}
    for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not assigned yet.
            values[name] = cell.cell_contents
    return values


def written_members(owner: type | ModuleType) -> dict[str, Any]:
    """Return a class's or a module's members, less those that Python and Covey keep there."""
    return {
        name: member
        for name, member in list(vars(owner).items())
        if name not in ("_abc_impl", "_value2member_map_", "__annotate__", "__annotate_func__")
        if isinstance(member, FunctionType)
        or not (name.startswith("__") or inspect.ismemberdescriptor(member))
    }


class Hash(pickle.Pickler):
    """The hash of a value's pickle, which leaves out what differs from process to process.

    A function or class that can be imported counts by its name, and any other by its code.
    """

    def __init__(self, value: object, program: str | None = None) -> None:
        hashed = hashlib.sha256()
        super().__init__(SimpleNamespace(write=hashed.update), protocol=4)
        self.fast = True  # No memo, which would tell equal strings apart by their identity.
        self.modules: set[str] = set()
        """Those that the value's functions and classes are imported from."""
        self._program = program
        self._met: dict[int, tuple[int, object]] = {}
        self.dump(value)
        self.digest = hashed.hexdigest()[:12]

    def persistent_id(self, thing: Any) -> object:
        if type(thing) in _ATOMS or isinstance(thing, np.dtype):
            return None
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
            return thing.__name__
        if isinstance(thing, type | FunctionType) and is_importable(thing, self._program):
            self.modules.add(module := thing.__module__)
            return "" if module == self._program else module, thing.__qualname__
        if id(thing) in self._met:
            return self._met[id(thing)][0]
        self._met[id(thing)] = len(self._met), thing
        return self._parts(thing)

    def _parts(self, thing: Any) -> tuple[object, ...] | None:
        """What stands for an object, unless its own pickle will do."""
        cls = type(thing)
        if cls in (list, dict, bytearray):
            return None
        if isinstance(thing, set | frozenset):
            return cls, *sorted(Hash(item, self._program).digest for item in thing)
        if cls is FunctionType:
            defaults = thing.__defaults__, thing.__kwdefaults__
            return (
                thing.__code__,
                defaults,
                own_annotations(thing),
                outside_values(thing),
                vars(thing),
            )
        if isinstance(thing, type):
            members = written_members(thing)
            return thing.__name__, thing.__bases__, own_annotations(thing), rules_of(thing), members
        if cls is CodeType:
            return (bytecode.describe(thing),)
        if isinstance(thing, Enum):
            return cls, thing.name, thing.value
        if isinstance(thing, property | functools.cached_property):
            return (thing.fget, thing.fset) if isinstance(thing, property) else (thing.func,)
        if inspect.getattr_static(thing, "__wrapped__", None) is not None:
            return cls, thing.__wrapped__  # The rest is a cache, of results or of machine code.
        if cls is MappingProxyType or is_dataset(thing):  # A graph and a table have caches too.
            return cls, dict(thing) if cls is MappingProxyType else contents(thing)
        if any(thing is each for each in _GLOBAL_GENERATORS):
            return (cls,)  # Each process seeds these anew. SciPy's distributions hold one.
        try:
            reducer: Any = copyreg.dispatch_table.get(cls)
            reduced = reducer(thing) if reducer else thing.__reduce_ex__(4)
        except Exception:
            return cls, getattr(thing, "__dict__", None)  # Such as a lock or an open file.
        if isinstance(reduced, str):
            return cls, reduced
        return *reduced[:3], *(tuple(items or ()) for items in reduced[3:5])


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds what Covey reads of a class or a system, and cloudpickle would leave behind."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.copied: list[FunctionType] = []
        self.named: list[tuple[object, dict[str, object]]] = []
        """Each function or class that is copied, with the types that its strings name, and each
        member of a copied enum, with its attributes."""

    def reducer_override(self, thing: Any) -> Any:
        if thing is dataclasses.MISSING:
            return getattr, (dataclasses, "MISSING")
        if isinstance(thing, FunctionType) and not is_importable(thing):
            self.copied.append(thing)
            self._note_types(thing, [own_annotations(thing), *_strings(thing.__code__)])
            return super().reducer_override(_with_annotations_read(thing))
        if type(thing) is functools.cached_property:  # It has a lock in Python 3.11.
            return type(thing), (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, _BY_NAME) and not is_importable(thing):
            return _remade(thing)
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and not is_importable(thing):
            self._note_types(thing, [own_annotations(thing)])
            if issubclass(thing, Enum):
                return self._enum(thing, reduced)
            if "__slots__" in vars(thing) and thing.__basicsize__ > thing.__base__.__basicsize__:  # type: ignore[union-attr]
                body = next(each for each in reduced[1] if isinstance(each, dict))
                body["__slots__"] = thing.__slots__  # type: ignore[attr-defined]
        return reduced

    def _enum(self, cls: type[Enum], reduced: tuple[Any, ...]) -> tuple[Any, ...]:
        """Add the aliases, and the attributes that `__init__` has given each member."""
        make, (bases, name, qualname, _, *more), (members, slots), *rest = reduced
        values = {name: member.value for name, member in cls.__members__.items()}
        members = {name: member for name, member in members.items() if name not in values}
        self.named += [(member, vars(member)) for member in cls.__members__.values()]
        return make, (bases, name, qualname, values, *more), (members, slots), *rest

    def _note_types(self, owner: object, texts: list[object]) -> None:
        scope = _scope(owner)
        words = dict.fromkeys(re.findall(r"\w+", repr(texts)))
        found = {word: imported(scope[word]) for word in words if word in scope}
        if types := {word: value for word, value in found.items() if _is_type(value)}:
            self.named.append((owner, types))


def _remade(thing: Any) -> tuple[Any, ...]:
    """Return how to make again what pickle would only name. A function's cache starts empty."""
    if hasattr(thing, "cache_parameters"):
        own = {name: it for name, it in vars(thing).items() if name != "cache_parameters"}
        return _cached, (thing.__wrapped__, thing.cache_parameters()), own
    meaning = [getattr(thing, it) for it in ("__supertype__", "__value__") if hasattr(thing, it)]
    return type(thing), (thing.__name__, *meaning)


def _cached(fn: FunctionType, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(fn)


def _with_annotations_read(fn: FunctionType) -> FunctionType:
    """From 3.14, cloudpickle would raise at a name that only a type checker imports."""
    try:
        fn.__annotations__  # noqa: B018
    except NameError:
        fn.__annotations__ = {name: as_written(it) for name, it in own_annotations(fn).items()}
    return fn


def _scope(owner: Any) -> dict[str, Any]:
    if isinstance(owner, Enum):
        return vars(owner)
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
