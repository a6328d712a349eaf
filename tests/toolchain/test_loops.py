"""A loop is Python while it is cheap and machine code once hot, and nobody can tell which."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.internals import cache, loops
from tests.toolchain.sample_kernel import scattered, settle


def run(program, folder, **settings):
    opening = "import sys, time\nfrom covey.toolchain import loops\n"
    opening += "from tests.toolchain.sample_kernel import *\n"
    opening += "loop, points = loops.Loop(settle), scattered()\n"
    paths = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", opening + textwrap.dedent(program)],
        env={**os.environ, "PYTHONPATH": paths, "COVEY_CACHE_DIR": str(folder), **settings},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_bits_are_the_same_whichever_call_the_switch_falls_on():
    loop, results = loops.Loop(settle), set()
    for switch in range(5):
        points = scattered()
        for call in range(4):
            points.reserve(50 + call, "x")  # It moves.
            with loops.forced("python" if call < switch else "machine"):
                assert loop(points, 50, 0.3) == 50
        results.add(points.x.tobytes() + points.cell.tobytes())
    assert len(results) == 1


def test_a_cheap_loop_imports_no_numba_and_a_hot_one_is_compiled_by_another_process(tmp_path):
    program = """
        for _ in range(100):
            loop.expect(1e-4)
            loop(points, 50, 0.3)
        assert "numba" not in sys.modules and loop._fetcher is None
        loops.HOT_SECONDS = 0.01
        while not loop._settled:
            loop(points, 50, 0.3)
        assert loop._machine and loop(points, 50, 0.3) == 50
        assert not sys.modules["covey.toolchain.loop_compiler"]._twin.cache_info().currsize
    """
    run(program, tmp_path, COVEY_COMPILE="1")


@pytest.mark.parametrize("allowed", ["0", "1"])
def test_without_numba_a_loop_stays_python_and_says_nothing(tmp_path, allowed):
    program = """
        sys.modules["numba"] = None
        loop.expect(0.1)
        loop.expect(100.0)
        with loops.forced("machine"):
            assert loop(points, 50, 0.3) == 50
        assert loop.machine_code() is None and loop(points, 50, 0.3) == 50
    """
    run(program, tmp_path, COVEY_COMPILE=allowed)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to compare")
def test_the_background_compiler_is_out_of_the_reach_of_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path))
    code = f"import os; open({str(tmp_path / 'group')!r}, 'w').write(str(os.getpgrp()))"
    loops._compile_elsewhere(functools.partial(exec, code))
    assert int((tmp_path / "group").read_text()) != os.getpgrp()


@pytest.mark.parametrize("instead", [None, RuntimeError])
def test_a_ctrl_c_that_the_compiler_drops_still_reaches_the_caller(instead):
    def compile():
        with contextlib.suppress(KeyboardInterrupt):  # As in one of LLVM's finalisers.
            signal.raise_signal(signal.SIGINT)
        if instead:
            raise instead

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cache.fetch("interrupted", "a loop", compile)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
