"""Schelling's segregation: whoever has too few of their own group nearby moves somewhere else."""

import numpy as np

from covey import LiveNear, Res, Rng, Space, World, columns, compiled, packed


@packed
class Resident:
    x: np.int16  # Small records stay in the processor's cache.
    y: np.int16
    group: np.int16
    alike: np.int16 = 0  # How many of its own group it saw in its last turn.


@packed
class Taste:
    radius: int
    wanted: int


@compiled
def settle(me: Resident, near: LiveNear[Resident], taste: Res[Taste], rng: Rng) -> None:
    alike = 0
    for _, _, other in near.around(me, taste.radius, square=True):
        alike += other.group == me.group
    me.alike = alike
    if alike < taste.wanted:
        me.x, me.y = near.random_empty(rng)


def setup(world: World, side: int = 100, agents: int = 8000, radius: int = 2, wanted: int = 8):
    world.resources.add(Space((side, side)))
    world.resources.add(Taste(radius, wanted))
    random = np.random.default_rng(world.random.getrandbits(64))
    x, y = np.divmod(random.choice(side * side, agents, replace=False), side)
    world.spawn_many(agents, columns(Resident, x=x, y=y, group=np.arange(agents) % 2))
    world.add_system(settle, "fixed", order="random")


def report(world: World) -> dict[str, float]:
    with world.query(Resident).arrays() as residents:
        return {"alike": float(residents["alike"].mean())}
