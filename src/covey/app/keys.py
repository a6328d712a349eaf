"""The names of keys and buttons. They are checked, or a misspelt one would just never work."""

import re

from covey.core.errors import CoveyValueError, suggest

KEYS = frozenset(
    [
        *("space", "return", "enter", "escape", "tab", "backspace", "delete", "insert", "clear"),
        *("up", "down", "left", "right", "home", "end", "page up", "page down", "equals", "euro"),
        *(
            f"{side} {key}"
            for side in ("left", "right")
            for key in ("shift", "ctrl", "alt", "meta")
        ),
        *("caps lock", "numlock", "scroll lock", "print screen", "sys req", "pause", "break"),
        *("menu", "compose", "help", "power", "alt gr", "AC Back", "CurrencySubUnit"),
        *(f"f{number}" for number in range(1, 16)),
        *(f"[{key}]" for key in "0123456789./*-+"),
    ]
)
POSITIONS = {
    **dict(enumerate("abcdefghijklmnopqrstuvwxyz1234567890", 4)),
    **dict(enumerate("-=[]\\", 45)),
    **dict(enumerate(";'`,./", 51)),
}
"""By USB scan code, what a US keyboard has there. The other keys are the same on every layout."""
_AT = frozenset(f"at {name}" for name in POSITIONS.values())
_NUMBERED = re.compile(r"key \d+")

# Both in the order in which SDL numbers them.
GAMEPAD_BUTTONS = (
    *("a", "b", "x", "y", "back", "guide", "start"),
    *("left stick", "right stick", "left shoulder", "right shoulder"),
    *("dpad up", "dpad down", "dpad left", "dpad right"),
)
GAMEPAD_AXES = ("left x", "left y", "right x", "right y", "left trigger", "right trigger")


def is_key(name: str) -> bool:
    """Say whether a keyboard can send this name."""
    if len(name) == 1:
        return name == name.lower() and name.isprintable() and name != " "
    return name in KEYS or name in _AT or bool(_NUMBERED.fullmatch(name))


def key_hint(name: str) -> str:
    """Return a sentence, after a space, that names the nearest key; or nothing."""
    plain = name.lower().removeprefix("k_").strip() or "space"
    return suggest(plain, [plain] if is_key(plain) else KEYS | _AT)


def check_gamepad_name(name: str, kind: str, names: tuple[str, ...]) -> None:
    """Raise unless a gamepad has this "button" or "axis"."""
    if name not in names and not re.fullmatch(rf"{kind} \d+", str(name)):
        raise CoveyValueError(f'A gamepad has no {kind} "{name}" (it has {", ".join(names)}).')
