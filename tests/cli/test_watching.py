"""`--watch`. A test is a generator that edits the program, and yields what to wait for."""

import json
import os
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import httpx
import pygame
import pytest

import covey
from covey.cli import main
from tests.display import PATIENCE, desktop  # noqa: F401
from tests.inspector.clients import Remote, eventually
from tests.internals import CHECKPOINT_SECONDS, Run, Saves, Watch, code_cache, environment

HEAD = """
import enum
from dataclasses import dataclass, field
from covey import *
"""
COUNTER = """
import hot_rules

@dataclass
class Count:
    total: int = 0
    last: int = 0

def add(count: Res[Count]):
    count.total += hot_rules.STEP
    count.last = 10 // hot_rules.STEP

def setup(world):
    world.resources.add(Count())
    world.add_system(add)
"""


def write(name, text):
    Path(name).write_text(HEAD + text if name.endswith(".py") else text, "utf-8")


def edit(name, *changes):
    text = Path(name).read_text("utf-8")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    Path(name).write_text(text, "utf-8")


class Session:
    """Runs the command in this process, and a test between its steps."""

    def __init__(self, capfd):
        self.capfd, self.told, self.unread = capfd, "", ""

    def __call__(self, test, *options):
        self.script, self.awaited = test(), 1
        self.deadline = time.monotonic() + PATIENCE
        status = main(["run", "hot.py", "--headless", "--watch", *options])
        assert self.script is None, self.capfd.readouterr().err
        return status

    def go_on(self):
        """A test yields a number of turns, or a text that the terminal must show."""
        if self.script is None:
            return
        self.unread += self.capfd.readouterr().err
        if time.monotonic() > self.deadline:
            pytest.fail(f"No {self.awaited!r} in {self.unread!r}")
        if isinstance(self.awaited, int):
            self.awaited -= 1
        else:
            time.sleep(0.002)
        if self.awaited == 0 or (isinstance(self.awaited, str) and self.awaited in self.unread):
            self.told, self.unread = self.unread, ""
            try:
                self.awaited = next(self.script)
            except StopIteration:
                self.script = None
                self.run.stop()
            except Exception as error:  # The run would take it for the program's.
                raise pytest.fail.Exception(repr(error)) from error

    @property
    def world(self):
        return self.run.world

    @property
    def game(self):
        return self.run.program.module

    def __getitem__(self, name):
        return self.world.resources[getattr(self.game, name)]


@pytest.fixture
def session(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.delenv("COVEY_TRACEBACK", raising=False)
    it, following = Session(capfd), Watch.following

    def spied(watch, run: Run, display):
        it.watch, it.run = watch, run
        run.between_steps.append(it.go_on)
        return following(watch, run, display)

    monkeypatch.setattr(Watch, "following", spied)
    yield it
    for name in [name for name in sys.modules if name.startswith("hot")]:
        del sys.modules[name]


def test_new_code_goes_on_with_the_same_world(session):
    write("hot_rules.py", "STEP = 1")
    write(
        "hot.py",
        COUNTER
        + """
    world.spawn(Dot(), Pet(), name="pet")
    world.add_system(drift)

@packed
class Dot:
    x: float = 0.0
    spare: int = 0

@dataclass
class Pet(Behaviour):
    says: str = ""
    spare: int = 0
    def on_update(self, dt): self.says = "woof"

def drift(dot: Dot): dot.x += 1
""",
    )

    def test():
        yield 5
        for step in (2, 5):  # Of one size, and within a second: cached bytecode would miss it.
            write("hot_rules.py", f"STEP = {step}")
            yield "reloaded hot_rules.py"
            assert session["Count"].last == 10 // step
        edit("hot.py", "    spare: int = 0\n", "", "woof", "miaow", "world.add_system(drift)", "")
        yield "reloaded"
        pet, total = session.world.find("pet"), session["Count"].total
        x = pet[session.game.Dot].x
        assert x == session.world.time.tick - 1 and total > x > 5
        assert vars(pet[session.game.Pet]) == {"says": "miaow"}
        edit("hot.py", "x: float = 0.0", "y: float = 7.0\n    x: float = 0.0")
        yield "reloaded"
        assert session.world.find("pet")[session.game.Dot] == session.game.Dot(7.0, x)

    assert session(test) == 0


TUNED = """
@dataclass(frozen=True)
class Kind:
    speed: int

@dataclass
class Terrain:
    cost: int
    visits: int = 0

@packed
class Wind:
    force: float = 1.0
    angle: float = 1.0

@dataclass
class Rules:
    gravity: int
    score: int
    keys: dict
    ground: Terrain
    friends: list

@dataclass
class Beast:
    kind: Kind
    home: Terrain

ORC, ELF, LAVA, ICE, BOG = Kind(1), Kind(100), Terrain(1), Terrain(50), Terrain(1)

def play(world: World, rules: Res[Rules], wind: Res[Wind]):
    rules.score, wind.angle, LAVA.visits = 99, 99, LAVA.visits + 1
    world.find("boss")[Wind].angle = 99
    if world.time.tick == 1:
        world.spawn(Beast(ORC, BOG), Wind(), name="cub")

def setup(world):
    # More.
    boss = world.spawn(Beast(ORC, LAVA), Wind(), name="boss")
    world.resources.add(Rules(1, 1, {"a": 1, "b": 1}, LAVA, [boss]))
    world.resources.add(Wind())
    world.spawn(Wind(-1.0))
    world.add_system(play)
"""


def test_a_tuned_value_is_taken_wherever_play_has_not_changed_it(session):
    write("hot.py", TUNED)

    def forces():
        return [wind.force for wind in session.world.query(session.game.Wind)]

    def test():
        yield 3
        edit("hot.py", "(1)", "(2)", "1.0", "2.0", "(1, 1,", "(2, 2,", '"b": 1', '"c": 2')
        edit("hot.py", "rules.score, wind.angle, LAVA.visits = 99, 99,", "LAVA.visits =")
        edit("hot.py", 'world.find("boss")[Wind].angle = 99', "", "(ORC, LAVA)", "(ELF, ICE)")
        yield "reloaded"
        game, world, rules = session.game, session.world, session["Rules"]
        assert (rules.gravity, rules.score, rules.keys) == (2, 99, {"a": 1, "c": 2})
        assert session["Wind"] == world.find("boss")[game.Wind] == game.Wind(2, 99)
        assert rules.ground is game.LAVA and game.Terrain(2, world.time.tick) == game.LAVA
        boss, cub = (world.find(name)[game.Beast] for name in ("boss", "cub"))
        assert boss.kind is game.ELF and boss.home is game.ICE and boss.home.cost == 50
        assert cub.kind is game.ORC and cub.home is game.BOG
        assert (cub.kind.speed, cub.home.cost, forces()) == (2, 2, [2, -2, 1])

        # With other ids, only a name says which entity is which.
        edit("hot.py", "# More.", "world.spawn(Wind(8))", "2.0", "3.0")
        yield "spawns other entities"
        assert forces() == [3, -2, 1] and session["Rules"].friends == [session.world.find("boss")]
        session.watch.start_afresh()
        yield "started afresh"
        assert forces() == [8, 3, -3, 3] and session.world.time.tick == 1

    assert session(test) == 0


def test_values_that_cannot_be_refilled_are_tuned_and_held_ones_stay_the_worlds(session):
    source = """
import numpy, re, typing
from covey.persist import codec

class Size(typing.NamedTuple):
    side: int

@dataclass(frozen=True)
class Limits:
    most: int

class Word:
    def __init__(self, text): self.pattern = re.compile(text)

@dataclass
class Board:
    cells: numpy.ndarray
    size: Size
    word: Word
    moves: list = field(default_factory=list)
    moved: Signal[int] = field(default_factory=Signal)

codec(Word, lambda it: it.pattern.pattern, Word)
SIZE = Size(2)

def setup(world):
    board = world.resources.add(Board(numpy.zeros(SIZE.side), SIZE, Word("a")))
    board.moved.connect(lambda side: board.moves.append(side))
    world.resources.add(Limits(2))
    world.spawn(Limits(2), SIZE)
    world.add_system(lambda: board.moved.emit(SIZE.side))
"""
    write("hot.py", source)

    def test():
        edit("hot.py", "(2)", "(3)")
        yield "reloaded"
        game, board = session.game, session["Board"]
        assert board.size is game.SIZE and board.cells.shape == (3,)
        assert board.moves == [2] * (session.world.time.tick - 1) + [3]
        assert type(board.word) is game.Word and session["Limits"] == game.Limits(3)
        assert list(session.world.query(game.Limits, game.Size)) == [(game.Limits(3), (3,))]

    assert session(test) == 0


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("def add(", "def add((", 'hot.py", line 13'),
        ("world.add_system(add)", "1 / 0", 'hot.py", line 19, in setup'),
        ("total: int = 0", "sum: int = 0", 'hot.py", line 8, in class Count'),
        ("import hot_rules", "import hot_rulez", "No module named 'hot_rulez'"),
        ("def setup", "def set_up", "is not a program"),
        ("world.add_system(add)", "raise SystemExit('No level')", "sys.exit('No level')"),
    ],
)
def test_the_old_code_runs_on_after_a_save_that_fails(session, old, new, told):
    write("hot_rules.py", "STEP = 1")
    write("hot.py", COUNTER)

    def test():
        world, rules = session.world, sys.modules["hot_rules"]
        edit("hot.py", old, new)
        yield "old code is still running"
        assert told in session.told
        yield 3
        assert (session.world, sys.modules["hot"]) == (world, session.game)
        assert sys.modules["hot_rules"] is rules
        edit("hot.py", new, old)
        yield "reloaded"
        assert session["Count"].total == session.world.time.tick > world.time.tick

    assert session(test) == 0


def test_play_goes_on_from_before_a_step_that_failed(session):
    write("hot_rules.py", "STEP = 1")
    write("hot.py", COUNTER)

    def test():
        yield 5
        edit("hot.py", "count.last = 10 // hot_rules.STEP", "count.total = -1; 1 / 0")
        yield "the game waits"
        assert "line 15, in add" in session.told
        tick = session.world.time.tick
        yield 3
        assert session["Count"].total == session.world.time.tick == tick > 5
        edit("hot.py", "count.total = -1; 1 / 0", "")
        yield "reloaded"
        yield 2
        assert session["Count"].total == session.world.time.tick == session.run.steps > tick

    assert session(test) == 0


def test_only_the_edited_system_compiles_and_the_old_code_runs_meanwhile(session, monkeypatch):
    source = """
@packed
class Dot:
    x: int = 0
    y: int = 0
@compiled
def across(dot: Dot): dot.x += 1
@compiled
def down(dot: Dot): dot.y += 1
def setup(world):
    world.spawn(Dot(), name="dot")
    world.add_system(across)
    world.add_system(down)
"""
    if not environment.compiling_allowed():
        pytest.skip("nothing is compiled")
    write("hot.py", source)
    missed, may_compile = [], threading.Event()

    def hold_up(what):
        missed.append(what)
        print("compiling", file=sys.stderr)
        may_compile.wait(PATIENCE)

    def test():
        monkeypatch.setenv("COVEY_CACHE_DIR", os.path.abspath("empty"))
        monkeypatch.setattr(code_cache, "report_miss", hold_up)
        world = session.world
        edit("hot.py", "dot.y += 1", "dot.y = -7654321")
        yield "compiling"
        tick = world.time.tick
        yield 3
        assert session.world is world and world.time.tick == tick + 3
        may_compile.set()
        yield "reloaded"
        dot = session.world.find("dot")[session.game.Dot]
        assert (dot.x, dot.y, missed) == (session.world.time.tick, -7654321, ['system "down"'])

    assert session(test) == 0


def test_the_inspector_follows_a_reload_in_a_pause_and_a_reload_its_restart(tmp_path):
    source = """
@dataclass
class Share:
    among: int = 1
def divide(share: Res[Share]): 1 / share.among
def setup(world, count: int = 1):
    for _ in range(count): world.spawn()
    world.resources.add(Share())
    world.add_system(divide)
def report(world): return {"edition": 1}
"""
    write(file := str(tmp_path / "hot.py"), source)
    command = [sys.executable, "-m", "covey", "run", file, "--headless", "--watch"]
    with (
        subprocess.Popen([*command, "--inspect-paused"], stderr=subprocess.PIPE, text=True) as game,
        httpx.Client(trust_env=False, verify=False, timeout=PATIENCE) as client,
    ):

        def line_with(text):
            return next(line for line in game.stderr if text in line)

        def ask(what, **fields):
            return client.post(url + "ask", json={"ask": what, **fields}).raise_for_status().json()

        try:
            url = line_with("inspector is at").split()[-1]
            ask("restart", settings={"count": "3"})
            edit(file, "range(count)", "range(2 * count)", '"edition": 1', '"all": len(world)')
            line_with("reloaded")
            assert [(it["name"], it["values"]) for it in ask("report")["series"]] == [("all", [6])]

            # A step that fails is shown, goes back no further than the pause, and can be retried.
            page = Remote(url, client)
            ask("snapshot")
            ask("pause", paused=False)
            eventually(lambda: page.tick > 0)
            ask("rewind", number=1)
            page.edit(None, "Share.among", "0")
            time.sleep(2 * CHECKPOINT_SECONDS)
            ask("status")
            ask("pause", paused=False)
            assert "ZeroDivisionError" in eventually(lambda: ask("status")["failure"])["error"]
            assert (page.tick, page.row(None, "Share.among")["text"]) == (0, "0")
            page.edit(None, "Share.among", "2")
            ask("step")
            eventually(lambda: page.tick == 1)

            edit(file, ", count: int = 1", "", "2 * count", "6")  # The page had set it.
            assert "reloaded" in line_with("covey: re")
        finally:
            game.kill()


def test_a_restart_while_new_code_compiles_keeps_its_settings(session, monkeypatch):
    write("hot.py", "def setup(world, count: int = 1): world.spawn_many(count)")
    may_finish = threading.Event()

    def test():
        def wait(world):
            print("compiling", file=sys.stderr)
            may_finish.wait(PATIENCE)

        monkeypatch.setattr(covey.World, "compile", wait)
        edit("hot.py", "many(count)", "many(2 * count)")
        yield "compiling"
        may_finish.set()
        session.run.restart({"count": 5}, 7)
        yield "reloaded"
        assert (session.run.settings, session.world.seed) == ({"count": 5}, 7)

    assert session(test) == 0


def test_a_program_that_cannot_start_waits_for_a_save_and_gets_its_options(session, capfd):
    source = """
Level = enum.Enum("Level", "EASY HARD")
def setup(world, level: Level = Level.EASY):
    assert level is Level.HARD
"""
    write("hot.py", source + "(")
    earlier = covey.World()
    earlier.run(1000)
    covey.save(earlier, "early.save")

    def test():
        for ending in ("", "#"):
            write("hot.py", source + ending)
            yield "reloaded"
            assert session.world.time.tick == 1000 + session.run.steps

    assert session(test, "--set", "level=hard", "--load", "early.save") == 0

    def give_up():
        yield 1

    write("hot.py", "(")
    saved = Path("early.save").read_bytes()
    assert session(give_up, "--save", "early.save") == 1
    assert Path("early.save").read_bytes() == saved


def test_a_saved_scene_or_image_shows(session):
    def paint(colour):
        (image := pygame.Surface((2, 2))).fill(colour)
        pygame.image.save(image, "hero.png")

    paint("red")
    hero = {"name": "hero", "components": {"Position": {"x": 1}}}
    write("level.json", json.dumps({"entities": [hero]}))
    write(
        "hot.py",
        """
import pathlib, time
from covey import kit, scenes
def setup(world):
    kit.add_drawing(world)
    scenes.read("level.json").spawn(world)
    pathlib.Path("made.json").write_text(str(time.time()))
""",
    )

    def test():
        yield 2
        edit("level.json", "1", "5")
        yield "reloaded level.json."
        assert session.world.find("hero")[covey.kit.Position].x == 5
        paint("blue")
        yield "reloaded hero.png."
        image = session.world.resources[covey.kit.Assets].image("hero.png")
        assert image.get_at((0, 0)) == pygame.Color("blue")

    assert session(test) == 0


def test_a_save_by_rename_or_twice_is_heard_once(tmp_path):
    def heard(last):
        """All that comes before a file that is written after the others."""
        (tmp_path / last).write_text("")
        found, deadline = [], time.monotonic() + PATIENCE
        while last not in found and time.monotonic() < deadline:
            found += (path.name for path in saves.take())
            time.sleep(0.01)
        return sorted(found)

    saves, game = Saves(), tmp_path / "game.py"
    game.write_text("old")
    saves.include(tmp_path)
    try:
        game.rename(tmp_path / "game.py~")
        (tmp_path / "game.tmp").write_text("new")
        (tmp_path / "game.tmp").replace(game)
        assert heard("a.py") == ["a.py", "game.py"]
        written = game.stat().st_mtime
        game.write_text("new")
        os.utime(game, (written + 0.2, written + 0.2))
        assert heard("b.py") == ["b.py"]
    finally:
        saves.close()


def test_reloads_keep_no_old_world_or_data(session):
    write("hot.py", TUNED)

    def test():
        worlds, tables = weakref.WeakSet(), weakref.WeakValueDictionary()
        for number in range(4):
            write("hot.py", f"{TUNED}import numpy; TABLE = numpy.ones({number})")
            yield "reloaded"
            worlds.add(session.world)
            tables[number] = session.game.TABLE
        yield 1
        assert (len(worlds), list(tables)) == (1, [3])

    assert session(test) == 0


@pytest.mark.parametrize("option", ["--record", "--replay"])
def test_watching_is_refused_with_a_recording(session, capfd, option):
    write("hot.py", "def setup(world): pass")
    write("game.rec", "")
    assert main(["run", "hot.py", "--watch", option, "game.rec"]) == 2
    assert f"--watch cannot go with {option}" in capfd.readouterr().err


def test_the_window_outlives_errors_and_one_key_starts_afresh(desktop, tmp_path):  # noqa: F811
    source = """
import pygame
from covey.app import Window
def draw(canvas: Res[pygame.Surface]): canvas.fill("navy")
def setup(world):
    world.resources.add(Window("one", (320, 200)), transient=True)
    world.add_system(draw, "render")
    world.spawn()
def report(world): return {"title": world.resources[Window].title}
"""
    write(file := str(tmp_path / "hot.py"), source)
    game = desktop.launch("run", file, "--watch", "--json", title="one")

    def await_line(text):
        assert any(text in line for line in game.process.stderr)

    await_line("watching")
    edit(file, "navy", "navvy")
    await_line("old code is still running")
    edit(file, "navvy", "navy", "world.spawn()", "world.spawn(); world.add_system(lambda: 1 / 0)")
    await_line("the game waits")
    edit(file, "world.add_system(lambda: 1 / 0)", "world.spawn()", '"one"', '"two"')
    assert desktop.wait_for_title("two", game.process) == game.window
    game.key("F12")
    await_line("started afresh")
    edit(file, "(320, 200)", "(400, 300)", '"two"', '"three"')
    resized = desktop.wait_for_title("three", game.process)
    assert "400x300" in game.xdotool("getwindowgeometry", resized)
    game.interrupt()
    result = game.result()
    assert (result["entities"], result["report"]) == (2, {"title": "three"})
