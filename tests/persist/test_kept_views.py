"""A restore keeps a small world's indexes, which must then be what new ones would be."""

import random
from dataclasses import dataclass

import numpy as np
import pygame

from covey import (
    Behaviour,
    Entity,
    EntityId,
    World,
    columns,
    kit,
    load,
    optional,
    packed,
    restore,
    save,
    snapshot,
)
from tests.internals import internals


@packed
class Heat:
    value: float = 0.0


@dataclass
class Label:
    value: float = 0.0


@dataclass
class Counting(Behaviour):
    value: float = 0.0

    def on_update(self, dt):
        self.value += self.entity.world.random.random()


def seen_in(world):
    world.step()
    with world.query(EntityId, Heat).without(Label).arrays() as (ids, heats):
        found = [ids.tolist(), heats.tolist()]
    found.append([(e.id, heat.value) for e, heat in world.query(Entity, Heat)])
    found.append([repr(row) for row in world.query(EntityId, Label, optional(Counting))])
    return [*found, len(world.query(Entity).any_of(Heat, Counting))]


def stir(world, rng, makers):
    for _ in range(rng.randrange(6)):
        entity = rng.choice(
            [world.spawn(kit.Position(rng.randrange(40), 20)), *world.query(Entity)]
        )
        made = rng.choice(makers)()
        if type(made) not in entity or rng.random() < 0.3:
            entity.add(made)
        else:
            rng.choice([entity.remove, entity.disable, entity.enable])(type(made))
        if rng.random() < 0.3:
            rng.choice(list(world.query(Entity))).despawn()


def test_queries_and_behaviours_go_on_as_in_a_new_world():
    rng, world, snaps = random.Random(1), World(), []
    makers = [lambda cls=cls: cls(rng.random()) for cls in (Heat, Label, Counting)]
    for _ in range(150):
        stir(world, rng, makers)
        snaps.append(snapshot(world))
        stir(world, rng, makers)
        fresh, snap = World(), rng.choice(snaps[-5:])
        edges = internals(world).store.forgettings
        for each in (world, fresh):
            restore(each, snap)
        assert internals(world).store.forgettings == edges
        assert seen_in(world) == seen_in(fresh)


def test_the_frame_is_the_one_that_a_new_world_draws():
    def drawing():
        world = World()
        kit.add_drawing(world)
        return world

    def frame(world):
        canvas = pygame.Surface((40, 40))
        world.render(canvas)
        return pygame.image.tobytes(canvas, "RGB")

    def edit():
        for shape in world.query(kit.Shape):
            if rng.random() < 0.2:
                shape.colour = rng.choice(["red", "blue"])

    rng, world, snaps = random.Random(2), drawing(), []
    makers = [lambda: kit.Shape(rng.choice([4, 9])), lambda: kit.Text(rng.choice([1, 1.0]), 14)]
    for _ in range(80):
        for change in rng.choices(
            [edit, lambda: stir(world, rng, makers), lambda: frame(world)], k=4
        ):
            change()
            snaps.append(snapshot(world))
        fresh, snap = drawing(), rng.choice(snaps[-6:])
        for each in (world, fresh):
            restore(each, snap)
        if rng.random() < 0.5:
            edit()
            stir(world, rng, makers)
            restore(fresh, snapshot(world))
        assert frame(world) == frame(fresh)


def test_a_load_into_the_memory_in_hand_leaves_nothing_of_what_was_there(path):
    def filled(skipped, count):
        world = World()
        world.spawn_many(skipped)
        world.spawn_many(count, columns(Heat, value=np.arange(count) + skipped))
        return world

    for skipped, count in [(0, 300), (70, 250), (200, 330), (5, 20)]:
        saved, world = filled(skipped, count), filled(9, 310)
        seen_in(world)
        save(saved, path)
        load(world, path, types=[Heat])
        for each in (saved, world):
            each.spawn_many(100, Heat(-1))
        assert seen_in(world) == seen_in(saved)
