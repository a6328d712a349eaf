"""The page itself, in headless Chromium."""

import math
import os
import shutil

import pytest

from covey import World
from tests.inspector.clients import eventually
from tests.inspector.parts import Box, Health, Position, Velocity, move, spawn_with_huge_id

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if os.environ.get("CI") != "true":
    pytest.importorskip("playwright")
    pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

from playwright.sync_api import expect, sync_playwright  # noqa: E402

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def shared_tab():
    assert CHROMIUM, "CI must install chromium."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_page(viewport={"width": 1200, "height": 700})
        browser.close()


@pytest.fixture
def visit(served, shared_tab):
    """`visit(world)` opens its page. No script may fail, nor anything be loaded from elsewhere."""
    tab, faults, addresses, remotes = shared_tab, [], [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: addresses.append(request.url),
        # The browser logs each refusal by the server as a failure to load.
        "console": lambda line: "Failed to load" in line.text or faults.append(line.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(world, **options):
        remotes.append(served(world, window=False, **options))
        tab.goto(remotes[0].url)
        return tab, remotes[0]

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    assert not faults
    assert all(address.startswith(remotes[0].url) for address in addresses)


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def box(tab, component, field):
    return tab.get_by_role("region", name=component).get_by_role("textbox", name=field, exact=True)


def test_find_an_entity_edit_a_field_and_see_the_world_change(visit):
    world = World()
    world.add_system(move)
    world.spawn_many(120, Position())
    boss = spawn_with_huge_id(world, Position(), Velocity(), Health(), name="the boss")
    tab, _ = visit(world)
    tab.get_by_role("searchbox").fill("boss")
    expect(tab.locator("#entities li")).to_have_count(1)
    tab.locator("#entities .entity").click()
    expect(tab.locator("#subject-facts")).to_have_text(f"Entity {boss.id}")

    speed = box(tab, "Velocity", "x")
    speed.fill("fast")
    speed.press("Enter")
    expect(tab.get_by_text('"fast" does not fit Velocity.x, which holds a number.')).to_be_visible()
    expect(speed).to_have_value("fast")
    speed.fill("60")
    speed.press("Enter")
    expect(box(tab, "Position", "x")).not_to_have_value("0.0")
    assert (boss[Velocity].x, boss[Position].x > 0) == (60, True)

    points = box(tab, "Health", "points")
    points.fill("1")
    points.press("Escape")
    expect(points).to_have_value("100")
    tab.get_by_role("switch", name="Health").click()
    expect(tab.locator("#entities .off")).to_have_text("Health")
    assert (boss[Health].points, boss.is_enabled(Health)) == (100, False)

    press(tab, "Despawn")
    expect(tab.get_by_text(f"Entity {boss.id} is no longer alive.")).to_be_visible()
    assert len(world) == 120


def test_step_snapshot_rewind_resume_and_end(visit):
    world = World()
    world.add_system(move)
    tab, remote = visit(world, paused=True)
    press(tab, "Step")
    expect(tab.locator("#tick")).to_have_text("1")
    expect(tab.locator("#schedule tr")).to_contain_text(["move"])
    press(tab, "Snapshot")
    expect(tab.locator("#snapshots li")).to_have_count(1)
    press(tab, "Resume")
    eventually(lambda: world.time.tick > 5)
    expect(tab.locator("#state")).to_have_text("Running")
    press(tab, "Rewind to 1")
    expect(tab.locator("#state")).to_have_text("Paused")
    expect(tab.locator("#tick")).to_have_text("1")
    remote.inspector.close()
    expect(tab.locator("#banner")).to_contain_text("The program has ended")


def test_the_map_selects_and_the_tree_pages_and_unfolds(visit):
    world = World()
    middle = world.spawn(Position(0, 0), name="middle")
    world.spawn(Position(-50, -50), name="cub", parent=middle)
    world.spawn_many(60, Position(50, 50))
    world.spawn(Position(math.nan, math.inf))
    tab, _ = visit(world)
    expect(tab.locator("#plotted")).to_contain_text("1 with no finite position")
    tab.locator("#dots").click()
    expect(tab.locator("#subject-name")).to_have_text("middle")
    tab.get_by_role("button", name="Children").first.click()
    expect(tab.locator("#entities li").nth(1)).to_contain_text("cub")
    press(tab, "Next page")
    expect(tab.locator("#entities li")).to_have_count(12)
    tab.locator("#entities .entity").last.click()
    expect(box(tab, "Position", "x")).to_have_value("nan")


def test_names_and_values_are_text_and_a_failing_repr_is_contained(visit):
    markup = '<img src="x" onerror="document.title=1"><b>bold</b>'

    def refuse(self):
        raise ValueError(markup)

    world = World()
    shy = type(markup, (), {"__repr__": refuse})
    world.spawn(shy(), Box({markup: markup}), Health(), name=markup).prop(markup, markup)
    world.add_system(move, name=markup)
    tab, _ = visit(world)
    tab.locator("#entities .entity").click()
    expect(tab.locator("#subject-name")).to_have_text(markup)
    expect(tab.locator(".failed")).to_have_text(f"repr() raised ValueError: {markup}")
    expect(tab.locator("#schedule")).to_contain_text(markup)
    expect(box(tab, "Health", "points")).to_have_value("100")
    assert tab.locator("main img, main b").count() == 0
