"""Keeps a process and its forked helpers from compiling the same thing.

Whoever compiles for a key locks a byte of one file. A process's locks end with it.
"""

import os
import sys
from pathlib import Path

_file: int | None = None
is_helper = False


def begin(folder: Path) -> None:
    """Call it before forking a helper."""
    global _file
    if _file is None and sys.platform == "linux":
        # Not `os.memfd_create`, which conda's builds of Python lack.
        path = folder / f"{os.urandom(8).hex()}.claims"
        _file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        path.unlink()


def claim(key: str) -> bool:
    """Take on a key. If another has, a helper raises `OSError`; else wait, and return False."""
    if _file is None or sys.platform != "linux":
        return True
    import fcntl

    byte = int.from_bytes(key.encode()[-7:])
    if is_helper:
        fcntl.lockf(_file, fcntl.LOCK_UN)  # It is done with the last.
    try:
        fcntl.lockf(_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        if is_helper:
            raise
        fcntl.lockf(_file, fcntl.LOCK_EX, 1, byte)
        return False
    return True
