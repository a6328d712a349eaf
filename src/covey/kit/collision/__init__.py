"""Collision: which colliders meet, and keeping bodies out of what is solid."""

from covey.kit.collision.contacts import CollisionBegan, CollisionEnded, Contacts
from covey.kit.collision.parts import Body, Collider
from covey.kit.collision.systems import add_collision

__all__ = ["Body", "Collider", "CollisionBegan", "CollisionEnded", "Contacts", "add_collision"]
