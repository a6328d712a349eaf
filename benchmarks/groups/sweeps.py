"""Sweeps: two workers should take little more than half the time of one.

A side is a whole sweep, from starting its processes to the last row of its file.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Result, Skip, in_turn
from covey.app.runner import Run
from covey.batch import sweep
from covey.batch.bundle import visiting
from covey.host.environment import thread_count

MODEL = Path(__file__).parents[2] / "examples" / "predator_prey.py"
SETTINGS = {"sight": 0.75}  # The herds stay steady, so every run is about as much work.
RUNS = 16
TRIAL_STEPS = 1000
TARGET = 1.7


def steps_in_a_second() -> int:
    """Take the best of many trials: in a slow spell, a few would make the runs too short."""
    with visiting(MODEL) as program:
        [seconds] = in_turn(lambda: Run(program, SETTINGS).play(TRIAL_STEPS), rounds=12)
    return round(TRIAL_STEPS / seconds)


def bench_two_workers(scale: int) -> Iterator[Result]:
    if thread_count() < 2:
        raise Skip("needs two cores")
    runs, steps = RUNS * scale, steps_in_a_second()
    files = []

    def side(workers: int) -> Callable[[], None]:
        def whole_sweep() -> None:
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "results.csv")
                rows = sweep(MODEL, SETTINGS, seeds=runs, steps=steps, out=out, workers=workers)
                assert all(row["checksum"] for row in rows)
                files.append(out.read_bytes())

        return whole_sweep

    two, one = in_turn(side(2), side(1), rounds=2)
    assert len(set(files)) == 1
    work = f"A sweep of {runs} runs of a second each, two workers"
    yield Result(work, "one worker", two, one, "faster", TARGET)
