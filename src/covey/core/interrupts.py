"""Finishing a piece of work that Ctrl-C or a lack of memory may cut short at any line.

A `finally` clause is no guard, as the interrupt can land on its first line. So Covey writes such
work to bear being done twice, and does it again from an `except BaseException`.
"""

from collections.abc import Callable
from typing import TypeVarTuple

Ts = TypeVarTuple("Ts")


def surely(work: Callable[[*Ts], object], *args: *Ts) -> None:
    """Call `work`. If it is cut short, call it again before the exception goes on."""
    try:
        work(*args)
    except BaseException:
        work(*args)
        raise
