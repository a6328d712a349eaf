"""Runs of full words are one loop, which must end at a hole and where blocks are not together."""

import pytest

from covey import EntityId, compiled, packed


@packed
class Mark:
    id: EntityId = 0
    visits: int = 0


@packed
class Step:
    size: int = 1


@compiled(parallel=True)
def visit(id: EntityId, mark: Mark, step: Step) -> None:
    mark.id = id
    mark.visits += step.size


@pytest.mark.parametrize("threads", ["1", "3"])
def test_each_row_is_visited_once_with_its_own_records(world, threads, monkeypatch):
    monkeypatch.setenv("COVEY_THREADS", threads)
    entities = list(world.spawn_many(64 * 40 - 1, Mark()))
    for entity in entities[1000:] + entities[:1000]:  # Step's blocks are now out of slot order.
        entity.add(Step(entity.id))
    resting = [entities[700], *entities[64 * 30 - 1 : 64 * 32 - 1]]
    for entity in resting:
        entity.disable(Step)
    world.add_system(visit)
    world.step()
    for entity in entities:
        assert entity[Mark] == (Mark() if entity in resting else Mark(entity.id, entity.id))
