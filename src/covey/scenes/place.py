"""`Place`: where in a scene file something is written, and the errors that point there."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from covey.core.errors import FormatError, suggest

_LONGEST = 60
_LISTED = 12


class Place(NamedTuple):
    """The file itself, or one step down from another place."""

    step: str | int
    above: Place | None = None
    name: str | None = None
    """The entity's name, which finds it faster than its index does."""

    def at(self, step: str | int) -> Place:
        return Place(step, self)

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
