"""Loading a level, the things in it, and getting from one level to the next."""

import math
from dataclasses import dataclass

from beetles import spawn_beetle
from hero import HEIGHT, Hero, spawn_hero
from rules import CANVAS, GRAVITY, HERO, PICKUP, ZOOM, Mode, Progress

from covey import Dt, Entity, World, kit
from covey.kit import Collider, MapObject, Position, Sprite, Velocity

LIFT_SPEED, LIFT_REST = 45, 0.8


class Coin: ...


class Flag: ...


@dataclass
class Lift:
    goal: tuple[float, float]
    other: tuple[float, float]
    rest: float = 0.0


def spawn_coin(world: World, at: MapObject) -> Entity:
    sensor = Collider(radius=5, layer=PICKUP, mask=HERO, sensor=True)
    look = Sprite("coin", death=kit.Death(0.2, grow=2))
    return world.spawn(Coin(), Position(at.x, at.y), sensor, look)


def spawn_flag(world: World, at: MapObject) -> Entity:
    sensor = Collider(8, 160, layer=PICKUP, mask=HERO, sensor=True)
    return world.spawn(Flag(), Position(at.x, at.y), sensor, Sprite("flag"))


def spawn_crate(world: World, at: MapObject) -> Entity:
    falling = Velocity(), kit.Gravity(0, GRAVITY), kit.Body(friction=1)
    return world.spawn(Position(at.x, at.y), *falling, Collider(16, 16), Sprite("crate"))


def spawn_lift(world: World, path: MapObject) -> Entity:
    start, end = path.points
    deck = Collider(48, 8), kit.OneWay(), Sprite("lift.png")
    return world.spawn(Lift(end, start), Position(*start), Velocity(), *deck)


SPAWN = {
    "hero": spawn_hero,
    "beetle": spawn_beetle,
    "coin": spawn_coin,
    "flag": spawn_flag,
    "crate": spawn_crate,
    "lift": spawn_lift,
}


def start_level(world: World) -> None:
    progress = world.resources[Progress]
    progress.coins = progress.banked
    for old in world.query(Entity).having(kit.TileMap):
        old.despawn()
    level = kit.load_map(world, progress.level, solid=["ground"], spawn=SPAWN)
    hero, middle = world.find("hero"), (CANVAS[0] / 2, CANVAS[1] / 2)
    world.resources.add(kit.Camera(hero[Position].x, hero[Position].y, ZOOM, middle, hero))
    world.resources.add(kit.CameraRig(level[kit.TileMap].bounds, smoothing=0.12))


def shuttle(lift: Lift, pos: Position, vel: Velocity, dt: Dt) -> None:
    dx, dy = lift.goal[0] - pos.x, lift.goal[1] - pos.y
    distance = math.sqrt(dx * dx + dy * dy)
    lift.rest -= dt
    if distance < 0.01:
        lift.goal, lift.other, lift.rest = lift.other, lift.goal, LIFT_REST
    rate = 0.0 if lift.rest > 0 else min(LIFT_SPEED / distance, 1 / dt)
    vel.x, vel.y = dx * rate, dy * rate


def on_collision(event: kit.CollisionBegan) -> None:
    world, other = event.entity.world, event.other
    if Hero not in event.entity:
        return
    if Coin in other:
        other.die()
        earn_coin(world)
    elif Flag in other:
        world.after_step(lambda: finish_level(world))
    elif kit.MapLayer in other and event.normal_y > 0:
        ground, pos = other[kit.MapLayer], event.entity[Position]
        overhead = ground.cell_at(pos.x, pos.y - HEIGHT)
        if emptied := ground.properties(overhead).get("becomes"):
            ground[overhead] = emptied
            earn_coin(world)
            world.spawn(Position(pos.x, pos.y - 30), Sprite("coin", death=kit.Death(0.4))).die()


def earn_coin(world: World) -> None:
    world.resources[Progress].coins += 1
    world.emit(kit.Play("coin.wav"))


def finish_level(world: World) -> None:
    progress = world.resources[Progress]
    progress.banked = progress.coins
    world.emit(kit.Play("flag.wav"))
    if following := world.query(kit.TileMap).single().properties["next"]:
        progress.level = following
        start_level(world)
    else:
        world.states.set(Mode.WON)


def on_animation_ended(event: kit.AnimationEnded) -> None:
    world = event.entity.world
    if event.image == "hurt":
        world.resources[Progress].lives -= 1
        if world.resources[Progress].lives:
            start_level(world)
        else:
            world.states.set(Mode.LOST)
