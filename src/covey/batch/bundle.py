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
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from covey.app.backend import pygame_on_demand
from covey.app.program import Program
from covey.batch import pickling
from covey.batch.pickling import Hash, digest
from covey.batch.reuse import Fresh
from covey.errors import UsageError
from covey.persist.classes import is_library

PROGRAM = "the program"
_READER_IN_C = re.compile(
    r"\b(image\.load|imread|File|Dataset|open_data\w+|rasterio\.open|read_(file|hdf|parquet))$"
)
_MAIN_GUARD = "__name__ == '__main__'"
_COMPUTED_IMPORT = re.compile(r"\b(import_module|__import__)\b")


@dataclass(frozen=True)
class Source:
    """A file's text, and where it was read. It need not be there when it is run."""

    path: str
    text: bytes


@dataclass(frozen=True)
class Bundle:
    main: Source | bytes
    """The program's file, or its functions, pickled."""
    siblings: dict[str, Source]
    """By module name."""
    digests: dict[str, str]
    """Of the code that a run can reach, by module name."""

    @classmethod
    def gather(cls, program: Program, also: Iterable[str] = ()) -> Bundle:
        """Read a loaded program, and each module or package beside it that it may import.

        `also` names the modules that its settings come from.
        """
        file = Path(str(program.module.__file__))
        main = Source(file.as_posix(), file.read_bytes())
        # Those loaded already may have been imported by a computed name.
        wanted = [*_imported_by(main.text), *_loaded_from(file.parent)]
        siblings = _read([file.parent], wanted, program.module.__name__)
        code = bare_code(main.text)
        reached = siblings if _COMPUTED_IMPORT.search(code) else [*_imported_by(code), *_tops(also)]
        return cls(main, siblings, {PROGRAM: digest(code)} | _digests(siblings, reached))

    @classmethod
    def of_functions(
        cls, functions: Mapping[str, Callable[..., object]], also: Iterable[str] = ()
    ) -> Bundle:
        """Pickle a program's functions, and read the user's own modules that they use."""
        try:
            main = pickling.pack(dict(functions))
        except UsageError as error:
            raise UsageError(
                f"The program cannot be sent to a worker: {error}. Make that inside setup, or "
                "pass a name or a number as a setting."
            ) from None
        hashed = Hash(functions)
        tops = _tops([*hashed.modules, *also])
        ours = {name: folder for name in tops if not is_library(name) for folder in _homes(name)}
        siblings = _read([Path(folder) for folder in ours.values()], ours, "__main__")
        homes = {getattr(each, "__module__", "") for each in functions.values()} & hashed.modules
        digests = {PROGRAM: hashed.digest} | _digests(siblings, ours)
        for name in sorted(homes - digests.keys()):  # A model that is installed is not sent.
            if os.path.isfile(file := getattr(sys.modules[name], "__file__", None) or ""):
                digests[name] = digest(bare_code(Path(file).read_bytes()))
        return cls(main, siblings, digests)

    @property
    def modules(self) -> list[str]:
        """The names of the modules that a run can reach."""
        return [name for name in self.digests if name != PROGRAM]

    @property
    def paths(self) -> set[Path]:
        sources = (self.main, *self.siblings.values())
        return {Path(source.path) for source in sources if isinstance(source, Source)}

    def files_named(self) -> set[Path]:
        """The paths written in calls such as `h5py.File("a.h5")`, from here and from the source."""
        sources = [self.main, *(it for name, it in self.siblings.items() if name in self.digests)]
        return {
            folder / name
            for source in sources
            if isinstance(source, Source)
            for name in _read_by(bare_code(source.text))
            for folder in (Path(), Path(source.path).parent)
        }

    @contextmanager
    def loaded(self) -> Iterator[Program]:
        """Give the program as its sources leave it, with nothing from an earlier run."""
        finder = _Importer(self.siblings)
        sys.meta_path.insert(0, finder)
        modules = []
        try:
            last = _reusable.pop() if _reusable else None
            if last is None or last.bundle != self:
                last = self._load()
            else:
                sys.modules.update(last.siblings)
                if not isinstance(self.main, Source):  # Pickled functions bring their own globals.
                    last = last._replace(program=self._program())
            modules.append(last.program.module)
            yield last.program
            if last.fresh.still_holds():
                _reusable.append(last)
        finally:
            sys.meta_path.remove(finder)
            modules += [sys.modules.pop(name) for name in self.siblings if name in sys.modules]
            for module in modules:
                _flush_files(module)

    def _program(self) -> Program:
        if isinstance(self.main, Source):
            return Program.from_source(Path(self.main.path), _compiled(self.main))
        with pygame_on_demand():
            return Program.from_functions(pickling.unpack(self.main))

    def _load(self) -> _Loaded:
        program = self._program()
        siblings = {name: sys.modules[name] for name in self.siblings if name in sys.modules}
        texts = {module: self.siblings[name].text for name, module in siblings.items()}
        if isinstance(self.main, Source):
            texts[program.module] = self.main.text
        fresh = Fresh({module: bare_code(text) for module, text in texts.items()})
        return _Loaded(self, program, siblings, fresh)


class _Loaded(NamedTuple):
    bundle: Bundle
    program: Program
    siblings: dict[str, ModuleType]
    fresh: Fresh


_reusable: list[_Loaded] = []
"""What this process's last run used, if that is as good as new."""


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


def _tops(modules: Iterable[str]) -> list[str]:
    return sorted({name.partition(".")[0] for name in modules} - {"covey"})


def _read(folders: list[Path], names: Iterable[str], own: str) -> dict[str, Source]:
    """Those of these modules that are in the folders, and those that they import in turn."""
    sources: dict[str, Source] = {}
    seen, pending = {own, "covey", *sys.stdlib_module_names}, list(names)
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            found = next(filter(None, (dict(_beside(folder, name)) for folder in folders)), {})
            sources |= found
            pending += (each for source in found.values() for each in _imported_by(source.text))
    return sources


def _digests(sources: dict[str, Source], names: Iterable[str]) -> dict[str, str]:
    """Of the modules that these lead to. A script that only plots or starts the sweep is none."""
    digests: dict[str, str] = {}
    pending, left = list(names), dict(sources)
    while pending:
        top = pending.pop()
        for name in [name for name in left if name.partition(".")[0] == top]:
            code = bare_code(left.pop(name).text)
            digests[name] = digest(code)
            pending += sources if _COMPUTED_IMPORT.search(code) else _imported_by(code)
    return dict(sorted(digests.items()))


@functools.lru_cache(maxsize=256)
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


def _flush_files(module: ModuleType) -> None:
    """The garbage collector may close a dropped module's files without writing their buffers."""
    for value in vars(module).values():
        if isinstance(value, io.IOBase):
            with suppress(OSError, ValueError):
                value.flush()


def _loaded_from(folder: Path) -> set[str]:
    """The top-level modules and packages that have been imported from this folder."""
    return {name for name in list(sys.modules) if str(folder) in _homes(name)}


def _homes(name: str) -> list[str]:
    """The folders that a top-level module or package has been imported from."""
    module = sys.modules.get(name)
    spec = inspect.getattr_static(module, "__spec__", None)  # So as to wake no lazy module.
    if not isinstance(spec, ModuleSpec) or "." in name or name.startswith("__"):
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [os.path.dirname(place) for place in places]


def _imported_by(code: str | bytes) -> Iterable[str]:
    """The top-level names in a file's import statements, those inside functions included."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return  # If a run does import the file, the error is that run's.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _read_by(code: str) -> Iterator[str]:
    """The paths given to well-known libraries that open a file in C, where no run sees it."""
    for node in ast.walk(ast.parse(code)):
        if not (isinstance(node, ast.Call) and _READER_IN_C.search(ast.unparse(node.func))):
            continue
        if node.args and not re.search(r"[ =]'(w|w-|a|r\+|x)'", ast.unparse(node)):
            parts = [each for each in ast.walk(node.args[0]) if isinstance(each, ast.Constant)]
            parts.sort(key=lambda each: each.col_offset)
            if texts := [each.value for each in parts if isinstance(each.value, str)]:
                yield os.path.join(*texts)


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
        file = Path(self._sources[name].path)
        inside = [str(file.parent)] if file.stem == "__init__" else None
        return importlib.util.spec_from_file_location(
            name, file, loader=self, submodule_search_locations=inside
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
