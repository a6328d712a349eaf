"""The clock as machine code has it: a copy, which the driver moves on and `Res[Time]` reads."""

from typing import TYPE_CHECKING

from covey.host.structs import Struct
from covey.systems.clock import Cap, Clock


class NativeClock(Struct):
    """Its first six fields are those of the record that a compiled system gets."""

    tick: int
    elapsed: float
    alpha: float
    real_dt: float
    fixed_dt: float
    scale: float
    lost: float
    backlog: float
    dt: float

    if TYPE_CHECKING:

        def advance(self, real_dt: float, cap: "NativeCap") -> int: ...
    else:
        advance = Clock.advance

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self.original = clock

    def load(self) -> None:
        clock = self.original
        self.tick, self.elapsed, self.lost = clock.tick, clock.elapsed, clock.lost
        self.real_dt, self.fixed_dt, self.scale = clock.real_dt, clock.fixed_dt, clock.scale
        self.backlog, self.alpha, self.dt = clock.backlog, max(clock.backlog, 0.0), clock.dt

    def unload(self) -> None:
        clock = self.original
        clock.tick, clock.elapsed, clock.lost = self.tick, self.elapsed, self.lost
        clock.backlog, clock.real_dt, clock.dt = self.backlog, self.real_dt, self.dt


class NativeCap(Struct):
    """With 0 for None."""

    steps: int
    fallback: int
    counts_dropped: int

    def load(self, cap: Cap) -> None:
        self.steps, self.fallback = cap.steps or 0, cap.fallback or 0
        self.counts_dropped = cap.counts_dropped
