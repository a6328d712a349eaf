"""Building with the mouse, and where the floor and the tools lie on the canvas."""

from collections.abc import Iterator
from dataclasses import dataclass

from covey import World
from covey.app import KeyDown, MouseDown, MouseMove, MouseUp, Quit
from covey.demos.power.grid import Grid
from covey.demos.power.layout import EMPTY, PIECES, place
from covey.demos.power.parts import Cell

TOOLS = (*PIECES, EMPTY)
TOOL_KEYS = {str(number): tool for number, tool in enumerate(TOOLS, start=1)}
KEYS = (
    ("1 - 6", "choose a tool"),
    ("Click or drag", "build"),
    ("Right click", "remove"),
    ("Esc", "quit"),
)
LEFT_BUTTON, RIGHT_BUTTON = 1, 3

TOOLS_TOP, TOOL_HEIGHT, TOOLS_WIDTH = 67, 66, 176
FLOOR_LEFT, FLOOR_TOP, FLOOR_WIDTH, FLOOR_HEIGHT = 184, 67, 1080, 594
LARGEST_CELL = 54


@dataclass
class Floor:
    """The cells that can be built on, and their size on the canvas."""

    top: int
    left: int
    rows: int
    columns: int
    size: float

    @classmethod
    def around(cls, rows: int, columns: int) -> "Floor":
        """Return a floor with a layout of this size in its middle."""
        size = min(FLOOR_HEIGHT / (rows + 2), FLOOR_WIDTH / (columns + 2), LARGEST_CELL)
        size = int(size) or size  # Whole pixels, where there is room for them.
        high, wide = int(FLOOR_HEIGHT / size), int(FLOOR_WIDTH / size)
        return cls(-((high - rows) // 2), -((wide - columns) // 2), high, wide, size)

    def centre(self, cell: Cell) -> tuple[float, float]:
        row, column = cell
        return (
            FLOOR_LEFT + (column - self.left + 0.5) * self.size,
            FLOOR_TOP + (row - self.top + 0.5) * self.size,
        )

    def cell_at(self, x: float, y: float) -> Cell | None:
        row, column = int((y - FLOOR_TOP) // self.size), int((x - FLOOR_LEFT) // self.size)
        if 0 <= row < self.rows and 0 <= column < self.columns:
            return row + self.top, column + self.left
        return None


@dataclass
class Editor:
    tool: str = "-"
    brush: str | None = None  # what the drag in progress lays down
    cell: Cell | None = None  # where that drag last was
    touring: bool = False  # whether the headless script may build


def take_controls(world: World) -> None:
    def choose(key: KeyDown) -> None:
        if key.name in TOOL_KEYS:
            world.resources[Editor].tool = TOOL_KEYS[key.name]
        elif key.name == "escape":
            world.emit(Quit())

    def press(mouse: MouseDown) -> None:
        editor = world.resources[Editor]
        cell = world.resources[Floor].cell_at(mouse.x, mouse.y)
        tool = int((mouse.y - TOOLS_TOP) // TOOL_HEIGHT)
        if cell is not None and mouse.button in (LEFT_BUTTON, RIGHT_BUTTON):
            editor.brush = editor.tool if mouse.button == LEFT_BUTTON else EMPTY
            editor.cell = cell
            place(world, editor.brush, cell)
        elif mouse.button == LEFT_BUTTON and mouse.x < TOOLS_WIDTH and 0 <= tool < len(TOOLS):
            editor.tool = TOOLS[tool]

    def drag(mouse: MouseMove) -> None:
        editor = world.resources[Editor]
        if editor.brush is None:
            return
        end = world.resources[Floor].cell_at(mouse.x, mouse.y)
        if end is not None:
            for cell in trail(editor.cell or end, end):
                # Only a click replaces: a wire can be dragged right up to a machine.
                if editor.brush == EMPTY or cell not in world.resources[Grid].entities:
                    place(world, editor.brush, cell)
        editor.cell = end

    def release(mouse: MouseUp) -> None:
        if mouse.button in (LEFT_BUTTON, RIGHT_BUTTON):
            world.resources[Editor].brush = None

    world.on(KeyDown, choose)
    world.on(MouseDown, press)
    world.on(MouseMove, drag)
    world.on(MouseUp, release)


def trail(start: Cell, end: Cell) -> Iterator[Cell]:
    """Yield an unbroken chain of cells, so that a quick drag leaves no gap in a wire."""
    row, column = start
    yield start
    while (row, column) != end:
        if abs(end[0] - row) > abs(end[1] - column):
            row += 1 if end[0] > row else -1
        else:
            column += 1 if end[1] > column else -1
        yield row, column
