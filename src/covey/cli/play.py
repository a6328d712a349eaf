"""What `covey run` and `covey demo` share: their options, and a run from start to result."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

from covey.app import backend
from covey.app.program import Program
from covey.app.runner import HEADLESS_STEPS, Driver, Headless, Run
from covey.cli import saving
from covey.cli.arguments import count, image_file, seed
from covey.cli.inspecting import add_inspect_options, inspected
from covey.cli.output import print_json, print_summary, say, stdout_to_stderr
from covey.cli.profile import Profiled
from covey.cli.setup_warnings import warn_of_setup
from covey.core.host.progress import ProgressBar


def add_play_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an argument for setup()")
    add("--seed", type=seed, metavar="N", help="the world's seed (default: 0)")
    add("--headless", action="store_true", help="open no window, and step as fast as possible")
    add("--steps", type=count, metavar="N", help=f"stop after N steps (headless: {HEADLESS_STEPS})")
    add("--json", action="store_true", help="print the result as JSON, alone on standard output")
    add("--profile", action="store_true", help="print where the steps' time went")
    add("--screenshot", type=image_file, metavar="OUT.png", help="draw the last frame to a file")
    saving.add_saving_options(parser)
    add_inspect_options(parser)


def play(load: Callable[[], Program], options: argparse.Namespace) -> int:
    """Load a program, run it as the options say, and print the result."""
    with stdout_to_stderr() if options.json else nullcontext():
        saving.check_saving_options(options)
        program, windowed = _load(load, options)
        seed, settings = saving.seed_and_settings(program, options)
        screen = None
        if windowed:
            from covey.app.loading_screen import LoadingScreen

            screen = LoadingScreen(program.name)
        run = Run(program, settings, seed, screen)
        warn_of_setup(run.world)
        saving.load_start(run, options)
        with run.stopping_on_ctrl_c(on_sigterm_too=bool(options.save or options.record)):
            _take_steps(run, windowed, options)
            state = saving.finish(run.world, options)
            if options.screenshot:
                _screenshot(run, options.screenshot)
            result = _result(run) | state
    (print_json if options.json else print_summary)(result)
    return 0


def _load(load: Callable[[], Program], options: argparse.Namespace) -> tuple[Program, bool]:
    """Return the program, and whether it gets a window. pygame starts first if it will be used."""
    windowed = False
    try:
        if not options.headless:
            windowed = backend.start_on_display()
        elif options.screenshot:
            backend.start_unseen("--screenshot")
    except ImportError:
        load()  # A wrong file name matters more than a missing package.
        raise
    return load(), windowed


def _take_steps(run: Run, windowed: bool, options: argparse.Namespace) -> None:
    limit = options.steps
    driver: Driver
    display = None
    with ExitStack() as stack:
        if windowed:
            from covey.app.display import Display

            driver = display = stack.enter_context(closing(Display(run.world, run.program.name)))
        else:
            driver = Headless(run.program, run.world)
        driver, most = stack.enter_context(saving.journaled(run, driver, options, windowed))
        if most is not None:
            limit = most if limit is None else min(limit, most)
        if not windowed:
            limit = HEADLESS_STEPS if limit is None else limit
            if not options.headless:
                say(f"no display, so running {limit:,} steps headless.")
            bar = stack.enter_context(closing(ProgressBar(run.program.name, limit, "steps")))
            run.between_steps.append(bar.advance)
        if options.profile:
            driver = Profiled(driver, run.world)
        with inspected(run, display, options) as play_steps:
            play_steps(limit, driver)
    if isinstance(driver, Profiled):
        driver.print_table()


def _screenshot(run: Run, path: Path) -> None:
    from covey.app.display import screenshot

    screenshot(run.world, path)


def _result(run: Run) -> dict[str, object]:
    return {"steps": run.steps, "entities": len(run.world), "report": run.program.report(run.world)}
