"""A sweep from start to end: checking what was asked, doing the runs, and writing their rows."""

from __future__ import annotations

import os
import re
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import Any

from covey.app.program import Program
from covey.app.runner import HEADLESS_STEPS
from covey.batch import module_state, pickling
from covey.batch.bundle import PROGRAM, Bundle, visiting
from covey.batch.collecting import Report
from covey.batch.design import design_of
from covey.batch.dispatch import Dispatch
from covey.batch.job import Job, Outcome, check_namesakes, typed_in
from covey.batch.origin import Origin, OriginFile
from covey.batch.plan import Plan, whole_number
from covey.batch.processes import survey
from covey.batch.results_file import CHECKSUM, ERROR, SEED, STEP, ResultsFile, folded, text_of
from covey.batch.resume import resume as resume_table
from covey.errors import CoveyTypeError, ResultsExistError, UsageError
from covey.host.progress import ProgressBar

Row = dict[str, Any]

_loading = threading.RLock()
_being_loaded: set[Path] = set()


def sweep(
    file: str | os.PathLike[str] | ModuleType | Callable[..., object],
    settings: Mapping[str, object] | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    steps: int = HEADLESS_STEPS,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    on_row: Callable[[dict[str, Any]], object] | None = None,
    report: Report | None = None,
    every: int | None = None,
    progress: bool = False,
    allow_changes: bool = False,
    design: object = None,
) -> list[dict[str, Any]]:
    """Run a program once for each combination of `settings` and each seed.

    The program is a file's path, a module, or a `setup` function with its `report`.
    `settings` gives each name its values, or one value; `seeds` is a count, or the seeds. Return a
    row for each run that this call did, in the grid's order: the settings, `seed`, the report's
    keys, `checksum` and `error`. A run that fails raises nothing here: its `error` is not None.
    With `every`, a run has a row after that many steps, again and again, and a `step` column.

    A `design` takes the place of the grid: a DataFrame, a dict of columns or a list of dicts, with
    a point in each row. Its `seed` column is used, or else each run gets a seed of its own.

    As each run ends, its row is added to the CSV file `out` and passed to `on_row`. An existing
    file is refused unless `resume` is true, which skips the runs that it has without an error.
    They must have had the same steps, code and data, unless `allow_changes` is true.

    Each run is `steps` steps long, by default 600. `progress` shows a bar.
    The runs go to `workers` local processes, by default one a core, or to `executor`, which is
    left running.

    `on_row` is called on the calling thread, and an exception from it stops the sweep. If a
    `ProcessPoolExecutor` breaks, the remaining runs go to local processes. An executor's
    `initializer` reaches a run only through environment variables, the working folder and
    `sys.path`.

    A resume starts the file if there is none, and does again a run whose row a kill cut short. It
    reads semicolons, tabs, decimal commas, UTF-16, a title line, headings in any letter case, and
    rows and columns in any order; it writes commas and decimal points. A file that a run writes
    does not count as data. Results of Covey 0.2.0 resume with a warning if they came from
    functions, or had objects with no `repr` as settings. Such objects are matched by their order,
    and if the file lacks some of them, that needs `allow_changes`.

    Each run is given what the caller has changed in the program's modules: variables, values
    changed in place, class attributes, functions and their defaults, and what a script's `__main__`
    block sets before it sweeps its own file. To find those, a worker loads the modules once or
    twice.

    - A changed value that cannot be pickled is refused, unless the program assigns that global
      itself.
    - A variable that differs at each load is sent only if it is given a value of another class.
    - A module that was edited and not reloaded is refused if its functions differ from the file's,
      or if the program is given as a path and its variables differ.
    """
    program = _path_or_functions(file, report)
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
    points = None if design is None else design_of(design)
    if isinstance(program, Path):
        work = _from_file(program, Plan(settings or {}, seeds, steps, every, design=points))
    else:
        plan = Plan(settings or {}, seeds, steps, every, pickling.pack, points)
        bundle = Bundle.of_functions(program, plan.modules)
        work = Sweep(Program.from_functions(program), bundle, plan)
    work.changes = module_state.changes(work.bundle, survey, isinstance(file, str | os.PathLike))
    if out is not None and (doubt := work.write_to(Path(out), resume, allow_changes)):
        warnings.warn(doubt, RuntimeWarning, stacklevel=2)
    with closing(ProgressBar("sweep", len(work.left), "runs", shown=progress)) as bar:

        def on_run(rows: list[Row]) -> None:
            if on_row is not None:
                for row in rows:
                    on_row(row)
            bar.advance()

        rows = work.run(executor, workers, on_run, bar.refresh)
    if work.unsavable:
        warnings.warn(work.unsavable, RuntimeWarning, stacklevel=2)
    return rows


def _path_or_functions(program: Any, report: Report | None) -> Path | dict[str, Any]:
    if report is not None and not callable(report):
        raise CoveyTypeError(f"report takes a function report(world), not {report!r}.")
    given = {} if report is None else {"report": report}
    if isinstance(program, str | os.PathLike):
        if given:
            raise UsageError("A file has its own report(). To give report=, pass its module.")
        return Path(program)
    if isinstance(program, ModuleType):
        file = getattr(program, "__file__", None) or ""
        if file.endswith(".py") and not program.__package__ and not given:
            return Path(file)
        Program(program, program.__name__)  # Refuses a module with no setup.
        names = module_state.ENTRY_POINTS
        return {name: getattr(program, name) for name in names if hasattr(program, name)} | given
    if not callable(program):
        raise CoveyTypeError(
            f"sweep() takes a program's path, module or setup function first, not {program!r}."
        )
    return {"setup": program} | given


def _from_file(file: Path, plan: Plan) -> Sweep:
    path, typed = file.resolve(), typed_in([axis.values for axis in plan.settings])
    with _loading:
        if path in _being_loaded:
            raise UsageError(
                f"{path.name} starts a sweep of itself whenever it is loaded. "
                'Put the call to sweep() under `if __name__ == "__main__":`.'
            )
        _being_loaded.add(path)
        try:
            with visiting(file) as program:
                check_namesakes(typed, program.module)
                return Sweep(program, Bundle.gather(program, plan.modules), plan)
        finally:
            _being_loaded.remove(path)


class Sweep:
    """What `sweep` and the command line share."""

    def __init__(self, program: Program, bundle: Bundle, plan: Plan) -> None:
        if getattr(sys, "frozen", False):  # Each run's process would be the application again.
            raise UsageError("A sweep starts Python processes, so a frozen program cannot run one.")
        program.settings.check_all({axis.name: axis.values for axis in plan.settings})
        self.id = uuid.uuid4().hex
        self.plan = plan
        self.bundle = bundle
        self.changes = module_state.NO_CHANGES
        self.unsavable: str | None = None
        """A warning, once a run has ended in a world that has no checksum."""
        self._settings = program.settings
        self._origin: OriginFile | None = None
        self._table: ResultsFile | None = None

    @property
    def left(self) -> list[int]:
        """The runs that have no row in the file."""
        done = self._table.rows if self._table else {}
        return [run for run in range(len(self.plan)) if run not in done]

    def write_to(self, out: Path, resume: bool, allow_changes: bool) -> str | None:
        """Start the results file, or take up an existing one. Return a warning, if there is one."""
        table = ResultsFile(out.expanduser().resolve(), self.plan.leading)
        origin = OriginFile(table.path, self._own_origin(), self._files_named())
        doubts: list[str] = []

        def check_origin() -> None:
            doubts.extend(origin.check(allow_changes))

        if not table.path.exists():
            table.create()
        elif resume:
            doubts += resume_table(table, self.plan, self._is_setting, check_origin, allow_changes)
        else:
            raise ResultsExistError(out)
        origin.write()
        self._table, self._origin = table, origin
        return " ".join(doubts) or None

    def run(
        self,
        executor: Executor | None,
        workers: int | None,
        on_run: Callable[[list[Row]], object],
        waiting: Callable[[], None] = lambda: None,
    ) -> list[Row]:
        """Do the runs that are left, and return their rows."""
        rows: dict[int, list[Row]] = {}

        def finished(run: int, outcome: Outcome) -> None:
            results = self._results(outcome)
            if self._table and self._origin:
                self._origin.add_files(outcome.files)
                texts = ({column: text_of(row[column]) for column in row} for row in results)
                self._table.add(run, *map(self.plan.texts(run).__or__, texts))
            if outcome.unsavable and not self.unsavable:
                self.unsavable = f"Some runs have no checksum. {outcome.unsavable}"
            rows[run] = [self.plan.values(run) | row for row in results]
            on_run(rows[run])

        try:
            Dispatch(self.id, self.left, executor, workers).run(self._job, finished, waiting)
        finally:
            if self._table:
                self._table.catch_up()
        if self._table:
            self._table.sort()
        return [row for run in sorted(rows) for row in rows[run]]

    def _results(self, outcome: Outcome) -> list[Row]:
        """A run's rows, without its settings. One that failed has one row."""
        reports: list[tuple[int | None, Row]] = list(outcome.reports.items())
        rows: list[Row] = [
            ({STEP: step} if self.plan.every else {})
            | self.plan.report_columns(report)
            | {CHECKSUM: None, ERROR: outcome.error}
            for step, report in reports or [(None, {})]
        ]
        rows[-1][CHECKSUM] = outcome.checksum
        return rows

    def _own_origin(self) -> Origin:
        digests = self.bundle.digests
        code = {
            name if name == PROGRAM else f"the module {name}": digests[name] for name in digests
        }
        origin = Origin(self.plan.steps, self.plan.every, code, variables=self.changes.digests)
        # A file's digest covers the functions and classes that it gives as settings.
        if isinstance(self.bundle.main, bytes):
            origin.pickles = {name: each.digest for name, each in self.plan.hashes.items()}
            origin.pickles[PROGRAM] = code.pop(PROGRAM)
        return origin

    def _files_named(self) -> set[Path]:
        """The files that a library may open in C, where no run sees it."""
        values = (value for axis in self.plan.settings for value in axis.values)
        given = {Path(value) for value in values if isinstance(value, str | Path)}
        return (given | self.bundle.files_named()) - self.bundle.paths

    def _job(self, run: int) -> Job:
        plan = self.plan
        settings, seed = plan.pickled_settings(run), plan.values(run)[SEED]
        return Job(self.bundle, self.changes, settings, seed, plan.steps, plan.every)

    def _is_setting(self, column: str) -> bool:
        name = re.sub(r"(?i)^setting\.", "", column)
        return bool(column) and any(
            it in self._settings for it in (name, folded(name), name.upper())
        )
