"""A match against the clock. Everything in it is a child of its entity, and goes with it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from covey import Behaviour, Entity, on
from covey.demos.court import arena
from covey.demos.court.arena import CHALK, DUSK, FLAME, FLOOR, GOLD, ICE, MIDDLE, Hoop, Ledge
from covey.demos.court.ball import Ball, Missed, Scored
from covey.demos.court.effects import burst, shout
from covey.demos.court.player import HALF_HEIGHT, Jumped, Meter, Player
from covey.kit import (
    Collider,
    CollisionBegan,
    Death,
    Position,
    Pressed,
    Shape,
    Sprite,
    Text,
    Velocity,
)

SECONDS = 60
STAR_SECONDS = 3
STAR_PLACES = ((390, 300), (890, 300), (540, 170), (740, 170), (MIDDLE, 420))
HOT = 3  # baskets in a row


@dataclass
class Tally:
    """Totals over all matches, and the best of them."""

    score: int = 0
    jumps: int = 0
    best: int = 0


@dataclass(frozen=True)
class Leave:
    """The match is gone, and the menu is wanted."""


@dataclass(frozen=True)
class Collected:
    """Bubbles up from a star to the match."""


class Star(Behaviour):
    def on_start(self) -> None:
        self.entity.add(
            Collider(radius=22, layer=arena.STAR, mask=arena.PLAYER, sensor=True),
            Sprite("star", layer=arena.BALLS, death=Death(0.3, grow=2.5)),
        )

    @on(CollisionBegan)
    def collect(self, hit: CollisionBegan) -> None:
        self.entity.emit(Collected(), bubble=True)
        pos = self.entity[Position]
        shout(hit.other, pos.x, pos.y - 40, f"+{STAR_SECONDS} seconds", ICE)
        self.entity.die()


@dataclass
class Match(Behaviour):
    seconds: float = SECONDS
    score: int = 0
    streak: int = 0
    over: bool = False

    def on_start(self) -> None:
        for index, (x, top, speed) in enumerate(arena.LEDGES):
            place = Position(x, top + arena.LEDGE_DEPTH / 2)
            self._part(place, Ledge(arena.FIRST_LEDGE << index, speed))
        ball = self._part(Position(MIDDLE - 60, 380), Ball(), name="ball")
        self._part(Position(MIDDLE - 240, FLOOR - HALF_HEIGHT), Player(ball), name="player")
        self._part(Position(MIDDLE, 52), Sprite("scoreboard", layer=arena.WORDS))
        for name, x, colour in (("score", -130, GOLD), ("clock", 0, CHALK), ("best", 130, DUSK)):
            self._part(Position(MIDDLE + x, 64), Text("", 56, colour, layer=arena.WORDS), name=name)
        hint = Text("Sink it in the glowing hoop", 28, DUSK, layer=arena.WORDS)
        self._part(Position(MIDDLE, 120), hint, name="hint")
        for hoop in self.entity.world.query(Hoop):
            hoop.light(hoop.facing < 0)

    def on_bind(self) -> None:
        self.entity.world.on(Pressed, self.press)

    def on_update(self, dt: float) -> None:
        self.seconds = max(self.seconds - dt, 0.0)
        self._text("score").text = str(self.score)
        self._text("best").text = str(self.entity.world.resources[Tally].best)
        clock = self._text("clock")
        clock.text, clock.colour = str(math.ceil(self.seconds)), CHALK
        if self.seconds <= 10:
            clock.colour = "#ff6b6b"
        # A shot that is in the air at the buzzer still counts.
        if not self.seconds and not self.over and not self._named("ball")[Ball].worth:
            self._finish()

    def on_stop(self) -> None:
        self.entity.world.time.scale = 1.0
        for hoop in self.entity.world.query(Hoop):
            hoop.light(False)

    def press(self, command: Pressed) -> None:
        world = self.entity.world
        if command.action == "back" or (command.action == "choose" and self.over):
            self.entity.despawn()
            world.emit(Leave())
        elif command.action == "pause" and not self.over:
            world.time.scale = 0.0 if world.time.scale else 1.0
            if world.time.scale:
                self._named("sheet").despawn()
            else:
                self._sheet("Paused", "The clock has stopped")

    @on(Scored)
    def count(self, basket: Scored) -> None:
        world, tally = self.entity.world, self.entity.world.resources[Tally]
        points = basket.points * (2 if self.streak >= HOT else 1)
        self.score += points
        tally.score += points
        tally.best = max(tally.best, self.score)
        x = basket.hoop[Position].x
        shout(self.entity, x, arena.RIM_HEIGHT - 120, f"{basket.cry} +{points}", GOLD)
        burst(self.entity, x, arena.RIM_HEIGHT + 20, 10 + 5 * points, GOLD, FLAME, ICE, CHALK)
        self._set_streak(self.streak + 1)
        for hoop in world.query(Hoop):
            hoop.light(not hoop.lit)
        if not len(world.query(Star)):
            self._part(Position(*world.random.choice(STAR_PLACES)), Star())

    @on(Missed)
    def cool_down(self, _: Missed) -> None:
        self._set_streak(0)

    @on(Collected)
    def add_time(self, _: Collected) -> None:
        if not self.over:
            self.seconds += STAR_SECONDS

    @on(Jumped)
    def count_jump(self, _: Jumped) -> None:
        self.entity.world.resources[Tally].jumps += 1

    def _set_streak(self, streak: int) -> None:
        self.streak = streak
        hot = self._named("ball")[Ball].burning = streak >= HOT
        hint = self._text("hint")
        hint.colour = FLAME if hot else DUSK
        hint.text = "On fire: double points!" if hot else f"{HOT - streak} more in a row for fire"
        if not streak:
            hint.text = "Let go in the green. Jump from a ledge to dunk."

    def _finish(self) -> None:
        self.over = True
        player = self._named("player")
        player.disable(Player)  # A behaviour that is switched off neither runs nor hears.
        player[Velocity].x, player[Sprite].image, player[Meter].visible = 0.0, "stand", False
        best = self.score > 0 and self.score == self.entity.world.resources[Tally].best
        self._sheet(f"{self.score} points", "Your best yet!" if best else "Time is up")

    def _sheet(self, headline: str, line: str) -> None:
        shade = Shape(*arena.SIZE, "#0d0b1e", opacity=0.7, layer=arena.SHEET)
        sheet = self._part(Position(MIDDLE, arena.HEIGHT / 2), shade, name="sheet")
        for y, words, size, colour in ((290, headline, 120, GOLD), (375, line, 40, CHALK)):
            text = Text(words, size, colour, layer=arena.SHEET + 1)
            sheet.world.spawn(Position(MIDDLE, y), text, parent=sheet)

    def _part(self, *components: object, name: str | None = None) -> Entity:
        return self.entity.world.spawn(*components, name=name, parent=self.entity)

    def _named(self, name: str) -> Entity:
        entity = self.entity.world.find(name)
        assert entity is not None
        return entity

    def _text(self, name: str) -> Text:
        return self._named(name)[Text]
