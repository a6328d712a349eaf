"""The page itself, in headless Chromium."""

import math
import os
import re
import shutil
import threading
import time
from dataclasses import dataclass
from enum import Enum
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from covey import Behaviour, EntityId, Space, World, packed, relation
from tests.display import desktop  # noqa: F401
from tests.inspector import village
from tests.inspector.clients import eventually, page_of
from tests.inspector.parts import Box, Health, Position, Velocity, move, spawn_with_huge_id

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if os.environ.get("CI") != "true":
    pytest.importorskip("playwright")
    pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

from playwright.sync_api import expect, sync_playwright  # noqa: E402

WIDE = {"width": 1200, "height": 700}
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
        yield browser.new_page(viewport=WIDE)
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

    def open_page(world=None, remote=None, **options):
        remotes.append(remote or served(world, window=False, **options))
        tab.goto(remotes[0].url)
        return tab, remotes[0]

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    tab.set_viewport_size(WIDE)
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
    expect(tab.locator("#schedule")).to_contain_text("move")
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


Mode = Enum("Mode", "TITLE PLAY")


@relation
@packed
class Likes:
    strength: float = 1.0


@packed
class Point:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@packed
class Pose:
    at: Point


def colours(tab, selector):
    return tab.locator(selector).evaluate_all("all => all.map((each) => each.style.background)")


def test_links_states_timers_nested_fields_and_a_third_axis(visit):
    world = World()
    world.resources.add(Space((100, 100, 100)))
    world.states.set(Mode.TITLE)
    ann = world.spawn(Pose(Point(0, 0, 50)), name="ann")
    bob = world.spawn(Pose(Point(50, 50, 0)), name="bob")
    world.spawn(Pose(Point(50, 0, 50)), name="middle")
    world.spawn(Pose(Point(100, 100, 100)))
    ann.link(Likes(), bob)
    bob.emit_after(2, Health())
    tab, _ = visit(world, paused=True)
    tab.get_by_role("combobox", name="Mode").select_option("PLAY")
    expect(tab.locator("#states")).to_have_text("Mode.PLAY")
    tab.locator("#entities .entity").first.click()
    tab.get_by_role("region", name="Likes targets").get_by_text("bob").click()
    expect(tab.get_by_role("region", name="Likes sources")).to_contain_text("ann")
    expect(tab.get_by_role("region", name="Timers")).to_contain_text("in 2.00 s")
    expect(box(tab, "Pose", "y")).to_have_value("50.0")
    tab.get_by_role("combobox", name="Axes to show").select_option("xz")
    name = tab.locator("#subject-name")
    eventually(lambda: tab.locator("#dots").click() or name.text_content() == "middle")


def test_rows_are_sorted_named_at_any_width_and_share_no_colour(visit):
    class Slow(Behaviour):
        def on_update(self, dt):
            time.sleep(0.02)

    world = World()
    world.add_system(move)
    world.spawn(Slow())
    for number in range(16):
        world.spawn(Position(number, 0), type(f"Kind{number}", (), {})())
    tab, _ = visit(world)
    expect(tab.locator("#schedule .name").first).to_have_text("Slow.on_update")
    expect(tab.locator("#total")).to_contain_text("ms a step")
    assert len(set(colours(tab, "#schedule .swatch"))) == 3
    expect(tab.locator("#legend li")).to_have_count(16)
    assert len(set(colours(tab, "#legend .swatch"))) == 16
    for width in (375, 1024, 1440):
        tab.set_viewport_size({"width": width, "height": 768})
        name = tab.locator("#schedule .name", has_text="Slow.on_update").bounding_box()
        assert name["width"] > 70
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert tab.locator("#legend").evaluate("list => list.scrollHeight <= list.clientHeight")
    press(tab, "In order")
    expect(tab.locator("#schedule .name").first).to_have_text("move")


def test_a_full_top_bar_fits_the_window(visit):
    world = World()
    world.states.set(Enum("Progress", "CHOOSING_A_CHARACTER").CHOOSING_A_CHARACTER)
    tab, _ = visit(world)
    press(tab, "Snapshot")
    expect(tab.locator("#snapshots li")).to_have_count(1)
    for width in (375, 1024, 1440):
        tab.set_viewport_size({"width": width, "height": 768})
        assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_the_keyboard(visit):
    world = World()
    first, second, *_ = world.spawn_many(60, Position(), Box())
    second[Box].held = second
    tab, _ = visit(world)
    for state in ("Paused", "Running", "Paused"):
        press(tab, "Snapshot")
        tab.keyboard.press("Space")
        expect(tab.locator("#state")).to_have_text(state)
    chips = [f"{number}\\.Rewind to" for number in (1, 2, 3)]
    expect(tab.locator("#snapshots li")).to_have_text(list(map(re.compile, chips)))

    tab.locator("#component").focus()
    tab.keyboard.press("Tab")
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#subject-name")).to_have_text(f"Entity {second.id}")
    for _ in range(3):
        tab.keyboard.press("Tab")
    expect(tab.get_by_role("tab", name="Entity")).to_be_focused()

    for component, field, text in (("Box", "held", f"#{first.id}"), ("Position", "x", "7")):
        box(tab, component, field).fill(text)
        tab.keyboard.press("Tab")
    tab.keyboard.type("far")
    tab.keyboard.press("Tab")
    expect(tab.get_by_text('"far" does not fit Position.y')).to_be_visible()
    expect(box(tab, "Position", "y")).to_have_value("0.0")
    eventually(lambda: (second[Box].held, second[Position].x) == (first, 7))


def test_a_reload_keeps_the_view_and_the_end_freezes_it(visit):
    world = World()
    world.spawn(Position(), Health())
    world.spawn(Position(), Health(), name="scout")
    tab, remote = visit(world, paused=True)
    tab.get_by_role("searchbox").fill("scout")
    expect(tab.locator("#entities li")).to_have_count(1)
    tab.locator("#entities .entity").click()
    press(tab, "Fields of Health")
    tab.get_by_role("switch", name="Position").press("Enter")
    expect(tab.locator("#plotted")).to_have_text("0 entities · 1 switched off")
    expect(tab.locator("#component")).to_contain_text("Position (1 on, 1 off)")
    tab.reload()
    expect(tab.locator("#subject-name")).to_have_text("scout")
    expect(tab.locator("#entities li")).to_have_count(1)
    expect(box(tab, "Position", "x")).to_be_visible()
    expect(box(tab, "Health", "points")).to_be_hidden()
    remote.inspector.close()
    expect(tab.get_by_role("switch", name="Health")).to_be_disabled()
    expect(tab.get_by_role("button", name="Despawn")).to_be_disabled()


RALLY = """
from covey import Res, World
from covey.app import Window

def chase(world: World) -> None:
    world.find("ball").prop("hits", 0).value += 1

def retitle(world: World, window: Res[Window]) -> None:
    window.title = f"{len(world)} at {world.time.tick}"

def setup(world):
    world.resources.add(Window("", (200, 100)), transient=True)
    world.spawn(name="ball")
    world.add_system(chase, stage="input")
    world.add_system(retitle, stage="render")
"""


def test_a_paused_window_is_drawn_through_an_error_and_a_rewind(desktop, visit, tmp_path):  # noqa: F811
    (tmp_path / "rally.py").write_text(RALLY)
    options = ("--inspect-paused", "--json", "--steps=3")
    game = desktop.launch("run", tmp_path / "rally.py", *options, title="1 at 0")
    tab, _ = visit(remote=page_of(game.process, None))
    press(tab, "Step")
    game.wait_for_title("1 at 1")
    press(tab, "Snapshot")
    tab.locator("#entities .entity").click()
    press(tab, "Despawn")
    game.wait_for_title("0 at 1")
    press(tab, "Resume")
    expect(tab.locator("#error")).to_contain_text("AttributeError")
    expect(tab.locator("#traceback")).to_contain_text(re.compile(r'rally\.py", line 6, in chase'))
    expect(tab.locator("#state")).to_have_text("Paused")
    press(tab, "Rewind to 1")
    expect(tab.locator("#failure")).to_be_hidden()
    game.wait_for_title("1 at 1")
    press(tab, "Restart")
    game.wait_for_title("1 at 0")
    tab.get_by_label("Steps a second").fill("20")
    press(tab, "Resume")
    assert game.result()["entities"] == 1


@dataclass
class Orders:
    mode: Mode = Mode.PLAY
    target: EntityId = 0
    a_name_that_is_far_too_long_for_one_line_of_the_panel: bool = False


def test_tab_walks_through_a_whole_entity_and_changes_nothing(visit):
    world = World()
    entity = world.spawn(Position(), Orders(), Health())
    entity.prop("speed", 2.5)
    entity.link(village.Knows(), world.spawn(name="friend"))
    entity.link(Likes(), entity)
    entity.emit_after(123.456, Orders(), repeat=True)
    tab, _ = visit(world, paused=True)
    tab.locator("#entities .entity").last.click()
    expect(tab.locator(".card h4").first).to_have_text("Properties")
    expect(tab.get_by_role("region", name="Knows targets").locator(".field")).to_have_text(
        "friend", use_inner_text=True
    )
    stops = tab.locator("#sections :is(button, input, select):enabled:visible").all()
    assert len(stops) >= 20
    tab.locator("#despawn").focus()
    for stop in stops:
        tab.keyboard.press("Tab")
        expect(stop).to_be_focused()
    assert (entity[Orders], entity[Health], entity.is_enabled(Health)) == (Orders(), Health(), True)
    cut = "all => all.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.innerText)"
    assert tab.locator(".field :is(span, .link), .card h4").evaluate_all(cut) == []


def test_a_field_follows_the_world_and_only_what_the_user_means_is_written(visit):
    world = World()
    tank, dead = world.spawn(Health(), Orders(), name="tank"), world.spawn()
    world.spawn(name="other")
    dead.despawn()
    tab, remote = visit(world, paused=True)
    sent = []
    tab.route("**/ask", lambda it: (sent.append(it.request.post_data_json), it.continue_()))
    tab.locator("#entities .entity").first.click()
    points, mode = box(tab, "Health", "points"), tab.get_by_role("combobox", name="mode")
    points.focus()
    remote.edit(tank, "Health.points", "7")
    expect(points).to_have_value("7")
    points.press("Enter")

    mode.press("ArrowUp")
    expect(mode).to_have_value("TITLE")
    points.click()
    expect(mode).to_have_value("PLAY")
    for arrow, key, value in (("ArrowUp", "Enter", Mode.TITLE), ("ArrowDown", "Tab", Mode.PLAY)):
        mode.press(arrow)
        mode.press(key)
        eventually(lambda: tab.evaluate("1") and tank[Orders].mode is value)  # noqa: B023
    assert [each["text"] for each in sent if each["ask"] == "edit"] == ["TITLE", "PLAY"]
    tab.unroute("**/ask")

    points.fill("many")
    points.press("Enter")
    expect(tab.locator(".field .problem", has_text="many")).to_be_visible()
    press(tab, "Step")
    expect(points).to_have_value("7")
    box(tab, "Orders", "target").fill(str(dead.id))
    tab.locator("#entities .entity").last.click()
    expect(tab.locator("#subject-name")).to_have_text("other")
    expect(tab.locator("#toast")).to_contain_text("no living entity has that id")
    assert (tank[Health].points, tank[Orders].target) == (7, 0)


def test_snapshots_move_nothing(visit):
    tab, remote = visit(World())
    for width in (1024, 1440):
        tab.set_viewport_size({"width": width, "height": 768})
        expect(tab.locator("#state")).to_have_text("Running")
        before = [tab.locator(it).bounding_box() for it in ("#snapshot", "main")]
        for _ in range(6):
            remote.ask("snapshot")
        expect(tab.locator("#snapshots li")).to_have_count(len(remote.ask("status")["snapshots"]))
        assert [tab.locator(it).bounding_box() for it in ("#snapshot", "main")] == before


PAINTED = """(canvas, colour) => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const [red, green, blue] = colour.match(/\\d+/g).map(Number);
  let [count, x, y] = [0, 0, 0];
  for (let at = 0; at < data.length; at += 4) {
    if (Math.hypot(data[at] - red, data[at + 1] - green, data[at + 2] - blue) > 3) continue;
    if (data[at + 3] < 100) continue;
    [count, x, y] = [count + 1, x + ((at / 4) % width), y + Math.floor(at / 4 / width)];
  }
  return count ? [count, x / count, y / count] : [0, 0, 0];
}"""


def painted(tab, colour, canvas="#dots"):
    """Return how many pixels have a colour, and their middle."""
    return tab.locator(canvas).evaluate(PAINTED, colour)


def colour_of(tab, name, legend="#legend"):
    swatch = tab.locator(f"{legend} li", has_text=name).locator(".swatch")
    return swatch.evaluate("swatch => swatch.style.background")


def test_the_map_zooms_by_button_key_and_pinch_and_finds_the_selection(visit):
    world = World()
    world.spawn(Position(0, 0), Health())
    world.spawn(Position(-50, -50), Box(), name="far")
    world.spawn(Position(50, 50))
    tab, _ = visit(world, paused=True)
    middle, far = colour_of(tab, "Health"), colour_of(tab, "Box")
    area = tab.locator("#dots").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    touches = tab.context.new_cdp_session(tab)

    def pinch():
        for kind, gap in (("touchStart", 40), ("touchMove", 90), ("touchEnd", None)):
            points = [{"x": x, "y": y, "id": 0}, {"x": x + gap, "y": y, "id": 1}] if gap else []
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    for zoom in (partial(press, tab, "Zoom in"), partial(tab.keyboard.press, "+"), pinch):
        press(tab, "Fit")
        fitted = eventually(lambda: painted(tab, far)[0] and painted(tab, middle)[0])
        zoom()
        eventually(lambda: painted(tab, middle)[0] > 1.5 * fitted)  # noqa: B023
        assert not painted(tab, far)[0]
    tab.locator("#entities .entity", has_text="far").click()
    eventually(lambda: painted(tab, far)[0])


def test_a_model_is_coloured_plotted_and_restarted(visit, viewed):
    tab, remote = visit(remote=viewed(village.setup, village.report))
    expect(tab.locator("#legend li")).to_have_text(["ANGRY", "CALM", "Guard"])
    calm, angry, guard = (painted(tab, colour_of(tab, it)) for it in ("CALM", "ANGRY", "Guard"))
    cell = angry[1] - calm[1]
    assert calm[0] == pytest.approx((0.7 * cell) ** 2, rel=0.1)
    assert guard[1:] == pytest.approx([calm[1], calm[2] + cell], abs=2)
    grass = painted(tab, "60 160 90")
    assert grass[1:] == pytest.approx([calm[1] + 4 * cell, calm[2] - cell], abs=4)
    plain = tab.locator("#dots").evaluate("canvas => canvas.toDataURL()")
    tab.get_by_role("combobox", name="Links").select_option("Knows")
    expect(tab.locator("#plotted")).to_have_text("3 entities · 1 link")
    assert tab.locator("#dots").evaluate("canvas => canvas.toDataURL()") != plain
    tab.get_by_role("combobox", name="Colour by").select_option("any coins")
    expect(tab.locator("#scales li")).to_have_text(["any coins09", "Land.grass00.5"])

    expect(tab.locator("#series li")).to_have_text(["people2", "<b>coins</b>.mean0.5"])
    tab.get_by_label("Steps a second").fill("200")
    press(tab, "Resume")
    coins = colour_of(tab, "coins", "#series")
    eventually(lambda: remote.tick > 10 and painted(tab, coins, "#plot")[0] > 100)
    press(tab, "Pause")
    assert remote.ask("status")["rate"] == 200

    tab.get_by_role("slider", name="people").press("End")
    expect(box(tab, "Settings", "people")).to_have_value("4")
    tab.get_by_role("combobox", name="season").select_option("wet")
    box(tab, "Settings", "Seed").fill("5")
    box(tab, "Settings", "motto").fill("<b>hi</b>")
    press(tab, "Restart")
    expect(tab.locator("#settings-problem")).to_have_text("No village says <b>hi</b>")
    assert tab.locator("main b").count() == 0
    box(tab, "Settings", "motto").fill("hi")
    tab.keyboard.press("Enter")
    expect(tab.locator("#series li")).to_have_text(["people4", "<b>coins</b>.mean1.5"])
    expect(tab.locator("#pending")).to_be_empty()
    status = remote.ask("status")
    assert (status["tick"], status["seed"], status["settings"][2]["text"]) == (0, "5", "wet")
    for width in (375, 800, 1024, 1440):
        tab.set_viewport_size({"width": width, "height": 768})
        assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_a_view_works_in_a_frame_of_another_local_page(shared_tab, viewed, tmp_path):
    remote = viewed(village.setup, village.report)
    (tmp_path / "index.html").write_text(remote.view._repr_html_())
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as notebook:
        threading.Thread(target=notebook.serve_forever, daemon=True).start()
        try:
            shared_tab.goto(f"http://localhost:{notebook.server_port}/")
            frame = shared_tab.frame_locator("iframe")
            press(frame, "Step")
            expect(frame.locator("#tick")).to_have_text("1")
        finally:
            shared_tab.goto("about:blank")
            notebook.shutdown()
