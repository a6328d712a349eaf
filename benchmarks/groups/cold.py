"""Compiling with an empty cache, beside release 0.2.0, which is taken from the repository."""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Result, Skip

ROOT = Path(__file__).parents[2]
RELEASE = "b8933e0"

OPENING = """
import time, numpy as np
from benchmarks.groups import frame
world = frame.World()
"""
FURTHER = """
seconds = []
for system in frame.fade, frame.drag, frame.fall, frame.move, frame.spin, frame.age:
    world.add_system(system)
    began = time.process_time()
    world.compile()
    seconds.append(time.process_time() - began)
print(np.median(seconds[1:]))
"""
WHOLE = """
world.resources.add(frame.Crowd())
world.resources.add(frame.Screen(np.ones((1, 2))))
for system in frame.SYSTEMS:
    world.add_system(system)
world.compile()
world.step()
"""


def launch(program: str, source: Path) -> tuple[float, str]:
    """Return the seconds of a whole process with an empty cache, and what it printed."""
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"COVEY_CACHE_DIR": cache, "PYTHONPATH": str(source)}
        began = time.perf_counter()
        command = [sys.executable, "-c", OPENING + program]
        printed = subprocess.check_output(command, cwd=ROOT, env=env, text=True)
        return time.perf_counter() - began, printed


def bench_compiling(scale) -> Iterator[Result]:
    archive = ["git", "archive", "--format=zip", f"{RELEASE}:src"]
    try:
        packed = subprocess.check_output(archive, cwd=ROOT, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        raise Skip("it needs the repository's history") from None
    with tempfile.TemporaryDirectory() as release:
        zipfile.ZipFile(io.BytesIO(packed)).extractall(release)
        sides = ROOT / "src", Path(release)
        ours, theirs = (float(launch(FURTHER, side)[1]) for side in sides)  # Caches bytecode too.
        yield Result("Compiling a further simple system", "0.2.0", ours, theirs, "time", 0.35)
        ours, theirs = (launch(WHOLE, side)[0] for side in sides)
        yield Result("The frame's 19 systems, cache cold", "0.2.0", ours, theirs, "time", 0.4)
