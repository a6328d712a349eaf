"""Machine code on disk: one checksummed file for each key, the least recently used dropped."""

import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from covey.errors import CoveyValueError
from covey.host.environment import cache_folder
from covey.host.files import DRAFT_SUFFIX, replacing

MAX_FILES = 512
MAX_BYTES = 128 * 2**20
_ABANDONED_SECONDS = 3600
_on_miss: ContextVar[tuple[Callable[[str], object], ...]] = ContextVar("on_miss", default=())


@contextlib.contextmanager
def on_miss(tell: Callable[[str], object]) -> Iterator[None]:
    """In this block and thread, call `tell` with what is about to be compiled. It may raise."""
    token = _on_miss.set((*_on_miss.get(), tell))
    try:
        yield
    finally:
        _on_miss.reset(token)


def report_miss(what: str) -> None:
    for tell in _on_miss.get():
        tell(what)


def _folder() -> Path | None:
    root = cache_folder()
    return root and root / "code"


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """What `key` holds, or None if absent. A bad file raises `OSError` or `ValueError`."""
    if (folder := _folder()) is None:
        return None
    path = folder / f"{key}.bin"
    try:
        stored = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stored[:32] != _checksum(key, stored[32:]):
        raise CoveyValueError(f"{path} is damaged")
    with contextlib.suppress(OSError):
        os.utime(path)
    return stored[32:]


def write(key: str, content: bytes) -> None:
    """Store `content` if the disk allows. Other processes see the whole file or none of it."""
    if (folder := _folder()) is None:
        return
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)  # What is in it gets run.
        with replacing(folder / f"{key}.bin", durable=False) as file:  # `read` notices damage.
            file.write(_checksum(key, content) + content)
        _prune(folder)


def _prune(folder: Path) -> None:
    kept = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):  # Another process may be pruning too.
            status = path.stat()
            if path.suffix == ".bin":
                kept.append((status.st_mtime, status.st_size, path))
            elif path.suffix == DRAFT_SUFFIX and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                path.unlink()
    total = 0
    for count, (_, size, path) in enumerate(sorted(kept, reverse=True)):
        total += size
        if count >= MAX_FILES or (count and total > MAX_BYTES):
            with contextlib.suppress(OSError):
                path.unlink()
