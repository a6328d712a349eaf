import pytest

from covey import kit
from tests.kinds import OBJECTS, both


@both
def test_one_resource_a_class(world, k):
    world.resources.add(k.Health(1))
    health = world.resources.add(k.Health(2))
    assert world.resources[k.Health] is health and list(world.resources) == [health]
    assert world.resources.remove(k.Health) is health
    assert world.resources.get(k.Health) is None and k.Health not in world.resources
    with pytest.raises(KeyError, match=r"no Health resource.*\n.*resources.add"):
        world.resources[k.Health]


def test_missing_resource_that_is_not_added_by_hand_says_where_it_comes_from(world):
    with pytest.raises(KeyError, match='only in the "render" stage'):
        world.resources[type("Surface", (), {})]
    with pytest.raises(KeyError, match=r"Add one with kit\.add_input"):
        world.resources[kit.Actions]


def test_base_class_finds_a_resource(world):
    class Shield(OBJECTS.Health): ...

    assert world.resources.add(Shield()) is world.resources[OBJECTS.Health]


@pytest.mark.parametrize("slip", [OBJECTS.Health, None, {"lives": 3}])
def test_slip_is_not_a_resource(world, slip):
    with pytest.raises(TypeError, match="resource"):
        world.resources.add(slip)
