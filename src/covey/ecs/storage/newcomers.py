"""`Newcomers`: the ids that a compiled run has reserved, and what its commands add to each.

Before those commands, each moves to the home of its kind, as in `placing.rehome`.
"""

from __future__ import annotations

from covey.ecs.storage.slots import SLOT_MASK
from covey.host.structs import Ints, Struct

UNKNOWN = -1
_BITS = 63


class Newcomers(Struct):
    ids: Ints
    count: int
    room: int
    masks: Ints
    """For each, `width` words with a bit for each kind of command that is aimed at it."""
    width: int
    scanned: int
    """Whether those are written."""
    done: int
    """How many have been given their places."""
    homes: Ints
    """Each mask that is known, and then its home: 0 where the entity stays."""
    home_count: int

    def __init__(self, kinds: int) -> None:
        super().__init__(width=kinds // _BITS + 1)

    def make_room(self, more: int) -> None:
        if (count := self.count + more) > self.room:
            self.reserve(2 * count, "ids")
            self.reserve(2 * count * self.width, "masks")
            self.room = 2 * count

    def kinds(self, index: int) -> list[int]:
        words = self.masks[index * self.width :]
        return [k for k in range(self.width * _BITS) if words[k // _BITS] >> k % _BITS & 1]

    def learn(self, index: int, home: int) -> None:
        """Note the home of those that have this one's mask."""
        if self.home(index) == UNKNOWN:
            width, at = self.width, self.home_count * (self.width + 1)
            self.reserve(at + width + 1, "homes")
            self.homes[at : at + width] = self.masks[index * width : (index + 1) * width]
            self.homes[at + width] = home
            self.home_count += 1

    # `batch_kernel` calls these in machine code.

    def clear(self) -> None:
        self.count = self.scanned = self.done = 0

    def home(self, index: int) -> int:
        width = self.width
        for row in range(self.home_count):
            known, word = self.homes[row * (width + 1) :], 0
            while word < width and known[word] == self.masks[index * width + word]:
                word += 1
            if word == width:
                home: int = known[width]
                return home
        return UNKNOWN

    def scan(self, ids: Ints, size: int, keys: Ints, entries: Ints, stop: int) -> None:
        """Write the masks. Meanwhile the store's `ids` lead from a slot to its newcomer."""
        for index in range(self.count):
            if ids[self.ids[index] & SLOT_MASK] == self.ids[index]:
                ids[self.ids[index] & SLOT_MASK] = ~index
        for at in range(self.count * self.width):
            self.masks[at] = 0
        for at in range(stop):
            entry = entries[keys[at] & SLOT_MASK :]
            index = ~ids[entry[1] & SLOT_MASK] if entry[1] & SLOT_MASK < size else -1
            if index >= 0 and self.ids[index] == entry[1]:
                self.masks[index * self.width + entry[0] // _BITS] |= 1 << entry[0] % _BITS
        for index in range(self.count):
            if ids[self.ids[index] & SLOT_MASK] == ~index:
                ids[self.ids[index] & SLOT_MASK] = self.ids[index]
        self.scanned = True
