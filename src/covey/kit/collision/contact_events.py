"""Bringing `Contacts` up to date, and emitting what has changed."""

from __future__ import annotations

from typing import Any

import numpy as np

from covey import Entity, World
from covey.kit.collision.colliders import taking_part
from covey.kit.collision.contact_changes import DETAILS, WHO
from covey.kit.collision.contacts import CollisionBegan, CollisionEnded, Contacts
from covey.kit.collision.table import BEGUN, ENDED, PAIRS, Table


def announce(world: World, t: Table, contacts: Contacts) -> None:
    """Take the table's pairs; emit the ends, and then the beginnings from the earliest on."""
    contacts.pairs = t.array("pairs")[: 2 * t.counts[PAIRS]].reshape(-1, 2).copy()
    ended = _entries(t.ended, t.counts[ENDED], 2) if contacts._told else []
    begun = []
    if count := t.counts[BEGUN]:
        who, details = _entries(t.begun, count, WHO), _entries(t.begun_details, count, DETAILS)
        begun = sorted(zip(who, details, strict=True), key=_earliest)

    failures: list[Exception] = []
    for a, b in ended:
        for key in ((a, b), (b, a)):
            other = contacts._told.pop(key, None)
            if other is not None and (entity := world.entity(key[0])) is not None:
                _tell(entity, failures, CollisionEnded(entity, other))
    if begun:
        _begin(world, contacts, begun, failures)
    if failures:
        raise failures[0]


def _entries(values: Any, count: int, width: int) -> list[tuple[Any, ...]]:
    return list(zip(*[iter(values[: count * width].tolist())] * width, strict=True))


def _earliest(beginning: tuple[Any, Any]) -> tuple[float, int, int]:
    (a, b, _, _), details = beginning
    return (details[0], a, b) if a < b else (details[0], b, a)


def _tell(entity: Entity, failures: list[Exception], event: object) -> None:
    """Emit an event, which comes only once: so a bad handler must not cost the others theirs."""
    try:
        entity.emit(event)
    except Exception as error:
        failures.append(error)


def _begin(world: World, contacts: Contacts, begun: list[Any], failures: list[Exception]) -> None:
    colliding, told, missed = taking_part(world), contacts._told, []
    for (a, b, a_hears, b_hears), (_, nx, ny, x, y, speed) in begun:
        if (a, b) in told or (b, a) in told:  # A body may meet one wall twice in a step.
            continue
        one, two = world.entity(a), world.entity(b)
        if one is None or two is None or one not in colliding or two not in colliding:
            missed.append((min(a, b), max(a, b)))
            continue
        # Adding to 0.0 turns a negative zero into a plain one.
        if a_hears:
            told[a, b] = two
            _tell(one, failures, CollisionBegan(one, two, nx + 0.0, ny + 0.0, x, y, speed))
        if b_hears and two.alive:
            told[b, a] = one
            _tell(two, failures, CollisionBegan(two, one, 0.0 - nx, 0.0 - ny, x, y, speed))
    if missed:
        # A bullet that a handler has stopped never got to these.
        pair = np.dtype([("lower", np.int64), ("higher", np.int64)])
        gone = contacts.pairs.view(pair).ravel().searchsorted(np.array(missed, pair))
        contacts.pairs = np.delete(contacts.pairs, gone, axis=0)
