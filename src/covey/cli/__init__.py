"""The `covey` command. A module adds its subcommands in a `register` function."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from covey.cli import play, sweep
from covey.cli.output import INTERRUPTED, explain, say
from covey.errors import UsageError

__all__ = ["main"]

COMMANDS = (play, sweep)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line. Return 0, or 1 for a failure, 2 for a misuse, 130 if interrupted."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Under pythonw, or frozen with --windowed.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "replace":
        # On Windows a pipe has a legacy code page, and a name outside it must not fail the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _Parser(prog="covey", description="Run programs made with Covey.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands)
    try:
        words = list(sys.argv[1:] if argv is None else argv)
        if words and words[0].endswith(".py"):
            raise UsageError(f"Give a command first: covey run {words[0]}")
        options, extra = parser.parse_known_args(words)
        if extra:
            raise UsageError(_unrecognized(extra, words[0] if "execute" in options else None))
        if "execute" not in options:
            raise UsageError(f"Give a command: {', '.join(commands.choices)}. See covey --help.")
        status: int = options.execute(options)
        return status
    except KeyboardInterrupt:
        say("interrupted.")
        return INTERRUPTED
    except Exception as error:
        return explain(error)


def _unrecognized(extra: list[str], command: str | None) -> str:
    start = f"unrecognized arguments: {' '.join(extra)}."
    if command is None:
        return f"{start} See covey --help."
    return f"{start} A setting is written --set NAME=VALUE. See covey {command} --help."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.rstrip('.')}. See {self.prog} --help.")


class _Version(argparse.Action):
    """Unlike argparse's own action, looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"covey {version('covey')}")
        parser.exit()
