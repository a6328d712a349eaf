"""What a program holds of a world goes on working after a restore or a load."""

import gc
import io
import pickle
import random
import weakref
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pygame
import pytest

from covey import (
    Behaviour,
    FormatError,
    Signal,
    Transient,
    World,
    checksum,
    load,
    restore,
    save,
    snapshot,
    where,
)
from covey.persist import codec, record, replay
from tests.interrupting import SOURCE, at_each_line
from tests.persist import forging, parts
from tests.persist.parts import Box, Ping, Position


@dataclass(eq=False)
class Terrain:
    cost: int
    image: Transient[Any] = None


@dataclass(frozen=True)
class Rules:
    lives: int
    table: Any = None


class Board(NamedTuple):
    cells: Any


@dataclass
class Door:
    opened: Signal[str] = field(default_factory=Signal)


@dataclass
class Guard(Behaviour):
    heard: list = field(default_factory=list)

    def on_bind(self):
        self.subscription = self.entity[Door].opened.connect(lambda _: self.heard.append("bound"))

    def hear(self, event):
        self.heard.append("method")


class Kinds:
    ICE = Terrain(3)


LAVA, GRASS = Terrain(9, "lava.png"), Terrain(1)
BY_NAME = {"swamp": Terrain(5)}
EASY, EMPTY_BOARD = Rules(5, (1, 2)), Board(0)
TYPES = [parts, Terrain, Rules, Board, Door, Guard]


@pytest.fixture(params=["restore", "load", "restore elsewhere", "load elsewhere", "pickled"])
def rewound(request):
    """Give a function that sets a game up, plays, saves, plays on and goes back.

    `setup(world)` returns what it holds. The result is the world that went back, and what it holds.
    """

    def run(setup, before=lambda world, held: None, after=lambda world, held: None):
        world, file = World(seed=1), io.BytesIO()
        held = setup(world)
        world.step()
        before(world, held)
        expected, snap = checksum(world), snapshot(world)
        save(world, file)
        if request.param == "pickled":
            snap = pickle.loads(pickle.dumps(snap))
        if request.param not in ("restore", "load"):
            held = setup(world := World(seed=2))
        for _ in range(2):
            world.step()
            after(world, held)
            if request.param.startswith("load"):
                load(world, io.BytesIO(file.getvalue()), TYPES)
            else:
                restore(world, snap)
            assert checksum(world) == expected
        return world, held

    return run


@pytest.mark.parametrize("crowd", [0, 8])
def test_what_setup_holds_is_the_worlds_with_its_saved_values(rewound, crowd):
    def setup(world):
        for _ in range(crowd):
            world.spawn(Box([0]))
        hero = world.spawn(Box([1]), Position(1), name="hero")
        return world.resources.add(Terrain(1)), hero[Box], hero[Position], hero.prop("mana", 1)

    def play(number):
        def change(world, held):
            terrain, box, position, mana = held
            terrain.cost = box.value[0] = position.x = mana.value = number
            if number == 3:
                box.extra = terrain.extra = True
                world.find("hero").despawn()
                world.resources.remove(Terrain)

        return change

    world, (terrain, box, position, mana) = rewound(setup, play(2), play(3))
    hero = world.find("hero")
    assert world.resources[Terrain] is terrain and hero[Box] is box and hero.prop("mana", 0) is mana
    assert (terrain.cost, vars(box), position.x, mana.value) == (2, {"value": [2]}, 2, 2)
    position.x = 7
    assert hero[Position].x == 7 and not hasattr(terrain, "extra")


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: np.zeros((2, 3)), lambda it: it.__iadd__(1)),
        (lambda: np.array([[1], None], object), lambda it: it[0].append(1)),
        (list, lambda it: it.append([1])),
        (dict, lambda it: it.setdefault(len(it))),
        (set, lambda it: it.add(len(it))),
        (lambda: deque(maxlen=5), lambda it: it.append(1)),
        (lambda: defaultdict(list), lambda it: it[0].append(1)),
        (OrderedDict, lambda it: it.setdefault(len(it))),
        (Counter, lambda it: it.update("a")),
        (lambda: bytearray(2), lambda it: it.__setitem__(0, it[0] + 1)),
        (SimpleNamespace, lambda it: setattr(it, "a" * (len(vars(it)) + 1), 1)),
        (lambda: random.Random(1), lambda it: it.random()),
        (np.random.default_rng, lambda it: it.random()),
        (lambda: pygame.Rect(0, 0, 1, 1), lambda it: it.move_ip(1, 1)),
        (pygame.Vector2, lambda it: it.__iadd__((1, 1))),
        (lambda: pygame.Color("black"), lambda it: setattr(it, "r", it.r + 1)),
    ],
)
def test_a_part_that_setup_holds_is_refilled(rewound, make, change):
    def setup(world):
        held = make(), make()
        world.spawn(Box({"deep": [held[0]]}), name="it")
        world.resources.add(Box(held[1]))
        return held

    def play(world, held):
        for each in held:
            change(each)

    world, held = rewound(setup, play, play)
    assert world.find("it")[Box].value["deep"][0] is held[0]
    assert world.resources[Box].value is held[1]


def test_the_arrays_of_a_held_frozen_resource_are_refilled(rewound):
    def setup(world):
        return world.resources.add(Board(np.zeros(2))), world.resources.add(Rules(1, np.zeros(2)))

    def play(world, held):
        held[0].cells[0] += 1
        held[1].table[0] += 1

    world, (board, rules) = rewound(setup, play, play)
    assert world.resources[Board] is board and world.resources[Rules] is rules
    assert board.cells[0] == rules.table[0] == 1


@pytest.mark.parametrize("saved", [0, 1])
def test_no_held_object_gets_the_values_of_the_one_that_took_its_place(rewound, saved):
    def setup(world):
        held = [Terrain(0), Terrain(1)], [np.zeros(2), np.ones(2)], [Rules(0), Rules(1)]
        world.spawn(name="it")
        choose(0)(world, held)
        return held

    def choose(number):
        def play(world, held):
            world.find("it").add(held[0][number], Box(held[1][number]))
            world.resources.add(held[2][number])

        return play

    _, (terrains, arrays, rules) = rewound(setup, choose(saved), choose(1 - saved))
    assert [each.cost for each in terrains] == [each[0] for each in arrays] == [0, 1]
    assert rules == [Rules(0), Rules(1)]


def test_a_held_object_is_followed_to_where_play_moved_it(rewound):
    def setup(world):
        sword = Terrain(1)
        world.spawn(Box([sword, Terrain(2)]), name="chest")
        world.spawn(Box([]), name="hero")
        return sword

    def take(world, sword):
        world.find("hero")[Box].value.append(world.find("chest")[Box].value.pop(0))

    world, sword = rewound(setup, take)
    assert world.find("hero")[Box].value[0] is sword and sword.cost == 1


def test_shared_kinds_are_not_mixed_up_where_setup_deals_them_at_random(rewound):
    def setup(world):
        kinds, model = [Terrain(0), Terrain(1)], Terrain(7)
        for number in range(4):
            world.spawn(Box(kinds[(number + world.seed) % 2]), Board(model))
        return kinds, model

    world, (kinds, model) = rewound(setup, lambda world, held: setattr(held[1], "cost", 8))
    assert [each.cost for each in kinds] == [0, 1]
    assert all(each.cells is model for each in world.query(Board)) and model.cost == 8


def test_a_modules_constants_come_back_as_themselves_with_their_saved_values(rewound, monkeypatch):
    constants = [LAVA, BY_NAME["swamp"], Kinds.ICE, EASY, EMPTY_BOARD]
    monkeypatch.setattr(LAVA, "cost", 9)

    def setup(world):
        world.spawn(Box(GRASS), name="first")

    def before(world, _):
        world.find("first")[Box].value = LAVA
        world.spawn(
            Box([*constants, {((Rules(1, LAVA),),): 1}, frozenset({(LAVA,)})]), name="later"
        )

    world, _ = rewound(setup, before, lambda world, _: setattr(LAVA, "cost", 0))
    *found, keyed, members = world.find("later")[Box].value
    assert list(map(id, found)) == list(map(id, constants))
    assert ((Rules(1, LAVA),),) in keyed and (LAVA,) in members
    assert world.find("first")[Box].value is LAVA
    assert (LAVA.cost, LAVA.image, GRASS.cost) == (9, "lava.png", 1)


def test_pickling_a_snapshot_changes_no_constant(monkeypatch):
    world = World()
    world.spawn(Box(LAVA))
    snap = snapshot(world)
    monkeypatch.setattr(LAVA, "cost", 0)
    pickle.dumps(snap)
    assert LAVA.cost == 0


@pytest.mark.parametrize("dtype", [float, object])
@pytest.mark.parametrize("when", ["setup", "play", "both"])
def test_views_of_one_array_stay_views(rewound, when, dtype):
    def views(whole):
        return [
            whole[1:-1, 1:-1],
            whole.T[::-1],
            np.broadcast_to(whole[0], (2, 4)),
            whole.view("u1") if dtype is float else whole.ravel()[3::5],
        ]

    def setup(world):
        whole = np.zeros((4, 4), dtype)
        world.resources.add(Box([whole, *views(whole)] if when == "setup" else [whole]))
        return whole

    def before(world, whole):
        whole = np.zeros((4, 4), dtype) if when == "play" else whole
        whole += np.arange(4)
        if when != "setup":
            world.resources[Box].value = [whole, *views(whole)]

    def after(world, _):
        world.resources[Box].value[0] += 5

    world, held = rewound(setup, before, after)
    whole, *found = world.resources[Box].value
    whole += np.arange(16).reshape(4, 4)
    assert all(map(np.array_equal, found, views(whole)))
    assert dtype is object or not found[2].flags.writeable
    assert (whole is held) == (when != "play")


@pytest.mark.parametrize("key", ["entity", Box, None, 0.5, (True, b"a")])
def test_a_held_part_is_found_under_any_plain_key_and_eight_levels_down(rewound, key):
    def setup(world):
        outer = {world.spawn() if key == "entity" else key: (held := [1])}
        for _ in range(7):
            vars(outer := Terrain(outer))
        world.spawn(outer)
        return held

    world, held = rewound(setup, after=lambda _, held: held.append(2))
    inner = world.query(Terrain).single()
    for _ in range(7):
        inner = inner.cost
    assert held == [1] and held is inner.popitem()[1]


def test_numbers_and_objects_in_one_memory_are_refused(path):
    world, numbers, objects = World(), np.zeros(4), np.zeros(4, object)
    world.resources.add(Box([numbers, numbers[1:], objects, objects[1:]]))
    save(world, path)
    forging.edit(path, lambda it: it["views"][0].append(it["views"][1].pop()))
    with pytest.raises(FormatError, match="no view"):
        load(world, path, TYPES)


@pytest.mark.parametrize("dtype", [float, object])
@pytest.mark.parametrize("view", [[0, []], [0, [-8]], [1 << 60, [8]]])
def test_a_view_that_leaves_its_memory_is_refused(path, view, dtype):
    world, whole = World(), np.zeros(4, dtype)
    world.resources.add(Box([whole, whole[1:]]))
    save(world, path)

    def edit(description):
        description["views"][0][1][1:] = view

    forging.edit(path, edit)
    with pytest.raises(FormatError, match=r"no view|beyond the limit"):
        load(world, path, TYPES)


def test_what_setup_connected_is_called_once_and_in_its_order(rewound):
    def setup(world):
        door = world.spawn(Door(), Guard(), name="door")
        heard = door[Guard].heard
        door[Door].opened.connect(heard.append)
        door[Door].opened.connect(door[Guard].hear)
        world.on(Ping, door[Guard].hear)

    world, _ = rewound(setup)
    world.find("door")[Door].opened.emit("plain")
    world.emit(Ping())
    assert world.find("door")[Guard].heard == ["bound", "plain", "method", "method"]


def test_the_handlers_of_an_entity_come_back_with_it(rewound):
    def setup(world):
        door, heard = world.spawn(Door(), name="door"), []
        door[Door].opened.connect(heard.append)
        door.on(Ping, lambda _: heard.append("cancelled")).cancel()
        return heard, door.on(Ping, heard.append)

    world, (heard, subscription) = rewound(setup, after=lambda it, _: it.find("door").despawn())
    for _ in range(2):
        world.find("door")[Door].opened.emit("opened")
        world.find("door").emit(Ping())
        subscription.cancel()
    assert heard == ["opened", Ping(), "opened"]


def test_a_stored_subscription_still_ends_its_handler(rewound):
    def setup(world):
        heard = []
        world.resources.add(Box(world.on(Ping, heard.append)))
        return heard

    world, heard = rewound(setup)
    for _ in range(2):
        world.emit(Ping())
        world.resources[Box].value.cancel()
    assert heard == [Ping()]


def test_a_world_that_loads_its_own_save_keeps_what_play_held(path):
    world = World()
    world.step()
    walk, run = [1], [2]
    box, terrain = world.spawn(Box(walk))[Box], world.resources.add(Terrain(1))
    save(world, path)
    box.value, terrain.cost = run, 2
    load(world, path, TYPES)
    assert world.query(Box).single() is box and box.value is walk and (walk, run) == ([1], [2])
    assert world.resources[Terrain] is terrain and terrain.cost == 1


def test_a_constant_in_a_recorded_event_is_itself_in_the_replay(path):
    world, heard = World(), []
    world.on(object, heard.append)
    with record(world, path):
        world.emit(LAVA)
        world.emit_after(0, Box([BY_NAME["swamp"]]))
        world.step()
    heard.clear()
    replay(world, path, TYPES)
    assert heard[-2] is LAVA and heard[-1].value[0] is BY_NAME["swamp"]


def test_a_signal_that_play_connected_stays_through_a_load(path):
    world, heard = World(), []
    world.step()
    door = world.spawn(Door())
    door.add(Box(door[Door].opened.connect(heard.append)))
    save(world, path)
    load(world, path, TYPES)
    for _ in range(2):
        door[Door].opened.emit("opened")
        door[Box].value.cancel()
    assert heard == ["opened"]


def test_a_subscription_that_on_bind_renews_is_no_change(rewound):
    def setup(world):
        seen = []

        @where(changed=[Guard])
        def watch(guard: Guard):
            seen.append(guard)

        world.add_system(watch)
        world.spawn(Door(), Guard())
        return seen

    world, seen = rewound(setup)
    seen.clear()
    world.step()
    assert seen == []


def test_a_restore_undoes_what_play_did_to_the_objects_that_it_made():
    world = World()
    world.step()
    guards = [world.spawn(Door(), Guard())[Guard] for _ in range(6)]
    snap, entities = snapshot(world), [each.entity for each in guards]
    guards[0].linger()
    guards[1].remove()
    world.spawn(Door(), guards[1])
    guards[2].heard.append("later")
    del guards[3].heard
    restore(world, snap)
    assert [each.entity for each in guards] == entities
    assert all(entity[Guard] is each for entity, each in zip(entities, guards, strict=True))
    assert all(each.heard == [] for each in guards)
    entities[0].die()
    assert Guard not in entities[0]


def test_a_codec_reads_the_saved_values_of_a_part_that_is_refilled():
    class Total:
        def __init__(self, numbers):
            self.numbers, self.total = numbers, sum(numbers)

    codec(Total, lambda it: it.numbers, Total)
    world, numbers = World(), [1, 2]
    entity = world.spawn(Box(numbers), Total(numbers))
    snap = snapshot(world)
    numbers.append(3)
    restore(world, snap)
    assert entity[Total].total == 3 and entity[Total].numbers is entity[Box].value


def test_a_large_resource_that_the_save_lacks_is_reset_in_place(path):
    save(World(), path)
    world = World()
    fog = world.resources.add(Box([np.zeros(1 << 16), list(range(5000)), LAVA]))
    seen = fog.value[0]
    world.step()
    seen += 1
    fog.value[1].clear()
    load(world, path)
    assert world.resources[Box] is fog and fog.value[0] is seen and fog.value[2] is LAVA
    assert not seen.any() and len(fog.value[1]) == 5000


def test_an_interrupted_restore_refills_all_or_nothing():
    def attempt():
        world = World()
        boxes = [world.spawn(Box([0]))[Box] for _ in range(4)]
        boxes.append(world.resources.add(Box(np.zeros(1))))
        world.step()
        snap = snapshot(world)
        for box in boxes:
            box.value[0] = 1
        return world, boxes, snap

    def act(made):
        restore(made[0], made[2])

    only = f"{SOURCE}/persist/state.py"
    for (_, boxes, _), _, _ in at_each_line(attempt, act, KeyboardInterrupt, only):
        assert len({int(box.value[0]) for box in boxes}) == 1


def test_what_setup_held_is_freed_once_the_program_lets_go():
    world, terrain = World(), Terrain(1)
    entity, alive = world.spawn(terrain), weakref.ref(terrain)
    world.step()
    entity.despawn()
    del terrain
    gc.collect()
    assert alive() is None


def test_a_new_attribute_of_on_start_is_given_or_refused(path):
    class Sentry(Behaviour):
        def on_start(self):
            self.hp = self.gone = 3

    world = World()
    del world.spawn(Sentry(), Box(Sentry()), name="it")[Sentry].gone
    save(world, path)

    class Base(Behaviour):
        def on_start(self):
            self.seen = []

    class Sentry(Base):
        def on_start(self):
            super().on_start()
            self.hp = self.gone = 3
            self.alert = 0

    load(world, path, [parts, Sentry])
    assert vars(world.find("it")[Sentry]) == {"hp": 3, "seen": [], "alert": 0}
    assert vars(world.find("it")[Box].value) == {}

    class Sentry(Behaviour):
        def on_start(self):
            self.hp = 3
            self.most = self.hp * 2

    with pytest.raises(FormatError, match=r'Sentry\.most, which on_start derives from "hp"'):
        load(world, path, [parts, Sentry])


class Biome:
    def __init__(self, cost):
        self.cost = cost


BIOMES = {"first": Biome(1)}


def test_a_constant_that_joins_or_leaves_a_table_between_snapshots_is_told_apart():
    world, other = World(), World()
    holder = world.spawn(Biome(BIOMES["first"]))
    snapshot(world)
    holder[Biome].cost = BIOMES["second"] = Biome(2)
    restore(other, snapshot(world))
    assert other.query(Biome).single().cost is BIOMES["second"]
    BIOMES["second"] = Biome(3)
    restore(other, snapshot(world))
    assert (other.query(Biome).single().cost.cost, BIOMES.pop("second").cost) == (2, 3)


REGIONS = {"north": Biome({"hills": [Biome(0)]}), "south": ([],)}


@pytest.mark.parametrize(
    "put",
    [
        lambda new: REGIONS["north"].cost["hills"].append(new),
        lambda new: setattr(REGIONS["north"].cost["hills"][0], "cost", new),
        lambda new: REGIONS["south"][0].append(new),
    ],
)
def test_a_constant_that_is_put_deep_in_a_table_after_a_snapshot_is_known(put):
    world, other = World(), World()
    holder = world.spawn(Biome(Biome(1)))
    restore(other, snapshot(world))
    put(holder[Biome].cost)
    restore(other, snapshot(world))
    assert other.query(Biome).single().cost is holder[Biome].cost
