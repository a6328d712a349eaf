import copy
import dataclasses
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pytest

from covey import (
    CoveyError,
    DeadEntityError,
    Entity,
    EntityId,
    MissingComponentError,
    Signal,
    Transient,
    columns,
    packed,
)
from tests.kinds import OBJECTS, PACKED, both

Position, Velocity, Health = PACKED.Position, PACKED.Velocity, PACKED.Health


class Mood(IntEnum):
    CALM = 0
    ANGRY = 5


class Colour(IntEnum):
    RED = 0


@packed
class Mixed:
    real: float = 0.5
    whole: int = 1
    flag: bool = False
    target: EntityId = 0
    mood: Mood = Mood.CALM
    byte: np.uint8 = 2
    single: np.float32 = 0.25
    half: np.float16 = 0.5

    @property
    def doubled(self):
        return 2 * self.real

    def grow(self):
        self.whole += 1


def test_every_field_type_comes_back_as_plain_python(world):
    value = Mixed(1, -(2**63), True, 7, 5, 255, 0.1, 0.1)
    handle = world.spawn(value)[Mixed]
    assert handle == value and isinstance(handle, Mixed) and repr(handle) == repr(value)
    kinds = [float, int, bool, int, Mood, int, float, float]
    assert [type(each) for each in dataclasses.astuple(handle)] == kinds
    handle.grow()
    assert (handle.doubled, handle.whole, value.whole) == (2.0, 1 - 2**63, -(2**63))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("real", "1"),
        ("real", None),
        ("real", 10**400),
        ("whole", 1.5),
        ("whole", 2.0),
        ("whole", 2**63),
        ("flag", 2),
        ("flag", "yes"),
        ("target", None),
        ("mood", 1),
        ("mood", Colour.RED),
        ("byte", 256),
        ("byte", -1),
        ("single", 1e39),
        ("half", 1e6),
    ],
)
def test_write_that_does_not_fit_raises(world, name, value):
    handle = world.spawn(Mixed())[Mixed]
    writes = [lambda: setattr(handle, name, value), lambda: Mixed(**{name: value})]
    if not isinstance(value, Colour) and (name, value) != ("whole", 2.0):  # As a CSV gives it.
        writes.append(lambda: columns(Mixed, **{name: [value]}))
    for write in writes:
        with pytest.raises(CoveyError, match=f"does not fit Mixed.{name}, which holds"):
            write()
    assert handle == Mixed()


def test_calling_a_handles_type_makes_a_value(world):
    made = type(world.spawn(Position())[Position])(1, y=2)
    assert type(made) is Position and made == Position(1, 2)


def test_misspelt_field_raises(world):
    with pytest.raises(AttributeError, match="z"):
        world.spawn(Position())[Position].z = 1


def test_handle_stays_right_while_storage_grows(world):
    entity = world.spawn(Position(1, 2))
    handle = entity[Position]
    world.spawn_many(100_000, Position(9, 9))
    for other in world.spawn_many(5_000, Position()):
        other[Position].x = 3
    handle.x += 1
    assert entity[Position] == handle == Position(2, 2)
    entity.remove(Position)
    with pytest.raises(MissingComponentError):
        handle.x = 0


def test_handle_raises_once_its_component_is_gone(world):
    entity = world.spawn(Position(1, 2), Mixed())
    position, mixed = entity[Position], entity[Mixed]
    kept = copy.copy(position)
    assert entity.remove(Position) == kept == Position(1, 2)
    with pytest.raises(MissingComponentError, match="no longer on Entity 1"):
        _ = position.x
    entity.despawn()
    newcomer = world.spawn(Mixed())
    for each in dataclasses.fields(Mixed):
        with pytest.raises(DeadEntityError):
            getattr(mixed, each.name)
        with pytest.raises(DeadEntityError):
            setattr(mixed, each.name, 0)
    assert newcomer[Mixed] == Mixed()


def test_bulk_despawn_ends_handles(world):
    handle = world.spawn_many(100, Position())[50][Position]
    world.query(Position).despawn()
    with pytest.raises(DeadEntityError):
        handle.x = 1


def test_adding_copies_a_value_or_a_handle_in(world):
    value = Position(1, 2)
    first = world.spawn(value)
    second = world.spawn(first[Position])
    value.x = first[Position].y = 9
    assert (first[Position], second[Position]) == (Position(1, 9), Position(1, 2))


@pytest.mark.parametrize("hint", [str, list[int], int | None, Entity, np.ndarray])
def test_field_that_cannot_be_packed_is_refused(hint):
    with pytest.raises(TypeError, match=r"Bad\.field is a .* cannot be packed"):
        packed(type("Bad", (), {"__annotations__": {"field": hint}}))


def test_slips_in_a_packed_class_are_refused():
    with pytest.raises(TypeError, match="cannot inherit"):
        type("Deep", (Position,), {})
    with pytest.raises(TypeError, match="cannot inherit"):
        packed(type("Deep", (OBJECTS.Position,), {}))
    with pytest.raises(TypeError, match=r"Write x: float = 0\.0"):
        packed(type("Bare", (), {"x": 0.0}))
    with pytest.raises(TypeError, match=r"does not fit Bad\.n"):
        packed(type("Bad", (), {"__annotations__": {"n": int}, "n": 0.5}))


def test_columns_fill_fields_and_the_rest_take_defaults(world):
    world.spawn_many(50, Position())
    world.query(Position).despawn()
    spawned = world.spawn_many(70, columns(Mixed, real=np.arange(70), byte=9), Position(1, 2))
    assert [entity[Mixed] for entity in spawned] == [Mixed(real=n, byte=9) for n in range(70)]
    assert list(world.query(Entity)) == list(spawned)
    assert spawned[-1] == spawned[60:][9] and spawned[3] in spawned and len(spawned[::2]) == 35


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.spawn_many(3, columns(Position, x=[1, 2])), "has 2 values, but 3"),
        (lambda w: w.spawn_many(3, columns(Position, x=np.ones((3, 2)))), r"shape \(3, 2\)"),
        (lambda w: w.spawn_many(3, columns(Health, pints=[1, 2, 3])), 'mean "points"'),
        (lambda w: w.spawn_many(3, columns(OBJECTS.Position, x=[1, 2, 3])), "@packed"),
        (lambda w: w.spawn(columns(Position, x=[1])), "spawn_many"),
        (lambda w: w.spawn_many(-1, Position()), "count from 0"),
        (lambda w: w.spawn_many(10**12, Position()), "count from 0"),
        (lambda w: w.spawn_many(1e3, Position()), "whole count"),
        (lambda w: w.spawn_many(Position(), Velocity()), "whole count"),
    ],
)
def test_bad_bulk_spawn_changes_nothing(world, call, message):
    with pytest.raises(CoveyError, match=message):
        call(world)
    assert len(world) == 0 and world.spawn().id == 1


def test_count_beyond_the_machines_memory_is_refused(world, monkeypatch):
    monkeypatch.setattr("covey.ecs.entities.spawning._machine_bytes", lambda: 8e9)
    with pytest.raises(ValueError, match="more memory"):
        world.spawn_many(2_000_000_000, Position())


@both
def test_each_bulk_entity_has_its_own_copy(world, k):
    first, second = world.spawn_many(2, k.Health(3))
    first[k.Health].points = 0
    assert second[k.Health].points == 3


def test_copies_are_deep_but_for_entities_signals_and_transient_fields(world):
    @dataclass
    class Inner:
        image: Transient[list]
        items: list

    @dataclass
    class Outer:
        inner: Inner
        leader: Entity
        fired: Signal = field(default_factory=Signal)

    heard = []
    template = Outer(Inner([], [[]]), world.spawn())
    template.fired.connect(heard.append)
    made = world.spawn_many(1, template)[0][Outer]
    made.fired.emit(1)
    assert made.inner.image is template.inner.image and made.leader == template.leader
    assert made.inner.items[0] is not template.inner.items[0] and not heard


def test_init_keeps_all_that_a_dataclass_offers(world):
    @packed
    class Odd:
        type: int
        self: float = field(default_factory=lambda: 2)
        late: bool = field(default=1, kw_only=True)

        def __post_init__(self):
            self.type += 1

    assert repr(Odd(1)).endswith("Odd(type=2, self=2.0, late=True)")
    with pytest.raises(TypeError, match=r"Odd\.__init__\(\) missing 1 required .* 'type'"):
        Odd()
    handle = world.spawn(Odd(1))[Odd]
    handle.__init__(5, 3, late=False)
    assert handle == Odd(5, self=3, late=False)
