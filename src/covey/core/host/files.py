"""Replacing a file all at once, so that a reader or a crash finds the old one or the new."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from typing import BinaryIO

from covey.core.errors import file_error

DRAFT_SUFFIX = ".tmp"

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6) if sys.platform == "win32" else ()
"""Windows cannot replace a file that is open, and its virus scanner opens each new one briefly."""


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Report the system's errors as Covey's, about this path and not about a temporary file."""
    try:
        yield
    except OSError as error:
        raise file_error(error, path) from None


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path` when the block ends, or is removed if it raises.

    A link is followed, and the permissions are kept. If `durable`, the file is on the disk before
    it is renamed, so that a power cut cannot leave it empty.
    """
    name, target = os.fspath(path), os.path.realpath(path)
    folder, base = os.path.split(target)
    draft = os.path.join(folder, f".{base[:40]}.{os.urandom(6).hex()}{DRAFT_SUFFIX}")
    with naming(name):
        file = open(draft, "xb")  # noqa: SIM115
    try:
        with contextlib.suppress(OSError):
            shutil.copymode(target, draft)
        yield file
        with naming(name):
            if durable:
                _sync(file)
            file.close()
            _rename(draft, target)
        if durable:
            _sync_folder(folder)
    finally:
        with contextlib.suppress(OSError):
            file.close()
        with contextlib.suppress(OSError):
            os.remove(draft)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # Where fsync stops at the drive's cache.
        import fcntl

        with contextlib.suppress(OSError):  # Not every file system has it.
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def _sync_folder(folder: str) -> None:
    """Put the file's name on the disk too. Windows cannot open a folder, and has no need."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _rename(draft: str, target: str) -> None:
    for pause in _PAUSES:
        try:
            return os.replace(draft, target)
        except PermissionError:
            time.sleep(pause)
    os.replace(draft, target)
