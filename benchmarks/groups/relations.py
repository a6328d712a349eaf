"""Links: one at a time against tcod-ecs, in compiled code against CSR arrays, and in the kit."""

import gc
import tracemalloc
from dataclasses import dataclass

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import ChildOf, EntityId, Links, Lookup, World, columns, compiled, packed, relation
from covey.kit import Moved, Offset, Position, Rotation, Velocity, add_motion


@relation
@packed
class Likes:
    strength: float = 1.0


@relation
@dataclass
class Admires:
    strength: float = 1.0


@packed
class Total:
    value: float = 0.0


@packed
class Charm:
    value: float = 0.0


@compiled
def sum_out(id: EntityId, total: Total, likes: Links[Likes]) -> None:
    found = 0.0
    for _, like in likes.targets(id):
        found += like.strength
    total.value = found


@compiled
def sum_in(id: EntityId, total: Total, likes: Links[Likes]) -> None:
    found = 0.0
    for _, like in likes.sources(id):
        found += like.strength
    total.value = found


@compiled
def weigh(id: EntityId, total: Total, likes: Links[Likes], charms: Lookup[Charm]) -> None:
    found = 0.0
    for other, like in likes.targets(id):
        found += like.strength * charms[other].value
    total.value = found


def bench_one_at_a_time(scale):
    try:
        import tcod.ecs
    except ImportError:
        raise Skip("needs tcod-ecs") from None
    count = 10_000 * scale
    pairs = np.random.default_rng(1).integers(count // 4, size=(count, 2)).tolist()
    pairs = list(dict.fromkeys(map(tuple, pairs)))
    registry = tcod.ecs.Registry()
    theirs = [registry[n] for n in range(count // 4)]
    found = {}

    def with_tcod():
        for source, target in pairs:
            theirs[source].relation_components[Admires][theirs[target]] = Admires(0.5)
        found["theirs"] = [
            (
                len(list(each.relation_components[Admires])),
                len(list(registry.Q.all_of(relations=[(Admires, each)]))),
            )
            for each in theirs
        ]
        for source, target in pairs:
            del theirs[source].relation_components[Admires][theirs[target]]

    for kind, cls in (("objects", Admires), ("packed", Likes)):
        ours = list(World().spawn_many(count // 4))

        def with_covey(ours=ours, cls=cls):
            for source, target in pairs:
                ours[source].link(cls(0.5), ours[target])
            found["ours"] = [(len(each.targets(cls)), len(each.sources(cls))) for each in ours]
            for source, target in pairs:
                ours[source].unlink(cls, ours[target])

        times = in_turn(with_covey, with_tcod, rounds=5)
        assert found["ours"] == found["theirs"]
        work = f"Link, list both ways and unlink, {count:,}, {kind}"
        yield Result(work, "tcod-ecs", *times, "faster", 1.0)


def random_graph(count):
    """Eight links for each entity on average, in no order, as places among the entities."""
    dice = np.random.default_rng(1)
    keys = np.sort(dice.integers(count * count, size=8 * count))
    keys = dice.permutation(keys[np.append(True, keys[1:] != keys[:-1])])
    return *np.divmod(keys, count), dice.random(len(keys))


def bench_compiled_sum(scale):
    try:
        from scipy.sparse import csr_array
    except ImportError:
        raise Skip("needs SciPy") from None
    import numba

    @numba.njit
    def bare_sum(starts, others, values, charms, totals):
        for row in range(len(totals)):
            found = 0.0
            for at in range(starts[row], starts[row + 1]):
                found += values[at]
            totals[row] = found

    @numba.njit
    def bare_weigh(starts, others, values, charms, totals):
        for row in range(len(totals)):
            found = 0.0
            for at in range(starts[row], starts[row + 1]):
                found += values[at] * charms[others[at]]
            totals[row] = found

    count = 1_000_000 * scale
    sources, targets, strengths = random_graph(count)
    charms, totals = np.random.default_rng(2).random((2, count))
    world = World()
    ids = world.spawn_many(count, Total(), columns(Charm, value=charms)).ids
    world.link_many(ids[sources], columns(Likes, strength=strengths), ids[targets])
    ends = sources.astype(np.int32), targets.astype(np.int32)
    outward = csr_array((strengths, ends), shape=(count, count))
    size = f"{round(len(sources) / 1e6)}M links of {count // 10**6}M entities"
    for work, system, bare, matrix, target in (
        (f"A compiled sum over {size}", sum_out, bare_sum, outward, 1.5),
        ("The same, times a `Lookup` of each target", weigh, bare_weigh, outward, None),
        ("The same sum, over each entity's sources", sum_in, bare_sum, outward.T.tocsr(), None),
    ):
        world.add_system(system)
        arguments = matrix.indptr, matrix.indices, matrix.data, charms, totals
        rounds = 10 if target else 2
        times = in_turn(world.step, lambda f=bare, given=arguments: f(*given), rounds=rounds)
        with world.query(Total).arrays() as ours:
            assert np.allclose(ours["value"], totals)
        world.remove_system(system)
        yield Result(work, "a Numba loop over SciPy's CSR arrays", *times, "time", target)


def bench_memory(scale):
    count = 1_000_000 * scale
    sources, targets, strengths = random_graph(count)
    world = World()
    ids = world.spawn_many(count, Total()).ids
    tracemalloc.start()
    world.link_many(ids[sources], columns(Likes, strength=strengths), ids[targets])
    gc.collect()
    extra = tracemalloc.get_traced_memory()[0] / len(sources) - strengths.itemsize
    tracemalloc.stop()
    yield Result(
        "Memory for each such link", "its fields' bytes", extra, 0, "size", 40, "bytes more"
    )


def bench_following(scale):
    count = 20_000 * scale
    for work, spin, target in (("", 0.0, 10.0), (", each under a turning parent", 1.0, None)):
        family, roots = World(), World()
        for world in (family, roots):
            add_motion(world)
        parts = Position(), Rotation(), Moved()
        roots.spawn_many(count, *parts, Velocity(1, 2, spin))
        parents = family.spawn_many(count // 10, *parts, Velocity(1, 2, spin))
        children = family.spawn_many(count, *parts, Offset(3, 4))
        family.link_many(children, ChildOf(), np.tile(parents.ids, 10))
        times = in_turn(family.step, roots.step, repeat=5)
        child, parent = children[-1][Position], parents[-1][Position]
        assert np.isclose(np.hypot(child.x - parent.x, child.y - parent.y), 5) and parent.x > 0
        work = f"The kit placing {count:,} children{work}, a whole step"
        yield Result(work, f"moving {count:,} roots", *times, "time", target)
