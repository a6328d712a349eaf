"""The player's commands, and the script that stands in for a player. The kit does the selecting."""

import math

import numpy as np

from covey import Dt, Dying, Entity, Events, Res, World
from covey.app import Input, KeyDown, KeyUp, MouseDown, MouseMove, MouseUp, Quit
from covey.demos._screen import VIEW_HEIGHT, VIEW_TOP, VIEW_WIDTH
from covey.demos.skirmish.heroes import Roar
from covey.demos.skirmish.muster import SPACING, armies, muster
from covey.demos.skirmish.parts import Battle, Field, Kind, Order, Unit
from covey.kit import Actions, Camera, Position, Pressed, Selectable, Selected

BINDINGS = {
    "left": ["a", "left"],
    "right": ["d", "right"],
    "up": ["w", "up"],
    "down": ["s", "down"],
    "zoom in": ["wheel up", "="],
    "zoom out": ["wheel down", "-"],
    "spearmen": ["1"],
    "archers": ["2"],
    "jets": ["3"],
    "hero": ["4"],
    "roar": ["e"],
    "pause": ["space"],
    "again": ["r"],
    "quit": ["escape"],
}
KINDS = {"spearmen": Kind.SPEARMAN, "archers": Kind.ARCHER, "jets": Kind.JET, "hero": Kind.HERO}
LEFT, RIGHT = 1, 3
HURRY_SECONDS = 2.5
PAN_SPEED = 800.0  # pixels a second
ZOOM_STEP = 1.25
CLOSEST = 2.5
SCRIPT_ROUND = 600  # steps


def obey(world: World, presses: Events[Pressed]) -> None:
    for press in presses:
        match press.action:
            case action if action in KINDS:
                select_kind(world, KINDS[action])
            case "roar" if hero := world.find("blue hero"):
                hero.emit(Roar())
            case "zoom in":
                zoom(world, ZOOM_STEP)
            case "zoom out":
                zoom(world, 1 / ZOOM_STEP)
            case "pause":
                world.time.scale = 0.0 if world.time.scale else 1.0
            case "again":
                battle = world.resources[Battle]
                battle.level += battle.loser == "red"
                muster(world)
                zoom(world, 0.0)
            case "quit":
                world.emit(Quit())


def select_kind(world: World, kind: Kind) -> None:
    adding = world.resources[Input].held("left shift", "right shift")
    for entity, unit in world.query(Entity, Unit).having(Selectable).without(Dying):
        if unit.kind == kind:
            entity.add(Selected())
        elif not adding:
            entity.discard(Selected)


def give_order(world: World, click: MouseDown) -> None:
    """On a right click, send the selected units to stand in a block there, facing their way."""
    selected = world.query(Position, Order).having(Selected)
    if click.button != RIGHT or not len(selected) or world.resources[Battle].loser == "blue":
        return
    x, y = world.resources[Camera].to_world(click.x, click.y)
    field = world.resources[Field]
    with selected.arrays() as (pos, order):
        places = pos["x"] + 1j * pos["y"]
        way = np.exp(1j * np.angle(complex(x, y) - places.mean()))
        seen = places / way  # Turned, so that the march is along x.
        files = math.ceil(math.sqrt(3 * len(places)))
        # The foremost make the front rank, and keep their order across it, so few paths cross.
        rank = np.argsort(np.argsort(-seen.real, kind="stable")) // files
        file = np.argsort(np.lexsort((seen.imag, rank))) % files
        across = file - (np.bincount(rank)[rank] - 1) / 2
        posts = complex(x, y) + (rank.max() / 2 - rank + 1j * across) * SPACING * way
        order["x"] = posts.real.clip(0, field.width)
        order["y"] = posts.imag.clip(0, field.height)
        order["hurry"] = HURRY_SECONDS
    armies().prefabs["marker"].spawn(world, Position(x, y)).die()  # Its death is all it is for.


def zoom(world: World, factor: float) -> None:
    """Zoom about the pointer, and no farther out than shows the whole field."""
    camera, field = world.resources[Camera], world.resources[Field]
    pointer = world.resources[Input].pointer
    x, y = camera.to_world(*pointer)
    whole = min(VIEW_WIDTH / field.width, VIEW_HEIGHT / field.height)
    camera.zoom = max(min(camera.zoom * factor, CLOSEST), whole)
    now_x, now_y = camera.to_world(*pointer)
    move_camera(camera, field, x - now_x, y - now_y)


def pan(actions: Res[Actions], camera: Res[Camera], field: Res[Field], dt: Dt) -> None:
    paces = PAN_SPEED * (dt or 1 / 60) / camera.zoom  # dt is 0 in a pause.
    across, down = actions.axis("left", "right"), actions.axis("up", "down")
    move_camera(camera, field, across * paces, down * paces)


def move_camera(camera: Camera, field: Field, dx: float, dy: float) -> None:
    half_width = min(VIEW_WIDTH / camera.zoom, field.width) / 2
    half_height = min(VIEW_HEIGHT / camera.zoom, field.height) / 2
    camera.x = min(max(camera.x + dx, half_width), field.width - half_width)
    camera.y = min(max(camera.y + dy, half_height), field.height - half_height)


def script(world: World) -> list[object]:
    """Drag a box over one half of the field and send it forward; next time, the other half."""
    turn, step = divmod(world.time.tick, SCRIPT_ROUND)
    left, top, width, height = 0, VIEW_TOP, VIEW_WIDTH, VIEW_HEIGHT
    start = left + 1, top + height * (turn % 2) // 2
    end = left + width - 1, start[1] + height // 2 - 1
    goal = round(left + width * min(0.5 + 0.05 * turn, 0.9)), start[1] + height // 4
    moves: dict[int, list[object]] = {
        2: [MouseMove(*start), MouseDown(*start, LEFT)],
        6: [MouseMove(*end)],
        10: [MouseUp(*end, LEFT)],
        20: [MouseMove(*goal), MouseDown(*goal, RIGHT), MouseUp(*goal, RIGHT)],
        300: [KeyDown("e"), KeyUp("e")],
    }
    return moves.get(step, [])
