"""From a file, however an editor saved it, to plain tables and lists."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec

from covey.core.errors import FormatError
from covey.core.host.files import naming
from covey.core.host.text import decode
from covey.scenes import limits
from covey.scenes.place import Place, escaped, quote

_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]')
_TOML_TEXT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_TOML_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{limits.NESTING}}}")
_LOOKALIKES = {
    "\u201c\u201d\u2018\u2019": 'The line has curly quotes: write straight ones (").',
    "\u00a0\u202f\u200b\ufeff": "The line has a no-break or invisible space: type it again.",
    "\u2212\u2013": "The line has a dash that is not a plain minus sign (-).",
    "\0": "The line has zero bytes: save the file with the encoding UTF-8.",
}


def load(path: Path, place: Place) -> Any:
    """Return what a TOML or JSON file holds."""
    suffix = path.suffix.lower()
    if suffix not in (".toml", ".json"):
        raise place.error("A scene file's name ends in .toml or .json, which tells its format.")
    with naming(str(path)), path.open("rb") as file:
        data = file.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise place.error(
            f"It is larger than a scene may be ({limits.FILE_BYTES >> 20} MB). Split it into "
            "several scenes, or store the world with covey.save()."
        )
    text = decode(data).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _json(text, place) if suffix == ".json" else _toml(text, place)


def _json(text: str, place: Place) -> Any:
    if not text.strip():
        raise place.error("It is empty. The smallest JSON scene is {}.")
    _scan_json(text, place)
    data = text.encode()
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError as error:
        reason, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = data.count(b"\n", 0, int(byte.rstrip(")"))) + 1 if byte else 0
        where = f" (at line {line})" if line else ""
        raise _malformed("JSON", reason + where, text, line, place) from None


def _scan_json(text: str, place: Place) -> None:
    """Refuse deep nesting, and a repeated key, of which the parser would keep the last."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[2] and open_keys:
            key = _unescape(token[1])
            if key in open_keys[-1]:
                line = text.count("\n", 0, token.start()) + 1
                raise place.error(
                    f"Line {line} repeats the key {quote(key)} in one object. Keep one of them."
                )
            open_keys[-1].add(key)
        elif token[0] in "[{":
            open_keys.append(set())
            if len(open_keys) > limits.NESTING:
                raise _too_deep(place)
        elif not token[1] and open_keys:
            open_keys.pop()


def _unescape(key: str) -> str:
    try:
        return msgspec.json.decode(key, type=str) if "\\" in key else key[1:-1]
    except msgspec.DecodeError:  # The parser reports it, with its line.
        return key


def _toml(text: str, place: Place) -> Any:
    # The parser's time and memory grow with the square of a dotted key's length.
    if _TOML_LONG_KEY.search(_TOML_TEXT.sub("", text)):
        raise _too_deep(place)
    try:
        document = msgspec.toml.decode(text)
    except RecursionError:
        raise _too_deep(place) from None
    except (msgspec.DecodeError, ValueError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise _malformed("TOML", str(error), text, int(line[1]) if line else 0, place) from None
    level = [document]
    for _ in range(limits.NESTING):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise _too_deep(place)
    return document


def _malformed(format: str, reason: str, text: str, line: int, place: Place) -> FormatError:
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
    return place.error(message)


def _too_deep(place: Place) -> FormatError:
    return place.error(f"Its tables and lists nest more than {limits.NESTING} deep.")
