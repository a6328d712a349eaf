"""The title, the pause, the two endings and the score; saving, and continuing."""

from types import ModuleType

from levels import start_level
from rules import CANVAS, ZOOM, Mode, Progress

from covey import During, Entered, FormatError, Res, World, kit, load, save
from covey.app import Quit, Window
from covey.kit import Position, Text

SAVE = "quail.save"
HUD, VEIL, WORDS = 200, 300, 301  # Drawing layers, in front of the map's.
MIDDLE = CANVAS[0] / 2
MENU = "Enter: new game      C: continue      Q: quit"
SCREENS = {
    Mode.TITLE: ("Quail", "Arrows run, Space jumps, Escape pauses", MENU),
    Mode.PAUSE: ("Paused", "", "Escape: play on      S: save      Q: quit"),
    Mode.LOST: ("Game over", "", MENU),
    Mode.WON: ("Home at last", "You brought {coins} coins", MENU),
}


def add_screens(world: World, types: list[ModuleType]) -> None:
    def obey(press: kit.Pressed) -> None:
        match press.action, world.states[Mode]:
            case "start", Mode.TITLE | Mode.LOST | Mode.WON:
                world.resources.add(Progress())
                start_level(world)
                world.states.set(Mode.PLAY)
            case "continue", Mode.TITLE | Mode.LOST | Mode.WON:
                world.after_step(lambda: continue_game(world, types))
            case "pause", Mode.PLAY:
                world.states.set(Mode.PAUSE)
            case "pause", Mode.PAUSE:
                world.states.set(Mode.PLAY)
            case "save", Mode.PAUSE:
                world.after_step(lambda: save_game(world))
            case "quit", mode if mode is not Mode.PLAY:
                world.emit(Quit())
            case "fullscreen", _:
                world.resources[Window].fullscreen ^= True

    world.on(kit.Pressed, obey)
    world.on(Entered, lambda event: show_screen(world, event.state))
    for x, image, name in ((30, "heart", "lives"), (130, "coin", "coins")):
        world.spawn(
            Position(x, 30), kit.Scale(ZOOM, ZOOM), kit.Sprite(image, layer=HUD, screen=True)
        )
        world.spawn(Position(x + 24, 32), words("", 40, HUD, anchor=(0, 0.5)), name=name)
    world.spawn(Position(CANVAS[0] - 20, 32), words("", 34, HUD, anchor=(1, 0.5)), name="title")
    world.resources.add(Progress())
    start_level(world)
    world.states.set(Mode.TITLE)


def words(text: str, size: int, layer: int, anchor: tuple[float, float] = (0.5, 0.5)) -> Text:
    return Text(text, size, layer=layer, screen=True, anchor=anchor)


def show_screen(world: World, mode: Mode) -> None:
    world.time.scale = 1 if mode is Mode.PLAY else 0
    world.resources.add(kit.Music("tune.ogg", 0.6 if mode is Mode.PLAY else 0.2))
    if mode in SCREENS:
        heading, notice, keys = SCREENS[mode]
        notice = notice.format(coins=world.resources[Progress].coins)
        veil = kit.Shape(*CANVAS, (30, 22, 52, 170), layer=VEIL, screen=True, anchor=(0, 0))
        world.spawn(During(mode), veil)
        world.spawn(During(mode), Position(MIDDLE, 190), words(heading, 120, WORDS))
        world.spawn(During(mode), Position(MIDDLE, 280), words(notice, 34, WORDS), name="notice")
        world.spawn(During(mode), Position(MIDDLE, 350), words(keys, 34, WORDS))


def show_progress(world: World, progress: Res[Progress]) -> None:
    title = world.query(kit.TileMap).single().properties["title"]
    for name, value in {"lives": progress.lives, "coins": progress.coins, "title": title}.items():
        world.find(name)[Text].text = str(value)


def save_game(world: World) -> None:
    notice = world.find("notice")[Text]
    notice.text = "Saved"
    try:
        save(world, SAVE)
    except OSError as error:
        notice.text = f"Not saved: {error.strerror}"


def continue_game(world: World, types: list[ModuleType]) -> None:
    try:
        load(world, SAVE, types)
    except (OSError, FormatError):
        world.find("notice")[Text].text = "There is no saved game that can be read"
