"""Keeps a process and its forked helpers from compiling the same thing.

Whoever compiles for a key locks a byte of one file. A process's locks end with it.
"""

import os
import sys

_file: int | None = None
is_helper = False


def begin() -> None:
    """Call it before forking a helper."""
    global _file
    if _file is None and sys.platform == "linux":
        _file = os.memfd_create("covey-claims")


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
