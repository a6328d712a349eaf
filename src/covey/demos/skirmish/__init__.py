"""Two armies from a scene file: compiled systems for the crowd, behaviours for the heroes.

Spearmen run archers down, archers shoot jets, and jets bomb spearmen. The setting `units` counts
both armies, with their heroes.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from covey import Die, Dt, Dying, Entity, World
from covey.app import MouseDown, SettingError, Window
from covey.demos._screen import SIZE, VIEW_HEIGHT, VIEW_TOP, VIEW_WIDTH
from covey.demos.skirmish import controls, fighting, general, moving
from covey.demos.skirmish.controls import script
from covey.demos.skirmish.muster import muster
from covey.demos.skirmish.parts import GRASS, Battle, Experience, Pike, Shield, Unit
from covey.kit import (
    Camera,
    Selected,
    Selection,
    add_collision,
    add_drawing,
    add_input,
    add_motion,
    add_pointer,
)

__all__ = ["report", "script", "setup"]

MOST_UNITS = 1_000_000
LOOK_TICKS = 6
COMMAND_TICKS = 90
LONGEST_FRAME = 1 / 30  # seconds of battle


def setup(world: World, units: int = 2000) -> None:
    if not 2 <= units <= MOST_UNITS:
        raise SettingError(
            f'The setting "units" runs from 2, the heroes, to {MOST_UNITS:,}, not {units:,}.'
        )
    world.resources.add(Window("Covey: skirmish", SIZE, GRASS), transient=True)
    world.resources.add(Battle(units))
    world.resources.add(Camera(anchor=(VIEW_WIDTH // 2, VIEW_TOP + VIEW_HEIGHT // 2)))
    world.resources.add(Selection(area=(0, VIEW_TOP, VIEW_WIDTH, VIEW_HEIGHT)))

    add_input(world, controls.BINDINGS)
    add_pointer(world)
    world.on(MouseDown, partial(controls.give_order, world))
    world.add_system(keep_up, "input")
    world.add_system(controls.obey, "input")
    world.add_system(controls.pan, "input")

    world.add_system(general.command, "fixed", when=every(COMMAND_TICKS))
    world.add_system(moving.look, "fixed", when=every(LOOK_TICKS))
    world.add_system(moving.march, "fixed")
    world.add_system(moving.fly, "fixed")
    world.add_system(fighting.attack, "fixed")
    add_motion(world)
    add_collision(world)
    world.add_system(fighting.land, "fixed")
    world.add_system(fighting.fall_or_rise, "fixed")
    world.on(Die, fighting.mourn)
    for upgrade in (Shield, Pike):
        world.query(Entity).having(Experience, upgrade).on_enter(fighting.dress)

    assets = add_drawing(world)
    if find_spec("pygame"):  # A headless battle needs no pygame.
        from covey.demos.skirmish import art, view

        art.add_art(assets)
        world.add_system(view.draw_hud, "render")

    muster(world)
    controls.zoom(world, 0.0)


def keep_up(world: World, dt: Dt) -> None:
    """On a machine that cannot keep up, slow the battle: catching up would slow each frame more."""
    if dt:
        world.time.scale = min(world.time.scale * LONGEST_FRAME / dt, 1.0)


def every(ticks: int) -> Callable[[World], bool]:
    return lambda world: world.time.tick % ticks == 0


def report(world: World) -> dict[str, object]:
    """`dead` counts the units that are gone, and `dying` those whose animation still plays.

    `upgrades` counts the shields and pikes gained so far.
    """
    battle, dying = world.resources[Battle], len(world.query(Unit).having(Dying))
    return {
        "alive": len(world.query(Unit).without(Dying)),
        "dying": dying,
        "dead": battle.fallen - dying,
        "selected": len(world.query(Selected)),
        "upgrades": battle.upgrades,
    }
