from dataclasses import dataclass
from enum import Enum, IntEnum, auto

import pytest

import covey
from covey import (
    CoveyError,
    During,
    Entered,
    Entity,
    Events,
    Exited,
    FormatError,
    SystemDefinitionError,
    World,
    checksum,
    scenes,
    snapshot,
)
from covey.persist import record, replay
from tests.internals import internals
from tests.interrupting import at_each_line, check_whole
from tests.persist.conftest import again, path  # noqa: F401


class Mode(Enum):
    TITLE = auto()
    PLAY = auto()
    PAUSE = auto()


class Level(IntEnum):
    ONE = 1
    TWO = 2


class Sky(IntEnum):
    CLEAR = 1
    RAIN = 2


@dataclass
class Holder:
    held: object = None


def heard(world):
    log = []
    for cls in (Exited, Entered):
        world.on(cls, log.append)
    return log


def test_a_change_exits_despawns_and_enters(world):
    world.states.set(Mode.TITLE)
    world.spawn(parent=world.spawn(During(Mode.TITLE)))
    log = []
    for cls in (Exited, Entered):
        world.on(cls, lambda event: log.append((event, world.states[Mode], len(world))))
    world.states.set(Mode.PLAY)
    world.states.set(Mode.PLAY)
    assert log == [(Exited(Mode.TITLE), Mode.TITLE, 2), (Entered(Mode.PLAY), Mode.PLAY, 0)]


def test_enums_are_independent_even_where_their_members_are_equal(world):
    for first in (Mode.PLAY, Level.ONE, Sky.CLEAR):
        world.states.set(first)
    world.spawn(During(Mode.PLAY, Mode.PAUSE), name="game")
    world.spawn(During(Mode.PLAY, Mode.PAUSE, Level.ONE, Sky.CLEAR, Sky.RAIN), name="level")
    left = []
    for state in (Sky.RAIN, Mode.PAUSE, Level.TWO, Mode.TITLE):
        world.states.set(state)
        left.append(len(world))
    assert left == [2, 2, 1, 0] and world.states[Sky] is Sky.RAIN


def test_a_change_in_a_step_applies_at_its_end_before_the_callbacks(world):
    world.states.set(Mode.TITLE)
    log = heard(world)

    def change():
        world.after_step(lambda: log.append(world.states[Mode]))
        world.states.set(Mode.PAUSE)
        world.states.set(Mode.PLAY)

    world.add_system(change, stage="input")
    world.add_system(lambda: log.append("title"), when=Mode.TITLE)
    world.step()
    assert log == ["title", Exited(Mode.TITLE), Entered(Mode.PLAY), Mode.PLAY]


def test_a_step_that_raises_changes_state_but_calls_nobody_back(world):
    saves = []
    world.on(Entered, lambda event: world.after_step(lambda: saves.append(event.state)))
    world.add_system(lambda: world.states.set(Mode.PLAY))
    world.add_system(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert world.states[Mode] is Mode.PLAY
    world.states.set(Mode.PAUSE)
    assert saves == [Mode.PAUSE]


def test_a_states_end_takes_every_entity_that_has_its_during(world):
    class DuringToo(During): ...

    world.states.set(Mode.PLAY)
    world.spawn(During(Mode.PLAY)).disable(During)
    world.spawn(During(Level.ONE), DuringToo(Mode.PLAY))
    world.spawn(During(Mode.PLAY), Holder())
    world.query(Holder).on_exit(lambda holder: world.spawn(During(Mode.PLAY)))
    world.states.set(Mode.TITLE)
    assert not len(world)
    world.query(During).on_exit(lambda during: world.spawn(during))
    world.spawn(During(Mode.TITLE))
    with pytest.raises(RuntimeError, match="Hooks keep spawning"):
        world.states.set(Mode.PLAY)


def test_a_set_that_may_have_lost_an_equal_member_is_refused(world):
    log = []
    world.add_system(lambda: log.append("set"), when={Level.ONE, Sky.CLEAR}, name="set")
    world.add_system(lambda: log.append("list"), when=[Level.ONE, Sky.CLEAR])
    world.states.set(Level.ONE)
    world.step()
    world.states.set(Sky.RAIN)
    with pytest.raises(SystemDefinitionError, match=r"Level.ONE.*Sky.CLEAR.*Write a list"):
        world.step()
    world.remove_system("set")
    for state in (Sky.RAIN, Sky.CLEAR):
        world.states.set(state)
        world.step()
    assert log == ["set", "list"]


def test_when_takes_a_member_or_a_set(world):
    log = []

    def begin(entered: Events[Entered]):
        log.extend(each.state.name for each in entered)

    world.add_system(begin, when={Mode.PLAY, Mode.PAUSE})
    world.add_system(lambda: log.append("one"), when=Level.ONE)
    world.add_system(lambda: log.append("both"), when=[Mode.PLAY, Level.ONE, Level.TWO])
    for state in (Sky.CLEAR, Mode.TITLE, Mode.PLAY, Level.TWO, Mode.PAUSE, Level.ONE):
        world.states.set(state)
        world.step()
    assert log == ["PLAY", "TWO", "both", "PAUSE", "ONE", "one"]


def test_a_change_by_a_handler_waits_for_the_one_under_way(world):
    world.on(Entered, lambda event: event.state is Mode.TITLE and world.states.set(Mode.PLAY))
    log = heard(world)
    world.states.set(Mode.TITLE)
    assert log == [Entered(Mode.TITLE), Exited(Mode.TITLE), Entered(Mode.PLAY)]
    world.on(Entered, lambda event: world.states.set(Level(3 - event.state)))
    with pytest.raises(RuntimeError, match="1,000 times in a row"):
        world.states.set(Level.ONE)
    world.step()


def test_a_handler_that_raises_does_not_halve_the_change(world):
    world.states.set(Mode.TITLE)
    world.spawn(During(Mode.TITLE))
    world.on(Exited, lambda event: snapshot(world))
    taken = []
    world.on(Entered, lambda event: world.after_step(lambda: taken.append(snapshot(world))))
    with pytest.raises(RuntimeError, match=r"inside a change of state.*after_step"):
        world.states.set(Mode.PLAY)
    assert (world.states[Mode], len(world), taken) == (Mode.PLAY, 0, [])


def test_slips_are_refused_and_change_nothing(world):
    slips = [
        (lambda: world.states.set(Mode), "such as Mode.TITLE"),
        (lambda: world.states.set("play"), "member of an Enum"),
        (lambda: world.states[Mode], r"states.set\(Mode.TITLE\)"),
        (lambda: world.states[Mode.PLAY], "Write Mode"),
        (lambda: During(), "at least one"),
        (lambda: During({Mode.PLAY}), "member of an Enum"),
    ]
    for call, message in slips:
        with pytest.raises(CoveyError, match=message):
            call()
    for when in (Mode, set(), {Mode.PLAY, 1}, "PLAY"):
        with pytest.raises(SystemDefinitionError, match="member of an Enum"):
            world.add_system(lambda: None, when=when)
    with world.query(Entity).arrays(), pytest.raises(RuntimeError, match="arrays"):
        world.states.set(Mode.PLAY)
    assert checksum(world) == checksum(World(seed=1))
    with pytest.raises(KeyError, match="no state of Mode"):
        world.states[Mode]


def test_states_are_saved_and_come_back_in_silence(world, again):  # noqa: F811
    world.spawn(During(Mode.PLAY), Holder(world.states), name="it")
    before = checksum(world)
    world.states.set(Mode.PLAY)
    assert checksum(world) != before
    other = again(world, Mode, Holder)
    assert other.states[Mode] is Mode.PLAY and other.find("it")[Holder].held is other.states
    log = heard(other)
    other.states.set(Mode.TITLE)
    assert log == [Exited(Mode.PLAY), Entered(Mode.TITLE)] and not len(other)


def test_a_recording_holds_changes_made_from_outside(tmp_path):
    def game():
        world = World()
        world.on(Entered, lambda event: world.spawn(During(event.state)))
        world.add_system(lambda: world.states.set(Mode.PLAY), when=Mode.TITLE)
        return world

    world, other = game(), game()
    with record(world, tmp_path / "run"):
        for state in (Mode.TITLE, Mode.PAUSE, Level.ONE):
            world.states.set(state)
            world.run(2)
    log = heard(other)
    replay(other, tmp_path / "run", types=[Mode, Level])
    assert checksum(other) == checksum(world) and len(log) == 6


def test_a_scene_names_states(world, tmp_path):
    def read(states):
        (tmp_path / "s.toml").write_text(f"[[entities]]\ncomponents.During = {states}")
        return scenes.read(tmp_path / "s.toml", types=[Mode, Level, Holder])

    read('["Mode.PLAY", "Level.TWO"]').spawn(world)
    assert world.query(During).single() == During(Mode.PLAY, Level.TWO)
    for bad, message in [
        ('["PLAY"]', "Mode.PLAY"),
        ('["Mode.PLAI"]', 'mean "PLAY"'),
        ('["Holder.held"]', "an enum and"),
        ("[]", "at least one"),
    ]:
        with pytest.raises(FormatError, match=message):
            read(bad)


def test_an_interrupted_change_leaves_the_world_whole():
    def build():
        world = World()
        world.states.set(Mode.TITLE)
        world.spawn(During(Mode.TITLE))
        return world

    for world, _, _ in at_each_line(build, lambda w: w.states.set(Mode.PLAY), KeyboardInterrupt):
        assert not internals(world).busy
        check_whole(world)
        state = world.states[Mode]
        assert len(world) == (state is Mode.TITLE)
        world.states.set(Level.TWO)
        assert world.states[Mode] is state
        world.states.set(Mode.PAUSE)
        assert world.states[Mode] is Mode.PAUSE and not len(world)


def test_an_interrupted_step_leaves_no_change_waiting():
    def begin(world: World):
        world.states.set(Mode.PLAY)

    def build():
        world = World()
        world.states.set(Mode.TITLE)
        world.add_system(begin)
        return world

    only = (covey.world.__file__, covey.systems.states.__file__)
    for world, line, _ in at_each_line(build, World.step, KeyboardInterrupt, only):
        state = world.states[Mode]
        world.states.set(Level.TWO)
        assert world.states[Mode] is state, line


def test_the_checksum_does_not_depend_on_which_of_two_nested_enums_was_set_first():
    class Door:
        class State(Enum):
            OPEN = 1

    class Lamp:
        class State(Enum):
            LIT = 1

    one, other, members = World(), World(), [Door.State.OPEN, Lamp.State.LIT]
    for first, last in zip(members, reversed(members), strict=True):
        one.states.set(first)
        other.states.set(last)
    assert checksum(one) == checksum(other)
