"""What PyInstaller has bundled with a program that the runner plays."""

import os
import sys
from pathlib import Path

MODULE_LIST = "covey-program.txt"
"""Written by the hook: the names of the modules and packages beside the program, one a line."""

_OUTSIDE, _MOST_UPS = "covey-outside", 8

folder: Path | None = None
"""Where the files that lay beside the program are. Set as a frozen program is loaded."""


def frozen_folder() -> Path | None:
    """PyInstaller's folder of files; None where this process is not frozen."""
    found = getattr(sys, "_MEIPASS", None)
    return Path(found) if found else None


def stored_as(path: Path) -> Path:
    """Return where in a bundle a file lies, given its path from the program's folder.

    One from above that folder lies in `_OUTSIDE`, as deep as lets its own references to `..` hold.
    """
    parts = Path(os.path.normpath(path)).parts
    ups = parts.count("..")
    return Path(_OUTSIDE, *"_" * (_MOST_UPS - ups), *parts[ups:]) if ups else Path(*parts)


def located(path: str | os.PathLike[str]) -> Path:
    """Return a path to read from. A relative one means the bundle's file, if that has one."""
    if folder and (whole := folder / path).is_relative_to(folder):
        stored = folder / stored_as(whole.relative_to(folder))
        if stored.exists():
            return stored
    return Path(path)


def is_installed(module: str) -> bool:
    """Whether a frozen program's module came from a library. Frozen, all lie in one folder."""
    if folder is None or not (listed := folder / MODULE_LIST).is_file():
        return False
    own = listed.read_text("utf-8").splitlines()
    return module.partition(".")[0] not in ("__main__", "covey", *own)
