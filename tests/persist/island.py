"""A program whose files use all that format 3 added. Never change it, or them.

`write` made `fixtures/3-island.*` and `fixtures/3-command.recording` with Covey 0.3.0.
"""

import contextlib
import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covey import (
    Behaviour,
    ChildOf,
    Commands,
    EntityId,
    FormatError,
    Res,
    World,
    columns,
    kit,
    load,
    packed,
    restore,
    save,
    snapshot,
)
from covey.app import Range
from covey.cli import main
from covey.persist import record

SEEDS = 9_000
"""Enough for a world to be large, so that its rows have places."""


@dataclass
class Terrain:
    name: str
    costs: list[int]


LAVA = Terrain("lava", [9])
TERRAINS = {"sand": Terrain("sand", [2])}


@dataclass
class Ground:
    terrain: Terrain


@dataclass
class Heights:
    grid: np.ndarray
    inner: np.ndarray
    flipped: np.ndarray


@dataclass
class Bag:
    items: Any


@dataclass
class Log:
    lines: list[Any] = field(default_factory=list)


@dataclass
class Shield: ...


@dataclass
class Speaker: ...


@dataclass
class Order:
    what: Any


class Lookout(Behaviour):
    def on_start(self):
        self.seen = []

    def on_bind(self):
        self.entity.on(Order, lambda _: self.seen.append("second"))


@packed
class Seed:
    number: np.uint16 = 0


@packed
class Wet:
    drops: np.uint8 = 1


@packed
class Trail:
    digest: int = 0


TYPES = [Terrain, Ground, Heights, Bag, Log, Shield, Order, Lookout, Seed, Wet, Trail]


def setup(world: World, coins: int = 0) -> None:
    grid = np.arange(12, dtype="<i4").reshape(3, 4)
    world.resources.add(Heights(grid, grid[1:, 1:3], grid[::-1]))
    world.resources.add(Log())
    world.resources.add(Shield())
    world.resources.add(Speaker(), transient=True)
    world.spawn(Bag([coins]), Ground(LAVA), name="ann")
    bob = world.spawn(Ground(TERRAINS["sand"]), name="bob")
    bob.on(Order, lambda _: bob[Lookout].seen.append("first"))
    bob.add(Lookout())
    bob.on(Order, lambda _: bob[Lookout].seen.append("third"))
    world.on(Order, lambda order: obey(world, order.what))


def obey(world: World, what: Any) -> None:
    world.resources[Log].lines.append(what)
    if what == "fail":
        raise ZeroDivisionError
    if what == "load":
        with contextlib.suppress(FormatError):
            load(world, io.BytesIO(b"This is not a save."))
    if what == "interrupt":
        raise KeyboardInterrupt


def script(world: World) -> list[Order]:
    world.find("ann")[Bag].items[0] += 1
    return [Order(world.time.tick)]


def report(world: World) -> dict[str, Any]:
    coins, lines = world.find("ann")[Bag].items[0], world.resources[Log].lines
    return {"coins": coins, "lines": lines, "seed": world.seed}


def small() -> World:
    world = World(seed=3, max_fixed_steps=4)
    setup(world)
    return world


def wilt(id: EntityId, seed: Seed, wet: Wet, trail: Res[Trail], commands: Commands) -> None:
    """The digest depends on the order of the rows."""
    trail.digest = (trail.digest * 31 + seed.number) % 1_000_003
    if trail.digest % 50 == 0:
        commands.despawn(id)
        commands.spawn(Seed(seed.number))
        commands.spawn(Seed(seed.number), Wet())


def large() -> World:
    world = World(seed=3)
    world.resources.add(Trail())
    world.add_system(wilt)
    return world


def kit_values() -> list[object]:
    return [
        kit.ParentScale(2, -1),
        kit.PackedSprite(kit.image_id("gull"), 1.5, 8, 2, True, (1, 2, 3, 4)),
        kit.Camera(1, 2, offset=(3, 4)),
        Range(0, 0.5),
    ]


def write(folder) -> None:
    world = small()
    ann, bob = world.find("ann"), world.find("bob")
    bag = ann[Bag]  # A file lists a moved object only if the program held it in setup.
    world.step(1.0)
    world.resources.remove(Shield)
    ann.remove(Bag)
    bob.add(bag)
    bob[Lookout].seen.append(LAVA.costs)
    parts = [world.random, world.time, world.states, world.resources, world.resources[Speaker]]
    sign = world.spawn(kit.Text("Ahoy", align="right"), name="sign", parent=ann)
    handler = bob.on(Order, print)
    handler.cancel()
    children, hit = world.query(kit.Text).linked(ChildOf, ann), kit.RayHit(sign, 1, 2, 0, 1, (3, 4))
    world.spawn(Bag([parts, kit_values(), children, hit, handler]), name="chest")
    world.resources[Heights].inner[0, 0] = 50
    save(world, folder / "3-island.save")

    world = small()
    with record(world, folder / "3-island.recording"):
        world.time.fixed_dt, world.time.scale = 0.125, 2.0
        world.reseed(11)
        world.emit(Order(LAVA))
        world.emit_after(0.25, Order(TERRAINS["sand"]))
        world.step(0.25)
        snap = snapshot(world)
        world.emit(Order("undone"))
        restore(world, snap)
        for what in ("fail", "load", "interrupt"):
            with contextlib.suppress(ZeroDivisionError, KeyboardInterrupt):
                world.emit(Order(what))
        world.step(0.0625)

    world = large()
    for start in range(0, SEEDS, 9):
        world.spawn_many(8, columns(Seed, number=np.arange(start, start + 8)))
        world.spawn(Seed(start + 8), Wet())
    world.run(6)
    save(world, folder / "3-large.save")

    options = ["--headless", "--steps=3", "--seed=5", "--set=coins=10"]
    assert main(["run", __file__, *options, f"--record={folder / '3-command.recording'}"]) == 0
