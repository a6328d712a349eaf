"""A 2D game kit. Each part is installed by one call, and works without the others."""

from covey.kit.motion import Acceleration, Gravity, Velocity, add_motion
from covey.kit.pose import Moved, Offset, Position, Rotation, Scale

__all__ = [
    "Acceleration",
    "Gravity",
    "Moved",
    "Offset",
    "Position",
    "Rotation",
    "Scale",
    "Velocity",
    "add_motion",
]
