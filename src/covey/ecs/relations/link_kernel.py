"""`batch_kernel` for a world with links, written to be compiled.

A link, an unlink or the despawn of a linked entity is first planned: which rows go, and which
entities follow which programs. Only a complete plan is carried out. So a command that a hook would
hear of, or that is refused, reaches Python with nothing changed.
"""

from __future__ import annotations

from collections.abc import Container

from covey.ecs.relations.lists import Lists
from covey.ecs.relations.table import LinkRecords
from covey.ecs.storage.batch_kernel import DESPAWN, LINK, UNLINK, Job, end, follow, is_alive, run
from covey.ecs.storage.ledger import ROOM
from covey.ecs.storage.slots import SLOT_MASK
from covey.host.structs import Ints, Struct, Structs, as_bytes, copy

NO_KIND = -1
_LINKED, _SEEN = 1, 2
"""In `Job.linked`. An entity is seen only while a walk lasts."""
VALUE_OFFSET = 16
"""Where a link's value lies in its entry, in bytes."""


class Relation(Struct):
    """A `LinkTable`, for one job."""

    lists: Lists
    records: LinkRecords | None
    """None if the values are objects."""
    exclusive: int
    acyclic: int
    cascade: int
    heard: int
    index: int
    """In `LinkJob.relations`."""
    marking: int
    """The kind of command that gives its mark. The next kind takes it."""


class LinkJob(Job):
    relations: Structs[Relation]
    relation_of: Ints
    target_at: Ints
    """By kind of link or unlink: its relation's index, and where its entry has the target."""
    settled: Container[int]

    plan: Ints
    """Pairs of an id and a program's index, or of a row and the complement of its relation's."""
    planned: int
    seen: Ints
    """The slots that a walk has reached."""
    seen_count: int
    lacking_kind: int
    lacking_shape: int
    """The program for want of which it stopped, unless the kind is `NO_KIND`."""


def apply(job: LinkJob, keys: Ints, entries: Ints, at: int, stop: int) -> int:
    """As `batch_kernel.apply`."""
    job.lacking_kind = NO_KIND
    while True:
        at = run(job, keys, entries, at, stop)
        if not (0 <= at < stop and job.linked and job.ledger.may_go_on()) or job.newcomers.count:
            break
        if not _apply_one(job, entries[keys[at] & SLOT_MASK :]):
            break
        at += 1
    return end(job, at, stop)


def _apply_one(job: LinkJob, entry: Ints) -> bool:
    """Return False, with nothing changed, if it needs Python."""
    kind, slot = entry[0], entry[1] & SLOT_MASK
    verb = job.verbs[kind]
    job.planned = 0
    if verb == DESPAWN:
        return job.linked[slot] != 0 and _despawn(job, slot, kind)
    if verb != LINK and verb != UNLINK:
        return False
    relation, target = job.relations[job.relation_of[kind]], entry[job.target_at[kind]]
    if not is_alive(job, entry[1]) or ((verb == LINK or target) and not is_alive(job, target)):
        return True
    if relation.heard or max(slot, target & SLOT_MASK) >= relation.lists.slots:
        return False
    if verb == LINK:
        return _link(job, relation, slot, target & SLOT_MASK, entry)
    return _conclude(job, _plan_unlink(job, relation, slot, target & SLOT_MASK))


# The three commands


def _link(job: LinkJob, relation: Relation, source: int, target: int, entry: Ints) -> bool:
    lists, records = relation.lists, relation.records
    row = lists.search(source, target, lists.size) // 2
    if not row:
        if lists.coming_row() == lists.rows or (
            relation.acyclic and _may_loop(job, lists, source, target)
        ):
            return False
        possible = _plan_end(job, relation, source)
        if lists.symmetric and source != target:
            possible = possible and _plan_end(job, relation, target)
        if relation.cascade and (job.ids[source] in job.settled or job.ids[target] in job.settled):
            possible = False
        if not _conclude(job, possible):
            return False
        row, out, into = lists.coming_row(), 2 * source, lists.entered(source, target)
        lasts = lists.previous[lists.first[out]], lists.previous[lists.first[into]]
        lists.thread(row, out, lasts[0], into, lasts[1])
        job.linked[source] = job.linked[target] = _LINKED
        lists.unindexed = True
    if records and records.size:
        copy(records.data[row * records.size :], as_bytes(entry)[VALUE_OFFSET:], records.size)
    return True


def _plan_end(job: LinkJob, relation: Relation, slot: int) -> bool:
    """Plan for a new link to lead out of a slot."""
    half = relation.lists.first[2 * slot]
    if not half:
        return _plan_program(job, slot, relation.marking)
    return not relation.exclusive or _plan_drop(job, relation, half)


def _plan_unlink(job: LinkJob, relation: Relation, source: int, target: int) -> bool:
    lists = relation.lists
    half = lists.search(source, target, lists.size) if target else lists.first[2 * source]
    emptied = half != 0 and (not target or lists.previous[half] == half)
    if emptied and not _plan_program(job, source, relation.marking + 1):
        return False
    while half:
        if not _plan_drop(job, relation, half):
            return False
        half = 0 if target else lists.next[half]
    return True


def _plan_drop(job: LinkJob, relation: Relation, half: int) -> bool:
    """Plan for a link to go, and the mark of its far end if that has no other."""
    lists, far = relation.lists, half ^ 1
    alone = not lists.owner[far] & 1 and lists.previous[far] == far
    if alone and not _plan_program(job, lists.far(half), relation.marking + 1):
        return False
    return _plan(job, half >> 1, ~relation.index)


def _despawn(job: LinkJob, slot: int, kind: int) -> bool:
    possible = _see_family(job, slot)
    for index in range(job.seen_count):
        possible = possible and _plan_despawn(job, job.seen[index], kind)
    _unsee(job, 0 if possible else _LINKED)
    return _conclude(job, possible)


def _plan_despawn(job: LinkJob, slot: int, kind: int) -> bool:
    for relation in job.relations:
        lists = relation.lists
        for number in range(2 * slot, 2 * slot + 2 * (slot < lists.slots)):
            half = lists.first[number]
            while half:
                if relation.heard or not _plan_loss(job, relation, half):
                    return False
                half = lists.next[half]
    return job.ids[slot] not in job.settled and _plan_program(job, slot, kind)


def _plan_loss(job: LinkJob, relation: Relation, half: int) -> bool:
    """Plan for a link to go with the seen, and the mark of an end that then leads nowhere."""
    lists, other = relation.lists, relation.lists.far(half)
    if job.linked[other] == _SEEN:  # The link is met from both ends.
        return half & 1 != 0 or _plan(job, half >> 1, ~relation.index)
    kept = half ^ 1
    if not lists.owner[kept] & 1 and lists.first[2 * other] == kept:
        while kept and job.linked[lists.far(kept)] == _SEEN:
            kept = lists.next[kept]
        if not kept and not _plan_program(job, other, relation.marking + 1):
            return False
    return _plan(job, half >> 1, ~relation.index)


# Walks. One that reaches more than `ROOM` entities is left to Python, which has bulk ways.


def _see_family(job: LinkJob, slot: int) -> bool:
    job.seen_count = done = 0
    _see(job, slot)
    while done < job.seen_count:
        slot = job.seen[done]
        for relation in job.relations:
            lists = relation.lists
            holds = relation.cascade and slot < lists.slots
            if holds and not _see_list(job, lists, 2 * slot + 1 - lists.symmetric):
                return False
        done += 1
    return True


def _may_loop(job: LinkJob, lists: Lists, source: int, target: int) -> bool:
    """As `walks.would_loop`, but true where it cannot tell."""
    if source == target or not (lists.first[2 * source + 1] and lists.first[2 * target]):
        return source == target
    job.seen_count = done = 0
    _see(job, target)
    while done < job.seen_count and _see_list(job, lists, 2 * job.seen[done]):
        done += 1
    loops: bool = done < job.seen_count or job.linked[source] == _SEEN
    _unsee(job, _LINKED)
    return loops


def _see_list(job: LinkJob, lists: Lists, number: int) -> bool:
    half = lists.first[number]
    while half:
        if job.linked[lists.far(half)] != _SEEN:
            if job.seen_count == ROOM:
                return False
            _see(job, lists.far(half))
        half = lists.next[half]
    return True


def _see(job: LinkJob, slot: int) -> None:
    job.linked[slot], job.seen[job.seen_count] = _SEEN, slot
    job.seen_count += 1


def _unsee(job: LinkJob, flag: int) -> None:
    for index in range(job.seen_count):
        job.linked[job.seen[index]] = flag


# The plan


def _plan(job: LinkJob, subject: int, index: int) -> bool:
    if job.planned == ROOM:
        return False
    job.plan[2 * job.planned], job.plan[2 * job.planned + 1] = subject, index
    job.planned += 1
    return True


def _plan_program(job: LinkJob, slot: int, kind: int) -> bool:
    """The entity takes its new shape at once, as the same plan may change it again."""
    shape = job.shape_of[slot]
    index = kind * job.shapes + shape
    if shape < job.shapes:
        program = job.programs[index]
        if program:
            if not _plan(job, job.ids[slot], index):
                return False
            job.shape_of[slot] = program.target
            return True
    job.lacking_kind, job.lacking_shape = kind, shape
    return False


def _conclude(job: LinkJob, possible: bool) -> bool:
    """Carry out the plan, or else give its entities their shapes back."""
    for step in range(job.planned):
        at = 2 * (step if possible else job.planned - 1 - step)
        subject, index = job.plan[at], job.plan[at + 1]
        if possible and index < 0:
            _drop(job, job.relations[~index], subject)
        elif possible:
            follow(job, subject, job.place_of[subject & SLOT_MASK], index)
        elif index >= 0:
            job.shape_of[subject & SLOT_MASK] = index % job.shapes
    return possible


def _drop(job: LinkJob, relation: Relation, row: int) -> None:
    lists, records = relation.lists, relation.records
    if not records or row in records.handles:
        job.ledger.note(row, ~relation.index)
    lists.unthread(row, lists.neighbours(2 * row), lists.neighbours(2 * row + 1))
    lists.unindexed = True
