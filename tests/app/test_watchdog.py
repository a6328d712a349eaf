import signal
import subprocess
import sys
import time

import pytest

from tests.internals import Program, Run
from tests.platforms import needs_posix

GAME = """
import covey.app.runner
from covey import compiled, packed
from covey.systems.driver import DRIVE

covey.app.runner._AFTER_SIGTERM = 0.2

@packed
class Wheel:
    angle: float = 0.0
    calm_runs: int = 0

@compiled
def wrap(wheel: Wheel):
    wheel.calm_runs -= 1
    if wheel.calm_runs < 0:
        wheel.angle = 1e20
        print(1)
    while wheel.angle > 6.28:
        wheel.angle -= 6.28

def setup(world, calm_runs: int):
    DRIVE.machine_code()
    world.spawn(Wheel(0.0, calm_runs))
    world.add_system(wrap)
"""


@needs_posix
@pytest.mark.parametrize(
    ("signals", "calm_runs"), [([signal.SIGINT] * 2, 50), ([signal.SIGTERM], 0)]
)
def test_an_endless_compiled_loop_can_be_stopped(signals, calm_runs, tmp_path, monkeypatch):
    """Python starts a system's first run, and the driver its later ones."""
    monkeypatch.delenv("COVEY_COMPILE", raising=False)
    (tmp_path / "game.py").write_text(GAME)
    command = [sys.executable, "-um", "covey", "run", "game.py", "--headless", "--save", "a.save"]
    command += ["--set", f"calm_runs={calm_runs}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "1\n"
            for number in signals:
                time.sleep(0.3)
                process.send_signal(number)
            assert process.wait(20) == 128 + signals[-1]
        finally:
            process.kill()
        assert "did not return" in process.stderr.read()
    assert not (tmp_path / "a.save").exists()


def test_a_run_in_pyodide_starts_no_watchdog(tmp_path, monkeypatch):
    (tmp_path / "empty.py").write_text("def setup(world): pass")
    monkeypatch.setattr(sys, "path", sys.path[:])
    run = Run(Program.from_file(tmp_path / "empty.py"))
    with monkeypatch.context() as pyodide:
        pyodide.setattr(sys, "platform", "emscripten")
        pyodide.delattr("socket.socketpair")
        with run.stopping_on_ctrl_c():
            run.play(2)
    assert run.world.time.tick == 2
