"""Raising an exception at each line of Covey's in turn, and checking a world afterwards."""

import itertools
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import covey
from covey import Entity
from tests.internals import binding, broken_rule, internals
from tests.placing import place_of

SOURCE = str(Path(covey.__file__).parent)
READING = (f"{SOURCE}/values", f"{SOURCE}/ecs/components")
"""These write no table, so to raise in them is to raise at the line that calls them."""


def traced(work, on_line, only):
    def trace(frame, event, _):
        if event == "line":
            on_line((frame.f_code.co_filename, frame.f_lineno))
        return trace

    def on_call(frame, *_):
        file = frame.f_code.co_filename
        return trace if file.startswith(only) and not file.startswith(READING) else None

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        work()
    finally:
        sys.settrace(before)


def at_each_line(build, act, error, only=SOURCE):
    """Run `act(build())` afresh for each line that it reaches, raising `error` there.

    A line that is reached often is tried at its first, second and last turn. Yields what `build`
    gave, the line, and whether the error came out.
    """
    reached = Counter()
    for _ in range(2):  # The first fills caches.
        reached.clear()
        traced(partial(act, build()), lambda place: reached.update([place]), only)
    assert len(reached) > 5
    for target, turns in reached.items():
        for turn in sorted({1, min(2, turns), turns}):
            made, raised, count = build(), False, itertools.count(1)

            def on_line(place, target=target, turn=turn, count=count):
                if place == target and next(count) == turn:
                    raise error

            try:
                traced(partial(act, made), on_line, only=target[0])
            except error:
                raised = True
            yield made, f"{target[0]}:{target[1]}", raised


def check_whole(world, queries=()):
    """The tables keep their rules, every index agrees with them, and nothing is left locked."""
    store = internals(world).store
    assert broken_rule(store) == "" and not store.bus.depth and binding.get() is None
    assert store.count + len(store.free) == store.size - 1
    for observer in (*store.all_observers(), *store.life_cycles.values()):
        assert not observer.leaving and not observer.enqueued
    assert not store.is_changing() and not store.borrowed and not internals(world).busy
    everyone = [world.entity(id) for id in store.ids[1:].tolist() if id]
    everyone.sort(key=place_of)
    assert store.homes is None or (store.homes.taken == store.occupancy()).all()
    for terms in queries:
        query = world.query(Entity, *terms)
        due = [e for e in everyone if all(cls in e and e.is_enabled(cls) for cls in terms)]
        assert [row[0] for row in query] == due and len(query) == len(due)
        assert all(
            part is e[cls] for e, *row in query for cls, part in zip(terms, row, strict=True)
        )
        assert store.ids_in(store.bits(query._selector).slots()).tolist() == [e.id for e in due]
    for entity in world.query(Entity):
        assert entity.parent is None or entity in entity.parent.children
        assert entity.name is None or world.find(entity.name) == entity
