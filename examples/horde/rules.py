"""What the game's parts share: its states, its layers, and the player's figures."""

from enum import Enum

from covey import packed

CANVAS = (1280, 720)
TILE, TILES = 32, 128
SIDE = TILE * TILES

Mode = Enum("Mode", "TITLE PLAY UPGRADE PAUSE LOST")

WALL, HERO, FOE, SHOT = 1, 2, 4, 8  # Collision layers.
GEMS, FOES, SHOTS, SPARKS, NUMBERS, KEEPER = range(1, 7)  # Drawing layers.
HUD, VEIL, CARDS, WORDS = range(200, 204)

FULL_HEALTH, SHOT_SPEED = 100.0, 200.0


@packed
class Player:
    """A packed resource, so that compiled systems can read and write it."""

    x: float = SIDE / 2
    y: float = SIDE / 2
    health: float = FULL_HEALTH
    seconds: float = 0.0
    kills: int = 0
    gems: int = 0
    level: int = 1
    bitten: bool = False
    shake: float = 0.0

    arms: int = 24
    damage: float = 6.0
    pierce: int = 0
    reach: float = 330.0
    magnet: float = 210.0
    speed: float = 150.0

    def gems_needed(self) -> int:
        return 400 + 500 * self.level


@packed
class Horde:
    """How many beetles there are to be."""

    size: int = 50_000
