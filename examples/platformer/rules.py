"""What all parts of the game share."""

from dataclasses import dataclass
from enum import Enum

CANVAS, ZOOM = (960, 540), 3
GRAVITY = 900
SOLID, HERO, FOE, PICKUP = 1, 2, 4, 8  # Collision layers. A map's tiles are on the first.

Mode = Enum("Mode", "TITLE PLAY PAUSE LOST WON")


@dataclass
class Progress:
    level: str = "meadow.tmx"
    lives: int = 3
    coins: int = 0
    banked: int = 0
    """The coins of finished levels, which a lost life does not take."""
