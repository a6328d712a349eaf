"""`covey demo NAME`: plays one of the programs in `covey.demos`."""

from __future__ import annotations

import argparse
import pkgutil
from typing import Any

from covey import demos
from covey.app.program import Program
from covey.cli.play import add_play_options, play
from covey.core.errors import UsageError, suggest


def demo_names() -> list[str]:
    """Return the demos' names, without importing them."""
    found = pkgutil.iter_modules(demos.__path__)
    return sorted(module.name for module in found if not module.name.startswith("_"))


def register(commands: argparse._SubParsersAction[Any]) -> None:
    names = ", ".join(demo_names())
    summary = f"Run a demo: {names}."
    parser = commands.add_parser("demo", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", nargs="?", help=names)
    add_play_options(parser)
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    names = demo_names()
    if options.name is None:
        raise UsageError(f"Name a demo: {', '.join(names)}.")
    if options.name not in names:
        raise UsageError(
            f'There is no demo "{options.name}" (there are {", ".join(names)}).'
            + suggest(options.name, names)
        )
    return play(lambda: Program.from_module(f"{demos.__name__}.{options.name}"), options)
