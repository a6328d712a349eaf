import pytest

from covey import FormatError
from tests.nested import Body, Gun, Temper, Vec


def test_nested_and_tuple_fields_are_tables_and_lists(world, read):
    text = """
    [prefabs.archer.components.Body]
    gun = { aim = { x = 2, y = 3 }, mood = "ANGRY" }
    colour = [4, 5, 6]

    [[entities]]
    name = "robin"
    prefab = "archer"
    components.Body = { gun.aim.y = 7, order = ["robin", 1.5, "ANGRY"] }
    """
    (robin,) = read(text, Body).spawn(world)
    gun, order = Gun(aim=Vec(2, 7), mood=Temper.ANGRY), (robin.id, 1.5, Temper.ANGRY)
    assert robin[Body] == Body(colour=(4, 5, 6), gun=gun, order=order)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"colour": [1, 2]}, "a list of 3"),
        ({"colour": [1, 2, 300]}, r"colour\[2\]"),
        ({"gun": {"aim": {"z": 1}}}, 'Vec field "z"'),
        ({"velocity": 1}, "a Vec, as a table"),
    ],
)
def test_part_that_does_not_fit_is_refused(read, fields, message):
    with pytest.raises(FormatError, match=message):
        read({"entities": [{"components": {"Body": fields}}]}, Body)
