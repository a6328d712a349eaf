"""Pausing a loop of the user's own."""

import time

import pytest

from covey import Dt
from covey.inspector import serve
from tests.inspector.clients import eventually


@pytest.fixture
def dts(world):
    seen = []

    def note(dt: Dt) -> None:
        seen.append(dt)

    world.add_system(note)
    return seen


def test_a_loop_that_counts_steps_waits_and_loses_none(world, served, dts):
    def loop(done):
        for _ in range(20):
            world.step(0.1)

    page = served(world, loop, paused=True, window=False)
    page.ask("status")
    assert dts == []
    for count in (1, 2):
        page.ask("step")
        eventually(lambda: len(dts) == count)  # noqa: B023
        time.sleep(0.1)  # As long as `dt`, which must not be taken for a measure of the wait.
        assert page.ask("status")["paused"]
        assert len(dts) == count
    page.ask("pause", paused=False)
    page.thread.join(30)
    assert dts == [0.1] * 20


def test_a_loop_that_draws_goes_on_drawing_while_paused(world, served, dts):
    frames = []
    world.add_system(lambda: frames.append(1), stage="render")

    def loop(done):
        while not done.is_set():
            world.render(object())
            world.step(0.001)
            time.sleep(0.001)

    page = served(world, loop)
    page.ask("pause", paused=True)
    steps, drawn, tick = len(dts), len(frames), page.tick
    eventually(lambda: len(frames) > drawn + 5)
    assert len(dts) == steps
    page.ask("step")
    eventually(lambda: page.tick == tick + 1)
    assert dts[steps:] == [world.time.fixed_dt]
    page.ask("pause", paused=False)
    eventually(lambda: len(dts) > steps + 3)
    assert set(dts[steps + 1 :]) == {0.001}


@pytest.mark.parametrize("window", [False, True])
def test_time_does_not_jump_when_a_real_time_loop_resumes(world, dts, monkeypatch, window):
    now, pause = 0.0, 100.0
    monkeypatch.setattr("covey.inspector.session.perf_counter", lambda: now)
    with serve(world, window=window) as inspector:

        def wait(queue, seconds):
            nonlocal now
            now += min(seconds, 1.0)
            inspector.paused = now < pause

        monkeypatch.setattr("covey.inspector.handlers.RequestQueue.wait", wait)
        last = now
        while len(dts) < 6:
            now += 0.5
            dt, last = now - last, now
            world.step(dt)
            inspector.paused = len(dts) == 2 and now < pause
    assert now > pause
    assert dts == pytest.approx([0.5] * 6, abs=0.01)


def test_a_system_can_pause_the_world_like_a_breakpoint(world):
    with serve(world, window=True) as inspector:
        world.add_system(lambda: setattr(inspector, "paused", world.time.tick == 3))
        for _ in range(6):
            world.step()
        assert (world.time.tick, inspector.paused) == (3, True)
    world.step()
    assert world.time.tick == 4


def test_closing_lets_a_waiting_loop_go_on(world, served):
    page = served(world, lambda done: world.step(), paused=True, window=False)
    assert page.tick == 0
    page.inspector.close()
    page.thread.join(30)
    assert world.time.tick == 1


def test_a_pygame_window_is_noticed(world, monkeypatch):
    import pygame

    monkeypatch.setattr(pygame.display, "get_surface", lambda: pygame.Surface((64, 48)))
    with serve(world, paused=True):
        world.step()
    assert world.time.tick == 0
