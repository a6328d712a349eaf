"""Where a step's time goes, by a clock that only the tests move."""

import pytest

from covey import Behaviour, Signal, World, kit, on
from covey.batch import collect
from tests.inspector.parts import Health, move
from tests.internals import forced, handlers, internals, stopwatch, timings


@pytest.fixture
def spend(monkeypatch, page):
    """`spend(ms)` lets that much time pass. The page is open."""
    now = [0.0]
    for module in (stopwatch, timings, handlers):
        monkeypatch.setattr(module, "perf_counter", lambda: now[0])
    page.ask("status")
    yield lambda milliseconds: now.__setitem__(0, now[0] + milliseconds / 1000)
    page.handlers.close()


def means(page):
    status = page.ask("status")
    rows = status["systems"] + status["others"]
    return {
        row["name"].rpartition("step.")[2]: round(row["mean"], 6) for row in rows if row["mean"]
    }


def test_every_step_counts(world, page, spend):
    world.add_system(lambda: spend(0.5), name="steady")
    world.add_system(lambda: spend(10), name="rare", when=lambda world: world.time.tick % 100 == 0)
    world.run(1000)
    assert means(page) == {"steady": 0.5, "rare": 0.1}
    assert page.ask("status")["systems"][1]["worst"] == pytest.approx(10)


def test_systems_come_in_running_order_and_each_fixed_run_counts(world, page, spend):
    world.add_system(move)
    world.add_system(lambda: spend(1), name="fixed", stage="fixed")
    world.step(3.5 / 60)
    assert [system["name"] for system in page.ask("status")["systems"]] == ["fixed", "move"]
    assert (means(page), world.timings()["fixed"]) == ({"fixed": 3}, pytest.approx(0.001))


def test_a_system_of_the_kit_is_not_called_compiled_while_it_is_python(world, page):
    kit.add_motion(world)
    with forced("python"):
        world.step()
        rows = {row["name"]: row["compiled"] for row in page.ask("status")["systems"]}
    assert rows["kit.move"] is False


def test_the_rows_add_up_to_the_step(world, page, spend):
    rang = Signal()

    class Slow(Behaviour):
        def on_start(self):
            spend(1)

        def on_update(self, dt):
            spend(2)
            self.entity.emit(Health())

        @on(Health)
        def hurt(self, event):
            spend(4)
            rang.emit()

    def ring():
        spend(8)

    def enter(health):
        spend(16)

    def later():
        spend(32)

    def hatch() -> None:
        spend(64)
        world.spawn(Slow(), Health())
        world.after_step(later)

    rang.connect(ring)
    world.query(Health).on_enter(enter)
    world.add_system(hatch, stage="input", when=lambda world: spend(128) or True)
    world.step()
    assert means(page) == {
        "Slow.on_start": 1,
        "Slow.on_update": 2,
        "Slow.hurt": 4,
        "ring": 8,
        "enter": 16,
        "later": 32,
        "<locals>.hatch": 64,
        "rest of the step": 128,
    }
    assert list(world.timings().values()) == [pytest.approx(0.081)]


def test_the_frames_of_a_pause_and_a_step_that_raises_skew_nothing(world, page, spend):
    class Painter(Behaviour):
        def on_update(self, dt):
            spend(1)
            raise ValueError("slip")

        def on_render(self, canvas):
            spend(3)

    world.spawn(Painter())
    for _ in range(2):
        with pytest.raises(ValueError, match="slip") as error:
            world.step()
        for _ in range(5):
            world.render(error)
            spend(100)
            page.handlers.answer_waiting()
    assert means(page) == {"Painter.on_update": 1, "Painter.on_render": 3}
    assert not stopwatch.running


def test_a_world_stepped_by_a_system_counts_as_that_system(world, page, spend):
    inner = World()
    inner.add_system(lambda: spend(2))
    world.add_system(lambda: inner.step(), name="outer")
    world.step()
    assert means(page) == {"outer": 2}


def test_nothing_is_timed_once_the_page_has_gone(world, page, spend):
    collect(world, lambda world: {}).cancel()  # Which gives the world another list of observers.
    spend(handlers.ATTENTION * 1000)
    page.handlers.answer_waiting()
    world.run(3)
    state = internals(world)
    assert (state.observers, state.schedule.stopwatch) == ([], None)
    assert page.ask("status")["timed"] == 0
