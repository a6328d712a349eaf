"""`order="random"`: uniform, fixed by the seed, and the same plain and compiled."""

from collections import Counter

import pytest

from covey import (
    Commands,
    EntityId,
    Res,
    Rng,
    SystemDefinitionError,
    World,
    checksum,
    compiled,
    packed,
    restore,
    snapshot,
)
from tests.placing import mend


@packed
class Agent:
    turn: int = 0
    foe: EntityId = 0


@packed
class Queue:
    length: int = 0


@compiled
def queue_up(agent: Agent, queue: Res[Queue], rng: Rng, commands: Commands):
    queue.length += 1
    agent.turn = queue.length
    commands.despawn(agent.foe)
    if agent.foe and rng.random() < 0.5:
        commands.spawn(Agent(foe=agent.foe + 1))


def lined_up(count, seed=1):
    world = World(seed=seed)
    world.resources.add(Queue())
    world.add_system(queue_up, order="random")
    return world, list(world.spawn_many(count, Agent()))


def test_each_order_of_four_is_as_likely():
    world, agents = lined_up(4)
    turns, seen = [agent[Agent] for agent in agents], Counter()
    for _ in range(4800):
        world.step()
        seen[tuple((each.turn - 1) % 4 for each in turns)] += 1
    chi_squared = sum((count - 200) ** 2 / 200 for count in seen.values())
    assert len(seen) == 24 and chi_squared < 49.7  # 23 degrees of freedom, at 0.001.


def duels(seed=1, grouped=False):
    world, agents = lined_up(200, seed)
    for one, other in zip(agents, reversed(agents), strict=True):
        one[Agent].foe = other.id
    world.step()
    assert world.resources[Queue].length == 100  # The loser of each pair got no turn.
    if grouped:
        mend(world, 1)
    snap = snapshot(world)
    world.run(3)
    first = checksum(world)
    restore(world, snap)
    world.run(3)
    assert checksum(world) == first
    return first


def test_a_doomed_row_gets_no_turn_and_the_order_is_the_seeds_alone(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    native = duels()
    mended = duels(grouped=True)
    assert mended != native != duels(seed=2)
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert (duels(), duels(grouped=True)) == (native, mended)


def test_an_order_that_cannot_hold_is_refused(world):
    def each(agent: Agent): ...

    with pytest.raises(SystemDefinitionError, match='Did you mean "random"'):
        world.add_system(each, order="Random")
    with pytest.raises(SystemDefinitionError, match="runs once"):
        world.add_system(lambda: None, order="random")
    with pytest.raises(SystemDefinitionError, match="parallel"):
        world.add_system(compiled(parallel=True)(each), order="random")
    assert not world.timings()
