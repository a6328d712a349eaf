"""Files on disk: replacing one all at once, and naming it in whatever goes wrong."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import sys
import time
from collections.abc import Iterator
from typing import BinaryIO, TypeAlias

import msgspec

from covey.core.errors import (
    CoveyError,
    CoveyTypeError,
    CoveyValueError,
    DamageError,
    FormatError,
    file_error,
)
from covey.persist.chunks import FileKind

PathLike: TypeAlias = str | os.PathLike[str]

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6) if sys.platform == "win32" else ()
"""Windows cannot replace a file that is open, and its virus scanner opens each new one briefly."""


def checked_path(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise CoveyTypeError(f"Expected the path of a file, but got {path!r}.")
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise CoveyValueError(f"Expected the path of a file, but got {name!r}.")
    return name


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Report the system's errors as Covey's, about this path and not about a temporary file."""
    try:
        yield
    except OSError as error:
        raise file_error(error, path) from None


@contextlib.contextmanager
def reading(path: str, kind: FileKind) -> Iterator[None]:
    """Report anything that a file's contents make go wrong as a `FormatError` that names it."""
    opening = f"Cannot open the {kind.noun} {path}."
    try:
        with naming(path):
            yield
    except OSError:
        raise
    except CoveyError as error:
        raise FormatError(f"{opening} {error}") from error.__cause__
    except (DamageError, msgspec.DecodeError) as error:
        raise FormatError(f"{opening} It is damaged ({error}). Use another copy.") from None
    except Exception as error:  # A constructor, default or hash has refused what it was given.
        raise FormatError(f"{opening} It is damaged, or does not fit: {error!r}.") from error


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # Where fsync stops at the drive's cache.
        import fcntl

        with contextlib.suppress(OSError):  # Not every file system has it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


class Replacement:
    """A new file beside `path`, which takes its place only once it is whole and on the disk."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._target = os.path.realpath(path)
        folder, name = os.path.split(self._target)
        self._draft = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
        with naming(path):
            if os.path.isdir(self._target) or not os.path.basename(path):
                raise OSError(errno.EISDIR, "Is a folder")
            if os.path.exists(self._target) and not os.path.isfile(self._target):
                raise OSError(errno.EINVAL, "Not an ordinary file")
            # POSIX would rename over it all the same, and Windows would not.
            if os.path.exists(self._target) and not os.access(self._target, os.W_OK):
                raise OSError(errno.EACCES, "The file is read-only")
            self.file: BinaryIO = open(self._draft, "xb")  # noqa: SIM115
        with contextlib.suppress(OSError):
            shutil.copymode(self._target, self._draft)

    def commit(self) -> None:
        with naming(self._path):
            self.file.flush()
            _sync(self.file.fileno())
            self.file.close()
            self._rename()
        # So that the new name is on the disk too. Windows cannot open a folder, and has no need.
        with contextlib.suppress(OSError):
            folder = os.open(os.path.dirname(self._target), os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _rename(self) -> None:
        for pause in _PAUSES:
            try:
                return os.replace(self._draft, self._target)
            except PermissionError:
                time.sleep(pause)
        os.replace(self._draft, self._target)

    def discard(self) -> None:
        """Remove the new file, unless it was committed."""
        with contextlib.suppress(OSError):
            self.file.close()
        with contextlib.suppress(OSError):
            os.remove(self._draft)
