"""What a results file's rows came from. It is kept beside the file, which stays a plain table."""

from __future__ import annotations

from pathlib import Path

import msgspec

from covey.core.errors import FormatError, ResultsError
from covey.core.host.files import replacing

PROGRAM = "the program"


class Origin(msgspec.Struct):
    steps: int
    every: int | None
    code: dict[str, str]
    """A digest of the program, and one of each module beside it by name."""
    version: int = 1

    def check(self, results: Path, allow_changes: bool) -> str | None:
        """Refuse to add to rows of another origin. Return a warning if theirs is not known."""
        try:
            earlier = msgspec.json.decode(_beside(results).read_bytes(), type=Origin)
        except (OSError, ValueError, msgspec.DecodeError):
            warning = (
                f"{results.name} has no readable {_beside(results).name} beside it, so its runs "
                "are taken to have had these steps and this code."
            )
            return None if allow_changes else warning
        if earlier.every != self.every:
            raise FormatError(
                f"{results.name} is from a sweep with every={earlier.every}, and this one has "
                f"every={self.every}. Give the same, or name another file."
            )
        changes = [
            f"{name} has changed"
            for name, digest in self.code.items()
            if earlier.code.get(name, digest) != digest
        ]
        if earlier.steps != self.steps:
            changes.insert(0, f"they took {earlier.steps:,} steps, not {self.steps:,}")
        if changes and not allow_changes:
            raise FormatError(
                f"The runs in {results.name} are not like these: {', and '.join(changes)}. Name "
                "another file, or mix them with --allow-changes (in Python, allow_changes=True)."
            )
        self.code = earlier.code | self.code
        return None

    def write(self, results: Path) -> None:
        try:
            with replacing(_beside(results)) as file:
                file.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
        except OSError as error:
            raise ResultsError(f"Cannot write {_beside(results)}: {error.strerror}.") from error


def _beside(results: Path) -> Path:
    return results.with_name(f"{results.name}.sweep")
