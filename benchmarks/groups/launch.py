"""The tutorial's game as a player meets it: its first launch, and its size when frozen."""

import importlib.metadata as metadata
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.measure import Result, Skip, in_turn

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs" / "tutorial.md"
BARE = "import pygame; pygame.init(); pygame.display.set_mode((800, 600)); pygame.display.flip()"


def write_tutorial(folder):
    text = TUTORIAL.read_text("utf-8")
    for name, code in re.findall(r'```python title="(.*?)"\n(.*?)```', text, re.S):
        Path(folder, name).write_text(code, "utf-8")


def bench_first_frame(scale) -> Iterator[Result]:
    """Whole processes. Python's bytecode is cached, as pip leaves it, and no machine code is."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise Skip("there is no display; try xvfb-run")
    with tempfile.TemporaryDirectory() as folder:
        write_tutorial(folder)
        cache = Path(folder, "machine-code")
        settings = {**os.environ, "COVEY_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
        settings["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))

        def launch(*arguments):
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=folder, env=settings, capture_output=True)
            assert done.returncode == 0 and b"headless" not in done.stderr, done.stderr
            assert not list(cache.glob("code/*"))

        times = in_turn(
            lambda: launch("game.py", "--steps", "1"), lambda: launch("-c", BARE), rounds=7
        )
    yield Result(
        "The tutorial's first frame, empty cache", "a bare pygame window", *times, "time", 4
    )


def needed(requirements):
    """The distributions that installing these brings."""
    found = set()
    for each in map(Requirement, requirements):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            found |= {canonicalize_name(each.name), *needed(metadata.requires(each.name) or ())}
    return found


def freeze(script, *options):
    """Build as a user would who has installed `covey[game]` alone; return the bundle's folder."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    kept = {"covey", *needed(project["dependencies"] + project["optional-dependencies"]["game"])}
    strangers = [
        f"--exclude-module={module}"
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier() and kept.isdisjoint(map(canonicalize_name, owners))
    ]
    command = [sys.executable, "-m", "PyInstaller", "-y", script.name, *options, *strangers]
    done = subprocess.run(command, cwd=script.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return script.parent / "dist" / script.stem


def bench_frozen_size(scale) -> Iterator[Result]:
    if not importlib.util.find_spec("PyInstaller"):
        raise Skip("PyInstaller is not installed")
    with tempfile.TemporaryDirectory() as folder:
        write_tutorial(folder)
        script = Path(folder, "game.py")
        bundle = freeze(script, "--exclude-module=numba")
        options = "--headless", "--json"
        ours = subprocess.run([bundle / "game", *options], capture_output=True, check=True)
        theirs = subprocess.check_output([sys.executable, script, *options])
        assert ours.stdout.splitlines()[-1] == theirs.splitlines()[-1]
        assert b"warning" not in ours.stderr.lower()
        size = sum(path.lstat().st_size for path in bundle.rglob("*") if not path.is_dir())
    yield Result("The tutorial, frozen without Numba", "", size / 1e6, 0, "size", 120, "MB")
