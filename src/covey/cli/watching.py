"""`--watch`: the run goes on with new code whenever the program is saved, and outlives its errors.

A reload imports the program afresh and sets up a new world. A thread compiles that, while the old
code plays on. Then the old world's state is carried over. Until the last of these has succeeded,
the run and `sys.modules` are the old program's.

A thread that the old code started loses its module's data, and each compile keeps a little memory,
as LLVM never unloads code. To go back to after a failed step, a snapshot is taken four times a
second, or less often if that would cost over a twentieth of the time.

A reload drops the inspector's snapshots, and any setting that `setup` has lost. The inspector shows
a failed step, and can edit or rewind the world and then go on.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import inspect
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from covey.app.program import Program
from covey.app.runner import Run
from covey.cli import saving
from covey.cli.output import say
from covey.cli.sources import Code, Imports, Saves
from covey.errors import FormatError, MissingExtraError, UnsavableError, UsageError
from covey.host import environment
from covey.host.tracebacks import user_traceback
from covey.persist.reloading import Start, as_saved, carry_over
from covey.persist.snapshots import Snapshot, restore, snapshot
from covey.systems.when_hot import is_users_compiled
from covey.world import World, internals

if TYPE_CHECKING:
    from covey.app.display import Display

BREATH = 0.01
"""Seconds that each step leaves to a compile, which would otherwise starve for Python's lock."""
CHECKPOINT_SECONDS = 0.25
CHECKPOINT_SHARE = 0.05
"""The most of the run's time that goes to checkpoints."""


class Candidate(NamedTuple):
    """The program as it was last saved, set up and being compiled."""

    program: Program
    code: Code
    settings: dict[str, object]
    world: World
    compiled: Future[None]
    cause: str
    afresh: bool


class Watch:
    """Listens from before the program is first loaded. Call `start`, and then `following`."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._file = options, Path(options.file).resolve()
        self._imports, self._saves = Imports(self._file.parent), Saves()
        self._saves.include(self._file.parent)
        self._compiler = ThreadPoolExecutor(1, "covey reload")
        self._run: Run
        self._display: Display | None = None
        self._candidate: Candidate | None = None
        self._saved: set[Path] = set()
        self._afresh = False
        self._unstarted: Exception | None = None
        """What has kept the program from starting at all."""
        self._has_failed = False
        """Whether an error is showing."""
        self._start: Start | None = None
        self._unplayed_at: int | None = None
        """The count of steps at which the world is as setup left it."""
        self._checkpoint: tuple[Snapshot, int] | None = None
        self._checkpoint_due = 0.0
        self._is_swapping = False
        self._retired: list[Code] = []

    def close(self) -> None:
        self._saves.close()
        self._compiler.shutdown(cancel_futures=True)

    def start(self, set_up: Callable[[], Run], windowed: bool) -> Run:
        """Return the program's run; or if that fails, an empty one in which to wait for a save."""
        try:
            with self._saves.ignoring_data():
                run = set_up()
            self._note_setup(run.world)
            saving.load_start(run.program, run.world, self._options)
            if windowed:
                _try_drawing(run.world)
        except (UsageError, MissingExtraError):
            raise
        except Exception as error:
            self._unstarted = error
            program = Program.from_functions({"setup": lambda world: None})
            program.name = self._file.name
            run = Run(program, seed=self._options.seed or 0)
        return run

    @contextmanager
    def following(self, run: Run, display: Display | None) -> Iterator[None]:
        """Reload the run in this block. It raises at the end if the program has never started."""
        self._run, self._display = run, display
        self._unplayed_at = None if self._options.load else run.steps
        run.between_steps += [self._tend, self._keep_checkpoint]
        run.while_paused += [self._tend, self._keep_checkpoint]  # The inspector edits and rewinds.
        run.on_swap.append(self._restarted)
        run.recover = self._recover
        if display:
            import pygame

            display.shortcuts[pygame.K_F12] = self.start_afresh
        self._include_folders()
        self._take_checkpoint()
        systems = internals(run.world).schedule.systems
        if environment.compiling_allowed() and any(is_users_compiled(s.fn) for s in systems):
            self._compiler.submit(_warm_up)
        way_out = "F12 starts afresh." if display else "Ctrl-C ends the run."
        say(f"watching {self._file.name}. {way_out}")
        if self._unstarted:
            self._recover(self._unstarted)
        yield
        if self._unstarted:
            raise self._unstarted

    def start_afresh(self) -> None:
        """Reload at the next chance, and keep nothing of the world."""
        self._afresh = True

    # Reloading.

    def _tend(self) -> None:
        if self._display and self._display.frozen and self._run.failure is None:
            self._thaw()  # The inspector has let it go on.
        if self._retired:  # A turn later, so that it does not delay the new code's first frame.
            self._sweep()
        if saved := self._saves.take():
            code = self._imports.files() | {self._file}
            is_unsure = self._has_failed or self._candidate  # It may import what this one did not.
            self._saved |= {p for p in saved if is_unsure or p.suffix != ".py" or p in code}
        try:
            if (self._saved or self._afresh) and self._candidate is None:
                self._candidate = self._set_up()
            if self._candidate and wait([self._candidate.compiled], BREATH).done:
                candidate, self._candidate = self._candidate, None
                if self._saved or self._afresh:
                    self._afresh |= candidate.afresh
                    self._retired.append(candidate.code)
                else:
                    self._take_over(candidate)
        except Exception as error:
            self._unstarted = self._unstarted and error
            self._show(error)

    def _sweep(self) -> None:
        while self._retired:
            self._retired.pop().release()
        gc.collect()  # A world lies on cycles, and the collector does not count arrays' bytes.

    def _set_up(self) -> Candidate:
        cause = ", ".join(sorted({path.name for path in self._saved}))
        afresh, self._afresh, self._saved = self._afresh, False, set()
        old = self._imports.exchange(Code())
        try:
            with self._saves.ignoring_data():
                program = Program.from_file(self._file)
                settings, world = self._settings(program), self._run.new_world(self._run.seed)
                program.set_up(world, settings)
        except BaseException as error:
            self._retired.append(self._imports.exchange(old))
            if isinstance(error, SystemExit):
                raise UsageError(f"The new code called sys.exit({error.code!r}).") from None
            raise
        code = self._imports.exchange(old)
        compiled = self._compiler.submit(world.compile)
        return Candidate(program, code, settings, world, compiled, cause, afresh)

    def _settings(self, program: Program) -> dict[str, object]:
        if self._unstarted:
            return saving.seed_and_settings(program, self._options)[1]
        return {
            name: program.settings.convert(name, it.name) if isinstance(it, Enum) else it
            for name, it in self._run.settings.items()
            if name in program.settings
        }

    def _take_over(self, new: Candidate) -> None:
        run, start = self._run, self._start
        afresh = new.afresh or bool(self._unstarted) or self._unplayed_at == run.steps
        played = b"" if afresh else as_saved(run.world)
        old = self._imports.exchange(new.code)
        try:
            new.compiled.result()
            if afresh:
                self._note_setup(new.world)
                if self._unstarted:
                    saving.load_start(new.program, new.world, self._options)
            else:
                self._start = _carry_over(played, start, new)
            if self._display:
                _try_drawing(new.world)
        except BaseException:
            self._start = start
            self._retired.append(self._imports.exchange(old))
            raise
        self._retired.append(old)
        is_loaded = not afresh or (self._unstarted and self._options.load)
        self._unplayed_at, self._unstarted = None if is_loaded else run.steps, None
        run.settings, self._is_swapping = new.settings, True
        run.swap(new.program, new.world)
        self._include_folders()
        say("started afresh." if new.afresh else f"reloaded {new.cause}.")
        if not afresh and start and start.has_same_ids and not (self._start or start).has_same_ids:
            say("setup spawns other entities than before. Start afresh to get them.")

    def _restarted(self) -> None:
        """The run has another world, from a reload or from the inspector."""
        if not self._is_swapping:
            self._note_setup(self._run.world)
            self._unplayed_at = self._run.steps
            if self._candidate:  # It was set up with the settings and the seed from before.
                self._saved.add(self._file)
        self._is_swapping, self._has_failed, self._run.failure = False, False, None
        self._thaw()
        self._take_checkpoint()

    def _thaw(self) -> None:
        if self._display:
            self._display.banner, self._display.frozen = None, False

    def _note_setup(self, world: World) -> None:
        """Keep what `setup` has made, by which an edit is told from play."""
        try:
            self._start = Start(as_saved(world))
        except UnsavableError as error:
            self._start = None
            say(f"warning: a reload cannot keep this world. {error}")

    def _include_folders(self) -> None:
        folders = [file.parent for file in self._imports.files()]
        if "covey.kit" in sys.modules:
            from covey.kit.tiled.files import MapFiles

            if files := self._run.world.resources.get(MapFiles):
                folders.append(files.folder.resolve())
        for folder in sorted(folders):
            self._saves.include(folder)

    # Errors.

    def _keep_checkpoint(self) -> None:
        if self._run.failure is None and time.perf_counter() >= self._checkpoint_due:
            self._take_checkpoint()

    def _take_checkpoint(self) -> None:
        began, self._checkpoint = time.perf_counter(), None
        with suppress(TypeError):  # It holds what cannot be copied, which a reload will report.
            self._checkpoint = snapshot(self._run.world), self._run.steps
        now = time.perf_counter()
        self._checkpoint_due = now + max(CHECKPOINT_SECONDS, (now - began) / CHECKPOINT_SHARE)

    def _recover(self, error: Exception) -> None:
        """Go back to before a step that has failed, and wait for other code or the inspector."""
        run, display = self._run, self._display
        self._hold(error)
        while run.failure is not None and not run.stopping:
            try:
                if display is None:
                    time.sleep(BREATH)
                elif display.idle():
                    run.stop()
                for task in run.between_steps:
                    task()
            except Exception as another:  # The new code has failed in a pause.
                self._hold(another)

    def _hold(self, error: Exception) -> None:
        self._run.failure = error
        if self._display:
            self._display.frozen = True
        if self._checkpoint:
            with suppress(Exception):  # Only a handler can raise, and by then the state is in.
                taken, self._run.steps = self._checkpoint
                restore(self._run.world, taken)
        self._show(error)

    def _show(self, error: Exception) -> None:
        self._has_failed = True
        outlook = "The game waits." if self._run.failure else "The old code is still running."
        text = f"{error}\n" if isinstance(error, UsageError) else user_traceback(error)
        advice = (
            f"{outlook} Save to try again{', or press F12 to start afresh' * bool(self._display)}."
        )
        print(text, end="", file=sys.stderr)
        say(advice[0].lower() + advice[1:])
        if self._display:
            from covey.app.banner import error_banner

            self._display.banner = error_banner(
                text.replace(os.path.join(self._file.parent, ""), ""), advice
            )


def _try_drawing(world: World) -> None:
    """Raise what the first frame would, as for a damaged image."""
    from covey.app.display import draw

    draw(world)


def _carry_over(played: bytes, start: Start | None, new: Candidate) -> Start:
    types = [*saving.own_types(new.program, new.world), *new.code.modules.values()]
    try:
        return carry_over(played, start, new.world, types)
    except FormatError as error:
        error.args = (f"The world in play does not fit the new code. {error}",)
        _point_at_class(error, new.code)
        raise


def _point_at_class(error: FormatError, code: Code) -> None:
    """Add the line of each of the program's classes that the message names."""
    for word in dict.fromkeys(re.findall(r"\w+", str(error))):
        for name, module in code.modules.items():
            if isinstance(cls := vars(module).get(word), type) and cls.__module__ == name:
                with suppress(OSError):  # It was made by a call.
                    line = inspect.getsourcelines(cls)[1]
                    error.add_note(f'  File "{module.__file__}", line {line}, in class {word}')


def _warm_up() -> None:
    """Pay now for what the first compile of a process costs, as a launch from the cache has not."""
    importlib.import_module("covey.compiler.jit.build")
    importlib.import_module("numba").njit(lambda x: x + 1.0)(0.0)
