"""The parts of a tank, and the rules of the race."""

from dataclasses import dataclass

from covey import Dt, Res, compiled, packed

TOP_SPEED = 4
TURN_SECONDS = 0.2


@packed
class Tank:
    lane: int = 0


@packed
class Hull:
    distance: int = 0
    stride: int = 0  # how far it went in the last turn


@packed
class Turret:
    barrel: float = 0.55  # as a share of the hull's length


@packed
class LeftTrack:
    speed: int = 0


@packed
class RightTrack:
    speed: int = 0


@compiled
def advance(hull: Hull, left: LeftTrack | None, right: RightTrack | None) -> None:
    """One turn. A track that is switched off arrives as None; a hull that is, never arrives."""
    stride = 0
    if left is not None:
        stride += left.speed
    if right is not None:
        stride += right.speed
    hull.stride = stride
    hull.distance += stride


@dataclass
class Race:
    turn: int = 0
    asked: int = 0  # turns asked for and not yet taken
    running: bool = False
    turning: bool = False  # whether this step takes a turn
    glide: float = 0.0  # the share of the last turn that the picture has still to show
    chosen: int = 0  # the lane that the keys act on


def keep_time(race: Res[Race], dt: Dt) -> None:
    """Decide whether this step takes a turn."""
    race.glide -= dt / TURN_SECONDS
    race.turning = race.asked > 0 or (race.running and race.glide <= 0)
    if race.turning:
        race.turn += 1
        race.asked = max(race.asked - 1, 0)
        race.glide = min(race.glide + 1, 1.0)
    race.glide = max(race.glide, 0.0)
