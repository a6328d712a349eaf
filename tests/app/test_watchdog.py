import signal
import subprocess
import sys
import time

import pytest

from tests.platforms import needs_posix

GAME = """
import covey.app.runner
from covey import compiled, packed

covey.app.runner._AFTER_SIGTERM = 0.2

@packed
class Wheel:
    angle: float = 1e20

@compiled
def wrap(wheel: Wheel):
    print(1)
    while wheel.angle > 6.28:
        wheel.angle -= 6.28

def setup(world):
    world.spawn(Wheel())
    world.add_system(wrap)
"""


@needs_posix
@pytest.mark.parametrize("signals", [[signal.SIGINT, signal.SIGINT], [signal.SIGTERM]])
def test_an_endless_compiled_loop_can_be_stopped(signals, tmp_path, monkeypatch):
    monkeypatch.delenv("COVEY_COMPILE", raising=False)
    (tmp_path / "game.py").write_text(GAME)
    command = [sys.executable, "-um", "covey", "run", "game.py", "--headless", "--save", "a.save"]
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
