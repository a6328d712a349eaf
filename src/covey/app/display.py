"""The real window, and screenshots. Import this only once `backend` has started pygame."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pygame

from covey.app.devices import Devices
from covey.app.events import InputEvent, MouseDown, MouseMove, MouseUp, Quit
from covey.app.window import PixelArt, Window, fit
from covey.errors import CoveyTypeError, CoveyValueError
from covey.host import code_cache, environment
from covey.systems.when_hot import is_users_compiled
from covey.world import World, internals

LONGEST_FRAME = 0.25
"""The most seconds that a frame hands in. So a slow game slows down, where catching up would make
each frame later than the last, and a window that was dragged does not jump."""
BARS = (0, 0, 0)
ALWAYS_PASSED = (pygame.QUIT, pygame.KEYUP, pygame.MOUSEBUTTONUP, pygame.CONTROLLERBUTTONUP)
"""A GUI cannot take these, or what was held as it opened would stay held."""


def draw(world: World, canvas: pygame.Surface | None = None) -> pygame.Surface:
    """Clear the canvas and render the world on it. A new one is made if the size is wrong."""
    window = world.resources.get(Window) or Window()
    if canvas is None or canvas.get_size() != tuple(window.size):
        canvas = pygame.Surface(window.size, depth=32)
    try:
        canvas.fill(window.background)
    except (TypeError, ValueError):
        raise CoveyValueError(
            f"The Window's background, {window.background!r}, is not a colour. "
            'Give one such as (18, 22, 30) or "navy".'
        ) from None
    world.render(canvas)
    return canvas


def screenshot(world: World, path: str | os.PathLike[str]) -> None:
    """Draw the world into an image file."""
    canvas = draw(world)
    with open(path, "wb") as file:
        pygame.image.save(canvas, file, os.path.basename(path).lower())


def _on_desktop(size: tuple[int, int]) -> tuple[int, int]:
    desktop = pygame.display.get_desktop_sizes()[0]
    if size[0] > desktop[0] or size[1] > desktop[1]:
        size = fit(size, (desktop[0] * 9 // 10, desktop[1] * 9 // 10))[2:]
    return size


def open_window(size: tuple[int, int]) -> tuple[int, int]:
    """Size the window for a canvas, and centre it, unless it is showing so. Return its size."""
    size = _on_desktop(size)
    if not pygame.display.get_active() or pygame.display.get_window_size() != size:
        # The hidden stand-in window grows into the real one, so what `setup` chose (an icon, a
        # hidden pointer) is kept. Only its place on the desktop is wrong.
        pygame.display.set_mode(size, pygame.RESIZABLE | pygame.HIDDEN)
        pygame.display.set_window_position((pygame.WINDOWPOS_CENTERED, pygame.WINDOWPOS_CENTERED))
    return size


class Display:
    """Drives a run from a resizable window: real input, real time, a frame after each step."""

    def __init__(self, world: World, title: str) -> None:
        self._world = world
        self._default = Window(title)
        self.banner: pygame.Surface | None = None
        """Shown over the top left of the window, unscaled."""
        self.frozen = False
        """Whether to show the last picture again, and call none of the program's code."""
        self.shortcuts: dict[int, Callable[[], object]] = {}
        """What to call for some of pygame's keys, whose presses the world does not get."""
        # Drawn before the window opens, so that loading fonts and images is not game time.
        self._canvas = draw(world)
        self._title = self._window.title
        pygame.display.set_caption(self._title)
        size = open_window(self._canvas.get_size())
        self._windowed_size, self._mode = size, (False, False)
        self._set_mode()
        self._devices = Devices()
        self._present()
        self._last_step = self._frame_due = time.perf_counter()
        self._idled = False
        self._held: list[object] = []

    def attach(self, world: World) -> None:
        """Show and step another world, in the same window."""
        size, self._world, self._idled = self._window.size, world, True
        if self._window.size != size and self._mode == (False, False):
            pygame.display.set_mode(_on_desktop(self._window.size), self._flags)

    @property
    def _window(self) -> Window:
        return self._world.resources.get(Window) or self._default

    def _set_mode(self) -> None:
        self._end_vsync()
        was_full, self._mode = self._mode[0], (self._window.fullscreen, self._window.vsync)
        if not was_full:
            self._windowed_size = pygame.display.get_window_size()
        # With no size, full screen keeps the mode of the monitor that the window is on.
        size = (0, 0) if self._mode[0] else self._windowed_size
        try:
            pygame.display.set_mode(size, self._flags, vsync=int(self._mode[1]))
        except pygame.error:  # Not every driver has vsync.
            pygame.display.set_mode(size, self._flags)

    @property
    def _flags(self) -> int:
        return pygame.SHOWN | (pygame.FULLSCREEN if self._mode[0] else pygame.RESIZABLE)

    def _end_vsync(self) -> None:
        """pygame 2.5 frees a software renderer twice, if a window with vsync gets other flags."""
        if self._mode[1]:
            pygame.display.set_mode(pygame.display.get_window_size(), self._flags)

    def poll(self) -> list[object]:
        events, self._held = self._held, []
        self._devices.listen(self._world, for_gui=self._window.gui is not None)
        events += self._devices.releases(self._world)
        for raw in pygame.event.get():
            if raw.type == pygame.KEYDOWN and raw.key in self.shortcuts:
                self.shortcuts[raw.key]()
                continue
            gui = None if self.frozen else self._window.gui
            instead = gui(raw) if gui else None
            if instead is not None and not isinstance(instead, Iterable):
                raise CoveyTypeError(
                    "A Window's gui returns None to let an event pass, or a list of events to "
                    f"take its place, not {instead!r}."
                )
            events += instead or ()
            if instead is None or raw.type in ALWAYS_PASSED:
                events += map(self._on_canvas, self._devices.translate(raw))
        return events + self._devices.repeats()

    def _on_canvas(self, event: InputEvent) -> InputEvent:
        if not isinstance(event, MouseMove | MouseDown | MouseUp):
            return event
        width, height = self._canvas.get_size()
        x = (event.x - self._view.x) * width / self._view.width
        y = (event.y - self._view.y) * height / self._view.height
        return replace(event, x=x, y=y)

    def step(self) -> None:
        now = time.perf_counter()
        longest = max(LONGEST_FRAME, 2 / self._window.fps if self._window.fps else 0)
        dt, self._last_step = min(now - self._last_step, longest), now
        idled, self._idled = self._idled, False
        self._world.step(None if idled else dt)

    def idle(self) -> bool:
        """Show a frame with no step; return whether the window has been asked to close.

        Input is kept for the next step, and that is one fixed step, however long the pause.
        """
        for event in self.poll():
            if isinstance(event, MouseMove) and self._held and type(self._held[-1]) is MouseMove:
                self._held.pop()
            self._held.append(event)
        self._idled = True
        self.show()
        return any(isinstance(event, Quit) for event in self._held)

    def show(self) -> None:
        window = self._window
        if window.title != self._title:
            self._title = window.title
            pygame.display.set_caption(self._title)
        if (window.fullscreen, window.vsync) != self._mode:
            self._set_mode()
        if not self.frozen:
            self._canvas = draw(self._world, self._canvas)
        self._present()
        if window.fps:
            # Not pygame's Clock, whose whole milliseconds turn 60 frames a second into 62.5.
            now = time.perf_counter()
            self._frame_due = max(self._frame_due + 1 / window.fps, now)
            time.sleep(self._frame_due - now)

    def close(self) -> None:
        """Take the window off the screen."""
        self._end_vsync()
        pygame.display.set_mode((1, 1), pygame.HIDDEN)

    def _present(self) -> None:
        screen = pygame.display.get_surface()
        assert screen is not None
        self._view = pygame.Rect(fit(self._canvas.get_size(), screen.get_size()))
        if self._view.size != screen.get_size():
            screen.fill(BARS)
        picture = self._canvas
        if self._view.size != picture.get_size():
            smooth = self._window.smooth
            if smooth is None:
                smooth = PixelArt not in self._world.resources
            sharp = not smooth and self._view.width > picture.get_width()
            resize = pygame.transform.scale if sharp else pygame.transform.smoothscale
            picture = resize(picture, self._view.size)
        screen.blit(picture, self._view)
        if self.banner:
            screen.blit(self.banner, (0, 0))
        pygame.display.flip()


# The window while systems compile.

PAPER, INK, FAINT_INK = (18, 22, 30), (232, 236, 244), (140, 150, 170)


class LoadingScreen:
    """Opens the window early, if there is machine code to wait for, and says what for."""

    def __init__(self, title: str) -> None:
        self._default = Window(title)

    @contextmanager
    def covering(self, world: World) -> Iterator[None]:
        """Name each thing that is compiled in this block. Closing the window interrupts it."""

        def announce(what: str) -> None:
            self._show(world, f"Compiling {what}…", "The next launch will be quicker.")

        with code_cache.on_miss(announce):
            yield

    def before_compiling(self, world: World) -> None:
        """Even cached code has to wait for Numba's import."""
        systems = internals(world).schedule.systems
        if environment.compiling_allowed() and any(is_users_compiled(s.fn) for s in systems):
            self._show(world, "Loading…", "")

    def _show(self, world: World, heading: str, note: str) -> None:
        window = world.resources.get(Window) or self._default
        pygame.display.set_caption("Loading…")  # It takes its own title once it takes input.
        screen = pygame.display.set_mode(open_window(window.size), pygame.RESIZABLE | pygame.SHOWN)
        if pygame.event.peek(pygame.QUIT):  # This also tells the desktop that it is alive.
            raise KeyboardInterrupt
        screen.fill(PAPER)
        width, height = screen.get_size()
        size, top = max(14, min(32, width // 20)), height * 9 // 20
        for text, points, ink in (heading, size, INK), (note, size * 3 // 4, FAINT_INK):
            font = pygame.Font(None, points)
            font.align = pygame.FONT_CENTER
            line = font.render(text, True, ink, wraplength=width)
            top = screen.blit(line, line.get_rect(midtop=(width // 2, top))).bottom + size // 2
        pygame.display.flip()
