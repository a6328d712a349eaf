"""`read`, and the `Scene` and `Prefab` that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Self

from covey.ecs.components.classes import NeverComponent, by_class
from covey.ecs.entities.entity import Entity
from covey.errors import UnknownPrefabError
from covey.host import bundle
from covey.persist.classes import TypeRegistry, Types
from covey.persist.files import checked_path
from covey.scenes import document, spawning
from covey.scenes.document import Location
from covey.scenes.templates import Outline, Template, same_form
from covey.scenes.values import Reader
from covey.world import World, internals


def read(path: str | os.PathLike[str], types: Types = ()) -> Scene:
    """Read a .toml or .json scene, or raise `FormatError` with the location that is wrong.

    `types` lists your classes, or modules that hold them. The file can name those and Covey's own.

    The file may be in UTF-8 or Windows-1252, or in UTF-16 or UTF-32 with a byte-order mark. Line
    endings and the suffix's letter case do not matter. Accents in names are normalised to NFC.
    """
    name = checked_path(path)
    reader = Reader(TypeRegistry(types))
    location = Location(name)
    return Scene(Outline(document.load(bundle.located(name), location), location, reader), location)


class _Unchanging(NeverComponent):
    """A snapshot of a component or resource that holds one shares it."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Prefab(_Unchanging):
    """An entity and its children, to spawn any number of times. Get one from `scene.prefabs`."""

    def __init__(self, template: Template) -> None:
        self._template = template

    def spawn(
        self,
        world: World,
        *overrides: object,
        name: str | None = None,
        parent: Entity | None = None,
    ) -> Entity:
        """Spawn it with values of its own, and return the top entity.

        Each override replaces the top entity's component of the same class, or is added.
        A refused spawn changes nothing.
        """
        root = spawning.Root(by_class(overrides), name, parent)
        return spawning.spawn(internals(world).store, (self._template,), root)[0]

    def __repr__(self) -> str:
        return f"<Prefab {self._template.location.step!r}>"


class Scene(_Unchanging):
    """What one file describes. It belongs to no world, and never changes. Get one from `read`."""

    def __init__(self, outline: Outline, location: Location) -> None:
        self._entities = outline.entities
        self._prefabs = _Prefabs({k: Prefab(v) for k, v in outline.prefabs.items()}, location)
        self._file = location.step

    @property
    def prefabs(self) -> Mapping[str, Prefab]:
        """The prefabs by name, in the file's order."""
        return self._prefabs

    def spawn(self, world: World) -> list[Entity]:
        """Spawn the file's entities, and return them in its order, without their children.

        Hooks and `on_start` run once all are in place. A refused spawn changes nothing.
        """
        return spawning.spawn(internals(world).store, self._entities)

    def __repr__(self) -> str:
        counts = f"{len(self._prefabs):,} prefabs, {len(self._entities):,} entities"
        return f"<Scene {self._file!r}: {counts}>"


class _Prefabs(Mapping[str, Prefab]):
    def __init__(self, prefabs: dict[str, Prefab], location: Location) -> None:
        self._by_name = prefabs
        self._location = location

    def __getitem__(self, name: str) -> Prefab:
        found = self._by_name.get(name) or self._by_name.get(same_form(str(name)))
        if found is None:
            raise UnknownPrefabError(
                str(self._location.unknown("prefab", str(name), self._by_name))
            )
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)
