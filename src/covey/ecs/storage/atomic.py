"""Changes that an interrupt cannot tear.

A change first checks and allocates, which nobody can see. Then come its steps, each written to bear
being done twice. If Ctrl-C or a `MemoryError` cuts one short, the views are dropped, and the change
goes on from that step. So it is made whole or not at all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from covey.ecs.storage.tables import Tables
from covey.errors import Failures

Step = Callable[[], object]

_DEEP, _HEADROOM = 8, 40
"""Hooks this deep may recurse without end: the stack must run out before a change, not in it."""


def carry_out(store: Tables, steps: Sequence[Step], failures: Failures | None = None) -> None:
    """Take each step. An interrupt joins `failures`, or without them is raised at the end.

    A `MemoryError` that a second try overcomes is dropped, as the change has then been made.
    """
    held = Failures() if failures is None else failures
    depth, done, stuck = store.changing, 0, -1
    if depth > _DEEP:
        _descend(_HEADROOM)
    if store.abandoned and not depth:
        _forget_hooks(store)
    while True:
        try:
            store.changing = depth + 1
            while done < len(steps):
                if done == stuck:
                    _redo(store, steps[done])
                else:
                    steps[done]()
                done += 1
            store.changing = depth
            break
        except BaseException as error:
            store.changing = depth
            if done == stuck and isinstance(error, Exception):
                store.abandoned = True
                raise
            if not isinstance(error, MemoryError):
                held.append(error)
            stuck = done
    if failures is None:
        held.propagate()


def finish(store: Tables, error: BaseException, step: Step) -> None:
    """Do as `carry_out` does, for a change of one step that `error` has just cut short."""
    _redo(store, step)
    if not isinstance(error, MemoryError):
        raise error


def _descend(frames: int) -> None:
    if frames:
        _descend(frames - 1)


def _redo(store: Tables, step: Step) -> None:
    store.repair()
    step()
    store.recount()


def _forget_hooks(store: Tables) -> None:
    for observer in (*store.all_observers(), *store.life_cycles.values()):
        observer.enqueued.clear()
        observer.leaving.clear()
    store.abandoned = False
