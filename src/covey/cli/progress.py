"""A progress bar on standard error, which shows up only once the work proves long."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY = 1.0  # seconds of work before the bar appears
INTERVAL = 0.1  # seconds between redraws


class ProgressBar:
    """Call `advance` for each piece of work, then `close`. Short work never imports Rich."""

    def __init__(self, title: str, total: int, unit: str) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done = 0
        self._due = time.monotonic() + DELAY
        self._bar: Progress | None = None

    def advance(self) -> None:
        self._done += 1
        self.refresh()

    def refresh(self) -> None:
        """Redraw if it is time to. Call it while waiting for a long piece of work."""
        if time.monotonic() >= self._due:
            self._draw()
            self._due = time.monotonic() + INTERVAL

    def close(self) -> None:
        if self._bar is not None:
            self._draw()
            self._bar.stop()

    def _draw(self) -> None:
        if self._bar is None:
            self._bar = self._open()
        self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)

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
        bar.start()
        return bar
