"""The three agent models of `examples/`, with their standard settings, and peers to compare with.

A peer is a function of a seed, the steps and the settings. It returns the example's report.
"""

import importlib
import math
from collections.abc import Callable
from statistics import fmean, stdev
from types import ModuleType
from typing import NamedTuple

from covey import World


class Model(NamedTuple):
    name: str
    """That of the example, and of the function in each peer's module."""
    title: str
    steps: int
    small: dict[str, float]
    large: dict[str, float]

    def example(self) -> ModuleType:
        return importlib.import_module(f"examples.{self.name}")

    def runner(self, peer: str = "") -> Callable[..., dict[str, float]]:
        """The example, or its version in `bare` or `with_mesa`."""
        if peer:
            return getattr(importlib.import_module(f"{__name__}.{peer}"), self.name)
        example = self.example()

        def run(seed: int, steps: int, **settings: float) -> dict[str, float]:
            world = World(seed)
            example.setup(world, **settings)
            world.run(steps)
            return example.report(world)

        return run


def are_alike(ours: list[dict[str, float]], theirs: list[dict[str, float]]) -> bool:
    """Whether the means of two sides' reports are within four standard errors, by our spread."""
    pairs = (([r[name] for r in ours], [r[name] for r in theirs]) for name in ours[0])
    spread = 4 * math.sqrt(1 / len(ours) + 1 / len(theirs))
    return all(abs(fmean(a) - fmean(b)) <= spread * stdev(a) for a, b in pairs)


SCHELLING = Model(
    "schelling",
    "Schelling",
    20,
    {"side": 40, "agents": 1000, "radius": 1, "wanted": 3},
    {"side": 100, "agents": 8000, "radius": 2, "wanted": 8},
)
FLOCKING = Model(
    "flocking",
    "Flocking",
    100,
    {"side": 100, "birds": 200, "sight": 5.0},
    {"side": 150, "birds": 400, "sight": 15.0},
)
_WOLVES = "side", "sheep", "wolves", "regrowth", "sheep_births", "wolf_births"
WOLVES = Model(
    "wolves_and_sheep",
    "Wolves and sheep",
    100,
    dict(zip(_WOLVES, (25, 60, 40, 20, 0.2, 0.1), strict=True)),
    dict(zip(_WOLVES, (100, 1000, 500, 10, 0.4, 0.2), strict=True)),
)
MODELS = SCHELLING, FLOCKING, WOLVES
