import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.app import KeyDown, MouseDown, MouseMove, MouseUp, SettingError
from covey.demos.power.circuit import Circuit
from covey.demos.power.editor import TOOL_HEIGHT, TOOLS_TOP, Floor
from covey.demos.power.grid import Grid
from covey.demos.power.layout import FACTORY, place
from covey.demos.power.machines import Assembler, Battery, Lamp
from covey.demos.power.parts import PowerReceiver, PowerSource, Tile, Work
from tests.internals import Program, Run, draw

POWER = Program.from_module("covey.demos.power")
SLACK = 1e-7


def played(layout, steps):
    run = Run(POWER, {"layout": layout})
    run.play(steps)
    return run.world


def report(layout, steps):
    return POWER.report(played(layout, steps))


def test_a_battery_fills_at_full_rate_then_ever_more_slowly():
    assert report("G-B", 240)["stored"] == pytest.approx(800)
    assert report("G-B", 300)["stored"] == pytest.approx(927.04, abs=0.005)


@pytest.mark.parametrize(("steps", "items"), [(119, 0), (120, 1), (600, 5), (630, 5)])
def test_an_assembler_makes_an_item_every_two_seconds(steps, items):
    assert report("G-A", steps)["items"] == items


def test_three_assemblers_draw_all_that_one_generator_has():
    totals = report("G---/.AAA", 180)
    assert (totals["generated"], totals["consumed"]) == pytest.approx((600, 600))


def test_the_nearest_are_served_first_and_the_rest_work_at_their_share():
    world = played("AAAL./----G", 1)
    speeds = {tile.cell[1]: work.speed for tile, work in world.query(Tile, Work)}
    assert speeds == pytest.approx({2: 1.0, 1: 0.9, 0: 0.0})


@pytest.mark.parametrize(
    ("layout", "lit"),
    [
        ("GL", 1),
        ("G.L", 0),
        ("G./.L", 0),
        ("G-L-L", 1),  # A machine does not conduct,
        ("G-B-L", 1),  # but a battery passes on what it has stored.
        ("G" + "-" * 21 + "/." + "L" * 21, 20),
        ("B-L", 0),
        ("", 0),
    ],
)
def test_lamps_lit(layout, lit):
    assert report(layout, 30)["lit"] == lit


def test_a_lamp_on_part_power_stays_dark():
    world = played("B-L", 0)
    world.query(Battery).single().store(5)
    world.step()
    assert POWER.report(world)["consumed"] == pytest.approx(5 / 60)
    assert not world.query(Lamp).single().lit


def test_generators_go_before_batteries_and_no_battery_charges_another():
    world = played("B-B/.A./.-./.G.", 0)
    full, empty = world.query(Battery)
    full.store(1000)
    for _ in range(60):
        world.step()
    assert (full.stored, empty.stored) == (1000, 0)
    place(world, ".", (3, 1))
    world.step()
    assert (full.stored, empty.stored) == (pytest.approx(1000 - 100 / 60), 0)


def test_paths_are_found_anew_only_after_a_change():
    world = played("G-L", 1)
    grid = world.resources[Grid]
    circuits = grid.circuits()
    world.step()
    assert grid.circuits() is circuits
    for symbol, lit in ((".", 0), ("-", 1)):
        place(world, symbol, (0, 1))
        world.step()
        assert POWER.report(world)["lit"] == lit


@pytest.mark.parametrize(
    ("layout", "message"),
    [("G-X", "'X' in row 1, column 3"), ("G-/ L", "' ' in row 2, column 1"), ("//g", "row 3")],
)
def test_a_bad_layout_names_the_row_and_character(layout, message):
    with pytest.raises(SettingError, match=message):
        POWER.build({"layout": layout})


SYMBOLS = st.sampled_from("---.GBLAA")
LAYOUTS = st.lists(st.lists(SYMBOLS, min_size=2, max_size=6), min_size=1, max_size=6)
EDITS = st.tuples(SYMBOLS, st.tuples(st.integers(0, 5), st.integers(0, 5)), st.integers(1, 4))


def step_within_limits(world):
    """Step once, and check what each source gave and each receiver got."""
    shares, subscriptions = [], []
    limits = [(s.drawn, s.amount * s.efficiency) for s in world.query(PowerSource)]
    limits += [(r.received, r.required * r.efficiency) for r in world.query(PowerReceiver)]
    for signal, limit in limits:
        subscriptions.append(signal.connect(lambda p, _, limit=limit: shares.append((p, limit))))
    world.step()
    for subscription in subscriptions:
        subscription.cancel()
    assert len(shares) == len(limits)
    assert all(0 <= power <= limit + SLACK for power, limit in shares)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(LAYOUTS, st.lists(EDITS, min_size=1, max_size=6), st.sampled_from([0, 3, 500, 990]))
def test_energy_is_conserved_through_any_edits(rows, edits, charge):
    world = POWER.build({"layout": "/".join(map("".join, rows))})
    for battery in world.query(Battery):
        battery.store(charge)
    brought_in = POWER.report(world)["stored"]
    for symbol, cell, steps in edits:
        stored = POWER.report(world)["stored"]
        place(world, symbol, cell)
        brought_in -= stored - POWER.report(world)["stored"]  # A battery leaves with its charge.
        for _ in range(steps):
            step_within_limits(world)
            totals = POWER.report(world)
            used = totals["consumed"] + totals["stored"]
            assert totals["generated"] + brought_in == pytest.approx(used, abs=SLACK)
            assert all(0 <= battery.stored <= 1000 for battery in world.query(Battery))


def distances(start, wires):
    found, front = {start: 0}, [start]
    for row, column in front:
        for near in ((row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)):
            if near not in found:
                found[near] = found[row, column] + 1
                front += [near] if near in wires else []
    return found


@settings(max_examples=200, derandomize=True, deadline=None)
@given(LAYOUTS, st.randoms(use_true_random=True))
def test_the_shortcuts_give_what_serving_nearest_first_gives(rows, dice):
    def cells(symbols):
        return {(r, c) for r, row in enumerate(rows) for c, s in enumerate(row) if s in symbols}

    circuit = Circuit(cells("GB"), cells("-"), cells("LA"))
    for _ in range(3):
        offers = [dice.choice([0, 30, 200]) for _ in circuit.sources]
        asks = [dice.choice([0, 10, 100]) for _ in circuit.receivers]
        given, taken = [0] * len(offers), [0] * len(asks)
        for source in (source for _, bank in circuit._banks for source in bank):
            far = distances(circuit.sources[source], cells("-"))
            reached = [(far[cell], n) for n, cell in enumerate(circuit.receivers) if cell in far]
            for _, receiver in sorted(reached):
                power = min(offers[source] - given[source], asks[receiver] - taken[receiver])
                given[source] += power
                taken[receiver] += power
        assert circuit.share(offers, asks) == (given, taken)


def test_the_mouse_builds_an_unbroken_wire_and_removes():
    world = played("G..../...../....L", 0)
    at = world.resources[Floor].centre
    for event in (MouseDown(*at((0, 1))), MouseMove(*at((2, 4))), MouseUp(*at((2, 4)))):
        world.emit(event)
    world.emit(MouseMove(*at((2, 0))))
    world.step()
    assert (POWER.report(world)["lit"], len(world)) == (1, 7)
    world.emit(MouseDown(*at((0, 1)), button=3))
    world.step()
    assert POWER.report(world)["lit"] == 0


@pytest.mark.parametrize("choice", [KeyDown("5"), MouseDown(50, TOOLS_TOP + 4.5 * TOOL_HEIGHT)])
def test_a_click_replaces_a_machine_with_the_chosen_one(choice):
    world = played("GL", 0)
    world.emit(choice)
    world.emit(MouseDown(*world.resources[Floor].centre((0, 1))))
    assert (len(world.query(Lamp)), len(world.query(Assembler))) == (0, 1)


def test_the_default_factory_plays_itself_and_balances():
    world = played(FACTORY, 1800)
    totals = POWER.report(world)
    assert all(value > 0 for value in totals.values())
    assert totals["generated"] == pytest.approx(totals["consumed"] + totals["stored"])
    assert len(world.query(Assembler)) == FACTORY.count("A") + 1


@pytest.mark.parametrize("layout", [FACTORY, "G-B-L/.A", "G" + "-L" * 800], ids=len)
def test_drawing_shows_the_factory_and_changes_nothing(layout):
    drawn, unseen = played(layout, 0), played(layout, 0)
    pictures = set()
    for _ in range(3):
        drawn.emit(MouseMove(300, 100))
        pictures.add(pygame.image.tobytes(draw(drawn), "RGB"))
        drawn.step(0.1)
        unseen.step(0.1)
    assert len(pictures) == 3
    assert POWER.report(drawn) == POWER.report(unseen)
