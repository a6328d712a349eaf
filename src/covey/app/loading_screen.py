"""The window while systems compile. Import this only once `backend` has started pygame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import pygame

from covey.app.display import open_window
from covey.app.window import Window
from covey.core.host import code_cache, environment
from covey.systems.when_hot import is_users_compiled
from covey.world import World, internals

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
