import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("sample.py").read_text()
WRONG = "assert_type(world.query(A, B).single(), tuple[B, A])\n"
CHECKERS = {
    "mypy": ["mypy", "--strict", "--follow-imports=silent"],
    "pyright": ["pyright", "--pythonpath", sys.executable],
}


@pytest.mark.parametrize("command", CHECKERS.values(), ids=CHECKERS)
def test_checker_infers_rows_and_faults_only_the_wrong_line(command, tmp_path):
    (tmp_path / "game.py").write_text(SAMPLE + WRONG)
    done = subprocess.run(
        [sys.executable, "-m", *command, "game.py"], cwd=tmp_path, capture_output=True, text=True
    )
    errors = [line for line in done.stdout.splitlines() if "error:" in line]
    wrong_line = SAMPLE.count("\n") + 1
    assert len(errors) == 1 and f"game.py:{wrong_line}:" in errors[0], done.stdout + done.stderr
