"""Timing two sides in turn, and the result row that every benchmark yields."""

import gc
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Literal

from covey.toolchain.loops import FETCHER


@dataclass(frozen=True)
class Result:
    """One row of the table: Covey's figure beside a peer's, from the same run.

    `goal` says how to read them: "time" is ours / theirs, at most `target`; "faster" is
    theirs / ours, at least `target`; "size" is `ours` itself in `unit`, at most `target`.
    """

    work: str
    against: str
    ours: float
    theirs: float
    goal: Literal["time", "faster", "size"]
    target: float | None = None
    unit: str = "s"

    @property
    def figure(self) -> float:
        if self.goal == "size":
            return self.ours
        return self.ours / self.theirs if self.goal == "time" else self.theirs / self.ours

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.figure >= self.target if self.goal == "faster" else self.figure <= self.target


class Skip(Exception):
    """Raised by a benchmark whose peer is not on this machine."""


def in_fresh_process(bench: Callable[[int], Iterable[Result]], scale: int) -> list[Result]:
    """Run one benchmark in a process of its own.

    In a used heap, the side that is built first fills the holes and pays for it in cache misses.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_results, bench, scale).result()


def _results(bench: Callable[[int], Iterable[Result]], scale: int) -> list[Result]:
    return list(bench(scale))


def in_turn(*sides: Callable[[], object], rounds: int = 15, repeat: int = 1) -> list[float]:
    """Return each side's best seconds for one call.

    The sides alternate, so that all see the same machine, and each is called the same number of
    times, so that their results can be compared afterwards. The first round only warms up.
    """
    best = [float("inf")] * len(sides)
    # The collector stays on, but a side must not pay for its passes over the other sides' worlds.
    gc.collect()
    gc.freeze()
    for round_ in range(rounds + 1):
        for index, side in enumerate(sides):
            start = time.perf_counter()
            for _ in range(repeat):
                side()
            seconds = (time.perf_counter() - start) / repeat
            if round_:
                best[index] = min(best[index], seconds)
        for thread in threading.enumerate():
            if thread.name == FETCHER:  # A loop has become hot: time what it settles to.
                thread.join()
    gc.unfreeze()
    return best
