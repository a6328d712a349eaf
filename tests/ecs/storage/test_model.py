"""The world against a plain dict model, under any history of changes, in loops and hooks too."""

from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from covey import Entity, World, optional, packed
from tests import placing
from tests.internals import Ids, handles, rows, shapes


@dataclass
class Plain:
    n: int = 0


@dataclass
class Base:
    n: int = 0


class Left(Base): ...


class Right(Base): ...


@packed
class Dense:
    n: int = 0


@packed
class Other:
    n: int = 0


CLASSES = [Plain, Base, Left, Right, Dense, Other]


@dataclass(frozen=True)
class Ask:
    terms: tuple
    maybe: tuple = ()
    without: tuple = ()
    any_of: tuple = ()

    def query(self, world):
        query = world.query(Entity, *self.terms, *map(optional, self.maybe)).without(*self.without)
        return query.any_of(*self.any_of) if self.any_of else query


ASKS = [
    Ask(()),
    Ask((Plain,)),
    Ask((Dense,)),
    Ask((Base,)),
    Ask((Dense, Other)),
    Ask((Plain, Dense), without=(Left,)),
    Ask((Other,), maybe=(Base,)),
    Ask((Base,), maybe=(Dense,), without=(Other,)),
    Ask((), any_of=(Plain, Other)),
]

classes = st.sampled_from(CLASSES)
bundles = st.lists(classes, unique=True, max_size=4)
picks = st.integers(0, 40)
asks = st.sampled_from(ASKS)
actions = st.one_of(
    st.tuples(st.just("spawn"), bundles),
    st.tuples(st.just("spawn_many"), bundles, st.sampled_from([0, 2, 20])),
    st.tuples(st.just("add"), picks, bundles),
    st.tuples(st.just("remove"), picks, classes),
    st.tuples(st.just("switch"), picks, classes, st.booleans()),
    st.tuples(st.just("reparent"), picks, picks),
    st.tuples(st.just("despawn"), picks),
    st.tuples(st.just("despawn_all"), asks),
    st.tuples(st.just("mend"), st.sampled_from([1, 2, None])),
)


class Changes(RuleBasedStateMachine):
    """Each action, made on the world alone."""

    def __init__(self):
        super().__init__()
        self.world = World()
        self.entities = []
        self.serial = 0

    def values(self, bundle):
        self.serial += 1
        return [cls(self.serial) for cls in bundle]

    def pick(self, number):
        living = [entity for entity in self.entities if entity.alive]
        return living[number % len(living)] if living else None

    def do(self, action, aim=None):
        name, *args = action
        if name.startswith("spawn") or name in ("despawn_all", "mend"):
            getattr(self, name)(*args)
            return
        entity = aim if aim is not None and args[0] % 2 else self.pick(args[0])
        if entity is not None and entity.alive:
            getattr(self, name)(entity, *args[1:])

    def spawn(self, bundle):
        self.entities.append(self.world.spawn(*self.values(bundle)))

    def spawn_many(self, bundle, count):
        self.entities += self.world.spawn_many(count, *self.values(bundle))

    def add(self, entity, bundle):
        entity.add(*self.values(bundle))

    def remove(self, entity, cls):
        entity.discard(cls)

    def switch(self, entity, cls, on):
        if cls in entity:
            (entity.enable if on else entity.disable)(cls)

    def reparent(self, entity, number):
        above = parent = self.pick(number) if number else None
        while above is not None and above != entity:
            above = above.parent
        if above is None:
            entity.parent = parent
        else:
            with pytest.raises(ValueError, match="cycle"):
                entity.parent = parent

    def despawn(self, entity):
        assert entity.despawn()

    def despawn_all(self, ask):
        ask.query(self.world).despawn()

    def mend(self, shares):
        placing.mend(self.world, shares)


class Modelled(Changes):
    """Each action, made on the model too. Loops are told when a row stops matching."""

    def __init__(self):
        super().__init__()
        self.parts = {}
        self.off = set()
        self.parents = {}
        self.asked = set()
        self.loops = []
        self.ids = set()

    def chosen(self, entity, base, switches=True):
        found = [cls for cls in self.parts[entity] if issubclass(cls, base)]
        found = [cls for cls in found if not switches or (entity, cls) not in self.off]
        return base if base in found else next(iter(found), None)

    def row(self, ask, entity):
        if entity not in self.parts or not all(self.chosen(entity, cls) for cls in ask.terms):
            return None
        if any(self.chosen(entity, cls) for cls in ask.without):
            return None
        if ask.any_of and not any(self.chosen(entity, cls) for cls in ask.any_of):
            return None
        chosen = [self.chosen(entity, cls) for cls in ask.terms + ask.maybe]
        return (entity, *(cls and cls(self.parts[entity][cls]) for cls in chosen))

    def rows(self, ask):
        return {entity: row for entity in self.parts if (row := self.row(ask, entity))}

    def do(self, action, aim=None):
        known = len(self.entities)
        super().do(action, aim)
        for entity in self.entities[known:]:
            assert entity.id > 0 and entity.id not in self.ids
            self.ids.add(entity.id)
            self.parts[entity] = dict.fromkeys(action[1], self.serial)
        for ask, due in self.loops:
            due.intersection_update(self.rows(ask))

    def add(self, entity, bundle):
        super().add(entity, bundle)
        self.parts[entity].update(dict.fromkeys(bundle, self.serial))

    def remove(self, entity, cls):
        exact = self.chosen(entity, cls, switches=False)
        assert entity.discard(cls) == (exact and exact(self.parts[entity].pop(exact)))
        self.off.discard((entity, exact))

    def switch(self, entity, cls, on):
        super().switch(entity, cls, on)
        if exact := self.chosen(entity, cls, switches=False):
            (self.off.discard if on else self.off.add)((entity, exact))

    def reparent(self, entity, number):
        super().reparent(entity, number)
        if self.parents.get(entity) != entity.parent:
            assert entity.parent == (self.pick(number) if number else None)
            self.parents.pop(entity, None)
            self.parents[entity] = entity.parent

    def despawn(self, entity):
        super().despawn(entity)
        self.forget(entity)

    def despawn_all(self, ask):
        doomed = self.rows(ask)
        assert ask.query(self.world).despawn() == len(doomed)
        for entity in doomed:
            self.forget(entity)

    def forget(self, entity):
        self.parts.pop(entity, None)
        self.parents.pop(entity, None)
        for child in self.children(entity):
            self.forget(child)

    def children(self, entity):
        return [child for child, parent in self.parents.items() if parent == entity]

    @rule(batch=st.lists(actions, min_size=1, max_size=4))
    def change(self, batch):
        for action in batch:
            self.do(action)

    @rule(ask=asks)
    def start_asking(self, ask):
        self.asked.add(ask)

    @rule(ask=asks, steps=st.lists(actions | asks, max_size=8))
    def loop(self, ask, steps):
        due = set(self.rows(ask))
        self.loops.append((ask, due))
        steps = list(steps)
        for row in ask.query(self.world):
            row = row if isinstance(row, tuple) else (row,)
            due.remove(row[0])
            assert row == self.row(ask, row[0])
            if steps and isinstance(step := steps.pop(), Ask):
                inner, steps = steps[:2], steps[2:]
                self.loop(ask if len(inner) % 2 else step, inner)
            elif steps:
                self.do(step, row[0])
        assert not due
        self.loops.pop()

    @invariant()
    def agrees_with_the_model(self):
        assert len(self.world) == len(self.parts)
        for entity in self.entities:
            assert entity.alive == (entity in self.parts)
        for entity, parts in self.parts.items():
            assert {each.__class__: each.n for each in entity.components} == parts
            assert all(entity.is_enabled(cls) == ((entity, cls) not in self.off) for cls in parts)
            assert entity.get(Base).__class__ is (self.chosen(entity, Base, False) or type(None))
            assert entity.parent == self.parents.get(entity)
            assert entity.children == self.children(entity)
        for ask in self.asked:
            query = ask.query(self.world)
            found = [row if isinstance(row, tuple) else (row,) for row in query]
            expected = self.rows(ask)
            assert found == [expected[e] for e in sorted(expected, key=placing.place_of)]
            assert len(query) == len(expected)
            assert all((entity in query) == (entity in expected) for entity in self.entities)


class Hooked(Changes):
    """Hooks that change the world and raise. Whatever they do, an index kept by hooks is true."""

    def __init__(self):
        super().__init__()
        self.indexes = []
        self.plans = []
        self.faults = []

    def meddle(self, entity):
        if self.plans:
            action = self.plans.pop()
            if action is None:
                raise ZeroDivisionError
            self.do(action, entity)

    @rule(ask=asks)
    def watch(self, ask):
        self.plans = []
        index = {}

        def enter(entity, *row):
            if entity in index or not entity.alive:
                self.faults.append(("entered twice, or dead", entity))
            index[entity] = [each.n for each in row[: len(ask.terms)]]

        def leave(entity, *row):
            if index.pop(entity, None) is None or not entity.alive:
                self.faults.append(("left without entering, or dead", entity))

        query = ask.query(self.world)
        for subscribe, keep in ((query.on_enter, enter), (query.on_exit, leave)):
            subscribe(lambda entity, *_: self.meddle(entity))
            subscribe(keep)
        self.indexes.append((ask, index))

    @rule(action=actions, plans=st.lists(actions | st.none(), max_size=5))
    def change(self, action, plans):
        self.plans = list(plans)
        try:
            self.do(action)
        except ZeroDivisionError:
            assert None in plans

    def pick(self, number):
        self.entities = list(self.world.query(Entity))
        return super().pick(number)

    @invariant()
    def indexes_are_true(self):
        assert not self.faults
        for ask, index in self.indexes:
            found = [row if isinstance(row, tuple) else (row,) for row in ask.query(self.world)]
            assert index == {e: [each.n for each in row[: len(ask.terms)]] for e, *row in found}
        everyone = Counter(self.world.query(Entity))
        assert len(everyone) == len(self.world) == everyone.total()
        assert all(entity.parent is None or entity.parent.alive for entity in everyone)


@pytest.mark.parametrize("cramped", [False, True], ids=["usual", "cramped"])
@pytest.mark.parametrize("machine", [Modelled, Hooked])
def test_world_keeps_its_rules_under_any_history(machine, cramped, monkeypatch):
    if cramped:  # So that small worlds stream their rows, have homes, and sweep their shapes.
        monkeypatch.setattr(rows, "MOST_KEPT", 3)
        monkeypatch.setattr(Ids, "SMALL", 2)
        monkeypatch.setattr(shapes, "_FEW", 3)
        monkeypatch.setattr(handles, "_FEW", 3)
    machine.TestCase.settings = settings(max_examples=80, stateful_step_count=25)
    machine.TestCase().runTest()
