"""Views: the indexes that storage keeps true for the layers above, and finding those concerned."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Generic, Protocol, TypeVar

from covey.ecs.storage.shapes import Picker, Shapes, bases_of
from covey.ecs.storage.slots import Move, Slots
from covey.errors import CoveyRuntimeError


class Selecting(Protocol):
    @property
    def selector(self) -> Picker: ...


class View(Selecting, Protocol):
    """An index of the places that match, told of each change just after it is made.

    It holds no state: after an interrupt, or a restore that changes much, it is closed, and made
    anew when next used.
    """

    def enter(self, place: int, /) -> None: ...
    def exit(self, place: int, /) -> None: ...
    def enter_many(self, places: Slots, /) -> None: ...
    def exit_many(self, places: Slots, /) -> None: ...
    def move(self, move: Move, /) -> None:
        """Entities are about to change their places. A loop that is running goes on as it would."""

    def refresher(self) -> Callable[[int], None] | None:
        """Return what to call when a row still matches but holds other components."""

    def renew(self) -> None:
        """A restore has replaced every component, and ends loops as `close` does.

        The view is then told of each place that has another entity or shape: `exit`, then `enter`.
        """

    def close(self) -> None:
        """The view is told of no more changes. A loop with rows left raises `outdated_loop`."""


class Follower(Protocol):
    """State that is kept by place, outside the tables."""

    def prepare_move(self, move: Move) -> Callable[[], None]:
        """Allocate, and return what makes the move. That must bear being called twice."""


def outdated_loop() -> CoveyRuntimeError:
    return CoveyRuntimeError(
        "The world was restored or loaded, or a change was interrupted, inside this loop, so its "
        "remaining rows are gone. Leave the loop then; or loop over list(world.query(Entity)), "
        "and fetch each entity's components as its turn comes."
    )


S = TypeVar("S", bound=Selecting)


class ByComponent(Generic[S]):
    """Views or observers by key, each also filed under one class that it needs.

    A new edge then asks only those that could match, which keeps a world with a class and a query
    for each of a thousand kinds from being quadratic.
    """

    __slots__ = ("_filed", "_serials", "_shapes", "_under", "by_key")

    def __init__(self, shapes: Shapes) -> None:
        self.by_key: dict[Hashable, S] = {}
        self._shapes = shapes
        self._filed: dict[type | None, dict[Hashable, int]] = {}
        self._under: dict[Hashable, type | None] = {}
        self._serials = count()

    def add(self, key: Hashable, item: S) -> None:
        rarity = self._shapes.rarity(item.selector)
        cls = min(rarity, key=lambda c: rarity[c] + len(self._filed.get(c, ())), default=None)
        self._under[key] = cls
        self._filed.setdefault(cls, {})[key] = next(self._serials)
        self.by_key[key] = item

    def remove(self, key: Hashable) -> None:
        del self.by_key[key]
        del self._filed[self._under.pop(key)][key]

    def clear(self) -> None:
        self.by_key.clear()
        self._filed.clear()
        self._under.clear()

    def concerned(self, classes: Iterable[type]) -> list[S]:
        """Return, in the order added, all that could match a shape made of these classes."""
        if not self.by_key:
            return []
        found: dict[Hashable, int] = {}
        for base in (None, *bases_of(classes)):
            found.update(self._filed.get(base, ()))
        return [
            self.by_key[key] for key in sorted(found, key=found.__getitem__) if key in self.by_key
        ]
