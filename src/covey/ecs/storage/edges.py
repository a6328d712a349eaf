"""Edges: each one kind of change to one shape, worked out once.

An edge knows the new shape, and which views and hooks it concerns. So a change costs nothing for
the queries that it does not touch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import IntEnum

from covey.ecs.components.classes import Owned
from covey.ecs.components.packed import layout_of
from covey.ecs.storage.observers import Observer
from covey.ecs.storage.pool import Pool
from covey.ecs.storage.shapes import NOBODY, Shape, Shapes
from covey.ecs.storage.views import View


class Op(IntEnum):
    ADD = 0
    REMOVE = 1
    ENABLE = 2
    DISABLE = 3
    DESPAWN = 4


def shape_after(shapes: Shapes, old: Shape, op: Op, classes: tuple[type, ...]) -> Shape:
    if op is Op.DESPAWN:
        return shapes.table[NOBODY]
    if op is Op.ADD:
        return shapes.intern(tuple(dict.fromkeys(old.classes + classes)), old.off)
    if op is Op.DISABLE:
        return shapes.intern(old.classes, old.off | set(classes).intersection(old.classes))
    kept = tuple(c for c in old.classes if op is Op.ENABLE or c not in classes)
    return shapes.intern(kept, old.off.difference(classes))


class Edge:
    """All that follows from one kind of change to an entity of one shape."""

    __slots__ = (
        "entered",
        "entering",
        "exited",
        "had_objects",
        "leaving",
        "lost",
        "observed",
        "pool",
        "refreshers",
        "released",
        "shape",
        "target",
        "updates",
        "written",
    )

    def __init__(
        self,
        old: Shape,
        new: Shape,
        replaced: set[type],
        views: Iterable[View],
        observers: Iterable[Observer],
        life_cycle: Callable[[type[Owned]], Observer],
        pool: Callable[[type], Pool],
    ) -> None:
        self.shape = new
        self.target, self.had_objects = new.number, old.has_objects
        had, has = set(old.classes), set(new.classes)
        self.lost = lost = [cls for cls in old.classes if cls not in has]
        self.released = tuple(pool(cls) for cls in lost if layout_of(cls))

        self.pool: Pool | None = None
        """For the inline add and remove: that of the one packed class that is added or removed."""
        self.written: tuple[tuple[type, Pool], ...] = ()
        """For the inline spawn: its packed classes."""

        self.entered: list[View] = []
        self.exited: list[View] = []
        self.refreshers: list[Callable[[int], None]] = []
        swapped = [cls for cls in replaced if not layout_of(cls)]  # A handle outlives a replace.
        for view in views:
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
            each for each in observers if not each.key(old) == each.key(between) == each.key(new)
        ]
        # Behaviours start before query hooks see them, and stop after.
        stops = [c for c in old.classes if c in replaced or c not in has]
        starts = [c for c in new.classes if c in replaced or c not in had]
        self.leaving: tuple[Observer, ...] = (
            *(observer for observer in hooks if observer.key(old) is not None),
            *(life_cycle(cls) for cls in stops if issubclass(cls, Owned)),
        )
        self.entering: tuple[Observer, ...] = (
            *(life_cycle(cls) for cls in starts if issubclass(cls, Owned)),
            *(observer for observer in hooks if observer.key(new) is not None),
        )
        self.observed = bool(self.leaving or self.entering)


class Outgoing:
    """The edges that are known from one shape."""

    __slots__ = ("adds", "despawn", "edges", "removes")

    def __init__(self) -> None:
        self.edges: dict[tuple[Op, tuple[type, ...]], Edge] = {}
        # Those that touch no hook, which `Entity` and `World` follow inline.
        self.adds: dict[object, Edge] = {}
        self.removes: dict[object, Edge] = {}
        self.despawn: Edge | None = None
