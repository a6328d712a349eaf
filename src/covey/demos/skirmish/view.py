"""The bars and messages around the field. The kit draws the field itself."""

import pygame

from covey import Dying, Res, World
from covey.demos import _hud as hud
from covey.demos._screen import TITLE_HEIGHT, VIEW_TOP, VIEW_WIDTH
from covey.demos.skirmish.art import COLOURS
from covey.demos.skirmish.heroes import Shockwave
from covey.demos.skirmish.parts import SIDES, Battle, Unit
from covey.kit import Selected

KEYS = [
    ("Drag", "select"),
    ("1-4", "spears, bows, jets, hero"),
    ("Right click", "send"),
    ("E", "shockwave"),
    ("Wheel", "zoom"),
    ("WASD", "look"),
    ("Space", "pause"),
    ("R", "restart"),
    ("Esc", "quit"),
]
STRENGTH_WIDTH = 170
BRIEFING_SECONDS = 7


def draw_hud(world: World, canvas: Res[pygame.Surface], battle: Res[Battle]) -> None:
    hero = world.find("blue hero")
    wave = hero and hero.get(Shockwave)
    figures = {
        "selected": len(world.query(Selected)),
        "upgrades": battle.upgrades,
        "shockwave": "-" if not wave else f"{wave.wait:.0f} s" if wave.wait else "ready",
    }
    hud.title_bar(canvas, f"Skirmish: battle {battle.level}", figures)
    hud.key_bar(canvas, KEYS)
    for side, way in (("blue", -1), ("red", 1)):
        draw_strength(
            canvas, len(world.query(Unit).having(SIDES[side]).without(Dying)), battle, way
        )

    if battle.loser == "red":
        announce(canvas, "Victory", "The red banner is down. Press R to meet a tougher army.")
    elif battle.loser:
        announce(canvas, "Defeat", "Your hero has fallen. Press R to try again.")
    elif not world.time.scale:
        announce(canvas, "Paused", "You can still select units and give orders.")
    elif world.time.elapsed - battle.began < BRIEFING_SECONDS and not figures["selected"]:
        advice = "Spears beat bows, bows beat jets, jets beat spears. Keep your own hero alive."
        announce(canvas, "Bring down the red hero", advice)


def draw_strength(canvas: pygame.Surface, count: int, battle: Battle, way: int) -> None:
    """Draw one army's bar, which shrinks towards the middle."""
    middle, y, colour = 520, TITLE_HEIGHT // 2, COLOURS["blue" if way < 0 else "red"]
    for share, fill in ((1.0, hud.LINE), (min(2 * count / battle.units, 1.0), colour)):
        bar = pygame.Rect(middle + 2 * way, y - 5, way * round(STRENGTH_WIDTH * share), 10)
        bar.normalize()
        pygame.draw.rect(canvas, fill, bar)
    hud.text(canvas, f"{count:,}", 24, colour, center=(middle + way * (STRENGTH_WIDTH + 32), y + 1))


def announce(canvas: pygame.Surface, headline: str, detail: str) -> None:
    panel = pygame.Rect(0, 0, hud.label(detail).width + 48, 76)
    panel.midtop = VIEW_WIDTH // 2, VIEW_TOP + 14
    pygame.draw.rect(canvas, hud.PANEL, panel, border_radius=10)
    hud.text(canvas, headline, 36, hud.YELLOW, center=(panel.centerx, panel.top + 26))
    hud.text(canvas, detail, center=(panel.centerx, panel.top + 56))
