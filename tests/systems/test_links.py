"""`Links`, the link commands and `order="parents_first"`: the same plain and compiled."""

import numpy as np
import pytest

from covey import (
    ChildOf,
    Commands,
    CompileError,
    Entity,
    EntityId,
    Links,
    Lookup,
    World,
    checksum,
    columns,
    compiled,
    packed,
    relation,
)
from tests.internals import bulk, compiled_system
from tests.interrupting import at_each_line, check_whole
from tests.placing import crowded


@relation
@packed
class Likes:
    strength: float = 1.0


@relation(symmetric=True)
@packed
class Knows: ...


@packed
class Tally:
    sum: float = 0.0
    count: int = 0


@compiled
def mingle(
    id: EntityId, tally: Tally, likes: Links[Likes], knows: Links[Knows], commands: Commands
) -> None:
    for other, like in likes.targets(id):
        tally.sum = tally.sum * 0.5 + like.strength * other
        like.strength += 1
    for other, like in likes.sources(likes.target(id)):
        tally.sum = tally.sum * 0.5 - like.strength + other
    for other, _ in knows.targets(id):
        tally.sum = tally.sum * 0.5 + other
    tally.count += len(knows.sources(id)) + 100 * len(likes.targets(id + 2**32 * 9))
    if not likes.targets(id):
        pet = commands.reserve()
        commands.add(pet, Tally())
        commands.link(id, Likes(0.25), pet)
        commands.link(pet, Knows(), id)
    elif id % 50 == 0:
        commands.unlink(id, Likes)
    elif id % 50 == 1:
        commands.unlink(id, Likes, likes.target(id))
        commands.despawn(id + 1)
        commands.link(id, Likes(), id + 1)
    if tally.count < 0:
        raise ValueError("negative")


def mingled():
    world, dice = World(), np.random.default_rng(3)
    crowd = world.spawn_many(1500, Tally())
    sources, targets = dice.choice(crowd.ids, (2, 4500))
    world.link_many(sources, columns(Likes, strength=dice.random(4500)), targets)
    world.link_many(sources, Knows(), targets)
    held = crowd[int(sources[0]) - 1][Likes, crowd[int(targets[0]) - 1]]
    before = held.strength
    world.add_system(mingle)
    world.step()
    assert held.strength == before + 1, "A handle follows its link when the rows are grouped."
    world.step()
    count = len(world)
    crowd[-2][Tally].count = -10_000
    with pytest.raises(ValueError, match="negative"):
        world.step()
    assert len(world) == count > 1500
    return checksum(world)


def test_compiled_links_and_their_commands_give_the_same_world_as_plain(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "0")
    plain = mingled()
    monkeypatch.setenv("COVEY_COMPILE", "1")
    assert mingled() == plain


@compiled
def adopt(tally: Tally, commands: Commands) -> None:
    tally.count = commands.reserve()


def test_no_other_entity_gets_an_id_that_an_interrupted_run_reserved(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")

    def build():
        world = World()
        world.spawn_many(3, Tally())[1].despawn()
        world.add_system(adopt)
        return world

    only = (compiled_system.__file__, bulk.__file__)
    for world, line, _ in at_each_line(build, World.step, KeyboardInterrupt, only):
        check_whole(world)
        held = {tally.count for tally in world.query(Tally)}
        assert held.isdisjoint(world.spawn_many(4).ids.tolist()), line


@pytest.mark.parametrize("homes", [False, True])
def test_hooks_hear_of_reserved_entities_when_the_system_ends(monkeypatch, homes):
    def played(compiling):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        world = crowded(World()) if homes else World()
        world.query(Entity).without(Tally, ChildOf).on_enter(
            lambda it: world.spawn(Tally(), parent=it)
        )
        world.spawn_many(70, Tally())
        world.add_system(adopt)
        world.run(2)
        return checksum(world)

    assert played("0") == played("1")


@compiled
def deepen(id: EntityId, tally: Tally, parents: Links[ChildOf], tallies: Lookup[Tally]) -> None:
    above = parents.target(id)
    while above and above not in tallies:
        above = parents.target(above)
    tally.count = tallies[above].count + 1 if above else 1


@pytest.mark.parametrize("compiling", "01")
def test_parents_first_visits_each_row_after_its_ancestors(monkeypatch, compiling):
    monkeypatch.setenv("COVEY_COMPILE", compiling)
    world = World()
    chain = world.spawn_many(300, Tally())
    world.link_many(chain[:-1], ChildOf(), chain[1:])
    chain[100].remove(Tally)
    world.add_system(deepen, order="parents_first")
    world.step()
    assert [tally.count for tally in world.query(Tally)] == list(range(299, 0, -1))
    chain[0].parent = None
    world.link_many(chain[1:], ChildOf(), chain[:-1])
    late = world.spawn(Tally(), parent=chain[-1])
    world.step()
    assert [tally.count for tally in world.query(Tally)] == list(range(1, 301))
    assert world.query(Entity).linked(ChildOf, chain[-1]).single() == late


def writes(id: EntityId, likes: Links[Likes]):
    for _, like in likes.targets(id):
        like.strength = 0.0


def reserves(id: EntityId, commands: Commands):
    commands.reserve()


def adds(id: EntityId, commands: Commands):
    commands.add(id, Likes())


def links(id: EntityId, commands: Commands):
    commands.link(id, Tally(), id)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (writes, "may write only to its own row"),
        (reserves, "cannot be used in a parallel system"),
        (adds, r"Likes is a relation.*Write commands.link"),
        (links, "Tally is not one"),
    ],
)
def test_a_mistake_with_links_is_refused_when_compiling(monkeypatch, system, message):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    world.add_system(compiled(parallel=True)(system))
    with pytest.raises(CompileError, match=message):
        world.compile()


@packed
class Point:
    x: float = 0.0
    y: float = 0.0


@relation
@packed
class Rope:
    anchor: Point
    span: tuple[float, float] = (0.0, 0.0)


@compiled
def tie(id: EntityId, ropes: Links[Rope], commands: Commands) -> None:
    for other, rope in ropes.targets(id):
        rope.anchor.x += rope.span[1]
        commands.link(other, rope, id)


@pytest.mark.parametrize("count", [2, 40])
def test_a_links_value_may_have_nested_and_tuple_fields(monkeypatch, count):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    post, boats = world.spawn(), world.spawn_many(count)
    anchors = columns(Point, y=np.arange(count + 1))
    world.link_many([*boats, boats[0]], columns(Rope, anchor=anchors, span=(1, 2)), post)
    boats[1][Rope, post].anchor.y += 10
    world.add_system(tie)
    world.step()
    assert post[Rope, boats[0]] == boats[0][Rope, post] == Rope(Point(2, count), (1, 2))
    assert post[Rope, boats[1]].anchor == Point(2, 11)
