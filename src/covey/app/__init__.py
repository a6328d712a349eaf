"""What a program shares with the runner: its window, and input as events.

Importing this package does not import pygame.
"""

from covey.app.devices import Devices, from_pygame
from covey.app.events import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    KeyAlias,
    KeyDown,
    KeyRepeat,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
    Quit,
    Typed,
)
from covey.app.input import Input, track_input
from covey.app.settings import Range
from covey.app.window import Window
from covey.errors import SettingError

__all__ = [
    "Devices",
    "GamepadAxis",
    "GamepadDown",
    "GamepadUp",
    "Input",
    "KeyAlias",
    "KeyDown",
    "KeyRepeat",
    "KeyUp",
    "MouseDown",
    "MouseMove",
    "MouseUp",
    "Quit",
    "Range",
    "SettingError",
    "Typed",
    "Window",
    "from_pygame",
    "track_input",
]
