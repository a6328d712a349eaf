"""`covey run --watch`: how long an edit takes to show, and what 100 reloads do to memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks.measure import Result, Skip

GAME = """
import pygame

from covey import Dt, Res, compiled, kit, packed
from covey.app import Window

@packed
class Mote:
    x: float = 0.0
    speed: float = 60.0
    age: float = 0.0
    edition: int = 0

@compiled
def move(mote: Mote, dt: Dt):
    mote.x = (mote.x + mote.speed * dt) % 640
    mote.edition = EDITION

@compiled
def grow_old(mote: Mote, dt: Dt):
    mote.age += dt

def setup(world):
    world.resources.add(Window("Motes", (640, 360)), transient=True)
    kit.add_drawing(world)
    world.spawn_many(10_000, Mote())
    first, told = world.spawn(Mote(), kit.Position(320, 180), kit.Shape(40)), []

    def tell(canvas: Res[pygame.Surface]):
        if first[Mote].edition not in told:
            told.append(first[Mote].edition)
            print(told[-1], flush=True)

    world.add_system(move)
    world.add_system(grow_old)
    world.add_system(tell, "render")
"""
IDLE = 4.0
"""Seconds from a launch to the first edit, in which the compiler warms up."""


def write(folder, edition):
    Path(folder, "game.py").write_text(GAME.replace("EDITION", str(edition)), "utf-8")


@contextmanager
def playing(folder, *options):
    """Give the process, and what waits for a frame that an edition of `move` has stepped."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise Skip("there is no display; try xvfb-run")
    env = {**os.environ, "COVEY_CACHE_DIR": str(Path(folder, "machine-code"))}
    env |= {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "covey", "run", "game.py", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as game:

        def await_frame(edition):
            assert f"{edition}\n" in game.stdout, "The game has ended."

        try:
            yield game, await_frame
        finally:
            game.kill()


def bench_save_to_frame(scale) -> Iterator[Result]:
    """Each edit is to the body of a compiled system, and is not in the cache."""
    launches, reloads = [], []
    with tempfile.TemporaryDirectory() as folder:
        write(folder, 1)
        for _ in range(5):  # The first fills the cache.
            began = time.perf_counter()
            with playing(folder) as (_, await_frame):
                await_frame(1)
                launches.append(time.perf_counter() - began)
        with playing(folder, "--watch") as (_, await_frame):
            await_frame(1)
            time.sleep(IDLE)
            for edition in range(2, 10):
                began = time.perf_counter()
                write(folder, edition)
                await_frame(edition)
                reloads.append(time.perf_counter() - began)
                time.sleep(0.2)
    work, launch = "From saving a compiled system to its first frame", mean(launches[1:])
    yield Result(work, "a warm launch", mean(reloads), launch, "time", 0.5)
    yield Result(f"{work}, the worst of 8", "a warm launch", max(reloads), launch, "time")


def bench_memory_of_reloads(scale) -> Iterator[Result]:
    """Machine code is never unloaded, so an edit that compiles adds that."""
    import psutil

    for work, editions, target in (("", 2, 20), (", each of which compiles", 1000, None)):
        sizes = []
        with tempfile.TemporaryDirectory() as folder:
            write(folder, 1)
            with playing(folder, "--watch") as (game, await_frame):
                await_frame(1)
                for reload in range(110):
                    write(folder, edition := 2 + reload % editions)
                    await_frame(edition)
                    sizes.append(psutil.Process(game.pid).memory_info().rss)
        growth = (sizes[-1] - sizes[9]) / 1e6
        yield Result(f"Memory gained in 100 reloads{work}", "", growth, 0, "size", target, "MB")
