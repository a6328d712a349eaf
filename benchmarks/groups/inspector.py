"""What the inspector costs a running world: with no page open, and for each thing a page asks."""

import contextlib
import io
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import World, checksum, columns
from covey.app.program import Program
from covey.demos.swarm.flock import Heading, Position
from covey.inspector import Inspector, messages, serve
from covey.inspector.handlers import Handlers

IDLE_SECONDS = 2.0


def serve_quietly(world: World) -> Inspector:
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return serve(world)
    except ImportError:
        raise Skip("starlette or uvicorn is not installed") from None


def idle_share() -> float:
    """Return the share of one core that this process uses while its main thread sleeps."""
    cpu, wall = time.process_time(), time.perf_counter()
    time.sleep(IDLE_SECONDS)
    return (time.process_time() - cpu) / (time.perf_counter() - wall)


def bench_no_page_open(scale: int) -> Iterator[Result]:
    boids = 100_000 * scale
    program = Program.from_module("covey.demos.swarm")
    inspected, alone = (program.build({"boids": boids}) for _ in range(2))
    with serve_quietly(inspected):
        with_it, without = in_turn(inspected.step, alone.step, rounds=40)
    assert checksum(inspected) == checksum(alone)
    work = f"Swarm step, {boids:,} boids, inspector on and no page open"
    yield Result(work, "no inspector", with_it, without, "time")

    # Two swarm steps differ by more than 1% from noise alone, and the best of many would hide a
    # thread that wakes now and then. So the inspector's two costs are also measured by themselves.
    empty, bare = World(), World()
    idle_before = idle_share()  # pygame's sound thread, for one.
    with serve_quietly(empty):
        gated, plain = in_turn(empty.step, bare.step, repeat=2000)
        share = (gated - plain) / without + max(idle_share() - idle_before, 0.0)
    work = "Its share of that step: the check before a step, and the idle server's thread"
    yield Result(work, "", 100 * share, 0.0, "size", target=1.0, unit="%")


def bench_page_open(scale: int) -> Iterator[Result]:
    count = 1_000_000 * scale
    world = World()
    xs, ys = np.random.default_rng(1).random((2, count))
    crowd = world.spawn_many(count, columns(Position, x=xs, y=ys), Heading())
    handlers = Handlers(world)
    middle = count // 2
    assert handlers.answer(messages.Entities(offset=middle))["rows"][0]["id"] == str(
        crowd[middle].id
    )
    questions = {
        "a page of the entity tree": messages.Entities(offset=middle),
        "a search": messages.Entities(text="head"),
        "the map": messages.Map(),
        "the map, zoomed in": messages.Map(box=(0.4, 0.4, 0.45, 0.45)),
        "one entity": messages.Details(id=str(crowd[middle].id)),
    }
    for name, question in questions.items():
        (seconds,) = in_turn(lambda question=question: handlers.answer(question))
        work = f"Answering the page, {count:,} entities: {name}"
        yield Result(work, "", seconds * 1000, 0.0, "size", unit="ms")
