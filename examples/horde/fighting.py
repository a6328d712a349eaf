"""The lantern's shots, and what a hit leaves behind: sparks, numbers and gems."""

from art import DIGITS, FLAME, GEM, SPARK
from rules import FOE, GEMS, NUMBERS, SHOT, SHOT_SPEED, SHOTS, SPARKS, TILE, WALL, Player
from swarm import Beetle, Terrain, walk_from

from covey import Commands, Dt, EntityId, Lookup, Res, Rng, compiled, math, packed
from covey.kit import Collider, Collisions, Moved, PackedSprite, Position, Rotation, Velocity

SWIRL = 1.3
HARDENING = 25.0  # After this many seconds, a beetle takes twice the damage to kill.
CRITICAL, GEM_CHANCE = 0.04, 0.3
GEM_SECONDS, GEM_SPEED, GRASP = 14.0, 380.0, 14.0


@packed
class Shot:
    pierce: int


@packed
class Gem: ...


@packed
class Fading:
    """The seconds that something has left. It fades out in the last quarter of one."""

    seconds: float


@compiled
def fire(player: Res[Player], rng: Rng, commands: Commands) -> None:
    for arm in range(player.arms):
        angle = player.seconds * SWIRL * (1 if arm % 2 else -1) + arm * math.tau / player.arms
        angle += rng.gauss(0, 0.025)
        tint = (255, 225, 120, 255) if arm % 2 else (255, 250, 215, 255)
        commands.spawn(
            Shot(player.pierce),
            Fading(player.reach / SHOT_SPEED),
            Position(player.x, player.y),
            Velocity(math.cos(angle) * SHOT_SPEED, math.sin(angle) * SHOT_SPEED),
            Moved(),
            Rotation(angle),
            Collider(radius=2, layer=SHOT, mask=FOE | WALL, sensor=True, events=False),
            PackedSprite(FLAME, layer=SHOTS, tint=tint),
        )


@compiled
def strike(
    me: EntityId,
    shot: Shot,
    pos: Position,
    hits: Collisions,
    beetles: Lookup[Beetle],
    player: Res[Player],
    rng: Rng,
    commands: Commands,
) -> None:
    for other in hits.began(me):
        if other not in beetles:  # A wall.
            shot.pierce = -1
        elif beetles[other].health > 0:
            beetle, damage = beetles[other], player.damage * rng.uniform(0.8, 1.2)
            if rng.random() < CRITICAL:
                damage *= 3
                show_number(int(damage), pos, commands)
            beetle.health -= damage / (1 + player.seconds / HARDENING)
            beetle.flash = 1.0
            shot.pierce -= 1
            if beetle.health <= 0:
                player.kills += 1
                commands.despawn(other)
                burst(beetle, pos, rng, commands)
        if shot.pierce < 0:
            commands.despawn(me)
            break


def show_number(number: int, at: Position, commands: Commands) -> None:
    x = at.x
    while number:
        digit = PackedSprite(DIGITS, number % 10, layer=NUMBERS)
        commands.spawn(Fading(0.7), Position(x, at.y), Velocity(0, -36), Moved(), digit)
        number, x = number // 10, x - 8


def burst(beetle: Beetle, at: Position, rng: Rng, commands: Commands) -> None:
    look = PackedSprite(SPARK, layer=SPARKS, tint=(beetle.red, beetle.green, beetle.blue, 255))
    for _ in range(5):
        flight = Velocity(rng.gauss(0, 60), rng.gauss(0, 60))
        commands.spawn(Fading(rng.uniform(0.2, 0.45)), at, flight, Moved(), look)
    if rng.random() < GEM_CHANCE:
        look = PackedSprite(GEM, rng.uniform(0, 4), 8, GEMS)
        commands.spawn(Gem(), Fading(GEM_SECONDS), at, Velocity(), Moved(), look)


@compiled
def attract(
    me: EntityId,
    _: Gem,
    pos: Position,
    vel: Velocity,
    terrain: Res[Terrain],
    player: Res[Player],
    commands: Commands,
) -> None:
    """A gem flies to the player, unless a wall is in the way."""
    dx, dy = player.x - pos.x, player.y - pos.y
    distance, vel.x, vel.y = math.hypot(dx, dy), 0.0, 0.0
    if distance < GRASP:
        player.gems += 1
        commands.despawn(me)
    elif distance < player.magnet and walk_from(terrain, pos.x, pos.y) < player.magnet + TILE:
        vel.x, vel.y = dx / distance * GEM_SPEED, dy / distance * GEM_SPEED


@compiled
def fade(me: EntityId, fading: Fading, look: PackedSprite, commands: Commands, dt: Dt) -> None:
    fading.seconds -= dt
    if fading.seconds <= 0:
        commands.despawn(me)
    elif fading.seconds < 0.25:
        look.tint = look.tint[0], look.tint[1], look.tint[2], int(fading.seconds * 4 * 255)
