"""What each release stored of the demos and examples, which every later one must open.

Never rewrite a folder. At a release, add one: python -m tests.releases.test_replays VERSION
"""

import json
import sys
from pathlib import Path
from types import ModuleType

import pytest

from covey import Entity, checksum, kit, load, restore, save, snapshot
from covey.app import KeyDown, KeyUp
from covey.persist import record, replay
from tests.internals import Program, Run
from tests.platforms import needs_linux_bits

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
SEED, SAVED_AT, RECORDED = 3, 200, 150
SETTINGS = {
    "battle": {},
    "court": {},
    "power": {},
    "skirmish": {"units": 60},
    "swarm": {"boids": 300},
    "tanks": {},
    "predator_prey.py": {"sheep": 200, "wolves": 20},
    "pymunk_stack.py": {"storeys": 4},
    "shooter.py": {},
    "schelling.py": {"side": 20, "agents": 250},
    "flocking.py": {"side": 60, "birds": 40},
    "wolves_and_sheep.py": {"side": 30, "sheep": 90, "wolves": 40},
    "platformer/game.py": {},
}
CONTINUES_OUTSIDE_THE_WORLD = {"pymunk_stack.py"}
"""Pymunk keeps state that no save holds, and its results are its own release's."""
USES_LIBM = {"battle", "skirmish"}
"""Their recordings diverge on Windows."""

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STORED = [
    pytest.param(file.parent / Path(name).parts[0], name, sums, id=f"{file.parent.name}-{name}")
    for file in sorted(HERE.glob("*/checksums.json"))
    for name, sums in json.loads(file.read_text()).items()
]
EXACT = [
    pytest.param(*each.values, id=each.id, marks=[needs_linux_bits] * (each.values[1] in USES_LIBM))
    for each in STORED
    if each.values[1] not in CONTINUES_OUTSIDE_THE_WORLD
]


def start(name, seed=SEED):
    if name.endswith(".py"):
        return Run(Program.from_file(EXAMPLES / name), SETTINGS[name], seed)
    return Run(Program.from_module(f"covey.demos.{name}"), SETTINGS[name], seed)


def modules_of(run):
    """The program, and the modules beside it that it imports."""
    main = run.program.module
    modules = [each for each in vars(main).values() if isinstance(each, ModuleType)]
    beside = Path(main.__file__).parent
    return [main, *(m for m in modules if Path(getattr(m, "__file__", "")).parent == beside)]


@pytest.fixture(autouse=True)
def _no_siblings_left_behind(monkeypatch):
    """Other tests' programs have modules with the names of the platformer's."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    for file in (EXAMPLES / "platformer").glob("*.py"):
        sys.modules.pop(file.stem, None)


def play_on(run):
    """Take the recorded steps, with some keys so that the recording holds input."""
    for event in (KeyDown("right"), KeyDown("up"), KeyUp("right")):
        run.world.emit(event)
        run.play(RECORDED // 3)


def checksum_then(world, stem, *gained):
    """Return the checksum without what the kit has gained since the release of this file."""
    if stem.parent.name in ("0.1.0", "0.2.0"):
        for cls in (kit.ParentScale, *gained):
            for child in world.query(Entity).having(kit.Offset, cls):
                child.remove(cls)
        if contacts := world.resources.get(kit.Contacts):
            del contacts._began
        if camera := world.resources.get(kit.Camera):
            assert vars(camera).pop("offset") == (0, 0)
        for entity in world.query(Entity):
            for text in entity.all(kit.Text):
                assert vars(text).pop("align") == "left"
    return checksum(world)


@pytest.mark.parametrize(("stem", "name", "sums"), STORED)
def test_a_save_opens_whole_and_plays_on(stem, name, sums):
    run = start(name, seed=SEED + 1)
    load(run.world, stem.with_suffix(".save"), types=modules_of(run))
    loaded, tick = snapshot(run.world), run.world.time.tick
    # The shooter's turrets get a Scale that undoes their ship's.
    assert checksum_then(run.world, stem, kit.Scale) == sums["saved"]
    restore(run.world, loaded)
    run.play(10)
    assert run.world.time.tick > tick


@pytest.mark.parametrize(("stem", "name", "sums"), EXACT)
def test_a_recording_replays_with_its_checks(stem, name, sums):
    run = start(name, seed=SEED + 1)
    replay(run.world, stem.with_suffix(".recording"), types=modules_of(run))
    assert checksum_then(run.world, stem) == sums["ended"]


def write_fixtures(folder):
    folder.mkdir(exist_ok=True)
    sums = {}
    for name in SETTINGS:
        run, stem = start(name), folder / Path(name).parts[0]
        run.play(SAVED_AT)
        save(run.world, stem.with_suffix(".save"))
        saved = checksum(run.world)
        with record(run.world, stem.with_suffix(".recording"), check_every=10):
            play_on(run)
        sums[name] = {"saved": saved, "ended": checksum(run.world)}
    (folder / "checksums.json").write_text(json.dumps(sums, indent=2) + "\n")


if __name__ == "__main__":
    write_fixtures(HERE / sys.argv[1])
