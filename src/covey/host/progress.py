"""Progress on standard error: a bar that shows once the work proves long, and a passing line."""

from __future__ import annotations

import contextlib
import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY = 1.0  # seconds of work before the bar appears
INTERVAL = 0.1  # seconds between redraws


class ProgressBar:
    """Call `advance` for each piece of work, then `close`. Short work never imports Rich."""

    def __init__(self, title: str, total: int, unit: str, shown: bool = True) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done = 0
        self._due = time.monotonic() + DELAY if shown else math.inf
        self._bar: Progress | None = None
        self._output: Any = None  # A notebook's.

    def advance(self, pieces: int = 1) -> None:
        self._done += pieces
        self.refresh()

    def refresh(self) -> None:
        """Redraw if it is time to. Call it while waiting for a long piece of work."""
        if time.monotonic() >= self._due:
            self._draw()
            self._due = time.monotonic() + INTERVAL

    def close(self) -> None:
        if self._bar is not None:
            self._draw()
            if not self._bar.console.is_jupyter:
                self._bar.stop()

    def _draw(self) -> None:
        if self._bar is None:
            self._bar = self._open()
        bar = self._bar
        bar.update(bar.task_ids[0], completed=self._done, refresh=not bar.console.is_jupyter)
        if bar.console.is_jupyter:  # Where Rich's own redrawing would need ipywidgets.
            table = bar.make_tasks_table(bar.tasks)
            if self._output is None:
                self._output = sys.modules["IPython.display"].display(table, display_id=True)
            else:
                self._output.update(table)

    def _open(self) -> Progress:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(self._unit),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            auto_refresh=False,
            # Prints go above the bar if they share its terminal, and are never taken from a pipe.
            redirect_stdout=sys.stdout.isatty(),
        )
        bar.add_task(self._title, total=self._total, completed=self._done)
        if not bar.console.is_jupyter:
            bar.start()
        return bar


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Give a function that writes over one line of the terminal, if any. It is wiped at the end."""
    shown = 0

    def show(text: str) -> None:
        nonlocal shown
        if sys.stderr and sys.stderr.isatty():
            text = text[: shutil.get_terminal_size().columns - 1]
            print(f"\r{text:{shown}}", end="\r", file=sys.stderr, flush=True)
            shown = len(text)

    try:
        yield show
    finally:
        if shown:
            show("")
