"""Links, timers and states among the details."""

from dataclasses import dataclass
from enum import Enum

import pytest

from covey import During, Entered, packed, relation
from tests.inspector.parts import Box, Health

Mode = Enum("Mode", "TITLE PLAY")


@relation
@packed
class Likes:
    strength: float = 1.0


@relation(symmetric=True)
@dataclass(frozen=True)
class Pact:
    years: int = 1


def listed(section):
    return [(row["label"], row["text"], row.get("to")) for row in section["rows"]]


def test_links_are_shown_from_both_ends_and_their_values_are_edited(world, page):
    ann, bob = world.spawn(name="ann"), world.spawn()
    cub = world.spawn(parent=ann, name="cub")
    ann.link(Likes(0.5), bob)
    bob.link(Pact(), ann)
    assert {name: listed(section) for name, section in page.details(ann).items()} == {
        "ChildOf sources": [("cub", "", str(cub.id))],
        "Likes targets": [(f"#{bob.id}", "Likes(strength=0.5)", str(bob.id))],
        "Pact links": [(f"#{bob.id}", "Pact(years=1)", str(bob.id))],
    }
    page.edit(bob, "Likes sources.ann.strength", "2")
    page.edit(bob, "Pact links.ann.years", "7")
    assert (ann[Likes, bob].strength, ann[Pact, bob]) == (2, Pact(7))


@pytest.mark.parametrize("kind", [Likes, Pact])
def test_a_long_list_of_links_is_cut_and_counted(world, page, kind):
    hub, *others = world.spawn_many(301)
    world.link_many(hub, kind(), [hub, *others])
    for other in others[:50]:
        other.despawn()
    rows = page.details(hub)["Likes targets" if kind is Likes else "Pact links"]["rows"]
    assert (len(rows), rows[-1]["text"]) == (101, "and 151 more")


def test_timers_are_shown_with_their_owner_and_in_a_field(world, page):
    bomb = world.spawn()
    bomb.add(Box(bomb.emit_after(1.5, Health(3))))
    bomb.emit_after(2, Box()).cancel()
    world.emit_after(10, Box(), repeat=True)
    world.run(60)
    assert listed(page.details(bomb)["Timers"]) == [("Health", "in 0.50 s", None)]
    assert page.row(bomb, "Timers.Health.points")["text"] == "3"
    assert listed(page.details()["Timers"]) == [("Box", "in 9.00 s, then every 10 s", None)]
    held = page.row(bomb, "Box.held")
    assert (held["text"], "open" in held) == ("<Timer: Health in 0.5 s>", False)
    world.run(60)
    assert "Timers" not in page.details(bomb)


def test_a_state_is_shown_and_set_with_all_that_follows(world, page):
    world.states.set(Mode.TITLE)
    banner, heard = world.spawn(During(Mode.TITLE)), []
    world.on(Entered, heard.append)
    assert page.ask("status")["states"] == ["Mode.TITLE"]
    assert page.row(None, "States.Mode")["choices"] == ["TITLE", "PLAY"]
    assert not page.row(banner, "During.states.[0]")["editable"]
    page.edit(None, "States.Mode", "PLAY")
    assert (heard, banner.alive) == ([Entered(Mode.PLAY)], False)
