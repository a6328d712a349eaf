"""Loading a program: a module with `setup`, and perhaps `report` and `script`."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import CodeType, ModuleType

from covey.app.backend import pygame_on_demand
from covey.app.input import track_input
from covey.app.settings import Settings
from covey.errors import CoveyTypeError, UsageError, suggest
from covey.host import bundle
from covey.values.hints import declared_signature
from covey.world import World


class Program:
    """A loaded program, from which any number of worlds can be built."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.module = module
        self.name = name
        setup = getattr(module, "setup", None)
        if not callable(setup):
            raise UsageError(
                f"{name} is not a program: it needs a function setup(world)."
                + suggest("setup", (n for n, v in vars(module).items() if callable(v)))
                + " A game with a loop of its own is run with python."
            )
        if not declared_signature(setup).parameters:
            raise UsageError(f"setup() in {name} must take the world: def setup(world).")
        self.settings = Settings(setup)

    @classmethod
    def from_module(cls, module_name: str) -> Program:
        """Load a program that can be imported."""
        with pygame_on_demand():
            module = importlib.import_module(module_name)
        return cls(module, module_name.rpartition(".")[2])

    @classmethod
    def from_file(cls, file: str | os.PathLike[str]) -> Program:
        """Run a source file afresh, as a module named after it that can import its siblings."""
        given = Path(file)
        if folder := bundle.frozen_folder():
            bundle.folder = folder
            if not (folder / given).exists() and (code := _frozen_code(given)):
                return cls.from_source(folder / given.name, code)
        path = bundle.located(given).resolve()
        if path.is_dir():
            raise UsageError(f"{given} is a folder. Name the program's .py file.")
        try:
            source = path.read_bytes()
        except FileNotFoundError:
            nearest = suggest(given.name, (near.name for near in path.parent.glob("*.py")))
            raise UsageError(f"There is no file {given}.{nearest}") from None
        except OSError as error:
            raise UsageError(f"Cannot read {given}: {error.strerror}.") from None
        return cls.from_source(path, source, given.name)

    @classmethod
    def from_source(cls, path: Path, source: bytes | CodeType, name: str | None = None) -> Program:
        """As `from_file`, for a file that was read earlier or on another machine."""
        with pygame_on_demand():
            module = _execute(path, source)
        return cls(module, name or path.name)

    @classmethod
    def from_functions(cls, functions: Mapping[str, object]) -> Program:
        """Make a program of `setup`, and perhaps `report` and `script`, which need no file."""
        module = ModuleType("program")
        vars(module).update(functions)
        return cls(module, "the program")

    def build(self, settings: Mapping[str, object] | None = None, seed: int = 0) -> World:
        """Return a new world that tracks input and that `setup` has filled."""
        world = World(seed=seed)
        self.set_up(world, settings or {})
        return world

    def set_up(self, world: World, settings: Mapping[str, object]) -> None:
        """Make an empty world track input, then call `setup` on it."""
        self.settings.check(settings)
        track_input(world)
        with pygame_on_demand():
            made = self.module.setup(world, **settings)
        if isinstance(made, World) and made is not world:
            raise CoveyTypeError(
                f"setup() in {self.name} returned a World of its own, which would never run. "
                "Fill the world that it is given."
            )

    def script(self, world: World) -> list[object]:
        """Return the program's own input for the next headless step."""
        script = getattr(self.module, "script", None)
        events = script(world) if callable(script) else None
        if events is None:
            return []
        if not isinstance(events, Iterable):
            raise CoveyTypeError(
                f"script() in {self.name} must return a list of events, not {events!r}."
            )
        return list(events)

    def report(self, world: World) -> dict[str, object]:
        """Return what the program has to say about the world; empty if it has no `report`."""
        report = getattr(self.module, "report", None)
        figures = report(world) if callable(report) else {}
        if not isinstance(figures, Mapping):
            raise CoveyTypeError(f"report() in {self.name} must return a dict, not {figures!r}.")
        return dict(figures)


class _ProgramLoader(importlib.machinery.SourceFileLoader):
    """Marks the modules that were loaded as programs, which a later program may replace."""


def _execute(path: Path, source: bytes | CodeType) -> ModuleType:
    name = _module_name(path)
    spec = importlib.util.spec_from_file_location(
        name, path, loader=_ProgramLoader(name, str(path))
    )
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    vars(module)["__covey_program__"] = True  # Its constants count, not those of `__main__`.
    folder = str(path.parent)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    importlib.invalidate_caches()
    # Dataclasses and string annotations look the module up by name while it is still running.
    sys.modules[name] = module
    try:
        # From the source, as Python runs a script: cached bytecode can miss a quick edit.
        if isinstance(source, bytes):
            source = compile(source, str(path), "exec", dont_inherit=True)
        exec(source, vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _module_name(path: Path) -> str:
    """The file's stem, so that a sibling's `import game` finds it, unless a library has that."""
    name = re.sub(r"\W", "_", path.stem)
    holder = sys.modules.get(name)
    ours = (
        holder is None
        or isinstance(getattr(holder, "__loader__", None), _ProgramLoader)
        or getattr(holder, "__file__", None) in (str(path), f"{path}c")  # Frozen, it is a .pyc.
    )
    free = ours and name not in sys.stdlib_module_names and not name.startswith("__")
    return name if free else f"_program_{name}"


def _frozen_code(path: Path) -> CodeType | None:
    """A frozen program has no source files: return the script or bundled module of this name."""
    main = vars(sys.modules["__main__"])
    if Path(main.get("__file__", "")).stem == path.stem:
        # The script cannot be imported, but it is running: this call comes from it.
        frame = inspect.currentframe()
        while frame and not (frame.f_globals is main and frame.f_code.co_name == "<module>"):
            frame = frame.f_back
        return frame.f_code if frame else None
    if not path.stem.isidentifier() or path.stem in sys.stdlib_module_names:
        return None
    spec = importlib.util.find_spec(path.stem)
    get_code = getattr(spec and spec.loader, "get_code", None)
    return get_code(path.stem) if get_code else None
