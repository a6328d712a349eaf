"""A frame of seven systems over eight kinds spawned in turn, beside dense C and EnTT."""

import ctypes
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.groups.compiled import DT, Position, Velocity, entt_headers, library, move, pointer
from benchmarks.measure import Result, in_turn
from covey import Commands, Entity, Res, World, compiled, packed

SIDE = 256


@packed
class Mind:
    ticks: int


@packed
class Health:
    points: int = 50
    most: int = 50


@packed
class Damage:
    attack: int
    defence: int = 1


@packed
class Sprite:
    picture: int = 4


class Screen(NamedTuple):
    pixels: np.ndarray


class Starts(NamedTuple):
    points: np.ndarray


@packed
class Maker:
    pass


@compiled
def populate(maker: Maker, starts: Res[Starts], commands: Commands) -> None:
    """The bits of a kind's number say whether it moves, thinks and fights."""
    for i in range(len(starts.points)):
        at, sprite = Position(starts.points[i, 0], starts.points[i, 1]), Sprite()
        speed, mind, health, damage = Velocity(1.0, 2.0), Mind(i % 7), Health(), Damage(i % 5)
        match i % 8:
            case 0:
                commands.spawn(at, sprite)
            case 1:
                commands.spawn(at, sprite, speed)
            case 2:
                commands.spawn(at, sprite, mind)
            case 3:
                commands.spawn(at, sprite, speed, mind)
            case 4:
                commands.spawn(at, sprite, health, damage)
            case 5:
                commands.spawn(at, sprite, speed, health, damage)
            case 6:
                commands.spawn(at, sprite, mind, health, damage)
            case _:
                commands.spawn(at, sprite, speed, mind, health, damage)


@compiled
def count(mind: Mind) -> None:
    mind.ticks += 1


@compiled
def steer(pos: Position, vel: Velocity, mind: Mind) -> None:
    if mind.ticks % 8 == 0:
        dx, dy = SIDE / 2 - pos.x, SIDE / 2 - pos.y
        far = math.sqrt(dx * dx + dy * dy)
        if far > 1.0:
            vel.x, vel.y = dx / far, dy / far


@compiled
def heal(health: Health) -> None:
    if health.points <= 0:
        health.points = health.most


@compiled
def hurt(health: Health, damage: Damage) -> None:
    health.points -= max(damage.attack - damage.defence, 0)


@compiled
def dress(sprite: Sprite, health: Health) -> None:
    sprite.picture = 2 if health.points * 2 < health.most else 1


@compiled
def draw(pos: Position, sprite: Sprite, screen: Res[Screen]) -> None:
    if 0 <= pos.x < SIDE and 0 <= pos.y < SIDE:
        screen.pixels[int(pos.y), int(pos.x)] |= sprite.picture


def world_of(starts):
    world = World()
    world.resources.add(Starts(starts))
    world.resources.add(Screen(np.zeros((SIDE, SIDE), np.uint8)))
    maker = world.spawn(Maker())
    world.add_system(populate)
    world.step()
    world.remove_system(populate)
    maker.despawn()
    for system in (move, count, steer, heal, hurt, dress, draw):
        world.add_system(system)
    return world


def bench_seven_systems(scale) -> Iterator[Result]:
    starts = np.random.default_rng(0).uniform(0, SIDE, (1_000_000 * scale, 2))

    def against(name, *flags):
        peer = library("c++", "seven.cpp", "-std=c++20", "-DNDEBUG", "-ffp-contract=off", *flags)
        peer.make(pointer(starts), ctypes.c_size_t(len(starts)))
        world, screen, ended = world_of(starts), np.zeros((SIDE, SIDE), np.uint8), starts.copy()
        args = ctypes.c_double(DT), pointer(screen)
        times = in_turn(lambda: world.step(DT), lambda: peer.step(*args), rounds=30)
        peer.read_out(pointer(ended))
        with world.query(Entity, Position).arrays() as (ids, pos):
            assert np.array_equal(np.column_stack([pos["x"], pos["y"]])[ids.argsort()], ended)
        assert np.array_equal(world.resources[Screen].pixels, screen)
        return Result(f"Seven systems over 8 kinds, {len(starts):,}", name, *times, "time")

    yield against("dense C")
    yield against("EnTT views", "-DENTT", f"-I{entt_headers()}")
