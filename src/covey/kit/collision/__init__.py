"""Collision: which colliders meet, and keeping bodies and characters out of what is solid.

`systems` and `queries` are the way in. They point a `table` at the world, and call the kernels in
`phases` and `probing`, which run as Python or as machine code.
"""

from covey.kit.collision.contacts import CollisionBegan, CollisionEnded, Contacts
from covey.kit.collision.parts import Body, Character, Collider, OneWay, Slope
from covey.kit.collision.queries import RayHit, overlapping, raycast
from covey.kit.collision.systems import add_collision

__all__ = [
    "Body",
    "Character",
    "Collider",
    "CollisionBegan",
    "CollisionEnded",
    "Contacts",
    "OneWay",
    "RayHit",
    "Slope",
    "add_collision",
    "overlapping",
    "raycast",
]
