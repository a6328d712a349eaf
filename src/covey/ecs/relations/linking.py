"""Making and dropping links one by one, with their marks and hooks. Each change is atomic.

The caller has checked that the ends are alive, and that the world is not locked.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from covey.ecs.events.subscriptions import Subscription
from covey.ecs.relations import walks
from covey.ecs.relations.table import OUT, LinkTable
from covey.ecs.storage import changes
from covey.ecs.storage.atomic import Step, carry_out, finish
from covey.ecs.storage.changes import Newcomer
from covey.ecs.storage.observers import Hook, Observer
from covey.ecs.storage.slots import SLOT_MASK
from covey.ecs.storage.tables import Tables
from covey.errors import CoveyValueError, Failures

Pair = tuple[int, int]
"""A source and a target."""


def check_acyclic(table: LinkTable, source: int, target: int) -> None:
    if table.rules.acyclic and walks.would_loop(table, source, target):
        name, label = table.cls.__name__, table.store.label
        raise CoveyValueError(
            f"{label(source)} cannot be linked to {label(target)}: that would make a cycle, and "
            f"{name} is acyclic. Unlink one of the links that lead back first."
        )


def link(table: LinkTable, source: int, value: Any, target: int) -> None:
    """Link by a value, which for a packed class is a record. The link closes no barred cycle."""
    if table.listeners:
        failures = Failures()
        _begin(table)
        carry_out(table.store, _Heard(table, (source, target), failures, value).steps(), failures)
        failures.propagate()
        return
    table.reserve(1, max(source & SLOT_MASK, target & SLOT_MASK))
    try:
        _link(table, source, value, target)
    except BaseException as error:
        finish(table.store, error, lambda: _link(table, source, value, target))


def unlink(table: LinkTable, pairs: Sequence[Pair], failures: Failures, spared: int = 0) -> None:
    """Drop those of these links that are there. The entity `spared` keeps its mark."""
    if table.listeners:
        heard = (_Heard(table, pair, failures, spared=spared) for pair in pairs)
        _begin(table)
        carry_out(table.store, [step for each in heard for step in each.steps()], failures)
        return
    try:
        drop(table, pairs, spared)
    except BaseException as error:
        finish(table.store, error, lambda: drop(table, pairs, spared))


def drop(table: LinkTable, pairs: Sequence[Pair], spared: int = 0) -> None:
    """Do as `unlink` with no hook, as a step of an atomic change."""
    for source, target in pairs:
        if row := table.find(source, target):
            drop_row(table, row, spared)


def drop_row(table: LinkTable, row: int, spared: int) -> None:
    lists = table.lists
    for half in (2 * row, 2 * row + 1):
        number = lists.owner[half]
        alone = not number & 1 and lists.previous[half] == half
        if alone and number >> 1 != spared & SLOT_MASK:
            changes.put_mark(table.store, table.store.id_in(number >> 1), table.mark, False)
    table.values.drop(row)
    lists.remove(row)


def put(table: LinkTable, source: int, value: Any, target: int) -> None:
    """Add or replace a link for which there is room, and leave the marks. It bears repeating."""
    lists, start, end = table.lists, source & SLOT_MASK, target & SLOT_MASK
    if row := lists.find(start, end):
        table.values.put(row, value)
        return
    table.note((source, target))
    row = lists.coming_row()
    table.values.put(row, value)
    lists.add(row, start, end)


def _link(table: LinkTable, source: int, value: Any, target: int) -> None:
    lists, rules = table.lists, table.rules
    if rules.exclusive and not rules.symmetric and (half := lists.first[2 * (source & SLOT_MASK)]):
        # As a change of parent is. The source keeps its row and its mark.
        if lists.owner[half + 1] >> 1 != target & SLOT_MASK:
            table.note((source, target))
            table.values.drop(half >> 1)
            lists.remove(half >> 1)
            lists.add(half >> 1, source & SLOT_MASK, target & SLOT_MASK)
        table.values.put(half >> 1, value)
        return
    if rules.exclusive:
        for end, old in _rivals(table, source, target):
            drop(table, ((end, old),), end)
    put(table, source, value, target)
    changes.put_mark(table.store, source, table.mark, True)
    if table.rules.symmetric:
        changes.put_mark(table.store, target, table.mark, True)


def _rivals(table: LinkTable, source: int, target: int) -> list[Pair]:
    """Return the exclusive links that a new one replaces, each from the end that they share."""
    found = []
    if (old := table.target(source)) and old != target:
        found.append((source, old))
    if (
        table.rules.symmetric
        and source != target
        and (old := table.target(target)) not in (0, source)
    ):
        found.append((target, old))
    return found


def subscribe(table: LinkTable, fn: Callable[..., object], *, linking: bool) -> Subscription:
    hook = Hook(fn, None)
    hooks = table.observer.enters if linking else table.observer.exits

    def remove(subscription: Subscription) -> None:
        hook.fn = hook.keeps = None
        hooks.pop(hook, None)
        table.listen(-1)

    hook.keeps = subscription = Subscription(fn, remove)
    table.listen(1)
    hooks[hook] = None
    return subscription


def enqueue(table: LinkTable, source: int, target: int) -> None:
    """Note for the `on_link` hooks a link that was `put`. Call `flush` once all are made."""
    table.observer.enqueue(table.key(source, target), table.observer.enters)


def flush(table: LinkTable, failures: Failures) -> None:
    observer = table.observer
    if observer.enqueued:
        calls = [partial(observer.flush, key, failures) for key in observer.enqueued]
        carry_out(table.store, calls, failures)


def _begin(table: LinkTable) -> None:
    if not table.store.is_changing():  # Forget the calls of a change that gave up.
        table.observer.enqueued.clear()
        table.observer.leaving.clear()


_UNLINK = object()


class _Heard:
    """A link or an unlink that hooks hear of, as its steps. To them a replacement is both.

    Exit hooks come first, and may change anything. So what is to go is worked out again after
    each. An observer knows a link by its `key`, and a query's row by its id.
    """

    def __init__(
        self,
        table: LinkTable,
        pair: Pair,
        failures: Failures,
        value: Any = _UNLINK,
        spared: int = 0,
    ) -> None:
        self.table, self.pair, self.failures = table, pair, failures
        self.value, self.spared = value, spared
        self.told: set[tuple[Observer, int]] = set()
        self.begun: dict[int, list[Observer]] = {}
        self.due: dict[int, Sequence[Observer]] = {}
        self.possible = True

    def steps(self) -> tuple[Step, ...]:
        return self._leave, self._commit, *changes.entering(self.due, self.failures)

    def _leave(self) -> None:
        while self._is_possible():
            untold = next((each for each in self._leaving() if each not in self.told), None)
            if untold is None:
                self.table.reserve(1, max(id & SLOT_MASK for id in self.pair))
                return
            observer, key = untold
            observer.leave(key, self.begun.setdefault(key, []), self.failures)
            self.told.add(untold)
        self.due.clear()

    def _is_possible(self) -> bool:
        self.possible = self.possible and all(map(self.table.store.alive, self.pair))
        if self.possible and self.told and self.value is not _UNLINK:
            try:
                check_acyclic(self.table, *self.pair)
            except CoveyValueError as error:
                self.possible = False
                self.failures.append(error)
        return self.possible

    def _leaving(self) -> Iterator[tuple[Observer, int]]:
        """Yield each observer that is to hear of an exit, and leave in `due` those of entries."""
        table, linking = self.table, self.value is not _UNLINK
        ends = 2 if table.rules.symmetric else 1
        going = _rivals(table, *self.pair) if linking and table.rules.exclusive else []
        going += [self.pair] if table.find(*self.pair) else []
        wanted = {id: False for pair in going for id in pair[:ends] if table.has_one(id)}
        wanted.pop(self.spared, None)
        self.due.clear()
        if linking:
            wanted |= dict.fromkeys(self.pair[:ends], True)
            self.due[table.key(*self.pair)] = (table.observer,)
        for id, on in wanted.items():
            if table.has(id, OUT) != on:
                edge = changes.mark_edge(table.store, id, table.mark, on)
                self.due[id] = edge.entering
                yield from ((observer, id) for observer in edge.leaving)
        yield from ((table.observer, table.key(*pair)) for pair in going)

    def _commit(self) -> None:
        table, store = self.table, self.table.store
        if self.possible and self.value is _UNLINK:
            drop(table, (self.pair,), self.spared)
        elif self.possible:
            _link(table, self.pair[0], self.value, self.pair[1])
        for key, observers in self.begun.items():
            # A hook may have seen to it that what was told to be leaving stays.
            if observers == [table.observer]:
                stayed = observers if table.row_of(key) else []
            else:
                shape = store.shape(key) if store.alive(key) else None
                stayed = [each for each in observers if shape and each.key(shape) is not None]
            self.due[key] = tuple(dict.fromkeys((*self.due.get(key, ()), *stayed)))
            for observer in observers:
                observer.leaving.pop(key, None)


class Link(NamedTuple):
    table: LinkTable
    source: int
    value: Any
    """As the table takes it: a record, if the class is packed."""
    target: int


def spawn_linked(store: Tables, newcomers: list[Newcomer], links: Sequence[Link]) -> list[int]:
    """Make entities with their links, and only then call hooks.

    Each link leads out of one of the `coming_id`s, breaks no rule and replaces no other.
    """
    if not links:
        return changes.spawn(store, newcomers)
    index_of = {store.coming_id(index): index for index in range(len(newcomers))}
    # A symmetric link to a living entity changes that one too, so it is made just afterwards.
    at_once: list[Link] = []
    afterwards: deque[Link] = deque()
    for each in links:
        changes_another = each.table.rules.symmetric and each.target not in index_of
        (afterwards if changes_another else at_once).append(each)

    counts = Counter(each.table for each in at_once)
    ends = (id for each in at_once for id in (each.source, each.target))
    last_slot = max((id & SLOT_MASK for id in ends), default=0)
    for table, count in counts.items():
        table.reserve(count, last_slot)
    for table, source, _, target in at_once:
        for id in (source, target) if table.rules.symmetric else (source,):
            newcomer = newcomers[index_of[id]]
            newcomers[index_of[id]] = newcomer._replace(values=newcomer.values | {table.mark: ()})
    attach_last, failures = newcomers[-1].attach, Failures()

    def attach_with_links(id: int) -> None:
        """The last newcomer brings the links, as all their ends are alive by then."""
        if attach_last is not None:
            attach_last(id)
        for table, source, value, target in at_once:
            put(table, source, value, target)
            enqueue(table, source, target)

    def finish() -> None:
        for table in counts:
            flush(table, failures)
        while afterwards:
            if store.alive(afterwards[0].source) and store.alive(afterwards[0].target):
                failures.call(link, *afterwards[0])
            afterwards.popleft()
        failures.propagate()

    newcomers[-1] = newcomers[-1]._replace(attach=attach_with_links)
    try:
        ids = changes.spawn(store, newcomers)
        finish()
    except BaseException as error:
        failures.insert(0, error)
        finish()
    return ids
