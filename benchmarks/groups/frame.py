"""A game's frame that keeps changing: 19 systems over 12 kinds, beside dense tables and EnTT.

In each frame 1% of the entities are replaced by a random kind, and 2% of those with health gain a
tag, which they lose eight frames later. Each entity rolls its own dice, so both sides come to the
same world whatever the order of their rows.
"""

import ctypes
import gc
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.groups.compiled import DT, Position, Velocity, entt_headers, library, pointer
from benchmarks.measure import Result
from covey import Commands, Dt, EntityId, Res, World, compiled, packed, where

SIDE = 1024.0
KINDS = 12


@packed
class Life:
    dice: int
    age: float = 0.0


@packed
class Goal:
    x: float = SIDE / 2
    y: float = SIDE / 2


@packed
class Weight:
    pull: float = 9.0


@packed
class Rotation:
    angle: float = 0.0


@packed
class Spin:
    speed: float = 2.0


@packed
class Animation:
    clock: float = 0.0
    frame: int = 0


@packed
class Health:
    dice: int
    points: float = 50.0
    left: int = 0


@packed
class Weapon:
    wait: float = 0.0
    shots: int = 0


@packed
class Fuel:
    litres: float = 5.0


@packed
class Shield:
    charge: float = 0.0


@packed
class Glow:
    alpha: float = 1.0


@packed
class Burning: ...


@packed
class Frozen: ...


@packed
class Crowd:
    count: int = 0


class Screen(NamedTuple):
    points: np.ndarray


def rolled(dice: int) -> int:
    return (dice * 1103515245 + 12345) & 0x7FFFFFFF


def spawn(commands: Commands, dice: int) -> None:
    kind, life, health = (dice >> 12) % KINDS, Life(dice), Health(dice ^ 0x5555)
    at, speed = Position(dice >> 21, dice >> 11 & 1023), Velocity(dice % 61 - 30, dice % 41 - 20)
    if kind == 0:
        commands.spawn(life, at)
    elif kind == 1:
        commands.spawn(life, at, Animation())
    elif kind == 2:
        commands.spawn(life, at, speed)
    elif kind == 3:
        commands.spawn(life, at, speed, Glow())
    elif kind == 4:
        commands.spawn(life, at, speed, Weight(), Glow())
    elif kind == 5:
        commands.spawn(life, at, speed, Rotation(), Spin())
    elif kind == 6:
        commands.spawn(life, at, speed, Goal(), Rotation(), Fuel())
    elif kind == 7:
        commands.spawn(life, at, health)
    elif kind == 8:
        commands.spawn(life, at, health, Rotation(), Spin(), Weapon())
    elif kind == 9:
        commands.spawn(life, at, speed, health, Goal(), Animation())
    elif kind == 10:
        commands.spawn(life, at, speed, health, Goal(), Animation(), Weapon())
    else:
        commands.spawn(life, at, speed, health, Weight(), Weapon(), Fuel(), Shield())


@compiled
def populate(crowd: Res[Crowd], commands: Commands) -> None:
    for number in range(crowd.count):
        spawn(commands, number * 2654435761 & 0x7FFFFFFF)


@compiled
def steer(pos: Position, vel: Velocity, goal: Goal, dt: Dt) -> None:
    dx, dy = goal.x - pos.x, goal.y - pos.y
    pull = 20.0 * dt / (math.sqrt(dx * dx + dy * dy) + 1.0)
    vel.x += dx * pull
    vel.y += dy * pull


@compiled
def fall(vel: Velocity, weight: Weight, dt: Dt) -> None:
    vel.y += weight.pull * dt


@compiled
def drag(vel: Velocity) -> None:
    vel.x *= 0.999
    vel.y *= 0.999


@compiled
@where(without=[Frozen])
def move(pos: Position, vel: Velocity, dt: Dt) -> None:
    pos.x += vel.x * dt
    pos.y += vel.y * dt


@compiled
def bounce(pos: Position, vel: Velocity) -> None:
    if pos.x < 0.0 or pos.x > SIDE:
        vel.x = -vel.x
    if pos.y < 0.0 or pos.y > SIDE:
        vel.y = -vel.y


@compiled
def spin(rotation: Rotation, spin: Spin, dt: Dt) -> None:
    rotation.angle += spin.speed * dt


@compiled
def wrap(rotation: Rotation) -> None:
    if rotation.angle > 3.0:
        rotation.angle -= 6.0


@compiled
def animate(animation: Animation, dt: Dt) -> None:
    animation.clock += dt
    if animation.clock >= 0.125:
        animation.clock = 0.0
        animation.frame = (animation.frame + 1) & 7


@compiled
def reload(weapon: Weapon, dt: Dt) -> None:
    weapon.wait -= dt
    if weapon.wait <= 0.0:
        weapon.wait = 0.5
        weapon.shots += 1


@compiled
def use_fuel(fuel: Fuel, dt: Dt) -> None:
    fuel.litres = max(fuel.litres - dt, 0.0)


@compiled
def recharge(shield: Shield, dt: Dt) -> None:
    shield.charge = min(shield.charge + dt, 1.0)


@compiled
def fade(glow: Glow) -> None:
    glow.alpha *= 0.99


@compiled
@where(without=[Burning, Frozen])
def afflict(id: EntityId, health: Health, commands: Commands) -> None:
    health.dice = rolled(health.dice)
    if (health.dice >> 8) % 50 == 0:
        health.left = 8
        if health.dice >> 30:
            commands.add(id, Burning())
        else:
            commands.add(id, Frozen())


@compiled
@where(having=[Burning])
def burn(id: EntityId, health: Health, commands: Commands) -> None:
    health.points -= 1.0
    health.left -= 1
    if health.left == 0:
        commands.remove(id, Burning)


@compiled
@where(having=[Frozen])
def thaw(id: EntityId, health: Health, commands: Commands) -> None:
    health.left -= 1
    if health.left == 0:
        commands.remove(id, Frozen)


@compiled
def heal(health: Health, dt: Dt) -> None:
    health.points = min(health.points + dt, 50.0)


@compiled
def age(life: Life, dt: Dt) -> None:
    life.age += dt


@compiled
def replace(id: EntityId, life: Life, commands: Commands) -> None:
    life.dice = rolled(life.dice)
    if (life.dice >> 8) % 100 == 0:
        commands.despawn(id)
        spawn(commands, rolled(life.dice))


@compiled
def draw(pos: Position, screen: Res[Screen], drawn: Res[Crowd]) -> None:
    at = drawn.count
    screen.points[at, 0], screen.points[at, 1] = pos.x, pos.y
    drawn.count = at + 1


SYSTEMS = (
    *(steer, fall, drag, move, bounce, spin, wrap, animate, reload, use_fuel, recharge, fade),
    *(afflict, burn, thaw, heal, age, replace, draw),
)


class Game:
    def __init__(self, count: int) -> None:
        self.world = world = World()
        self.drawn = world.resources.add(Crowd(count))
        self.screen = world.resources.add(Screen(np.ones((count, 2))))
        world.add_system(populate)
        world.step()
        world.remove_system(populate)
        for system in SYSTEMS:
            world.add_system(system)
        world.compile()

    def step(self) -> None:
        self.drawn.count = 0
        self.world.step(DT)


def played(count: int, frames: int, *source: str) -> np.ndarray:
    """Return the seconds of each frame, for Covey and for a peer in C++, which take turns."""
    peer = library("c++", *source, "-std=c++20", "-ffp-contract=off")
    peer.make(ctypes.c_int64(count))
    game, points, seconds = Game(count), np.ones((count, 2)), np.zeros((frames, 2))
    arguments = ctypes.c_double(DT), pointer(points)
    gc.collect()
    gc.freeze()
    for frame in seconds:
        for side, step in enumerate((game.step, lambda: peer.step(*arguments))):
            start = time.perf_counter()
            step()
            frame[side] = time.perf_counter() - start
    assert np.array_equal(
        *(np.sort(each.view(complex), 0) for each in (points, game.screen.points))
    )
    with game.world.query(Health).arrays() as health:
        peer.health.restype = ctypes.c_double
        assert health["points"].sum() == peer.health()
    return seconds.T


def rows(count: int, target: float) -> Iterator[Result]:
    ours, theirs = played(count, 1000, "frame.cpp")
    yield Result(
        f"The frame, {count:,}", "dense tables", ours.mean(), theirs.mean(), "time", target
    )
    yield Result("Its first frame", "its mean", ours[0], ours.mean(), "time", 2)
    yield Result("Its worst after that", "its mean", ours[1:].max(), ours.mean(), "time", 2)
    yield Result("The dense tables' worst", "their mean", theirs.max(), theirs.mean(), "time")


def bench_thousand(scale) -> Iterator[Result]:
    return rows(1000 * scale, 3)


def bench_hundred_thousand(scale) -> Iterator[Result]:
    return rows(100_000 * scale, 2.2)


def bench_million(scale) -> Iterator[Result]:
    return rows(1_000_000 * scale, 2.2)


def bench_entt(scale) -> Iterator[Result]:
    flags = ["-DNDEBUG", f"-I{entt_headers()}", *["-DENTT_ID_TYPE=std::uint64_t"] * (scale > 1)]
    for count, frames in (1000 * scale, 1000), (100_000 * scale, 1000), (1_000_000 * scale, 200):
        ours, theirs = played(count, frames, "frame_entt.cpp", *flags)
        yield Result(f"The frame, {count:,}", "EnTT's views", ours.mean(), theirs.mean(), "time")
        yield Result("Its worst frame", "EnTT's worst", ours.max(), theirs.max(), "time")
