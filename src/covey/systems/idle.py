"""Warning of a system that asks for a class while the world holds its namesake."""

from __future__ import annotations

from collections.abc import Iterator

from covey.core.components import namesakes
from covey.core.entities.store import Store
from covey.core.query.namesakes import classes_of, mistaken
from covey.core.query.selector import Selector
from covey.systems.parameters.resource import ResourceParameter
from covey.systems.system import System


def warn_of_idle(systems: list[System], store: Store) -> None:
    """Warn of each such system. Python shows a warning once for the line that steps."""
    seen = {cls.__qualname__: cls for cls in store.seen}
    several = len(seen) < len(store.seen)
    for system in systems:
        suspects = (c for c in _asked(system) if several or seen.get(c.__qualname__, c) is not c)
        if (cls := mistaken(store, suspects)) is not None:
            what = f'System "{system.label}" does not see the {cls.__name__} that entities have.'
            namesakes.warn(what, cls)
        table = system.context.resources
        for parameter in system.signature.parameters:
            # One that is not optional raises, and explains itself.
            if isinstance(parameter, ResourceParameter) and parameter.optional:
                cls = parameter.classes[0]
                missed = table.find(cls) is None and namesakes.namesake(cls, table.values)
                if missed and namesakes.is_replaced(cls):
                    namesakes.warn(
                        f'System "{system.label}" gets None for "{parameter.name}".', cls
                    )


def _asked(system: System) -> Iterator[type]:
    for parameter in system.signature.parameters:
        if parameter.term is not None or parameter.selects:
            yield from classes_of(parameter.selector)
    yield from classes_of(system.signature.selector or Selector(()))
