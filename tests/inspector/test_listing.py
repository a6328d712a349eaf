import numpy as np

from covey import columns
from tests.inspector.parts import Frozen, Health, Position, spawn_with_huge_id


def test_an_empty_world_has_an_empty_page(page):
    reply = page.ask("entities")
    assert (reply["total"], reply["rows"], reply["components"]) == (0, [], [])


def test_pages_cover_every_entity_once_with_the_named_first(world, page):
    crowd = list(world.spawn_many(140, Position()))
    for entity in crowd[::7]:
        entity.despawn()
    named = [world.spawn(name=f"n{number}").id for number in range(60)]
    listed = [id for offset in range(0, 180, 50) for id in page.ids(offset=offset)]
    assert set(listed[:60]) == set(named)
    assert listed[60:] == [entity.id for entity in crowd if entity.alive]


def test_an_offset_past_the_end_gives_the_last_page(world, page):
    world.spawn_many(60, Position())
    reply = page.ask("entities", offset=5000)
    assert (reply["offset"], len(reply["rows"])) == (50, 10)


def test_children_are_shown_when_unfolded_and_are_paged(world, page):
    root = world.spawn(name="root")
    children = [world.spawn(parent=root) for _ in range(70)]
    leaf = world.spawn(parent=children[51])
    assert page.ids() == [root.id]
    rows = page.ask("entities", open={str(root.id): 50, str(children[51].id): 0})["rows"]
    expected = [(root, 0), (children[50], 1), (children[51], 1), (leaf, 2), (children[52], 1)]
    assert [(row["id"], row["depth"]) for row in rows[:5]] == [(str(e.id), d) for e, d in expected]
    assert (rows[0]["children"], len(rows)) == (70, 22)


def test_a_search_finds_names_components_and_ids_at_any_depth(world, page):
    class Armour(Health):
        pass

    boss = world.spawn(Health(), name="The Boss")
    turret = world.spawn(Position(), Armour(), name="boss turret", parent=boss)
    rock = world.spawn(Position(), Frozen())
    rock.disable(Frozen)
    assert page.ids(text="BOSS") == [boss.id, turret.id]
    assert page.ids(text="health") == [boss.id, turret.id]
    assert page.ids(text="froz") == page.ids(text=f"#{rock.id}") == [rock.id]
    assert page.ids(text="boss", component=page.component("Position")) == [turret.id]
    for text in ("(.*", "9" * 100, "²", "0", "object"):
        assert page.ids(text=text) == []


def test_components_are_counted_and_namesakes_kept_apart(world, page):
    first, second = (type("Tag", (), {}) for _ in range(2))
    world.spawn_many(3, first())
    world.spawn(Health()).despawn()
    lone = world.spawn(second())
    components = page.ask("entities")["components"]
    assert sorted((c["name"], c["count"]) for c in components) == [("Tag", 1), ("Tag", 3)]
    assert page.ids(component=next(c["key"] for c in components if c["count"] == 1)) == [lone.id]


def test_an_id_too_large_for_javascript_travels_as_text(world, page):
    entity = spawn_with_huge_id(world, Position())
    assert page.ask("entities", text=str(entity.id))["rows"][0]["id"] == str(entity.id)
    assert page.ask("map")["ids"] == str(entity.id)


def test_a_million_entities_make_a_small_page_and_a_small_map(world, page):
    count = 1_000_000
    crowd = world.spawn_many(count, columns(Position, x=np.arange(count), y=0.0))
    assert page.ids(offset=777_700) == [crowd[at].id for at in range(777_700, 777_750)]
    assert page.ask("entities", text="position")["total"] == count
    reply = page.ask("map")
    assert reply["total"] == count
    assert 7000 < len(reply["x"]) < 9000
