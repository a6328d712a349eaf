"""The player: the lantern's keeper, who walks, breaks walls, is bitten and grows stronger."""

from dataclasses import dataclass

from rules import CANVAS, FOE, FULL_HEALTH, HERO, KEEPER, SIDE, TILES, WALL, Mode, Player
from swarm import Beetle

from covey import Dt, Entity, EntityId, Events, Lookup, Res, World, compiled, kit, math, where
from covey.kit import Position, Sprite, Velocity

BITE, MOST_BITERS, HEALING = 7.0, 6, 1.0  # Health a second.
ARM, SHAKE, CALMING = 40.0, 7.0, 20.0

UPGRADES = {
    "Wider wick": ("Eight more arms of light", "arms", 8),
    "Hotter flame": ("Each shot burns more", "damage", 3),
    "Clear glass": ("Shots pass through\none more beetle", "pierce", 1),
    "Long shadows": ("Shots fly further", "reach", 70),
    "Lodestone": ("Gems come from further", "magnet", 70),
    "Light boots": ("Walk faster", "speed", 30),
}
"""Each one's description, the field of `Player` that it raises, and by how much."""


@dataclass
class Keeper:
    """The way that the keeper last walked."""

    x: float = 1.0
    y: float = 0.0


class Halo(Sprite): ...


def start_game(world: World) -> None:
    for old in world.query(Entity).any_of(kit.TileMap, kit.PackedSprite, Keeper):
        old.despawn()
    player = world.resources.add(Player())
    kit.load_map(world, "ruins.tmx", solid=["walls"])
    keeper = world.spawn(
        Keeper(),
        Position(player.x, player.y),
        Velocity(),
        kit.Collider(radius=10, layer=HERO, mask=WALL | FOE, events=False),
        kit.Character(),
        Sprite("keeper at rest", layer=KEEPER, anchor=(0.45, 0.6)),
        Halo("halo"),
    )
    world.resources.add(kit.Camera(anchor=(CANVAS[0] / 2, CANVAS[1] / 2), follow=keeper))
    world.resources.add(kit.CameraRig((0, 0, SIDE, SIDE), smoothing=0.12))


def walk(
    keeper: Keeper, vel: Velocity, look: Sprite, actions: Res[kit.Actions], player: Res[Player]
) -> None:
    x, y = actions.axis("left", "right"), actions.axis("up", "down")
    pace = player.speed / max(math.hypot(x, y), 1)
    vel.x, vel.y = x * pace, y * pace
    if x or y:
        keeper.x, keeper.y = x, y
    look.image, look.flip = "keeper" if x or y else "keeper at rest", keeper.x < 0
    look.tint = (255, 90, 90) if player.bitten else None


def break_wall(world: World, presses: Events[kit.Pressed], player: Res[Player]) -> None:
    if any(press.action == "break" for press in presses):
        way, x, y = world.query(Keeper).single(), player.x, player.y
        hit = kit.raycast(world, x, y, x + way.x * ARM, y + way.y * ARM, WALL)
        if hit and hit.cell and all(0 < each < TILES - 1 for each in hit.cell):
            hit.entity[kit.MapLayer][hit.cell] = 0
            player.shake = SHAKE


@compiled
@where(having=[Keeper])
def suffer(
    me: EntityId,
    pos: Position,
    hits: kit.Collisions,
    beetles: Lookup[Beetle],
    player: Res[Player],
    dt: Dt,
) -> None:
    biters = min(sum(1 for other in hits.touching(me) if other in beetles), MOST_BITERS)
    player.x, player.y, player.seconds = pos.x, pos.y, player.seconds + dt
    player.health = min(player.health + (HEALING - biters * BITE) * dt, FULL_HEALTH)
    player.shake = SHAKE if biters else max(player.shake - CALMING * dt, 0.0)
    player.bitten = biters > 0


def judge(world: World, player: Res[Player]) -> None:
    if player.health <= 0:
        world.states.set(Mode.LOST)
    elif player.gems >= player.gems_needed():
        world.states.set(Mode.UPGRADE)


def upgrade(player: Player, name: str) -> None:
    _, field, gain = UPGRADES[name]
    setattr(player, field, getattr(player, field) + gain)
    player.gems -= player.gems_needed()
    player.level += 1


def shake(world: World, player: Res[Player], camera: Res[kit.Camera]) -> None:
    size, phase = player.shake * world.time.scale, player.seconds * 70
    camera.offset = size * math.sin(phase), size * math.cos(phase * 1.3)
