import subprocess
import sys


def test_importing_covey_loads_nothing_heavy():
    listed = subprocess.check_output(
        [sys.executable, "-c", "import sys, covey, covey.app, covey.kit; print(*sys.modules)"],
        text=True,
    )
    assert not {"numba", "pygame", "pytiled_parser", "rich", "starlette", "dask"} & set(
        listed.split()
    )


def test_the_runner_waits_to_import_what_saves():
    program = "import sys, covey.cli, covey.kit; print(*sys.modules)"
    listed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert not {"covey.persist", "msgspec"} & set(listed.split())
