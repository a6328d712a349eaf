"""Keys and clicks, and where the buttons that switch the parts stand."""

from collections.abc import Iterator
from typing import NamedTuple

from covey import Entity, World
from covey.app import KeyDown, MouseDown, Quit
from covey.demos.tanks.race import Hull, LeftTrack, Race, RightTrack, Tank, Turret

PARTS: dict[str, type] = {"h": Hull, "t": Turret, "l": LeftTrack, "r": RightTrack}
KEYS = (
    ("Space", "one turn"),
    ("Enter", "run on / stop"),
    ("Up / Down", "choose a tank"),
    ("H", "hull"),
    ("T", "turret"),
    ("L", "left track"),
    ("R", "right track"),
    ("Click", "switch a part"),
    ("Esc", "quit"),
)

MOST_LANES = 24
LANES_TOP, LANES_HEIGHT, TALLEST_LANE = 78, 600, 75
BUTTONS_LEFT, BUTTON_WIDTH = 72, 46


class Lane(NamedTuple):
    """A tank's row on the screen."""

    number: int
    tank: Entity
    top: int
    height: int


def lanes_shown(world: World) -> Iterator[Lane]:
    """Yield every lane; with too many, the page of them that holds the chosen one."""
    first = world.resources[Race].chosen // MOST_LANES * MOST_LANES
    with world.query(Entity, Tank).arrays() as (ids, tanks):
        height = min(LANES_HEIGHT // max(1, min(len(ids), MOST_LANES)), TALLEST_LANE)
        on_page = ((tanks["lane"] >= first) & (tanks["lane"] < first + MOST_LANES)).nonzero()
        page = list(zip(tanks["lane"][on_page].tolist(), ids[on_page].tolist(), strict=True))
    for number, id_ in page:
        if (tank := world.entity(id_)) is not None:
            yield Lane(number, tank, LANES_TOP + (number - first) * height, height)


def switch(tank: Entity, part: type) -> None:
    if tank.is_enabled(part):
        tank.disable(part)
    else:
        tank.enable(part)


def take_controls(world: World) -> None:
    def press(key: KeyDown) -> None:
        race = world.resources[Race]
        match key.name:
            case "space":
                race.running = False
                race.asked += 1
            case "return" | "enter":
                race.running = not race.running
            case "up" | "down":
                race.chosen += 1 if key.name == "down" else -1
                race.chosen %= max(1, len(world.query(Tank)))
            case "escape":
                world.emit(Quit())
            case name if name in PARTS:
                for lane in lanes_shown(world):
                    if lane.number == race.chosen:
                        switch(lane.tank, PARTS[name])

    def click(mouse: MouseDown) -> None:
        for lane in lanes_shown(world):
            if mouse.button == 1 and lane.top <= mouse.y < lane.top + lane.height:
                world.resources[Race].chosen = lane.number
                button = int((mouse.x - BUTTONS_LEFT) // BUTTON_WIDTH)
                if 0 <= button < len(PARTS):
                    switch(lane.tank, list(PARTS.values())[button])

    world.on(KeyDown, press)
    world.on(MouseDown, click)
