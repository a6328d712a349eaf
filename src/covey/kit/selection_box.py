"""`SelectionBox`: where drawing and the pointer meet, so that neither needs the other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from covey.kit.camera import camera_of
from covey.kit.drawing.looks import Colour
from covey.kit.drawing.renderable import Pose, Renderable
from covey.kit.input.pointer import Selection

if TYPE_CHECKING:
    from pygame import Surface

WASH = 40  # of 255


@dataclass
class SelectionBox(Renderable):
    """Shows the box that the player is dragging out. Put one on any entity."""

    colour: Colour = "white"
    layer: float = field(default=1000, kw_only=True)

    def draw(self, canvas: Surface, pose: Pose) -> None:
        import pygame

        world = self.entity.world
        selection = world.resources.get(Selection)
        if selection is None or selection.box is None:
            return
        camera = camera_of(world)
        left, top = camera.to_canvas(*selection.box[:2])
        right, bottom = camera.to_canvas(*selection.box[2:])
        box = pygame.Rect(left, top, right - left + 1, bottom - top + 1)
        box = box.clip(canvas.get_rect().inflate(2, 2))
        wash = pygame.Surface(box.size)
        wash.fill(self.colour)
        wash.set_alpha(WASH)
        canvas.blit(wash, box)
        pygame.draw.rect(canvas, self.colour, box, 1)
