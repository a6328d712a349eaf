"""`--save`, `--load`, `--record` and `--replay`, and the checksum in `--json`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import covey
from covey.app.events import Quit
from covey.app.program import Program
from covey.app.runner import Driver, Run
from covey.app.settings import split_settings
from covey.cli.arguments import input_file, output_file
from covey.cli.output import say
from covey.errors import SettingError, UnsavableError, UsageError
from covey.world import World, internals

if TYPE_CHECKING:  # Imported where they are used, as most runs save nothing.
    from covey.persist.files import FileKind
    from covey.persist.recording import Recorder
    from covey.persist.replaying import Playback


def add_saving_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--save", type=output_file, metavar="FILE", help="save the world when the run ends")
    add("--load", type=input_file, metavar="FILE", help="after setup(), go on from a save")
    add("--record", type=output_file, metavar="FILE", help="record the run")
    add("--replay", type=input_file, metavar="FILE", help="play a recording, in place of input")


def check_saving_options(options: argparse.Namespace) -> None:
    if options.watch and (options.record or options.replay):
        other = "--record" if options.record else "--replay"
        raise UsageError(f"--watch cannot go with {other}, as a replay needs the same code.")
    if options.replay and (options.load or options.record):
        other = "--load" if options.load else "--record"
        raise UsageError(f"--replay cannot go with {other}, as it has its own start and input.")
    recorded, saves = options.record or options.replay, filter(None, (options.save, options.load))
    if recorded and os.path.realpath(recorded) in map(os.path.realpath, saves):
        raise UsageError(f"{recorded.name} cannot be both a recording and a save.")
    if options.save or options.record:
        from covey.persist.files import RECORDING, SAVE

        _check_replaceable("--save", options.save, SAVE)
        _check_replaceable("--record", options.record, RECORDING)


def _check_replaceable(option: str, path: Path | None, kind: FileKind) -> None:
    """Refuse to write over a file of another kind, such as the program, one Tab away."""
    if path is None or not path.is_file() or not os.access(path, os.R_OK):
        return
    with open(path, "rb") as file:
        start = file.read(len(kind.magic))
    if not kind.magic.startswith(start):
        raise UsageError(
            f"{option} would overwrite {path.name}, which is not a Covey {kind.noun}. "
            "Give another name, or delete it first."
        )


def seed_and_settings(
    program: Program, options: argparse.Namespace
) -> tuple[int, dict[str, object]]:
    """Return those that were given. A replay takes the rest from its recording."""
    seed, texts = options.seed, split_settings(options.set)
    if options.replay:
        from covey.persist.replaying import origin_of

        origin = origin_of(options.replay)
        seed = origin.seed if seed is None else seed
        texts = _recordable(program, origin.settings) | texts
    return seed or 0, program.settings.parse(texts)


def _recordable(program: Program, texts: dict[str, str]) -> dict[str, str]:
    """Return the settings that are numbers or choices.

    A recording is passed on, so it neither gives away a text or a path, nor gets to choose one.
    """
    kept = {}
    for name, text in texts.items():
        with suppress(SettingError):
            if isinstance(program.settings.convert(name, text), int | float | Enum | None):
                kept[name] = text
    return kept


def load_start(program: Program, world: World, options: argparse.Namespace) -> None:
    """Carry out `--load`."""
    if options.load:
        covey.load(world, options.load, own_types(program, world))


@contextmanager
def journaled(
    run: Run, driver: Driver, options: argparse.Namespace, windowed: bool
) -> Iterator[tuple[Driver, int | None]]:
    """Record or replay the block as the options say. Give its driver, and a replay's steps."""
    if options.replay:
        from covey.persist.replaying import Playback

        with Playback(run.world, options.replay, own_types(run.program, run.world)) as playback:
            yield _Replaying(run, playback, driver, windowed), playback.steps
    elif options.record:
        from covey.persist.recording import recording

        with recording(run.world, options.record) as recorder:
            recorder.origin.seed = options.seed or 0
            recorder.origin.settings = _recordable(run.program, split_settings(options.set))
            scripted = not windowed and hasattr(run.program.module, "script")
            yield _Scripted(driver, recorder) if scripted else driver, None
    else:
        yield driver, None


def finish(world: World, options: argparse.Namespace) -> dict[str, object]:
    """Carry out `--save`, and return what `--json` says of the state."""
    if options.save:
        covey.save(world, options.save)
    if not options.json:
        return {}
    try:
        return {"checksum": covey.checksum(world)}
    except UnsavableError as error:
        say(f"warning: the checksum is null. {error}")
        return {"checksum": None}


class _Replaying:
    """Takes input and time from a recording. Of a window's input, only closing it counts.

    The events that the program's `script` returns are ignored, and it is called only if it may have
    changed the world directly while it was recorded. A `Quit` does not end the replay.
    """

    def __init__(self, run: Run, playback: Playback, driver: Driver, windowed: bool) -> None:
        self._run, self._playback, self._driver, self._windowed = run, playback, driver, windowed
        self._quit = False
        run.world.on(Quit, lambda _: setattr(self, "_quit", True))

    def poll(self) -> Iterable[object]:
        if self._windowed and any(isinstance(event, Quit) for event in self._driver.poll()):
            self._run.stop()
        if self._playback.script_has_state:
            self._playback.repeat(partial(self._run.program.script, self._run.world))
        return ()

    def step(self) -> None:
        self._playback.step()
        if self._quit:  # Only the recording ends a replay: quitting early is going another way.
            self._run.stopping = self._quit = False

    def show(self) -> None:
        self._playback.repeat(self._driver.show)


class _Scripted:
    """Lets the recorder see whether the program's `script` keeps state in the world."""

    def __init__(self, driver: Driver, recorder: Recorder) -> None:
        self._driver, self._recorder = driver, recorder

    def poll(self) -> Iterable[object]:
        events = self._driver.poll()
        self._recorder.script_has_run()
        return events

    def step(self) -> None:
        self._driver.step()

    def show(self) -> None:
        self._driver.show()


def own_types(program: Program, world: World) -> list[type | ModuleType]:
    """Return the program's modules, and those classes in its world that no such module holds."""
    from covey.persist.classes import is_library, is_own

    main = program.module
    folder = Path(main.__file__ or "").parent
    modules = [
        module
        for name, module in list(sys.modules.items())
        if Path(str(getattr(module, "__dict__", {}).get("__file__"))).is_relative_to(folder)
        and not is_library(name)
        and name.partition(".")[0] not in ("covey", "__main__")
    ]
    parts = internals(world)
    in_use = parts.store.seen | parts.store.links.tables.keys()
    in_use |= parts.resources.values.keys() - parts.resources.transient
    others = (c for c in in_use if "<locals>" in c.__qualname__ or is_library(c.__module__))
    return [main, *modules, *(cls for cls in others if not is_own(cls))]
