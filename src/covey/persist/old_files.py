"""All that Covey knows of the files of earlier releases.

A program always gets today's behaviour. A file of an earlier format is turned into today's as it is
read, so only the readers of saves and recordings use this module.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from covey.persist.builtin_codecs import extended
from covey.persist.chunks import VERSION
from covey.persist.class_schema import ClassSchema, has_fields
from covey.persist.classes import name_of
from covey.persist.graph import Graph
from covey.persist.rebuilding import Chunks, description_of
from covey.persist.save_model import Description, SaveModel
from covey.persist.state import offer_name
from covey.persist.type_registry import TypeRegistry
from covey.world import World, internals

_RELEASES = {1: "0.1", 2: "0.2"}
"""The release that wrote each earlier format."""


class Converter:
    """Turns the parts of one file into today's format. Those of today's format pass unchanged."""

    def __init__(self, version: int, world: World, registry: TypeRegistry) -> None:
        self._version, self._world, self._registry = version, world, registry
        self.release = _RELEASES.get(version)
        """The release that made the file, if its format tells."""

    def save(self, chunks: Chunks) -> Chunks:
        """Convert a save."""
        return self._state(chunks, playing=False)

    def recorded_state(self, chunks: Chunks) -> Chunks:
        """Convert a state in a recording, whose checks must still hold."""
        return self._state(chunks, playing=True)

    def graph(self, graph: Graph) -> None:
        """Convert a graph of values, in place."""
        for form in graph.forms if self._version == 1 else ():
            # Format 1 does not list the `extras` that were unset. Any that may be, were.
            if form.role == "object" and (schema := self._schema(form.name)) is not None:
                form.declared += [n for n in schema.extras if n not in schema.constructor.always]

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Give the world the settings of a recording's time, for as long as it plays."""
        yield

    def as_recorded(self, model: SaveModel) -> SaveModel:
        """Return a canonical model as the release that made the recording would have had it."""
        return model

    def _state(self, chunks: Chunks, *, playing: bool) -> Chunks:
        if self._version == VERSION:
            return chunks
        it = description_of(chunks)
        self.graph(it.graph)
        if self._version == 1:
            self._list_absent(it, playing)
        return [(b"DESC", np.frombuffer(msgspec.msgpack.encode(it), np.uint8)), *chunks[1:]]

    def _schema(self, name: str) -> ClassSchema | None:
        cls = self._registry.get(name)
        return ClassSchema(cls) if has_fields(cls) or extended(cls) else None

    def _list_absent(self, it: Description, playing: bool) -> None:
        """Format 1 does not say whether play removed a resource or action, or it never existed."""
        setup = internals(self._world).end_setup()
        it.unsure = sorted(
            set(map(name_of, setup)).difference(map(it.graph.class_name, it.resources))
        )
        if playing:  # A new action would change the checksum.
            it.removed = [offer_name((c, key)) for c, kept in setup.items() for key in kept.entries]
