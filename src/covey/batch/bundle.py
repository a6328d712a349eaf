"""A program's source and that of the modules beside it, packed to run on any machine."""

from __future__ import annotations

import ast
import functools
import importlib.abc
import importlib.util
import inspect
import io
import linecache
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType

from covey.app.program import Program


@dataclass(frozen=True)
class Source:
    """A file's text, and where it was read. It need not be there when it is run."""

    path: str
    text: bytes


@dataclass(frozen=True)
class Bundle:
    main: Source
    siblings: dict[str, Source]
    """By module name."""

    @classmethod
    def gather(cls, program: Program) -> Bundle:
        """Read a loaded program, and each module or package beside it that it may import."""
        file = Path(str(program.module.__file__))
        main = Source(file.as_posix(), file.read_bytes())
        siblings: dict[str, Source] = {}
        seen = {program.module.__name__, "covey", *sys.stdlib_module_names}
        # Those loaded already may have been imported by a computed name.
        pending = [*_imported_by(main), *_loaded_from(file.parent)]
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                for module, source in _beside(file.parent, name):
                    siblings[module] = source
                    pending += _imported_by(source)
        return cls(main, siblings)

    @property
    def paths(self) -> set[Path]:
        return {Path(source.path) for source in (self.main, *self.siblings.values())}

    @contextmanager
    def loaded(self) -> Iterator[Program]:
        """Run the sources afresh, so that nothing is left in their globals by an earlier run."""
        finder = _Importer(self.siblings)
        sys.meta_path.insert(0, finder)
        modules = []
        try:
            _show_in_tracebacks(self.main)
            program = Program.from_source(Path(self.main.path), self.main.text)
            modules.append(program.module)
            yield program
        finally:
            sys.meta_path.remove(finder)
            modules += [sys.modules.pop(name) for name in self.siblings if name in sys.modules]
            for module in modules:
                _flush_files(module)


@contextmanager
def visiting(file: str | os.PathLike[str]) -> Iterator[Program]:
    """Load a program for the length of a block, and leave the caller's imports as they were."""
    modules, path = dict(sys.modules), list(sys.path)
    folder = Path(file).resolve().parent
    try:
        yield Program.from_file(file)
    finally:
        ours = _loaded_from(folder) - {"covey"}
        for name in [name for name in sys.modules if name.partition(".")[0] in ours]:
            if name in modules:
                sys.modules[name] = modules[name]
            elif str(getattr(sys.modules[name], "__file__", None) or ".py").endswith(".py"):
                del sys.modules[name]
        sys.path[:] = path


def _flush_files(module: ModuleType) -> None:
    """The garbage collector may close a dropped module's files without writing their buffers."""
    for value in vars(module).values():
        if isinstance(value, io.IOBase):
            with suppress(OSError, ValueError):
                value.flush()


def _loaded_from(folder: Path) -> set[str]:
    """The top-level modules and packages that have been imported from this folder."""
    names = set()
    for name, module in list(sys.modules.items()):
        spec = inspect.getattr_static(module, "__spec__", None)  # So as to wake no lazy module.
        if isinstance(spec, ModuleSpec) and "." not in name and not name.startswith("__"):
            places = spec.submodule_search_locations or [spec.origin or ""]
            if any(os.path.dirname(place) == str(folder) for place in places):
                names.add(name)
    return names


def _imported_by(source: Source) -> Iterable[str]:
    """The top-level names in a file's import statements, those inside functions included."""
    try:
        tree = ast.parse(source.text)
    except (SyntaxError, ValueError):
        return  # If a run does import the file, the error is that run's.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _beside(folder: Path, name: str) -> Iterable[tuple[str, Source]]:
    spec = PathFinder.find_spec(name, [str(folder)])
    if spec is None:
        return
    if spec.submodule_search_locations is None:
        if spec.origin and spec.origin.endswith(".py"):
            yield name, Source(Path(spec.origin).as_posix(), Path(spec.origin).read_bytes())
        return
    # A folder with no __init__.py gives way to an installed package of its name.
    if spec.origin is None and (winner := importlib.util.find_spec(name)) and winner.origin:
        return
    for file in sorted((folder / name).rglob("*.py")):
        parts = file.relative_to(folder).with_suffix("").parts
        if all(part.isidentifier() for part in parts) and file.is_file():
            for depth in range(1, len(parts)):
                if not (start := folder.joinpath(*parts[:depth], "__init__.py")).exists():
                    yield ".".join(parts[:depth]), Source(start.as_posix(), b"")
            module = ".".join(parts).removesuffix(".__init__")
            yield module, Source(file.as_posix(), file.read_bytes())


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports modules from a bundle. Each keeps its `__file__`, to find data files by."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        file = PurePosixPath(self._sources[name].path)
        inside = [str(Path(file.parent))] if file.stem == "__init__" else None
        return importlib.util.spec_from_file_location(
            name, Path(file), loader=self, submodule_search_locations=inside
        )

    def exec_module(self, module: ModuleType) -> None:
        exec(_compiled(self._sources[module.__name__]), vars(module))


@functools.cache
def _compiled(source: Source) -> CodeType:
    _show_in_tracebacks(source)
    return compile(source.text, str(Path(source.path)), "exec", dont_inherit=True)


def _show_in_tracebacks(source: Source) -> None:
    name = str(Path(source.path))
    with suppress(SyntaxError, ValueError):
        lines = importlib.util.decode_source(source.text).splitlines(keepends=True)
        linecache.cache[name] = (len(source.text), None, lines, name)
