import numpy as np
import pygame
import pytest

from covey.app import KeyDown, MouseMove
from covey.demos._screen import SIZE, VIEW_HEIGHT, VIEW_TOP
from covey.demos.swarm.flock import Hawk, Heading, Position, Sky
from tests.internals import Program

SWARM = Program.from_module("covey.demos.swarm")


def play(world, steps):
    for _ in range(steps):
        for event in SWARM.script(world):
            world.emit(event)
        world.step()
    return world


def state(world):
    with world.query(Position, Heading).arrays() as (pos, heading):
        return np.column_stack([pos["x"], pos["y"], heading["x"], heading["y"]])


@pytest.mark.parametrize("boids", [50, 500, 10_000])
def test_alignment_starts_near_zero_and_rises_at_any_size(boids):
    world = SWARM.build({"boids": boids})
    before = SWARM.report(world)
    after = SWARM.report(play(world, 300))
    assert before["boids"] == after["boids"] == boids
    assert abs(before["alignment"]) < 0.25
    assert after["alignment"] > before["alignment"] + 0.3


def test_alignment_is_the_mean_cosine_to_the_neighbours_mean_heading():
    world = play(SWARM.build({"boids": 200}), 5)
    points, headings = np.hsplit(state(world), 2)
    sees = (((points[:, None] - points) ** 2).sum(axis=2) <= 1) & ~np.eye(200, dtype=bool)
    flows = sees @ headings
    cosines = (flows * headings).sum(axis=1) / np.maximum(np.hypot(*flows.T), 1e-300)
    assert SWARM.report(world)["alignment"] == pytest.approx(cosines.mean())


def test_the_flock_is_the_same_on_threads_and_as_python_and_follows_the_seed(monkeypatch):
    def run(compiling, threads, seed=4):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        monkeypatch.setenv("COVEY_THREADS", threads)
        return state(play(SWARM.build({"boids": 3000}, seed), 3)).tobytes()

    assert run("1", "1") == run("1", "3") == run("0", "1") != run("1", "1", seed=5)


def test_boids_flee_the_mouse():
    def crowd(world, x, y):
        points = state(world)[:, :2]
        return (np.hypot(*(points - (x, y)).T) < world.resources[Hawk].reach / 2).sum()

    world = SWARM.build({"boids": 10_000})
    world.emit(MouseMove(640, 360))
    world.step()
    hawk = world.resources[Hawk]
    assert crowd(world, hawk.x, hawk.y) > 20
    for _ in range(60):
        world.step()
    assert crowd(world, hawk.x, hawk.y) == 0


def test_keys_pause_and_switch_an_urge_off():
    world = SWARM.build({"boids": 100})
    before = state(world)
    world.emit(KeyDown("space"))
    world.emit(KeyDown("3"))
    assert np.array_equal(state(play(world, 3)), before)
    assert not world.resources[Sky].alignment
    world.emit(KeyDown("space"))
    assert not np.array_equal(state(play(world, 3)), before)


@pytest.mark.parametrize("boids", [0, 1, 300, 5000])
def test_drawing_shows_the_boids_and_changes_nothing(boids):
    world = play(SWARM.build({"boids": boids}), 2)
    before = state(world)
    canvas = pygame.Surface(SIZE)
    world.render(canvas)
    world.render(canvas)
    sky = pygame.surfarray.array3d(canvas)[:, VIEW_TOP : VIEW_TOP + VIEW_HEIGHT]
    assert (sky.max(axis=2) == 255).sum() >= 0.9 * boids
    assert np.array_equal(state(world), before)
    assert SWARM.report(world)["boids"] == boids
