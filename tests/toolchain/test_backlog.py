"""A cold start shows its progress, and shares the compiling with other processes."""

import io
import os
import subprocess
import sys

import pytest

from covey import World, kit
from tests.internals import Backlog, code_cache, internals, loops

PROGRAM = """
import os, time
from covey import CompileError, World, compiled, packed
from covey.compiler.jit import build

@packed
class Count:
    n: int = 0

def first(count: Count): count.n += 1
def second(count: Count): count.n *= 10
def third(count: Count): count.n += 2
def broken(count: Count): count.m = 1
def last(count: Count): count.n *= 3

def noted(name, *rest, build_kernel=build.build_kernel, parent=os.getpid()):
    if os.getpid() != parent:
        open(name, "w").close()
    else:
        print(name)
        while name == "second" and not os.path.exists("third"):  # Let the helper get ahead.
            time.sleep(0.01)
    return build_kernel(name, *rest)

build.build_kernel = noted
world = World()
entity = world.spawn(Count())
for system in first, second, third, broken, last:
    world.add_system(compiled(system))
try:
    world.compile()
except CompileError as error:
    assert 'Count has no field "m"' in str(error)
world.remove_system(broken)
world.step()
assert entity[Count].n == 36
"""


@pytest.mark.skipif(sys.platform != "linux", reason="helpers are forks")
def test_a_helper_compiles_the_later_systems_and_errors_are_still_raised(tmp_path):
    settings = {"COVEY_CACHE_DIR": str(tmp_path), "COVEY_THREADS": "2", "COVEY_COMPILE": "1"}
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", PROGRAM],
        env={**os.environ, **settings, "PYTHONPATH": os.pathsep.join(sys.path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == ["first", "second", "broken"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_shown_progress_and_the_line_is_wiped(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    backlog = Backlog(lambda: [list, dict])
    with backlog.working(set):  # It was cached.
        pass
    with backlog.working(list):
        code_cache.report_miss('system "move"')
    line = 'Compiling 2/3: system "move"'
    assert screen.getvalue() == (f"\r{line}\r\r{' ' * len(line)}\r" if is_terminal else "")


@pytest.mark.parametrize(
    ("colliders", "wanted"), [(10, set()), (300, {"begun"}), (2000, {"begun", "awaited"})]
)
def test_compiling_a_world_waits_for_collision_only_if_python_would_crawl(
    monkeypatch, colliders, wanted
):
    seen = set()
    monkeypatch.setattr(loops.Loop, "_fetch_in_background", lambda loop: seen.add("begun"))
    monkeypatch.setattr(loops.Loop, "machine_code", lambda loop: seen.add("awaited"))
    world = World()
    kit.add_collision(world)
    for loop in internals(world).schedule.loops:
        monkeypatch.setattr(loop, "_settled", False)
    for _ in range(colliders):
        world.spawn(kit.Position(), kit.Collider(1, 1))
    world.compile()
    assert seen == wanted
