"""How the index gets its machine code: each case is a fresh process."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import covey.spatial
from covey.toolchain.loops import forced

def search():
    grid = covey.spatial.Grid([(x % 17, x // 17) for x in range(200)])
    assert grid.within(5, 5, 1).tolist() == [73, 89, 90, 91, 107]

search()
assert not sys.modules.get("numba"), "Numba was imported before it was needed"
{before}
with forced("machine"):
    search()
    search()
"""
NO_COMPILING = "sys.modules['covey.spatial.lanes'] = None"
COMPILED_TWICE = """
from covey import EntityId, World, compiled

@compiled
def idle(id: EntityId): pass

for world in World(), World():
    world.add_system(idle)
    world.step()
"""
HEAT = """
from covey.spatial import grids, metric, search as kernels
from covey.toolchain import loops
loops.HOT_SECONDS = loops.FREE_SHARE = 0
while not all(metric.loop(each).current() for each in (grids.build, kernels.find_flat)):
    search()
    __import__("time").sleep(0.02)
"""


def run(cache, before="", **variables):
    environment = {**os.environ, "COVEY_COMPILE": "1", "COVEY_CACHE_DIR": str(cache), **variables}
    command = [sys.executable, "-W", "always", "-c", PROGRAM.format(before=before)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    assert run(folder) == ""
    return folder


@pytest.fixture
def cache(warm, tmp_path):
    return shutil.copytree(warm, tmp_path / "cache")


def test_the_second_launch_compiles_nothing(cache):
    assert run(cache, NO_COMPILING) == ""


def test_a_damaged_file_is_compiled_anew(cache):
    (path,) = cache.glob("code/find_flat_*")
    path.write_bytes(path.read_bytes()[:500])
    assert run(cache) == ""
    assert path.stat().st_size > 500


def test_it_runs_with_no_writable_folder_and_on_a_processor_without_wide_vectors(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache", NUMBA_CPU_NAME="generic") == ""


def test_a_numba_that_fails_on_import_is_mentioned_once_and_only_for_a_compiled_system(tmp_path):
    (tmp_path / "numba.py").write_text("raise OSError('no such library')")
    broken = f"sys.path.insert(0, {str(tmp_path)!r})"
    assert run(tmp_path, broken) == ""
    warnings = run(tmp_path, broken + COMPILED_TWICE)
    assert warnings.count("Numba cannot be imported (OSError: no such library)") == 1


def test_only_the_kernels_that_ran_are_compiled(warm):
    assert sorted(path.name.split("_")[0] for path in warm.glob("code/*")) == ["build", "find"]


def test_a_hot_search_is_compiled_by_another_process(tmp_path):
    assert run(tmp_path, NO_COMPILING + HEAT) == ""


def test_switching_compiling_off_needs_no_numba_and_gives_no_warning(tmp_path):
    assert run(tmp_path, "sys.modules['numba'] = None", COVEY_COMPILE="0") == ""
