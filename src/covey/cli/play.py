"""`covey run` and `covey demo`: their options, and a run from start to result."""

from __future__ import annotations

import argparse
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey import Entity, World, demos
from covey.app import Window, backend
from covey.app.program import Program
from covey.app.runner import HEADLESS_STEPS, Driver, Headless, Run
from covey.cli import saving
from covey.cli.arguments import count, image_file, port, seed
from covey.cli.output import print_json, print_summary, say, stdout_to_stderr
from covey.cli.profile import Profile
from covey.errors import UsageError, suggest
from covey.host.progress import ProgressBar

if TYPE_CHECKING:
    from covey.app.display import Display
    from covey.cli.watching import Watch


def register(commands: argparse._SubParsersAction[Any]) -> None:
    summary = "Run a program: a Python file with setup(world)."
    parser = commands.add_parser("run", help=summary, description=summary)
    parser.add_argument("file", metavar="FILE.py", help="the program")
    _add_options(parser)
    parser.add_argument("--watch", action="store_true", help="go on with new code at each save")
    parser.set_defaults(execute=_run_file)

    names = ", ".join(demo_names())
    summary = f"Run a demo: {names}."
    parser = commands.add_parser("demo", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", nargs="?", help=names)
    _add_options(parser)
    parser.set_defaults(execute=_run_demo, watch=False)


def _run_file(options: argparse.Namespace) -> int:
    return _play(lambda: Program.from_file(options.file), options)


def demo_names() -> list[str]:
    """Return the demos' names, without importing them."""
    found = pkgutil.iter_modules(demos.__path__)
    return sorted(module.name for module in found if not module.name.startswith("_"))


def _run_demo(options: argparse.Namespace) -> int:
    names = demo_names()
    if options.name is None:
        raise UsageError(f"Name a demo: {', '.join(names)}.")
    if options.name not in names:
        raise UsageError(
            f'There is no demo "{options.name}" (there are {", ".join(names)}).'
            + suggest(options.name, names)
        )
    return _play(lambda: Program.from_module(f"{demos.__name__}.{options.name}"), options)


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an argument for setup()")
    add("--seed", type=seed, metavar="N", help="the world's seed (default: 0)")
    add("--headless", action="store_true", help="open no window, and step as fast as possible")
    add("--steps", type=count, metavar="N", help=f"stop after N steps (headless: {HEADLESS_STEPS})")
    add("--json", action="store_true", help="print the result as JSON, alone on standard output")
    add("--profile", action="store_true", help="print where the steps' time went")
    add("--screenshot", type=image_file, metavar="OUT.png", help="draw the last frame to a file")
    saving.add_saving_options(parser)
    add("--inspect", action="store_true", help="serve a page that shows the world, on this machine")
    add("--inspect-paused", action="store_true", help="the same, and wait before the first step")
    add("--inspect-port", type=port, metavar="N", help="the same, on this port (default: any)")


def _play(load: Callable[[], Program], options: argparse.Namespace) -> int:
    """Load a program, run it as the options say, and print the result."""
    with stdout_to_stderr() if options.json else nullcontext(), ExitStack() as stack:
        saving.check_saving_options(options)
        windowed, watch = _start_pygame(load, options), None
        if options.watch:
            from covey.cli.watching import Watch

            watch = stack.enter_context(closing(Watch(options)))
            run = watch.start(lambda: _set_up(load(), windowed, options), windowed)
        else:
            run = _set_up(load(), windowed, options)
            saving.load_start(run.program, run.world, options)
        with run.stopping_on_ctrl_c(on_sigterm_too=bool(options.save or options.record)):
            _take_steps(run, windowed, watch, options)
            state = saving.finish(run.world, options)
            if options.screenshot:
                _screenshot(run, options.screenshot)
            result = _result(run) | state
    (print_json if options.json else print_summary)(result)
    return 0


def _start_pygame(load: Callable[[], Program], options: argparse.Namespace) -> bool:
    """Start it before the program loads, if it will be used. Return whether there is a window."""
    windowed = False
    try:
        if not options.headless:
            windowed = backend.start_on_display()
        elif options.screenshot:
            backend.start_unseen("--screenshot")
    except ImportError:
        load()  # A wrong file name matters more than a missing package.
        raise
    return windowed


def _set_up(program: Program, windowed: bool, options: argparse.Namespace) -> Run:
    seed, settings = saving.seed_and_settings(program, options)
    screen = None
    if windowed:
        from covey.app.display import LoadingScreen

        screen = LoadingScreen(program.name)
    run = Run(program, settings, seed, screen)
    for warning in _setup_warnings(run.world):
        say(f"warning: {warning}")
    return run


def _take_steps(run: Run, windowed: bool, watch: Watch | None, options: argparse.Namespace) -> None:
    limit = options.steps
    driver: Driver
    display = None
    with ExitStack() as stack:
        if windowed:
            from covey.app.display import Display

            driver = display = stack.enter_context(closing(Display(run.world, run.program.name)))
            run.on_swap.append(lambda: display.attach(run.world))
        else:
            driver = Headless(run)
        driver, most = stack.enter_context(saving.journaled(run, driver, options, windowed))
        if most is not None:
            limit = most if limit is None else min(limit, most)
        if watch and not (windowed or options.headless):
            say("no display, so running headless.")
        elif not (watch or windowed):
            limit = HEADLESS_STEPS if limit is None else limit
            if not options.headless:
                say(f"no display, so running {limit:,} steps headless.")
            bar = stack.enter_context(closing(ProgressBar(run.program.name, limit, "steps")))
            run.between_steps.append(bar.advance)
        profile = Profile(run) if options.profile else None
        if watch:
            stack.enter_context(watch.following(run, display))
        with _inspected(run, display, options) as play_steps:
            play_steps(limit, driver)
    if profile:
        profile.print_table()


def _screenshot(run: Run, path: Path) -> None:
    from covey.app.display import screenshot

    screenshot(run.world, path)


def _result(run: Run) -> dict[str, object]:
    return {"steps": run.steps, "entities": len(run.world), "report": run.program.report(run.world)}


def _inspected(
    run: Run, display: Display | None, options: argparse.Namespace
) -> AbstractContextManager[Callable[[int | None, Driver], None]]:
    """Return a block in which the run is inspected, if asked for. It gives the run's `play`."""
    if not (options.inspect or options.inspect_paused or options.inspect_port is not None):
        return nullcontext(run.play)
    from covey.inspector.running import inspecting

    has_time = options.inspect_paused or options.replay or options.watch
    if display is None and options.steps is None and not has_time:
        say(
            f"this run ends after {HEADLESS_STEPS} steps. "
            "For time to look, use --inspect-paused or more --steps."
        )
    return inspecting(run, display, port=options.inspect_port or 0, paused=options.inspect_paused)


def _setup_warnings(world: World) -> Iterator[str]:
    """Name what `setup` has spawned that nothing will act on: it would fail in silence."""
    if world.query(Entity).having(Window).first() is not None:
        yield "a Window is a resource. Write world.resources.add(Window(...), transient=True)."
    if "covey.kit" not in sys.modules:
        return
    from covey import kit

    for cls, system, install in (
        (kit.Renderable, "kit.draw", "add_drawing"),
        (kit.Collider, "kit.collide", "add_collision"),
    ):
        if system not in world.timings():
            entity = world.query(Entity).having(cls).first()
            if entity is not None:
                name = type(entity[cls]).__name__
                yield f"the {name} of {entity} does nothing without kit.{install}(world)."
    for placed in (kit.Velocity, kit.Offset, kit.Collider):
        for entity in world.query(Entity).having(placed).without(kit.Position):
            if kit.Position not in entity:  # Or else it is switched off on purpose.
                yield f"{entity} needs a kit.Position for its {placed.__name__}."
                break
