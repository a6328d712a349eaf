"""Settings for every test: a cache folder of the run's own, no display, and seeded Hypothesis."""

import gc
import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from covey import World
from tests.internals import forced

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

# A job in a shell's background starts with Ctrl-C ignored, and many tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "covey", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("covey")


def pytest_collection_finish():
    """Keep the collector off the tests and the modules: it took a quarter of some tests' time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Keep machine code out of the user's cache. Parallel test workers share one folder."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    os.environ.setdefault("COVEY_CACHE_DIR", str(folder / "machine-code"))


@pytest.fixture
def machine_loops():
    """Covey's own loops are machine code however small the work, unless COVEY_COMPILE is 0."""
    with forced("machine"):
        yield


@pytest.fixture
def world():
    return World(seed=1)


@pytest.fixture(autouse=True)
def _no_modules_left_behind(request):
    """Many tests write a `model.py` or a `rules.py`, and none may find another's imported."""
    folder = "tmp_path" in request.fixturenames and str(request.getfixturevalue("tmp_path"))
    before = set(sys.modules) if folder else ()
    yield
    for name in sys.modules.keys() - before if folder else ():
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(folder):
            del sys.modules[name]
