"""What is always there: the backdrop, the walls, the ledges and the two hoops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from covey import Behaviour, World
from covey.kit import Assets, Collider, Position, Sprite, Velocity

if TYPE_CHECKING:
    from pygame import Surface

SIZE = WIDTH, HEIGHT = 1280, 720
MIDDLE = WIDTH / 2
FLOOR = 612
RIM_HEIGHT, RIM_RADIUS = 330, 38
HOOPS = (150, WIDTH - 150)
THREE_POINTS = 400
"""How far from the hoop a shot is worth three."""
LEDGE_WIDTH, LEDGE_DEPTH = 170, 16
LEDGES = ((390, 470, 0), (WIDTH - 390, 470, 0), (MIDDLE, 335, 70))  # x, top, speed
LEDGE_TRAVEL = 130

# Collision layers. Each ledge has one of its own, so that the player can ignore it from below.
WALL, RIM, NET, BALL, PLAYER, STAR, BUTTON, FIRST_LEDGE = (1 << bit for bit in range(8))
# Drawing layers.
PROPS, PEOPLE, BALLS, NETS, SPARKS, WORDS, SHEET = range(7)

GOLD, FLAME, ICE, CHALK, DUSK = "#ffd460", "#ff8a3d", "#6fe3ff", "#f4f1ea", "#a9a6cf"


class Backdrop(Behaviour):
    """Behaviours render before any renderable, and this one first: it covers the canvas."""

    def on_render(self, canvas: Surface) -> None:
        canvas.blit(self.entity.world.resources[Assets].image("backdrop"), (0, 0))


@dataclass
class Ledge(Behaviour):
    """Can be stood on, and jumped through from below."""

    layer: int
    speed: float

    def on_start(self) -> None:
        shape = Collider(LEDGE_WIDTH, LEDGE_DEPTH, layer=self.layer, mask=PLAYER, events=False)
        self.entity.add(shape, Velocity(self.speed), Sprite("ledge", layer=PROPS))

    def on_update(self, dt: float) -> None:
        away = self.entity[Position].x - MIDDLE
        if self.speed and abs(away) > LEDGE_TRAVEL:
            self.entity[Velocity].x = -self.speed if away > 0 else self.speed

    @property
    def top(self) -> float:
        return self.entity[Position].y - LEDGE_DEPTH / 2


class Net(Sprite):
    """A class of its own, so that a hoop can have it as well as its board."""


@dataclass
class Hoop(Behaviour):
    """Its own collider is the sensor inside the net. Only the hoop that is `lit` counts."""

    facing: int
    lit: bool = False

    def on_start(self) -> None:
        hoop, flip = self.entity, self.facing < 0
        x, y = hoop[Position].x, hoop[Position].y
        hoop.add(
            Collider(20, 6, layer=NET, mask=BALL, sensor=True, events=False),
            Sprite("board", flip, offset=(0, RIM_HEIGHT - y), layer=PROPS),
            Net("net", flip, offset=(0, RIM_HEIGHT - y), layer=NETS),
        )
        board = Position(x - self.facing * (RIM_RADIUS + 10), RIM_HEIGHT - 45)
        hoop.world.spawn(board, Collider(10, 140, 5, layer=RIM, mask=BALL), parent=hoop)
        for side in (-1, 1):
            rim = Position(x + side * RIM_RADIUS, RIM_HEIGHT)
            hoop.world.spawn(rim, Collider(radius=3, layer=RIM, mask=BALL), parent=hoop)

    def on_render(self, canvas: Surface) -> None:
        if self.lit:
            glow = self.entity.world.resources[Assets].image("glow")
            canvas.blit(glow, glow.get_rect(center=(self.entity[Position].x, RIM_HEIGHT)))

    def light(self, lit: bool) -> None:
        self.lit = lit
        self.entity[Sprite].image = "board lit" if lit else "board"

    def swish(self) -> None:
        net = self.entity[Net]
        net.image = "net"  # A change of image starts an animation from its first frame.
        net.image = "net swish"


def build_arena(world: World) -> None:
    world.spawn(Backdrop())
    for x, y, width, height in (
        (MIDDLE, FLOOR + 100, 2 * WIDTH, 200),
        (-100, 0, 200, 6 * HEIGHT),
        (WIDTH + 100, 0, 200, 6 * HEIGHT),
    ):
        world.spawn(Position(x, y), Collider(width, height, layer=WALL, events=False))
    world.spawn(Position(MIDDLE, -100), Collider(2 * WIDTH, 200, layer=WALL, mask=BUTTON))
    for x, facing in zip(HOOPS, (1, -1), strict=True):
        world.spawn(Position(x, RIM_HEIGHT + 22), Hoop(facing))


def lit_hoop(world: World) -> Position | None:
    return next((pos for pos, hoop in world.query(Position, Hoop) if hoop.lit), None)


def cast_shadow(canvas: Surface, world: World, x: float, height: float) -> None:
    """Draw the shadow of something this high above the floor: the higher, the smaller."""
    shadow = world.resources[Assets].image("shadow", min(max(int(height / 40), 0), 7))
    canvas.blit(shadow, shadow.get_rect(center=(x, FLOOR + 2)))
