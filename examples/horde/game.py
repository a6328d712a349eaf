"""Horde: keep a lantern alight against 50,000 beetles.

    pip install tcod
    covey run examples/horde/game.py
    covey run examples/horde/game.py --set gpu=true --set beetles=100000

The arrows or the keys at WASD walk, and Space breaks the wall ahead. The lantern fires by itself.
Gems buy upgrades. Escape pauses, and F11 fills the screen.
"""

import sys
from pathlib import Path
from typing import Annotated

import art
import fighting
import keeper
import rules
import screens
import swarm
from rules import Mode

from covey import World, kit
from covey.app import Input, KeyDown, KeyUp, Range, Window

BINDINGS = {
    "left": ["left", "at a", "pad left x-"],
    "right": ["right", "at d", "pad left x+"],
    "up": ["up", "at w", "pad left y-"],
    "down": ["down", "at s", "pad left y+"],
    "break": ["space", "pad a"],
    "1": ["1", "pad dpad left"],
    "2": ["2", "pad dpad up"],
    "3": ["3", "pad dpad right"],
    "start": ["return", "pad a"],
    "pause": ["escape", "p", "pad start"],
    "save": ["f5", "pad x"],
    "continue": ["c", "pad y"],
    "quit": "q",
    "fullscreen": "f11",
}


def setup(
    world: World, beetles: Annotated[int, Range(0, 200_000)] = 50_000, gpu: bool = False
) -> None:
    world.resources.add(Window("Horde", rules.CANVAS, gpu=gpu), transient=True)
    world.resources.add(rules.Horde(beetles))
    kit.add_input(world, BINDINGS)
    kit.add_motion(world)
    kit.add_collision(world)
    art.add_art(kit.add_drawing(world, Path(__file__).parent / "assets"))
    swarm.add_terrain(world)

    for system in (swarm.survey, swarm.muster):  # In every step, so also behind the title.
        world.add_system(system, "input")
    steering = swarm.forget, swarm.count, swarm.crawl, swarm.switch_colliders
    for system in (keeper.walk, keeper.break_wall, *steering, fighting.fire):
        world.add_system(system, "fixed", before=["kit.move"], when=Mode.PLAY)
    effects = fighting.attract, fighting.fade, swarm.flash
    for system in (keeper.suffer, fighting.strike, *effects, keeper.judge):
        world.add_system(system, "fixed", after=["kit.collide"], when=Mode.PLAY)
    world.add_system(keeper.shake)
    screens.add_screens(world, types=[rules, swarm, fighting, keeper, screens])
    keeper.start_game(world)
    world.states.set(Mode.TITLE)


def script(world: World) -> list[object]:
    """Play a headless run: walk in a square, and take the first upgrade."""
    way = ["right", "down", "left", "up"][world.time.tick // 50 % 4]
    key = {Mode.TITLE: "return", Mode.UPGRADE: "1"}.get(world.states[Mode], way)
    held = world.resources[Input].keys
    return [] if key in held else [*map(KeyUp, held), KeyDown(key)]


def report(world: World) -> dict[str, object]:
    player = world.resources[rules.Player]
    figures = {name: getattr(player, name) for name in ("seconds", "health", "level", "kills")}
    return {"mode": world.states[Mode], "beetles": len(world.query(swarm.Beetle)), **figures}


if __name__ == "__main__":
    from covey.cli import main

    sys.exit(main(["run", __file__, *sys.argv[1:]]))
