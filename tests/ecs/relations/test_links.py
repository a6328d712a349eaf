"""Links from Python: reading, clean-up, hooks, filters, scale and bad input."""

import copy
import gc
import tracemalloc
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from covey import (
    Behaviour,
    ChildOf,
    Commands,
    CoveyError,
    DeadEntityError,
    Dying,
    Entity,
    Links,
    Lookup,
    MissingComponentError,
    Near,
    World,
    checksum,
    columns,
    load,
    optional,
    packed,
    relation,
    restore,
    save,
    snapshot,
)
from tests.internals import internals
from tests.interrupting import at_each_line, check_whole


def define(decorate):
    @relation
    @decorate
    class Likes:
        strength: float = 1.0

    @relation(exclusive=True, cascade=True)
    @decorate
    class OwnedBy: ...

    @relation(symmetric=True)
    @decorate
    class Knows:
        years: int = 0

    @relation(acyclic=True)
    @decorate
    class Needs: ...

    return SimpleNamespace(Likes=Likes, OwnedBy=OwnedBy, Knows=Knows, Needs=Needs)


PACKED = define(packed)
both = pytest.mark.parametrize("r", [define(dataclass), PACKED], ids=["objects", "packed"])


@packed
class Item:
    weight: float = 1.0


@packed
class Spot:
    x: float = 0.0
    y: float = 0.0


@pytest.fixture
def world():
    return World()


@both
def test_a_links_value_is_live_and_linking_again_keeps_its_place(world, r):
    ann, bob, cy = world.spawn_many(3)
    ann.link(r.Likes(0.5), bob)
    ann.link(r.Likes(), cy)
    ann[r.Likes, bob].strength += 1
    assert ann.get(r.Likes, bob) == r.Likes(1.5) and bob.get(r.Likes, ann) is None
    ann.link(r.Likes(7), bob)
    assert ann.targets(r.Likes) == [bob, cy] and ann[r.Likes, bob].strength == 7
    assert ann.target(r.Likes) == bob and bob.target(r.Likes) is None
    assert r.Likes in ann and r.Likes not in bob
    bob.link(r.Knows(3), cy)
    cy[r.Knows, bob].years += 1
    assert bob[r.Knows, cy].years == 4 and cy.sources(r.Knows) == cy.targets(r.Knows) == [bob]


def test_a_packed_value_outlives_growth_but_not_its_link(world):
    Likes, (ann, bob, *others) = PACKED.Likes, world.spawn_many(200)
    ann.link(Likes(2), bob)
    value = ann[Likes, bob]
    world.link_many(ann, Likes(), others)
    value.strength += 1
    kept = copy.copy(ann[Likes, bob])
    bob.despawn()
    ann.link(Likes(9), ann)
    with pytest.raises(MissingComponentError, match="link that is gone"):
        value.strength += 1
    assert kept == Likes(3) and ann[Likes, ann] == Likes(9)


def test_a_link_is_never_taken_for_a_component(world):
    root = world.spawn()
    child = world.spawn(parent=root)
    assert child.components == [] and repr(child) == "<Entity 2: no components>"
    assert not world.query(object) and not world.query(Entity).having(object)
    assert list(world.query(Entity).having(ChildOf)) == [child] == root.sources(ChildOf)
    assert list(world.query(Entity).any_of(ChildOf, Item)) == [child]


def test_relation_may_stand_above_or_below_packed(world):
    @packed
    @relation(exclusive=True)
    class Aims: ...

    a, b, c = world.spawn_many(3)
    a.link(Aims(), b)
    a.link(Aims(), c)
    assert a.targets(Aims) == [c]


@both
def test_linked_is_a_whole_query_in_slot_order(world, r):
    hero, rival = world.spawn_many(2)
    items = [world.spawn(Item(n)) for n in range(4)]
    for item in items[::-1]:
        item.link(r.OwnedBy(), hero if item[Item].weight else rival)
    items[2].link(r.Likes(), rival)
    held = world.query(Item).linked(r.OwnedBy, hero)
    assert [item.weight for item in held] == [1, 2, 3] and len(held) == 3
    assert items[1] in held and items[0] not in held and held.first() == Item(1)
    assert held.having(r.Likes).single() == held.linked(r.Likes, rival).single() == Item(2)
    with held.arrays() as array:
        array["weight"] *= 10
    assert [item[Item].weight for item in items] == [0, 10, 20, 30]
    with pytest.raises(TypeError, match=r"linked\(OwnedBy, Entity 1\) takes no hooks.*on_link"):
        held.on_enter(print)
    assert held.despawn() == 3 and len(world) == 3
    hero.despawn()
    assert not held


@both
def test_an_exclusive_link_replaced_inside_a_loop_over_it(world, r):
    hero, chest = world.spawn_many(2)
    items = world.spawn_many(6, Item())
    world.link_many(items, r.OwnedBy(), hero)
    visited = []
    for item in world.query(Entity).linked(r.OwnedBy, hero):
        visited.append(item)
        item.link(r.OwnedBy(), chest)
        items[4].link(r.OwnedBy(), chest)
        world.spawn(Item()).link(r.OwnedBy(), hero)
    assert visited == [*items[:4], items[5]] and len(hero.sources(r.OwnedBy)) == 5
    assert chest.sources(r.OwnedBy) == [items[n] for n in (0, 4, 1, 2, 3, 5)]


@pytest.mark.parametrize("how", ["despawn", "hooked", "die"])
def test_cascade_round_a_ring_of_10_000(world, how):
    OwnedBy, ring, gone = PACKED.OwnedBy, world.spawn_many(10_000), []
    world.link_many(ring, OwnedBy(), np.roll(ring.ids, 1))
    bystander = world.spawn()
    bystander.link(PACKED.Likes(), ring[5])
    if how == "hooked":
        world.query(Entity).on_exit(gone.append)
    if how == "die":
        ring[0].die()
        assert len(world.query(Dying)) == 10_000
        world.step()
    else:
        ring[0].despawn()
    assert list(world.query(Entity)) == [bystander] and PACKED.Likes not in bystander
    assert gone == (list(ring)[::-1] if how == "hooked" else [])


def test_a_large_cascade_frees_its_ids_in_the_same_order_whether_or_not_hooks_hear():
    sums = set()
    for hooked in (False, True):
        world = World()
        tree, shuffle = world.spawn_many(300), np.random.default_rng(1).integers
        world.link_many(tree[1:], PACKED.OwnedBy(), tree.ids[shuffle(np.arange(1, 300))])
        world.link_many(tree[100:], ChildOf(), tree.ids[shuffle(100, size=200)])
        if hooked:
            world.on_unlink(ChildOf, lambda *_: None)
        tree[0].despawn()
        sums.add(checksum(world))
    assert len(sums) == 1 and not len(world)


@pytest.mark.parametrize("cascade", [False, True])
def test_a_target_that_dies_with_a_million_sources(world, cascade):
    cls = PACKED.OwnedBy if cascade else PACKED.Likes
    king = world.spawn()
    world.link_many(world.spawn_many(1_000_000), cls(), king)
    assert len(world.query(Entity).having(cls)) == 1_000_000
    king.despawn()
    assert len(world) == (0 if cascade else 1_000_000) and not world.query(Entity).having(cls)


def test_no_growth_after_100_000_frames_of_short_lived_targets(world):
    hunter, query, Likes = world.spawn(Item()), world.query(Item), PACKED.Likes

    def play(frames):
        for _ in range(frames):
            prey = world.spawn()
            hunter.link(Likes(), prey)
            assert len(query.linked(Likes, prey)) == 1
            prey.despawn()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    play(98_000)
    table = internals(world).store.links.table(Likes, "")
    assert table.lists.size == 2 and internals(world).store.size == 3
    tracemalloc.start()
    try:
        before, after = play(100), play(1900)
    finally:
        tracemalloc.stop()
    assert after - before < 2000


def test_dying_waits_for_a_source_that_lingers(world):
    class Fading(Behaviour): ...

    hero, sword = world.spawn(), world.spawn()
    sword.link(PACKED.OwnedBy(), hero)
    hero.die()
    sword.add(Fading())
    world.step()
    assert hero.alive and Dying in sword
    sword.remove(Fading)
    world.step()
    assert not len(world)


def test_hooks_hear_every_route_with_both_ends_readable(world):
    log = []
    for name, subscribe in (("+", world.on_link), ("-", world.on_unlink)):
        subscribe(ChildOf, lambda s, _, t, name=name: log.append((name, s.name, t.name, s.parent)))
    a, b = world.spawn(name="a"), world.spawn(name="b")
    child = world.spawn(name="c", parent=a)
    child.parent = b
    child.parent = b
    world.link_many([child], ChildOf(), a)
    a.despawn()
    heard = [("+", a), ("-", a), ("+", b), ("-", b), ("+", a), ("-", a)]
    assert log == [(sign, "c", "a" if t == a else "b", t) for sign, t in heard]


@both
def test_query_hooks_can_read_the_link_as_it_comes_and_goes(world, r):
    a, b = world.spawn_many(2)
    log, everyone = [], world.query(Entity)
    everyone.having(r.Likes).on_enter(lambda e: log.append(("in", e.target(r.Likes))))
    everyone.having(r.Likes).on_exit(lambda e: log.append(("out", e.target(r.Likes).alive)))
    a.link(r.Likes(), b)
    everyone.without(r.Likes).on_enter(lambda e: e == a and log.append(e.target(r.Likes)))
    b.despawn()
    assert log == [("in", b), ("out", True), None]


@both
def test_plain_links_and_commands_in_a_system(world, r):
    a, b, c = world.spawn_many(3)
    world.link_many(a, r.Likes(2), [b, c])

    def system(links: Links[r.Likes], commands: Commands):
        assert links.target(a.id) == b.id and links.target(b.id) == links.target(-1) == 0
        assert list(links.sources(c.id)) == [(a.id, r.Likes(2))] and not links.targets(0)
        for other, value in links.targets(a.id):
            assert other == b.id
            value.strength += 1
            a.unlink(r.Likes, c)
        made = commands.reserve()
        commands.add(made, Item(5))
        commands.link(made, r.OwnedBy(), a.id)

    world.add_system(system)
    world.step()
    assert a[r.Likes, b].strength == 3
    assert world.query(Item).linked(r.OwnedBy, a).single() == Item(5)


def test_what_a_failed_run_reserved_is_despawned(world):
    def system(commands: Commands):
        commands.reserve()
        raise ZeroDivisionError

    world.add_system(system)
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert not len(world)


def test_a_name_can_be_set_and_entities_sort_by_id(world):
    a, b = world.spawn(name="a"), world.spawn()
    a.name, b.name = "first", "a"
    b.name = "a"
    assert world.find("a") == b and world.find("first") == a
    for name, message in (("a", "taken by Entity 2"), (3, "is a str")):
        with pytest.raises(CoveyError, match=message):
            a.name = name
    b.name = None
    assert (a.name, b.name, world.find("a")) == ("first", None, None)
    assert sorted([b, a]) == [a, b] and b >= a and max(a, b) == b
    a.despawn()
    with pytest.raises(DeadEntityError):
        a.name = "again"


def takes(annotation):
    def system(it): ...

    system.__annotations__["it"] = annotation
    return system


L, N = PACKED.Likes, PACKED.Needs
MISTAKES = {
    "is dead": lambda it: it.a.link(L(), it.dead),
    "Entity 4 is dead": lambda it: it.dead.link(L(), it.a),
    "in another world, which no link": lambda it: it.a.link(L(), it.foreign),
    "is in another world": lambda it: it.a.get(L, it.foreign),
    "targets are in another world": lambda it: it.w.link_many(it.a, L(), World().spawn_many(1)),
    r"as the target, not 2\. For an id, use world.entity": lambda it: it.a.link(L(), 2),
    "as the target, not None": lambda it: it.a[L, it.a.target(L)],
    r"Write Likes\(...\)": lambda it: it.a.link(L, it.b),
    r"takes a class, not .*Write Likes": lambda it: it.a.targets(L()),
    "Item is not one. Put @relation": lambda it: it.a.link(Item(), it.b),
    "make a cycle, and Needs is acyclic": lambda it: it.c.link(N(), it.a),
    "cannot be linked to Entity 1": lambda it: it.a.link(N(), it.a),
    "acyclic: Entity . -> Entity . -> ": lambda it: it.w.link_many([1, 3], N(), [3, 1]),
    "2 sources but 3 targets": lambda it: it.w.link_many([1, 2], L(), [1, 2, 3]),
    "3 values, but 2 links": lambda it: it.w.link_many([1, 2], columns(L, strength=[1] * 3), 3),
    r"targets\[1\] is 4, and no living": lambda it: it.w.link_many([1, 2], L(), [2, 4]),
    r"sources\[0\] is 0.*ids\[places\]": lambda it: it.w.link_many(np.arange(2), L(), 1),
    "as whole ids": lambda it: it.w.link_many([1.0], L(), [2]),
    "masked values": lambda it: it.w.link_many(np.ma.masked_equal([1, 2], 2), L(), 3),
    "in one dimension": lambda it: it.w.link_many([[1], [2]], L(), [2]),
    "has no Likes link to Entity 2": lambda it: it.a[L, it.b],
    r"not a component. Write entity.link\(Likes": lambda it: it.a.add(L()),
    "Likes is a relation, not a component. Write": lambda it: it.w.spawn(Item(), L()),
    "is a relation, not a component. Write": lambda it: it.w.spawn_many(2, columns(L)),
    r"Select by it with .having\(Likes\)": lambda it: it.w.query(Item, L),
    r"or .linked\(Likes, target\)": lambda it: optional(L),
    r"Read it with entity\[Needs, target\]": lambda it: it.a[N],
    r"entity.targets\(Needs\)": lambda it: it.a.get(N),
    r"drop it with entity.unlink\(Needs\)": lambda it: it.a.discard(N),
    r"Take Links\[Likes\]": lambda it: it.w.add_system(takes(L)),
    r"read it with Links\[Likes\]": lambda it: it.w.add_system(takes(Lookup[L])),
    r"that is a relation. Take Links\[Likes\]": lambda it: it.w.add_system(takes(Near[Spot, L])),
    "Links takes a relation, and Item": lambda it: it.w.add_system(takes(Links[Item])),
    "Leave out symmetric or acyclic": lambda it: relation(symmetric=True, acyclic=True),
    "goes on a class, not on True": lambda it: relation(True),
    "is a behaviour": lambda it: relation(type("Odd", (Behaviour,), {})),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_bad_input_is_named_and_changes_nothing(world, message):
    a, b, c, dead = world.spawn_many(4, Item())
    world.link_many([a, b], N(), [b, c])
    dead.despawn()
    before = checksum(world)
    it = SimpleNamespace(w=world, a=a, b=b, c=c, dead=dead, foreign=World().spawn())
    with pytest.raises(CoveyError, match=message):
        MISTAKES[message](it)
    assert checksum(world) == before


def test_links_cannot_change_inside_arrays(world):
    a, b = world.spawn_many(2, Item())
    for change in (lambda: a.link(L(), b), lambda: a.unlink(L), lambda: world.link_many(a, L(), b)):
        with world.query(Item).arrays(), pytest.raises(RuntimeError, match="arrays"):
            change()


def linked_world(hooked):
    world = World()
    it = SimpleNamespace(world=world, all=world.spawn_many(70))
    it.a, it.b, it.c = it.all[:3]
    it.a.link(PACKED.OwnedBy(), it.b)
    it.b.link(PACKED.Knows(1), it.c)
    world.link_many(it.all[35:], L(), it.b)
    it.having = [world.query(Entity).having(cls) for cls in vars(PACKED).values()]
    list(map(list, it.having))
    for cls in vars(PACKED).values() if hooked else ():
        world.on_unlink(cls, lambda *_: None)
    return it


INTERRUPTED = {
    "replace": lambda it: it.a.link(PACKED.OwnedBy(), it.c),
    "unlink": lambda it: it.c.unlink(PACKED.Knows),
    "despawn": lambda it: it.b.despawn(),
    "child": lambda it: it.world.spawn(parent=it.a),
    "many": lambda it: it.world.link_many(it.all[:40], PACKED.OwnedBy(), it.c),
    "all": lambda it: it.world.query(Entity).without(PACKED.Knows).despawn(),
}


@pytest.mark.parametrize(
    ("act", "hooked"), [*((act, False) for act in INTERRUPTED), ("replace", True)]
)
def test_an_interrupt_at_any_line_leaves_links_whole(act, hooked):
    done = linked_world(hooked)
    allowed = {checksum(done.world)}
    INTERRUPTED[act](done)
    allowed.add(checksum(done.world))
    only = relation.__code__.co_filename.replace("components/relation.py", "relations")
    trials = at_each_line(lambda: linked_world(hooked), INTERRUPTED[act], KeyboardInterrupt, only)
    for it, line, raised in trials:
        assert raised and checksum(it.world) in allowed, line
        store = internals(it.world).store
        for cls, query in zip(vars(PACKED).values(), it.having, strict=True):
            sources = store.ids_in(store.links.table(cls, "").slots_with(0)).tolist()
            assert [entity.id for entity in query] == sources, line
    check_whole(it.world)


def test_a_restore_does_not_end_a_loop_over_linked_rows_in_silence():
    world = World()
    ship, before = world.spawn(), snapshot(world)
    world.link_many(world.spawn_many(2), ChildOf(), ship)
    loop = iter(world.query(Entity).linked(ChildOf, ship))
    next(loop)
    restore(world, before)
    with pytest.raises(CoveyError, match="restored or loaded"):
        next(loop)


@both
@pytest.mark.parametrize("count", [20, 60, 200])
def test_queries_stay_true_when_many_that_link_to_each_other_go_at_once(world, r, count):
    survivor, doomed = world.spawn(Spot()), world.spawn_many(count, Item(), Spot())
    for at, each in enumerate(doomed):
        each.link(r.Likes(), doomed[at ^ 1])
    survivor.link(r.Likes(), survivor)
    liking = world.query(Entity, Spot).having(r.Likes)
    lonely = world.query(Entity, Spot).without(r.Likes)

    def rows(query):
        with query.arrays() as (ids, _):
            return [entity.id for entity, _ in query], ids.tolist(), len(query)

    assert rows(liking)[2] == count + 1 and rows(lonely) == ([], [], 0)
    world.query(Item).despawn()
    assert rows(liking) == ([survivor.id], [survivor.id], 1) and rows(lonely) == ([], [], 0)


def test_many_lists_of_uneven_length_keep_their_order_through_a_save(tmp_path):
    world, loaded, draw = World(), World(), np.random.default_rng(0).integers
    ids = world.spawn_many(400).ids
    world.link_many(ids[draw(400, size=3000)], PACKED.Likes(), ids[draw(400, size=3000)])
    save(world, tmp_path / "net")
    load(loaded, tmp_path / "net", types=[PACKED.Likes])
    for id in ids.tolist():
        for ends in (Entity.targets, Entity.sources):
            ours, theirs = (ends(each.entity(id), PACKED.Likes) for each in (world, loaded))
            assert [each.id for each in ours] == [each.id for each in theirs]
