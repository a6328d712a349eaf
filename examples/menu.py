"""A menu from pygame_gui over a Covey world.

    pip install pygame-gui
    covey run examples/menu.py

The widgets are no part of the state. What the player chooses enters the world as an event, so a
recording replays with no one at the menu. Escape brings the menu back.
"""

import time
from dataclasses import dataclass
from enum import Enum

import pygame
import pygame_gui
from pygame_gui.elements import UIButton, UITextEntryLine

from covey import During, Res, World, kit
from covey.app import KeyDown, Quit, Window

SIZE = (480, 320)
Mode = Enum("Mode", "MENU PLAY")


@dataclass(frozen=True)
class Started:
    name: str


class Menu(pygame_gui.UIManager):
    def __init__(self, world: World, window: Window) -> None:
        self.world, self.window, self.drawn = world, window, time.monotonic()
        super().__init__(SIZE)
        self.name = UITextEntryLine(pygame.Rect(140, 60, 200, 40), self, placeholder_text="Name")
        self.play, self.fullscreen, self.quit = (
            UIButton(pygame.Rect(140, 110 + 50 * row, 200, 40), text, self)
            for row, text in enumerate(["Play", "Full screen", "Quit"])
        )
        self.name.focus()

    def calculate_scaled_mouse_position(self, position: tuple[int, int]) -> tuple[int, int]:
        x, y = self.window.to_canvas(position)
        return round(x), round(y)

    def take(self, event: pygame.Event) -> list[object] | None:
        """Return None while the game has the input; else what the player has chosen, if any."""
        if self.world.states[Mode] is not Mode.MENU:
            return None
        self.process_events(event)
        pressed = event.ui_element if event.type == pygame_gui.UI_BUTTON_PRESSED else None
        if pressed is self.play or event.type == pygame_gui.UI_TEXT_ENTRY_FINISHED:
            return [Started(self.name.get_text())]
        if pressed is self.fullscreen:
            self.window.fullscreen = not self.window.fullscreen
        return [Quit()] if pressed is self.quit else []

    def draw(self, canvas: Res[pygame.Surface]) -> None:
        before, self.drawn = self.drawn, time.monotonic()
        self.update(self.drawn - before)
        self.draw_ui(canvas)


def setup(world: World) -> None:
    def start(event: Started) -> None:
        world.states.set(Mode.PLAY)
        greeting = kit.Text(f"Hello, {event.name or 'stranger'}", 48)
        world.spawn(During(Mode.PLAY), kit.Position(SIZE[0] / 2, SIZE[1] / 2), greeting)

    def leave(key: KeyDown) -> None:
        if key.name == "escape":
            world.states.set(Mode.MENU)

    window = world.resources.add(Window("Menu", SIZE, vsync=True), transient=True)
    menu = Menu(world, window)
    window.gui = menu.take
    kit.add_drawing(world)
    world.add_system(menu.draw, "render", when=Mode.MENU)
    world.on(Started, start)
    world.on(KeyDown, leave)
    world.states.set(Mode.MENU)


def report(world: World) -> dict[str, list[str]]:
    return {"shown": [text.text for text in world.query(kit.Text)]}
