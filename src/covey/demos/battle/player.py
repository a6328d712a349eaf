"""The player's controls, and the script that works them in a headless run."""

import math

from covey import Dying, Entity, Res, World, where
from covey.app import Input, KeyDown, KeyUp, MouseMove, Quit
from covey.demos.battle import robots, waves
from covey.demos.battle.parts import Levers, Player
from covey.kit import Actions, Cursor, Position, Pressed, Sprite, add_input, add_pointer

BINDINGS = {
    "forward": ["w", "up"],
    "back": ["s", "down"],
    "left": ["a", "left"],
    "right": ["d", "right"],
    "fire": ["space", "mouse left"],
    "again": ["return", "enter"],
    "pause": ["p"],
    "quit": ["escape"],
}
KEYS = (
    ("W S", "drive"),
    ("A D", "steer"),
    ("Mouse", "aim"),
    ("Click / Space", "fire"),
    ("P", "pause"),
    ("Esc", "quit"),
)


def take_controls(world: World) -> None:
    def command(pressed: Pressed) -> None:
        if pressed.action == "quit":
            world.emit(Quit())
        elif pressed.action == "pause":
            world.time.scale = 0.0 if world.time.scale else 1.0
        elif pressed.action == "again" and waves.the_player(world) is None:
            waves.new_game(world)

    add_input(world, BINDINGS)
    add_pointer(world)
    world.spawn(Cursor(), Position(), Sprite("sight", layer=10), name="sight")
    world.on(Pressed, command)
    world.add_system(pull_levers, "fixed")


@where(having=[Player], without=[Dying])
def pull_levers(levers: Levers, pos: Position, actions: Res[Actions], world: World) -> None:
    levers.throttle = actions.axis("back", "forward")
    levers.steer = actions.axis("left", "right")
    levers.fire = actions.held("fire")
    for sight in world.query(Position).having(Cursor):
        levers.aim = math.atan2(sight.y - pos.y, sight.x - pos.x)


def script(world: World) -> list[object]:
    """Headless, a robot plays, through the same keys and mouse."""
    if world.time.tick % robots.THINK_EVERY:
        return []
    tank: Entity | None = waves.the_player(world)
    if tank is None:
        return [KeyDown("return"), KeyUp("return")]
    plan, pos = robots.decide(tank, circling=1.0), tank[Position]
    wanted = {
        "w": plan.throttle > 0.5,
        "a": plan.steer < -0.4,
        "d": plan.steer > 0.4,
        "space": plan.fire,
    }
    held = world.resources[Input].held
    keys = [KeyDown(key) if on else KeyUp(key) for key, on in wanted.items() if on != held(key)]
    return [MouseMove(pos.x + 150 * math.cos(plan.aim), pos.y + 150 * math.sin(plan.aim)), *keys]
