"""Bindings on keyboards other than the US one, typed text, and key repeat."""

import io
import time

import pygame
import pytest

from covey import World, checksum, load, save
from covey.app import Input, KeyRepeat, Typed
from covey.kit import Actions, PygameInput, add_input
from tests.internals import start_unseen


class Player:
    def __init__(self, *inputs):
        start_unseen()
        pygame.event.clear()
        self.world, self.provider = World(), PygameInput()
        add_input(self.world, {name: name for name in inputs})

    def send(self, kind, position, label, typed=""):
        """Return the actions held after this. `label` is the layout's name for the key."""
        key = ord(label) if isinstance(label, str) else label
        scancode = getattr(pygame, f"KSCAN_{position}")
        pygame.event.post(pygame.Event(kind, key=key, scancode=scancode, unicode=typed))
        return self.held()

    def press(self, *key):
        return self.send(pygame.KEYDOWN, *key)

    def held(self):
        self.provider.feed(self.world)
        self.world.run(2)
        actions = self.world.resources[Actions]
        return [action for action in actions.bindings if actions.held(action)]


def test_text_input_is_on_only_while_something_listens(monkeypatch):
    player, calls = Player("a", "at w"), []
    monkeypatch.setattr(pygame.key, "start_text_input", lambda: calls.append("on"))
    monkeypatch.setattr(pygame.key, "stop_text_input", lambda: calls.append("off"))

    def switched():
        calls.clear()
        player.held()
        return "".join(calls)

    assert [switched(), switched()] == ["off", ""]
    chat = player.world.on(Typed, print)
    assert switched() == "on"
    chat.cancel()
    assert switched() == "off"
    for sign, expected in (">", "on"), ("d", "off"):
        player.world.resources[Actions].bind("descend", sign)
        assert switched() == expected
    assert player.provider.others == [] and switched() == "on"


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (("W", "w", "w"), "w"),
        (("W", "\u0446", "\u0446"), "w"),  # Russian
        (("W", "z", "z"), "z"),  # French
        (("A", "q", "q"), "at a"),
        (("1", "&", "&"), "1"),
        (("SEMICOLON", "ö", "ö"), "ö"),
        (("PERIOD", ".", "."), "."),
        (("PERIOD", ".", ">"), ">"),
        (("PAUSE", pygame.K_PAUSE), "pause"),
        (("MENU", 1073741925), "compose"),
        (("KP1", pygame.K_KP1, "1"), "[1]"),
    ],
)
def test_a_binding_fires_and_is_released_whatever_the_key_is_called_by_then(key, expected):
    player = Player("w", "z", "at a", "1", "ö", ".", ">", "pause", "compose", "[1]")
    assert player.press(*key) == [expected] and player.world.resources[Input].held(expected)
    assert player.send(pygame.KEYUP, key[0], "x") == []
    assert vars(player.world.resources[Input]) == vars(Input())


def test_a_position_held_in_a_save_is_released_after_the_load():
    player, later = Player("at w"), Player("at w")
    player.press("W", "z")
    save(player.world, file := io.BytesIO())
    file.seek(0)
    load(later.world, file)
    assert checksum(later.world) == checksum(player.world)
    assert later.held() == [] and not later.world.resources[Input].held("at w")


def test_rebinding_takes_a_key_from_the_action_that_had_its_position():
    player = Player("at w", "space")
    player.world.resources[Actions].rebind("space")
    assert player.press("W", "z") == []
    assert player.world.resources[Actions].bindings == {"at w": [], "space": ["z"]}


def test_text_and_repeats_are_events_and_no_presses(monkeypatch):
    player, now = Player(), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    pygame.event.post(pygame.Event(pygame.TEXTINPUT, text="É"))
    assert player.provider.poll() == [Typed("É")] and player.provider.others
    player.press("BACKSPACE", pygame.K_BACKSPACE)
    assert player.provider.poll() == []
    now[0] = 0.41
    assert [*player.provider.poll(), *player.provider.poll()] == [KeyRepeat("backspace")]
    player.send(pygame.KEYUP, "BACKSPACE", pygame.K_BACKSPACE)
    now[0] = 9
    assert player.provider.poll() == []
