"""The versus example: two peers agree over a bad link, and say when they do not."""

import importlib
import random
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from covey import World, checksum, kit

FOLDER = Path(__file__).parents[2] / "examples" / "versus"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(FOLDER)
    netcode, duel, play = map(importlib.import_module, ("netcode", "duel", "play"))


class BadLink:
    """Drops a fifth of the packets, repeats a fifth, and delays each by up to ten frames."""

    def __init__(self, seed):
        self.rng, self.frame, self.coming, self.other = random.Random(seed), 0, [], None

    def send(self, packet):
        for _ in range(self.rng.choice([0, 1, 1, 1, 2])):
            self.other.coming.append((self.other.frame + self.rng.randint(1, 10), packet))

    def receive(self):
        self.frame += 1
        due = [packet for frame, packet in self.coming if frame <= self.frame]
        self.coming = [each for each in self.coming if each[0] > self.frame]
        self.rng.shuffle(due)
        return due


def peers(build, **options):
    links = BadLink(1), BadLink(2)
    links[0].other, links[1].other = links[1], links[0]
    return [netcode.Session(build(n), links[n], n, delay=2 + n, **options) for n in (0, 1)]


def match(sessions, steps):
    """Play to the end, and return the buttons that each step should have had."""
    bots, pressed = [play.bot(0), play.bot(1)], [[0] * 2, [0] * 3]
    for _ in range(2 * steps + 100):
        for session, bot, buttons in zip(sessions, bots, pressed, strict=True):
            held = next(bot) if session.step < steps else None
            if session.advance(held):
                buttons.append(held)
        if all(each.step == steps and each.settled for each in sessions):
            return list(zip(*pressed, strict=False))[:steps]
    raise AssertionError("The match is stuck.")


def check_match(build, steps, **options):
    sessions, alone = peers(build, **options), build(0)
    for held in match(sessions, steps):
        alone.emit(netcode.Buttons(held))
        alone.step()
    for session in sessions:
        assert (session.agreed, checksum(session.world)) == (steps, checksum(alone))
        assert session.rollbacks > steps / 100
    return sessions


@dataclass
class Tally:
    value: int = 0


def tally(player):
    """A world that is quick to step, and never forgets a wrong button."""
    world = World()
    entity = world.spawn(Tally())

    def count(buttons):
        mixed = entity[Tally].value * 257 + buttons.held[0] * 16 + buttons.held[1]
        entity[Tally].value = mixed % (2**61 - 1)

    world.on(netcode.Buttons, count)
    return world


def test_two_peers_agree_for_10_000_steps():
    check_match(tally, 10_000, check_every=100)


def test_the_duel_agrees_though_each_peer_has_its_own_camera():
    first, second = (each.world for each in check_match(play.world_for, 300, check_every=50))
    assert first.resources[kit.Camera].follow.id != second.resources[kit.Camera].follow.id
    assert any(fighter.hits or fighter.falls for fighter in first.query(duel.Fighter))


@pytest.mark.parametrize(("check_every", "step"), [(1, 38), (10, 40)])
def test_a_peer_that_differs_is_reported_with_the_step(check_every, step):
    def cheat(world: World) -> None:
        if world.time.tick == 37:
            duel.fighter_of(world, 0)[duel.Fighter].falls += 1

    sessions = peers(play.world_for, check_every=check_every)
    sessions[1].world.add_system(cheat, "fixed")
    words = f"differ at step {step}. They agreed at step {step - check_every}"
    with pytest.raises(netcode.DesyncError, match=words):
        match(sessions, 100)


def test_malformed_and_oversized_packets_are_ignored():
    def sealed(*header, rest=b""):
        body = netcode.HEADER.pack(*header) + rest
        return netcode._crc(body) + body

    session, other = peers(tally)
    good = other._packet()
    bad = [good[:n] for n in range(len(good))] + [good + b"\0", bytes(65_000), session._packet()]
    bad += [good[:n] + bytes([good[n] ^ 1]) + good[n + 1 :] for n in range(len(good))]
    bad += [
        sealed(1, 0, 99, 0, 0, 0, 0, 0),  # It has what was never sent.
        sealed(1, 0, 0, 5, 1, 0, 0, 0, rest=bytes(2)),  # It leaves a gap.
        sealed(1, 0, 0, 0, 2, 0, 0, 0, rest=bytes(2)),
        sealed(1, 0, 0, 0, 1, 0, 9, 1, rest=bytes(10)),
        sealed(1, 0, 0, 0, 255, 0, 0, 255, rest=bytes(2550)),
        sealed(7, 0, 0, 0, 0, 0, 0, 0),
    ]
    session.link.coming = [(0, packet) for packet in bad]
    session.advance(None)
    assert session.silence is None
    match([session, other], 30)
    assert checksum(session.world) == checksum(other.world)


@contextmanager
def relay():
    """Yield a loopback port for each player. What one is sent, the other sends on, with junk."""
    ends = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2)]
    players, done = {}, threading.Event()

    def forward():
        while not done.is_set():
            for end in select.select(ends, [], [], 0.05)[0]:
                packet, players[end] = end.recvfrom(2000)
                if (other := ends[end is ends[0]]) in players:
                    for each in (packet, packet[:9], packet * 200):
                        other.sendto(each[:9000], players[other])

    with ends[0], ends[1]:
        for end in ends:
            end.bind(("127.0.0.1", 0))
        (thread := threading.Thread(target=forward)).start()
        try:
            yield [end.getsockname()[1] for end in ends]
        finally:
            done.set()
            thread.join()


def test_two_processes_agree_over_udp():
    with relay() as ports:
        command = [sys.executable, FOLDER / "play.py", "--headless", "--steps=90", "--listen=0"]
        games = [
            subprocess.Popen(
                [*command, f"--peer={port}", str(n)], stdout=subprocess.PIPE, text=True
            )
            for n, port in enumerate(ports)
        ]
        try:
            first, second = (game.communicate(timeout=90)[0].splitlines()[-1] for game in games)
        finally:
            for game in games:
                game.kill()
    assert first == second and first.startswith("step 90, agreed 90, ")
