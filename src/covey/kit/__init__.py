"""A 2D game kit. Each part is installed by one call, and works without the others."""

from covey.kit.camera import Camera
from covey.kit.collision import (
    Body,
    Character,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Contacts,
    OneWay,
    RayHit,
    Slope,
    add_collision,
    overlapping,
    raycast,
)
from covey.kit.drawing.assets import Assets
from covey.kit.drawing.install import add_drawing
from covey.kit.drawing.pictures import Shape, Sprite, Text
from covey.kit.drawing.renderable import Death, Pose, Renderable
from covey.kit.input.actions import Actions, Pressed, Released, add_input
from covey.kit.input.pointer import Cursor, Selectable, Selected, Selection, add_pointer
from covey.kit.input.providers import InputProvider, PygameInput, ScriptedInput
from covey.kit.motion import Acceleration, Gravity, Velocity, add_motion
from covey.kit.pose import InheritScale, Moved, Offset, Position, Rotation, Scale
from covey.kit.selection_box import SelectionBox

__all__ = [
    "Acceleration",
    "Actions",
    "Assets",
    "Body",
    "Camera",
    "Character",
    "Collider",
    "CollisionBegan",
    "CollisionEnded",
    "Contacts",
    "Cursor",
    "Death",
    "Gravity",
    "InheritScale",
    "InputProvider",
    "Moved",
    "Offset",
    "OneWay",
    "Pose",
    "Position",
    "Pressed",
    "PygameInput",
    "RayHit",
    "Released",
    "Renderable",
    "Rotation",
    "Scale",
    "ScriptedInput",
    "Selectable",
    "Selected",
    "Selection",
    "SelectionBox",
    "Shape",
    "Slope",
    "Sprite",
    "Text",
    "Velocity",
    "add_collision",
    "add_drawing",
    "add_input",
    "add_motion",
    "add_pointer",
    "overlapping",
    "raycast",
]
