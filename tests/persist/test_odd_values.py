"""The odd relatives of ordinary values come back as they were, or fail the save."""

import collections
import copy
import datetime
import enum
import functools
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

from covey import FormatError, Signal, Transient, World, checksum, load, restore, save, snapshot
from tests.persist.parts import Box, Position


@pytest.fixture
def back(again):
    def bring(value):
        world = World()
        world.spawn(Box(value), name="it")
        return again(world, type(value)).find("it")[Box].value

    return bring


def checksum_of(value):
    world = World()
    world.spawn(Box(value))
    return checksum(world)


def test_a_descriptor_does_not_convert_its_value_a_second_time(back):
    class Armour:
        def __init__(self):
            self.rating = 1

        @property
        def rating(self):
            return vars(self)["rating"]

        @rating.setter
        def rating(self, value):
            vars(self)["rating"] = 2 * value

    assert back(Armour()).rating == 2


def test_the_methods_of_a_list_or_dict_subclass_do_not_see_its_items_again(back):
    class Sack(list):
        def append(self, item):
            self.room -= 1
            super().append(item)

    class Ledger(dict):
        def __setitem__(self, key, value):
            super().__setitem__(key, value + 1)

    sack = Sack(["rope"])
    sack.room = 3
    assert (back(sack), back(sack).room) == (["rope"], 3)
    assert back(Ledger(gold=1)) == {"gold": 1}


def test_a_named_tuple_keeps_its_other_attributes(back):
    class Cell(collections.namedtuple("Cell", "x y")):
        pass

    cell = Cell(1, 2)
    cell.cost = 5
    assert (back(cell), back(cell).cost) == ((1, 2), 5)


def test_a_class_with_pickle_methods_is_still_a_plain_class(back):
    class Purse:
        def __init__(self):
            self.gold = 3

        def __getstate__(self):
            return vars(self)

    assert back(Purse()).gold == 3


def test_the_cached_hash_of_an_attrs_class_is_not_state(back):
    @attrs.frozen(cache_hash=True)
    class Key:
        name: str

    hashed = Key("a")
    assert back(hashed) in {hashed}
    assert checksum_of(hashed) == checksum_of(Key("a"))


def test_saving_fills_no_cached_property(back):
    @attrs.define
    class Plot:
        side: int

        @functools.cached_property
        def area(self):
            return self.side**2

    original = Plot(2)
    for plot in (back(original), original):
        plot.side = 3
        assert plot.area == 9


def test_a_cached_property_may_be_transient():
    class Label:
        width: Transient[int]

        @functools.cached_property
        def width(self):
            return 7

    drawn = Label()
    assert drawn.width == 7 and checksum_of(drawn) == checksum_of(Label())


def test_a_numpy_generator_spawns_the_same_children(back):
    generator = np.random.default_rng([3, 2**70]).spawn(2)[1]
    generator.spawn(1)
    twin = copy.deepcopy(generator)
    assert back(generator).spawn(1)[0].random() == twin.spawn(1)[0].random()


def test_a_jumped_generator_has_one_checksum():
    first, second = (np.random.Generator(np.random.PCG64(1).jumped()) for _ in range(2))
    assert checksum_of(first) == checksum_of(second)


def test_small_details_are_kept(back):
    zone = datetime.timezone(datetime.timedelta(hours=1), "CET")
    values = [datetime.datetime(2000, 1, 1, fold=1), datetime.time(tzinfo=zone), Path]
    assert repr(back(values)) == repr(values)
    assert back([np.str_("é\0"), np.bytes_(b"a\0")]) == ["é\0", b"a\0"]


def test_flags_keep_their_unnamed_bits(back):
    wide = enum.IntFlag("Wide", {"LOW": 1, "HIGH": 1 << 70})
    assert back(wide.LOW | wide.HIGH | 4) == 5 + (1 << 70)


class Attributes(dict):
    def __init__(self):
        self.__dict__ = self


class Alarm(Signal):
    pass


def with_attribute(value, name="note"):
    vars(value)[name] = 1
    return value


@pytest.mark.parametrize(
    "value",
    [
        Attributes(),
        Alarm(),
        with_attribute(collections.OrderedDict()),
        with_attribute(collections.Counter()),
        with_attribute(Box(), 3),
        np.zeros(1, [(("title", "a"), "i1")]),
        np.rec.array([(1, 2.0)])[0],
        np.random.Generator(type("Mine", (np.random.PCG64,), {})(1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_not_come_back_whole_fails_the_save(path, value):
    world = World()
    world.spawn(Box(value))
    with pytest.raises(FormatError, match=r"Box\.value of Entity 1 cannot be saved"):
        save(world, path)


def test_a_copy_of_a_dict_that_is_its_own_attributes_is_so_too():
    (entity,) = World().spawn_many(1, Box(Attributes()))
    entity[Box].value["gold"] = 2
    assert entity[Box].value.gold == 2


def test_a_grid_of_objects_holds_the_new_worlds_entities_and_components(again):
    world, grid = World(), np.full((2, 2), None)
    entity = world.spawn(Position(1), Box(grid), name="it")
    grid[0, 1], grid[1, 0], grid[1, 1] = entity, entity[Position], [entity[Box]]
    entity = again(world).find("it")
    grid = entity[Box].value
    grid[1, 0].x = 5
    assert (grid[0, 1], entity[Position].x) == (entity, 5) and grid[1, 1][0] is entity[Box]


def test_a_read_only_array_stays_so(back):
    assert not back(np.broadcast_to(1, (2, 2))).flags.writeable


def test_saving_and_loading_never_reach_the_numpy_code_that_swallows_ctrl_c(path):
    world, called = World(), set()
    world.spawn(Box(np.zeros(2, [("pair", "f8", (2,))])), Position())
    sys.setprofile(lambda frame, event, _: called.add(frame.f_code.co_name))
    try:
        restore(world, snapshot(world))
        save(world, path)
        load(world, path, types=[Box, Position])
        checksum(world)
    finally:
        sys.setprofile(None)
    assert "put_in" in called and "npy_ctypes_check" not in called
