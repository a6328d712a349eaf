"""Power: blind components, signals, and a system that tracks them.

Read in this order: `parts` (components that know nothing of their entity), `machines` (behaviours
that wire them together) and `grid` (the system that learns of them through query hooks).

The setting `layout` is rows of symbols, split by `/`. Each piece connects to its four neighbours.

    G  A generator gives up to 200 a second.
    B  A battery holds 1,000, and takes or gives up to 200 a second: less when nearly full or empty.
    L  A lamp takes 10 a second, and is lit only at full power.
    A  An assembler takes 100 a second, and makes an item in 2 seconds at full power.
    -  A wire conducts. A machine does not.
    .  Nothing.

In each fixed step, a source serves the nearest receivers first, and those equally near in reading
order. Generators go before batteries, and no battery charges another.
"""

from importlib.util import find_spec

from covey import World
from covey.app import KeyDown, KeyUp, MouseDown, MouseUp, Window
from covey.demos.power.editor import Editor, Floor, take_controls
from covey.demos.power.grid import Grid, distribute
from covey.demos.power.layout import FACTORY, place, read_layout
from covey.demos.power.machines import Battery, Lamp, Ledger
from covey.demos.power.parts import do_work

TOUR = {
    420: ("1", (7, 14)),
    430: ("1", (6, 14)),
    440: ("5", (8, 14)),  # One assembler too many,
    900: ("2", (4, 15)),  # until there is another generator.
    1200: ("6", (3, 4)),  # A cut leaves the work to it and the batteries,
    1500: ("1", (3, 4)),  # until it is mended.
}
"""What the headless player does to the default factory: at a tick, a tool's key and a cell."""


def setup(world: World, layout: str = FACTORY) -> None:
    rows = read_layout(layout)
    world.resources.add(Window("Covey: power"), transient=True)
    world.resources.add(Ledger())
    world.resources.add(Floor.around(len(rows), max(map(len, rows))))
    world.resources.add(Editor(touring=layout == FACTORY))
    world.resources.add(Grid(world), transient=True)
    for row, symbols in enumerate(rows):
        for column, symbol in enumerate(symbols):
            place(world, symbol, (row, column))

    world.add_system(distribute, stage="fixed")
    world.add_system(do_work, stage="fixed", after=[distribute])
    take_controls(world)
    if find_spec("pygame"):  # A headless factory needs no pygame.
        from covey.demos.power.view import draw

        world.add_system(draw, stage="render")


def script(world: World) -> list[object]:
    """Headless, rebuild the default factory a little. Any other layout is left as given."""
    if not world.resources[Editor].touring or world.time.tick not in TOUR:
        return []
    key, cell = TOUR[world.time.tick]
    x, y = world.resources[Floor].centre(cell)
    return [KeyDown(key), KeyUp(key), MouseDown(x, y, 1), MouseUp(x, y, 1)]


def report(world: World) -> dict[str, float]:
    """`generated` equals `consumed` plus `stored`, until a battery is removed with its charge.

    `stored` and `lit`, the lamps that are lit, are as of now. The rest are totals since the start.
    """
    ledger = world.resources[Ledger]
    return {
        "generated": ledger.generated,
        "consumed": ledger.consumed,
        "stored": sum((battery.stored for battery in world.query(Battery)), 0.0),
        "items": ledger.items,
        "lit": sum(lamp.lit for lamp in world.query(Lamp)),
    }
