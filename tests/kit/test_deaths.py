import pytest

from covey import Die
from covey.kit import (
    Death,
    Position,
    Renderable,
    Sprite,
)
from tests.kit.canvas import BLUE, GREEN, RED, Dot, at, frame, inked, new_world


@pytest.fixture
def world():
    return new_world()


def test_a_death_animation_delays_the_despawn_until_it_ends(world):
    entity = world.spawn(Position(50, 50), Sprite("white", death=Death(0.3, "cycle", fade=False)))
    entity.add(Dot(layer=1))
    assert at(world) == GREEN
    entity.die()
    assert Dot not in entity
    seen = []
    while entity.alive:
        seen.append(at(world))
        world.step(0.1)
    assert seen == [RED, GREEN, BLUE]


def test_a_death_fades_and_grows_and_each_renderable_removes_itself(world):
    entity = world.spawn(Position(50, 50), Sprite("red", death=Death(1.0, grow=3)))
    entity.add(Dot(death=Death(0.25)))
    entity.die()
    world.step(0.5)
    assert Dot not in entity
    assert inked(world) == (40, 40, 20, 20)
    assert at(world)[0] == pytest.approx(128, abs=6)


def test_a_users_subclass_is_told_how_far_its_death_has_played(world):
    seen = []

    class Ghost(Renderable):
        def draw(self, canvas, pose):
            seen.append(pose.dying)

    world.spawn(Ghost(death=Death(0.5))).die()
    for _ in range(3):
        frame(world)
        world.step(0.25)
    assert seen == [0, 0.5]


@pytest.mark.parametrize("death", [None, Death(0.05)])
def test_a_renderable_added_on_die_does_not_keep_the_entity_for_ever(world, death):
    entity = world.spawn(Position())
    entity.on(Die, lambda _: entity.add(Sprite("red", death=death)))
    entity.die()
    for _ in range(5):
        world.step()
    assert not entity.alive
