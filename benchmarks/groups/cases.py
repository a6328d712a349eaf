"""Five cases that ECS libraries are commonly compared on, with Covey packed and Covey plain.

A case is written once, over the few verbs of a side. The loops are inside the verbs, so that no
side pays for a call for each entity that its own users would not.
"""

import string
from dataclasses import dataclass

import esper
import tcod.ecs

from benchmarks.measure import Result, in_turn
from benchmarks.peers import esper_world
from covey import Commands, Entity, EntityId, World, compiled, packed, where

NAMES = [*string.ascii_uppercase, "Data"]


def classes(decorate):
    body = {"__annotations__": {"value": float}, "value": 1.0}
    return {name: decorate(type(name, (), dict(body))) for name in NAMES}


PLAIN, PACKED = classes(dataclass(slots=True)), classes(packed)


class Side:
    """`frame` collects what one frame does; `run` does it."""

    kinds = PLAIN

    def __init__(self):
        self.frame = []

    def values(self, names):
        return [self.kinds[name](1.0 + NAMES.index(name)) for name in names]

    def run(self):
        for action in self.frame:
            action()


class CoveyPlain(Side):
    def __init__(self):
        super().__init__()
        self.world = World()

    def populate(self, count, names):
        self.world.spawn_many(count, *self.values(names))

    def double(self, A):
        def action():
            for a in self.world.query(A):
                a.value *= 2.0

        self.frame.append(action)

    def swap(self, A, B):
        def action():
            for a, b in self.world.query(A, B):
                a.value, b.value = b.value, a.value

        self.frame.append(action)

    def spawn_then_despawn(self, A, B):
        def action():
            for a in self.world.query(A):
                self.world.spawn(B(a.value))
            for entity, _ in self.world.query(Entity, B):
                entity.despawn()

        self.frame.append(action)

    def add_then_remove(self, A, B):
        def action():
            for entity, _ in self.world.query(Entity, A):
                entity.add(B())
            for entity, _ in self.world.query(Entity, B):
                entity.remove(B)

        self.frame.append(action)

    def state(self, cls):
        return sorted(each.value for each in self.world.query(cls))


class CoveyPacked(CoveyPlain):
    kinds = PACKED

    def run(self):
        self.world.step()

    def double(self, A):
        @compiled
        def double(a: A):
            a.value *= 2.0

        self.world.add_system(double)

    def swap(self, A, B):
        @compiled
        def swap(a: A, b: B):
            a.value, b.value = b.value, a.value

        self.world.add_system(swap)

    def spawn_then_despawn(self, A, B):
        @compiled
        def spawn(a: A, commands: Commands):
            commands.spawn(B(a.value))

        @compiled
        @where(having=[B])
        def despawn(id: EntityId, commands: Commands):
            commands.despawn(id)

        self.world.add_system(spawn)
        self.world.add_system(despawn)

    def add_then_remove(self, A, B):
        @compiled
        @where(having=[A])
        def add(id: EntityId, commands: Commands):
            commands.add(id, B())

        @compiled
        @where(having=[B])
        def remove(id: EntityId, commands: Commands):
            commands.remove(id, B)

        self.world.add_system(add)
        self.world.add_system(remove)


class Esper(Side):
    def populate(self, count, names):
        for _ in range(count):
            esper.create_entity(*self.values(names))

    def double(self, A):
        def action():
            for _, a in esper.get_component(A):
                a.value *= 2.0

        self.frame.append(action)

    def swap(self, A, B):
        def action():
            for _, (a, b) in esper.get_components(A, B):
                a.value, b.value = b.value, a.value

        self.frame.append(action)

    def spawn_then_despawn(self, A, B):
        def action():
            for _, a in esper.get_component(A):
                esper.create_entity(B(a.value))
            for entity, _ in esper.get_component(B):
                esper.delete_entity(entity, immediate=True)

        self.frame.append(action)

    def add_then_remove(self, A, B):
        def action():
            for entity, _ in esper.get_component(A):
                esper.add_component(entity, B())
            for entity, _ in esper.get_component(B):
                esper.remove_component(entity, B)

        self.frame.append(action)

    def state(self, cls):
        return sorted(each.value for _, each in esper.get_component(cls))


class Tcod(Side):
    def __init__(self):
        super().__init__()
        self.registry = tcod.ecs.Registry()

    def populate(self, count, names):
        for _ in range(count):
            self.registry.new_entity({type(value): value for value in self.values(names)})

    def double(self, A):
        def action():
            for (a,) in self.registry.Q[A,]:
                a.value *= 2.0

        self.frame.append(action)

    def swap(self, A, B):
        def action():
            for a, b in self.registry.Q[A, B]:
                a.value, b.value = b.value, a.value

        self.frame.append(action)

    def spawn_then_despawn(self, A, B):
        def action():
            for (a,) in self.registry.Q[A,]:
                self.registry.new_entity({B: B(a.value)})
            for entity in self.registry.Q.all_of(components=[B]):
                entity.clear()

        self.frame.append(action)

    def add_then_remove(self, A, B):
        def action():
            for entity in self.registry.Q.all_of(components=[A]):
                entity.components[B] = B()
            for entity in self.registry.Q.all_of(components=[B]):
                del entity.components[B]

        self.frame.append(action)

    def state(self, cls):
        return sorted(each.value for (each,) in self.registry.Q[cls,])


def compare(work, build):
    with esper_world():
        sides = [CoveyPacked(), CoveyPlain(), Esper(), Tcod()]
        for side in sides:
            build(side, side.kinds)
        *ours, espers, tcods = in_turn(*(side.run for side in sides), rounds=15, repeat=5)
        states = [[side.state(cls) for cls in side.kinds.values()] for side in sides]
        assert states[0] == states[1] == states[2] == states[3]
    for style, seconds in zip(("packed", "plain"), ours, strict=True):
        yield Result(f"{work}, {style}", "esper", seconds, espers, "faster")
        yield Result(f"{work}, {style}", "tcod-ecs", seconds, tcods, "faster")


def bench_five_queries(scale):
    def build(side, kinds):
        side.populate(1000 * scale, "ABCDE")
        for name in "ABCDE":
            side.double(kinds[name])

    yield from compare("Five queries, each doubling one of five components", build)


def bench_three_swaps(scale):
    def build(side, kinds):
        for names in ("AB", "ABC", "ABCD", "ABCE"):
            side.populate(1000 * scale, names)
        for first, second in ("AB", "CD", "CE"):
            side.swap(kinds[first], kinds[second])

    yield from compare("Three swaps over AB, ABC, ABCD and ABCE", build)


def bench_fragmented(scale):
    def build(side, kinds):
        for name in string.ascii_uppercase:
            side.populate(100 * scale, [name, "Data"])
        side.double(kinds["Data"])

    yield from compare("One component shared by 26 kinds", build)


def bench_spawn_despawn(scale):
    def build(side, kinds):
        side.populate(1000 * scale, "A")
        side.spawn_then_despawn(kinds["A"], kinds["B"])

    yield from compare("Spawning and despawning", build)


def bench_add_remove(scale):
    def build(side, kinds):
        side.populate(1000 * scale, "A")
        side.add_then_remove(kinds["A"], kinds["B"])

    yield from compare("Adding and removing a component", build)
