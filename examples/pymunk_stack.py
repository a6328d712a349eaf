"""Joints and stacking, from Pymunk: a wrecking ball swings into a tower of boxes.

    pip install pymunk
    covey run examples/pymunk_stack.py

Components hold all the state. Pymunk's space is a transient copy of them, which query hooks keep
true: spawning, despawning, switching and `die()` need no code of their own, and after a load the
hooks build the space anew. Click to drop a box; Space cuts the rope.
"""

import math
from dataclasses import dataclass, field

import pymunk

from covey import Dt, Dying, Entity, Res, World
from covey.app import KeyDown, MouseDown, Window
from covey.kit import Position, Rotation, Shape, Text, Velocity, add_drawing

BOX = 40
FLOOR = 680


@dataclass
class Rigid:
    """A box, or with no `height` a ball. A mass of 0 fixes it in place."""

    width: float
    height: float = 0.0
    mass: float = 1.0


@dataclass
class Rope:
    """Holds its entity within `length` of a point."""

    x: float
    y: float
    length: float


@dataclass
class Physics:
    space: pymunk.Space = field(default_factory=pymunk.Space)
    bodies: dict[Entity, pymunk.Body] = field(default_factory=dict)
    ropes: dict[Entity, pymunk.Constraint] = field(default_factory=dict)


def add_pymunk(world: World) -> None:
    physics = world.resources.add(Physics(), transient=True)
    physics.space.gravity = (0, 900)
    physics.space.iterations = 30

    def add_body(
        entity: Entity, rigid: Rigid, pos: Position, turn: Rotation, vel: Velocity
    ) -> None:
        body = pymunk.Body(body_type=pymunk.Body.DYNAMIC if rigid.mass else pymunk.Body.STATIC)
        shape: pymunk.Shape
        if rigid.height:
            shape = pymunk.Poly.create_box(body, (rigid.width, rigid.height))
        else:
            shape = pymunk.Circle(body, rigid.width / 2)
        shape.mass, shape.friction = rigid.mass, 0.7
        body.position, body.angle = (pos.x, pos.y), turn.angle
        body.velocity, body.angular_velocity = (vel.x, vel.y), vel.spin
        physics.space.add(body, shape)
        physics.bodies[entity] = body
        if entity in ropes:
            add_rope(entity, entity[Rope])

    def remove_body(entity: Entity, *_: object) -> None:
        remove_rope(entity)
        body = physics.bodies.pop(entity)
        physics.space.remove(*body.shapes, body)

    def add_rope(entity: Entity, rope: Rope) -> None:
        if entity in physics.bodies and entity not in physics.ropes:
            ends = physics.space.static_body, physics.bodies[entity], (rope.x, rope.y), (0, 0)
            physics.ropes[entity] = pymunk.SlideJoint(*ends, 0, rope.length)
            physics.space.add(physics.ropes[entity])

    def remove_rope(entity: Entity, *_: object) -> None:
        if entity in physics.ropes:
            physics.space.remove(physics.ropes.pop(entity))

    def forget_all() -> None:
        for entity in list(physics.bodies):
            remove_body(entity)

    ropes = world.query(Entity, Rope)
    bodies = world.query(Entity, Rigid, Position, Rotation, Velocity).without(Dying)
    bodies.on_enter(add_body, reset=forget_all)
    bodies.on_exit(remove_body)
    ropes.on_enter(add_rope)
    ropes.on_exit(remove_rope)
    world.add_system(simulate, "fixed")


def simulate(physics: Res[Physics], dt: Dt) -> None:
    for _ in range(3):
        physics.space.step(dt / 3)
    for entity, body in physics.bodies.items():
        pos, vel = entity[Position], entity[Velocity]
        pos.x, pos.y = body.position
        vel.x, vel.y = body.velocity
        entity[Rotation].angle, vel.spin = body.angle, body.angular_velocity


def block(world: World, x: float, y: float, rigid: Rigid, colour: str) -> Entity:
    kind = "box" if rigid.height else "circle"
    look = Shape(rigid.width, rigid.height or None, colour, kind, corner=3)
    return world.spawn(rigid, Position(x, y), Rotation(), Velocity(), look)


def draw_rope(rope: Rope, pos: Position, entity: Entity) -> None:
    line = entity.children[0]
    line.add(Position(rope.x, rope.y), Rotation(math.atan2(pos.y - rope.y, pos.x - rope.x)))
    line[Shape].width = math.hypot(pos.x - rope.x, pos.y - rope.y)


def drop_the_lost(entity: Entity, rigid: Rigid, pos: Position) -> None:
    if pos.y > 2 * FLOOR:
        entity.despawn()


def setup(world: World, storeys: int = 8, wrecker: bool = True) -> None:
    def cut(key: KeyDown) -> None:
        for entity in world.query(Entity).having(Rope) if key.name == "space" else ():
            entity.remove(Rope)
            entity.children[0].despawn()

    world.resources.add(Window("Covey with Pymunk"), transient=True)
    add_pymunk(world)  # In place of add_motion and add_collision.
    add_drawing(world)
    world.add_system(draw_rope)
    world.add_system(drop_the_lost)
    world.on(KeyDown, cut)
    world.on(MouseDown, lambda click: block(world, click.x, click.y, Rigid(BOX, BOX), "gold"))

    world.spawn(Position(640, 30), Text("Click to drop a box. Space cuts the rope."))
    block(world, 640, FLOOR + 20, Rigid(1280, 40, mass=0), "slategray")
    for storey in range(storeys):
        block(world, 760, FLOOR - BOX * (storey + 0.5), Rigid(BOX, BOX), "orange")
    if wrecker:
        ball = block(world, 160, 80, Rigid(70, mass=12), "steelblue")
        ball.add(Rope(640, 80, 480))
        world.spawn(Shape(1, 3, "gray", anchor=(0, 0.5), layer=-1), parent=ball)


def report(world: World) -> dict[str, int]:
    boxes = [pos for rigid, pos in world.query(Rigid, Position) if rigid.height and rigid.mass]
    return {
        "boxes": len(boxes),
        "storeys": round(max((FLOOR - p.y for p in boxes), default=0) / BOX + 0.5),
    }
