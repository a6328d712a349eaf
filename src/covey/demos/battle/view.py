"""The bars above and below the arena, and the notices across it."""

import pygame

from covey import Res, World
from covey.demos import _hud as hud
from covey.demos.battle.combat import NAMES
from covey.demos.battle.parts import Game, LeftTrack, RightTrack, Totals, Turret, works
from covey.demos.battle.player import KEYS
from covey.demos.battle.waves import the_player

HINTS = (
    "Crates repair your tank. Some crates are hungry.",
    "A hit in the side breaks a track; one from ahead or behind, the turret.",
    "Shoot a mimic's teeth out, and its gold is yours for nothing.",
    "Your shells bounce off a wall once.",
    "A mimic will bite your enemies too.",
)


def draw_bars(
    canvas: Res[pygame.Surface], world: World, game: Res[Game], totals: Res[Totals]
) -> None:
    hud.title_bar(canvas, "Battle", {"wave": game.wave, "gold": game.gold, "best": totals.best})
    hud.key_bar(canvas, KEYS)
    tank = the_player(world)
    for place, part in enumerate((LeftTrack, Turret, RightTrack)):
        colour = hud.GREEN if tank is not None and works(tank, part) else hud.RED
        lamp = pygame.Rect(0, 10, 112, 28).move(canvas.width // 2 - 176 + place * 120, 0)
        pygame.draw.rect(canvas, hud.mix(hud.PANEL, colour, 0.22), lamp, border_radius=6)
        hud.text(canvas, NAMES[part], 22, colour, center=(lamp.centerx, lamp.centery + 1))
    if not world.time.scale:
        _notice(canvas, "Paused", "Press P to go on.")
    elif tank is None:
        _notice(
            canvas, f"Wrecked in wave {game.wave}", f"{game.gold} gold. Press Enter for another go."
        )
    elif game.lull > 0.3:
        _notice(canvas, f"Wave {game.wave + 1}", HINTS[game.wave % len(HINTS)])


def _notice(canvas: pygame.Surface, title: str, words: str) -> None:
    panel = pygame.Surface((max(hud.label(words, 24).width + 60, 420), 92), pygame.SRCALPHA)
    pygame.draw.rect(panel, (*hud.BACKGROUND, 150), panel.get_rect(), border_radius=10)
    hud.text(panel, title, 48, center=(panel.width / 2, 32))
    hud.text(panel, words, 24, center=(panel.width / 2, 68))
    canvas.blit(panel, panel.get_rect(midtop=(canvas.width // 2, 76)))
