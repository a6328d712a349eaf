"""A user's file. The type checkers must accept it, and so infer each type that it asserts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, assert_type

from covey import (
    Commands,
    Dt,
    Entity,
    EntityId,
    Events,
    Links,
    Lookup,
    Near,
    Property,
    Query,
    Res,
    Signal,
    Transient,
    World,
    columns,
    compiled,
    optional,
    packed,
    relation,
    where,
)


@packed
class Position:
    x: float = 0.0
    y: float = 0.0
    target: EntityId = 0


@dataclass
class Health:
    points: int
    cache: Transient[list[int]]
    hurt: Signal[int]


class Shape(ABC):
    @abstractmethod
    def area(self) -> float: ...


class A: ...


class B: ...


class C: ...


world = World()
entity = world.spawn(Position(1.0, y=2.0))
assert_type(entity[Shape], Shape)
assert_type(entity.get(Position), Position | None)
assert_type(entity.all(Shape), list[Shape])
assert_type(entity.prop("speed", 1.0), Property[float])
assert_type(world.resources[Health].cache, list[int])
assert_type(world.query(Position).single(), Position)
assert_type(world.query(Entity, Shape).first(), tuple[Entity, Shape] | None)

for only in world.query(Position).having(Shape):
    assert_type(only, Position)

for pair in world.query(Entity, optional(Health)).without(A).any_of(B, C):
    assert_type(pair, tuple[Entity, Health | None])

for row in world.query(Entity, Position, Health, Shape, A, B, C, optional(Shape)):
    assert_type(row, tuple[Entity, Position, Health, Shape, A, B, C, Shape | None])

world.query(Entity, Health).on_enter(lambda _, health: assert_type(health, Health))
world.on(Health, lambda event: assert_type(event, Health))


@compiled(parallel=True)
@where(without=[A])
def chase(
    pos: Position,
    others: Lookup[Position],
    near: Annotated[Near[Position], where(having=[B])],
    commands: Commands,
    dt: Dt,
) -> None:
    assert_type(others[pos.target].x * dt, float)
    for id, other in near.within(pos.x, pos.y, 5.0):
        assert_type(other, Position)
        commands.despawn(id)


def once(query: Query[Position, Health | None], events: Events[A], health: Res[Health]) -> None:
    assert_type(health, Health)
    assert_type(next(iter(query)), tuple[Position, Health | None])
    assert_type(next(iter(events)), A)


@relation(exclusive=True)
@packed
class Likes:
    strength: float = 1.0


@relation
class Knows: ...


entity.link(Likes(0.5), entity)
assert_type(entity[Likes, entity].strength, float)
assert_type(entity.get(Knows, entity), Knows | None)
assert_type(entity.target(Likes), Entity | None)
assert_type(entity.sources(Likes, deep=True), list[Entity])
assert_type(sorted(entity.children), list[Entity])
assert_type(world.query(Position).having(Knows).linked(Likes, entity).single(), Position)
world.on_link(Likes, lambda source, likes, target: assert_type(likes, Likes))
world.link_many(world.spawn_many(2).ids, Knows(), entity)
entity.name = "hero"


def admire(id: EntityId, links: Links[Likes], commands: Commands) -> None:
    for other, likes in links.targets(id):
        assert_type(likes, Likes)
        commands.link(commands.reserve(), likes, other)


world.add_system(once, after=[chase], when=lambda world: world.time.tick > 0)


@packed
class Ship:
    place: Position = field(default_factory=Position)
    colour: tuple[int, int, int] = (0, 0, 0)


for ship in world.query(Ship):
    ship.place.x += 1
    assert_type(ship.place, Position)
    assert_type(ship.colour, tuple[int, int, int])
world.spawn_many(2, columns(Ship, place=columns(Position, x=[1, 2]), colour=(1, 2, 3)))
world.spawn_many(2, columns(Ship, place=Position(1, 2)))
