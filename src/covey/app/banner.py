"""An error, drawn to lie over the top of the window."""

from __future__ import annotations

import pygame

PAPER, EDGE = (24, 10, 14, 232), (255, 92, 92)
INK, ERROR_INK, FAINT_INK = (236, 236, 244), (255, 150, 140), (160, 168, 186)
LONGEST_LINE = 600


def error_banner(traceback: str, advice: str) -> pygame.Surface:
    """Return as much of a traceback's end as fits the window, above a line of advice."""
    width, height = pygame.display.get_window_size()
    points = max(16, min(26, width // 38))
    font, margin = pygame.Font(None, points), points // 2

    def written(line: str, ink: tuple[int, int, int]) -> pygame.Surface:
        text = "".join(c if c.isprintable() else " " for c in line[:LONGEST_LINE])
        return font.render(text, True, ink, wraplength=max(width - 2 * margin, points))

    rows = [written(advice, FAINT_INK)]
    room = height - rows[0].height - 3 * margin
    for line in reversed(traceback.splitlines()):
        # Carets would point amiss, as this font's letters differ in width.
        if line.strip(" ^~") and not line.startswith("Traceback ("):
            row = written(line, INK if line.startswith(" ") else ERROR_INK)
            if (room := room - row.height - 2) < 0 and len(rows) > 1:
                break
            rows.insert(0, row)
    banner = pygame.Surface((width, sum(r.height + 2 for r in rows) + 3 * margin), pygame.SRCALPHA)
    banner.fill(PAPER)
    banner.fill(EDGE, (0, banner.height - 2, width, 2))
    top = margin
    for row in rows:
        top = banner.blit(row, (margin, top + margin * (row is rows[-1]))).bottom + 2
    return banner
