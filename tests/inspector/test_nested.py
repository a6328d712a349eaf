import pytest

from covey import CoveyError
from tests.nested import Body, Temper, odd


def test_parts_of_a_packed_component_are_shown_and_edited(world, page):
    entity = world.spawn(odd())
    for name, text in (("gun.aim.y", "4.5"), ("colour.[1]", "200"), ("order.[2]", "CALM")):
        page.edit(entity, f"Body.{name}", text)
    with pytest.raises(CoveyError, match="from 0 to 255"):
        page.edit(entity, "Body.colour.[0]", "256")
    body = entity[Body]
    assert (body.gun.aim.y, body.colour) == (4.5, (1, 200, 9))
    assert body.order == (2**53 + 1, 1.5, Temper.CALM)
