"""`+=` and its kin on packed values call the method that Python would."""

from dataclasses import field

from covey import World, compiled, packed


@packed
class Vector:
    x: float = 0.0

    def __add__(self, amount):
        return Vector(self.x + amount)

    def __iadd__(self, amount):
        self.x += amount
        return self

    def __imul__(self, factor):
        self.x *= factor
        return self

    def __sub__(self, amount):
        return Vector(self.x - amount)


@packed
class Body:
    velocity: Vector = field(default_factory=Vector)
    seen: float = 0.0


@compiled
def push(pos: Vector, body: Body | None):
    pos += 2.0
    pos *= 10.0
    made = alias = Vector(1.0)
    made += 4.0
    made -= 1.0
    if body is not None:
        body.velocity += alias.x
        body.velocity -= 0.5
        body.seen = made.x


def test_an_in_place_operator_writes_in_place(either_way):
    world = World()
    entity = world.spawn(Vector(1.0), Body())
    world.add_system(push)
    world.step()
    assert entity[Vector] == Vector(30.0)
    assert entity[Body] == Body(Vector(4.5), seen=4.0)
