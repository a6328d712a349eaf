"""The systems' recent times, gathered only while a page is open."""

from __future__ import annotations

from collections import deque
from time import perf_counter
from typing import Any

from covey.compiler.marker import options_of
from covey.systems.schedule import Schedule
from covey.systems.system import System

SAMPLES = 120
SHORTEST_GAP = 0.005
"""Seconds between samples: every frame of a game, but not every step of a fast headless run."""


class Timings:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._samples: deque[dict[System, float]] = deque(maxlen=SAMPLES)
        self._seen: dict[System, float | None] = {}
        self._due = 0.0

    def sample(self) -> None:
        """Note the time of each system that has run since the last sample."""
        now = perf_counter()
        if now < self._due:
            return
        latest = {system: system.seconds for system in self._schedule.systems}
        # A system that rested still reports its last run: the very same float object.
        ran = {s: t for s, t in latest.items() if t is not None and t is not self._seen.get(s)}
        # A paused window goes on drawing, and that must not push the steps off the chart.
        stepped = any(system.stage != "render" for system in ran)
        if stepped or (ran and all(system.stage == "render" for system in latest)):
            self._samples.append(ran)
            self._seen, self._due = latest, now + SHORTEST_GAP

    def table(self) -> list[dict[str, Any]]:
        """Return the systems in running order, with their milliseconds in each sample."""
        self._due = 0.0
        self.sample()
        return [
            {
                "name": system.label,
                "stage": stage,
                "compiled": options_of(system.fn) is not None,
                "times": [
                    round(ran[system] * 1000, 5) if system in ran else None for ran in self._samples
                ],
            }
            for stage, systems in self._schedule.stages.items()
            for system in systems
        ]
