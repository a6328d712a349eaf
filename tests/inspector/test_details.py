import functools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

from covey import Behaviour, CoveyError, DeadEntityError, Entity, EntityId, Signal, packed
from tests.inspector.parts import Box, Frozen, Health, Position, spawn_with_huge_id


def texts(section):
    return {row["label"]: row["text"] for row in section["rows"]}


def test_components_properties_and_relatives_are_shown(world, page):
    class Blink(Behaviour):
        def on_start(self):
            self.rate = self.entity.prop("rate", 2.0)

    parent = world.spawn(name="ship")
    entity = world.spawn(Position(1, 2), Health(), Frozen(), Blink(), parent=parent)
    entity.disable(Health)
    details = page.details(entity)
    assert {name: texts(section) for name, section in details.items()} == {
        "Position": {"x": "1.0", "y": "2.0"},
        "Health": {"points": "100"},
        "Frozen": {},
        "Blink": {"rate": "2.0"},
        "Properties": {"rate": "2.0"},
    }
    assert (details["Health"]["on"], details["Frozen"]["on"]) == (False, True)
    assert page.ask("details", id=str(entity.id))["parent"]["id"] == str(parent.id)


def test_resources_are_shown(world, page):
    world.resources.add(Position(1, 2))
    world.resources.add(Health(3), transient=True)
    details = page.details()
    assert texts(details["Position"]) == {"x": "1.0", "y": "2.0"}
    assert (details["Position"]["transient"], details["Health"]["transient"]) == (False, True)


def test_numbers_that_json_cannot_hold_are_exact(world, page):
    @packed
    class Odd:
        most: int = 2**63 - 1
        unsigned: np.uint64 = 2**64 - 1
        nan: float = math.nan
        low: float = -math.inf
        single: np.float32 = 0.1

    assert list(texts(page.details(world.spawn(Odd()))["Odd"]).values()) == [
        "9223372036854775807",
        "18446744073709551615",
        "nan",
        "-inf",
        "0.1",
    ]


def test_a_reference_to_an_entity_is_a_link(world, page):
    @dataclass
    class Aim:
        target: Entity
        last: EntityId

    target, dead = spawn_with_huge_id(world), world.spawn()
    entity = world.spawn(Aim(target, dead.id))
    dead.despawn()
    assert page.row(entity, "Aim.target")["link"] == {"id": str(target.id), "alive": True}
    assert page.row(entity, "Aim.last")["link"] == {"id": str(dead.id), "alive": False}


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit(3), RecursionError()], ids=repr)
def test_a_repr_that_raises_spoils_only_its_own_row(world, page, error):
    class Shy:
        def __repr__(self):
            raise error

    entity = world.spawn(Shy(), Box(Shy()), Health())
    details = page.details(entity)
    for name in ("Shy", "Box"):
        (row,) = details[name]["rows"]
        assert row["failed"]
        assert type(error).__name__ in row["text"]
    assert texts(details["Health"]) == {"points": "100"}


def test_awkward_values_are_shown_briefly(world, page):
    class Hostile(list):
        def __iter__(self):
            raise OSError("no")

    loop = []
    loop.append(loop)
    stale = world.spawn(Position())
    handle = stale[Position]
    stale.despawn()
    values = [loop, 10**9000, "x" * 10**6, np.zeros((900, 900)), np.array(1.5), Hostile([1])]
    values += [dict.fromkeys(range(10**5)), {1, "a"}, Signal(), world, len, Box, handle, b"\xff"]
    for value in values:
        entity = world.spawn(Box(value))
        path = page.row(entity, "Box.held")["path"]
        rows = page.details(entity, [path])["Box"]["rows"]
        assert 1 <= len(rows) <= 102
        assert all(0 < len(row["text"]) <= 200 for row in rows)


def test_a_long_list_says_how_much_is_left_out(world, page):
    entity = world.spawn(Box(list(range(1234))))
    rows = page.details(entity, [page.row(entity, "Box.held")["path"]])["Box"]["rows"]
    assert (rows[0]["text"], rows[-1]["text"]) == ("1,234 items", "and 1,134 more")


def test_looking_calls_no_property_and_fills_no_cache(world, page):
    class Lazy:
        def __init__(self):
            self.table = defaultdict(list)

        @functools.cached_property
        def x(self):
            return world.random.random()

        y = property(lambda self: world.random.random())

    entity = world.spawn(Lazy())
    before = world.random.getstate()
    page.details(entity)
    page.ask("map")
    assert vars(entity[Lazy]) == {"table": {}}
    assert world.random.getstate() == before


def test_a_switch_and_a_despawn_fire_the_hooks(world, page):
    entity = world.spawn(Health(), Frozen())
    child = world.spawn(parent=entity)
    left = []
    world.query(Health).on_exit(left.append)
    switch = {"id": str(entity.id), "component": page.component("Health")}
    page.ask("switch", **switch, on=False)
    assert (entity.is_enabled(Health), len(left)) == (False, 1)
    page.ask("switch", **switch, on=True)
    assert entity.is_enabled(Health)
    page.ask("despawn", id=str(entity.id))
    assert (entity.alive, child.alive, len(left)) == (False, False, 2)


def test_what_has_gone_meanwhile_is_said_to_be_gone(world, page):
    entity = world.spawn(Health())
    id, path = str(entity.id), page.row(entity, "Health.points")["path"]
    entity.remove(Health)
    with pytest.raises(CoveyError, match="no longer there"):
        page.ask("edit", id=id, path=path, text="1")
    with pytest.raises(CoveyError, match="no longer has"):
        page.ask("switch", id=id, component=path[0], on=True)
    entity.despawn()
    successor = world.spawn(Health())
    for gone in (id, "0", "9" * 19):
        assert page.ask("details", id=gone)["alive"] is False
        with pytest.raises(DeadEntityError):
            page.ask("despawn", id=gone)
    assert successor.alive
