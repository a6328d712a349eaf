"""`--inspect` and its companions, for `covey run` and `covey demo`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from covey.app.runner import HEADLESS_STEPS, Driver, Run
from covey.cli.arguments import port
from covey.cli.output import say

if TYPE_CHECKING:
    from covey.app.display import Display


def add_inspect_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--inspect", action="store_true", help="serve a page that shows the world, on this machine")
    add("--inspect-paused", action="store_true", help="the same, and wait before the first step")
    add("--inspect-port", type=port, metavar="N", help="the same, on this port (default: any)")


def inspected(
    run: Run, display: Display | None, options: argparse.Namespace
) -> AbstractContextManager[Callable[[int | None, Driver], None]]:
    """Return a block in which the run is inspected, if asked for. It gives the run's `play`."""
    if not (options.inspect or options.inspect_paused or options.inspect_port is not None):
        return nullcontext(run.play)
    from covey.inspector.running import inspecting

    replaying = bool(getattr(options, "replay", None))
    if display is None and options.steps is None and not (options.inspect_paused or replaying):
        say(
            f"this run ends after {HEADLESS_STEPS} steps. "
            "For time to look, use --inspect-paused or more --steps."
        )
    return inspecting(run, display, port=options.inspect_port or 0, paused=options.inspect_paused)
