"""`checksum`: one string for a world's state.

Recordings hold these, so the way in which they are worked out is kept for good. A checksum is a
SHA-256 of the state, cut to 16 bytes. It counts the names of classes and fields, and leaves out
what may differ between equal states: class versions, the order of attributes and of sets, the bits
of a NaN, an array's order in memory, sharing outside cycles, a NumPy generator's seed sequence, the
order of handlers, an unread `Restored`, and the description's `constants`, `moved`, `views`,
`removed` and `unsure`.

Sharing is left out because a load may give a component a copy of an object that later components
get from the program itself. Were that counted, no such game would agree with its original.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from itertools import compress, count
from operator import not_
from typing import Any

import msgspec

from covey.host.collector import uncollected
from covey.persist.arrays import tidied
from covey.persist.describing import describe
from covey.persist.save_model import Graph, SaveModel, Value, raw
from covey.persist.state import check_at_rest
from covey.world import World

_pack = msgspec.msgpack.Encoder().encode
_BLANK = hashlib.blake2b(digest_size=16)
_UNORDERED = ("set", "frozenset")
_ROUNDS = 4
"""How many references deep the members of a set are told apart, where they lie on a cycle."""


def checksum(world: World) -> str:
    """Return 32 hex digits that are equal for equal state, in any process and on any platform.

    It counts values, not sharing: one list that is held twice counts as two equal lists do. It
    changes when a class gains a field. Costs about as much as a save, and raises for a world that
    cannot be saved.
    """
    check_at_rest(world, "checksum()")
    return digest(describe(world, canonical=True)).hex()


def digest(model: SaveModel) -> bytes:
    """Return the checksum of a canonical save model."""
    it = model.description
    outline: list[object] = [
        it.slots,
        [(table.name, [(c.name, c.type) for c in table.columns]) for table in it.tables],
        it.combinations,
        [(entry.id, len(entry.components), entry.off) for entry in it.objects],
        [id for id, _ in it.names],
        it.children,
        [(id, len(values)) for id, values in it.properties],
        len(it.resources),
        [(s.name, s.place, s.runs, {n: len(e) for n, e in s.unread.items()}) for s in it.systems],
        it.clock,
        it.random,
        (len(model.generations), len(model.free)),
    ]
    for section in it.sections:
        classes = [
            (r.name, r.count, r.columns, r.table and [(c.name, c.type) for c in r.table.columns])
            for r in section.rows
        ]
        outline.append((section.name, list(section.values), section.arrays, classes))
    outline += map(len, model.section_arrays)
    total = hashlib.sha256(_pack(outline))
    with uncollected():
        total.update(_graph_digest(it.graph, it.roots()))
    for array in (model.combination_of, model.generations, model.free, *model.placing[:1]):
        total.update(raw(array).data)
    for rows in model.rows + model.section_arrays:
        total.update(raw(tidied(rows, one_nan=True)).data)
    return total.digest()[:16]


def _hash(value: object) -> bytes:
    return hashlib.blake2b(_pack(value), digest_size=16).digest()


def _graph_digest(graph: Graph, roots: list[Value]) -> bytes:
    """Hash each node from its parts' hashes. Nodes that reach a cycle are numbered instead."""
    nodes: list[list[Any]] = graph.nodes
    forms = [_hash((form.name, form.role, form.fields)) for form in graph.forms]
    marks: list[Any] = [None] * len(nodes)

    def node_hash(node: list[Any]) -> bytes:
        parts = [(marks[p[0]],) if type(p) is tuple else p if p == p else math.nan for p in node]
        if type(node[0]) is int:
            parts[0] = forms[node[0]]
        elif node[0] in _UNORDERED:
            parts[1:] = sorted(map(_pack, parts[1:]))
        return _hash(parts)

    # A node mostly comes before its parts, so one pass backwards leaves few for the search.
    for number in range(len(nodes) - 1, -1, -1):
        node = nodes[number]
        parts = [(marks[p[0]],) if type(p) is tuple else p if p == p else math.nan for p in node]
        if (None,) not in parts and node[0] not in _UNORDERED:
            if type(node[0]) is int:
                parts[0] = forms[node[0]]
            (state := _BLANK.copy()).update(_pack(parts))
            marks[number] = state.digest()
    left = compress(count(), map(not_, marks))
    below = {n: [part[0] for part in nodes[n] if type(part) is tuple] for n in left}
    tangled = _mark_acyclic(below, marks, lambda number: node_hash(nodes[number]))
    # Not through sets, whose order means nothing.
    reached = [root[0] for root in roots if isinstance(root, tuple)] if tangled else []
    for place, number in enumerate(_first_visits(reached, marks, below, nodes)):
        marks[number] = place
    in_sets = [number for number in tangled if marks[number] is None]
    for _ in range(_ROUNDS if in_sets else 0):
        for number, mark in [(number, node_hash(nodes[number])) for number in in_sets]:
            marks[number] = mark
    tangle = sorted(_hash((marks[number], node_hash(nodes[number]))) for number in tangled)
    return _hash((node_hash(["roots", *roots]), tangle))


def _mark_acyclic(
    below: dict[int, list[int]], marks: list[Any], mark: Callable[[int], bytes]
) -> list[int]:
    """Mark the nodes from which no cycle is reached, parts first, and return the others."""
    begun = list(map(bool, marks))
    work = list(below)
    tangled = []
    while work:
        number = work.pop()
        if number < 0:
            if all(map(marks.__getitem__, below[~number])):
                marks[~number] = mark(~number)
            else:
                tangled.append(~number)
        elif not begun[number]:
            begun[number] = True
            work.append(~number)
            work += below[number]
    return tangled


def _first_visits(
    reached: list[int], marks: list[Any], below: dict[int, list[int]], nodes: list[list[Any]]
) -> dict[int, None]:
    visited: dict[int, None] = {}
    for number in reached:
        if marks[number] is None and number not in visited:
            visited[number] = None
            if nodes[number][0] not in _UNORDERED:
                reached += below[number]
    return visited
