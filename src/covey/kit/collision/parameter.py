"""`Collisions`: contacts and rays by id, for plain and compiled systems. Both call one kernel."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import EntityId, World
from covey.compiler.bindings import Binding
from covey.ecs.storage.addresses import id_array
from covey.ecs.storage.slots import SLOT_MASK
from covey.errors import CoveyTypeError
from covey.host.structs import Ints, Struct
from covey.kit.collision.contacts import Contacts
from covey.kit.collision.queries import (
    BEGAN,
    CAST,
    NEXT,
    SHAPES,
    TABLE,
    TOUCHING,
    WIDTH,
    Hit,
    Probe,
    check_ray,
)
from covey.kit.collision.rays import CAST_RAY, PLANT
from covey.kit.collision.table import ColliderTable, read_all
from covey.systems.parameters.base import Parameter
from covey.systems.parameters.registry import register
from covey.toolchain.loops import Loop

_SECONDS_A_PAIR, _SECONDS_A_ROW = 1e-6, 3e-6


class Partners(Struct):
    """Pairs of ids, threaded into a list for each slot. Entry n's partner is entry n ^ 1."""

    ids: Ints
    count: int
    next: Ints
    """For each entry, the next with the same id, or -1."""
    first: Ints
    """For each slot, its first entry. That of a slot in no pair is left over, and never cleared."""
    living: Ints
    """The world's id for each slot."""
    slots: int

    def take(self, pairs: NDArray[np.int64], living: NDArray[np.int64]) -> None:
        self.update(ids=np.ascontiguousarray(pairs, np.int64), count=pairs.size)
        if len(self.next) < pairs.size:
            self.reserve(2 * pairs.size, "next")
        self.see(living)
        THREAD.expect(len(pairs) * _SECONDS_A_PAIR)
        THREAD(self)

    def see(self, living: NDArray[np.int64]) -> None:
        self.reserve(len(living), "first")
        self.update(living=living, slots=len(living))


class Cursor(Struct):
    entry: int
    """The last that was given; at first -1."""


def thread(p: Partners) -> int:
    for entry in range(p.count):
        if p.ids[entry] & SLOT_MASK < p.slots:
            p.first[p.ids[entry] & SLOT_MASK] = -1
    for entry in range(p.count - 1, -1, -1):
        slot = p.ids[entry] & SLOT_MASK
        if slot < p.slots:
            p.next[entry], p.first[slot] = p.first[slot], entry
    return 0


def next_partner(p: Partners, id: int, cursor: Cursor) -> int:
    """Return an id's next living partner, or 0."""
    if id & SLOT_MASK >= p.slots:
        return 0
    entry = p.first[id & SLOT_MASK] if cursor.entry < 0 else p.next[cursor.entry]
    while 0 <= entry < p.count and p.ids[entry] == id:
        other: int = p.ids[entry ^ 1]
        if other & SLOT_MASK < p.slots and p.living[other & SLOT_MASK] == other:
            cursor.entry = entry
            return other
        entry = p.next[entry]
    return 0


def read_colliders(t: ColliderTable) -> int:
    return 1 if read_all(t) else 0


THREAD, NEXT_PARTNER, READ = Loop(thread), Loop(next_partner), Loop(read_colliders)


class _Scene(Probe):
    """A transient resource: the colliders as they were when the latest system's run began."""

    def __init__(self, world: World) -> None:
        super().__init__(world, (READ,), _SECONDS_A_ROW)
        self._planted = False

    def read(self) -> None:
        self._planted = False
        self.update()
        if not READ(self.table):
            raise self.refusal()

    def plant(self) -> None:
        if not self._planted:
            PLANT.expect(len(self.table.ids) * _SECONDS_A_ROW)
            PLANT(self.table)
            self._planted = True


class Collisions:
    """A system parameter: what met in the last fixed step, and rays, by id.

    It works in plain, compiled and parallel systems. `touching` and `began` need `add_collision`.
    """

    __slots__ = ("_parameter", "_scene", "_threaded")

    def __init__(self, parameter: _CollisionsParameter) -> None:
        self._parameter, self._scene = parameter, parameter.scene()
        self._threaded: dict[str, Partners] = {}

    def touching(self, id: int) -> list[EntityId]:
        """Return the ids of the living entities that this one met, rising. Costs by how many."""
        return self._partners("touching", id)

    def began(self, id: int) -> list[EntityId]:
        """Return those of them that it was not touching in the step before, the earliest first."""
        return self._partners("began", id)

    def raycast(self, x0: float, y0: float, x1: float, y1: float, mask: int = -1) -> Hit | None:
        """As `kit.raycast`, among the colliders as they were when this system's run began.

        The first ray of a run sorts them into a tree, and each then costs by what it comes near.
        """
        check_ray(x0, y0, x1, y1, mask)
        self._scene.plant()
        id, *rest = self._scene.cast(x0, y0, x1, y1, mask)
        return Hit(id, *rest) if id else None

    def _partners(self, method: str, id: Any) -> list[EntityId]:
        try:
            id = operator.index(id)
        except TypeError:
            raise CoveyTypeError(f"{method} takes an id, not {id!r}. Write entity.id.") from None
        if (partners := self._threaded.get(method)) is None:
            partners = self._threaded[method] = self._parameter.partners(method)
        if partners.slots != len(living := id_array(self._parameter.context.store)):
            partners.see(living)
        found, cursor = [], self._parameter.cursor
        cursor.entry = -1
        while other := NEXT_PARTNER(partners, id, cursor):
            found.append(other)
        return found


@register
class _CollisionsParameter(Parameter):
    annotation = Collisions
    single = True

    def __post_init__(self) -> None:
        self._partners = {"touching": Partners(), "began": Partners()}
        self.cursor = Cursor()

    def partners(self, method: str) -> Partners:
        store = self.context.store
        contacts, partners = store.world.resources[Contacts], self._partners[method]
        partners.take(contacts.pairs if method == "touching" else contacts._began, id_array(store))
        return partners

    def scene(self) -> _Scene:
        world: World = self.context.store.world
        scene = world.resources.get(_Scene) or world.resources.add(_Scene(world), transient=True)
        scene.read()
        return scene

    def value(self, dt: float) -> Collisions:
        return Collisions(self)

    def binding(self) -> Binding:
        return _CollisionsBinding(self)


class _CollisionsBinding(Binding):
    """It readies only what the system's methods need."""

    width, every_run = WIDTH, True

    def __init__(self, parameter: _CollisionsParameter) -> None:
        super().__init__(parameter.name)
        self._parameter, self._cells = parameter, [0] * WIDTH
        self._names: set[str] = set()

    def prepare(self, names: set[str]) -> None:
        self._names = names
        if names & {"touching", "began"}:
            THREAD.machine_code()
            self._cells[NEXT] = NEXT_PARTNER.address()
        if "raycast" in names:
            READ.machine_code()
            PLANT.machine_code()
            self._cells[CAST] = CAST_RAY.address()

    def cells(self) -> Sequence[int]:
        cells = self._cells
        if "raycast" in self._names:
            scene = self._scene = self._parameter.scene()
            scene.plant()
            cells[TABLE], cells[SHAPES] = scene.table.address, scene.shapes.address
        for cell, method in ((TOUCHING, "touching"), (BEGAN, "began")):
            if method in self._names:
                cells[cell] = self._parameter.partners(method).address
        return cells

    def argument(self, loop: Any, at: int) -> str:
        from covey.kit.collision.compiled import CollisionsType

        handle: str = loop.handle(self.name, CollisionsType(), loop.cells(at))
        return handle

    def repeat(self, fault: str, about: Sequence[Any], values: list[int]) -> None:
        if fault == "ray":
            check_ray(float(np.int64(values[-1]).view(np.float64)), 0.0, 0.0, 0.0, -1)
