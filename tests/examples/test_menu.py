"""The menu example: a GUI library takes the input, and the world gets only what was chosen."""

from pathlib import Path

import pygame
import pytest

from covey import checksum
from covey.app import Input
from covey.persist import record, replay
from tests.internals import Display, Program, Run

pytest.importorskip("pygame_gui")
PROGRAM = Program.from_file(Path(__file__).parents[2] / "examples" / "menu.py")


@pytest.mark.filterwarnings("ignore:no fast renderer")
def test_a_name_typed_into_the_menu_starts_the_game_and_replays_without_it(tmp_path):
    run = Run(PROGRAM)
    display = Display(run.world, "menu")
    with record(run.world, tmp_path / "r"):
        pygame.event.post(pygame.Event(pygame.TEXTINPUT, text="Zoë"))
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_RETURN, mod=0, unicode="\r"))
        run.play(3, display)
    display.close()
    assert PROGRAM.report(run.world) == {"shown": ["Hello, Zoë"]}
    assert not run.world.resources[Input].keys
    replay(again := PROGRAM.build(), tmp_path / "r", types=[PROGRAM.module])
    assert checksum(again) == checksum(run.world)
