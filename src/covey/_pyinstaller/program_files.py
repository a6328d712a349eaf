"""Choosing, of the files beside a program, those that go into its bundle."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tga", ".webp", ".svg", ".qoi"}
SOUNDS = {".wav", ".ogg", ".mp3", ".flac", ".opus", ".mid", ".midi", ".mod", ".xm", ".it", ".s3m"}
FONTS = {".ttf", ".otf"}
MAPS = {".tmx", ".tsx", ".tx", ".tmj", ".tsj", ".tj"}
TEXTS = {".json", ".toml", ".csv", ".txt"}
"""These may be private, so one goes only if Tiled wrote it, or if the game names it."""


def data_files(folder: Path, outputs: Collection[Path]) -> list[Path]:
    """Return the game's files in and below `folder`. `outputs` are the build's own folders."""
    chosen, unnamed, unread = [], [], []
    for path in _walk(folder, outputs):
        suffix = path.suffix.lower()
        if suffix in TEXTS and not (suffix == ".json" and b'"tiledversion"' in path.read_bytes()):
            unnamed.append(path)
        elif suffix in IMAGES | SOUNDS | FONTS:
            chosen.append(path)
        elif suffix in MAPS | TEXTS:
            chosen.append(path)
            unread.append(path)
        elif suffix == ".py":
            unread.append(path)
    while unread and unnamed:
        content = unread.pop().read_bytes()
        named = [path for path in unnamed if _is_named(path, content)]
        unnamed = [path for path in unnamed if path not in named]
        chosen += named
        unread += named
    return sorted(chosen)


def module_names(folder: Path, outputs: Collection[Path]) -> list[str]:
    """Return what the program can import from its own folder."""
    sources = (path.relative_to(folder) for path in _walk(folder, outputs) if path.suffix == ".py")
    return sorted({path.parts[0].removesuffix(".py") for path in sources})


def _is_named(path: Path, content: bytes) -> bool:
    """Whether a quoted path ends in the file's name."""
    name = os.fsencode(path.name)
    return any(
        start + name + quote in content for quote in (b'"', b"'") for start in (quote, b"/", b"\\")
    )


def _walk(folder: Path, outputs: Collection[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not _is_foreign(path, outputs):
            yield from _walk(path, outputs)


def _is_foreign(folder: Path, outputs: Collection[Path]) -> bool:
    """Whether it holds builds or a Python environment, or is a link back to a folder above."""
    real = folder.resolve()
    return (
        real in outputs
        or folder.name in ("build", "dist", "node_modules", "site-packages")
        or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        or any(above.resolve().is_relative_to(real) for above in folder.parents)
    )
