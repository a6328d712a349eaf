"""A replay ends well only if it went as recorded, whatever has changed and however that ended."""

import enum
import threading
from dataclasses import dataclass, field

import pytest

from covey import DivergenceError, Entity, Res, World, checksum, kit, packed, where
from covey.persist import record, replay, schema
from tests.internals import recording
from tests.interrupting import SOURCE, at_each_line

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def plain(cls):
    names = list(cls.__annotations__)
    cls.__annotations__ = {}
    scope = {}
    exec("def __init__(self): " + "; ".join(f"self.{name} = 0" for name in names), scope)
    cls.__init__ = scope["__init__"]
    return cls


def game(kind, *fields, speed=1, mark=lambda cls: cls, lead=1):
    """Return a world that spawns a ball in each step and moves every field, and its classes."""
    body = {"__annotations__": dict.fromkeys(fields, int), **dict.fromkeys(fields, 0)}
    ball, world = mark(kind(type("Ball", (), body))), World()

    def roll():
        world.spawn(ball())
        for each in world.query(ball):
            for name in fields:
                setattr(each, name, getattr(each, name) + (speed if world.time.tick > 2 else 1))

    world.add_system(roll)
    world.run(lead)
    return world, [ball]


def recorded(path, world, steps=5):
    with record(world, path):
        world.run(steps)
    return world


def played(path, world, types=()):
    replay(world, path, types)
    return world


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("kind", [dataclass, packed, plain])
def test_a_class_that_has_gained_a_field_is_checked_by_the_others(path, kind, lead):
    recorded(path, game(kind, "x", "y", lead=lead)[0])
    assert len(played(path, *game(kind, "y", "new", "x"))) == 5 + lead
    with pytest.raises(DivergenceError, match=f"diverged at step {3 - lead}:"):
        played(path, *game(kind, "y", "new", "x", speed=7))


def test_a_new_field_may_hold_a_cycle_or_be_watched(path):
    def build(*extra):
        body = {"__annotations__": dict.fromkeys(("x", *extra), int), "x": 0}
        body |= dict.fromkeys(extra, 0)
        watched, holder = packed(type("Watched", (), body)), dataclass(type("Holder", (), body))

        def tangle(entity: Entity):
            for name in extra:
                setattr(entity[holder], name, [entity[holder]])

        world = World()
        world.spawn(watched(), holder())
        world.add_system(tangle)

        def notice(it): ...

        notice.__annotations__["it"] = watched
        world.add_system(where(changed=[watched])(notice))
        return world, [watched, holder]

    recorded(path, build()[0])
    assert played(path, *build("new")).time.tick == 5


RENAMED = schema(version=2, migrate=lambda _, fields: {"across": fields["x"]})


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize(
    ("then", "now", "name", "mark"),
    [
        (dataclass, dataclass, "across", RENAMED),
        (packed, packed, "across", RENAMED),
        (dataclass, packed, "x", schema()),
    ],
)
def test_a_class_that_no_longer_fits_the_checks_is_compared_at_the_end(
    path, then, now, name, mark, lead
):
    recorded(path, game(then, "x", lead=lead)[0])
    assert len(played(path, *game(now, name, mark=mark))) == 5 + lead
    with pytest.raises(DivergenceError, match="has not ended as it did"):
        played(path, *game(now, name, mark=mark, speed=7))


def test_with_no_last_state_such_a_replay_plays_to_its_end_and_says_so(path):
    world, _ = game(dataclass, "x")
    world.add_system(lambda: world.spawn(Held(threading.Lock())), name="lock")
    recorded(path, world)
    world, types = game(dataclass, "across", mark=RENAMED)
    with pytest.raises(DivergenceError, match=r"played 5 steps, but cannot be checked.*of Ball"):
        played(path, world, types)


@dataclass
class Held:
    value: object = 0


@dataclass
class Visits:
    ticks: list = field(default_factory=list)


@pytest.mark.parametrize("gain", ["resource", "action", "state"])
def test_a_setup_that_has_gained_something_is_still_checked(path, gain):
    def visit(visits: Res[Visits]):
        visits.ticks.append(0)

    def build(gain=None, speed=1):
        world, types = game(dataclass, "x", speed=speed, lead=0)
        kit.add_input(world, {"jump": "space", **({"dash": "x"} if gain == "action" else {})})
        if gain == "resource":
            world.resources.add(Visits())
            world.add_system(visit)
        elif gain == "state":
            world.states.set(enum.Enum("Mode", "PLAY").PLAY)
        return world, types

    recorded(path, build()[0])
    assert len(played(path, *build(gain))) == 5
    with pytest.raises(DivergenceError, match="diverged"):
        played(path, *build(gain, speed=7))


def test_a_world_that_cannot_be_saved_is_checked_by_the_rest(path):
    def build(speed):
        world, types = game(dataclass, "x", speed=speed)
        world.add_system(lambda: world.spawn(Held(threading.Lock())), name="lock")
        return world, types

    recorded(path, build(1)[0])
    assert len(played(path, *build(1))) == 11
    with pytest.raises(DivergenceError, match="at step 2:"):
        played(path, *build(7))


def walker(trouble=None, at=3):
    """Return a world that counts steps and events. `trouble` comes halfway through one."""
    world = World()
    world.resources.add(Held())

    def advance():
        count = world.resources[Held]
        count.value += 1
        if trouble and count.value == 2 * at - 1:
            raise trouble
        count.value += 1

    world.add_system(advance)
    world.on(Visits, lambda _: advance())
    return world


ACTS = {"step": World.step, "event": lambda world: world.emit(Visits())}


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.parametrize(("error", "count"), [(KeyboardInterrupt, 4), (OSError, 6)])
def test_a_recording_that_ended_in_trouble_replays_without_it(path, act, error, count):
    world = walker(error)
    with pytest.raises(error), record(world, path):
        for _ in range(9):
            ACTS[act](world)
    assert played(path, walker(), [Held, Visits]).resources[Held].value == count


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.parametrize(("error", "again"), [(KeyboardInterrupt, None), (OSError, OSError)])
def test_a_game_that_went_on_after_trouble_replays(path, act, error, again):
    world = walker(error)
    with record(world, path):
        with pytest.raises(error):
            for _ in range(9):
                ACTS[act](world)
        world.run(2)
    assert checksum(played(path, walker(again), [Held, Visits])) == checksum(world)


def test_the_games_exit_ends_a_replay_only_where_it_ended_the_recording(path):
    world = walker(SystemExit)
    with pytest.raises(SystemExit), record(world, path):
        world.run(9)
    assert checksum(played(path, walker(SystemExit), [Held])) == checksum(world)
    with pytest.raises(DivergenceError, match="at step 2: the program exited"):
        played(path, walker(SystemExit, at=2), [Held])


def test_steps_that_no_check_covers_are_reported(path):
    world = walker(KeyboardInterrupt, at=6)
    with pytest.raises(KeyboardInterrupt), record(world, path, check_every=3):
        world.run(9)
    with pytest.warns(UserWarning, match="no check after step 3 of its 5"):
        played(path, walker(), [Held])


@pytest.mark.filterwarnings("ignore:.*no check after")
def test_an_interrupt_at_any_line_of_the_recorder_leaves_a_recording_that_replays(
    path, monkeypatch
):
    monkeypatch.setattr(recording, "_BATCH", 3)
    monkeypatch.setattr("os.fsync", lambda _: None)

    def build():
        (block := record(world := walker(), path)).__enter__()
        return world, block

    def act(made):
        made[0].step()
        made[0].emit(Visits())
        made[0].step()

    files = tuple(f"{SOURCE}/persist/{name}.py" for name in ("recording", "files"))
    for (world, block), line, _ in at_each_line(build, act, KeyboardInterrupt, files):
        world.step()
        block.__exit__(None, None, None)
        assert checksum(played(path, walker(), [Held, Visits])) == checksum(world), line


def test_a_divergence_names_another_platform_or_release(path, monkeypatch):
    recorded(path, game(dataclass, "x")[0])
    with pytest.raises(DivergenceError) as caught:
        played(path, *game(dataclass, "x", speed=7))
    assert "covey.math" not in str(caught.value) and "CHANGELOG" not in str(caught.value)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("platform.system", lambda: "Amiga")
        elsewhere.setattr("importlib.metadata.version", lambda _: "0.2.9")
        recorded(path, game(dataclass, "x")[0])
    played(path, *game(dataclass, "x"))
    with pytest.raises(DivergenceError, match=r"0\.2\.9 made it.*CHANGELOG.*Amiga.*covey\.math"):
        played(path, *game(dataclass, "x", speed=7))
