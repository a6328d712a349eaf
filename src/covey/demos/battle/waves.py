"""The course of a game: waves of enemies, and a supply of crates."""

import math

from covey import Dt, Dying, Entity, Res, World
from covey.demos.battle import arena, builds
from covey.demos.battle.parts import Game, Hull, Loot, Player, Robot, Shell
from covey.kit import Position

LULL = 3.0
"""Seconds between waves."""
CRATE_SECONDS, MOST_CRATES = 4.0, 4
MIMIC_CHANCE = 0.35
RECRUITS = (builds.tank, builds.tank, builds.chomper, builds.bunker, builds.tank, builds.chomper)
"""Wave n has the first n + 1 of these, counting round."""


def the_player(world: World) -> Entity | None:
    return world.query(Entity).having(Player).without(Dying).first()


def new_game(world: World) -> None:
    world.query(Entity).any_of(Hull, Loot, Shell).despawn()
    world.resources.add(Game(next_crate=CRATE_SECONDS))
    builds.player(world)
    # A game opens with one of each, so that the two can be compared.
    side = world.random.choice((-1, 1))
    builds.crate(world, arena.MIDDLE_X + 130, arena.MIDDLE_Y + side * 80)
    builds.mimic(world, arena.MIDDLE_X + 110, arena.MIDDLE_Y - side * 80)


def direct(world: World, game: Res[Game], dt: Dt) -> None:
    player = the_player(world)
    if player is None:
        return
    game.next_crate -= dt
    if game.next_crate <= 0 and len(world.query(Loot)) < MOST_CRATES:
        game.next_crate = CRATE_SECONDS
        sly = world.random.random() < MIMIC_CHANCE
        (builds.mimic if sly else builds.crate)(world, *_open_spot(world))
    game.lull = 0.0 if len(world.query(Robot).without(Dying)) else game.lull + dt
    if game.lull >= LULL:
        game.wave += 1
        _send_wave(world, game.wave, (player[Position].x, player[Position].y))


def _send_wave(world: World, wave: int, player: tuple[float, float]) -> None:
    gates = [gate for gate in arena.GATES if math.dist(gate, player) > 350]
    world.random.shuffle(gates)
    for number in range(wave + 1):
        build = RECRUITS[number % len(RECRUITS)]
        spot = gates.pop() if gates and build is not builds.bunker else _open_spot(world)
        build(world, *spot)


def _open_spot(world: World) -> tuple[float, float]:
    taken = [(pos.x, pos.y) for pos in world.query(Position).any_of(Hull, Loot)]
    return arena.open_spot(world, taken)
