"""What a results file's rows came from. It is kept beside the file, which stays a plain table."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

import covey
from covey.errors import FormatError, ResultsError
from covey.host.environment import cache_folder
from covey.host.files import replacing

VERSION = 2
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/share")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}


class Origin(msgspec.Struct):
    """The record's format. Each dict holds digests."""

    steps: int
    every: int | None
    code: dict[str, str]
    """Of the program's file, and of each module beside it."""
    pickles: dict[str, str] = {}
    """Of a program that is given as functions, and of its settings."""
    variables: dict[str, str] = {}
    """Of what the caller has changed in the modules."""
    files: dict[str, str] = {}
    """Of the data files, each by its path from the results."""
    version: int = VERSION


class OriginFile:
    def __init__(self, results: Path, origin: Origin, named: Iterable[Path]) -> None:
        self._results, self._origin = results, origin
        self._path = results.with_name(f"{results.name}.sweep")
        self._outputs = {self._name(results), self._name(self._path)}
        self._take({str(path): found for path in named if (found := _digest(str(path)))})

    def check(self, allow_changes: bool) -> list[str]:
        """Refuse to add to rows of another origin. Return a warning if theirs is not known."""
        name, ours = self._results.name, self._origin
        unknown = "so its runs are taken to have had these steps and this code."
        try:
            earlier = msgspec.json.decode(self._path.read_bytes(), type=Origin)
        except (OSError, ValueError, msgspec.DecodeError):
            warning = f"{name} has no readable {self._path.name} beside it, {unknown}"
            return [] if allow_changes else [warning]
        if earlier.every != ours.every:
            raise FormatError(
                f"{name} is from a sweep with every={earlier.every}, and this one has "
                f"every={ours.every}. Give the same, or name another file."
            )
        # Version 1 has another kind of hash of a program's functions, among those of the code.
        unchecked = earlier.version == 1 and bool(ours.pickles)
        if unchecked:
            earlier.code = {key: it for key, it in earlier.code.items() if key not in ours.pickles}
        files = {file: _digest(str(self._results.parent / file)) for file in earlier.files}
        changes = self._changes(earlier, files)
        if changes and not allow_changes:
            raise FormatError(
                f"The runs in {name} are not like these: {', and '.join(changes)}. Name "
                "another file, or mix them with --allow-changes (in Python, allow_changes=True)."
            )
        ours.code = earlier.code | ours.code
        ours.files |= {file: found for file, found in files.items() if found}
        warning = f"{name} is from Covey 0.2.0, so its runs are taken to have had these functions."
        return [warning] if unchecked and not allow_changes else []

    def add_files(self, files: Mapping[str, str | None]) -> None:
        """Record the files that a run has read. One that any run writes is no input."""
        before = dict(self._origin.files)
        self._take(files)
        if self._origin.files != before:
            self.write()

    def write(self) -> None:
        try:
            with replacing(self._path) as file:
                file.write(msgspec.json.format(msgspec.json.encode(self._origin)) + b"\n")
        except OSError as error:
            raise ResultsError(f"Cannot write {self._path}: {error.strerror}.") from error

    def _changes(self, earlier: Origin, files: Mapping[str, str | None]) -> list[str]:
        ours = self._origin
        theirs = earlier.code | earlier.pickles
        changed = [
            key for key, it in (ours.code | ours.pickles).items() if theirs.get(key, it) != it
        ]
        changed += sorted({key for key, _ in earlier.variables.items() ^ ours.variables.items()})
        changed += [f"the file {file}" for file in files if files[file] != earlier.files[file]]
        changes = [f"{name} has changed" for name in changed]
        if earlier.steps != ours.steps:
            changes.insert(0, f"they took {earlier.steps:,} steps, not {ours.steps:,}")
        return changes

    def _take(self, files: Mapping[str, str | None]) -> None:
        for path, digest in files.items():
            name = self._name(path)
            if digest is None:
                self._outputs.add(name)
                self._origin.files.pop(name, None)
            # What only a cluster's worker has, or what a run has removed, cannot be checked.
            elif name not in self._outputs and os.path.isfile(path):
                self._origin.files.setdefault(name, digest)

    def _name(self, path: str | Path) -> str:
        """A relative path, so that a project can be moved."""
        path = os.path.realpath(path)
        with suppress(ValueError):  # It is on another drive.
            path = os.path.relpath(path, self._results.parent)
        return Path(path).as_posix()


_opened: list[dict[str, str | None]] = []
"""The files of the run that is going on, if one is."""


@contextmanager
def watching_files(sources: Iterable[Path]) -> Iterator[dict[str, str | None]]:
    """Give a dict, to hold a digest of each data file read in the block, or None if written."""
    _listen()
    code = list(map(os.path.abspath, sources))
    files: dict[str, str | None] = dict.fromkeys(code)
    _opened.append(files)
    try:
        yield files
    finally:
        _opened.pop()
        for path in code:
            files.pop(path, None)


@functools.cache
def _listen() -> None:
    """An audit hook cannot be removed, so only a run's own process has one."""
    folders = [sysconfig.get_path("stdlib"), Path(covey.__file__).parent, cache_folder()]
    foreign = tuple(f"{each}{os.sep}" for each in (*folders, *_SYSTEM_FOLDERS) if each)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _opened or isinstance(arguments[0], int):
            return
        files, path = _opened[-1], os.path.abspath(os.fsdecode(arguments[0]))
        if path.startswith(foreign) or not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep)):
            return
        if ".pyc" in Path(path).suffixes:  # PYTHONPYCACHEPREFIX puts these in any folder.
            return
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            files[path] = None
        elif path not in files and os.path.isfile(path):
            files[path] = None  # Since hashing opens it again.
            files[path] = _digest(path)

    sys.addaudithook(hear)


def _digest(path: str) -> str | None:
    try:
        status = os.stat(path)
        return _of_bytes(path, status.st_size, status.st_mtime_ns) if os.path.isfile(path) else None
    except (OSError, ValueError):
        return None


@functools.cache
def _of_bytes(path: str, *version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
