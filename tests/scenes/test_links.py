"""Links in scene files, by their targets' names."""

from dataclasses import dataclass

import pytest

from covey import Behaviour, FormatError, World, checksum, packed, relation


@relation(exclusive=True, cascade=True)
@packed
class OwnedBy: ...


@relation
@dataclass
class Likes:
    strength: float = 1.0


@relation(symmetric=True, exclusive=True)
@packed
class Weds:
    year: int


@relation(acyclic=True)
@packed
class Needs: ...


@dataclass
class Curious(Behaviour):
    def on_start(self):
        self.saw = self.entity.sources(OwnedBy)


TYPES = OwnedBy, Likes, Weds, Needs, Curious
LEVEL = """
[prefabs.sword]
links = { OwnedBy = "hero", Needs = ["smith", "hero"] }

[[entities]]
name = "hero"
components.Curious = {}
links.Likes = { smith = { strength = 0.5 }, queen = {} }
links.Weds = { queen = { year = 3 } }

[[entities]]
prefab = "sword"

[[entities]]
prefab = "sword"
links.OwnedBy = ""

[[entities]]
name = "smith"
links.Weds = { cook = { year = 9 } }

[[entities]]
name = "cook"
links.Weds = { smith = { year = 9 } }
"""


def test_links_are_in_place_before_any_hook_and_are_inherited(read):
    world, heard = World(), []
    queen = world.spawn(name="queen")
    world.on_link(Weds, lambda source, value, target: heard.append((source.name, value.year)))
    hero, sword, spare, smith, cook = read(LEVEL, *TYPES).spawn(world)
    assert hero[Curious].saw == [sword] and spare.target(OwnedBy) is None
    assert sword.targets(Needs) == spare.targets(Needs) == [smith, hero]
    assert [hero[Likes, each].strength for each in hero.targets(Likes)] == [0.5, 1.0]
    assert queen.target(Weds) == hero and Weds in queen and cook[Weds, smith].year == 9
    assert heard == [("smith", 9), ("hero", 3)]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ('links.Likes = "bb"', "", r'links.Likes: Unknown entity "bb". Did you mean "b"'),
        ('links.Likes = ["b", "b"]', "", r"Likes\[1\]: That link is given at .*Likes\[0\] too"),
        ("links.Likes = 3", "", "Expected a name, a list of names"),
        ("links.Likes = { strength = 2 }", "", "Expected a table of fields"),
        ('links.OwnedBy = ["b", "queen"]', "", "exclusive, so it takes one target"),
        ('links.Weds = "b"', "", "Weds.year has no default"),
        ("links.Weds.queen.year = 1", "", '"queen" has another target already'),
        ("links.Weds.b.year = 1", "links.Weds.a.year = 2", "That link is given at"),
        ('links.Needs = "b"', 'links.Needs = "a"', "on a cycle, and Needs is acyclic"),
        ('links.ChildOf = "c"\nchildren = [{ name = "c" }]', "", "ChildOf is acyclic"),
        ('children = [{ links.ChildOf = "b" }]', "", "this entity has another target"),
        ('links.Curious = "b"', "", "Curious is no relation"),
        ("components.Likes = {}", "", "Likes is a relation. Write links.Likes"),
    ],
)
def test_a_wrong_link_is_named_and_changes_nothing(read, first, second, message):
    world = World()
    world.spawn(name="queen").link(Weds(1), world.spawn())
    before = checksum(world)
    text = f'[[entities]]\nname = "a"\n{first}\n[[entities]]\nname = "b"\n{second}'
    with pytest.raises(FormatError, match=message):
        read(text, *TYPES).spawn(world)
    assert checksum(world) == before
