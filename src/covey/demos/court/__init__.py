"""Court: components with a life cycle, and drawing through a base class.

`menu` and `match` are the two screens, and `player`, `ball` and `arena` the behaviours in them.
`scenery` and `figure` draw the art, and `autoplay` is the headless player.
"""

from importlib.util import find_spec

from covey import World
from covey.app import Window
from covey.demos.court.arena import SIZE, build_arena
from covey.demos.court.autoplay import Autoplay, script
from covey.demos.court.match import Leave, Tally
from covey.demos.court.menu import Button, Menu
from covey.kit import Body, add_collision, add_drawing, add_input, add_motion

__all__ = ["report", "script", "setup"]

BINDINGS = {
    "left": ["left", "a", "pad left x-", "pad dpad left"],
    "right": ["right", "d", "pad left x+", "pad dpad right"],
    "jump": ["up", "w", "pad a"],
    "drop": ["down", "s", "pad left y+", "pad dpad down"],
    "shoot": ["space", "mouse left", "pad x"],
    "pause": ["p", "pad start"],
    "choose": ["return", "enter", "pad a"],
    "back": ["escape", "pad back"],
}


def setup(world: World, idle: bool = False) -> None:
    """With `idle`, the headless player leaves the menu alone, and its buttons start to bounce."""
    world.resources.add(Window("Covey: court", SIZE), transient=True)
    world.resources.add(Autoplay(idle))
    world.resources.add(Tally())
    add_input(world, BINDINGS)
    add_motion(world)
    add_collision(world)
    assets = add_drawing(world)
    if find_spec("pygame"):  # A headless match needs no pygame.
        from covey.demos.court import figure, scenery

        figure.add_figure(assets)
        scenery.add_scenery(assets)
        world.add_system(scenery.draw_keys, stage="render")

    build_arena(world)
    world.spawn(Menu(), name="menu")
    world.on(Leave, lambda _: world.spawn(Menu(), name="menu"))


def report(world: World) -> dict[str, int]:
    """`score` and `jumps` are totals over all matches."""
    tally = world.resources[Tally]
    bouncing = world.query(Button).having(Body)
    return {"score": tally.score, "jumps": tally.jumps, "bouncing_buttons": len(bouncing)}
