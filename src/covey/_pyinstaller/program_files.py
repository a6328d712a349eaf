"""Choosing the files that go into a program's bundle: those that it names, and no others."""

from __future__ import annotations

import ast
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

from covey.host.bundle import stored_as
from covey.host.text import decode

IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".svg", ".qoi"}
SOUNDS = {".wav", ".ogg", ".mp3", ".flac", ".opus", ".mid", ".midi", ".mod", ".xm", ".it", ".s3m"}
FONTS = {".ttf", ".otf"}
MAPS = {".tmx", ".tsx", ".tx", ".tmj", ".tsj", ".tj"}
MEDIA = IMAGES | SOUNDS | FONTS | MAPS
TEXTS = {".json", ".toml", ".csv", ".txt"}
"""These may be private, so one never goes along with its folder, unless Tiled wrote it."""

_JOINERS = {"Path", "PurePath", "join", "joinpath", "glob"}
_FOLDER_TAKERS = {"add_drawing", "add_sound", "Assets", "listdir", "scandir", "walk"}
_BLANK = re.compile(r"\{[^{}]*\}|%[-+ 0#]?\d*[sdi]")


class Selection:
    """The files that a program's modules name, and those that its maps and scenes name in turn."""

    def __init__(self, folder: Path, modules: Iterable[Path], outputs: Collection[Path]) -> None:
        """`outputs` are the build's own folders."""
        self.files: dict[Path, Path] = {}
        """Each file, by its path in the bundle."""
        self.warnings: list[str] = []
        self._folder, self._outputs = folder, outputs
        self._unread: list[Path] = []
        named = list(_Code(modules).names())
        self._media = sorted(
            {path for module, name in named for path in self._folders(name, module.parent)}
        )
        for media in self._media:
            for path in filter(_is_media, self._walk(media)):
                self._add(path, path.relative_to(folder))
        for module, name in named:
            self._add_named(name, module)
        while self._unread:
            self._follow(self._unread.pop())

    def _add(self, path: Path, name: Path) -> None:
        if (stored := stored_as(name)) not in self.files:
            self.files[stored] = Path(os.path.normpath(path))
            self._unread.append(stored)

    def _folders(self, name: str, home: Path) -> Iterator[Path]:
        """The folders below the program's that a name such as "art/" or "art/*" stands for."""
        if name.endswith(("/", "/*")):
            for base in (self._folder, home):
                path = Path(os.path.normpath(base / name.removesuffix("*")))
                if (
                    self._folder in path.parents
                    and os.path.isdir(path)
                    and not self._is_foreign(path)
                ):
                    yield path

    def _add_named(self, name: str, source: Path, kinds: Collection[str] = MEDIA | TEXTS) -> None:
        """Add what a name or a pattern means, from wherever a running game may look for it."""
        name = re.sub(r"#\d+$", "", name).rstrip("/")  # As in "level.tmx#7", which is a tile.
        if (suffix := Path(name).suffix.lower()) not in kinds or "\n" in name:
            if suffix not in (*MEDIA, *TEXTS, "", ".py") and os.path.isfile(self._folder / name):
                self._warn(name, source, "which is of no kind that Covey bundles")
            return
        bases = [self._folder, source.parent, *self._media]
        if not Path(name).with_suffix("").as_posix().strip("*/"):
            # "*.json" says too little to go by, and "*.png" can mean only a media folder's.
            bases = self._media if suffix in MEDIA else []
        found = [
            path
            for base in bases
            for path in _matches(base, name)
            # Nothing but the reader of maps would look for a file in another place.
            if self._folder in path.parents or suffix in MAPS
        ]
        for path in found:
            self._add(path, Path(os.path.relpath(path, self._folder)))
        if not found:
            self._warn(
                name, source, "for which Covey finds nothing in or below the script's folder"
            )

    def _warn(self, name: str, source: Path, why: str) -> None:
        way_out = "If the game reads it, add it with --add-data."
        self.warnings.append(f'{source.name} names "{name}", {why}. {way_out}')

    def _follow(self, stored: Path) -> None:
        """Add what a bundled file names."""
        path = self.files[stored]
        if path.suffix.lower() not in MAPS | TEXTS:
            return
        document = _document(path)
        keys = set(document) if isinstance(document, dict) else set()
        is_map = path.suffix.lower() in MAPS or bool(keys & {"tiledversion", "tilewidth", "object"})
        is_scene = bool(keys & {"entities", "prefabs"})
        for name in dict.fromkeys(text.replace("\\", "/") for text in _strings(document)):
            if is_map and not _is_absolute(name) and os.path.isfile(path.parent / name):
                self._add(path.parent / name, stored.parent / name)
            elif "*" not in name:  # A list of levels is followed too, but to no private file.
                self._add_named(name, path, MEDIA | TEXTS if is_map or is_scene else MEDIA)

    def _walk(self, folder: Path) -> Iterator[Path]:
        for path in folder.iterdir():
            if path.name.startswith("."):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not self._is_foreign(path):
                yield from self._walk(path)

    def _is_foreign(self, folder: Path) -> bool:
        """Whether it holds builds or a Python environment, or is a link back to a folder above."""
        real = folder.resolve()
        return (
            real in self._outputs
            or folder.name in ("build", "dist", "node_modules", "site-packages")
            or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
            or any(above.resolve().is_relative_to(real) for above in folder.parents)
        )


class _Code:
    """Reads the paths that modules spell, with "*" for each part that is known only at run time.

    One that may be a folder's ends in "/". A bare word elsewhere, such as a label, names no folder.
    """

    def __init__(self, modules: Iterable[Path]) -> None:
        self._trees = {module: ast.parse(module.read_bytes()) for module in modules}
        self._constants: dict[str, str] = {}

    def names(self) -> Iterator[tuple[Path, str]]:
        for module, tree in self._trees.items():
            self._constants = {}
            for node in tree.body:
                match node:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                        ast.Name(name), _, value
                    ):
                        self._constants[name] = self._spelling(value)
            for name in dict.fromkeys(self._within(tree)):
                yield module, re.sub(r"\*+", "*", re.sub(r"^(\*+/)+", "", name.replace("\\", "/")))

    def _within(self, node: ast.AST, is_path: bool = False) -> Iterator[str]:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return  # A docstring.
        called = _called(node)
        name = self._spelling(node) if is_path or not isinstance(node, ast.Name) else ""
        if name.strip("*/"):
            is_path = is_path or called in _JOINERS or "/" in name
            yield f"{name}/" if is_path and not name.endswith(("*", "/")) else name
            for part in _unspelled(node):
                yield from self._within(part)
            return
        if isinstance(node, ast.Call) and called in ("rglob", "iterdir"):
            yield f"{self._spelling(getattr(node.func, 'value', None))}/"
        takes_folder = called in _FOLDER_TAKERS or (is_path and isinstance(node, ast.keyword))
        for child in ast.iter_child_nodes(node):
            yield from self._within(child, takes_folder)

    def _spelling(self, node: ast.AST | None) -> str:
        match node:
            case ast.Constant(str(text)):
                return _BLANK.sub("*", text)
            case ast.Name(name):
                return self._constants.get(name, "*")
            case ast.FormattedValue(value) | ast.BinOp(ast.Constant(str()) as value, ast.Mod()):
                return self._spelling(value)
            case ast.JoinedStr(parts):
                return "".join(map(self._spelling, parts))
            case ast.BinOp(left, ast.Add() | ast.Div() as op, right):
                between = "/" if isinstance(op, ast.Div) else ""
                return f"{self._spelling(left)}{between}{self._spelling(right)}"
            case ast.Call(function, parts) if parts and _called(node) in _JOINERS:
                is_method = _called(node) in ("joinpath", "glob")
                owner = [getattr(function, "value", None)] if is_method else []
                return "/".join(map(self._spelling, [*owner, *parts]))
        return "*"


def _called(node: ast.AST) -> str | None:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", None)


def _unspelled(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a path that may hold names of their own, as `load("a.png")` in a sum does."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.BinOp | ast.JoinedStr) or _called(child) in _JOINERS:
            yield from _unspelled(child)
        elif not isinstance(child, ast.Constant):
            yield child


def _is_absolute(name: str) -> bool:
    return bool(PureWindowsPath(name).anchor)


def _matches(base: Path, name: str) -> list[Path]:
    if _is_absolute(name):
        return []
    paths = base.glob(name.replace("[", "[[]")) if "*" in name else [base / name]
    return [Path(os.path.normpath(path)) for path in paths if os.path.isfile(path)]


def _is_media(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in MEDIA or (suffix == ".json" and '"tiledversion"' in decode(path.read_bytes()))


def _document(path: Path) -> Any:
    """Return what a file holds; for one that is no XML, JSON or TOML, its cells."""
    text = decode(path.read_bytes()).lstrip()
    try:
        if text.startswith("<"):
            nodes = ElementTree.fromstring(text).iter()
            return [node.attrib for node in nodes if node.tag != "export"]
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else json.loads(text)
    except (ElementTree.ParseError, ValueError):
        return [cell.strip(" \"'") for cell in re.split(r"[,;\t\r\n]", text)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key != "editorsettings"])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
