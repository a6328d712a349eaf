"""Worlds of esper and tcod-ecs, for benchmarks that hold several at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import esper


@contextmanager
def esper_world() -> Iterator[None]:
    """Give esper, whose world is global, an empty one; free it afterwards."""
    esper.clear_database()
    try:
        yield
    finally:
        esper.clear_database()
