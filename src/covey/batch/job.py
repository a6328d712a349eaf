"""One run of a sweep: what is sent to a worker, what it does there, and what comes back."""

from __future__ import annotations

import io
import os
import pickle
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import covey
from covey.app.plain import plain
from covey.app.runner import Run
from covey.batch import pickling
from covey.batch.bundle import Bundle
from covey.batch.module_state import Changes
from covey.batch.origin import watching_files
from covey.batch.pickling import TYPED_IN
from covey.batch.results_file import figure
from covey.errors import SettingError, UnsavableError
from covey.values import bytecode

LONGEST_ERROR = 2000


@dataclass(frozen=True)
class Outcome:
    """Holds built-in types alone, so that it can be read without the program."""

    reports: dict[int, dict[str, object]] = field(default_factory=dict)
    """By the number of steps taken."""
    checksum: str | None = None
    error: str | None = None
    unsavable: str | None = None
    """Why a run that ended well has no checksum."""
    files: dict[str, str | None] = field(default_factory=dict)
    """The digest of each file that the run read, and None for each that it wrote."""


@dataclass(frozen=True)
class Job:
    bundle: Bundle
    changes: Changes
    settings: dict[str, bytes]
    """Pickled apart from the job, since a value's class may be one of the program's own."""
    seed: int
    steps: int
    every: int | None

    def carry_out(self) -> Outcome:
        """Do the run in this process. Whatever it raises becomes the outcome's error."""
        folder = os.getcwd()
        try:
            with watching_files(self.bundle.paths) as files, self.bundle.loaded() as program:
                self.changes.apply(program.module)
                settings = {
                    name: pickling.unpack(value, program.module)
                    for name, value in self.settings.items()
                }
                run = Run(program, settings, self.seed)
                reports: dict[int, dict[str, object]] = {}
                while not reports or not (run.stopping or run.steps == self.steps):
                    self._advance(run)
                    report = program.report(run.world)
                    reports[run.steps] = {str(plain(key)): figure(report[key]) for key in report}
                try:
                    return Outcome(reports, covey.checksum(run.world), files=files)
                except UnsavableError as error:
                    return Outcome(reports, unsavable=str(error), files=files)
        except BaseException as error:
            return Outcome(error=describe(error) + _location(error, self.bundle))
        finally:
            os.chdir(folder)

    def _advance(self, run: Run) -> None:
        """Take the steps up to the next report."""
        if self.every or run.stopping or hasattr(run.program.module, "script"):
            run.play(min(self.every or self.steps, self.steps - run.steps))
        else:  # No row says how many steps were taken, so they may stay in machine code.
            run.world.run(self.steps)
            run.stop()


def describe(error: BaseException) -> str:
    """Return an exception as one line: its class, message and notes."""
    try:
        message = str(error)
    except Exception:
        message = ""
    words = " ".join([message, *map(str, getattr(error, "__notes__", ()))]).split()
    line = f"{type(error).__name__}: {' '.join(words)}" if words else type(error).__name__
    return line if len(line) <= LONGEST_ERROR else line[:LONGEST_ERROR] + "..."


def _location(error: BaseException, bundle: Bundle) -> str:
    """The last line of the user's own that the error passed through."""
    paths = bundle.paths
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if (path := Path(frame.f_code.co_filename)) in paths:
            return f" ({path.name}:{line})"
        if frame.f_globals.get("__name__") == "__main__":  # A notebook's cell has no useful name.
            return f" (in {frame.f_code.co_qualname}, line {line})"
    return ""


def typed_in(values: object) -> list[Any]:
    """Return the functions and classes of `__main__` that a pickle of these values names."""
    found = []

    class Finder(pickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, type | FunctionType) and thing.__module__ == "__main__":
                found.append(thing)
            return NotImplemented

    Finder(io.BytesIO()).dump(values)
    return found


def check_namesakes(typed: list[Any], program: ModuleType) -> None:
    """A run takes the program's function or class of each name, so refuse one with other code."""
    for ours in typed:
        theirs: Any = program
        for name in ours.__qualname__.split("."):
            theirs = getattr(theirs, name, None)
        if theirs is not None and _differs(ours, theirs, str(program.__file__)):
            raise SettingError(TYPED_IN.format(ours.__qualname__, "defines otherwise"))


def _differs(ours: Any, theirs: Any, file: str) -> bool:
    if isinstance(ours, type):
        methods = (item for item in vars(ours).items() if isinstance(item[1], FunctionType))
        return any(_differs(it, getattr(theirs, name, None), file) for name, it in methods)
    if os.path.realpath(ours.__code__.co_filename) == os.path.realpath(file):
        return False
    code = getattr(theirs, "__code__", None)
    return code is None or bytecode.describe(code) != bytecode.describe(ours.__code__)
