"""Quail: a platformer with two Tiled levels, sound, a pause, and a save to continue from.

    covey run examples/platformer/game.py

The arrows or the keys at WASD run, and Space jumps. Escape pauses, and F11 fills the screen.
"""

import sys
from pathlib import Path

import autoplay
import beetles
import hero
import levels
import rules
import screens

from covey import World, kit
from covey.app import Window

ASSETS = Path(__file__).parent / "assets"
BINDINGS = {
    "left": ["left", "at a", "pad dpad left", "pad left x-"],
    "right": ["right", "at d", "pad dpad right", "pad left x+"],
    "jump": ["space", "up", "at w", "pad a"],
    "start": ["return", "pad a"],
    "pause": ["escape", "p", "pad start"],
    "save": ["s", "pad x"],
    "continue": ["c", "pad y"],
    "quit": "q",
    "fullscreen": "f11",
}


def add_art(assets: kit.Assets) -> None:
    quail = kit.Sheet("hero.png", 16, 16, margin=1, spacing=2)
    assets.add("idle", quail, [0, 0, 1, 1, 0, 0, 1, 2], fps=5)
    assets.add("run", quail, range(4, 8), fps=14)
    assets.add("rise", quail, [3])
    assets.add("fall", quail, [8])
    assets.add("hurt", quail, [9, 10, 9, 10, 9, 10, 11, 11], fps=10, loop=False)
    things = kit.Sheet("things.png", 16, 16)
    assets.add("coin", things, range(4), fps=8)
    assets.add("walk", things, [4, 5], fps=6)
    assets.add("charge", things, [6, 7], fps=14)
    assets.add("flag", things, [8, 9, 10], fps=6)
    assets.add("crate", things, [11])
    assets.add("heart", things, [12])


def setup(world: World) -> None:
    world.resources.add(Window("Quail", size=rules.CANVAS), transient=True)
    kit.add_input(world, BINDINGS)
    kit.add_motion(world)
    kit.add_collision(world)
    add_art(kit.add_drawing(world, ASSETS, smooth=False))
    kit.add_sound(world, ASSETS)

    for system in (hero.run, beetles.patrol, levels.shuttle):
        world.add_system(system, "fixed", before=["kit.move"], when=rules.Mode.PLAY)
    world.add_system(hero.touch, "fixed", after=["kit.collide"], when=rules.Mode.PLAY)
    world.add_system(screens.show_progress)
    world.on(kit.CollisionBegan, levels.on_collision)
    world.on(kit.AnimationEnded, levels.on_animation_ended)
    screens.add_screens(world, types=[rules, hero, beetles, levels])


def script(world: World) -> list[object]:
    return autoplay.keys(world)


def report(world: World) -> dict[str, object]:
    return {"mode": world.states[rules.Mode], **vars(world.resources[rules.Progress])}


if __name__ == "__main__":
    from covey.cli import main

    sys.exit(main(["run", __file__, *sys.argv[1:]]))
