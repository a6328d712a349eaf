"""One run of a sweep: what is sent to a worker, what it does there, and what comes back."""

from __future__ import annotations

import io
import os
import pickle
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import covey
from covey.app.plain import plain
from covey.app.runner import Run
from covey.batch import parcel
from covey.batch.bundle import Bundle, Source
from covey.batch.cells import figure
from covey.core.errors import UnsavableError

LONGEST_ERROR = 2000


@dataclass(frozen=True)
class Job:
    bundle: Bundle
    settings: dict[str, bytes]
    """Pickled apart from the job, since a value's class may be one of the program's own."""
    seed: int
    steps: int
    every: int | None


@dataclass(frozen=True)
class Outcome:
    """Holds built-in types alone, so that it can be read without the program."""

    reports: dict[int, dict[str, object]] = field(default_factory=dict)
    """By the number of steps taken."""
    checksum: str | None = None
    error: str | None = None
    unsavable: str | None = None
    """Why a run that ended well has no checksum."""


def carry_out(job: Job) -> Outcome:
    """Do the run in this process. Whatever it raises becomes the outcome's error."""
    folder, in_file = os.getcwd(), isinstance(job.bundle.main, Source)
    try:
        with job.bundle.loaded() as program:
            settings = {
                name: _Unpickler(value, program.module).load() if in_file else parcel.unpack(value)
                for name, value in job.settings.items()
            }
            run = Run(program, settings, job.seed)
            reports: dict[int, dict[str, object]] = {}
            while not reports or not (run.stopping or run.steps == job.steps):
                run.play(min(job.every or job.steps, job.steps - run.steps))
                report = program.report(run.world)
                reports[run.steps] = {str(plain(key)): figure(report[key]) for key in report}
            try:
                return Outcome(reports, covey.checksum(run.world))
            except UnsavableError as error:
                return Outcome(reports, unsavable=str(error))
    except BaseException as error:
        return Outcome(error=describe(error) + _place(error, job.bundle))
    finally:
        os.chdir(folder)


def describe(error: BaseException) -> str:
    """Return an exception as one line: its class, message and notes."""
    try:
        message = str(error)
    except Exception:
        message = ""
    words = " ".join([message, *map(str, getattr(error, "__notes__", ()))]).split()
    line = f"{type(error).__name__}: {' '.join(words)}" if words else type(error).__name__
    return line if len(line) <= LONGEST_ERROR else line[:LONGEST_ERROR] + "..."


def _place(error: BaseException, bundle: Bundle) -> str:
    """The last line of the user's own that the error passed through."""
    paths = bundle.paths
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if (path := Path(frame.f_code.co_filename)) in paths:
            return f" ({path.name}:{line})"
        if frame.f_globals.get("__name__") == "__main__":  # A notebook's cell has no useful name.
            return f" (in {frame.f_code.co_qualname}, line {line})"
    return ""


class _Unpickler(pickle.Unpickler):
    """A script that sweeps its own file knows as `__main__` what here is the program."""

    def __init__(self, pickled: bytes, program: ModuleType) -> None:
        super().__init__(io.BytesIO(pickled))
        self._program = program.__name__

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(self._program if module == "__main__" else module, name)
