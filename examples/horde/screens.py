"""The HUD, the minimap, the title, the upgrade menu and the pause; saving, and continuing."""

from dataclasses import dataclass
from types import ModuleType

import pygame
from keeper import UPGRADES, start_game, upgrade
from rules import CANVAS, CARDS, FOES, FULL_HEALTH, HUD, SIDE, VEIL, WORDS, Mode, Player
from swarm import Beetle

from covey import During, Entered, FormatError, Res, World, kit, load, math, save
from covey.app import Quit, Window
from covey.kit import Position, Scale, Shape, Text

SAVE = "horde.save"
WIDTH, HEIGHT = CANVAS
MENU = "Enter: new game      C: continue      Q: quit"
SCREENS = {
    Mode.TITLE: ("Horde", "Arrows walk, Space breaks a wall, Escape pauses", MENU),
    Mode.PAUSE: ("Paused", "", "Escape: play on      F5: save      Q: quit"),
    Mode.UPGRADE: ("The lantern grows", "", ""),
    Mode.LOST: ("The light is out", "{kills:,} beetles went with it", MENU),
}
GOLD, TEAL, NIGHT = (255, 220, 120), (40, 220, 200), (14, 12, 26)
SLIDE = 11.0  # How briskly a card comes in.
MINIMAP, MINIMAP_TICKS = 160, 10


@dataclass
class Card:
    key: str
    upgrade: str


class Caption(Text): ...


def add_screens(world: World, types: list[ModuleType]) -> None:
    def obey(press: kit.Pressed) -> None:
        match press.action, world.states[Mode]:
            case ("start", Mode.TITLE) | ("pause", Mode.PAUSE):
                world.states.set(Mode.PLAY)
            case "start", Mode.LOST:
                start_game(world)
                world.states.set(Mode.PLAY)
            case "continue", Mode.TITLE | Mode.LOST:
                world.after_step(lambda: continue_game(world, types))
            case "pause", Mode.PLAY:
                world.states.set(Mode.PAUSE)
            case "1" | "2" | "3" as key, Mode.UPGRADE:
                chosen = next(card for card in world.query(Card) if card.key == key)
                upgrade(world.resources[Player], chosen.upgrade)
                world.states.set(Mode.PLAY)
            case "save", Mode.PAUSE:
                world.after_step(lambda: save_game(world))
            case "quit", Mode.TITLE | Mode.PAUSE | Mode.LOST:
                world.emit(Quit())
            case "fullscreen", _:
                world.resources[Window].fullscreen ^= True

    world.on(kit.Pressed, obey)
    world.on(Entered, lambda event: show_screen(world, event.state))
    world.spawn(box(WIDTH, 40, (*NIGHT, 215)))
    world.spawn(Position(16, 12), box(240, 16, (70, 30, 44)))
    world.spawn(Position(16, 12), Scale(), box(240, 16, (240, 80, 90), CARDS), name="health")
    world.spawn(Position(0, 40), Scale(), box(WIDTH, 4, TEAL), name="gems")
    world.spawn(Position(272, 21), words("", 26, anchor=(0, 0.5)), name="level")
    world.spawn(Position(WIDTH / 2, 21), words("", 34), name="clock")
    world.spawn(Position(WIDTH - 16, 21), words("", 26, anchor=(1, 0.5)), name="kills")
    world.add_system(show_figures)
    world.add_system(slide)
    world.add_system(Minimap().draw, "render", when=Mode.PLAY)


def box(width: float, height: float, colour: tuple[int, ...], layer: int = HUD) -> Shape:
    return Shape(width, height, colour, layer=layer, screen=True, anchor=(0, 0))


def words(text: str, size: int, anchor: tuple[float, float] = (0.5, 0.5)) -> Text:
    return Text(text, size, layer=WORDS, screen=True, anchor=anchor)


def show_screen(world: World, mode: Mode) -> None:
    world.time.scale = 1 if mode is Mode.PLAY else 0
    if mode in SCREENS:
        heading, notice, keys = SCREENS[mode]
        notice, x = notice.format(kills=world.resources[Player].kills), WIDTH / 2
        world.spawn(During(mode), box(WIDTH, HEIGHT, (*NIGHT, 165), VEIL))
        world.spawn(During(mode), Position(x, 190), words(heading, 110))
        world.spawn(During(mode), Position(x, 280), words(notice, 34), name="notice")
        world.spawn(During(mode), Position(x, 450), words(keys, 34))
    if mode is Mode.UPGRADE:
        for number, name in enumerate(world.random.sample(list(UPGRADES), 3), 1):
            style = {"layer": WORDS, "screen": True, "align": "centre"}
            world.spawn(
                During(mode),
                Card(str(number), name),
                Position(WIDTH / 2 + (number - 2) * 320, HEIGHT + 120 * number**2),
                Shape(290, 220, (44, 40, 78), corner=16, layer=CARDS, screen=True),
                Text(f"{number}\n{name}", 44, GOLD, offset=(0, -45), **style),
                Caption(UPGRADES[name][0], 28, offset=(0, 45), **style),
            )


def slide(_: Card, pos: Position, world: World) -> None:
    """Time stands still under the menu, so this goes by the real time."""
    pos.y += (420 - pos.y) * (1 - math.exp(-SLIDE * world.time.real_dt))


def show_figures(world: World, player: Res[Player]) -> None:
    world.find("health")[Scale].x = max(player.health / FULL_HEALTH, 0)
    world.find("gems")[Scale].x = min(player.gems / player.gems_needed(), 1)
    world.find("level")[Text].text = f"Level {player.level}"
    world.find("clock")[Text].text = "{}:{:02}".format(*divmod(int(player.seconds), 60))
    beetles = len(world.query(Beetle))
    world.find("kills")[Text].text = f"{player.kills:,} burnt      {beetles:,} coming"


class Minimap:
    """The whole horde from far above, drawn afresh a few times a second."""

    def __init__(self) -> None:
        self.picture, self.drawn = pygame.Surface((MINIMAP, MINIMAP)), -1
        self.camera = kit.Camera(zoom=MINIMAP / SIDE)

    def draw(self, world: World, player: Res[Player], canvas: Res[pygame.Surface]) -> None:
        if self.drawn != world.time.tick // MINIMAP_TICKS:
            self.drawn = world.time.tick // MINIMAP_TICKS
            walls = world.query(kit.TileMap).single().layer("walls")
            self.picture.fill(NIGHT)
            kit.draw(world, self.picture, self.camera, layers=[walls.layer, FOES])
        frame = canvas.blit(self.picture, (WIDTH - MINIMAP - 16, HEIGHT - MINIMAP - 16))
        pygame.draw.rect(canvas, GOLD, frame.inflate(4, 4), 2)
        x, y = self.camera.to_canvas(player.x, player.y)
        pygame.draw.circle(canvas, "white", (frame.x + x, frame.y + y), 3)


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
