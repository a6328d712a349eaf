"""Who reaches whom along the wires, and who gets how much. Plain arithmetic, with no world in it.

Each source serves its receivers nearest first. A list of them for every source would grow as
sources times receivers, so two things keep the cost in step with the size of the grid:

- Sources that reach the same receivers take their turns together, as a bank. When a bank has enough
  for all, the order makes no difference, and no path is needed.
- Otherwise a source looks only as far along the wires as its power lasts.

One case stays quadratic, whenever offers or asks change: a shortage with the sources crowded
together, where each has to look past all the receivers that the others served.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from covey.demos.power.parts import Cell

Shares = tuple[list[float], list[float]]


def neighbours(cell: Cell) -> tuple[Cell, Cell, Cell, Cell]:
    row, column = cell
    return (row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)


def spread(starts: Iterable[Cell], wires: set[Cell]) -> Iterator[list[Cell]]:
    """Yield the cells one step away, then two, and so on along wires, each in reading order."""
    front = list(starts)
    seen = set(front)
    while front:
        ring = sorted({near for cell in front for near in neighbours(cell)} - seen)
        seen.update(ring)
        yield ring
        front = [cell for cell in ring if cell in wires]


class Circuit:
    """The paths of one fixed layout. Sources and receivers are numbered in reading order."""

    def __init__(self, sources: set[Cell], wires: set[Cell], receivers: set[Cell]) -> None:
        self.sources = sorted(sources)
        self.receivers = sorted(receivers)
        self._wires = wires
        self._numbers = {cell: number for number, cell in enumerate(self.receivers)}
        self._routes: list[list[int]] = [[] for _ in self.sources]
        self._last: tuple[Shares, Shares] | None = None

        # A network is a run of joined wires, named by its first cell. A receiver that a source
        # only touches directly counts as a little network of its own.
        network_of: dict[Cell, Cell] = {}
        for wire in sorted(wires):
            if wire not in network_of:
                joined = chain([wire], *spread([wire], wires))
                network_of |= {cell: wire for cell in joined if cell in wires}

        def networks_at(cell: Cell) -> set[Cell]:
            return {network_of[near] for near in neighbours(cell) if near in wires}

        self._members: defaultdict[Cell, list[int]] = defaultdict(list)
        for number, cell in enumerate(self.receivers):
            for network in (cell, *networks_at(cell)):
                self._members[network].append(number)

        banks: defaultdict[tuple[Cell, ...], list[int]] = defaultdict(list)
        for number, cell in enumerate(self.sources):
            wired = networks_at(cell)
            touched = receivers.intersection(neighbours(cell))
            unwired = {near for near in touched if wired.isdisjoint(networks_at(near))}
            banks[tuple(sorted(wired | unwired))].append(number)
        self._banks = sorted(banks.items(), key=lambda bank: -len(bank[1]))

    def share(self, offers: list[float], asks: list[float]) -> Shares:
        """Return what each source gives and what each receiver gets."""
        if self._last is None or self._last[0] != (offers, asks):
            self._last = (offers, asks), self._share(offers, asks)
        return self._last[1]

    def _share(self, offers: list[float], asks: list[float]) -> Shares:
        spare, needs = list(offers), list(asks)
        waiting: dict[Cell, list[int]] = {}
        for networks, sources in self._banks:
            for network in networks:
                if network not in waiting:
                    waiting[network] = list(self._members[network])
            supply = sum(offers[source] for source in sources)
            everyone = all_within(supply, [waiting[network] for network in networks], needs)
            for source in sources:
                order = self._nearest_first(source) if everyone is None else queue(everyone, needs)
                while spare[source] > 0 and (receiver := next(order, None)) is not None:
                    if needs[receiver] > 0:
                        power = min(spare[source], needs[receiver])
                        spare[source] -= power
                        needs[receiver] -= power
        return (
            [offer - left for offer, left in zip(offers, spare, strict=True)],
            [max(ask - left, 0.0) for ask, left in zip(asks, needs, strict=True)],
        )

    def _nearest_first(self, source: int) -> Iterator[int]:
        """Yield the receivers that a source reaches. As many as were asked for are remembered."""
        route = self._routes[source]
        yield from route
        cells = chain.from_iterable(spread([self.sources[source]], self._wires))
        receivers = (self._numbers[cell] for cell in cells if cell in self._numbers)
        for receiver in islice(receivers, len(route), None):
            route.append(receiver)
            yield receiver


def all_within(supply: float, lines: Sequence[list[int]], needs: list[float]) -> list[int] | None:
    """Return everyone in these lines who still needs power, or None if the supply is too small.

    Those already served are dropped from the lines on the way, so no later bank counts them.
    """
    found: dict[int, None] = {}
    for line in lines:
        unserved = []
        while line and supply >= 0:
            receiver = line.pop()
            if needs[receiver] > 0:
                unserved.append(receiver)
                supply -= 0 if receiver in found else needs[receiver]
                found[receiver] = None
        line += unserved
    return list(found) if supply >= 0 else None


def queue(receivers: list[int], needs: list[float]) -> Iterator[int]:
    """Yield the last of the receivers until it is served, then drop it and go on."""
    while receivers:
        if needs[receivers[-1]] > 0:
            yield receivers[-1]
        else:
            receivers.pop()
