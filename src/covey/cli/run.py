"""`covey run FILE.py`: plays a program of the user's."""

from __future__ import annotations

import argparse
from typing import Any

from covey.app.program import Program
from covey.cli.play import add_play_options, play


def register(commands: argparse._SubParsersAction[Any]) -> None:
    summary = "Run a program: a Python file with setup(world)."
    parser = commands.add_parser("run", help=summary, description=summary)
    parser.add_argument("file", metavar="FILE.py", help="the program")
    add_play_options(parser)
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    return play(lambda: Program.from_file(options.file), options)
