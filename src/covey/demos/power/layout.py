"""The factory as text: one symbol a cell."""

from collections.abc import Callable

from covey import World
from covey.app import SettingError
from covey.demos.power.grid import Grid
from covey.demos.power.machines import Assembler, Battery, Generator, Lamp
from covey.demos.power.parts import Cell, Tile, Wire

EMPTY = "."
PIECES: dict[str, Callable[[], object]] = {
    "-": Wire,
    "G": Generator,
    "B": Battery,
    "L": Lamp,
    "A": Assembler,
}
FACTORY = "/".join(
    [
        "......L..L..L..L..",
        "G--..-----------..",
        "..-..-............",
        "G-----..A..A..A...",
        "..-..-..-..-..-..B",
        "G--..-------------",
        "........-..-.....B",
        "........A..A......",
        "G--B--L...........",
    ]
)


def read_layout(layout: str) -> list[str]:
    """Return the rows, or raise a `SettingError` that names the first wrong symbol."""
    rows = layout.split("/")
    for row, symbols in enumerate(rows, start=1):
        for column, symbol in enumerate(symbols, start=1):
            if symbol != EMPTY and symbol not in PIECES:
                raise SettingError(
                    f"The layout has {symbol!r} in row {row}, column {column}. Use G (generator), "
                    "B (battery), L (lamp), A (assembler), - (wire), . (empty), and / between rows."
                )
    return rows


def place(world: World, symbol: str, cell: Cell) -> None:
    """Make a cell hold this piece, or nothing. The grid hears of it through its hooks."""
    piece = PIECES[symbol]() if symbol != EMPTY else None
    if (old := world.resources[Grid].entities.get(cell)) is not None:
        if piece is not None and type(piece) in old:
            return
        old.despawn()
    if piece is not None:
        world.spawn(Tile(cell), piece)
