"""Draws the factory. It only reads: every animation runs on a number that a machine keeps."""

import pygame

from covey import Entity, Res, World
from covey.app import Input
from covey.demos import _hud as hud
from covey.demos.power import art, machines
from covey.demos.power.circuit import neighbours, spread
from covey.demos.power.editor import (
    FLOOR_LEFT,
    FLOOR_TOP,
    KEYS,
    TOOL_HEIGHT,
    TOOLS,
    TOOLS_TOP,
    TOOLS_WIDTH,
    Editor,
    Floor,
)
from covey.demos.power.grid import Grid
from covey.demos.power.machines import Assembler, Battery, Generator, Lamp, Ledger, Machine
from covey.demos.power.parts import Cell, Tile, Work

SMALLEST_DETAIL = 14  # cells of fewer pixels get no sparks, light or gauges
TILES = ((27, 33, 44), (30, 36, 48))
LIVE_WIRE = (214, 146, 74)
SPARK_SPEED = 1.6  # cells a second
CAPTIONS = {
    "-": ("Wire", "conducts"),
    "G": ("Generator", f"gives {machines.GENERATOR_POWER:.0f} / s"),
    "B": ("Battery", f"holds {machines.BATTERY_CAPACITY:,.0f}"),
    "L": ("Lamp", f"takes {machines.LAMP_POWER:.0f} / s"),
    "A": ("Assembler", f"takes {machines.ASSEMBLER_POWER:.0f} / s"),
    ".": ("Remove", "or right click"),
}


def draw(world: World, floor: Res[Floor], canvas: Res[pygame.Surface]) -> None:
    draw_floor(canvas, floor)
    draw_wires(canvas, world, floor)
    draw_cursor(canvas, world, floor)
    for entity, tile, machine in world.query(Entity, Tile, Machine):
        draw_machine(canvas, entity, machine, square(floor, tile.cell))
    draw_tools(canvas, world.resources[Editor].tool)
    ledger = world.resources[Ledger]
    figures = {
        "generated": round(ledger.generated),
        "consumed": round(ledger.consumed),
        "stored": round(sum(battery.stored for battery in world.query(Battery))),
        "items": ledger.items,
    }
    hud.title_bar(canvas, "Power", figures)
    hud.key_bar(canvas, KEYS)


def square(floor: Floor, cell: Cell) -> pygame.Rect:
    x, y = floor.centre(cell)
    side = max(1, floor.size)
    return pygame.Rect(x - side / 2, y - side / 2, side, side)


def draw_floor(canvas: pygame.Surface, floor: Floor) -> None:
    size = floor.size
    canvas.fill(TILES[0], (FLOOR_LEFT, FLOOR_TOP, floor.columns * size, floor.rows * size))
    if size >= SMALLEST_DETAIL:
        for row in range(floor.rows):
            for column in range(row % 2, floor.columns, 2):
                canvas.fill(TILES[1], square(floor, (row + floor.top, column + floor.left)))


def draw_wires(canvas: pygame.Surface, world: World, floor: Floor) -> None:
    """Draw the wires, bright where a source is feeding them, with sparks running outward."""
    grid = world.resources[Grid]
    feeding = [tile.cell for tile, source in world.query(Tile, Generator) if source.load > 0]
    feeding += [tile.cell for tile, source in world.query(Tile, Battery) if source.outflow > 0]
    steps = dict.fromkeys(feeding, 0)
    for number, ring in enumerate(spread(feeding, set(grid.wires)), start=1):
        steps |= dict.fromkeys(ring, number)

    width = max(1, round(floor.size / 18) * 2)
    sparks = []
    for cell in grid.wires:
        colour = LIVE_WIRE if cell in steps else art.COPPER
        hub = pygame.Rect(0, 0, width, width).move_to(center=floor.centre(cell))
        canvas.fill(colour, hub)
        for near in neighbours(cell):
            if near in grid.entities:
                canvas.fill(colour, hub.union(hub.move_to(center=floor.centre(near))))
                if cell in steps and steps[near] != steps[cell]:
                    sparks.append((cell, near) if steps[near] > steps[cell] else (near, cell))
    if floor.size >= SMALLEST_DETAIL:
        along = world.time.elapsed * SPARK_SPEED % 1
        for start, end in set(sparks):
            if start in grid.wires or steps[start] == 0:
                spot = pygame.Vector2(floor.centre(start)).lerp(floor.centre(end), along)
                pygame.draw.aacircle(canvas, (255, 236, 170), spot, width * 0.6)


def draw_machine(
    canvas: pygame.Surface, entity: Entity, machine: Machine, box: pygame.Rect
) -> None:
    size, detailed = box.width, box.width >= SMALLEST_DETAIL
    match machine:
        case Generator():
            canvas.blit(art.picture("G", size, machine.load, machine.turns * 4), box)
            draw_gauge(canvas, box, machine.load, hud.ORANGE)
        case Battery():
            level = machine.stored / machines.BATTERY_CAPACITY
            canvas.blit(art.picture("B", size, level), box)
            draining = machine.outflow > machine.inflow
            draw_gauge(canvas, box, level, hud.RED if draining else hud.GREEN)
        case Lamp():
            if machine.lit and detailed:
                light = art.halo(size * 3)
                canvas.blit(light, light.get_rect(center=box.center), None, pygame.BLEND_RGB_ADD)
            canvas.blit(art.picture("L", size, machine.lit), box)
        case Assembler():
            work = entity[Work]
            canvas.blit(art.picture("A", size, work.speed, machine.worked * 3), box)
            draw_gauge(canvas, box, 1 - work.remaining / machines.SECONDS_PER_ITEM, hud.BLUE)
            if machine.made and detailed:
                words = hud.label(str(machine.made), 18, hud.BLACK)
                badge = words.get_rect().inflate(10, 4).move_to(center=(box.right - 3, box.top + 4))
                pygame.draw.rect(canvas, hud.TEXT, badge, border_radius=8)
                canvas.blit(words, words.get_rect(center=badge.center).move(0, 1))


def draw_gauge(canvas: pygame.Surface, box: pygame.Rect, level: float, colour: hud.Colour) -> None:
    if box.width >= SMALLEST_DETAIL:
        bar = pygame.Rect(0, 0, box.width * 0.74, box.height / 9).move_to(midbottom=box.midbottom)
        pygame.draw.rect(canvas, hud.BLACK, bar.inflate(4, 4), border_radius=4)
        pygame.draw.rect(canvas, colour, (bar.topleft, (bar.width * level, bar.height)), 0, 2)


def draw_tools(canvas: pygame.Surface, chosen: str) -> None:
    for index, tool in enumerate(TOOLS):
        box = pygame.Rect(10, TOOLS_TOP + index * TOOL_HEIGHT, TOOLS_WIDTH - 12, TOOL_HEIGHT - 8)
        pygame.draw.rect(canvas, hud.LINE if tool == chosen else hud.PANEL, box, border_radius=8)
        if tool == chosen:
            pygame.draw.rect(canvas, hud.TEXT, box, 2, border_radius=8)
        canvas.blit(art.picture(tool, 40), box.move(9, 9))
        name, detail = CAPTIONS[tool]
        hud.text(canvas, name, 22, topleft=(box.left + 58, box.top + 13))
        hud.text(canvas, detail, 18, hud.MUTED, topleft=(box.left + 58, box.top + 33))
        hud.text(canvas, str(index + 1), 18, hud.MUTED, topright=(box.right - 8, box.top + 7))


def draw_cursor(canvas: pygame.Surface, world: World, floor: Floor) -> None:
    cell = floor.cell_at(*world.resources[Input].pointer)
    if cell is None:
        return
    box = square(floor, cell)
    if cell not in world.resources[Grid].entities:
        ghost = art.picture(world.resources[Editor].tool, box.width).copy()
        ghost.set_alpha(110)
        canvas.blit(ghost, box)
    pygame.draw.rect(canvas, hud.MUTED, box.inflate(4, 4), 2, border_radius=box.width // 5)
