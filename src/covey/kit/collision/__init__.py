"""Collision: which colliders meet, and keeping bodies and characters out of what is solid.

`systems`, `queries` and `parameter` are the way in. `colliders` points a `table` at the world, and
kernels work on that, as Python or as machine code. A step moves `bodies`, stops them at `walls`,
moves `characters`, and turns its `hits` into `contacts`. Each finds what is near by the
`broadphase`, and what it meets by the `narrowphase`.
"""

from covey.kit.collision.components import Body, Character, Collider, OneWay, Slope
from covey.kit.collision.contacts import CollisionBegan, CollisionEnded, Contacts
from covey.kit.collision.parameter import Collisions
from covey.kit.collision.queries import RayHit, overlapping, raycast
from covey.kit.collision.systems import add_collision

__all__ = [
    "Body",
    "Character",
    "Collider",
    "CollisionBegan",
    "CollisionEnded",
    "Collisions",
    "Contacts",
    "OneWay",
    "RayHit",
    "Slope",
    "add_collision",
    "overlapping",
    "raycast",
]
