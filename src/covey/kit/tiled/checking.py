"""The type and range of each value that is read from Tiled's files, the same in both formats."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from covey.errors import CoveyValueError


class Rule(NamedTuple):
    words: str
    holds: Callable[[Any], object]
    from_text: Callable[[str], Any] = str
    """XML has only text, which this reads."""

    def read(self, what: str, given: Any, is_xml: bool) -> Any:
        try:
            value = self.from_text(given) if is_xml else given
            if self.holds(value):
                return value
        except (ValueError, KeyError, OverflowError):
            pass
        raise CoveyValueError(f"{what} must be {self.words}, not {reprlib.repr(given)}.")


def _number(words: str, low: float = -math.inf, high: float = math.inf) -> Rule:
    return Rule(
        words, lambda v: type(v) in (int, float) and math.isfinite(v) and low <= v <= high, float
    )


def _whole(words: str, low: int, high: int = (1 << 31) - 1) -> Rule:
    return Rule(words, lambda v: type(v) is int and low <= v <= high, int)


def _one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(filter(None, choices))}", choices.__contains__)


def _are_points(text: str) -> bool:
    return all(math.isfinite(float(x) + float(y)) for x, y in (p.split(",") for p in text.split()))


TEXT, NUMBER = Rule("text", lambda v: isinstance(v, str)), _number("a finite number")
_FLAGS = {"0": False, "1": True, "false": False, "true": True}
FLAG = Rule("true or false", lambda v: v in (0, 1), _FLAGS.__getitem__)
COLOUR = Rule(
    "a colour, like #ff8000",
    lambda v: isinstance(v, str) and re.fullmatch("(#?([0-9a-fA-F]{2}){3,4})?", v),
)
_WHOLE, _COUNT = _whole("a whole number", -(1 << 31)), _whole("a whole number from 0", 0)
_LENGTH, _SHARE = _number("a finite number from 0", 0), _number("a number from 0 to 1", 0, 1)
_SIDES = ("topleft", "top", "topright", "left", "right", "bottomleft", "bottom", "bottomright")

_BY_RULE = {
    TEXT: "name type class source template image orientation encoding compression",
    NUMBER: "x y rotation offsetx offsety parallaxx parallaxy parallaxoriginx parallaxoriginy",
    _COUNT: "id width height tilewidth tileheight imagewidth imageheight tilecount columns margin "
    "spacing tileid duration",
    _whole("a whole number from 1", 1): "firstgid",
    _whole("a tile's number", 0, (1 << 32) - 1): "gid",
    _SHARE: "opacity",
    Rule("a list or text", lambda v: isinstance(v, list | str)): "data",
    FLAG: "visible infinite repeatx repeaty ellipse point",
    COLOUR: "tintcolor trans transparentcolor",
    Rule(
        "pairs of numbers, like 0,0 8,4", lambda v: isinstance(v, str) and _are_points(v)
    ): "points",
    _one_of("right-down", "right-up", "left-down", "left-up"): "renderorder",
    _one_of("topdown", "index"): "draworder",
    _one_of("tile", "grid"): "tilerendersize",
    _one_of("stretch", "preserve-aspect-fit"): "fillmode",
    _one_of("unspecified", "center", *_SIDES): "objectalignment",
}
_RULES = {key: rule for rule, keys in _BY_RULE.items() for key in keys.split()}
_OWN_RULES = {
    "object": _RULES | {"width": _LENGTH, "height": _LENGTH},
    "tile": _RULES | {"x": _COUNT, "y": _COUNT},
    "chunk": _RULES | {"x": _WHOLE, "y": _WHOLE},
    "tileoffset": _RULES | {"x": _WHOLE, "y": _WHOLE},
    "text": {"text": TEXT},
}

_LISTS = {"layers": "layer", "tilesets": "tileset", "tiles": "tile", "objects": "object"}
_LISTS |= {"chunks": "chunk", "animation": "frame", "polygon": "point", "polyline": "point"}
_TABLES = ("tileset", "tileoffset", "objectgroup", "object", "text")
"""With `_LISTS`, the keys under which JSON has elements."""
_TAGS = {*_LISTS, *_LISTS.values(), *_TABLES, "image", "imagelayer", "group", "data"}
TABLE = Rule("a table", lambda v: isinstance(v, dict))
TABLES = Rule("a list of tables", lambda v: isinstance(v, list) and all(map(TABLE.holds, v)))


def check(node: Element | dict[str, Any], tag: str = "") -> None:
    """Raise for the first wrong value, naming each element on the way to it."""
    is_xml, rules = isinstance(node, Element), _OWN_RULES.get(tag, _RULES)
    for key, value in node.items():
        if key in rules:
            rules[key].read(f"Its {key}", value, is_xml)
    for kind, child in _children(node, tag):
        try:
            check(child, kind)
        except CoveyValueError as error:
            name = child.get("name")
            label = f'"{name}"' if name and isinstance(name, str) else child.get("id", "")
            raise CoveyValueError(f"{kind} {label}".strip() + f": {error}") from None


def _children(node: Element | dict[str, Any], tag: str) -> list[tuple[str, Any]]:
    if isinstance(node, Element):  # A layer's tiles are checked as they are unpacked.
        tags = ("chunk",) if tag in ("data", "chunk") else _TAGS
        return [(child.tag, child) for child in node if child.tag in tags]
    found = []
    for key, value in node.items() if tag != "text" else ():
        if key in _LISTS:
            found += [(_LISTS[key], each) for each in TABLES.read(f"Its {key}", value, False)]
        elif key in _TABLES:
            found.append((key, TABLE.read(f"Its {key}", value, False)))
    return found
