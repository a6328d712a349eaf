"""From a file, however an editor saved it, to plain tables and lists; and locations in it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from covey.errors import FormatError, suggest
from covey.host.files import naming
from covey.host.text import decode

# Each limit is far above real use, and docs/scenes.md states them.
MOST_BYTES = 16 * 1024 * 1024

MOST_NESTING = 64
"""Tables and lists inside each other; also prefabs that extend or contain each other."""

MOST_ENTITIES = 1_000_000
"""In one spawn, with every prefab and child counted."""

MOST_VALUES = 20_000_000
"""Components, fields and list items in one spawn."""

_LONGEST = 60
_LISTED = 12

_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]')
_TOML_TEXT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_TOML_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MOST_NESTING}}}")
_LOOKALIKES = {
    "\u201c\u201d\u2018\u2019": 'The line has curly quotes: write straight ones (").',
    "\u00a0\u202f\u200b\ufeff": "The line has a no-break or invisible space: type it again.",
    "\u2212\u2013": "The line has a dash that is not a plain minus sign (-).",
    "\0": "The line has zero bytes: save the file with the encoding UTF-8.",
}


class Location(NamedTuple):
    """The file itself, or one step down from another location."""

    step: str | int
    above: Location | None = None
    name: str | None = None
    """The entity's name, which finds it faster than its index does."""

    def at(self, step: str | int) -> Location:
        return Location(step, self)

    @property
    def path(self) -> str:
        """As in `entities[3] ("boss").components.Health`; empty for the file itself."""
        if self.above is None:
            return ""
        if isinstance(self.step, int):
            named = f" ({quote(self.name)})" if self.name else ""
            return f"{self.above.path}[{self.step}]{named}"
        bare = re.fullmatch(r"[\w-]{1,60}", self.step)
        return f"{self.above.path}.{self.step if bare else quote(self.step)}".removeprefix(".")

    def error(self, message: str) -> FormatError:
        file = self
        while file.above is not None:
            file = file.above
        return FormatError(f"{file.step}{'' if file is self else ', at ' + self.path}: {message}")

    def mismatch(self, value: Any, wanted: str) -> FormatError:
        """Return the error for a value of the wrong type."""
        return self.error(f"Expected {wanted}, but found {quote(value)}.")

    def unknown(self, what: str, name: str, known: Collection[str], hint: str = "") -> FormatError:
        """Return the error for a name that is not among those known, with the nearest that is."""
        advice = suggest(name[:_LONGEST].strip(), known) or hint
        if not advice and len(known) <= _LISTED:
            advice = f" There is: {', '.join(known)}." if known else " There are none."
        return self.error(f"Unknown {what} {quote(name)}.{advice}")

    def table(self, value: Any, wanted: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.mismatch(value, wanted)
        return value

    def items(self, value: Any, wanted: str) -> list[Any]:
        if not isinstance(value, list):
            raise self.mismatch(value, wanted)
        return value

    def text(self, value: Any, wanted: str) -> str:
        if not isinstance(value, str):
            raise self.mismatch(value, wanted)
        return value


def quote(value: Any) -> str:
    """Return a value much as a file writes it, cut short if it is long."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a huge number"
    text = text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
    # An invisible character is often the very reason why a name does not match.
    return escaped(text)


def escaped(text: str) -> str:
    """Spell out the characters that cannot be seen."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def load(path: Path, location: Location) -> Any:
    """Return what a TOML or JSON file holds."""
    suffix = path.suffix.lower()
    if suffix not in (".toml", ".json"):
        raise location.error("A scene file's name ends in .toml or .json, which tells its format.")
    with naming(str(path)), path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise location.error(
            f"It is larger than a scene may be ({MOST_BYTES >> 20} MB). Split it into "
            "several scenes, or store the world with covey.save()."
        )
    text = decode(data).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _json(text, location) if suffix == ".json" else _toml(text, location)


def _json(text: str, location: Location) -> Any:
    if not text.strip():
        raise location.error("It is empty. The smallest JSON scene is {}.")
    _scan_json(text, location)
    data = text.encode()
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError as error:
        reason, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = data.count(b"\n", 0, int(byte.rstrip(")"))) + 1 if byte else 0
        where = f" (at line {line})" if line else ""
        raise _malformed("JSON", reason + where, text, line, location) from None


def _scan_json(text: str, location: Location) -> None:
    """Refuse deep nesting, and a repeated key, of which the parser would keep the last."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[2] and open_keys:
            key = _unescape(token[1])
            if key in open_keys[-1]:
                line = text.count("\n", 0, token.start()) + 1
                raise location.error(
                    f"Line {line} repeats the key {quote(key)} in one object. Keep one of them."
                )
            open_keys[-1].add(key)
        elif token[0] in "[{":
            open_keys.append(set())
            if len(open_keys) > MOST_NESTING:
                raise _too_deep(location)
        elif not token[1] and open_keys:
            open_keys.pop()


def _unescape(key: str) -> str:
    try:
        return msgspec.json.decode(key, type=str) if "\\" in key else key[1:-1]
    except msgspec.DecodeError:  # The parser reports it, with its line.
        return key


def _toml(text: str, location: Location) -> Any:
    # The parser's time and memory grow with the square of a dotted key's length.
    if _TOML_LONG_KEY.search(_TOML_TEXT.sub("", text)):
        raise _too_deep(location)
    try:
        document = msgspec.toml.decode(text)
    except RecursionError:
        raise _too_deep(location) from None
    except (msgspec.DecodeError, ValueError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise _malformed("TOML", str(error), text, int(line[1]) if line else 0, location) from None
    level = [document]
    for _ in range(MOST_NESTING):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise _too_deep(location)
    return document


def _malformed(format: str, reason: str, text: str, line: int, location: Location) -> FormatError:
    message = f"It is not valid {format}: {reason[:200]}."
    if line:
        written = text.split("\n", line)[line - 1]
        for characters, advice in _LOOKALIKES.items():
            if any(character in written for character in characters):
                message += f" {advice}"
        if format == "JSON" and re.search(r"(^|\s)(//|/\*|#)", written):
            message += " JSON has no comments; TOML has."
        if format == "JSON" and re.search(r"[\s:,\[]-?(NaN|Infinity)\b", written):
            message += ' JSON has no such number: write "nan", "inf" or "-inf", in quotes.'
        if len(written) <= 200:
            message += f"\n    {escaped(written.strip())}"
    return location.error(message)


def _too_deep(location: Location) -> FormatError:
    return location.error(f"Its tables and lists nest more than {MOST_NESTING} deep.")
