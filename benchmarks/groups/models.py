"""The three agent models of `examples/`, from an empty world to the report, beside Numba and Mesa.

The sides draw different random numbers, so their outcomes are compared as means over seeds.
"""

import math
from collections.abc import Callable, Iterator

from benchmarks.agents import FLOCKING, SCHELLING, WOLVES, Model, are_alike
from benchmarks.measure import Result, Skip, in_turn

SEEDS = 10
TARGETS = {"small": 6, "large": 2}

Reports = list[dict[str, float]]


def scaled(settings: dict[str, float], scale: int) -> dict[str, float]:
    """More agents in more room, as closely packed."""
    more = {
        name: settings[name] * scale
        for name in settings.keys() & {"agents", "birds", "sheep", "wolves"}
    }
    return settings | more | {"side": round(settings["side"] * math.sqrt(scale))}


def side(model: Model, peer: str, settings: dict[str, float], seeds: int) -> Callable[[], Reports]:
    try:
        run = model.runner(peer)
    except ImportError as error:
        raise Skip(f"{error.name} is not installed") from None
    return lambda: [run(seed, model.steps, **settings) for seed in range(seeds)]


def beside_numba(model: Model, scale: int) -> Iterator[Result]:
    for size, target in TARGETS.items():
        settings = scaled(getattr(model, size), scale)
        sides = [side(model, peer, settings, SEEDS) for peer in ("", "bare")]
        assert are_alike(*(run() for run in sides))
        ours, theirs = (seconds / SEEDS for seconds in in_turn(*sides, rounds=5))
        work = f"{model.title}, {size}, set-up included"
        yield Result(work, "the same on bare arrays in Numba", ours, theirs, "time", target)


def beside_mesa(model: Model, scale: int) -> Iterator[Result]:
    for size in TARGETS:
        settings = scaled(getattr(model, size), scale)
        covey, mesa = (side(model, peer, settings, 1) for peer in ("", "with_mesa"))
        found: Reports = []
        ours, theirs = in_turn(covey, lambda run=mesa, kept=found: kept.extend(run()), rounds=2)
        assert are_alike(side(model, "", settings, SEEDS)(), found[:1])
        yield Result(
            f"{model.title}, {size}, set-up included", "Mesa, same rules", ours, theirs, "faster"
        )


def bench_schelling(scale: int) -> Iterator[Result]:
    return beside_numba(SCHELLING, scale)


def bench_flocking(scale: int) -> Iterator[Result]:
    return beside_numba(FLOCKING, scale)


def bench_wolves(scale: int) -> Iterator[Result]:
    return beside_numba(WOLVES, scale)


def bench_mesa(scale: int) -> Iterator[Result]:
    for model in (SCHELLING, FLOCKING, WOLVES):
        yield from beside_mesa(model, scale)
