"""Replacing a file all at once, so that a reader or a crash finds the old one or the new."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from typing import BinaryIO

from covey.errors import file_error

if sys.platform != "win32":
    import fcntl

DRAFT_SUFFIX = ".tmp"

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6) if sys.platform == "win32" else ()
"""Windows cannot replace a file that is open, and its virus scanner opens each new one briefly."""

_open_drafts: set[BinaryIO] = set()


def _disown_drafts() -> None:
    """Send whatever a forked child writes to its parent's drafts, or has in a buffer, nowhere."""
    for file in _open_drafts:
        if not file.closed:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), file.fileno(), inheritable=False)
    _open_drafts.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_drafts)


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
    it is renamed, so that a power cut cannot leave it empty, and the drafts of killed processes
    are cleared away. A forked child leaves the file to its parent.
    """
    name, target = os.fspath(path), os.path.realpath(path)
    folder, base = os.path.split(target)
    prefix, owner = f".{base[:40]}.", os.getpid()
    if durable:
        _clear_drafts(folder, prefix)
    with naming(name):
        draft, file = _new_draft(folder, prefix)
    try:
        _open_drafts.add(file)
        with contextlib.suppress(OSError):
            shutil.copymode(target, draft)
        yield file
        if os.getpid() != owner:
            return
        with naming(name):
            file.flush()
            if durable:
                _sync(file)
            if sys.platform == "win32":  # Elsewhere it stays open, and so locked, to the last.
                file.close()
            _rename(draft, target)
        if durable:
            _sync_folder(folder)
    finally:
        with contextlib.suppress(OSError):
            file.close()
        _open_drafts.discard(file)
        if os.getpid() == owner:
            with contextlib.suppress(OSError):
                os.remove(draft)


def _new_draft(folder: str, prefix: str) -> tuple[str, BinaryIO]:
    """Open a file that is locked for as long as its process lives."""
    while True:
        draft = os.path.join(folder, f"{prefix}{os.urandom(6).hex()}{DRAFT_SUFFIX}")
        file = open(draft, "xb")  # noqa: SIM115
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Where nothing can be locked, nothing is cleared.
                fcntl.flock(file, fcntl.LOCK_EX)
        if os.path.exists(draft):  # Or another save has cleared it, just before the lock.
            return draft, file
        file.close()


def _clear_drafts(folder: str, prefix: str) -> None:
    pattern = re.compile(f"{re.escape(prefix)}[0-9a-f]{{12}}{re.escape(DRAFT_SUFFIX)}")
    with contextlib.suppress(OSError):
        for name in filter(pattern.fullmatch, os.listdir(folder)):
            with contextlib.suppress(OSError):
                _remove_if_abandoned(os.path.join(folder, name))


def _remove_if_abandoned(draft: str) -> None:
    if sys.platform == "win32":
        # An open file cannot be removed, but a draft is closed while it waits for its rename.
        if time.time() - os.path.getmtime(draft) > 60:
            os.remove(draft)
    elif os.path.isfile(draft):
        with open(draft, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.remove(draft)


def _sync(file: BinaryIO) -> None:
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # Where fsync stops at the drive's cache.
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
