"""Barrow: a roguelike made of relations, states, timers and `where(changed=...)`.

    covey run examples/roguelike.py

Arrows walk and attack, Space waits, 1 to 9 use what you carry, and Escape pauses or saves.
Time stands still between keys, and a turn is one fixed step, so timers count turns.
Paths and the field of view come from tcod: pip install tcod.
"""

import sys
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache

import numpy as np
import pygame
import tcod.constants
import tcod.map
import tcod.path

from covey import (
    During,
    Entered,
    Entity,
    FormatError,
    Query,
    Res,
    Timer,
    World,
    kit,
    load,
    relation,
    save,
    where,
)
from covey.app import KeyDown, Quit, Window

COLUMNS, ROWS, TILE, PANEL = 40, 28, 22, 300
WIDTH, HEIGHT = COLUMNS * TILE + PANEL, ROWS * TILE
SAVE = "barrow.save"
START = "N  new game\nC  continue\nQ  quit"
SIGHT, POCKETS, DEEPEST = 7, 9, 5
WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
INK, FADED, GOLD, RED = "#e8e2d0", "#8d8a9c", "#f2c14e", "#e5604d"


class Mode(Enum):
    TITLE = auto()
    PLAY = auto()
    PAUSE = auto()
    OVER = auto()


IN_GAME = During(Mode.PLAY, Mode.PAUSE, Mode.OVER)


@relation(exclusive=True, cascade=True)
class CarriedBy: ...


@relation(exclusive=True)
class WornBy: ...


@relation(exclusive=True, cascade=True)
class Affects: ...


@relation(exclusive=True)
class MemberOf: ...


@relation(symmetric=True)
class AtWar: ...


@dataclass(frozen=True)
class Cell:
    x: int
    y: int


@dataclass(frozen=True)
class Look:
    name: str
    glyph: str
    colour: str


@dataclass
class Fighter:
    health: int
    most: int
    power: int


@dataclass(frozen=True)
class Bonus:
    """What a piece of gear gives its wearer, or an effect its bearer."""

    power: int = 0
    armour: int = 0
    healing: int = 0


@dataclass(frozen=True)
class Gear:
    slot: str


@dataclass(frozen=True)
class Dose:
    """An effect for some turns: a potion's, or that of a creature's bite."""

    name: str
    turns: int
    bonus: Bonus


@dataclass
class Effect:
    name: str
    ends: Timer


@dataclass
class Pulse:
    effect: Entity


@dataclass
class WoreOff:
    effect: Entity


@dataclass
class Hero:
    depth: int = 0
    news: list[str] = field(default_factory=list)


@dataclass
class Floor:
    """Arrays by [x, y]. All that is on the floor is a child of its entity."""

    open: np.ndarray
    lit: np.ndarray
    known: np.ndarray
    stairs: Cell


@dataclass
class Panel:
    lines: list[tuple[str, str]] = field(default_factory=list)


class Layers:
    """Pictures that are kept from frame to frame, and painted again only after a change."""

    def __init__(self) -> None:
        self.floor = pygame.Surface((COLUMNS * TILE, HEIGHT))
        self.panel = pygame.Surface((PANEL, HEIGHT))


POTIONS = [
    (Look("healing potion", "!", "#ff8fb1"), Dose("mending", 8, Bonus(healing=2))),
    (Look("potion of might", "!", "#ffa94d"), Dose("mighty", 20, Bonus(power=3))),
]
GEAR = [
    (Look("dagger", "/", "#b8c4d6"), Gear("hand"), Bonus(power=1)),
    (Look("leather coat", "[", "#c08a52"), Gear("body"), Bonus(armour=1)),
    (Look("war axe", "/", "#8fd3ff"), Gear("hand"), Bonus(power=3)),
    (Look("chain mail", "[", "#8fd3ff"), Gear("body"), Bonus(armour=2)),
]
VENOM = Dose("poisoned", 4, Bonus(healing=-1))
CREATURES = [
    ("goblins", Look("goblin", "g", "#7bd66b"), Fighter(6, 6, 3)),
    ("undead", Look("skeleton", "s", "#f0f0ff"), Fighter(9, 9, 3)),
    ("vermin", Look("spider", "x", "#c792ea"), Fighter(4, 4, 2), VENOM),
]


# The dungeon


def new_game(world: World) -> None:
    names = "heroes", "goblins", "undead", "vermin"
    heroes, goblins, undead, _ = (world.spawn(IN_GAME, name=name) for name in names)
    for one, other in (heroes, goblins), (heroes, undead), (goblins, undead):
        one.link(AtWar(), other)
    look = Look("you", "@", GOLD)
    hero = world.spawn(IN_GAME, Hero(), Panel(), look, Fighter(30, 30, 3), name="hero")
    hero.link(MemberOf(), heroes)
    world.spawn(*POTIONS[0]).link(CarriedBy(), hero)
    descend(world, hero)
    world.states.set(Mode.PLAY)


def descend(world: World, hero: Entity) -> None:
    if old := world.find("floor"):
        old.despawn()  # With its creatures, what they carry, their effects and those timers.
    depth = hero[Hero].depth = hero[Hero].depth + 1
    rng, dug = world.random, np.zeros((COLUMNS, ROWS), bool)
    rooms: list[Cell] = []
    for _ in range(60):
        w, h = rng.randint(2, 4), rng.randint(1, 3)
        x, y = rng.randint(w + 1, COLUMNS - w - 2), rng.randint(h + 1, ROWS - h - 2)
        if not dug[x - w - 1 : x + w + 2, y - h - 1 : y + h + 2].any():
            dug[x - w : x + w + 1, y - h : y + h + 1] = True
            rooms.append(Cell(x, y))
    for count, room in enumerate(rooms[1:], 1):
        near = min(rooms[:count], key=lambda other, room=room: distance(room, other))
        dug[min(room.x, near.x) : max(room.x, near.x) + 1, room.y] = True
        dug[near.x, min(room.y, near.y) : max(room.y, near.y) + 1] = True
    stairs = max(rooms, key=lambda room: distance(room, rooms[0]))
    dark = np.zeros_like(dug)
    floor = world.spawn(IN_GAME, Floor(dug, dark, dark.copy(), stairs), name="floor")
    hero.add(rooms[0])
    for room in rooms[1:]:
        if rng.random() < 0.5:
            loot = rng.choice(POTIONS + GEAR[: depth + 1])
            world.spawn(*loot, Cell(room.x, room.y + 1), parent=floor)
        for x in rng.sample([-2, -1, 1, 2], rng.randint(0, 1 + depth // 2)):
            faction, look, fighter, *bite = rng.choice(CREATURES)
            at = Cell(room.x + x, room.y)
            creature = world.spawn(look, replace(fighter), *bite, at, parent=floor)
            creature.link(MemberOf(), world.find(faction))
            if faction == "goblins" and rng.random() < 0.4:
                gear = world.spawn(*rng.choice(GEAR[: depth + 1]))
                gear.link(CarriedBy(), creature)
                gear.link(WornBy(), creature)
    tell(world, f"Floor {depth} of {DEEPEST}. Find the stairs: >")


def distance(one: Cell, other: Cell) -> int:
    return abs(one.x - other.x) + abs(one.y - other.y)


def toward(floor: Floor, start: Cell, goal: Cell) -> Cell:
    """Return the next cell on a shortest path."""
    ends = {"start_points": [(start.x, start.y)], "end_points": [(goal.x, goal.y)]}
    path = tcod.path.path2d(floor.open.astype(np.int8), **ends, cardinal=1, diagonal=0)
    return Cell(*path[1].tolist()) if len(path) > 1 else start


def fighter_at(world: World, cell: Cell) -> Entity | None:
    return next((it for it, at in world.query(Entity, Cell).having(Fighter) if at == cell), None)


def tell(world: World, text: str) -> None:
    news = world.query(Hero).single().news
    news[:] = [*news[-6:], text[0].upper() + text[1:]]


# Fighting, things and effects


def bonus(creature: Entity) -> Bonus:
    parts = [each[Bonus] for each in creature.sources(WornBy) + creature.sources(Affects)]
    return Bonus(sum(part.power for part in parts), sum(part.armour for part in parts))


def named(creature: Entity) -> str:
    return "you" if Hero in creature else f"the {creature[Look].name}"


def attack(world: World, attacker: Entity, victim: Entity) -> None:
    ours, theirs = attacker.target(MemberOf), victim.target(MemberOf)
    if ours.get(AtWar, theirs) is None:
        ours.link(AtWar(), theirs)
        tell(world, f"The {theirs.name} turn on you!")
    power = attacker[Fighter].power + bonus(attacker).power - world.random.randint(0, 1)
    damage = max(power - bonus(victim).armour, 1)
    if world.query(Floor).single().lit[victim[Cell].x, victim[Cell].y]:
        verb = "hit" if Hero in attacker else "hits"
        tell(world, f"{named(attacker)} {verb} {named(victim)} for {damage}.")
    if Dose in attacker:
        dose(world, victim, attacker[Dose])
    heal(world, victim, -damage)


def heal(world: World, creature: Entity, amount: int) -> None:
    fighter = creature[Fighter]
    if fighter.health:  # A potion does not raise a hero who fell earlier in this turn.
        fighter.health = min(max(fighter.health + amount, 0), fighter.most)
    if not fighter.health and Hero in creature:
        world.states.set(Mode.OVER)
    elif not fighter.health:
        for item in creature.sources(CarriedBy):
            item.unlink(CarriedBy)  # Or it would go with its carrier.
            item.add(creature[Cell])
            item.parent = creature.parent
        creature.despawn()


def dose(world: World, creature: Entity, given: Dose) -> None:
    for effect in creature.sources(Affects):
        if effect[Effect].name == given.name:
            effect.despawn()
    turn, effect = world.time.fixed_dt, world.spawn(given.bonus)
    effect.link(Affects(), creature)
    effect.emit_after(turn, Pulse(effect), repeat=True)
    effect.add(Effect(given.name, effect.emit_after(given.turns * turn, WoreOff(effect))))


def use(world: World, hero: Entity, item: Entity) -> None:
    if Dose in item:
        dose(world, hero, item[Dose])
        tell(world, f"You drink the {item[Look].name}.")
        item.despawn()
    elif item.target(WornBy):
        item.unlink(WornBy)
    else:
        for worn in hero.sources(WornBy):
            if worn[Gear] == item[Gear]:
                worn.unlink(WornBy)
        item.link(WornBy(), hero)


def walk(world: World, hero: Entity, dx: int, dy: int) -> bool:
    """Return whether it took a turn."""
    floor, to = world.query(Floor).single(), Cell(hero[Cell].x + dx, hero[Cell].y + dy)
    if victim := fighter_at(world, to):
        attack(world, hero, victim)
    elif to == floor.stairs and hero[Hero].depth == DEEPEST:
        world.states.set(Mode.OVER)
    elif to == floor.stairs:
        descend(world, hero)
    elif floor.open[to.x, to.y]:
        hero.add(to)
        for item, at in world.query(Entity, Cell).without(Fighter):
            if at == to:
                pick_up(world, hero, item)
    return bool(floor.open[to.x, to.y])


def pick_up(world: World, hero: Entity, item: Entity) -> None:
    carried, name = [each[Look] for each in hero.sources(CarriedBy)], item[Look].name
    if len(carried) == POCKETS or (Gear in item and item[Look] in carried):
        tell(world, f"You leave the {name}.")
    else:
        item.remove(Cell)
        item.parent = None
        item.link(CarriedBy(), hero)
        tell(world, f"You take the {name}.")


@where(having=[Fighter], without=[Hero])
def hunt(creature: Entity, at: Cell, world: World) -> None:
    foes = [
        (distance(at, there), foe.id, foe, there)
        for faction in creature.target(MemberOf).targets(AtWar)
        for foe, there in world.query(Entity, Cell).linked(MemberOf, faction)
    ]
    floor = world.query(Floor).single()
    if foes and floor.known[at.x, at.y]:  # They sleep until they are first seen.
        gap, _, foe, there = min(foes)
        if gap == 1:
            attack(world, creature, foe)
        elif gap <= SIGHT + 2 and not fighter_at(world, step := toward(floor, at, there)):
            creature.add(step)


@where(changed=[Cell, Hero])
def look_around(at: Cell, _: Hero, world: World) -> None:
    floor = world.query(Floor).single()
    shadows = tcod.constants.FOV_SYMMETRIC_SHADOWCAST
    floor.lit = tcod.map.compute_fov(floor.open, (at.x, at.y), SIGHT, algorithm=shadows)
    floor.known |= floor.lit


def fill_panel(hero: Entity, panel: Panel, fighter: Fighter, world: World) -> None:
    """Writing equal lines is no change, so this need not know what has happened."""
    gains = bonus(hero)
    lines = [
        (f"Health {fighter.health} / {fighter.most}", RED if fighter.health < 10 else GOLD),
        (f"Power {fighter.power + gains.power}    Armour {gains.armour}", INK),
    ]
    for effect in world.query(Effect).linked(Affects, hero):
        turns = round(effect.ends.remaining / world.time.fixed_dt)
        lines.append((f"{effect.name.capitalize()} ({turns})", "#7bd6c8"))
    lines.append(("", INK))
    for key, item in enumerate(hero.sources(CarriedBy), 1):
        worn = f"  (on {item[Gear].slot})" if item.target(WornBy) else ""
        lines.append((f"{key}  {item[Look].name}{worn}", item[Look].colour))
    lines += [("", INK)] * (16 - len(lines))
    panel.lines = [*lines, *((text, FADED) for text in hero[Hero].news)]


# Keys and screens


def press(world: World, key: str) -> None:
    """Keys come between steps, where a save, a load or a step of one's own is allowed."""
    match world.states[Mode], key:
        case Mode.TITLE, "n":
            new_game(world)
        case Mode.TITLE, "c":
            try:
                load(world, SAVE, types=[sys.modules[__name__]])
                world.states.set(Mode.PLAY)
            except (OSError, FormatError):
                world.find("menu")[kit.Text].text = f"{START}\n\nNo game to continue"
        case Mode.TITLE, "q":
            world.emit(Quit())
        case Mode.PLAY, "escape":
            world.states.set(Mode.PAUSE)
        case Mode.PLAY, _ if act(world, world.find("hero"), key):
            world.time.scale = 1
            world.step()
            world.time.scale = 0
        case Mode.PAUSE, "escape":
            world.states.set(Mode.PLAY)
        case Mode.PAUSE, "s":
            try:
                save(world, SAVE)
                world.states.set(Mode.TITLE)
            except OSError:
                world.find("menu")[kit.Text].text = f"Could not write {SAVE}.\nEscape  go on"
        case Mode.OVER, "escape":
            world.states.set(Mode.TITLE)


def act(world: World, hero: Entity, key: str) -> bool:
    """Return whether the key took a turn."""
    if key in WAYS:
        return walk(world, hero, *WAYS[key])
    pockets = {str(number): item for number, item in enumerate(hero.sources(CarriedBy), 1)}
    if key in pockets:
        use(world, hero, pockets[key])
    return key in pockets or key == "space"


def show_screen(world: World, mode: Mode) -> None:
    """Nothing takes these away again: `During` does."""
    if mode is Mode.TITLE:
        title, menu = "Barrow", START
    elif mode is Mode.PAUSE:
        title = "Paused"
        menu = (
            "Arrows  walk and attack\nSpace  wait\n1 to 9  use\n\nS  save and leave\nEscape  go on"
        )
    elif mode is Mode.OVER:
        title = "You escape!" if world.find("hero")[Fighter].health else "You die"
        menu = "Escape  back to the title"
    else:
        return
    for name, y, look in [
        ("veil", HEIGHT / 2, kit.Shape(WIDTH, HEIGHT, "#0c0b12", opacity=0.8)),
        ("title", 190, kit.Text(title, 110, GOLD, layer=1)),
        ("menu", 290, kit.Text(menu, 34, INK, anchor=(0.5, 0), layer=1)),
    ]:
        world.spawn(During(mode), kit.Position(WIDTH / 2, y), look, name=name)


@cache
def lettering(text: str, colour: str, size: int) -> pygame.Surface:
    return pygame.font.Font(None, size).render(text, True, colour)


def put(canvas: pygame.Surface, glyph: str, colour: str, at: Cell) -> None:
    image = lettering(glyph, colour, TILE + 8)
    canvas.blit(image, image.get_rect(center=((at.x + 0.5) * TILE, (at.y + 0.5) * TILE)))


@where(changed=[Floor])
def paint_floor(floor: Floor, layers: Res[Layers]) -> None:
    layers.floor.fill("#0c0b12")
    shades = ("#2c2a3d", "#7a6a52"), ("#17161f", "#332d26")  # By open, then by lit.
    for x, y in np.argwhere(floor.known).tolist():
        shade = shades[floor.open.item(x, y)][floor.lit.item(x, y)]
        layers.floor.fill(shade, (x * TILE, y * TILE, TILE - 1, TILE - 1))
    if floor.known[floor.stairs.x, floor.stairs.y]:
        put(layers.floor, ">", "white", floor.stairs)


@where(changed=[Panel])
def paint_panel(panel: Panel, layers: Res[Layers]) -> None:
    layers.panel.fill("#15141d")
    for row, (text, colour) in enumerate(panel.lines):
        layers.panel.blit(lettering(text, colour, 22), (14, 16 + 25 * row))


def draw(
    floor: Floor,
    things: Query[Entity, Cell, Look],
    layers: Res[Layers],
    canvas: Res[pygame.Surface],
) -> None:
    canvas.blits([(layers.floor, (0, 0)), (layers.panel, (COLUMNS * TILE, 0))])
    on_top = {at: look for it, at, look in sorted(things, key=lambda row: Fighter in row[0])}
    for at, look in on_top.items():
        if floor.lit[at.x, at.y]:
            put(canvas, look.glyph, look.colour, at)


def setup(world: World) -> None:
    world.resources.add(Window("Barrow", (WIDTH, HEIGHT), "#0c0b12"), transient=True)
    world.resources.add(Layers(), transient=True)
    world.time.scale = 0
    pygame.key.set_repeat(250, 90)
    world.on(KeyDown, lambda key: press(world, key.name))
    world.on(Entered, lambda event: show_screen(world, event.state))
    world.on(Pulse, lambda it: heal(world, it.effect.target(Affects), it.effect[Bonus].healing))
    world.on(WoreOff, lambda it: it.effect.despawn())
    world.add_system(hunt, "fixed", when=Mode.PLAY)
    world.add_system(look_around)
    world.add_system(fill_panel)
    for system in (paint_floor, paint_panel, draw):
        world.add_system(system, "render")
    kit.add_drawing(world)
    world.states.set(Mode.TITLE)


def script(world: World) -> list[object]:
    """Play a headless run: wear what is better, drink when hurt, and make for the stairs."""
    if world.states[Mode] is not Mode.PLAY:
        return [KeyDown("n")]
    hero, floor = world.find("hero"), world.query(Floor).single()
    worn = {item[Gear]: item[Bonus].power + item[Bonus].armour for item in hero.sources(WornBy)}
    for key, item in enumerate(hero.sources(CarriedBy), 1):
        better = Gear in item and item[Bonus].power + item[Bonus].armour > worn.get(item[Gear], 0)
        if better or (Dose in item and hero[Fighter].health < 14 and not hero.sources(Affects)):
            return [KeyDown(str(key))]
    to = toward(floor, at := hero[Cell], floor.stairs)
    return [KeyDown(key) for key, way in WAYS.items() if way == (to.x - at.x, to.y - at.y)]


def report(world: World) -> dict[str, object]:
    hero = world.find("hero")
    depth, health = (hero[Hero].depth, hero[Fighter].health) if hero else (0, 0)
    return {"mode": world.states[Mode], "turns": world.time.tick, "depth": depth, "health": health}


if __name__ == "__main__":
    from covey.cli import main

    sys.exit(main(["run", __file__, *sys.argv[1:]]))
