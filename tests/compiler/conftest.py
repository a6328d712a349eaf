import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def _compiling(monkeypatch):
    """These tests choose for themselves when to compile."""
    for name in ("COVEY_COMPILE", "COVEY_THREADS", "COVEY_SHOW_CODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["compiled", "python"])
def either_way(request, monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1" if request.param == "compiled" else "0")
    return request.param


@pytest.fixture
def launch(tmp_path):
    """Starts a program, given on standard input, with its own folder and cache."""

    def start(source, **variables):
        env = os.environ | {"COVEY_CACHE_DIR": str(tmp_path / "cache"), **variables}
        env["PYTHONDONTWRITEBYTECODE"] = "1"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([sys.executable, "-"], cwd=tmp_path, env=env, text=True, **pipes)
        process.stdin.write(textwrap.dedent(source))
        process.stdin.close()
        process.stdin = None

        def finish():
            out, err = process.communicate(timeout=200)
            assert process.returncode == 0, err
            return out, err

        return finish

    return start
