import subprocess
import sys
import time

import pygame
import pytest

from covey import World, kit, restore, snapshot
from covey.app import Input, Window
from tests.display import desktop  # noqa: F401
from tests.internals import Display, Program, Run, start_unseen

PROGRAM = """
import pygame
from covey import Dt, Res, World
from covey.app import Input, KeyDown, MouseDown, Window

SEEN = {"keys": [], "clicks": [], "dts": []}

def retitle(world: World, dt: Dt, held: Res[Input]):
    SEEN["dts"].append(dt)
    width = pygame.display.get_window_size()[0]
    world.resources[Window].title = f"probe {width} wide, {len(SEEN['clicks'])} clicks {held.keys}"

def paint(canvas: Res[pygame.Surface]):
    SEEN["canvas"] = canvas.get_size()
    SEEN["pointer shown"] = pygame.mouse.get_visible()

def setup(world):
    pygame.Surface((4, 4)).convert_alpha()
    pygame.mouse.set_visible(False)
    world.resources.add(Window("probe", size=(400, 200)), transient=True)
    world.on(KeyDown, lambda key: SEEN["keys"].append(key.name))
    world.on(MouseDown, lambda click: SEEN["clicks"].append([click.x, click.y, click.button]))
    world.add_system(retitle)
    world.add_system(paint, stage="render")

def report(world):
    return SEEN
"""


def test_a_real_window_resizes_and_gives_input_in_canvas_coordinates(desktop, tmp_path):  # noqa: F811
    (tmp_path / "probe.py").write_text(PROGRAM)
    game = desktop.launch("run", tmp_path / "probe.py", "--json", title="probe")
    game.click(100, 50)
    game.wait_for_title("1 clicks")
    game.resize(800, 600)  # Twice the size, with bars of 100 above and below.
    game.wait_for_title("800 wide")
    game.click(600, 300, button=3)
    game.key("space")
    game.xdotool("keydown", "Left")
    game.wait_for_title("2 clicks.*left")
    game.interrupt()
    seen = game.result()["report"]
    assert seen["clicks"] == [[100, 50, 1], [300, 100, 3]]
    assert seen["keys"] == ["space", "left"]
    assert seen["canvas"] == [400, 200]
    assert not seen["pointer shown"]
    assert all(0 <= dt <= 0.25 for dt in seen["dts"])
    assert len(set(seen["dts"])) > 1


def test_closing_the_window_ends_the_run_after_one_more_step():
    start_unseen()
    run = Run(Program.from_module("covey.demos.power"))
    display = Display(run.world, "power")
    run.play(2, display)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    run.play(10, display)
    assert run.steps == 3


@pytest.mark.parametrize(("fps", "longest"), [(60, 0.25), (0, 0.25), (2, 1.0)])
def test_a_late_frame_hands_in_a_limited_time(monkeypatch, fps, longest):
    start_unseen()
    world = World()
    world.resources.add(Window(size=(8, 8), fps=fps), transient=True)
    display, an_hour_on = Display(world, "late"), time.perf_counter() + 3600
    monkeypatch.setattr(time, "perf_counter", lambda: an_hour_on)
    display.step()
    assert (world.time.elapsed, world.time.tick) == (longest, 60 * longest)


def test_a_restore_under_a_window_releases_keys_that_are_no_longer_down():
    start_unseen()
    run = Run(Program.from_module("covey.demos.power"))
    display = Display(run.world, "power")
    for key in (pygame.K_j, pygame.K_k):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    run.play(1, display)
    snap = snapshot(run.world)
    pygame.event.post(pygame.event.Event(pygame.KEYUP, key=pygame.K_j))
    run.play(1, display)
    restore(run.world, snap)
    run.play(1, display)
    assert run.world.resources[Input].keys == ["k"]


def test_a_machine_with_no_sound_card_adds_nothing_to_an_error(desktop, tmp_path):  # noqa: F811
    command = [sys.executable, "-m", "covey", "run", str(tmp_path / "absent.py")]
    env = desktop.env | {"SDL_AUDIODRIVER": "alsa", "AUDIODEV": "absent"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.stderr.startswith("covey: There is no file") and done.stderr.count("\n") == 1


@pytest.mark.filterwarnings("ignore:no fast renderer")
@pytest.mark.parametrize(
    ("art", "asked", "sharp"), [(True, None, False), (False, None, True), (True, False, True)]
)
def test_an_enlarged_canvas_is_sharp_for_pixel_art(art, asked, sharp):
    start_unseen()
    world = World()
    window = world.resources.add(Window(size=(40, 30), background="black", smooth=asked), True)
    kit.add_drawing(world, smooth=art)
    world.spawn(kit.Position(20, 15), kit.Shape(10))
    display = Display(world, "art")
    window.fullscreen = window.vsync = True
    display.show()
    screen = pygame.display.get_surface()
    assert screen.size == pygame.display.get_desktop_sizes()[0]
    assert (len(set(pygame.surfarray.array_red(screen).flat)) == 2) == sharp
    window.fullscreen = False
    display.show()
    assert pygame.display.get_surface().size == (40, 30)
    display.close()
