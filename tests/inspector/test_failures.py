"""An error in a loop of the user's own, with and without a page."""

import pytest

from covey import Res
from covey.inspector import serve
from tests.inspector.clients import eventually
from tests.inspector.parts import Health


def divide(health: Res[Health]) -> None:
    health.points = 100 // health.points


@pytest.mark.parametrize("window", [False, True])
def test_with_no_page_the_error_is_raised(world, window):
    world.resources.add(Health(0))
    world.add_system(divide)
    with serve(world, window=window), pytest.raises(ZeroDivisionError):
        world.step()


@pytest.mark.parametrize("stage", ["update", "render"])
def test_a_window_goes_on_drawing_and_an_edit_mends_the_world(world, served, stage, capfd):
    frames = []

    def loop(done):
        while not done.wait(0.002):
            world.step()
            world.render(frames)
            frames.append(None)

    world.resources.add(Health())
    world.add_system(divide, stage=stage)
    page = served(world, loop, window=True)
    page.edit(None, "Health.points", "0")
    failure = eventually(lambda: page.ask("status")["failure"])
    assert "100 // health.points" in failure["traceback"]
    assert "schedule.py" not in failure["traceback"]
    tick, drawn = page.tick, len(frames)
    eventually(lambda: len(frames) > drawn + 3)
    assert (page.tick, capfd.readouterr().err.count("Traceback")) == (tick, 1)
    page.edit(None, "Health.points", "10")
    page.ask("step")
    eventually(lambda: page.tick == tick + 1)
    assert page.ask("status")["failure"] is None


def test_the_last_step_waits_at_its_error_and_raises_it_if_the_inspector_closes(world, served):
    raised = []

    def loop(done):
        with pytest.raises(ZeroDivisionError) as error:
            world.step()
        raised.append(error)

    world.resources.add(Health(0))
    world.add_system(divide)
    page = served(world, loop, window=False, paused=True)
    page.ask("step")
    eventually(lambda: page.ask("status")["failure"])
    assert not raised
    page.inspector.close()
    eventually(lambda: raised)


def test_a_page_is_open_while_out_of_view_and_until_it_closes(page):
    assert not page.handlers.has_page
    for is_open in (True, False):
        page.ask("presence", open=is_open)
        assert page.handlers.has_page == is_open
