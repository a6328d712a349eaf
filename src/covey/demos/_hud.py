"""The look that the demos share: a palette, text, a title bar and a bar of keys.

This module imports pygame. It holds no game state: its caches are only fonts and drawn text.
"""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import pygame

from covey.demos._screen import KEYS_HEIGHT, TITLE_HEIGHT

Colour = tuple[int, int, int]

BACKGROUND: Colour = (18, 22, 30)
PANEL: Colour = (28, 34, 46)
LINE: Colour = (52, 61, 79)
MUTED: Colour = (139, 150, 172)
TEXT: Colour = (230, 235, 244)
BLACK: Colour = (8, 9, 12)
RED: Colour = (239, 99, 96)
ORANGE: Colour = (246, 153, 74)
YELLOW: Colour = (250, 212, 96)
GREEN: Colour = (112, 208, 130)
TEAL: Colour = (72, 201, 196)
BLUE: Colour = (94, 162, 245)
PURPLE: Colour = (170, 134, 240)
PINK: Colour = (238, 128, 186)
ACCENTS = (RED, ORANGE, YELLOW, GREEN, TEAL, BLUE, PURPLE, PINK)

MARGIN = 16


def mix(start: Colour, end: Colour, share: float) -> Colour:
    """Return the colour that lies `share` of the way, from 0 to 1, between two others."""
    share = min(max(share, 0.0), 1.0)
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
    return red, green, blue


@cache
def font(size: int) -> pygame.font.Font:
    """Return pygame's own font at this size."""
    pygame.font.init()
    pygame.register_quit(font.cache_clear)  # A font does not outlive pygame.quit().
    return pygame.font.Font(None, size)


@lru_cache(maxsize=1024)
def label(words: str, size: int = 22, colour: Colour = TEXT) -> pygame.Surface:
    """Return the words as a picture, which is shared: do not draw on it."""
    return font(size).render(words, True, colour)


def text(
    canvas: pygame.Surface,
    words: str,
    size: int = 22,
    colour: Colour = TEXT,
    **anchor: tuple[float, float],
) -> pygame.Rect:
    """Draw words at an anchor of `pygame.Rect`, such as `center=(x, y)`; return their place."""
    picture = label(words, size, colour)
    place = picture.get_rect(**anchor)
    canvas.blit(picture, place)
    return place


def title_bar(canvas: pygame.Surface, title: str, figures: Mapping[str, object]) -> None:
    """Draw the bar along the top: the title on the left, named figures on the right."""
    width, middle = canvas.get_width(), TITLE_HEIGHT // 2 + 1
    canvas.fill(PANEL, (0, 0, width, TITLE_HEIGHT))
    canvas.fill(LINE, (0, TITLE_HEIGHT - 1, width, 1))
    text(canvas, title, 32, midleft=(MARGIN, middle))
    right = width - MARGIN
    for name, figure in reversed(list(figures.items())):
        value = label(f"{figure:,}" if type(figure) is int else str(figure), 26)
        # Widths go in steps, so that a changing figure does not shake its neighbours.
        right -= -(-value.get_width() // 24) * 24
        canvas.blit(value, value.get_rect(midleft=(right, middle)))
        right = text(canvas, name, 20, MUTED, midright=(right - 8, middle)).left - 24


def key_bar(canvas: pygame.Surface, keys: Iterable[tuple[str, str]]) -> None:
    """Draw the bar along the bottom, from pairs of a key and what it does."""
    width, height = canvas.get_size()
    middle = height - KEYS_HEIGHT // 2
    canvas.fill(PANEL, (0, height - KEYS_HEIGHT, width, KEYS_HEIGHT))
    canvas.fill(LINE, (0, height - KEYS_HEIGHT, width, 1))
    left = MARGIN
    for key, action in keys:
        cap = pygame.Rect(left, middle - 12, max(24, label(key, 20).get_width() + 14), 24)
        pygame.draw.rect(canvas, LINE, cap, border_radius=5)
        text(canvas, key, 20, center=(cap.centerx, middle + 1))
        left = text(canvas, action, 20, MUTED, midleft=(cap.right + 8, middle + 1)).right + 22
