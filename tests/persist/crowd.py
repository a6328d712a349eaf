"""A large world of mixed kinds whose course depends on the order of its rows.

`fixtures/2-crowd.*` hold what 0.2.0 made of it in 40 steps.
"""

from covey import Commands, EntityId, Res, Rng, World, compiled, packed


@packed
class Size:
    value: int = 1


@packed
class Red:
    heat: int = 1


@packed
class Blue:
    cold: int = 2


@packed
class Green:
    damp: int = 3


@packed
class Trail:
    digest: int = 0


TYPES = [Size, Red, Blue, Green, Trail]


@compiled
def warm(size: Size, red: Red):
    size.value += red.heat


@compiled
def turn_over(id: EntityId, size: Size, trail: Res[Trail], rng: Rng, commands: Commands):
    trail.digest = (trail.digest * 31 + size.value + id % 1000) % 1_000_003
    if rng.randrange(500) == 0:
        commands.despawn(id)
        if trail.digest % 2:
            commands.spawn(Size(trail.digest % 7), Red())
        else:
            commands.spawn(Size(trail.digest % 7), Blue())


def new():
    world = World(seed=5)
    for number in range(12_000):
        world.spawn(Size(), (Red, Blue, Green, Blue, Green, Blue, Green, Blue)[number % 8]())
    world.resources.add(Trail())
    world.add_system(warm)
    world.add_system(turn_over)
    return world
