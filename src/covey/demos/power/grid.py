"""The power system. It knows sources, receivers and wires, and nothing of machines."""

from typing import TypeVar

from covey import Dt, Entity, Res, World
from covey.demos.power.circuit import Circuit
from covey.demos.power.parts import Cell, PowerReceiver, PowerSource, Tile, Wire

T = TypeVar("T")


class Grid:
    """What stands where, kept true by query hooks.

    It is a transient resource. A save leaves it out, and after a load the hooks fill it again.
    """

    def __init__(self, world: World) -> None:
        self._circuits: tuple[Circuit, Circuit] | None = None
        self.entities = self._track(world, Entity)
        self.wires = self._track(world, Wire)
        self.sources = self._track(world, PowerSource)
        self.receivers = self._track(world, PowerReceiver)

    def _track(self, world: World, kind: type[T]) -> dict[Cell, T]:
        """Return a dict that, from now on, holds each placed `kind` by its cell."""
        placed: dict[Cell, T] = {}

        def enter(tile: Tile, part: T) -> None:
            placed[tile.cell] = part
            self._circuits = None

        def leave(tile: Tile, part: T) -> None:
            del placed[tile.cell]
            self._circuits = None

        def reset() -> None:
            placed.clear()
            self._circuits = None

        query = world.query(Tile, kind)
        query.on_enter(enter, reset=reset)
        query.on_exit(leave)
        return placed

    def circuits(self) -> tuple[Circuit, Circuit]:
        """Return the paths from generators, then those from batteries; found anew after a change.

        To the grid, a battery is whatever is both a source and a receiver. None charges another.
        """
        if self._circuits is None:
            sources, receivers = set(self.sources), set(self.receivers)
            self._circuits = (
                Circuit(sources - receivers, set(self.wires), receivers),
                Circuit(sources & receivers, set(self.wires), receivers - sources),
            )
        return self._circuits


def distribute(grid: Res[Grid], dt: Dt) -> None:
    """Share the power out, then tell every source and receiver how it fared."""
    received = dict.fromkeys(grid.receivers, 0.0)
    drawn: list[tuple[PowerSource, float]] = []
    for circuit in grid.circuits():
        sources = [grid.sources[cell] for cell in circuit.sources]
        receivers = [grid.receivers[cell] for cell in circuit.receivers]
        given, taken = circuit.share(
            offers=[source.amount * source.efficiency for source in sources],
            asks=[
                receiver.required * receiver.efficiency - received[cell]
                for cell, receiver in zip(circuit.receivers, receivers, strict=True)
            ],
        )
        drawn += zip(sources, given, strict=True)
        for cell, power in zip(circuit.receivers, taken, strict=True):
            received[cell] += power

    # Always in the circuit's order, so that totals are summed alike before and after a load.
    for cell in grid.circuits()[0].receivers:
        grid.receivers[cell].received.emit(received[cell], dt)
    for source, power in drawn:
        source.drawn.emit(power, dt)
