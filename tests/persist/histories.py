"""Histories of operations as plain data, and a view of a world through the public calls alone."""

from covey import Entity, columns
from tests.persist import parts as p

MAKERS = [
    lambda n: p.Position(n, 1.0),
    lambda n: p.Padded(bool(n % 2), n, n, p.Mood(n % 2)),
    lambda n: p.Frozen(),
    lambda n: p.Box([n, {"n": (n,)}]),
    lambda n: p.Circle(n),
    lambda n: p.Square(n),
    lambda n: p.Listener(),
]
CLASSES = [p.Position, p.Padded, p.Frozen, p.Box, p.Circle, p.Square, p.Listener]
OPERATIONS = [
    "spawn",
    "spawn",
    "many",
    "add",
    "add",
    "remove",
    "disable",
    "enable",
    "despawn",
    "die",
    "parent",
    "link",
    "share",
    "prop",
    "emit",
    "emit_on",
    "step",
    "step",
    "scale",
    "clear",
]


def apply(world, operation, a, b):
    everyone = list(world.query(Entity))
    make, cls = MAKERS[b % len(MAKERS)], CLASSES[b % len(CLASSES)]
    if operation == "spawn" or not everyone:
        name = f"n{a}" if a % 2 and world.find(f"n{a}") is None else None
        world.spawn(make(a), name=name)
        return
    one, other = everyone[a % len(everyone)], everyone[b % len(everyone)]
    match operation:
        case "many":
            world.spawn_many(a * 3, columns(p.Position, x=range(a * 3)), p.Frozen())
        case "add":
            one.add(make(a))
        case "remove":
            one.discard(cls)
        case "disable" | "enable" if cls in one:
            getattr(one, operation)(cls)
        case "despawn":
            one.despawn()
        case "die":
            one.die()
        case "parent" if one != other and not one.children:
            one.parent = other
        case "link":
            one.add(p.Link(other))
        case "share" if p.Box in other:
            one.add(p.Box(other[p.Box].value))
            one[p.Box].value.append(a)
        case "prop":
            one.prop("energy", 1.0).value += a
        case "emit":
            world.emit(p.Ping(a))
        case "emit_on":
            one.emit(p.Ping(b), bubble=True)
        case "step":
            world.step(a / 500)
        case "scale":
            world.time.scale = a % 3
        case "clear":
            world.query(cls).despawn()


def play(world, history):
    for step in history:
        apply(world, *step)


def view(world):
    """Return, as text, all that a program could see. It draws a number and spawns, to see those."""
    rows = [
        (
            entity.id,
            entity.name,
            entity.parent,
            entity.children,
            entity.prop("energy", 0.0).value,
            entity.get(p.Shape).__class__,
            [(_shown(each), entity.is_enabled(each.__class__)) for each in entity.components],
        )
        for entity in world.query(Entity)
    ]
    time = world.time
    clock = (time.tick, time.elapsed, time.alpha, time.scale)
    order = [entity.id for entity, _ in world.query(Entity, p.Shape)]
    fresh = [world.spawn().id for _ in range(5)]
    return repr((rows, clock, order, fresh, world.resources[p.Log], world.random.random()))


def _shown(component):
    if isinstance(component, p.Shape):
        return type(component).__name__, component.size
    return repr(component)
