"""`Binding`: all that the compiler knows of a system's parameter.

A kernel reads everything from one header of int64 cells. A binding fills its own cells before a
run, and writes the piece of the loop that makes an argument of them.
"""

from collections.abc import Sequence
from typing import Any


class Unusable(Exception):
    """A parameter holds something that compiled code cannot take; the message says what."""


class Binding:
    """One parameter of one compiled system. Only `argument` has no default."""

    width = 0
    """The number of cells."""
    every_run = False
    """Whether `cells` is called before each run, or only after storage has moved."""
    varies = False
    """Whether its type depends on a value, so that each run must ask if it `is_stale`."""
    finishes = False
    """Whether it has a `finish`."""
    reads_any_row = False
    """Whether it reads its classes live in other rows, which a parallel system must not write."""

    sees_doomed = False
    """Whether it reads the `DOOMED` marks of the run's command buffer."""

    def __init__(self, name: str, classes: Sequence[type] = (), optional: bool = False) -> None:
        self.name, self.classes, self.optional = name, classes, optional

    def brings(self) -> Sequence[type]:
        """The classes whose values it brings into compiled code."""
        return self.classes

    def argument(self, loop: Any, at: int) -> str:
        """Give the expression for one row's value, adding what that needs to a `jit.loop.RowLoop`.

        Its cells start at `at`. Called only on a cache miss, so this is where to import Numba.
        """
        raise NotImplementedError

    def identity(self, classes: list[type]) -> object:
        """All about the parameter that shapes the machine code, for the cache key."""
        numbers = list(map(classes.index, self.brings()))
        return self.name, type(self).__name__, self.optional, numbers

    def prepare(self, names: set[str]) -> None:
        """Load the machine code that its methods call, if they are among the system's `names`."""

    def crowd(self) -> tuple[Any, Any] | None:
        """After `cells`: a selector, and its entities' places, neighbours side by side."""
        return None

    def cells(self) -> Sequence[int]:
        """Give the cells' values. What they point at must stay alive until the next call."""
        return ()

    def renewal(self) -> tuple[int, int] | None:
        """After `cells`, if `every_run`: how machine code does that work; None if it cannot.

        Give the addresses of a `Loop` and of its one argument, which hold until storage moves. It
        leaves the cells as they are, and returns 0 where Python must call `cells` after all.
        Give `(0, 0)` if the cells hold until Python next runs.
        """
        return None

    def finish(self) -> None:
        """Called after each run, also a failed one, if `finishes` is set."""

    def is_shared(self) -> bool:
        """Whether it has a copy of a value which another system may write by another name."""
        return False

    def repeat(self, fault: str, about: Sequence[Any], values: list[int]) -> None:
        """If this binding's code left with the `Fault`, do in Python what failed, to raise."""

    def is_known(self) -> bool:
        """Whether its type can be told now."""
        return True

    def is_stale(self) -> bool:
        """Get ready for a run. If true, `inspect`, `require` and `cells` are called first."""
        return False

    def inspect(self) -> object:
        """Give a key for its type in this run, or raise `Unusable`. Each key has its kernel."""
        return None

    def require(self) -> None:
        """Raise if there is no value to run with."""
