"""Renderables with a `draw` of their own.

They are state, which a headless battle has too. So they import `overlays`, and with it pygame, only
when they are drawn.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.kit import Pose, Renderable

if TYPE_CHECKING:
    from pygame import Surface


class Rings(Renderable):
    """A ring under each selected unit."""

    def draw(self, canvas: Surface, pose: Pose) -> None:
        from covey.demos.skirmish.overlays import draw_rings

        draw_rings(self.entity.world, canvas, pose)


class Volleys(Renderable):
    """Every shot in flight, and every blast."""

    def draw(self, canvas: Surface, pose: Pose) -> None:
        from covey.demos.skirmish.overlays import draw_volleys

        draw_volleys(self.entity.world, canvas, pose)


class HeroBar(Renderable):
    """Shows the hero's `health` property, under it."""

    def draw(self, canvas: Surface, pose: Pose) -> None:
        from covey.demos.skirmish.overlays import draw_health

        draw_health(self.entity, canvas, pose)
