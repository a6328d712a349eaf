"""A feature's own state, in snapshots, saves, checksums and recordings."""

from dataclasses import dataclass

import numpy as np
import pytest

from covey import FormatError, World, checksum, load, packed, restore, save, snapshot
from covey.persist import record, replay, schema
from tests.internals import Section, SectionRows, SectionState, check_alive, internals, layout_of
from tests.persist import forging


@packed
class Debt:
    amount: float = 0.0


@dataclass
class Note:
    text: str = ""


class Ledger(Section):
    section = "ledger"
    state = None

    def section_state(self):
        return self.state

    def check_section(self, state, ids):
        for rows in state.rows.values():
            check_alive(rows.columns["of"], ids)

    def prepare_section(self, state):
        return lambda: setattr(self, "state", state)


def fresh():
    world = World()
    internals(world).store.sections.append(Ledger())
    return world


def ledger(world):
    return internals(world).store.sections[-1]


@pytest.fixture
def world():
    world = fresh()
    hero = world.spawn(Note("shared"), name="hero")
    debts = np.array([(2.5,)], layout_of(Debt).dtype)
    ledger(world).state = SectionState(
        {"who": hero, "note": hero[Note]},
        {"due": np.arange(3.0)},
        {
            Note: SectionRows([Note("a")], {"of": np.array([hero.id])}),
            Debt: SectionRows(debts, {"of": np.array([hero.id])}),
        },
    )
    return world


def test_a_section_comes_back(world, again):
    other = again(world, Debt, Note, fresh=fresh)
    state, hero = ledger(other).state, other.find("hero")
    assert state.values["who"] == hero and state.values["note"] is hero[Note]
    assert state.arrays["due"].tolist() == [0, 1, 2]
    assert state.rows[Debt].records.tolist() == [(2.5,)]
    assert state.rows[Note].records == [Note("a")]


def test_each_part_is_counted_and_copied(world):
    snap, before = snapshot(world), checksum(world)
    for change in (
        lambda it: it.values.update(who=None),
        lambda it: it.arrays["due"].fill(7),
        lambda it: it.rows[Debt].records.fill(7),
        lambda it: it.rows[Debt].columns["of"].fill(7),
        lambda it: setattr(it.rows[Note].records[0], "text", "b"),
    ):
        change(ledger(world).state)
        assert checksum(world) != before
        restore(world, snap)
        assert checksum(world) == before


def test_an_unused_section_leaves_no_trace(world, path):
    save(fresh(), path)
    assert b"section" not in path.read_bytes() and checksum(fresh()) == checksum(World())
    load(world, path)
    assert ledger(world).state is None


def test_records_are_fitted_to_todays_classes(world, path):
    @schema(name="Debt")
    @dataclass
    class Loan:
        amount: float
        rate: float = 0.5

    ledger(world).state.rows.pop(Note)
    save(world, path)
    load(world, path, types=[Loan, Note])
    assert ledger(world).state.rows[Loan].records == [Loan(2.5, 0.5)]
    save(world, path)

    @schema(name="Debt")
    @packed
    class Packed:
        rate: float = 0.0
        amount: float = 0.0

    load(world, path, types=[Packed, Note])
    assert ledger(world).state.rows[Packed].records.tolist() == [(0.5, 2.5)]


def test_a_bad_section_changes_nothing(world, path):
    ledger(world).state.rows[Debt].columns["of"][0] = 9
    save(world, path)
    other = fresh()
    with pytest.raises(FormatError, match="an entity is absent"):
        load(other, path, types=[Debt, Note])
    with pytest.raises(FormatError, match='"ledger", which this Covey lacks'):
        load(World(), path, types=[Debt, Note])
    forging.write(path, forging.chunks_of(path)[:-1])
    with pytest.raises(FormatError, match="out of order"):
        load(other, path, types=[Debt, Note])
    assert checksum(other) == checksum(World())


def test_a_recording_holds_sections(world, path):
    with record(world, path):
        world.step()
    other = fresh()
    replay(other, path, types=[Debt, Note])
    assert checksum(other) == checksum(world)
