"""Each machine is a behaviour that adds parts to its entity and connects their signals.

`on_start` runs once, and adds the parts. `on_bind` runs after it, and again after every load or
restore: connections are code, so they are not saved, and this is the place to make them.
"""

from dataclasses import dataclass

from covey import Behaviour
from covey.demos.power.parts import ROUNDING, PowerReceiver, PowerSource, Work

GENERATOR_POWER = 200.0
BATTERY_POWER = 200.0
BATTERY_CAPACITY = 1000.0
LAMP_POWER = 10.0
ASSEMBLER_POWER = 100.0
SECONDS_PER_ITEM = 2.0


@dataclass
class Ledger:
    """The factory's totals. It listens to the same signals as the machines do."""

    generated: float = 0.0
    consumed: float = 0.0
    items: int = 0

    def count_generated(self, power: float, dt: float) -> None:
        self.generated += power * dt

    def count_consumed(self, power: float, dt: float) -> None:
        self.consumed += power * dt

    def count_item(self, output: str) -> None:
        self.items += 1


class Machine(Behaviour):
    """The base class lets one query find every kind."""

    @property
    def ledger(self) -> Ledger:
        return self.entity.world.resources[Ledger]


@dataclass
class Generator(Machine):
    """Spins as fast as it is drawn on."""

    load: float = 0.0
    turns: float = 0.0

    def on_start(self) -> None:
        self.entity.add(PowerSource(GENERATOR_POWER))

    def on_bind(self) -> None:
        source = self.entity[PowerSource]
        source.drawn.connect(self.spin)
        source.drawn.connect(self.ledger.count_generated)

    def spin(self, power: float, dt: float) -> None:
        self.load = power / GENERATOR_POWER
        self.turns += self.load * dt


@dataclass
class Battery(Machine):
    """A receiver and a source at once. It asks less as it fills, and offers less as it drains."""

    stored: float = 0.0
    inflow: float = 0.0
    outflow: float = 0.0

    def on_start(self) -> None:
        self.entity.add(PowerReceiver(BATTERY_POWER), PowerSource(BATTERY_POWER))
        self.store(0.0)

    def on_bind(self) -> None:
        self.entity[PowerReceiver].received.connect(self.charge)
        self.entity[PowerSource].drawn.connect(self.discharge)

    def charge(self, power: float, dt: float) -> None:
        self.inflow = power
        self.store(power * dt)

    def discharge(self, power: float, dt: float) -> None:
        self.outflow = power
        self.store(-power * dt)

    def store(self, energy: float) -> None:
        self.stored += energy
        receiver, source = self.entity[PowerReceiver], self.entity[PowerSource]
        receiver.efficiency = min((BATTERY_CAPACITY - self.stored) / receiver.required, 1.0)
        source.efficiency = min(self.stored / source.amount, 1.0)


@dataclass
class Lamp(Machine):
    """Lit only at full power."""

    lit: bool = False

    def on_start(self) -> None:
        self.entity.add(PowerReceiver(LAMP_POWER))

    def on_bind(self) -> None:
        receiver = self.entity[PowerReceiver]
        receiver.received.connect(self.shine)
        receiver.received.connect(self.ledger.count_consumed)

    def shine(self, power: float, dt: float) -> None:
        self.lit = power >= LAMP_POWER - ROUNDING


@dataclass
class Assembler(Machine):
    """Works at the share of its power that it gets."""

    worked: float = 0.0
    made: int = 0

    def on_start(self) -> None:
        self.entity.add(PowerReceiver(ASSEMBLER_POWER), Work(SECONDS_PER_ITEM, output="crate"))

    def on_bind(self) -> None:
        receiver, work = self.entity[PowerReceiver], self.entity[Work]
        receiver.received.connect(self.set_pace)
        receiver.received.connect(self.ledger.count_consumed)
        work.progressed.connect(self.turn_gear)
        work.done.connect(self.start_next)
        work.done.connect(self.ledger.count_item)

    def set_pace(self, power: float, dt: float) -> None:
        self.entity[Work].speed = power / ASSEMBLER_POWER

    def turn_gear(self, amount: float) -> None:
        self.worked += amount

    def start_next(self, output: str) -> None:
        self.made += 1
        self.entity[Work].remaining += SECONDS_PER_ITEM
