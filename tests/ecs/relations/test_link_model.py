"""Links against a plain dict model, under any history: from loops, hooks, commands and in bulk."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import covey
from covey import (
    ChildOf,
    Commands,
    Entity,
    Res,
    World,
    checksum,
    columns,
    compiled,
    packed,
    relation,
)
from tests.internals import (
    Ids,
    broken_rule,
    bulk_linking,
    bulk_lists,
    internals,
    layout_of,
    lists,
    rules_of,
    side_table,
    table,
)
from tests.internals import commands as command_queues
from tests.placing import mend, place_of


def define(name, decorate, **rules):
    return relation(**rules)(decorate(type(name, (), {"__annotations__": {"n": int}})))


RELATIONS = [
    define("Likes", packed),
    define("Owes", dataclass, cascade=True),
    define("OwnedBy", packed, exclusive=True, cascade=True),
    define("Knows", packed, symmetric=True),
    define("Weds", dataclass, symmetric=True, exclusive=True),
    define("Needs", packed, acyclic=True),
    ChildOf,
]

picks = st.integers(0, 7)
actions = st.one_of(
    st.tuples(st.just("link"), picks, picks),
    st.tuples(st.just("link"), picks, picks),
    st.tuples(st.just("unlink"), picks, picks | st.none()),
    st.tuples(st.just("despawn"), picks),
    st.tuples(st.just("link_many"), st.lists(st.tuples(picks, picks), min_size=1, max_size=12)),
)
# Two relations at a time, or no list would grow long.
moves = st.tuples(st.integers(0, 1), actions)


def number(value):
    return getattr(value, "n", 0)


class Changes(RuleBasedStateMachine):
    """Each action, made on the world alone."""

    relations = ()
    folder = None

    def __init__(self):
        super().__init__()
        self.world = World()
        self.entities = list(self.world.spawn_many(8))
        self.serial = 0

    def value(self, cls):
        self.serial += 1
        return cls() if cls is ChildOf else cls(self.serial)

    def pick(self, place):
        if place is not None and not self.entities[place].alive:
            self.entities[place] = self.world.spawn()
        return None if place is None else self.entities[place]

    def do(self, move):
        which, (name, *args) = move
        if name == "link_many":
            self.link_many(self.relations[which], [tuple(map(self.pick, p)) for p in args[0]])
        else:
            picked = list(map(self.pick, args))
            getattr(self, name)(self.relations[which], *picked)

    def link(self, cls, source, target):
        source.link(self.value(cls), target)

    def unlink(self, cls, source, target):
        source.unlink(cls, target)

    def despawn(self, cls, entity):
        entity.despawn()

    def link_many(self, cls, pairs):
        value = self.value(cls)
        if layout_of(cls) and cls is not ChildOf:
            value = columns(cls, n=[self.serial * 100 + place for place in range(len(pairs))])
        self.world.link_many([s for s, _ in pairs], value, [t.id for _, t in pairs])

    def held(self, cls):
        return {
            (source, target): number(source[cls, target])
            for source in self.world.query(Entity)
            for target in source.targets(cls)
        }

    @invariant()
    def marks_and_tables_are_true(self):
        assert broken_rule(internals(self.world).store) == ""
        everyone = self.world.query(Entity)
        for cls in self.relations:
            assert list(everyone.having(cls)) == [e for e in everyone if e.targets(cls)]
            assert list(everyone.without(cls)) == [e for e in everyone if cls not in e]


class Modelled(Changes):
    """Each action, made on the model too: for each relation, a dict in the order linked."""

    def __init__(self):
        super().__init__()
        self.links = {cls: {} for cls in self.relations}
        self.dead = set()

    def seen(self, cls):
        """Each link from its source's end; a symmetric one from both."""
        both = rules_of(cls).symmetric
        return {
            pair: n for key, n in self.links[cls].items() for pair in (key, key[::-1])[: 1 + both]
        }

    def targets(self, cls, entity):
        return [target for source, target in self.seen(cls) if source == entity]

    def sources(self, cls, entity):
        return [source for source, target in self.seen(cls) if target == entity]

    def reached(self, step, cls, entity):
        found = [entity]
        for each in found:
            found += [other for other in step(cls, each) if other not in found]
        return found[1:]

    def key(self, cls, *pair):
        flipped = rules_of(cls).symmetric and pair[::-1] in self.links[cls]
        return pair[::-1] if flipped else pair

    def put(self, cls, source, target, n):
        rules = rules_of(cls)
        for end, other in [(source, target), (target, source)][: 1 + rules.symmetric]:
            for old in self.targets(cls, end) if rules.exclusive else ():
                if old != other:
                    del self.links[cls][self.key(cls, end, old)]
        self.links[cls][self.key(cls, source, target)] = 0 if cls is ChildOf else n

    def attempt(self, cls, links, call):
        before = dict(self.links[cls])
        for link in links:
            self.put(cls, *link)
        if rules_of(cls).acyclic and any(
            s == t or s in self.reached(self.targets, cls, t) for s, t in self.links[cls]
        ):
            self.links[cls] = before
            with pytest.raises(ValueError, match="cycle"):
                call()
        else:
            call()

    def link(self, cls, source, target):
        call = super().link
        self.attempt(cls, [(source, target, self.serial + 1)], lambda: call(cls, source, target))

    def link_many(self, cls, pairs):
        serial, rules, call = self.serial + 1, rules_of(cls), super().link_many
        links = [(*p, serial * 100 + n if layout_of(cls) else serial) for n, p in enumerate(pairs)]
        if rules.exclusive and not rules.symmetric:
            last = {link[0]: link for link in links}
            links = [link for link in links if last[link[0]] is link]
        self.attempt(cls, links, lambda: call(cls, pairs))

    def unlink(self, cls, source, target):
        super().unlink(cls, source, target)
        self.drop(cls, source, target)

    def drop(self, cls, source, target):
        for each in self.targets(cls, source) if target is None else [target]:
            self.links[cls].pop(self.key(cls, source, each), None)

    def despawn(self, cls, entity):
        super().despawn(cls, entity)
        self.forget(entity)

    def forget(self, entity):
        going = [entity]
        for each in going:
            for cls in self.relations:
                going += [
                    s for s in self.sources(cls, each) if rules_of(cls).cascade and s not in going
                ]
        self.dead.update(going)
        for cls, links in self.links.items():
            self.links[cls] = {k: n for k, n in links.items() if self.dead.isdisjoint(k)}

    @rule(batch=st.lists(moves, min_size=1, max_size=5))
    def change(self, batch):
        for move in batch:
            self.do(move)

    @rule(which=st.integers(0, 1), place=picks, batch=st.lists(moves, max_size=4))
    def loop(self, which, place, batch):
        cls, target, batch = self.relations[which], self.pick(place), list(batch)
        due = sorted(self.sources(cls, target), key=place_of)
        for entity in self.world.query(Entity).linked(cls, target):
            while due[0] not in self.sources(cls, target):
                del due[0]
            assert entity == due.pop(0)
            if batch:
                self.do(batch.pop())
        assert not set(due).intersection(self.sources(cls, target))

    @rule(batch=st.lists(moves, max_size=6))
    def command(self, batch):
        chosen = [
            (self.relations[which], name, *map(self.pick, args))
            for which, (name, *args) in batch
            if name != "link_many"
            and not (name == "link" and rules_of(self.relations[which]).acyclic)
        ]

        def system(commands: Commands):
            for cls, name, source, *rest in chosen:
                alive = self.dead.isdisjoint([source, *rest])
                if name == "link":
                    commands.link(source.id, self.value(cls), rest[0].id)
                    alive and self.put(cls, source, rest[0], self.serial)
                elif name == "unlink":
                    commands.unlink(source.id, cls, rest[0].id if rest[0] else 0)
                    self.drop(cls, source, rest[0])
                else:
                    commands.despawn(source.id)
                    self.forget(source)

        self.world.add_system(system)
        self.world.step()
        self.world.remove_system(system)

    @rule(how=st.sampled_from(["snapshot", "file", "regroup", "mend"]))
    def come_back(self, how):
        world, before = self.world, checksum(self.world)
        if how == "regroup":
            store = internals(world).store
            for cls in filter(layout_of, self.relations):
                held = [(s[cls, t], n) for (s, t), n in self.seen(cls).items()]
                store.links.table(cls, "").lists.scattered = 10**6
                store.links.table(cls, "").group_by_source(self.serial << 10)
                assert all(number(handle) == n for handle, n in held)
        elif how == "mend":
            mend(world)
            before = checksum(world)
        elif how == "file":
            covey.save(world, self.folder / "links.covey")
            covey.load(
                world, self.folder / "links.covey", types=[*RELATIONS[:-1], *SCRIPTED[5:], Script]
            )
        else:
            kept = covey.snapshot(world)
            world.query(Entity).despawn()
            covey.restore(world, kept)
        assert checksum(world) == before

    @invariant()
    def agrees_with_the_model(self):
        assert all(entity.alive != (entity in self.dead) for entity in self.entities)
        for cls in self.relations:
            assert self.held(cls) == self.seen(cls)
            for entity in self.world.query(Entity):
                assert entity.targets(cls) == self.targets(cls, entity)
                assert entity.sources(cls) == self.sources(cls, entity)
            if (entity := self.entities[0]).alive:
                assert entity.targets(cls, deep=True) == self.reached(self.targets, cls, entity)
                assert entity.sources(cls, deep=True) == self.reached(self.sources, cls, entity)


class Listened(Modelled):
    """Hooks that only listen change no result."""

    def __init__(self):
        super().__init__()
        for cls in self.relations:
            self.world.on_unlink(cls, lambda source, value, target: source[type(value), target])
            self.world.query(Entity).having(cls).on_exit(lambda entity: None)


Likes, Owes, OwnedBy, Knows, _, Needs, _ = RELATIONS
Partners = define("Partners", packed, symmetric=True, exclusive=True)
Welded = define("Welded", packed, symmetric=True, cascade=True)
Holds = define("Holds", packed, cascade=True)
SCRIPTED = [Likes, OwnedBy, Knows, Needs, ChildOf, Partners, Welded, Holds]
LINK, UNLINK, DESPAWN, RESERVE = range(4)
NEWEST = -1


@dataclass(frozen=True)
class Script:
    lines: np.ndarray
    """Each has a verb, a relation's index, a source, a value and a target."""


def perform(script: Res[Script], commands: Commands) -> None:
    lines, newest = script.lines, 0
    for at in range(len(lines)):
        verb, which, n = lines[at, 0], lines[at, 1], lines[at, 3]
        source = newest if lines[at, 2] == NEWEST else lines[at, 2]
        target = newest if lines[at, 4] == NEWEST else lines[at, 4]
        if verb == RESERVE:
            newest = lines[at, 2] = commands.reserve()
        elif verb == DESPAWN:
            commands.despawn(source)
        elif which == 0:
            commands.unlink(source, Likes, target) if verb else commands.link(
                source, Likes(n), target
            )
        elif which == 1:
            commands.unlink(source, OwnedBy, target) if verb else commands.link(
                source, OwnedBy(n), target
            )
        elif which == 2:
            commands.unlink(source, Knows, target) if verb else commands.link(
                source, Knows(n), target
            )
        elif which == 3:
            commands.unlink(source, Needs, target) if verb else commands.link(
                source, Needs(n), target
            )
        elif which == 4:
            commands.unlink(source, ChildOf, target) if verb else commands.link(
                source, ChildOf(), target
            )
        elif which == 5:
            commands.unlink(source, Partners, target) if verb else commands.link(
                source, Partners(n), target
            )
        elif which == 6:
            commands.unlink(source, Welded, target) if verb else commands.link(
                source, Welded(n), target
            )
        else:
            commands.unlink(source, Holds, target) if verb else commands.link(
                source, Holds(n), target
            )


perform_natively = compiled(perform)
ends = picks | st.just(NEWEST)
script_lines = st.one_of(
    st.tuples(st.just(LINK), st.integers(0, 2), ends, ends),
    st.tuples(st.sampled_from([LINK, UNLINK]), st.integers(0, 2), picks, picks),
    st.tuples(st.sampled_from([UNLINK, DESPAWN, RESERVE]), st.integers(0, 2), picks, st.none()),
)


class Native(Modelled):
    """Commands that machine code applies, against the model and against a plain twin."""

    in_python = ()
    """The queues that Python has applied."""

    def __init__(self):
        super().__init__()
        self.idle = np.zeros((0, 5), np.int64)
        self.twin = World()
        self.rows = self.world.query(Entity).having(self.relations[0])
        for world, system in ((self.world, perform_natively), (self.twin, perform)):
            world.resources.add(Script(self.idle))
            world.add_system(system)

    @rule(ring=st.lists(picks, min_size=2, max_size=5, unique=True), which=st.integers(0, 2))
    def ring(self, ring, which):
        self.script([(LINK, which, *pair) for pair in zip(ring, ring[1:] + ring[:1], strict=True)])

    @rule(place=picks, serial=st.integers())
    def name(self, place, serial):
        if self.world.find(str(serial)) is None:
            self.pick(place).name = str(serial)

    @rule(batch=st.lists(script_lines, min_size=1, max_size=12))
    def script(self, batch):
        def id_of(place):
            return place if place == NEWEST else 0 if place is None else self.pick(place).id

        lines = []
        for verb, which, source, target in batch:
            cls, self.serial = self.relations[which], self.serial + 1
            if cls in SCRIPTED:
                lines.append((verb, SCRIPTED.index(cls), id_of(source), self.serial, id_of(target)))
        lines = np.array(lines, np.int64).reshape(-1, 5)
        names = {entity.name: entity for entity in self.entities if entity.alive and entity.name}
        cls = self.relations[0]
        handles = [(s[cls, t], s, t) for s, t in self.seen(cls)]

        covey.restore(self.twin, covey.snapshot(self.world))
        refused = self.play(self.twin, lines.copy())
        self.in_python.clear()
        assert self.play(self.world, lines) == refused
        assert len(self.in_python) == bool(refused), "Python applies only what it must refuse."
        assert checksum(self.world) == checksum(self.twin)
        stores = [internals(world).store for world in (self.world, self.twin)]
        assert stores[0].free == stores[1].free
        assert self.model(lines.tolist()) == bool(refused)
        assert all(self.world.find(n) == (e if e.alive else None) for n, e in names.items())
        for handle, source, target in handles:
            with contextlib.suppress(covey.MissingComponentError):
                assert number(handle) == self.seen(cls).get((source, target), 0)

    def play(self, world, lines):
        """Return the message of the refusal, if there is one."""
        world.resources.add(Script(lines))
        try:
            world.step()
        except ValueError as error:
            return str(error)
        finally:
            world.resources.add(Script(self.idle))
        return None

    def model(self, lines):
        """Follow the lines as far as a cycle, and return whether there is one."""
        newest, entity = 0, internals(self.world).store.entity
        for verb, which, source, n, target in lines:
            cls, before = SCRIPTED[which], dict(self.links[SCRIPTED[which]])
            ids = [newest if id == NEWEST else id for id in (source, target)]
            source, target = (entity(id) if id else None for id in ids)
            if verb == RESERVE:
                newest = source.id
            elif verb == DESPAWN:
                self.forget(source)
            elif verb == UNLINK:
                self.drop(cls, source, target)
            elif all(ids) and self.dead.isdisjoint((source, target)):
                self.put(cls, source, target, n)
                loops = source == target or source in self.reached(self.targets, cls, target)
                if loops and rules_of(cls).acyclic:
                    self.links[cls] = before
                    return True
        return False


class Hooked(Changes):
    """Hooks that change the world and raise. Whatever they do, an index kept by hooks is true."""

    def __init__(self):
        super().__init__()
        self.plans, self.faults = [], []
        self.indexes = {cls: self.watch(cls) for cls in self.relations}

    def meddle(self, *_):
        if self.plans:
            if (move := self.plans.pop()) is None:
                raise ZeroDivisionError
            self.do(move)

    def watch(self, cls):
        links, having, lacking = {}, set(), set()

        def linked(source, value, target):
            if (source, target) in links or not (source.alive and target.alive):
                self.faults.append(("linked twice, or dead", source, target))
            links[source, target] = number(value)

        def unlinked(source, value, target):
            if links.pop((source, target), None) != number(source[cls, target]):
                self.faults.append(("unlinked without linking", source, target))

        everyone = self.world.query(Entity)
        for subscribe, keep in (
            (lambda fn: self.world.on_link(cls, fn), linked),
            (lambda fn: self.world.on_unlink(cls, fn), unlinked),
            (everyone.having(cls).on_enter, having.add),
            (everyone.having(cls).on_exit, having.remove),
            (everyone.without(cls).on_enter, lacking.add),
            (everyone.without(cls).on_exit, lacking.remove),
        ):
            subscribe(self.meddle)
            subscribe(keep)
        return links, having, lacking

    def pick(self, place):
        plans, self.plans = self.plans, []
        picked = super().pick(place)
        self.plans = plans
        return picked

    @rule(move=moves, plans=st.lists(moves | st.none(), max_size=5))
    def change(self, move, plans):
        self.plans = list(plans)
        with contextlib.suppress(ZeroDivisionError):
            try:
                self.do(move)
            except ValueError as error:
                assert "cycle" in str(error)

    @invariant()
    def indexes_are_true(self):
        assert not self.faults
        for cls, (links, having, lacking) in self.indexes.items():
            mirrored = {pair[::-1]: n for pair, n in links.items() if rules_of(cls).symmetric}
            assert links | mirrored == self.held(cls)
            assert having == set(self.world.query(Entity).having(cls))
            assert lacking == set(self.world.query(Entity).without(cls))


@pytest.mark.parametrize("first", range(0, 7, 2))
@pytest.mark.parametrize("machine", [Modelled, "cramped", Listened, Hooked])
def test_links_keep_their_rules_under_any_history(machine, first, monkeypatch, tmp_path):
    if machine == "cramped":  # So that small worlds index their lists, and change them by NumPy.
        machine = Modelled
        monkeypatch.setattr(Ids, "SMALL", 2)
        monkeypatch.setattr(lists, "_SHORT", range(2))
        for module, few in ((bulk_linking, 0), (bulk_lists, 2), (side_table, 1), (table, 0)):
            monkeypatch.setattr(module, "_FEW", few)
    monkeypatch.setattr(Changes, "relations", (RELATIONS * 2)[first : first + 2])
    monkeypatch.setattr(Changes, "folder", tmp_path)
    machine.TestCase.settings = settings(max_examples=6, stateful_step_count=20)
    machine.TestCase().runTest()


@pytest.mark.parametrize("small", [8192, 2])
@pytest.mark.parametrize(
    "relations", [(Likes, ChildOf, Owes), (OwnedBy, Knows, Needs), (Partners, Welded, Holds)]
)
def test_machine_code_keeps_the_same_rules(relations, small, monkeypatch, tmp_path):
    def apply(queue, store):
        Native.in_python.append(queue)
        plain_apply(queue, store)

    plain_apply = command_queues.apply
    monkeypatch.setenv("COVEY_COMPILE", "1")
    monkeypatch.setattr(command_queues, "apply", apply)
    monkeypatch.setattr(Native, "in_python", [])
    monkeypatch.setattr(Ids, "SMALL", small)
    monkeypatch.setattr(lists, "_SHORT", range(min(small, 32)))
    monkeypatch.setattr(Changes, "relations", relations)
    monkeypatch.setattr(Changes, "folder", tmp_path)
    Native.TestCase.settings = settings(max_examples=6, stateful_step_count=20)
    Native.TestCase().runTest()
