"""A sweep from start to end: checking what was asked, doing the runs, and writing their rows."""

from __future__ import annotations

import os
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from covey.app.program import Program
from covey.app.runner import HEADLESS_STEPS
from covey.batch.bundle import Bundle, visiting
from covey.batch.cells import text_of
from covey.batch.dispatch import Dispatch
from covey.batch.job import Job, Outcome
from covey.batch.plan import CHECKSUM, ERROR, SEED, Plan, whole_number
from covey.batch.resume import resume as resume_table
from covey.batch.table import Table
from covey.core.errors import CoveyTypeError, ResultsExistError, UsageError

Row = dict[str, Any]

_loading = threading.RLock()
_being_loaded: set[Path] = set()


def sweep(
    file: str | os.PathLike[str],
    settings: Mapping[str, object] | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    steps: int = HEADLESS_STEPS,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    on_row: Callable[[dict[str, Any]], object] | None = None,
) -> list[dict[str, Any]]:
    """Run the program in `file` once for each combination of `settings` and each seed.

    `settings` gives each name its values, or one value; `seeds` is a count, or the seeds. Return a
    row for each run that this call did, in the grid's order: the settings, `seed`, the report's
    keys, `checksum` and `error`. A run that fails raises nothing here: its `error` is not None.

    As each run ends, its row is added to the CSV file `out` and passed to `on_row`. An existing
    file is refused unless `resume` is true, which skips the runs that it has without an error.

    The runs go to `workers` local processes, by default one a core, or to `executor`, which is
    left running.
    """
    if not isinstance(file, str | os.PathLike):
        raise CoveyTypeError(f"sweep() takes the path of a program's file first, not {file!r}.")
    if not isinstance(settings, Mapping | None):
        raise CoveyTypeError(f'settings takes a dict, such as {{"n": [1, 2]}}, not {settings!r}.')
    if executor is not None:
        if not isinstance(executor, Executor):
            raise CoveyTypeError(
                f"executor takes a concurrent.futures.Executor, not {executor!r}. "
                "For a Dask client, pass client.get_executor()."
            )
        if workers is not None:
            raise UsageError("Give workers or an executor, not both: an executor has its own.")
    if workers is not None:
        workers = whole_number("workers", workers, 1)
    if resume and out is None:
        raise UsageError("resume=True needs out, the file to go on with.")
    work = _prepare(file, Plan(settings or {}, seeds), whole_number("steps", steps, 0))
    if out is not None:
        work.write_to(Path(out), resume)
    rows = work.run(executor, workers, on_row or (lambda row: None))
    if work.unsavable:
        warnings.warn(work.unsavable, RuntimeWarning, stacklevel=2)
    return rows


def _prepare(file: str | os.PathLike[str], plan: Plan, steps: int) -> Sweep:
    path = Path(file).resolve()
    with _loading:
        if path in _being_loaded:
            raise UsageError(
                f"{path.name} starts a sweep of itself whenever it is loaded. "
                'Put the call to sweep() under `if __name__ == "__main__":`.'
            )
        _being_loaded.add(path)
        try:
            with visiting(file) as program:
                return Sweep(program, plan, steps)
        finally:
            _being_loaded.remove(path)


class Sweep:
    """What `sweep` and the command line share."""

    def __init__(self, program: Program, plan: Plan, steps: int) -> None:
        if getattr(sys, "frozen", False):  # Each run's process would be the application again.
            raise UsageError("A sweep starts Python processes, so a frozen program cannot run one.")
        program.settings.check(axis.name for axis in plan.settings)
        self.id = uuid.uuid4().hex
        self.plan = plan
        #: A warning, once a run has ended in a world that has no checksum.
        self.unsavable: str | None = None
        self._settings = program.settings
        self._bundle = Bundle.gather(program)
        self._steps = steps
        self._table: Table | None = None

    @property
    def left(self) -> list[int]:
        """The runs that have no row in the file."""
        done = self._table.rows if self._table else {}
        return [run for run in range(len(self.plan)) if run not in done]

    def write_to(self, out: Path, resume: bool) -> None:
        """Start the results file, or take up an existing one."""
        table = Table(out.expanduser().resolve(), self.plan.columns)
        if not table.path.exists():
            table.create()
        elif resume:
            resume_table(table, self.plan, self._is_setting)
        else:
            raise ResultsExistError(out)
        self._table = table

    def run(
        self,
        executor: Executor | None,
        workers: int | None,
        on_row: Callable[[Row], object],
        waiting: Callable[[], None] = lambda: None,
    ) -> list[Row]:
        """Do the runs that are left, and return their rows."""
        rows: dict[int, Row] = {}

        def finished(run: int, outcome: Outcome) -> None:
            results = self.plan.report_columns(outcome.report)
            results |= {CHECKSUM: outcome.checksum, ERROR: outcome.error}
            if self._table:
                texts = {column: text_of(value) for column, value in results.items()}
                self._table.add(run, self.plan.texts(run) | texts)
            if outcome.unsavable and not self.unsavable:
                self.unsavable = f"Some runs have no checksum. {outcome.unsavable}"
            rows[run] = self.plan.values(run) | results
            on_row(rows[run])

        try:
            Dispatch(self.id, self.left, executor, workers).run(self._job, finished, waiting)
        finally:
            if self._table:
                self._table.catch_up()
        if self._table:
            self._table.sort()
        return [rows[run] for run in sorted(rows)]

    def _job(self, run: int) -> Job:
        seed = self.plan.values(run)[SEED]
        return Job(self._bundle, self.plan.pickled_settings(run), seed, self._steps)

    def _is_setting(self, column: str) -> bool:
        return bool(column) and column.removeprefix("setting.") in self._settings
