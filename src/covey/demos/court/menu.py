"""The title menu. Left alone, its buttons are given physics components, and so they bounce."""

from __future__ import annotations

from dataclasses import dataclass

from covey import Behaviour
from covey.app import GamepadDown, KeyDown, MouseDown, MouseMove, Quit
from covey.demos.court import arena
from covey.demos.court.arena import CHALK, DUSK, GOLD, MIDDLE, WORDS
from covey.demos.court.match import Match, Tally
from covey.kit import Actions, Body, Collider, Gravity, Position, Pressed, Sprite, Text, Velocity

PATIENCE = 5.0  # seconds
LABELS = ("Play", "Change keys", "Quit")
BUTTON_SIZE, BUTTON_ROW, BUTTON_GAP = (210, 64), 400, 240
SETTLING = 12  # The share of the way home that a button would go in a second, at its first speed.
TIRED = 520  # A button that leaves the floor slower than this is tossed up again.
REBINDABLE = ("left", "right", "jump", "drop", "shoot")


@dataclass
class Button(Behaviour):
    """Has no code for bouncing: while it has no `Body`, it only drifts home."""

    index: int

    def on_start(self) -> None:
        label = Text(LABELS[self.index], 38, layer=WORDS, offset=(0, 2))
        self.entity.add(Position(*self.home), Sprite("button", layer=WORDS), label)

    def on_update(self, dt: float) -> None:
        if Body not in self.entity:
            pos, (x, y), share = self.entity[Position], self.home, min(SETTLING * dt, 1.0)
            pos.x = x if abs(x - pos.x) < 0.5 else pos.x + (x - pos.x) * share
            pos.y = y if abs(y - pos.y) < 0.5 else pos.y + (y - pos.y) * share

    @property
    def home(self) -> tuple[float, float]:
        return MIDDLE + (self.index - 1) * BUTTON_GAP, BUTTON_ROW

    def covers(self, x: float, y: float) -> bool:
        pos = self.entity[Position]
        return abs(x - pos.x) <= BUTTON_SIZE[0] / 2 and abs(y - pos.y) <= BUTTON_SIZE[1] / 2

    def highlight(self, chosen: bool) -> None:
        self.entity[Sprite].image = "button chosen" if chosen else "button"
        self.entity[Text].colour = "#2a1405" if chosen else CHALK


@dataclass
class Menu(Behaviour):
    chosen: int = 0
    idle: float = 0.0
    asking: int | None = None
    """Which of `REBINDABLE` is waiting for its key."""

    def on_start(self) -> None:
        menu, world = self.entity, self.entity.world
        menu.add(Position(MIDDLE, 300), Text("", 32, DUSK, layer=WORDS))
        world.spawn(Position(MIDDLE, 185), Sprite("title", layer=WORDS), parent=menu)
        for index in range(len(LABELS)):
            world.spawn(Button(index), parent=menu)

    def on_bind(self) -> None:
        world = self.entity.world
        for kind in (KeyDown, GamepadDown, MouseMove, MouseDown, Pressed):
            world.on(kind, self.wake)
        world.on(Pressed, self.press)
        world.on(MouseMove, self.point)
        world.on(MouseDown, self.click)

    def on_update(self, dt: float) -> None:
        world, line = self.entity.world, self.entity[Text]
        self.idle += dt
        for button in world.query(Button):
            button.highlight(button.index == self.chosen)
        if self.asking is not None:
            self._ask_on()
        if self.asking is not None:
            line.text, line.colour = f"Press the key for {REBINDABLE[self.asking].upper()}", GOLD
            return
        best = world.resources[Tally].best
        line.text = f"Your best: {best} points" if best else "One minute. Two hoops. Make it count."
        line.colour = DUSK
        if self.idle > PATIENCE - 1e-9:
            for button in world.query(Button).without(Body):
                button.entity.add(
                    Velocity(world.random.uniform(-160, 160), world.random.uniform(-520, -120)),
                    Gravity(),
                    Collider(*BUTTON_SIZE, 16, arena.BUTTON, arena.WALL | arena.BUTTON),
                    Body(bounce=0.9),
                )
        for vel, body in world.query(Velocity, Body).having(Button):
            if body.grounded and abs(vel.y) < TIRED:
                vel.x, vel.y = world.random.uniform(-160, 160), world.random.uniform(-900, -600)

    def wake(self, _: object) -> None:
        self.idle = 0.0
        for button in self.entity.world.query(Button).having(Body):
            for part in (Velocity, Gravity, Collider, Body):
                button.entity.remove(part)

    def press(self, command: Pressed) -> None:
        if self.asking is not None:
            return
        if command.action in ("left", "right"):
            self.chosen = (self.chosen + (1 if command.action == "right" else -1)) % len(LABELS)
        elif command.action == "choose":
            self._choose()
        elif command.action == "back":
            self.entity.world.emit(Quit())

    def point(self, event: MouseMove | MouseDown) -> bool:
        for button in self.entity.world.query(Button):
            if self.asking is None and button.covers(event.x, event.y):
                self.chosen = button.index
                return True
        return False

    def click(self, event: MouseDown) -> None:
        if event.button == 1 and self.point(event):
            self._choose()

    def _choose(self) -> None:
        world = self.entity.world
        if LABELS[self.chosen] == "Play":
            self.entity.despawn()
            world.spawn(Match(), name="match")
        elif LABELS[self.chosen] == "Quit":
            world.emit(Quit())
        else:
            self.asking = 0
            world.resources[Actions].rebind(REBINDABLE[0])

    def _ask_on(self) -> None:
        actions = self.entity.world.resources[Actions]
        if self.asking is not None and actions.rebinding is None:
            self.asking = self.asking + 1 if self.asking + 1 < len(REBINDABLE) else None
            if self.asking is not None:
                actions.rebind(REBINDABLE[self.asking])
