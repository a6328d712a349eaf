"""The headless player. It sees the world, and answers only with keys, as a person would."""

from dataclasses import dataclass

from covey import World
from covey.app import Input, KeyDown, KeyUp
from covey.demos.court.arena import MIDDLE, lit_hoop
from covey.demos.court.ball import Ball
from covey.demos.court.match import Match, Tally
from covey.demos.court.player import SWEET, Player
from covey.kit import Actions, Body, Position

RANGES = (260, 470, 180, 560, 330)
SLIPS = (0.0, 0.02, -0.02, 0.0, 0.01, -0.25, 0.0)


@dataclass
class Autoplay:
    idle: bool = False


def script(world: World) -> list[object]:
    if world.resources[Autoplay].idle:
        return []
    bindings, held = world.resources[Actions].bindings, world.resources[Input].keys
    keys = [key for action in _wanted(world) for key in bindings[action][:1]]
    ups = [KeyUp(key) for key in held if key not in keys]
    return [*ups, *(KeyDown(key) for key in keys if key not in held)]


def _wanted(world: World) -> list[str]:
    match, player = world.query(Match).first(), world.query(Player).first()
    if match is None or player is None:
        return ["choose"] if world.time.tick % 60 == 30 else []
    pos, hoop, turn = player.entity[Position], lit_hoop(world), world.resources[Tally].jumps
    if player.aimed_for is not None:
        return ["shoot", "jump"] if player.power < SWEET + SLIPS[turn % len(SLIPS)] else []
    goal = player.ball[Position].x
    if hoop is not None and player.ball[Ball].held:
        goal = hoop.x + RANGES[turn % len(RANGES)] * (1 if hoop.x < MIDDLE else -1)
        if abs(goal - pos.x) < 30 and player.entity[Body].grounded:
            return ["shoot", "jump"]
    return ["drop"] + (["left"] if goal < pos.x - 24 else ["right"] if goal > pos.x + 24 else [])
