"""A world's colliders as columns: read at the start of a step, and written back after push-out."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import Dying, Entity, Query, World
from covey.core.errors import CoveyValueError
from covey.kit.collision.parts import Body, Collider, body_problem, collider_problem
from covey.kit.collision.shapes import SKIN, Flags, Floats, Rows
from covey.kit.motion import Gravity, Velocity
from covey.kit.pose import Moved, Offset, Position

FARTHEST = 1e150
"""A collider beyond this, or at NaN, meets nothing: the squares of its distances would overflow."""


def taking_part(world: World, *terms: Any) -> Query[*tuple[Any, ...]]:
    """The query for these terms, over the entities that collide."""
    query: Query[*tuple[Any, ...]] = world.query(Entity, *terms)
    return query.having(Collider, Position).without(Dying)


def unground_the_absent(world: World) -> None:
    """A body that has stopped colliding stands on nothing, or it could jump in mid-air."""
    bodies = world.query(Body)
    if len(bodies) != len(taking_part(world, Body)):
        for absent in (bodies.without(Collider), bodies.without(Position), bodies.having(Dying)):
            if len(absent):
                with absent.arrays() as records:
                    records["grounded"] = False


class ColliderTable:
    """One row for each collider, by rising id. A vector column has the shape (2, n)."""

    def __init__(self, world: World) -> None:
        self._world = world
        with taking_part(world, Collider, Position).arrays() as (ids, colliders, places):
            order = ids.argsort()
            rows = np.empty_like(order)
            rows[order] = np.arange(len(order))
            self._joins: list[tuple[NDArray[np.int64], Rows]] = [(ids, rows)]
            self.ids: NDArray[np.int64] = ids[order]
            shapes, self.end = colliders.take(order), _vectors(places).take(order, axis=1)
        self.count = len(order)
        self.radius: Floats = shapes["radius"].copy()
        sizes = np.array([shapes["width"], shapes["height"]])
        self.half: Floats = np.maximum(sizes * 0.5, self.radius)
        """Half the width and height, corners included."""
        self._check(_sound(sizes).all(axis=0) & _sound(self.radius), Collider, collider_problem)
        self.layer, self.mask = shapes["layer"].copy(), shapes["mask"].copy()
        self.sensor: Flags = shapes["sensor"].copy()
        self.events: Flags = shapes["events"].copy()
        self.step = self._read_vectors(Moved)
        self.course = self.step
        """The step as motion made it, which push-out does not change."""
        self.start = self.end - self.step
        self.present: Flags = (np.abs(self.start) + np.abs(self.step) < FARTHEST).all(axis=0)
        self.family = self._families()
        self._read_bodies()

    def _read_bodies(self) -> None:
        self.body = np.zeros(self.count, bool)
        self.stood, self.grounded = np.zeros((2, self.count), bool)
        """Whether it was on the ground in the last step, and whether it is in this one."""
        self.mass, self.bounce, self.friction = values = np.ones((3, self.count))
        self.has_bodies = bool(len(query := taking_part(self._world, Body)))
        if not self.has_bodies:
            return
        with query.arrays() as (ids, bodies):
            rows = self._rows(ids)
            self.body[rows], self.stood[rows] = True, bodies["grounded"]
            for column, name in zip(values, ("mass", "bounce", "friction"), strict=True):
                column[rows] = bodies[name]
        self._check(_sound(values).all(axis=0) & (self.mass > 0), Body, body_problem)
        self.body &= self.present & ~self.sensor
        self.velocity = self._read_vectors(Velocity)
        self.gravity = self._read_vectors(Gravity)

    def agree(self, a: Rows, b: Rows) -> Flags:
        """Which pairs have layers and masks that agree, and are not parts of one thing."""
        layer, mask = self.layer, self.mask
        agreed: Flags = ((layer[a] & mask[b]) != 0) & ((layer[b] & mask[a]) != 0)
        if self.family is not None:
            agreed &= self.family[a] != self.family[b]
        return agreed

    def may_meet(self, a: Rows, b: Rows) -> tuple[Rows, Rows]:
        keep = self.agree(a, b)
        return (a, b) if keep.all() else (a[keep], b[keep])

    def rows_of(self, ids: NDArray[np.int64]) -> Rows:
        """The row of each id, or -1."""
        rows = self.ids.searchsorted(ids)
        return np.where(self.ids.take(rows, mode="clip") == ids, rows, -1)

    def combined(self, a: Rows, b: Rows) -> tuple[Floats, Floats]:
        """For each pair, the shape that one's centre is in when the two overlap."""
        half = self.half.take(a, axis=1) + self.half.take(b, axis=1)
        return half, self.radius[a] + self.radius[b]

    def swept(self, rows: Rows) -> Floats:
        """The (4, m) bounds of all that these colliders covered in the step."""
        start, end, half = (v.take(rows, axis=1) for v in (self.start, self.end, self.half))
        return np.concatenate([np.minimum(start, end) - half, np.maximum(start, end) + half])

    def write_back(self) -> None:
        """Give the bodies their new places, velocities and footing."""
        self.step = self.end - self.start
        self.step[np.abs(self.step) < SKIN] = 0.0  # Rounding must not make a resting body shiver.
        with taking_part(self._world, Position, Body).arrays() as (ids, places, bodies):
            rows = self._rows(ids)
            places["x"], places["y"] = self.end.take(rows, axis=1)
            bodies["grounded"] = self.grounded[rows]
        for cls, vectors in ((Moved, self.step), (Velocity, self.velocity)):
            with taking_part(self._world, cls).having(Body).arrays() as (ids, records):
                records["x"], records["y"] = vectors.take(self._rows(ids), axis=1)

    def reread_followers(self) -> None:
        """Take in where children have gone, now that their parents have been pushed."""
        if self.family is None or not self.has_bodies:
            return
        query = taking_part(self._world, Position, Moved).having(Offset)
        with query.arrays() as (ids, places, steps):
            rows = self.rows_of(ids)
            end, step = _vectors(places), _vectors(steps)
        known = (rows >= 0) & (np.abs(end) + np.abs(step) < FARTHEST).all(axis=0)
        rows, end, step = rows[known], end[:, known], step[:, known]
        self.start[:, rows], self.step[:, rows], self.end[:, rows] = end - step, step, end

    def _rows(self, ids: NDArray[np.int64]) -> Rows:
        """The rows of ids that are all here. Most queries give the same, so answers are kept."""
        for known, rows in self._joins:
            if len(ids) == len(known) and (ids == known).all():
                return rows
        order = ids.argsort()  # Searching in rising order is four times as quick.
        rows = np.empty_like(order)
        rows[order] = self.ids.searchsorted(ids[order])
        self._joins.append((ids, rows))
        return rows

    def _read_vectors(self, cls: type) -> Floats:
        vectors = np.zeros((2, self.count))
        if len(query := taking_part(self._world, cls)):
            with query.arrays() as (ids, records):
                rows = self._rows(ids)
                vectors[0][rows], vectors[1][rows] = records["x"], records["y"]
        return vectors

    def _families(self) -> NDArray[np.int64] | None:
        """For each row, the id of the entity that it is fixed to by offsets, or else its own."""
        if not len(followers := taking_part(self._world).having(Offset)):
            return None
        ids, roots = [], []
        child: Any
        for child in followers:
            root = child
            while (parent := root.parent) is not None and _follows(root):
                root = parent
            ids.append(child.id)
            roots.append(root.id)
        family = self.ids.copy()
        family[self.ids.searchsorted(ids)] = roots
        return family

    def _check(self, sound: Flags, cls: type, problem: Any) -> None:
        if not sound.all() and (entity := self._world.entity(self.ids[sound.argmin()])):
            raise CoveyValueError(f"{entity} cannot collide: {problem(entity[cls])}")


def _follows(entity: Entity) -> bool:
    return Offset in entity and entity.is_enabled(Offset)


def _vectors(records: NDArray[Any]) -> Floats:
    return np.array([records["x"], records["y"]])


def _sound(values: Floats) -> Flags:
    return (values >= 0) & (values < np.inf)
