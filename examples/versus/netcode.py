"""Rollback for two players. This file knows nothing of the game: copy it into yours.

Each peer runs the whole world, and they exchange only buttons. Rather than wait for the other's,
it guesses that they are as they last were. When that proves wrong it restores a snapshot, and plays
the steps again. Both must build the same world, which must take input from `Buttons` alone.

Packets are neither signed nor encrypted, so play with somebody you trust.
"""

import socket
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from covey import World, checksum, restore, snapshot
from covey.persist import Snapshot

BATCH = 64
"""The most values of one stream in a packet, and the most steps of delay or of guessing."""
HEADER = struct.Struct("<Bb" + "IIB" * 2)  # Player and lead; for each stream: have, first, count.
LARGEST = 4 + HEADER.size + BATCH * (2 + 8)
PROTOCOL = zlib.crc32(b"versus 1")
"""Seeds each packet's CRC, so that those of another game or version fail it."""


@dataclass(frozen=True)
class Buttons:
    """Emitted before each step: for each player, up to 16 buttons as the bits of a number."""

    held: tuple[int, int]


class DesyncError(Exception):
    """The two worlds differ after `step` steps."""

    def __init__(self, step: int, check_every: int) -> None:
        before = f"They agreed at step {step - check_every}" if step else "Their setups differ"
        super().__init__(f"The two worlds differ at step {step}. {before}.")
        self.step = step


class Link(Protocol):
    """Carries packets to the other peer. It may delay, drop, repeat and reorder them."""

    def send(self, packet: bytes) -> None: ...
    def receive(self) -> Iterable[bytes]:
        """Return what has come, without waiting."""


class UdpLink:
    """A socket at one address, which talks to one other and hears no third."""

    def __init__(self, address: tuple[str, int], peer: tuple[str, int]) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self.socket.bind(address)
            self.socket.connect(peer)
        except BaseException:
            self.close()
            raise
        self.socket.setblocking(False)

    def send(self, packet: bytes) -> None:
        with suppress(OSError):  # As when the peer has yet to start. The next packet says it again.
            self.socket.send(packet)

    def receive(self) -> Iterator[bytes]:
        for _ in range(256):  # A flood must not stop the game.
            try:
                yield self.socket.recv(LARGEST + 1)  # One that is too long still is, when cut.
            except BlockingIOError:
                return
            except OSError:
                continue

    def close(self) -> None:
        self.socket.close()


class Stream:
    """A list that each peer adds to. Each packet repeats what the other is not known to have."""

    def __init__(self) -> None:
        self.ours: list[int] = []
        self.theirs: list[int] = []
        self.delivered = 0

    def outgoing(self) -> tuple[tuple[int, int, int], list[int]]:
        values = self.ours[self.delivered : self.delivered + BATCH]
        return (len(self.theirs), self.delivered, len(values)), values

    def fits(self, have: int, first: int, count: int) -> bool:
        in_reach = count <= BATCH and first + count <= len(self.ours) + 3 * BATCH
        return in_reach and have <= len(self.ours) and first <= len(self.theirs)

    def take(self, have: int, first: int, values: tuple[int, ...]) -> None:
        self.delivered = max(self.delivered, have)
        self.theirs += values[len(self.theirs) - first :]


class Session:
    """One peer's side of a match, as `player` 0 or 1. Call `advance` once in each frame.

    A press takes effect `delay` steps later, which hides that much of the lag. The world waits
    rather than guess more than `window` steps. The peers compare checksums every `check_every`
    steps, which must be the same for both.
    """

    def __init__(
        self,
        world: World,
        link: Link,
        player: int,
        delay: int = 2,
        window: int = 8,
        check_every: int = 10,
    ) -> None:
        if player not in (0, 1):
            raise ValueError(f"The player is 0 or 1, not {player!r}.")
        if not (0 <= delay <= BATCH and 1 <= window <= BATCH and check_every >= 1):
            raise ValueError(
                f"delay is from 0 to {BATCH}, window from 1 to {BATCH}, and check_every from 1 up."
            )
        self.world, self.link, self.player = world, link, player
        self.window, self.check_every = window, check_every
        self.step = 0
        self.rollbacks = 0
        self.silence: int | None = None
        """Frames since the peer was last heard; None until it has been."""
        self._buttons, self._checks = Stream(), Stream()
        self._buttons.ours += [0] * delay
        self._guesses: dict[int, tuple[int, Snapshot]] = {}
        """By step: the buttons that were guessed for it, and the world before it."""
        self._unsure = {0: self._checksum()}
        """By step: checksums that a rollback may yet change."""
        self._compared = self._frames = self._their_lead = 0

    @property
    def agreed(self) -> int:
        """The last step at which both worlds are known to have been the same; -1 if none."""
        return max((self._compared - 1) * self.check_every, -1)

    @property
    def settled(self) -> bool:
        """Whether nothing is a guess, and the peer has all that it needs to say the same."""
        delivered = all(s.delivered == len(s.ours) for s in (self._buttons, self._checks))
        return delivered and not self._guesses and self._compared == len(self._checks.ours)

    def advance(self, held: int | None) -> bool:
        """Take one step with these buttons, unless it is better to wait; return whether it did.

        With None it only keeps in touch. Raises `DesyncError` if the worlds have come to differ.
        """
        if held is not None and not 0 <= held < 1 << 16:
            raise ValueError(f"The buttons are 16 bits, not {held!r}.")
        self._frames += 1
        if self.silence is not None:
            self.silence += 1
        for packet in self.link.receive():
            self._read(packet)
        self._roll_back()
        stepping = held is not None and not self._should_wait()
        if stepping:
            self._buttons.ours.append(held)
            self._play()
        sure = min(self.step, len(self._buttons.theirs))
        while (step := len(self._checks.ours) * self.check_every) <= sure:
            self._checks.ours.append(self._unsure.pop(step))
        self.link.send(self._packet())
        self._compare()
        return stepping

    def leave(self) -> None:
        """Say the last word a few times, as no later packet will make up for a lost one."""
        for _ in range(5):
            self.link.send(self._packet())

    def _lead(self) -> int:
        return max(-127, min(len(self._buttons.ours) - len(self._buttons.theirs), 127))

    def _should_wait(self) -> bool:
        # The peer that is ahead does all the rolling back, so it gives up a frame now and then.
        ahead = self._lead() - self._their_lead > 2 and self._frames % 8 == 0
        return ahead or self.step - len(self._buttons.theirs) >= self.window

    def _play(self) -> None:
        ours, known = self._buttons.ours[self.step], self._buttons.theirs
        if self.step < len(known):
            theirs = known[self.step]
        else:
            theirs = known[-1] if known else 0
            self._guesses[self.step] = theirs, snapshot(self.world)
        self.world.emit(Buttons((theirs, ours) if self.player else (ours, theirs)))
        self.world.step()
        self.step += 1
        if self.step % self.check_every == 0:
            self._unsure[self.step] = self._checksum()

    def _roll_back(self) -> None:
        known, present = self._buttons.theirs, self.step
        for step in [step for step in self._guesses if step < len(known)]:
            guess, before = self._guesses.pop(step)
            if guess != known[step]:
                restore(self.world, before)
                self._guesses.clear()
                self.step = step
                self.rollbacks += 1
                while self.step < present:
                    self._play()
                return

    def _checksum(self) -> int:
        return int(checksum(self.world)[:16], 16)

    def _compare(self) -> None:
        ours, theirs = self._checks.ours, self._checks.theirs
        while self._compared < min(len(ours), len(theirs)):
            if ours[self._compared] != theirs[self._compared]:
                raise DesyncError(self._compared * self.check_every, self.check_every)
            self._compared += 1

    def _packet(self) -> bytes:
        (first, buttons), (second, checks) = self._buttons.outgoing(), self._checks.outgoing()
        body = HEADER.pack(self.player, self._lead(), *first, *second)
        body += struct.pack(f"<{len(buttons)}H{len(checks)}Q", *buttons, *checks)
        return _crc(body) + body

    def _read(self, packet: bytes) -> None:
        """Take in a packet whole, or ignore it."""
        body = packet[4:]
        if not 4 + HEADER.size <= len(packet) <= LARGEST or packet[:4] != _crc(body):
            return
        player, lead, *numbers = HEADER.unpack_from(body)
        buttons, checks = numbers[:3], numbers[3:]
        form = struct.Struct(f"<{buttons[2]}H{checks[2]}Q")
        if player != 1 - self.player or len(body) != HEADER.size + form.size:
            return
        if self._buttons.fits(*buttons) and self._checks.fits(*checks):
            values = form.unpack_from(body, HEADER.size)
            self._buttons.take(*buttons[:2], values[: buttons[2]])
            self._checks.take(*checks[:2], values[buttons[2] :])
            self._their_lead, self.silence = lead, 0


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body, PROTOCOL).to_bytes(4, "little")
