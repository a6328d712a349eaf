import gc
import itertools
import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass

import pytest

from covey import CoveyError, DeadEntityError, Entity, MissingComponentError, World, packed
from tests.internals import GENERATION, LAST_GENERATION, internals
from tests.kinds import OBJECTS, PACKED, both


class Renderable(ABC):
    @abstractmethod
    def draw(self): ...


class Sprite(Renderable):
    def draw(self): ...


class Text(Renderable):
    def draw(self): ...


class Glyph(Sprite): ...


@both
def test_components_are_added_read_replaced_and_removed(world, k):
    entity = world.spawn(k.Position(1, 2))
    for _ in range(2):  # The second round takes the cached edges.
        entity.add(k.Health(5))
        entity.add(k.Health(7))
        assert (entity[k.Position], entity[k.Health]) == (k.Position(1, 2), k.Health(7))
        assert entity.remove(k.Health) == k.Health(7)
        assert entity.get(k.Health) is entity.discard(k.Health) is None
        assert k.Health not in entity
        assert entity.components == [k.Position(1, 2)]


@both
def test_components_are_swapped_or_passed_along_with_no_loss(world, k):
    snake = [world.spawn(k.Position(x), k.Health(x)) for x in range(4)]
    rows = world.query(k.Position, k.Health)
    for _ in range(2):
        ahead = world.spawn(k.Position(snake[0][k.Position].x - 1))[k.Position]
        for segment, (here, _) in zip(snake, rows, strict=True):
            segment.add(ahead)
            ahead = here
    assert [position.x for position, _ in rows] == [-2, -1, 0, 1]

    a, b = snake[:2]
    p, q = a.components, b.components
    a.add(*q)
    b.add(*p)
    assert list(rows)[:2] == [(k.Position(-1), k.Health(1)), (k.Position(-2), k.Health(0))]
    a.add(own := a[k.Health])
    own.points = 9
    assert a[k.Health].points == 9


@both
def test_missing_component_error_names_the_entity_and_the_way_out(world, k):
    boss = world.spawn(k.Position(), name="boss")
    with pytest.raises(KeyError) as caught:
        boss[k.Velocity]
    assert isinstance(caught.value, MissingComponentError)
    assert str(caught.value) == (
        'Entity 1 "boss" has no Velocity (it has Position).\n'
        "Use entity.get(Velocity) if it may be absent."
    )


@both
def test_switched_off_component_keeps_its_data_and_its_switch_through_a_replace(world, k):
    entity = world.spawn(k.Health(3))
    entity.disable(k.Health)
    entity.disable(k.Health)
    assert entity[k.Health].points == 3 and k.Health in entity
    entity.add(k.Health(4))
    assert not entity.is_enabled(k.Health) and not list(world.query(k.Health))
    entity.enable(k.Health)
    assert list(world.query(k.Health)) == [k.Health(4)]


@both
def test_switch_goes_with_a_removed_component(world, k):
    entity = world.spawn(k.Health())
    entity.disable(k.Health)
    entity.remove(k.Health)
    entity.add(k.Health())
    assert entity.is_enabled(k.Health)


def test_base_class_gives_the_exact_class_else_the_first_added(world):
    text, glyph, sprite = Text(), Glyph(), Sprite()
    entity = world.spawn(text, glyph, sprite)
    assert entity[Renderable] is text and entity[Sprite] is sprite
    assert entity.all(Renderable) == [text, glyph, sprite]
    entity.disable(Text)
    assert list(world.query(Renderable)) == [glyph]
    assert entity.remove(Renderable) is text


def test_registered_subclass_matches(world):
    class Foreign: ...

    Renderable.register(Foreign)
    assert isinstance(world.spawn(Foreign())[Renderable], Foreign)


def test_components_are_never_compared_or_tested_for_truth(world):
    class Touchy:
        __hash__ = None

        def __eq__(self, other):
            raise AssertionError

        def __bool__(self):
            raise AssertionError

    touchy = Touchy()
    entity = world.spawn(touchy)
    query = world.query(Touchy)
    query.on_enter(lambda _: None)
    assert query.single() is next(iter(query)) is entity[Touchy] is entity.get(Touchy) is touchy
    entity.add(Touchy())
    assert entity.discard(Touchy) is not touchy


@both
def test_double_despawn_is_harmless(world, k):
    entity, other = world.spawn(k.Health()), world.spawn(k.Health())
    assert (entity.despawn(), entity.despawn()) == (True, False)
    assert world.spawn().id != world.spawn().id
    assert other.alive and len(world) == 3


@both
def test_old_id_stays_dead_after_its_slot_is_reused(world, k):
    old = world.spawn(k.Health(1), name="old")
    old.despawn()
    new = world.spawn(k.Health(2))
    assert new != old and world.entity(old.id) is None and world.find("old") is None
    assert old.get(k.Health) is old.discard(k.Health) is None and k.Health not in old
    assert not old.despawn() and old not in world.query(k.Health)
    assert new[k.Health].points == 2 and world.entity(new.id) == new


def test_slot_is_retired_before_its_ids_could_repeat(world):
    world.spawn().despawn()
    internals(world).store.free[0] += LAST_GENERATION - GENERATION
    last = world.spawn()
    last.despawn()
    assert last.id < 2**63 and world.spawn().id == 2 and len(world) == 1


@pytest.mark.parametrize("id", [0, -1, 5, 2**32, -(2**32), 2**70])
def test_unknown_id_finds_nobody(world, id):
    world.spawn()
    assert world.entity(id) is None


@both
@pytest.mark.parametrize(
    "use",
    [
        lambda e, k: e[k.Health],
        lambda e, k: e.all(k.Health),
        lambda e, k: e.add(k.Health()),
        lambda e, k: e.remove(k.Health),
        lambda e, k: e.disable(k.Health),
        lambda e, k: e.is_enabled(k.Health),
        lambda e, k: e.components,
        lambda e, k: e.name,
        lambda e, k: e.parent,
        lambda e, k: e.children,
        lambda e, k: setattr(e, "parent", None),
        lambda e, k: e.emit(k.Health()),
        lambda e, k: e.on(k.Health, print),
        lambda e, k: e.prop("speed", 1),
        lambda e, k: e.world.spawn(parent=e),
    ],
)
def test_dead_entity_refuses(world, k, use):
    entity = world.spawn(k.Health())
    entity.despawn()
    with pytest.raises(DeadEntityError, match="Entity 1 is dead"):
        use(entity, k)
    assert repr(entity) == "<Entity 1, dead>" and len(world) == 0


@both
@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda k: k.Velocity, r"Velocity is a class.*Write Velocity\(\.\.\.\)"),
        (lambda k: None, "None cannot be a component"),
        (lambda k: 3, "The int 3 cannot be a component"),
        (lambda k: "enemy", "Wrap it in a class"),
        (lambda k: [k.Velocity()], "unpack it"),
        (lambda k: k.Position(), "Position is given twice"),
        (lambda k: World().spawn(), "cannot be a component"),
    ],
)
def test_refused_call_changes_nothing(world, k, slip, message):
    entity = world.spawn(k.Position(1, 1))
    for call in (world.spawn, entity.add, lambda *both: world.spawn_many(3, *both)):
        with pytest.raises(CoveyError, match=message):
            call(k.Position(9, 9), slip(k))
    assert len(world) == 1 and entity.components == [k.Position(1, 1)]
    assert world.spawn().id == 2


@both
def test_instance_in_place_of_a_class_is_refused(world, k):
    entity = world.spawn(k.Health())
    calls = [entity.get, entity.remove, entity.__getitem__, entity.disable, world.query]
    for call in calls:
        with pytest.raises(TypeError, match=r"takes a class.*Write Health"):
            call(k.Health())


def test_assigning_a_component_points_to_add(world):
    with pytest.raises(TypeError, match=r"write entity\.add"):
        world.spawn()[Sprite] = Sprite()


def test_names_are_unique_among_the_living(world):
    boss = world.spawn(name="boss")
    with pytest.raises(ValueError, match='taken by Entity 1 "boss"'):
        world.spawn(name="boss")
    assert (world.find("boss"), boss.name, len(world)) == (boss, "boss", 1)
    boss.despawn()
    assert world.spawn(name="boss") == world.find("boss")


def test_entities_of_different_worlds_differ(world):
    ours, theirs = world.spawn(), World().spawn()
    assert ours.id == theirs.id and ours != theirs
    assert len({ours, world.entity(ours.id)}) == 1
    with pytest.raises(ValueError, match="another world"):
        ours.parent = theirs


def test_children_are_despawned_first_and_in_order(world):
    root = world.spawn(name="root")
    first = world.spawn(name="first", parent=root)
    world.spawn(name="second", parent=root)
    world.spawn(name="leaf", parent=first)
    gone = []
    world.query(Entity).on_exit(lambda entity: gone.append(entity.name))
    root.despawn()
    assert gone == ["leaf", "first", "second", "root"]


@pytest.mark.parametrize("gently", [False, True])
def test_hierarchy_10_000_deep(world, gently):
    links = list(world.spawn_many(10_000))
    for upper, lower in itertools.pairwise(links):
        lower.parent = upper
    with pytest.raises(ValueError, match="cycle"):
        links[0].parent = links[-1]
    heard = []
    links[0].on(str, heard.append)
    links[-1].emit("tug", bubble=True)
    links[0].die() if gently else links[0].despawn()
    world.step()
    assert heard == ["tug"] and len(world) == 0


@pytest.mark.parametrize("decorate", [dataclass, packed])
def test_1_000_component_classes(world, decorate):
    kinds = [decorate(type(f"K{n}", (), {"__annotations__": {"n": int}})) for n in range(1000)]
    everything = world.spawn(*(kind(-1) for kind in kinds))
    for n, kind in enumerate(kinds):
        world.spawn(kind(n))
    for n in (0, 63, 64, 999):
        assert [each.n for each in world.query(kinds[n])] == [-1, n]
    assert len(everything.components) == 1000
    everything.despawn()
    assert world.query(kinds[999]).single().n == 999


def test_shapes_that_nobody_has_do_not_pile_up(world):
    tags = [type(f"Tag{n}", (), {}) for n in range(14)]
    entity = world.spawn()
    for step in range(1, 1 << 13):  # A Gray code: each step makes a new combination.
        tag = tags[(step & -step).bit_length()]
        entity.remove(tag) if tag in entity else entity.add(tag())
    assert len(internals(world).store.shapes.table) < 2200
    assert [type(each) for each in entity.components] == [tags[13]]


def test_dropped_world_is_collected():
    world = World()

    def system(pos: PACKED.Position, health: OBJECTS.Health): ...

    world.add_system(system)
    world.spawn(PACKED.Position(), OBJECTS.Health())
    world.query(PACKED.Position).on_enter(lambda pos: None)
    world.step()
    World().spawn(world.query(PACKED.Position).single())
    ref = weakref.ref(world)
    del world
    gc.collect()
    gc.collect()
    assert ref() is None


@pytest.mark.parametrize("reused", [0, 3])
def test_a_bulk_spawn_knows_the_index_of_each_entity(world, reused):
    for entity in world.spawn_many(reused):
        entity.despawn()
    spawned = world.spawn_many(6)
    assert [spawned.index(entity) for entity in spawned] == list(range(6))
    assert spawned[::-2].index(spawned[3]) == 1
    for arguments in [(world.spawn(),), (spawned[1], 2), (spawned[5], 0, -1), (None,)]:
        with pytest.raises(ValueError, match="not among"):
            spawned.index(*arguments)
