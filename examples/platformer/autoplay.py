"""Plays a headless run to the end, with the keys that a player has."""

from hero import Hero
from rules import FOE, SOLID, Mode

from covey import World, kit
from covey.app import Input, KeyDown, KeyUp

LEAP, DROP = 52, 200


def keys(world: World) -> list[object]:
    wanted = ["return"] if world.states[Mode] is Mode.TITLE else choose(world)
    held = world.resources[Input].keys
    ups = [KeyUp(key) for key in held if key not in wanted]
    return [*ups, *(KeyDown(key) for key in wanted if key not in held)]


def choose(world: World) -> list[str]:
    hero = world.find("hero")
    if Hero not in hero:
        return []
    x, y = hero[kit.Position].x, hero[kit.Position].y
    if not hero[kit.Character].grounded:
        return ["right", "space"] if hero[kit.Velocity].y < 0 else ["right"]

    def floor(ahead: float, depth: float) -> bool:
        return kit.raycast(world, x + ahead, y, x + ahead, y + depth, SOLID) is not None

    hazards = world.query(kit.TileMap).single().layer("hazards")
    gap = not floor(10, 40)
    if gap and not floor(LEAP, DROP) and not floor(10, DROP):
        return []  # Wait for the lift.
    blocked = kit.raycast(world, x, y, x + 7, y, SOLID) and hero[kit.Moved].x < 0.01
    danger = kit.raycast(world, x, y, x + 40, y, FOE) or hazards[hazards.cell_at(x + 20, y)]
    return ["right", "space"] if gap or blocked or danger else ["right"]
