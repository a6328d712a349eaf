import random

import pygame
import pytest

from covey import CoveyError, Entity, Events, Res, World
from covey.app import (
    GamepadAxis,
    GamepadDown,
    KeyDown,
    KeyUp,
    MouseDown,
    MouseMove,
    MouseUp,
    Quit,
)
from covey.kit import (
    Actions,
    Camera,
    Cursor,
    Position,
    Pressed,
    PygameInput,
    Released,
    ScriptedInput,
    Selectable,
    Selected,
    Selection,
    SelectionBox,
    add_drawing,
    add_input,
    add_pointer,
)

BINDINGS = {
    "jump": ["space", "w", "pad a"],
    "left": ["a", "pad left x-"],
    "right": ["d", "pad left x+"],
    "fire": ["mouse left", "pad right trigger"],
    "other jump": "pad2 a",
}


@pytest.fixture
def world():
    world = World()
    add_input(world, BINDINGS)
    add_pointer(world)
    return world


@pytest.fixture
def commands(world):
    seen = []
    world.on(Pressed, seen.append)
    world.on(Released, seen.append)
    return seen


@pytest.fixture
def window():
    started = pygame.display.get_init()
    pygame.display.init()
    pygame.event.clear()
    yield
    if not started:
        pygame.display.quit()


def send(world, *events):
    for event in events:
        world.emit(event)


def test_an_action_lasts_from_its_first_key_to_its_last(world, commands):
    send(world, KeyDown("space"), KeyDown("space"), KeyDown("w"), KeyUp("space"), KeyDown("q"))
    assert commands == [Pressed("jump")]
    send(world, KeyUp("w"), KeyUp("w"))
    assert commands == [Pressed("jump"), Released("jump")]


@pytest.mark.parametrize(
    ("event", "action"),
    [
        (MouseDown(0, 0), "fire"),
        (GamepadDown("a"), "jump"),
        (GamepadDown("a", pad=1), "other jump"),
        (GamepadAxis("right trigger", 0.9), "fire"),
        (GamepadAxis("left x", -0.9), "left"),
    ],
)
def test_every_device_can_press(world, commands, event, action):
    world.emit(event)
    assert commands == [Pressed(action)]
    assert world.resources[Actions].held(action)


def test_an_axis_is_whole_for_keys_and_gradual_for_a_stick(world):
    def after(event):
        world.emit(event)
        world.step()
        world.step()
        return world.resources[Actions].axis("left", "right")

    assert [after(e) for e in (KeyDown("a"), KeyDown("d"), KeyUp("a"), KeyUp("d"))] == [-1, 0, 1, 0]
    tilts = [after(GamepadAxis("left x", value)) for value in (0.1, 0.4, 0.6, -1.0, 0.0)]
    assert tilts == pytest.approx([0, 0.25, 0.5, -1, 0])


def test_a_trembling_stick_presses_once(world, commands):
    send(world, *(GamepadAxis("left x", value) for value in (0.5, 0.55, 0.5, 0.56, 0.49, 0.1)))
    assert commands == [Pressed("right"), Released("right")]


def test_the_fixed_step_neither_loses_nor_doubles_a_press(world):
    dice, read, taps = random.Random(1), [], 0

    def jump(presses: Events[Pressed]):
        read.extend(presses)

    world.add_system(jump, "fixed")
    for _ in range(300):
        for _ in range(dice.randrange(3)):
            send(world, KeyDown("space"), KeyUp("space"))
            taps += 1
        world.step(dice.choice([0.001, 0.004, 1 / 60, 0.07]))
    world.step()
    assert len(read) == taps


def test_a_tap_between_fixed_steps_is_held_for_the_next_one(world):
    seen = []

    def watch(actions: Res[Actions]):
        seen.append((actions.held("right"), actions.axis("left", "right")))

    world.add_system(watch, "fixed")
    send(world, KeyDown("d"), KeyUp("d"))
    for _ in range(8):
        world.step(1 / 240)
    assert seen == [(True, 1), (False, 0)]


def test_a_tap_during_a_pause_does_not_wait_for_its_end(world):
    world.time.scale = 0
    send(world, KeyDown("space"), KeyUp("space"))
    world.step()
    assert not world.resources[Actions].held("jump")


def test_commands_can_be_emitted_with_no_device(world):
    actions = world.resources[Actions]
    world.emit(Pressed("left"))
    world.step(0.1)
    world.step(0.1)
    assert actions.axis("left", "right") == -1
    world.emit(Released("left"))
    assert not actions.held("left")


def test_binding_anew_lets_go_of_a_key_that_is_held(world, commands):
    world.emit(KeyDown("space"))
    world.resources[Actions].bind("jump", "j")
    world.step()
    send(world, KeyUp("space"), KeyDown("space"), KeyDown("j"))
    assert commands == [Pressed("jump"), Released("jump"), Pressed("jump")]


def test_rebind_takes_the_next_key_without_acting_on_it(world, commands):
    actions = world.resources[Actions]
    actions.rebind("jump")
    world.emit(KeyDown("a"))
    world.step()
    assert (commands, actions.rebinding) == ([], None)
    assert actions.bindings["jump"] == ["a", "pad a"]
    assert actions.bindings["left"] == ["pad left x-"]
    send(world, KeyUp("a"), KeyDown("a"))
    assert commands == [Pressed("jump")]
    actions.rebind("jump")
    world.emit(KeyDown("escape"))
    assert (actions.bindings["jump"], actions.rebinding) == (["a", "pad a"], None)


def test_rebinding_to_the_same_button_leaves_it_shared(world):
    actions = world.resources[Actions]
    actions.bind("choose", "pad a")
    actions.rebind("jump")
    world.emit(GamepadDown("a"))
    assert actions.bindings["choose"] == ["pad a"]
    assert actions.bindings["jump"] == BINDINGS["jump"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spcae", 'Did you mean "space"'),
        ("W", 'Did you mean "w"'),
        ("pad left x", 'Did you mean "pad left x'),
        (32, "given by name"),
    ],
)
def test_a_misspelt_input_is_refused_and_changes_nothing(world, name, message):
    with pytest.raises(CoveyError, match=message):
        add_input(world, {"left": "z", "jump": name})
    assert world.resources[Actions].bindings["left"] == BINDINGS["left"]


def test_a_misspelt_action_is_refused(world):
    with pytest.raises(ValueError, match='Did you mean "jump"'):
        world.resources[Actions].held("jmup")


def test_every_key_that_pygame_names_can_be_bound(window):
    codes = [code for name, code in vars(pygame).items() if name.startswith("K_")]
    names = [name for name in map(pygame.key.name, codes) if name]
    actions = Actions()
    actions.bind("any", *names)
    assert len(actions.bindings["any"]) > 120


def test_the_pygame_provider_feeds_its_queue(world, commands, window):
    provider = PygameInput()
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
    pygame.event.post(pygame.Event(pygame.CONTROLLERAXISMOTION, instance_id=7, axis=0, value=32767))
    pygame.event.post(pygame.Event(pygame.USEREVENT))
    assert provider.feed(world)
    assert commands == [Pressed("jump"), Pressed("right")]
    assert pygame.USEREVENT in [event.type for event in provider.others]
    pygame.event.post(pygame.Event(pygame.QUIT))
    assert not provider.feed(world)


def test_the_scripted_provider_plays_frame_by_frame(world):
    provider = ScriptedInput({1: [KeyDown("d")], 3: [KeyUp("d")], 5: [Quit()]})
    held = []
    while provider.feed(world):
        world.step()
        held.append(world.resources[Actions].held("right"))
    assert held == [False, True, True, False, False]
    with pytest.raises(CoveyError, match="lists of events"):
        ScriptedInput({0: KeyDown("d")})


def test_a_cursor_follows_the_pointer_through_the_camera(world):
    pos = world.spawn(Position(), Cursor())[Position]
    world.emit(MouseMove(30, 40))
    world.step()
    assert (pos.x, pos.y) == (30, 40)
    world.resources.add(Camera(100, 0, zoom=2))
    world.step()
    assert (pos.x, pos.y) == (115, 20)


def row_of_units(world):
    return [world.spawn(Position(x, 50), Selectable(6)) for x in (10, 20, 30, 40)]


def selected(world):
    return list(world.query(Entity).having(Selected))


def drag(world, start, end, button=1):
    send(world, MouseDown(*start, button), MouseMove(*end), MouseUp(*end, button))


def test_a_box_selects_what_it_reaches_in_any_direction(world):
    units = row_of_units(world)
    drag(world, (35, 90), (19, 0))
    assert selected(world) == units[1:]
    drag(world, (0, 0), (11, 90))
    assert selected(world) == units[:1]
    drag(world, (0, 0), (99, 99), button=3)
    assert selected(world) == units[:1]


def test_a_click_selects_the_nearest_or_nothing_and_shift_adds(world):
    units = row_of_units(world)
    drag(world, (15.5, 50), (17, 51))
    assert selected(world) == [units[1]]
    world.emit(KeyDown("left shift"))
    drag(world, (40, 50), (40, 50))
    assert selected(world) == [units[1], units[3]]
    world.emit(KeyUp("left shift"))
    drag(world, (90, 90), (90, 90))
    assert selected(world) == []


def test_the_dying_leave_the_selection_at_once_and_cannot_return(world):
    units = row_of_units(world)
    drag(world, (0, 0), (99, 99))
    units[0].die()
    assert selected(world) == units[1:]
    drag(world, (0, 0), (99, 99))
    assert selected(world) == units[1:]


def test_a_press_outside_the_area_leaves_the_selection_alone(world):
    units = row_of_units(world)
    world.resources[Selection].area = (0, 0, 100, 80)
    drag(world, (0, 0), (99, 99))
    drag(world, (50, 90), (50, 90))
    assert selected(world) == units


def test_the_selection_box_is_drawn_while_dragging(world):
    add_drawing(world)
    world.spawn(SelectionBox("red"))

    def corner():
        canvas = pygame.Surface((100, 100))
        world.render(canvas)
        return canvas.get_at((10, 60))

    send(world, MouseDown(50, 20), MouseMove(10, 60))
    assert corner() == pygame.Color("red")
    world.emit(MouseUp(10, 60))
    assert corner() == pygame.Color("black")
