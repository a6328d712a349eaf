"""Input as plain, saveable events. Positions are in canvas coordinates."""

from dataclasses import dataclass

from covey.errors import CoveyTypeError
from covey.systems.clock import Quit as Quit


@dataclass(frozen=True, slots=True)
class KeyDown:
    """A key was pressed. Names are pygame's: "a", "1", "space", "return", "left", "left shift"."""

    name: str

    def __post_init__(self) -> None:
        _check_key(self.name)


@dataclass(frozen=True, slots=True)
class KeyUp:
    """A key was released."""

    name: str

    def __post_init__(self) -> None:
        _check_key(self.name)


@dataclass(frozen=True, slots=True)
class KeyAlias:
    """Another name of the key that the next `KeyDown` or `KeyUp` calls `key`.

    Such are its position, "at w", and the sign that it types with Shift, ">". `Input.held` and the
    kit's bindings take these too.
    """

    name: str
    key: str
    down: bool = True


@dataclass(frozen=True, slots=True)
class KeyRepeat:
    """The last key pressed is still down, and repeats as it would in a text field."""

    name: str


@dataclass(frozen=True, slots=True)
class Typed:
    """Text was typed, with the layout, Shift, dead keys and input methods applied."""

    text: str


@dataclass(frozen=True, slots=True)
class MouseMove:
    """The pointer moved. Over the bars of a resized window, it lies outside the canvas."""

    x: float
    y: float


@dataclass(frozen=True, slots=True)
class MouseDown:
    """A button was pressed: 1 is left, 2 middle, 3 right; 4 and 5 are the wheel, up and down."""

    x: float
    y: float
    button: int = 1


@dataclass(frozen=True, slots=True)
class MouseUp:
    """A mouse button was released."""

    x: float
    y: float
    button: int = 1


@dataclass(frozen=True, slots=True)
class GamepadDown:
    """A button was pressed on gamepad number `pad`.

    Whatever the make, the buttons are "a" (the lowest of the four), "b", "x", "y", "back", "guide",
    "start", "left stick", "right stick", "left shoulder", "right shoulder", "dpad up", "dpad down",
    "dpad left" and "dpad right".
    """

    button: str
    pad: int = 0


@dataclass(frozen=True, slots=True)
class GamepadUp:
    """A gamepad button was released."""

    button: str
    pad: int = 0


@dataclass(frozen=True, slots=True)
class GamepadAxis:
    """A stick or trigger moved. No dead zone is applied.

    "left x", "left y", "right x" and "right y" run from -1 to 1, right and down being positive.
    "left trigger" and "right trigger" run from 0 to 1.
    """

    axis: str
    value: float
    pad: int = 0


def _check_key(name: object) -> None:
    if not isinstance(name, str):
        raise CoveyTypeError(
            f'A key is given by name, such as "space", not as {name!r}. '
            "from_pygame(event) translates one of pygame's events."
        )


KeyEvent = KeyDown | KeyUp | KeyAlias | KeyRepeat | Typed
InputEvent = (
    Quit | KeyEvent | MouseMove | MouseDown | MouseUp | GamepadDown | GamepadUp | GamepadAxis
)
