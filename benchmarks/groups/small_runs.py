"""What a modeller does thousands of times: a small run, and keeping every agent's fields."""

from collections.abc import Iterator

import numpy as np

from benchmarks.agents import are_alike, virus
from benchmarks.measure import Result, Skip, in_turn
from covey import World, columns, packed
from covey.batch import collect, sweep

RUNS, STEPS, EDGES = 2000, 100, 300
AGENTS, KEPT = 1000, 200


def network() -> np.ndarray:
    pairs = np.column_stack(np.triu_indices(virus.NODES, 1))
    return np.random.default_rng(0).choice(pairs, EDGES, replace=False)


def run(seed: int, edges: np.ndarray) -> dict[str, int]:
    world = World(seed)
    virus.setup(world, edges)
    world.run(STEPS)
    return virus.report(world)


def bench_sweep(scale: int) -> Iterator[Result]:
    runs, edges, found = RUNS * scale, network(), []

    def swept() -> None:
        rows = sweep(virus.__file__, {"edges": edges}, seeds=runs, steps=STEPS, workers=1)
        found.append([row["resistant"] for row in rows])

    def looped() -> None:
        found.append([run(seed, edges)["resistant"] for seed in range(runs)])

    ours, theirs = in_turn(swept, looped, rounds=1)
    assert all(each == found[0] for each in found)
    work = f"{runs:,} runs of a network of {virus.NODES} nodes, `sweep` on one worker"
    yield Result(work, "a plain loop of Covey's", ours, theirs, "time", 1.3)


def bench_one_run(scale: int) -> Iterator[Result]:
    try:
        import networkx

        from benchmarks.agents import with_mesa
    except ImportError as error:
        raise Skip(f"{error.name} is not installed") from None
    edges, seeds = network(), range(20 * scale)
    graph = networkx.empty_graph(virus.NODES)
    graph.add_edges_from(edges.tolist())
    sides = (
        lambda: [run(seed, edges) for seed in seeds],
        lambda: [with_mesa.virus(seed, STEPS, graph) for seed in seeds],
    )
    assert are_alike(*(side() for side in sides))
    ours, theirs = (seconds / len(seeds) for seconds in in_turn(*sides, rounds=5))
    yield Result("One such run, from a graph already made", "Mesa", ours, theirs, "faster", 10)


@packed
class Agent:
    x: float
    y: float
    wealth: float
    age: int


def bench_collect(scale: int) -> Iterator[Result]:
    """Covey's time is what collecting adds to a step. The peer copies each field's array."""
    count = AGENTS * scale
    fields = {name: np.arange(count) * 0.5 for name in ("x", "y", "wealth")}
    fields["age"] = np.arange(count)
    watched, alone = World(), World()
    for world in watched, alone:
        world.spawn_many(count, columns(Agent, **fields))
    history, copies = collect(watched, watched.query(Agent)), []

    def copy() -> None:
        copies.append([np.copy(values) for values in fields.values()])

    both, step, theirs = in_turn(watched.step, alone.step, copy, rounds=5, repeat=KEPT)
    assert (history.frame()["Agent.age"] == np.concatenate([each[-1] for each in copies])).all()
    work = f"Collecting the fields of {count:,} agents in a step"
    yield Result(work, "`numpy.copy` of them", both - step, theirs, "time", 5)
