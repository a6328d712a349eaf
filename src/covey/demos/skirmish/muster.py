"""Laying out a battle from the prefabs. The field grows with the armies, so the density stays."""

import math
from functools import cache
from pathlib import Path

from covey import Entity, World, scenes
from covey.demos.skirmish import effects, heroes, parts
from covey.demos.skirmish.parts import TURF_KINDS, TURF_SIZE, Battle, Field, Health, Order
from covey.kit import Position, Rotation, Sprite

ROOM = 900.0  # square paces for each unit
SMALLEST = 500  # Smaller armies get the field of this many units.
ASPECT = 2.0
SPACING = 15.0
RANKS, FILES = 5, 8
COMPANY = RANKS * FILES
JETS, ARCHERS = 0.03, 0.3
UNITS_A_BOULDER = 200
TOUGHER = 0.15  # Each victory adds this share to the health of the next red army.


@cache
def armies() -> scenes.Scene:
    return scenes.read(Path(__file__).with_name("armies.toml"), types=[parts, heroes, effects])


def muster(world: World) -> None:
    """Clear the world, and draw up both armies."""
    battle = world.resources[Battle]
    battle.began, battle.loser = world.time.elapsed, ""
    world.query(Entity).despawn()
    height = math.sqrt(max(battle.units, SMALLEST) * ROOM / ASPECT)
    field = Field(ASPECT * height, height)
    world.resources.add(field)
    armies().spawn(world)
    _draw_up(world, field, "blue", (battle.units + 1) // 2 - 1)
    _draw_up(world, field, "red", battle.units // 2 - 1)
    for health in world.query(Health).having(parts.Red):
        health.points *= 1 + TOUGHER * (battle.level - 1)
    _landscape(world, field, battle.units // UNITS_A_BOULDER + 2)


def _draw_up(world: World, field: Field, side: str, count: int) -> None:
    """Companies stand in lines: spearmen in front, then archers; jets and the hero behind."""
    forward, angle = (1, 0.0) if side == "blue" else (-1, math.pi)
    front = field.width * (0.5 - 0.13 * forward)
    deep, wide = (RANKS + 2) * SPACING, (FILES + 1.5) * SPACING
    abreast = int(field.height * 0.95 / wide)
    jets, archers = round(count * JETS), round(count * ARCHERS)
    company = lines = 0
    for kind, number in (("spearman", count - jets - archers), ("archer", archers)):
        prefab, companies = armies().prefabs[f"{side} {kind}"], math.ceil(number / COMPANY)
        for index in range(number):
            line, place = divmod(index // COMPANY, abreast)
            rank, file = divmod(index % COMPANY, FILES)
            across = place - (min(abreast, companies - line * abreast) - 1) / 2
            x = front - forward * ((lines + line) * deep + rank * SPACING)
            y = field.height / 2 + across * wide + (file - (FILES - 1) / 2) * SPACING
            order = Order(x, y, company=company + index // COMPANY)
            prefab.spawn(world, Position(x, y), Rotation(angle), order)
        company += companies
        lines += math.ceil(companies / abreast)

    x, y = front - forward * (lines * deep + SPACING), field.height / 2
    hero = world.find(f"{side} hero")
    assert hero is not None
    hero.add(Position(x, y), Rotation(angle), Order(x, y, company=company))
    for index in range(jets):
        wing, side_step = divmod(index, 2)
        post = Position(x, y + (side_step - 0.5) * field.height * world.random.uniform(0.4, 0.8))
        order = Order(post.x, post.y, company=company + 1 + side_step + wing // 8 * 2)
        heading = Rotation(world.random.uniform(0, math.tau))
        armies().prefabs[f"{side} jet"].spawn(world, post, heading, order)


def _landscape(world: World, field: Field, boulders: int) -> None:
    random, prefabs = world.random, armies().prefabs
    for x in range(-TURF_SIZE, int(field.width) + TURF_SIZE, TURF_SIZE):
        for y in range(-TURF_SIZE, int(field.height) + TURF_SIZE, TURF_SIZE):
            turf = prefabs["turf"].spawn(world, Position(x, y))
            turf[Sprite].image = f"turf {random.randrange(TURF_KINDS)}"
    for index in range(boulders):
        x_share, y_share = random.uniform(0.41, 0.59), (index + random.random()) / boulders
        prefabs["boulder"].spawn(world, Position(x_share * field.width, y_share * field.height))
