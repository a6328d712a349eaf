"""Battle: an entity is what its parts let it do.

`parts` has the components, and `builds` puts tanks, bunkers, chompers, crates and mimics together
from them. `machines` and `combat` are the systems, none of which knows any of those kinds.
"""

from importlib.util import find_spec

from covey import Dying, Entity, World
from covey.app import Window
from covey.demos.battle import arena, combat, effects, machines, player, robots, waves
from covey.demos.battle.parts import Hull, Totals
from covey.demos.battle.player import script
from covey.kit import CollisionBegan, add_collision, add_drawing, add_motion

__all__ = ["report", "script", "setup"]


def setup(world: World) -> None:
    world.resources.add(Window("Covey: battle"), transient=True)
    world.resources.add(Totals())
    world.resources.add(effects.Shake())

    player.take_controls(world)
    for system in (robots.think, machines.drive, machines.aim_and_fire, machines.pounce):
        world.add_system(system, "fixed")
    add_motion(world)
    add_collision(world)
    world.on(CollisionBegan, combat.shell_hits)
    for after in (combat.bite, combat.give_loot, machines.mend, waves.direct):
        world.add_system(after, "fixed")
    for show in (effects.show_parts, effects.leave_trails, effects.shake):
        world.add_system(show, "fixed")

    assets = add_drawing(world)
    if find_spec("pygame"):  # A headless battle needs no pygame.
        from covey.demos.battle import art, view

        art.name_images(assets)
        world.add_system(view.draw_bars, "render")
    arena.build(world)
    waves.new_game(world)


def report(world: World) -> dict[str, int]:
    """`alive` counts the hulls in the fight. The rest are totals since the start."""
    totals = world.resources[Totals]
    return {
        "alive": len(world.query(Entity).having(Hull).without(Dying)),
        "shots": totals.shots,
        "parts_lost": totals.parts_lost,
        "bites": totals.bites,
    }
