"""Ctrl-C or a lack of memory, at any line of a change, leaves it made whole or not at all."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from covey import (
    Behaviour,
    Commands,
    CoveyError,
    Entity,
    EntityId,
    World,
    checksum,
    compiled,
    load,
    packed,
    restore,
    save,
    snapshot,
)
from covey.persist import record, replay
from tests.internals import internals
from tests.interrupting import SOURCE, at_each_line, check_whole

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@packed
class Spot:
    x: float = 0.0


@packed
class Heat:
    degrees: int = 0


@dataclass
class Note:
    text: str = ""


@dataclass
class Tag:
    pass


@dataclass
class Seen:
    pass


@dataclass
class Guard(Behaviour):
    def on_bind(self):
        self.entity.on(Tag, print)


QUERIES = [(Spot,), (Note,), (Spot, Note), (Heat,), (Tag,)]
TYPES = [Spot, Heat, Note, Tag, Seen, Guard]


def build(full=False):
    """A small world with live indexes, handles, hooks, a free slot and edges already known."""
    world = World()
    it = SimpleNamespace(world=world, calls=[])
    world.query(Entity, Seen).on_enter(lambda entity, _: it.calls.append((entity.id, 1)))
    world.query(Entity, Seen).on_exit(lambda entity, _: it.calls.append((entity.id, -1)))
    it.plain, it.mixed = world.spawn(Note("a")), world.spawn(Spot(1), Note("b"))
    it.boss = world.spawn(Spot(2), Seen(), Guard(), name="boss")
    it.child = world.spawn(Note("c"), Seen(), parent=it.boss)
    it.child.prop("hp", 3)
    world.spawn_many(59 if full else 1, Heat(5))
    for terms in QUERIES[:3]:
        list(world.query(Entity, *terms))
        internals(world).store.bits(world.query(*terms)._selector)
    it.handle = it.mixed[Spot]
    if not full:
        spare = world.spawn(Note())
        spare.add(Tag())
        spare.remove(Tag)
        spare.add(Spot())
        spare.remove(Spot)
        world.spawn(Spot(), Heat()).despawn()
        spare.despawn()
        it.plain.add(Tag())
        it.tagged, it.plain = it.plain, world.spawn(Note("d"))
        world.spawn(Note()).despawn()
    return it


def check(it):
    check_whole(it.world, QUERIES)
    if it.mixed.get(Spot) is it.handle:
        it.handle.x = 77
        with it.world.query(Entity, Spot).arrays() as (ids, spots):
            assert spots["x"][ids == it.mixed.id].tolist() == [77]
    else:
        with pytest.raises(CoveyError):
            it.handle.x = 77


CHANGES = {
    "spawn inline": lambda it: it.world.spawn(Note()),
    "spawn packed": lambda it: it.world.spawn(Spot(3), Note(), name="new", parent=it.plain),
    "spawn hooked": lambda it: it.world.spawn(Seen(), Guard()),
    "spawn packed inline": lambda it: it.world.spawn(Spot(3), Heat(2)),
    "add inline": lambda it: it.plain.add(Tag()),
    "add packed": lambda it: it.plain.add(Spot(4)),
    "replace hooked": lambda it: it.boss.add(Seen(), Spot(9)),
    "remove inline": lambda it: it.tagged.remove(Tag),
    "remove packed": lambda it: it.mixed.remove(Spot),
    "remove hooked": lambda it: it.boss.remove(Guard),
    "disable": lambda it: it.mixed.disable(Note),
    "reparent": lambda it: setattr(it.child, "parent", it.plain),
    "despawn inline": lambda it: it.plain.despawn(),
    "despawn packed": lambda it: it.mixed.despawn(),
    "despawn a family": lambda it: it.boss.despawn(),
    "spawn many": lambda it: it.world.spawn_many(2, Spot(5), Seen()),
}
GROWING = {
    "spawn": lambda it: it.world.spawn(Spot(3), Note()),
    "spawn many": lambda it: it.world.spawn_many(70, Spot(3)),
    "despawn many": lambda it: it.world.query(Heat).despawn(),
}


def made_whole_or_not_at_all(make, act, error):
    done = make()
    before = checksum(done.world)
    act(done)
    after = checksum(done.world)
    for it, place, raised in at_each_line(make, act, error):
        now = checksum(it.world)
        assert now in (before, after) if raised else now == after, place
        if now == after:  # The one hook that was being called may have been cut short.
            assert len(done.calls) - 1 <= len(it.calls) <= len(done.calls), place
        check(it)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_made_whole_or_not_at_all(name):
    made_whole_or_not_at_all(build, CHANGES[name], KeyboardInterrupt)


@pytest.mark.parametrize("name", ["despawn packed", "spawn many"])
def test_an_index_that_lacks_memory_does_not_fail_the_change(name):
    done = build()
    CHANGES[name](done)
    indexes = (f"{SOURCE}/ecs/storage/bits.py", f"{SOURCE}/ecs/query/stable_list.py")
    for it, place, raised in at_each_line(build, CHANGES[name], MemoryError, indexes):
        assert not raised and checksum(it.world) == checksum(done.world), place
        check(it)


@pytest.mark.parametrize("name", GROWING)
def test_so_is_one_that_grows_the_tables_or_is_made_in_bulk(name):
    made_whole_or_not_at_all(lambda: build(full=True), GROWING[name], MemoryError)


def other_world():
    other = World()
    other.spawn_many(70, Spot(8))
    other.spawn(Guard(), Note("e"), name="other", parent=other.spawn(Seen()))
    other.step()
    return other


@pytest.mark.parametrize(("how", "error"), [("restore", KeyboardInterrupt), ("load", MemoryError)])
def test_a_restore_or_load_leaves_the_old_world_or_the_new(how, error, tmp_path):
    other = other_world()
    snap, outcomes = snapshot(other), {checksum(other), checksum(build().world)}
    save(other, tmp_path / "save")

    def act(it):
        restore(it.world, snap) if how == "restore" else load(it.world, tmp_path / "save", TYPES)

    # Reading and copying change no world: only what follows them is cut short.
    only = tuple(f"{SOURCE}/{part}" for part in ("ecs/storage", "ecs/rel", "persist/state.py"))
    for it, place, _ in at_each_line(build, act, error, only):
        assert checksum(it.world) in outcomes, place
        check(it)


def burn(id: EntityId, heat: Heat, commands: Commands) -> None:
    if id % 2**32 % 3 == 2:
        commands.despawn(id)
        commands.spawn(Heat(1), Spot(1.0))
    elif id % 2**32 % 3 == 1:
        commands.add(id, Spot(2.0))


@pytest.mark.parametrize("native", [False, True], ids=["plain", "compiled"])
def test_a_step_with_commands_leaves_a_world_that_steps_on(native):
    def system(id: EntityId, heat: Heat, commands: Commands) -> None:
        burn(id, heat, commands)

    def make():
        it = build(full=native)
        it.world.add_system(compiled(system) if native else system)
        it.world.compile()
        it.world.after_step(lambda: None)
        return it

    for it, _, _ in at_each_line(make, lambda it: it.world.step(), KeyboardInterrupt):
        it.world.step()
        check(it)


def test_a_recording_that_is_interrupted_between_stages_still_opens(tmp_path):
    def act(world):
        with record(world, tmp_path / "recording"):
            world.step()
            world.step()

    for _ in at_each_line(World, act, KeyboardInterrupt, f"{SOURCE}/world.py"):
        if (tmp_path / "recording").exists():
            try:
                replay(World(), tmp_path / "recording")
            except CoveyError as error:
                assert "diverged" in str(error)


def test_a_world_that_was_torn_all_the_same_does_not_replace_a_save(tmp_path):
    it = build()
    save(it.world, tmp_path / "save")
    good = (tmp_path / "save").read_bytes()
    internals(it.world).store.free.append(it.plain.id)
    with pytest.raises(CoveyError, match="a free slot is in use"):
        save(it.world, tmp_path / "save")
    assert (tmp_path / "save").read_bytes() == good
    load(it.world, tmp_path / "save", TYPES)
    check(it)


@pytest.mark.parametrize("frames", range(8))
def test_hooks_that_recurse_without_end_leave_a_usable_world(frames):
    def spawn_from_depth(frames):
        return spawn_from_depth(frames - 1) if frames else it.world.spawn(Tag(), Spot())

    it = build()
    hook = it.world.query(Tag, Spot).on_enter(lambda *_: it.world.spawn(Tag(), Spot()))
    with pytest.raises(RecursionError):
        spawn_from_depth(frames)
    hook.cancel()
    it.world.spawn(Seen())
    check(it)
