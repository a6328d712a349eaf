"""The sprites, drawn in code. Most are pale, so that a tint gives them their colour."""

import pygame

from covey import kit, math

BEETLE, FLAME, SPARK = kit.image_id("beetle"), kit.image_id("flame"), kit.image_id("spark")
GEM, DIGITS = kit.image_id("gem"), kit.image_id("digits")
FINE = 4  # Each is drawn this many times too large, and shrunk.
INK = (16, 12, 24)


def add_art(assets: kit.Assets) -> None:
    assets.add("beetle", lambda: [beetle(stride) for stride in (0, 1, 0, -1)])
    assets.add("keeper", lambda: [keeper(stride) for stride in (0, 1, 0, -1)], fps=10)
    assets.add("keeper at rest", lambda: keeper(0))
    assets.add("gem", lambda: [gem(width) for width in (18, 13, 6, 13)])
    assets.add("digits", lambda: [digit(assets.font(size=20), n) for n in range(10)])
    assets.add("flame", lambda: glow(12, 6))
    assets.add("spark", lambda: glow(6, 4))
    assets.add("halo", lambda: glow(260, 260, (255, 200, 110), 90))


def blank(width: int, height: int) -> pygame.Surface:
    return pygame.Surface((width * FINE, height * FINE), pygame.SRCALPHA)


def shrunk(large: pygame.Surface) -> pygame.Surface:
    return pygame.transform.smoothscale_by(large, 1 / FINE)


def beetle(stride: int) -> pygame.Surface:
    """Seen from above, heading right."""
    it = blank(16, 16)
    for side in (-1, 1):
        for leg, x in enumerate((16, 28, 40)):
            swing = 7 * stride * side * (-1) ** leg
            pygame.draw.line(it, "grey55", (x, 32), (x + swing + 6 * (leg - 1), 32 + 29 * side), 5)
        pygame.draw.line(it, "grey85", (50, 32 + 8 * side), (63, 32 + (6 + 3 * stride) * side), 4)
    pygame.draw.circle(it, "grey35", (47, 32), 11)
    pygame.draw.ellipse(it, INK, (0, 11, 48, 42))
    pygame.draw.ellipse(it, "grey75", (4, 15, 40, 34))
    pygame.draw.ellipse(it, "white", (14, 18, 22, 10))
    pygame.draw.line(it, "grey25", (4, 32), (44, 32), 3)
    return shrunk(it)


def keeper(stride: int) -> pygame.Surface:
    it, bob = blank(32, 36), 3 * abs(stride)
    for x, step in (44, stride), (70, -stride):
        pygame.draw.ellipse(it, INK, (x - 12 + 7 * step, 124, 26, 18))
    cloak = [(56, 34 - bob), (92, 126 - bob), (20, 126 - bob)]
    pygame.draw.polygon(it, (70, 170, 235), cloak)
    pygame.draw.polygon(it, INK, cloak, 5)
    for colour, x, radius in (INK, 56, 32), ((110, 205, 255), 56, 27), ((255, 224, 190), 64, 17):
        pygame.draw.circle(it, colour, (x, 40 - bob), radius)
    for x in (60, 73):
        pygame.draw.circle(it, INK, (x, 39 - bob), 4)
    pygame.draw.line(it, INK, (70, 84 - bob), (108, 70), 7)
    pygame.draw.rect(it, INK, (94, 70, 30, 38), border_radius=8)
    pygame.draw.rect(it, (255, 240, 150), (99, 77, 20, 26), border_radius=5)
    return shrunk(it)


def gem(width: int) -> pygame.Surface:
    it = blank(10, 14)
    pygame.draw.polygon(it, (40, 220, 200), [(20, 0), (20 + width, 28), (20, 56), (20 - width, 28)])
    pygame.draw.polygon(it, (215, 255, 250), [(20, 0), (20, 28), (20 - width, 28)])
    return shrunk(it)


def digit(font: pygame.Font, number: int) -> pygame.Surface:
    it = pygame.Surface((11, 16), pygame.SRCALPHA)
    for x, y, colour in (0, 1, INK), (2, 1, INK), (1, 0, INK), (1, 2, INK), (1, 1, "white"):
        it.blit(font.render(str(number), True, colour), (x, y))
    return it


def glow(
    width: int, height: int, colour: tuple[int, int, int] = (255, 255, 255), alpha: int = 700
) -> pygame.Surface:
    it = pygame.Surface((width, height), pygame.SRCALPHA)
    for x in range(width):
        for y in range(height):
            light = max(1 - math.hypot((2 * x + 1) / width - 1, (2 * y + 1) / height - 1), 0)
            it.set_at((x, y), (*colour, min(int(alpha * light * light), 255)))
    return it
