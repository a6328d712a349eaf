import pygame
import pytest
from pygame.event import Event

from covey import CoveyError, World
from covey.app import (
    GamepadAxis,
    GamepadDown,
    GamepadUp,
    Input,
    KeyDown,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
    Quit,
    Window,
    from_pygame,
    track_input,
)
from tests.internals import Gamepads, start_unseen


def after(*events):
    world = World()
    track_input(world)
    for event in events:
        world.emit(event)
    return world.resources[Input]


def test_input_holds_keys_in_the_order_pressed():
    state = after(KeyDown("b"), KeyDown("a"), KeyDown("b"), KeyDown("c"), KeyUp("c"), KeyUp("x"))
    assert state.keys == ["b", "a"]
    assert state.held("z", "a")
    assert not state.held("c")


def test_the_pointer_follows_moves_and_clicks():
    assert after(MouseMove(1, 2)).pointer == (1, 2)
    state = after(MouseDown(3, 4, 1), MouseDown(3, 4, 3), MouseUp(5, 6, 1))
    assert (state.pointer, state.buttons) == ((5, 6), [3])


def test_gamepads_are_kept_apart_and_leave_no_trace_at_rest():
    pushed = [GamepadDown("a", 1), GamepadAxis("left x", -0.5, 1)]
    state = after(*pushed)
    assert (state.gamepad_held("a", 1), state.gamepad_axis("left x", 1)) == (True, -0.5)
    assert (state.gamepad_held("a"), state.gamepad_axis("left x")) == (False, 0)
    assert after(*pushed, GamepadUp("a", 1), GamepadAxis("left x", 0, 1)) == Input()
    for ask, slip in (state.gamepad_held, "pad a"), (state.gamepad_axis, "leftx"):
        with pytest.raises(ValueError, match=f'no (button|axis) "{slip}"'):
            ask(slip)


def test_events_reach_an_input_resource_that_was_replaced():
    world = World()
    track_input(world)
    old = world.resources[Input]
    world.resources.add(Input(keys=["a"]))
    world.emit(KeyDown("b"))
    assert (old.keys, world.resources[Input].keys) == ([], ["a", "b"])


@pytest.mark.parametrize(
    ("raw", "event"),
    [
        (Event(pygame.QUIT), Quit()),
        (Event(pygame.KEYDOWN, key=pygame.K_RETURN), KeyDown("return")),
        (Event(pygame.KEYUP, key=pygame.K_LSHIFT), KeyUp("left shift")),
        (Event(pygame.KEYDOWN, key=ord("ж")), KeyDown("ж")),
        (Event(pygame.MOUSEMOTION, pos=(1, 2)), MouseMove(1, 2)),
        (Event(pygame.MOUSEBUTTONDOWN, pos=(1, 2), button=3), MouseDown(1, 2, 3)),
        (Event(pygame.MOUSEBUTTONUP, pos=(1, 2), button=1), MouseUp(1, 2, 1)),
        (
            Event(
                pygame.CONTROLLERBUTTONDOWN,
                button=pygame.CONTROLLER_BUTTON_DPAD_LEFT,
                instance_id=2,
            ),
            GamepadDown("dpad left", 2),
        ),
        (Event(pygame.CONTROLLERBUTTONUP, button=19, instance_id=0), GamepadUp("button 19")),
        (
            Event(
                pygame.CONTROLLERAXISMOTION,
                axis=pygame.CONTROLLER_AXIS_RIGHTY,
                value=-32768,
                instance_id=0,
            ),
            GamepadAxis("right y", -1.0),
        ),
        (Event(pygame.WINDOWEXPOSED), None),
    ],
)
def test_pygame_events_translate(raw, event):
    assert from_pygame(raw) == event


def test_an_unplugged_gamepad_lets_go_and_frees_its_number():
    start_unseen()
    pads = Gamepads()
    number = pads.renumber(GamepadDown("a", pad=70)).pad
    pads.renumber(GamepadAxis("left x", 1.0, pad=70))
    pads.renumber(GamepadDown("b", pad=70))
    pads.renumber(GamepadUp("b", pad=70))
    assert pads.renumber(GamepadDown("x", pad=80)).pad == number + 1
    released = pads.notice(Event(pygame.CONTROLLERDEVICEREMOVED, instance_id=70))
    assert released == [GamepadUp("a", number), GamepadAxis("left x", 0.0, number)]
    assert pads.renumber(GamepadDown("a", pad=90)).pad == number


@pytest.mark.parametrize(
    "fields",
    [{"size": (0, 5)}, {"size": 800}, {"size": (1.5, 2)}, {"size": (9, 10**6)}, {"fps": -1}],
)
def test_an_impossible_window_is_refused(fields):
    with pytest.raises(CoveyError, match=next(iter(fields))):
        Window("x", **fields)
