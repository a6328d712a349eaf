"""`covey sweep FILE.py`: runs a program over a grid of settings and seeds, into a CSV file."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey.app.runner import HEADLESS_STEPS
from covey.app.settings import split_settings
from covey.cli.arguments import count, output_file, positive
from covey.cli.output import FAILED, INTERRUPTED, say
from covey.errors import (
    ClusterError,
    ExecutorStoppedError,
    FormatError,
    ResultsError,
    ResultsExistError,
    SettingError,
    UsageError,
)
from covey.host.progress import ProgressBar

if TYPE_CHECKING:
    from covey.batch.sweeping import Row, Sweep

MOST_SHOWN = 5  # failures; the file has them all


def register(commands: argparse._SubParsersAction[Any]) -> None:
    summary = "Run a program over a grid of settings and seeds, into a CSV file."
    parser = commands.add_parser("sweep", help=summary, description=summary)
    add = parser.add_argument
    add("file", metavar="FILE.py", help="the program")
    add("--set", action="append", default=[], metavar="NAME=A,B,C", help="a setting's values")
    add("--design", type=Path, metavar="FILE.csv", help="a point for each row, in place of a grid")
    add("--seeds", type=positive, default=1, metavar="N", help="use seeds 0 to N-1 (default: 1)")
    steps = f"steps in each run (default: {HEADLESS_STEPS})"
    add("--steps", type=count, default=HEADLESS_STEPS, metavar="N", help=steps)
    add("--every", type=positive, metavar="N", help="a row after each N steps, not only the last")
    add(
        "--out", type=output_file, required=True, metavar="FILE.csv", help="gets a row for each run"
    )
    add(
        "--resume",
        action="store_true",
        help="do only the runs that FILE.csv lacks or has as failed",
    )
    add("--allow-changes", action="store_true", help="resume though the steps or code have changed")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=positive, metavar="N", help="local processes (default: one a core)")
    where("--dask", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is here")
    # No abbreviations: --seed 7, as `covey run` takes it, would mean seven seeds.
    parser.allow_abbrev = False
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    # Imported here to keep the other commands' start quick.
    from covey.batch.dispatch import connect

    work = _prepare(options)
    tally = None
    try:
        if options.out.exists() and not options.resume:
            raise ResultsExistError(options.out.name)
        with ExitStack() as stack:
            executor = None
            if options.dask is not None:
                executor = stack.enter_context(connect(options.dask, work.id, say))
            if doubt := work.write_to(options.out, options.resume, options.allow_changes):
                say(f"warning: {doubt}")
            tally = stack.enter_context(closing(_Tally(work, options.out.name)))
            work.run(executor, options.workers, tally.add, tally.bar.refresh)
    except (ResultsExistError, FormatError) as error:
        raise UsageError(str(error)) from None
    except (KeyboardInterrupt, ClusterError, ExecutorStoppedError, ResultsError) as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        kept = f" {tally.summary()} Add --resume to go on." if tally else ""
        say(f"{'interrupted.' if interrupted else error}{kept}")
        return INTERRUPTED if interrupted else FAILED
    if work.unsavable:
        say(work.unsavable)
    print(tally.summary())
    return FAILED if tally.failed else 0


def _prepare(options: argparse.Namespace) -> Sweep:
    from covey.batch.bundle import Bundle, visiting
    from covey.batch.design import read_design
    from covey.batch.plan import Plan
    from covey.batch.sweeping import Sweep

    texts = _split(options.set)
    with visiting(options.file) as program:
        convert = program.settings.convert
        grid = {name: [convert(name, text) for text in texts[name]] for name in texts}
        design = options.design and read_design(options.design, program.settings)
        plan = Plan(grid, options.seeds, options.steps, options.every, design=design)
        return Sweep(program, Bundle.gather(program), plan)


def _split(assignments: Iterable[str]) -> dict[str, list[str]]:
    """Return each setting's texts. One that holds a comma is in double quotes, as in CSV."""
    texts: dict[str, list[str]] = {}
    for assignment in assignments:
        [(name, text)] = split_settings([assignment]).items()
        if name in texts:
            raise SettingError(f'"{name}" is set twice. List its values once: --set {name}=A,B,C.')
        try:
            texts[name] = next(csv.reader([text], skipinitialspace=True, strict=True)) or [""]
        except csv.Error:
            raise SettingError(
                f'The values of "{name}" cannot be told apart: {text!r}. Put double quotes around '
                "the whole of one that holds a comma or a line break."
            ) from None
    return texts


class _Tally:
    """Counts runs under a progress bar, and shows the first failures as they happen."""

    def __init__(self, work: Sweep, out: str) -> None:
        self._plan, self._out = work.plan, out
        left = len(work.left)
        self._earlier = self._done = len(work.plan) - left
        self.failed = 0
        self.bar = ProgressBar(out, left, "runs")

    def add(self, rows: list[Row]) -> None:
        row = rows[-1]
        self._done += 1
        if row["error"] is not None:
            self.failed += 1
            if self.failed <= MOST_SHOWN:
                run = " ".join(f"{column}={row[column]}" for column in self._plan.columns)
                say(f"{run} failed: {row['error']}")
        self.bar.advance()

    def close(self) -> None:
        self.bar.close()

    def summary(self) -> str:
        notes = [f"{self._earlier:,} from before"] if self._earlier else []
        notes += [f"{self.failed:,} failed: see the error column"] if self.failed else []
        aside = f" ({'; '.join(notes)})" if notes else ""
        return f"{self._out} has {self._done:,} of {len(self._plan):,} runs{aside}."
