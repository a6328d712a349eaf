import numpy as np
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


def test_numpy_numbers_count_as_the_python_ones(world):
    entity = world.spawn()
    speed, count = entity.prop("speed", np.float64(1)), entity.prop("count", 0)
    speed.value = 2.5
    count.value = speed.value = np.int64(3)
    assert (type(count.value), type(speed.value)) == (int, float)
    with pytest.raises(TypeError, match="holds an int"):
        count.value = np.float64(1)
