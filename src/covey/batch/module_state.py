"""What the caller has changed in the program's modules, such as `model.RATE = 5`.

A run executes those modules afresh. So a worker hashes their variables as the files leave them,
the caller hashes its own, and each run is given those that differ.
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from covey.batch import pickling
from covey.batch.bundle import Bundle, Source, bare_code
from covey.errors import FormatError, UsageError
from covey.values import bytecode
from covey.values.hints import imported

Variable = tuple[str, ...]
"""A module's name, and the attributes that lead from it to a value."""
Hashes = dict[Variable, tuple[str, str]]
"""The class's name and the hash of each value."""

ENTRY_POINTS = ("setup", "report", "script")
PROGRAM = "__main__"
"""Stands for the module of a program's file, which has another name in each process."""

_STARTED = time.time()


@dataclass(frozen=True)
class Changes:
    pickled: bytes
    digests: dict[str, str]

    def apply(self, program: ModuleType) -> None:
        """Make the changes, in a run's own process."""
        for (module, *owners, name), value in pickling.unpack(self.pickled, program).items():
            setattr(functools.reduce(getattr, owners, _module(module, program)), name, value)


NO_CHANGES = Changes(pickle.dumps({}), {})


@dataclass(frozen=True)
class Survey:
    """A job that hashes the variables of some modules, as a run would find them."""

    bundle: Bundle
    modules: list[str]

    def carry_out(self) -> Hashes:
        found: Hashes = {}
        # Whatever cannot be loaded is for the runs to report.
        with suppress(BaseException), self.bundle.loaded() as program:
            modules = {}
            for name in self.modules:
                with suppress(Exception):
                    modules[name] = _module(name, program.module)
            found = _hashes(_variables(modules), program.module)
        return found


def changes(bundle: Bundle, survey: Callable[[Survey, int], Hashes], by_path: bool) -> Changes:
    """Compare the caller's modules with the bundle's. `survey` takes a job and a hash seed."""
    modules = _loaded(bundle)
    if not modules:
        return NO_CHANGES
    job = Survey(bundle, list(modules))
    fresh = survey(job, 0)
    values = {at: value for at, value in _variables(modules).items() if at[:-1] in fresh}
    if is_script := modules.get(PROGRAM) is sys.modules["__main__"]:
        # The rest of a script's variables are those of its `__main__` block.
        read = _globals_used(modules[PROGRAM], "read global")
        values = {
            at: it for at, it in values.items() if at[0] != PROGRAM or at[1] in read or at[2:]
        }
    ours = _hashes(values, modules.get(PROGRAM))
    changed = [at for at in ours if ours[at] != fresh.get(at)]
    if any(at in fresh for at in changed):
        # A time or an unseeded generator differs at each load, and each run must have its own.
        again = survey(job, 1)
        unsteady = {at for at in fresh if again.get(at) != fresh[at]}
        changed = [at for at in changed if at not in unsteady or ours[at][0] != fresh[at][0]]
    for at in changed:
        if (by_path or at[-1] == "__code__") and _was_edited(modules[at[0]]):
            raise FormatError(
                f"The file of the module {modules[at[0]].__name__} has changed since it was "
                f"imported, or {at[1]} was changed here. Reload the module, to run the file as it "
                "is; or pass its setup function, to run with the values that you have set."
            )
    dumps = pickle.dumps if is_script else pickling.pack
    sent = [at for at in changed if at[-1] != "__code__" and _can_go(at, values, modules, dumps)]
    names = {at: ".".join(at).removeprefix(f"{PROGRAM}.") for at in sent}
    return Changes(dumps({at: values[at] for at in sent}), {names[at]: ours[at][1] for at in sent})


def _module(name: str, program: ModuleType) -> ModuleType:
    return program if name == PROGRAM else importlib.import_module(name)


def _loaded(bundle: Bundle) -> dict[str, ModuleType]:
    """The modules of the program that the caller has too."""
    names = {name: name for name in bundle.modules}
    files = {name: source.path for name, source in bundle.siblings.items()}
    if isinstance(bundle.main, Source):
        files[PROGRAM] = bundle.main.path
        stem = inspect.getmodulename(bundle.main.path) or ""
        names[PROGRAM] = "__main__" if _is_from("__main__", bundle.main.path) else stem
        names.pop(stem, None)
    return {
        key: sys.modules[name]
        for key, name in names.items()
        if name in sys.modules and (key not in files or _is_from(name, files[key]))
        # One that is still being imported is the one that has started the sweep.
        if not getattr(sys.modules[name].__spec__, "_initializing", False)
    }


def _is_from(module: str, file: str) -> bool:
    own = getattr(sys.modules.get(module), "__file__", None)
    return bool(own) and os.path.realpath(str(own)) == os.path.realpath(file)


def _was_edited(module: ModuleType) -> bool:
    return module.__name__ != "__main__" and os.path.getmtime(str(module.__file__)) > _STARTED


def _variables(modules: Mapping[str, ModuleType]) -> dict[Variable, Any]:
    return {
        at: value
        for key, module in modules.items()
        for at, value in _members((key,), module, module.__name__)
    }


def _members(at: Variable, owner: Any, home: str) -> Iterator[tuple[Variable, Any]]:
    """A module's variables, with those of the classes and the defaults of the functions in it."""
    yield at, owner
    if isinstance(owner, FunctionType):
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            yield (*at, name), getattr(owner, name)
        return
    for name, member in pickling.written_members(owner).items():
        value = imported(member)
        if isinstance(value, ModuleType) and value.__name__ == f"{home}.{name}":
            continue  # A package gains these as they are imported.
        defined = isinstance(value, type | FunctionType) and value.__module__ == home
        if defined and value.__qualname__ == ".".join([*at[1:], name]):
            yield from _members((*at, name), value, home)
        elif not name.startswith("__"):
            yield (*at, name), value


def _hashes(values: Mapping[Variable, Any], program: ModuleType | None) -> Hashes:
    hashes = {}
    for at, value in values.items():
        try:
            digest = pickling.Hash(value, program.__name__ if program else None).digest
        except Exception:  # It is too deep to pickle, say.
            digest = ""
        hashes[at] = type(value).__name__, digest
    return hashes


def _globals_used(module: ModuleType, action: str) -> set[str]:
    """Those that a run may read or assign: a `main()` or a `plot()` does not count."""
    tree = ast.parse(bare_code(Path(str(module.__file__)).read_bytes()))
    functions = [
        it for it in tree.body if isinstance(it, ast.FunctionDef) and not it.decorator_list
    ]
    unused = {it.name: it for it in functions if it.name not in ENTRY_POINTS}
    pending = [it for it in tree.body if it not in unused.values()]
    while pending:
        names = {it.id for it in ast.walk(pending.pop()) if isinstance(it, ast.Name)}
        pending += [unused.pop(name) for name in names & unused.keys()]
    tree.body = [it for it in tree.body if it not in unused.values()]
    code = compile(tree, "", "exec", dont_inherit=True)
    return {use.path[0] for use in bytecode.uses(code) if use.action == action}


def _can_go(
    at: Variable,
    values: Mapping[Variable, Any],
    modules: Mapping[str, ModuleType],
    dumps: Callable[[object], bytes],
) -> bool:
    """Whether a value can be sent. One that cannot is refused, unless the module makes its own."""
    try:
        dumps(values[at])
    except Exception as error:
        if at[1] in _globals_used(modules[at[0]], "assign global"):
            return False
        name = ".".join([modules[at[0]].__name__, *at[1:]])
        raise UsageError(
            f"{name} has been changed, and cannot be sent to a worker ({error}). Make that "
            "inside setup, or pass a name or a number as a setting. If an earlier run left it "
            "there, reload the module."
        ) from None
    return True
