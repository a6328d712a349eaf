"""Finishing a piece of work that Ctrl-C or a lack of memory may cut short at any line.

A `finally` clause is no guard, as the interrupt can land on its first line. So Covey writes such
work to bear being done twice, and does it again from an `except BaseException`.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import TypeVarTuple

Ts = TypeVarTuple("Ts")


def uninterrupted(work: Callable[[*Ts], object], *args: *Ts) -> None:
    """Call `work`. If it is cut short, call it again before the exception goes on."""
    try:
        work(*args)
    except BaseException:
        work(*args)
        raise


@contextlib.contextmanager
def never_swallowed() -> Iterator[None]:
    """End the block in `KeyboardInterrupt` if Ctrl-C came, even where a library dropped that.

    Python only prints what is raised in a finaliser or a ctypes callback, and ctypes and `import`
    turn it into errors of their own. Numba spends much of its time in those.
    """
    heard = []

    def hear(number: int, frame: object) -> None:
        heard.append(interrupt := KeyboardInterrupt())
        raise interrupt

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    try:
        signal.signal(signal.SIGINT, hear)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if heard:
            raise heard[0] from None
