"""Components that know nothing of their entity.

Each is a few numbers that its owner may set, and signals through which it says what happened. So
one `PowerReceiver` serves a lamp, a battery and an assembler, and will serve the next machine too.
"""

from dataclasses import dataclass, field

from covey import Dt, Signal

ROUNDING = 1e-9

Cell = tuple[int, int]  # row, column


@dataclass(frozen=True)
class Tile:
    """Where something stands."""

    cell: Cell


@dataclass
class Wire:
    """Conducts. A machine does not."""


@dataclass
class PowerSource:
    """Offers `amount * efficiency` a second. In each step, `drawn(power, dt)` says what went."""

    amount: float
    efficiency: float = 1.0
    drawn: Signal[float, float] = field(default_factory=Signal)


@dataclass
class PowerReceiver:
    """Asks `required * efficiency` a second. In each step, `received(power, dt)` says what came."""

    required: float
    efficiency: float = 1.0
    received: Signal[float, float] = field(default_factory=Signal)


@dataclass
class Work:
    """A job with `remaining` seconds to go, at full speed. Add to that to start another."""

    remaining: float
    output: str
    speed: float = 0.0
    progressed: Signal[float] = field(default_factory=Signal)
    done: Signal[str] = field(default_factory=Signal)


def do_work(work: Work, dt: Dt) -> None:
    if work.speed > 0 and work.remaining > ROUNDING:
        amount = work.speed * dt
        work.remaining -= amount
        work.progressed.emit(amount)
        if work.remaining <= ROUNDING:
            work.done.emit(work.output)
