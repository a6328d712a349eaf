"""Shapes, and the cached edges between them.

A shape is a set of component classes with their switches. Each slot records its shape's number, and
no data moves when that changes. An edge is one kind of change to one shape, worked out once: the
new shape, and which query indexes and hooks it concerns. So a change costs nothing for the queries
that it does not touch.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import IntEnum
from types import FunctionType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from covey.core.components.classes import SELF, Owned, matches
from covey.core.components.packed import layout_of
from covey.core.storage.slots import Slots

if TYPE_CHECKING:
    from covey.core.entities.store import Store
    from covey.core.query.hooks import Observer
    from covey.core.storage.pool import Pool

NOBODY = 0
"""The number of the shape of a free slot, which matches nothing."""

_FEW = 2048
"""Shapes kept without asking whether any entity still has them."""

Pick = tuple[Any, ...]
"""The exact class chosen for each term of a query; None for an absent optional term."""


class Op(IntEnum):
    ADD = 0
    REMOVE = 1
    ENABLE = 2
    DISABLE = 3
    DESPAWN = 4


class Picker(Hashable, Protocol):
    def pick(self, shape: Shape) -> Pick | None:
        """Return the classes that make this shape's row, or None if it does not match."""


class View(Protocol):
    """An index of the slots that match, told of each change just after it is made."""

    @property
    def selector(self) -> Picker: ...
    def enter(self, slot: int) -> None: ...
    def exit(self, slot: int) -> None: ...
    def enter_many(self, slots: Slots) -> None: ...
    def exit_many(self, slots: Slots) -> None: ...
    def refresher(self) -> Callable[[int], None] | None:
        """Return what to call when a row still matches but holds other components."""

    def close(self) -> None:
        """End any running loop: the view is told of no more changes."""


class Shape:
    """Some component classes and their switches. `classes` is in the order of `canonical`."""

    __slots__ = (
        "_found",
        "_picks",
        "classes",
        "edges",
        "has_objects",
        "number",
        "off",
        "quick_adds",
        "quick_despawn",
        "quick_removes",
        "readers",
    )

    def __init__(self, number: int, classes: tuple[type, ...], off: frozenset[type]) -> None:
        self.number = number
        self.classes = classes
        self.off = off
        self.has_objects = not all(map(layout_of, classes))
        self._found: dict[type, tuple[type, ...]] = {}
        self._picks: dict[Picker, Pick | None] = {}
        self.edges: dict[tuple[Op, tuple[type, ...]], Edge] = {}
        self.readers: dict[object, Callable[[int], Any]] = {}
        # Edges that touch one object component and no hook, which Entity follows inline.
        self.quick_adds: dict[object, Edge] = {}
        self.quick_removes: dict[object, Edge] = {}
        self.quick_despawn: Edge | None = None

    def find(self, base: type) -> tuple[type, ...]:
        """Return the classes here that match `base`: itself first, then in the order added."""
        found = self._found.get(base)
        if found is None:
            layout = layout_of(base)  # It may be `type(handle)`.
            meant = base if layout is None else layout.cls
            related = [cls for cls in self.classes if matches(cls, meant)]
            if len(related) > 1:
                related.sort(key=lambda cls: cls is not meant)
            found = self._found[base] = tuple(related)
        return found

    def active(self, base: type) -> type | None:
        """Return the first class that matches `base` and is switched on."""
        for cls in self.find(base):
            if cls not in self.off:
                return cls
        return None

    def pick(self, selector: Picker) -> Pick | None:
        if selector not in self._picks:
            self._picks[selector] = None if self.number == NOBODY else selector.pick(self)
        return self._picks[selector]

    def forget_edges(self) -> None:
        for cache in (self.edges, self.readers, self.quick_adds, self.quick_removes):
            cache.clear()
        self.quick_despawn = None


def canonical(classes: tuple[type, ...]) -> tuple[type, ...]:
    """Order classes so that the order added is kept only where a base class could observe it.

    Were it kept for all, eight tags that come and go would make 100,000 shapes and not 256.
    """
    ordered = {cls: None for cls in classes if _may_share_a_base(cls)}
    plain = [cls for cls in classes if cls not in ordered]
    plain.sort(key=lambda cls: (cls.__qualname__, cls.__module__))
    return (*plain, *ordered)


def _may_share_a_base(cls: type) -> bool:
    """Return whether a class has a base, or the public methods that a Protocol matches by."""
    if len(cls.__mro__) > 2:
        return True
    public = (member for name, member in vars(cls).items() if not name.startswith("_"))
    return not layout_of(cls) and any(isinstance(member, FunctionType) for member in public)


class Edge:
    """All that follows from one kind of change to an entity of one shape."""

    __slots__ = (
        "entered",
        "entering",
        "exited",
        "leaving",
        "lost",
        "observed",
        "refreshers",
        "released",
        "shape",
        "target",
        "updates",
    )

    def __init__(self, store: Store, old: Shape, new: Shape, replaced: set[type]) -> None:
        self.shape = new
        self.target = new.number
        had, has = set(old.classes), set(new.classes)
        self.lost = lost = [cls for cls in old.classes if cls not in has]
        self.released: tuple[Pool, ...] = tuple(store.pool(c) for c in lost if layout_of(c))

        self.entered: list[View] = []
        self.exited: list[View] = []
        self.refreshers: list[Callable[[int], None]] = []
        swapped = [cls for cls in replaced if not layout_of(cls)]  # A handle outlives a replace.
        for view in store.views.values():
            before, after = old.pick(view.selector), new.pick(view.selector)
            if before is None or after is None:
                if before is not after:
                    (self.entered if before is None else self.exited).append(view)
            elif (before != after or any(c in before for c in swapped)) and view.refresher():
                self.refreshers.append(view.refresher())  # type: ignore[arg-type]
        self.updates: tuple[Callable[[int], None], ...] = (
            *(view.exit for view in self.exited),
            *(view.enter for view in self.entered),
            *self.refreshers,
        )

        # To a hook, a replacement is a removal and then an addition.
        kept = tuple(cls for cls in old.classes if cls not in replaced)
        between = Shape(old.number, kept, old.off) if replaced else old
        hooks = [
            observer
            for observer in store.observers.values()
            if not observer.key(old) == observer.key(between) == observer.key(new)
        ]
        # Behaviours start before query hooks see them, and stop after.
        stops = [c for c in old.classes if c in replaced or c not in has]
        starts = [c for c in new.classes if c in replaced or c not in had]
        self.leaving: tuple[Observer, ...] = (
            *(observer for observer in hooks if observer.key(old) is not None),
            *(store.life_cycle(cls) for cls in stops if issubclass(cls, Owned)),
        )
        self.entering: tuple[Observer, ...] = (
            *(store.life_cycle(cls) for cls in starts if issubclass(cls, Owned)),
            *(observer for observer in hooks if observer.key(new) is not None),
        )
        self.observed = bool(self.leaving or self.entering)


class Shapes:
    """The shapes of one world, by number."""

    __slots__ = ("_by_content", "_limit", "_store", "_vacant", "quick_spawns", "table")

    def __init__(self, store: Store) -> None:
        self._store = store
        self.table = [Shape(NOBODY, (), frozenset())]
        self._by_content: dict[tuple[tuple[type, ...], frozenset[type]], Shape] = {}
        self._vacant: list[int] = []
        self._limit = _FEW
        self.quick_spawns: dict[tuple[type, ...], Edge] = {}

    def intern(self, classes: tuple[type, ...], off: frozenset[type] = frozenset()) -> Shape:
        """Return the one shape with these classes, of which `off` are switched off."""
        key = (canonical(classes), off)
        shape = self._by_content.get(key)
        if shape is None:
            if not self._vacant:
                self._vacant.append(len(self.table))
                self.table.append(self.table[NOBODY])
            shape = self._by_content[key] = Shape(self._vacant.pop(), *key)
            self.table[shape.number] = shape
            self._store.seen.update(classes)
        return shape

    def edge(self, number: int, op: Op, classes: tuple[type, ...] = ()) -> Edge:
        """Return the edge for a change to exact classes. A spawn is an ADD to NOBODY.

        Follow it at once: the next call here, or any hook, may outdate it.
        """
        old = self.table[number]
        edge = old.edges.get((op, classes))
        if edge is None:
            if len(self._by_content) > self._limit or len(old.edges) > self._limit:
                self._drop_unused()
            replaced = set(classes).intersection(old.classes) if op is Op.ADD else set()
            edge = Edge(self._store, old, self._after(old, op, classes), replaced)
            old.edges[op, classes] = edge
            if not edge.observed:
                self._offer_inline(old, op, classes, edge)
        return edge

    def forget_edges(self) -> None:
        """Call when a view or hook comes or goes."""
        self.quick_spawns.clear()
        for shape in self.table:
            if shape.edges or shape.readers:
                shape.forget_edges()

    def matching(self, selector: Picker) -> NDArray[np.bool_]:
        """Return, for each slot, whether it matches. Costs a pass over all slots."""
        hits = np.array([shape.pick(selector) is not None for shape in self.table])
        shape_of = self._store.shape_of
        return hits.take(shape_of, mode="clip") if hits.any() else np.zeros(len(shape_of), bool)

    def _offer_inline(self, old: Shape, op: Op, classes: tuple[type, ...], edge: Edge) -> None:
        """File an edge where `Entity` and `world.spawn` look first, if it only edits a dict."""
        if op is Op.DESPAWN:
            old.quick_despawn = edge
        elif any(map(layout_of, classes)) or not edge.shape.has_objects:
            return
        elif old.number == NOBODY:
            self.quick_spawns[(SELF, *classes)] = edge
        elif len(classes) == 1 and op is Op.ADD:
            old.quick_adds[classes[0]] = edge
        elif len(classes) == 1 and op is Op.REMOVE and classes[0] in old.classes:
            old.quick_removes[classes[0]] = edge

    def _after(self, old: Shape, op: Op, classes: tuple[type, ...]) -> Shape:
        if op is Op.DESPAWN:
            return self.table[NOBODY]
        if op is Op.ADD:
            return self.intern(tuple(dict.fromkeys(old.classes + classes)), old.off)
        if op is Op.DISABLE:
            return self.intern(old.classes, old.off | set(classes).intersection(old.classes))
        kept = tuple(c for c in old.classes if op is Op.ENABLE or c not in classes)
        return self.intern(kept, old.off.difference(classes))

    def _drop_unused(self) -> None:
        self.forget_edges()
        counts = np.bincount(self._store.shape_of, minlength=len(self.table)).tolist()
        for key, shape in list(self._by_content.items()):
            if not counts[shape.number]:
                del self._by_content[key]
                self.table[shape.number] = self.table[NOBODY]
                self._vacant.append(shape.number)
        self._limit = max(_FEW, 2 * len(self._by_content))
