"""Ordinary Python objects and loops: 10,000 entities and one live query, beside esper and tcod-ecs.

Each library is used as its own docs advise, with the same classes and the same random choices.
"""

import os
import random
from collections.abc import Iterator
from dataclasses import dataclass

import esper
import tcod.ecs

from benchmarks.measure import Result, in_turn
from benchmarks.peers import esper_world
from covey import Behaviour, World, packed

SIZE = 10_000
DT = 1 / 60


@dataclass(slots=True)
class Position:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class Velocity:
    x: float = 1.0
    y: float = 2.0


@dataclass(slots=True)
class Scenery:
    height: float = 1.0


@dataclass(slots=True)
class Burning:
    heat: float = 1.0


class Covey:
    def __init__(self):
        self.world = World()

    def spawn(self, other):
        return self.world.spawn(Position(), other())

    def despawn(self, entity):
        entity.despawn()

    def move(self):
        for pos, vel in self.world.query(Position, Velocity):
            pos.x += vel.x * DT
            pos.y += vel.y * DT

    def add_then_remove(self, entities, component):
        cls = type(component)
        for entity in entities:
            entity.add(component)
        for entity in entities:
            entity.remove(cls)

    def spawn_then_despawn(self, count):
        world = self.world
        for entity in [world.spawn(Position(), Velocity()) for _ in range(count)]:
            entity.despawn()

    def state(self):
        return sorted(pos.x for pos in self.world.query(Position))


class Esper:
    def spawn(self, other):
        return esper.create_entity(Position(), other())

    def despawn(self, entity):
        esper.delete_entity(entity, immediate=True)

    def move(self):
        for _, (pos, vel) in esper.get_components(Position, Velocity):
            pos.x += vel.x * DT
            pos.y += vel.y * DT

    def add_then_remove(self, entities, component):
        cls = type(component)
        for entity in entities:
            esper.add_component(entity, component)
        for entity in entities:
            esper.remove_component(entity, cls)

    def spawn_then_despawn(self, count):
        for entity in [esper.create_entity(Position(), Velocity()) for _ in range(count)]:
            esper.delete_entity(entity, immediate=True)

    def state(self):
        return sorted(pos.x for _, pos in esper.get_component(Position))


class Tcod:
    def __init__(self):
        self.registry = tcod.ecs.Registry()

    def spawn(self, other):
        return self.registry.new_entity({Position: Position(), other: other()})

    def despawn(self, entity):
        entity.clear()

    def move(self):
        for pos, vel in self.registry.Q[Position, Velocity]:
            pos.x += vel.x * DT
            pos.y += vel.y * DT

    def add_then_remove(self, entities, component):
        cls = type(component)
        for entity in entities:
            entity.components[cls] = component
        for entity in entities:
            del entity.components[cls]

    def spawn_then_despawn(self, count):
        registry = self.registry
        values = ({Position: Position(), Velocity: Velocity()} for _ in range(count))
        for entity in [registry.new_entity(each) for each in values]:
            entity.clear()

    def state(self):
        return sorted(pos.x for (pos,) in self.registry.Q[Position,])


def compare(work, goal, target, kinds, frame, rounds=15) -> Iterator[Result]:
    """Time `frame(side, entities)`'s result for each library, on entities of the given kinds."""
    with esper_world():
        sides = [Covey(), Esper(), Tcod()]
        frames = []
        for side in sides:
            entities = [side.spawn(kind) for kind in kinds]
            side.move()
            frames.append(frame(side, entities))
        ours, espers, tcods = in_turn(*frames, rounds=rounds, repeat=3)
        assert sides[0].state() == sides[1].state() == sides[2].state()
    yield Result(work, "esper", ours, espers, goal, target)
    yield Result(work, "tcod-ecs", ours, tcods, "faster", 1 if target else None)


def turnover(kinds):
    """Return a frame that replaces 1% of the entities with ones of these kinds, then moves."""

    def frame(side, entities):
        chance = random.Random(1)

        def run():
            places = chance.sample(range(len(entities)), len(entities) // 100)
            for place in places:
                side.despawn(entities[place])
            for place, kind in zip(places, chance.choices(kinds, k=len(places)), strict=True):
                entities[place] = side.spawn(kind)
            side.move()

        return run

    return frame


def bench_move(scale):
    kinds = [Velocity] * (SIZE * scale)
    yield from compare("Move over slots dataclasses", "time", 1.1, kinds, lambda s, _: s.move)


def bench_turnover(scale):
    work = "The same, 1% of entities replaced each frame"
    yield from compare(work, "faster", 4, [Velocity] * (SIZE * scale), turnover([Velocity]))


def bench_trading(scale):
    kinds = [Velocity, Scenery]
    work = "The same, two kinds of entity trading slots"
    yield from compare(work, "faster", 3, kinds * (SIZE * scale // 2), turnover(kinds))


def bench_add_remove(scale):
    def frame(component):
        return lambda side, entities: lambda: side.add_then_remove(entities, component)

    kinds = [Velocity] * (SIZE * scale)
    yield from compare("Add, then remove, a component", "time", 1.5, kinds, frame(Burning()), 7)
    kinds = [Scenery] * (SIZE * scale)
    work = "The same, with a component that the query asks for"
    yield from compare(work, "time", None, kinds, frame(Velocity()), 7)


def bench_spawn_despawn(scale):
    def frame(side, entities):
        return lambda: side.spawn_then_despawn(len(entities))

    yield from compare("Spawn, then despawn", "time", 1.7, [Velocity] * (SIZE * scale), frame, 7)


@packed
class PackedPosition:
    x: float = 0.0
    y: float = 0.0


@packed
class PackedVelocity:
    x: float = 1.0
    y: float = 2.0


def handles_against_dataclasses(scale):
    world, plain = World(), Covey()
    world.spawn_many(SIZE * scale, PackedPosition(), PackedVelocity())
    for _ in range(SIZE * scale):
        plain.spawn(Velocity)

    def move():
        for pos, vel in world.query(PackedPosition, PackedVelocity):
            pos.x += vel.x * DT
            pos.y += vel.y * DT

    # Long enough for the best round to be one after the switch to machine code.
    times = in_turn(move, plain.move, rounds=80)
    assert sorted(pos.x for pos in world.query(PackedPosition)) == plain.state()
    return times


def bench_handles(scale):
    times = handles_against_dataclasses(scale)
    yield Result("Move over packed handles", "slots dataclasses", *times, "time", 3)


def bench_handles_as_python(scale):
    os.environ["COVEY_COMPILE"] = "0"
    work = "The same before the switch to machine code, or with COVEY_COMPILE=0"
    yield Result(work, "slots dataclasses", *handles_against_dataclasses(scale), "time")


def bench_packed_values(scale):
    def maker(cls):
        return lambda: [cls(1.0, 2.0) for _ in range(SIZE * scale)]

    times = in_turn(maker(PackedPosition), maker(Position))
    yield Result("Making a packed value", "a slots dataclass", *times, "time")


@dataclass
class Ageing(Behaviour):
    age: float = 0.0

    def on_update(self, dt):
        self.age += dt


def bench_behaviours(scale):
    world = World()
    for _ in range(SIZE * scale):
        world.spawn(Ageing())
    listed = [Ageing() for _ in range(SIZE * scale)]

    def loop():
        for each in listed:
            each.on_update(DT)

    ours, theirs = in_turn(world.step, loop, rounds=30)
    assert list(world.query(Ageing)) == listed
    yield Result("Updating behaviours", "a list loop over the method", ours, theirs, "time", 1.5)
