import pytest


def test_property_is_shared_and_made_from_a_copy_of_the_default(world):
    default = [1]
    entity, other = world.spawn(), world.spawn()
    entity.prop("path", default).value.append(2)
    assert entity.prop("path", []).value == [1, 2]
    assert other.prop("path", default).value == default == [1]


def test_property_keeps_its_type_and_takes_an_int_for_a_float(world):
    entity = world.spawn()
    speed = entity.prop("speed", 1.0)
    speed.value = 3
    assert type(speed.value) is float and entity.prop("speed", 0) is speed
    for bad in ("fast", True, None):
        with pytest.raises(TypeError, match='Property "speed" holds a float'):
            speed.value = bad
    with pytest.raises(TypeError, match="its default cannot be the str"):
        entity.prop("speed", "fast")
    with pytest.raises(TypeError):
        entity.prop("lives", 3).value = 2.5
    assert speed.value == 3
