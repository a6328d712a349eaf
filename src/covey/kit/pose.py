"""An entity's place, heading and size: what motion writes, and collision and drawing read."""

from covey import packed


@packed
class Position:
    """The entity's centre in the world, also for a child. On screen, y grows downwards."""

    x: float = 0.0
    y: float = 0.0


@packed
class Rotation:
    """Radians from the x axis towards the y axis (clockwise on screen), as `math.atan2` gives."""

    angle: float = 0.0


@packed
class Scale:
    """Stretches the drawing and the children, but not a `Collider`. A negative factor mirrors."""

    x: float = 1.0
    y: float = 1.0


@packed
class Moved:
    """How far the kit moved and turned the entity in the last fixed step. Motion adds it.

    Drawing goes back along it to interpolate, and collision sweeps it. A write to `Position` is
    not in it, so a teleport is neither smeared nor stopped by walls.
    """

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0


@packed
class Offset:
    """Makes a child follow its parent, at this place in the parent's turned and scaled frame.

    It sets the child's `Position`, and its `Rotation` (if it has one) to the parent's plus `angle`.
    Under a mirrored parent, `angle` turns the other way.
    """

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0


@packed
class ParentScale:
    """The scale that a child with an `Offset` takes from its ancestors. Motion adds and sets it.

    The child is drawn at this times its own `Scale`.
    """

    x: float = 1.0
    y: float = 1.0
