"""Running a `@compiled` system."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.compiler.marker import Options
from covey.systems.runner import PlainRunner

if TYPE_CHECKING:
    from covey.systems.system import Runner, System


def native_runner(system: System, options: Options) -> Runner:
    """Return the runner of a function marked `@compiled`. Called by `add_system`."""
    return PlainRunner(system)
