"""For `--watch`: which modules are the program's own, and hearing that its files were saved."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType, NoneType

from covey.cli.output import say
from covey.errors import MissingExtraError
from covey.persist.classes import CODECS, Codec, is_library
from covey.persist.identities import forget_constants

DATA_SUFFIXES = frozenset(
    {
        *(".toml", ".json", ".tmx", ".tmj", ".tsx", ".tsj", ".tx", ".tj"),
        *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tga", ".webp", ".svg"),
        *(".ttf", ".otf", ".wav", ".ogg", ".mp3", ".flac"),
    }
)
QUIET_MS = 40
"""A save is over once no file has changed for this long."""
ECHO = 1.0
"""Seconds within which writing the same bytes again is the same save."""
CLOCK_LAG = 0.02
"""A file's time comes from a coarser clock."""
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SMALL = (type, FunctionType, ModuleType, NoneType, int, float)


@dataclass
class Code:
    """One import of a program's modules, with the codecs for their classes."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    codecs: dict[type, Codec] = field(default_factory=dict)

    def release(self) -> None:
        """Drop the modules' data, such as images: caches and machine code keep their classes."""
        for members in map(vars, self.modules.values()):
            for name, value in list(members.items()):
                if not (name.startswith("__") or issubclass(type(value), _SMALL)):
                    del members[name]


class Imports:
    """Takes a program's modules out of the process, so that they can be imported afresh.

    They are those in its folder, and those that it imports from elsewhere but has not installed.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._earlier = os.path.join(folder, ""), set(sys.modules)

    def current(self) -> Code:
        modules = {name: it for name, it in list(sys.modules.items()) if self._is_own(name, it)}
        return Code(modules, {cls: it for cls, it in CODECS.items() if cls.__module__ in modules})

    def files(self) -> set[Path]:
        files = (vars(each).get("__file__") for each in self.current().modules.values())
        return {Path(file).resolve() for file in files if file}

    def exchange(self, new: Code) -> Code:
        """Put `new` in place of the current code, and return that."""
        old = self.current()
        for name in old.modules:
            del sys.modules[name]
        for cls in old.codecs:
            del CODECS[cls]
        forget_constants()
        sys.modules.update(new.modules)
        CODECS.update(new.codecs)
        return old

    def _is_own(self, name: str, module: object) -> bool:
        if name.startswith("__") or name.partition(".")[0] == "covey" or is_library(name):
            return False
        members = getattr(module, "__dict__", {})
        # A package with no __init__.py has no file, but it holds its modules.
        file = members.get("__file__") or next(
            (f"{p}/.py" for p in members.get("__path__", ())), ""
        )
        is_imported = name not in self._earlier and not file.startswith(_STANDARD_LIBRARY)
        return file.endswith(".py") and (file.startswith(self._folder) or is_imported)


class Saves:
    """Collects the Python and data files that are saved in some folders, until it is closed."""

    def __init__(self) -> None:
        if importlib.util.find_spec("watchfiles") is None:
            raise MissingExtraError("--watch", "watchfiles")
        self._threads: dict[Path, threading.Thread] = {}
        self._closed = threading.Event()
        self._heard: deque[set[Path]] = deque()
        self._last: dict[Path, tuple[bytes, float]] = {}
        """The digest of each file that was saved, and when."""
        self._writing = (0.0, 0.0)

    def include(self, folder: Path) -> None:
        """Watch a folder and all below it, from when this returns."""
        if folder.is_dir() and not any(map(folder.is_relative_to, self._threads)):
            ready = threading.Event()
            thread = threading.Thread(target=self._listen, args=(folder, ready), daemon=True)
            self._threads[folder] = thread
            thread.start()
            ready.wait()

    def take(self) -> set[Path]:
        """Return those saved since the last call."""
        saved = set()
        while self._heard:
            for path in self._heard.popleft():
                with suppress(OSError):  # It has gone, or is half way through a save by rename.
                    if self._is_news(path):
                        saved.add(path)
        for path in saved:
            # Bytecode goes by whole seconds and by size, so it can miss a quick edit.
            with suppress(OSError):
                if path.suffix == ".py":
                    os.remove(importlib.util.cache_from_source(str(path)))
        return saved

    @contextmanager
    def ignoring_data(self) -> Iterator[None]:
        """A data file that is written in this block, as by `setup`, causes no reload."""
        began = time.time() - CLOCK_LAG
        try:
            yield
        finally:
            self._writing = began, time.time()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads.values():
            thread.join()

    def _is_news(self, path: Path) -> bool:
        digest, written = hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime
        known, when = self._last.get(path, (b"", 0.0))
        self._last[path] = digest, written
        is_own = path.suffix != ".py" and self._writing[0] <= written <= self._writing[1]
        return not is_own and (digest != known or written - when > ECHO)

    def _listen(self, folder: Path, ready: threading.Event) -> None:
        try:
            import watchfiles

            for changes in watchfiles.watch(
                folder,
                step=QUIET_MS,
                debounce=10 * QUIET_MS,
                rust_timeout=QUIET_MS,
                yield_on_timeout=True,
                stop_event=self._closed,
                ignore_permission_denied=True,
            ):
                ready.set()
                hidden = f"{os.sep}."
                paths = (Path(n) for _, n in changes if hidden not in n.removeprefix(str(folder)))
                if saved := {p for p in paths if p.suffix.lower() in (".py", *DATA_SUFFIXES)}:
                    self._heard.append(saved)
        except (OSError, RuntimeError) as error:
            say(f"warning: cannot watch {folder}: {error}")
        finally:
            ready.set()
