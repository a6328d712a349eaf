"""A virus on a small network, as a program to sweep. `with_mesa` has the same rules."""

from enum import IntEnum

import numpy as np

from covey import EntityId, Links, Lookup, Rng, World, columns, compiled, packed, relation

NODES, OUTBREAK = 100, 5
SPREAD, RECOVERY, RESISTANCE = 0.1, 0.1, 0.1


class State(IntEnum):
    SUSCEPTIBLE = 0
    INFECTED = 1
    RESISTANT = 2


@packed
class Node:
    state: State


@relation(symmetric=True)
@packed
class Touches: ...


@compiled
def infect(id: EntityId, me: Node, nodes: Lookup[Node], touches: Links[Touches], rng: Rng) -> None:
    if me.state == State.INFECTED:
        for other, _ in touches.targets(id):
            if nodes[other].state == State.SUSCEPTIBLE and rng.random() < SPREAD:
                nodes[other].state = State.INFECTED
        if rng.random() < RECOVERY:
            me.state = State.RESISTANT if rng.random() < RESISTANCE else State.SUSCEPTIBLE


def setup(world: World, edges: np.ndarray) -> None:
    ids = world.spawn_many(NODES, columns(Node, state=(np.arange(NODES) < OUTBREAK) * 1)).ids
    world.link_many(ids[edges[:, 0]], Touches(), ids[edges[:, 1]])
    world.add_system(infect, order="random")


def report(world: World) -> dict[str, int]:
    with world.query(Node).arrays() as nodes:
        return {"resistant": int((nodes["state"] == State.RESISTANT).sum())}
