"""A 2D game kit. Each part is installed by one call, and works without the others."""

from covey.kit.camera import Camera, CameraRig
from covey.kit.collision import (
    Body,
    Character,
    Collider,
    CollisionBegan,
    CollisionEnded,
    Collisions,
    Contacts,
    OneWay,
    RayHit,
    Slope,
    add_collision,
    overlapping,
    raycast,
)
from covey.kit.drawing.assets import Assets, Sheet, image_id
from covey.kit.drawing.install import add_drawing, draw
from covey.kit.drawing.packed_sprite import PackedSprite
from covey.kit.drawing.pictures import AnimationEnded, Shape, Sprite, Text
from covey.kit.drawing.renderable import Death, Pose, Renderable
from covey.kit.input.actions import Actions, Pressed, Released, add_input
from covey.kit.input.pointer import Cursor, Selectable, Selected, Selection, add_pointer
from covey.kit.input.providers import InputProvider, PygameInput, ScriptedInput
from covey.kit.maps.layers import MapLayer, TileMap, load_map
from covey.kit.maps.solids import SolidTiles
from covey.kit.motion import Acceleration, Gravity, Velocity, add_motion
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation, Scale
from covey.kit.selection_box import SelectionBox
from covey.kit.sound import Music, Play, add_sound
from covey.kit.tiled.model import MapObject

__all__ = [
    "Acceleration",
    "Actions",
    "AnimationEnded",
    "Assets",
    "Body",
    "Camera",
    "CameraRig",
    "Character",
    "Collider",
    "CollisionBegan",
    "CollisionEnded",
    "Collisions",
    "Contacts",
    "Cursor",
    "Death",
    "Gravity",
    "InputProvider",
    "MapLayer",
    "MapObject",
    "Moved",
    "Music",
    "Offset",
    "OneWay",
    "PackedSprite",
    "ParentScale",
    "Play",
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
    "Sheet",
    "Slope",
    "SolidTiles",
    "Sprite",
    "Text",
    "TileMap",
    "Velocity",
    "add_collision",
    "add_drawing",
    "add_input",
    "add_motion",
    "add_pointer",
    "add_sound",
    "draw",
    "image_id",
    "load_map",
    "overlapping",
    "raycast",
]
