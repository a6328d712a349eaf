"""The game of `.ci/windows`. Its course turns on the last bits of `covey.math` and of the kit."""

from covey import Dt, Rng, World, compiled, kit, math, packed


@packed
class Orbit:
    angle: float = 0.0
    pace: float = 1.0


def turn(orbit: Orbit, rotation: kit.Rotation, dt: Dt, rng: Rng) -> None:
    orbit.pace = math.exp(math.sin(orbit.angle)) + math.log(1.0 + rng.random())
    orbit.angle += orbit.pace * dt
    rotation.angle = orbit.angle


@compiled
def drift(orbit: Orbit, pos: kit.Position) -> None:
    pos.x += math.cos(7.0 * orbit.angle)
    pos.y += math.atan2(pos.x, orbit.pace)


def setup(world: World, planets: int = 50) -> None:
    kit.add_motion(world)
    for number in range(planets):
        planet = world.spawn(Orbit(float(number)), kit.Position(), kit.Rotation())
        world.spawn(kit.Position(), kit.Offset(3.0, 4.0), parent=planet)
    world.add_system(turn)
    world.add_system(drift)


def report(world: World) -> dict[str, float]:
    return {"x": math.fsum(pos.x for pos in world.query(kit.Position))}
