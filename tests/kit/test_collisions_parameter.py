"""`Collisions` gives by id what `Contacts`, the events and `raycast` give, plain or compiled."""

import math
import random

import pytest

from covey import Commands, Entity, EntityId, World, compiled, kit, packed, restore, snapshot
from covey.kit import Collider, CollisionBegan, Collisions, Contacts, Position, Velocity
from tests.internals import CoveyError, CoveyKeyError
from tests.kit.levels import Drawn, physical_world


@packed
class Seen:
    reach: float = 90.0
    touching: int = 0
    began: int = 0
    count: int = 0
    mutual: bool = False
    hit: int = 0
    x: float = 0.0
    normal_y: float = 0.0
    column: int = -9
    row: int = -9


def digest(ids):
    total = 0
    for id in ids:
        total = (total * 31 + id) % 1_000_003
    return total


def look(me: EntityId, pos: Position, seen: Seen, hits: Collisions) -> None:
    seen.touching, seen.began = digest(hits.touching(me)), digest(hits.began(me))
    seen.count = len(hits.touching(me)) if hits.touching(me) else -1
    seen.mutual = True
    for other in hits.touching(me):
        seen.mutual = seen.mutual and me in hits.touching(other)
    seen.hit, seen.column, seen.row = 0, -9, -9
    hit = hits.raycast(pos.x, pos.y, pos.x + 40, pos.y + seen.reach, mask=1)
    if hit:
        seen.hit, seen.x, seen.normal_y = hit.entity, hit.x, hit.normal_y
        if hit.cell is not None:
            seen.column, seen.row = hit.cell


@compiled(parallel=True)
def look_at_once(me: EntityId, pos: Position, seen: Seen, hits: Collisions) -> None:
    look(me, pos, seen, hits)


@pytest.mark.parametrize("system", [look, look_at_once], ids=["plain", "compiled"])
def test_it_agrees_with_contacts_events_and_rays(system):
    world, rng, heard = physical_world(), random.Random(3), []
    world.spawn(Position(0, 150), Drawn("#/.o#-##L.# ###########", -1))
    for _ in range(60):
        shape = Collider(radius=6, layer=rng.choice([1, 2]), sensor=rng.random() < 0.3)
        speed = Velocity(rng.uniform(-300, 300), rng.uniform(-300, 300))
        last = world.spawn(Position(rng.uniform(0, 160), rng.uniform(0, 160)), speed, shape, Seen())
    world.on(CollisionBegan, heard.append)
    world.add_system(system, "fixed", after=["kit.collide"])
    cells = 0
    for _ in range(4):
        heard.clear()
        world.step()
        for entity in world.query(Entity).having(Seen):
            seen, pos = entity[Seen], entity[Position]
            others = [other.id for other in world.resources[Contacts].of(entity)]
            assert (seen.touching, seen.count, seen.mutual) == (
                digest(others),
                len(others) or -1,
                1,
            )
            assert seen.began == digest(e.other.id for e in heard if e.entity == entity)
            if hit := kit.raycast(world, pos.x, pos.y, pos.x + 40, pos.y + 90, mask=1):
                assert (seen.hit, seen.x, seen.normal_y) == (hit.entity.id, hit.x, hit.normal_y)
                assert (seen.column, seen.row) == (hit.cell or (-9, -9))
                cells += hit.cell is not None
            else:
                assert seen.hit == 0
    assert cells and heard
    last[Seen].reach = math.nan
    with pytest.raises(CoveyError, match=r"raycast needs finite coordinates, not nan"):
        world.step()


def test_began_is_earliest_first_lasts_one_step_skips_the_dead_and_is_restored():
    world, seen = physical_world(), []
    far, dead, near = (world.spawn(Position(x, 0), Collider(4, 4)) for x in (50, 30, 10))
    shot = world.spawn(Position(), Velocity(3000, 0), Collider(radius=1, sensor=True, events=False))

    def before(hits: Collisions) -> None:
        seen.append((hits.began(shot.id), hits.touching(shot.id), hits.touching(dead.id + 99)))

    world.add_system(before, "fixed", before=["kit.move"])
    world.step()
    shot[Velocity].x = 0
    dead.despawn()
    saved = snapshot(world)
    world.run(3)
    restore(world, saved)
    world.step()
    both = [near.id, far.id], [far.id, near.id], []
    assert seen == [([], [], []), both, ([], [far.id], []), ([], [far.id], []), both]


def test_rays_need_no_collision_systems_and_see_the_start_of_the_run():
    world, found = World(), []
    wall = world.spawn(Position(10, 0), Collider(2, 2))

    def move_and_cast(hits: Collisions) -> None:
        wall[Position].x += 5
        found.append(hits.raycast(0, 0, 99, 0))
        with pytest.raises(CoveyKeyError, match="add_collision"):
            hits.touching(wall.id)
        with pytest.raises(CoveyError, match=r"Write entity\.id"):
            hits.began(wall)

    world.add_system(move_and_cast)
    world.run(2)
    assert found == [(wall.id, x, 0, -1, 0, None) for x in (9, 14)]


def test_compiled_code_makes_and_checks_the_components_of_collision():
    @compiled
    def hatch(seen: Seen, commands: Commands) -> None:
        commands.spawn(Collider(radius=seen.reach), kit.Body(seen.reach), kit.Slope(0.5, 1.0))
        commands.spawn(kit.Character(seen.reach))
        commands.spawn(Position(seen.reach, 0), Collider(2, 2))

    world = World()
    world.add_system(hatch)
    egg = world.spawn(Seen(3))
    for count in range(1, 5):
        world.step()
        assert len(kit.overlapping(world, 3, 0, Collider())) == count
    assert list(world.query(Collider).having(kit.Body)) == [Collider(radius=3)] * 4
    egg[Seen].reach = -1
    with pytest.raises(CoveyError, match=r"Collider\.radius must be finite and 0 or more"):
        world.step()
