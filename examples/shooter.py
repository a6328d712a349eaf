"""Flak: a shooter whose ships carry turrets as children, with pause, quicksave and replay.

    covey run examples/shooter.py --record flak.rec
    covey run examples/shooter.py --replay flak.rec

The arrow keys fly and Space fires; the turrets aim themselves. P pauses, F5 saves and F9 loads.
Ships are few, so they are ordinary objects. Sparks come in crowds, so `Life` is packed, `age` is
compiled, and they are drawn from arrays.
"""

import math
import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
import pygame

from covey import (
    Behaviour,
    Commands,
    Dt,
    Dying,
    EntityId,
    FormatError,
    Query,
    Res,
    World,
    columns,
    compiled,
    kit,
    load,
    on,
    packed,
    save,
    where,
)
from covey.app import KeyDown, KeyUp, Quit, Window

WIDTH, HEIGHT = 960, 640
QUICKSAVE = "flak.save"
BINDINGS = {
    **{way: [way, f"pad dpad {way}"] for way in ("left", "right", "up", "down")},
    "fire": ["space", "pad a"],
    "pause": "p",
    "save": "f5",
    "load": "f9",
    "quit": "escape",
}
HELP = "Arrows fly    Space fires    P pauses    F5 saves    F9 loads"
SPEED, SPARKS, STARS, PLAYER_HULL = 340, 400, 160, 12
STARLIGHT = np.random.default_rng(1).random((STARS, 3))  # Across, down, and how near.


@dataclass(frozen=True)
class Side:
    """Each side is on one collision layer, and its shots on the next."""

    name: str
    layer: int
    foe: int
    colour: str
    reload: float
    shot_speed: float


OURS = Side("ours", 1, 4, "#5ee6ff", 0.14, 720)
THEIRS = Side("theirs", 4, 1, "#ff5d7a", 1.3, 210)


class Player: ...


class Raider: ...


@dataclass
class Game:
    score: int = 0
    notice: str = HELP
    notice_until: float = 4.0


@dataclass
class Turret:
    side: Side
    wait: float = 0.0


@packed
class Life:
    seconds: float
    drag: float = 0.0


@packed
class Spark: ...


@dataclass
class Hull(Behaviour):
    points: int
    worth: int = 0

    @on(kit.CollisionBegan)
    def take_hit(self, hit: kit.CollisionBegan) -> None:
        world, pos = self.entity.world, self.entity[kit.Position]
        hit.other.die()
        self.points -= 1
        burst(world, hit.x, hit.y, SPARKS // 25)
        if self.points == 0:
            world.resources[Game].score += self.worth
            burst(world, pos.x, pos.y, SPARKS)
            self.entity.die()  # Its turrets die with it.


def burst(world: World, x: float, y: float, count: int) -> None:
    rng = np.random.default_rng(world.random.getrandbits(64))
    vx, vy = rng.normal(0, 40 + count / 3, (2, count))
    life = columns(Life, seconds=rng.uniform(0.3, 1.6, count), drag=2.5)
    flight = columns(kit.Velocity, x=vx, y=vy)
    world.spawn_many(count, Spark(), life, kit.Position(x, y), flight, kit.Moved())


def launch(world: World, side: Side, size: float, guns: list[float], *parts: object) -> None:
    ship = world.spawn(
        *parts,
        kit.Scale(size, size),
        kit.Collider(radius=20 * size, layer=side.layer, mask=side.foe * 2, sensor=True),
        kit.Sprite(side.name, layer=1, death=kit.Death(0.5, "blast", grow=2.2)),
    )
    for x in guns:
        look = kit.Sprite("turret", tint=side.colour, layer=2, death=kit.Death(0.3))
        turret = Turret(side, world.random.uniform(0, side.reload))
        world.spawn(turret, look, kit.Position(), kit.Rotation(), kit.Offset(x, 0), parent=ship)


def send_raiders(world: World) -> None:
    if world.time.tick % max(30, 70 - world.resources[Game].score // 400) == 0:
        size, guns = (1.6, [-22, 0, 22]) if world.random.random() < 0.25 else (1.0, [0])
        x = world.random.uniform(60, WIDTH - 60)
        flight = kit.Position(x, -40), kit.Velocity((WIDTH / 2 - x) / 12, 95 / size), Life(14.0)
        launch(world, THEIRS, size, guns, Raider(), Hull(6 * len(guns), 100 * len(guns)), *flight)


def send_player(world: World) -> None:
    if not len(world.query(Player)):
        world.resources[Game].score = 0
        place = kit.Position(WIDTH / 2, HEIGHT - 90), kit.Velocity()
        launch(world, OURS, 1.0, [-20, 20], Player(), Hull(PLAYER_HULL), *place)


@where(having=[Player], without=[Dying])
def fly(pos: kit.Position, vel: kit.Velocity, actions: Res[kit.Actions]) -> None:
    vel.x = SPEED * actions.axis("left", "right")
    vel.y = SPEED * actions.axis("up", "down")
    pos.x, pos.y = min(max(pos.x, 30), WIDTH - 30), min(max(pos.y, 30), HEIGHT - 30)


@where(without=[Dying])
def shoot(turret: Turret, pos: kit.Position, offset: kit.Offset, world: World, dt: Dt) -> None:
    side = turret.side
    foes = world.query(kit.Position).having(Raider if side == OURS else Player).without(Dying)
    seen = [(foe.x - pos.x, foe.y - pos.y) for foe in foes if 0 < foe.y < HEIGHT]
    dx, dy = min(seen, key=lambda way: math.hypot(*way), default=(0, -1))
    offset.angle = math.atan2(dy, dx)
    turret.wait -= dt
    eager = world.resources[kit.Actions].held("fire") if side == OURS else seen and pos.y < HEIGHT
    if eager and turret.wait <= 0:
        turret.wait = side.reload
        cos, sin = math.cos(offset.angle), math.sin(offset.angle)
        world.spawn(
            kit.Position(pos.x + 16 * cos, pos.y + 16 * sin),
            kit.Velocity(side.shot_speed * cos, side.shot_speed * sin),
            kit.Rotation(offset.angle),
            kit.Collider(radius=4, layer=side.layer * 2, mask=side.foe, sensor=True),
            kit.Sprite("shot", tint=side.colour),
            Life(560 / side.shot_speed),
        )


@compiled
def age(id: EntityId, life: Life, vel: kit.Velocity, commands: Commands, dt: Dt) -> None:
    vel.x -= vel.x * life.drag * dt
    vel.y -= vel.y * life.drag * dt
    life.seconds -= dt
    if life.seconds <= 0:
        commands.despawn(id)


def obey(world: World, action: str) -> None:
    """Input is handled between steps, where a save or a load is allowed."""
    if action == "pause":
        world.time.scale = 0 if world.time.scale else 1
    elif action == "quit":
        world.emit(Quit())
    elif action in ("save", "load"):
        try:
            if action == "save":
                save(world, QUICKSAVE)
            else:  # With no test that the file exists: a replay brings its own copy.
                load(world, QUICKSAVE, types=[sys.modules[__name__]])
            notice = "Saved" if action == "save" else "Loaded"
        except (OSError, FormatError):
            notice = f"Could not {action} {QUICKSAVE}"
        game = world.resources[Game]
        game.notice, game.notice_until = notice, world.time.elapsed + 1.5


def show_status(world: World, game: Res[Game]) -> None:
    hull = world.query(Hull).having(Player).first()
    notice = game.notice if world.time.elapsed < game.notice_until else ""
    world.find("score")[kit.Text].text = f"{game.score:06}"
    world.find("hull")[kit.Shape].width = 15 * hull.points if hull else 0
    world.find("notice")[kit.Text].text = notice
    world.find("paused")[kit.Text].visible = not world.time.scale


def draw_stars(world: World, canvas: Res[pygame.Surface]) -> None:
    for across, down, near in STARLIGHT.tolist():
        y = (down * HEIGHT + world.time.elapsed * (10 + 150 * near**3)) % HEIGHT
        grey = 50 + 130 * near**2
        canvas.fill((grey, grey, grey + 40), (across * WIDTH, y, 1 + (near > 0.7), 1 + 5 * near**3))


def draw_sparks(sparks: Query[Spark, Life, kit.Position], canvas: Res[pygame.Surface]) -> None:
    with sparks.arrays() as (_, life, pos):
        heats = np.clip(life["seconds"] * 12, 0, 15).astype(int).tolist()
        corners = np.column_stack([pos["x"] - 5, pos["y"] - 5]).tolist()
    canvas.fblits(zip(map(ember, heats), corners, strict=True), pygame.BLEND_RGB_ADD)


@cache
def ember(heat: int) -> pygame.Surface:
    x, y = np.ogrid[-5:6, -5:6]
    glow = np.exp(-(x * x + y * y) / (1.5 + heat / 4))[..., None]
    return pygame.surfarray.make_surface(glow * (60 + 13 * heat, 10 + 10 * heat, heat**2 / 2.5))


def painted(size: tuple[int, int], *shapes: tuple) -> pygame.Surface:
    """Draw circles (x, y, radius) and mirrored polygons four times too large, for smooth edges."""
    image = pygame.Surface((size[0] * 4, size[1] * 4), pygame.SRCALPHA)
    centre = pygame.Vector2(size) * 2
    for colour, *points in shapes:
        if isinstance(points[0], tuple):
            outline = points + [(-x, y) for x, y in reversed(points)]
            pygame.draw.polygon(
                image, colour, [centre + 4 * pygame.Vector2(x, y) for x, y in outline]
            )
        else:
            x, y, radius = points
            pygame.draw.circle(image, colour, centre + 4 * pygame.Vector2(x, y), 4 * radius)
    return pygame.transform.smoothscale(image, size)


def add_art(assets: kit.Assets) -> None:
    wings = "#2f6f9f", (0, -14), (12, -4), (30, -9), (32, 16), (12, 12), (0, 18)
    body = "#d8ecff", (0, -32), (7, -14), (9, 16), (5, 22), (0, 22)
    flames = [("#ffc45e", (4, 22), (0, tip)) for tip in (31, 38, 34)]
    cockpit = "#12304f", (0, -18), (3.5, -8), (0, -3)
    assets.add("ours", [painted((68, 80), flame, wings, body, cockpit) for flame in flames], fps=20)
    claws = "#8f2f55", (0, -14), (16, -20), (31, -6), (27, 24), (19, 6), (0, 10)
    shell = "#46203f", (0, -22), (11, -10), (10, 12), (0, 26)
    assets.add("theirs", painted((68, 60), claws, shell, ("#ffd27a", 0, 15, 2.5)))
    barrel = [("white", x, 0, 2.4) for x in range(16)]
    assets.add("turret", painted((38, 18), ("#303040", 0, 0, 8), *barrel, ("#c0c0c0", 0, 0, 5.5)))
    trail = [((255, 255, 255, 150 + 11 * x), x, 0, 2.4 + x / 6) for x in range(-9, 9)]
    assets.add("shot", painted((26, 10), *trail))
    fire = [("#ff7a30", 0, 0, 34), ("#ffc45e", 0, 0, 30), ("white", 0, 0, 24)]
    assets.add(
        "blast", [painted((70, 70), *fire, ((0, 0, 0, 0), 0, 0, r)) for r in range(0, 33, 3)]
    )


def setup(world: World) -> None:
    world.resources.add(Window("Flak", (WIDTH, HEIGHT), "#0a0d1f"), transient=True)
    world.resources.add(Game())
    kit.add_input(world, BINDINGS)
    world.on(kit.Pressed, lambda press: obey(world, press.action))
    for system in (send_player, send_raiders, fly, shoot, age):
        world.add_system(system, "fixed")
    kit.add_motion(world)
    kit.add_collision(world)
    world.add_system(show_status)
    world.add_system(draw_stars, "render")
    world.add_system(draw_sparks, "render")
    add_art(kit.add_drawing(world))

    for name, x, y, look in [
        ("score", 20, 16, kit.Text("", 40, anchor=(0, 0))),
        ("hull", WIDTH - 20, 22, kit.Shape(0, 10, OURS.colour, corner=5, anchor=(1, 0))),
        ("notice", WIDTH / 2, HEIGHT - 24, kit.Text("", 24, "#9fb2d8")),
        ("paused", WIDTH / 2, HEIGHT / 2, kit.Text("Paused", 84, visible=False)),
    ]:
        look.layer = 9
        world.spawn(kit.Position(x, y), look, name=name)


def script(world: World) -> list[object]:
    """Play a headless run: weave from side to side, firing."""
    turns = {
        0: [KeyDown("space"), KeyUp("right"), KeyDown("left")],
        50: [KeyUp("left"), KeyDown("right")],
    }
    return turns.get(world.time.tick % 100, [])


def report(world: World) -> dict[str, int]:
    return {"score": world.resources[Game].score, "sparks": len(world.query(Spark))}


if __name__ == "__main__":
    from covey.cli import main

    sys.exit(main(["run", __file__, *sys.argv[1:]]))
