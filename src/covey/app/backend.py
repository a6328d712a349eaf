"""Starting pygame: on a real display, or on none, and only for programs that use it."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

from covey.errors import MissingExtraError, require_pygame_ce

UNSEEN_DRIVERS = ("dummy", "offscreen", "evdev")
STDERR = 2


def start_on_display() -> bool:
    """Start pygame for a window. Without a display, start it unseen and return False."""
    _import_pygame("A window (which --headless does without)")
    import pygame

    if not _may_have_display():
        start_unseen()
        return False
    try:
        pygame.display.init()
        found = pygame.display.get_driver() not in UNSEEN_DRIVERS
    except pygame.error:
        found = False
    if not found:
        pygame.display.quit()
        start_unseen()
        return False
    with _alsa_silenced():
        pygame.init()
    if not pygame.mixer.get_init():
        # No sound card: the program's sounds still load, and play in silence.
        with _environment(SDL_AUDIODRIVER="dummy"):
            pygame.init()
    _allow_convert()
    return True


def start_unseen(purpose: str = "Drawing") -> None:
    """Start pygame with no display or sound, unless it is running: fonts and images then work."""
    _import_pygame(purpose)
    _start_unseen()


def _start_unseen() -> None:
    """Takes the original pygame too, with which a headless program may do its own sums."""
    import pygame

    if not pygame.display.get_init():
        with _environment(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"):
            pygame.init()
        _allow_convert()


@contextmanager
def pygame_on_demand() -> Iterator[None]:
    """Have pygame started for the code in this block, if and when that code imports it.

    A model that never draws is spared the import, and need not have pygame installed.
    """
    _configure()
    if sys.modules.get("pygame") is not None:
        _start_unseen()
        yield
        return
    finder = _StartOnImport()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _StartOnImport(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "pygame":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _StartOnImport))
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.origin and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _StartingLoader(name, spec.origin)
        return spec


class _StartingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _start_unseen()


def _configure() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # SDL would turn SIGTERM into an event, which a headless run never reads.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")


def _import_pygame(purpose: str) -> None:
    _configure()
    try:
        require_pygame_ce(importlib.import_module("pygame"), purpose)
    except ModuleNotFoundError as error:
        if error.name != "pygame":
            raise
        raise MissingExtraError(purpose, "pygame-ce") from None


def _may_have_display() -> bool:
    # Asked first because SDL's own search prints complaints on a machine with no desktop.
    hints = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    return sys.platform != "linux" or any(os.environ.get(hint) for hint in hints)


def _allow_convert() -> None:
    import pygame

    # Surface.convert() needs a video mode, and `setup` runs before the window's size is known.
    pygame.display.set_mode((1, 1), pygame.HIDDEN)


@contextmanager
def _alsa_silenced() -> Iterator[None]:
    """With no sound card, Linux's sound library prints eight lines that bury Covey's own."""
    if sys.platform != "linux" or sys.__stderr__ is None:
        yield
        return
    saved = os.dup(STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), STDERR)
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
