"""The window is up, and says so, before anything of the user's is compiled."""

import pygame
import pytest

from covey import compiled, kit
from covey.app import Window
from tests.internals import Program, Run, backend, code_cache, compiled_system, display


@compiled
def drift(pos: kit.Position) -> None:
    pos.x += 1


def start(*systems):
    def setup(world):
        world.resources.add(Window("Drift", (400, 300)), transient=True)
        kit.add_motion(world)
        for system in systems:
            world.add_system(system)

    Run(Program.from_functions({"setup": setup}), screen=display.LoadingScreen("program"))


@pytest.fixture
def frames(monkeypatch):
    """What was on the screen just before and just after a miss of the cache."""
    seen = []

    def compile(system):
        seen.append(pygame.display.get_surface().copy())
        code_cache.report_miss('system "drift"')
        seen.append(pygame.display.get_surface().copy())

    monkeypatch.setenv("COVEY_COMPILE", "1")
    monkeypatch.setattr(compiled_system.CompiledSystem, "compile", compile)
    backend.start_unseen()
    pygame.display.set_mode((1, 1), pygame.HIDDEN)
    pygame.event.clear()
    yield seen
    pygame.event.clear()


def test_the_window_opens_first_and_says_more_when_the_cache_misses(frames):
    start(drift)
    inks = [pygame.mask.from_threshold(f, display.INK, (60, 60, 60)).count() for f in frames]
    assert [frame.get_size() for frame in frames] == [(400, 300)] * 2
    assert 0 < 2 * inks[0] < inks[1]
    assert pygame.display.get_caption()[0] == "Loading…"


def test_a_game_with_no_compiled_system_has_no_such_screen(frames):
    start()
    assert (frames, pygame.display.get_window_size()) == ([], (1, 1))


def test_closing_the_window_interrupts(frames):
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    with pytest.raises(KeyboardInterrupt):
        start(drift)
    assert frames == []
