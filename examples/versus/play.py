"""A duel between two processes, with rollback. Start one for each player:

    python examples/versus/play.py 0
    python examples/versus/play.py 1

The arrow keys run and jump, and Space fires. `--bot` lets the computer press them.
All that differs between the peers is here: the keys, the camera and the line of figures.
"""

import argparse
import random
import sys
from collections.abc import Iterator
from contextlib import closing

import pygame
from duel import COLOURS, DEPTH, WIDTH, Button, Fighter, build, fighter_of
from netcode import DesyncError, Session, UdpLink

from covey import World, checksum, kit

VIEW = 800, 480
PORT = 47800
PATIENCE = 600
"""Frames of silence after which the other player has left."""
BINDINGS = {
    "LEFT": ["left", "pad dpad left"],
    "RIGHT": ["right", "pad dpad right"],
    "JUMP": ["up", "pad a"],
    "FIRE": ["space", "pad x"],
}


class Screen:
    """One player's window, keys and camera."""

    def __init__(self, session: Session) -> None:
        pygame.display.init()
        pygame.font.init()
        pygame.display.set_caption(f"Versus: player {session.player}")
        self.session, self.canvas = session, pygame.display.set_mode(VIEW)
        self.large, self.small = pygame.Font(None, 64), pygame.Font(None, 24)
        # A world of their own keeps the keys out of the checksum, and out of a rollback's way.
        self.keys, self.devices = World(), kit.PygameInput()
        kit.add_input(self.keys, BINDINGS)

    def buttons(self) -> Iterator[int]:
        """Yield what is held in each frame, until the window is closed."""
        while self.devices.feed(self.keys):
            actions = self.keys.resources[kit.Actions]
            yield sum(Button[name] for name in BINDINGS if actions.held(name))
            self.keys.step()

    def show(self) -> None:
        session, canvas = self.session, self.canvas
        canvas.fill("#10142a")
        session.world.render(canvas)
        for player, x in enumerate((VIEW[0] / 2 - 50, VIEW[0] / 2 + 50)):
            falls = fighter_of(session.world, 1 - player)[Fighter].falls
            score = self.large.render(str(falls), True, COLOURS[player])
            canvas.blit(score, score.get_rect(midtop=(x, 14)))
        status = f"step {session.step}    agreed {session.agreed}    rollbacks {session.rollbacks}"
        if session.silence is None or session.silence > 30:
            status = f"Waiting for player {1 - session.player}"
        canvas.blit(self.small.render(status, True, "#9fb2d8"), (14, VIEW[1] - 28))
        pygame.display.flip()


def world_for(player: int) -> World:
    """Return the duel, seen by one player. What is transient is in no snapshot or checksum."""
    world = build()
    camera = kit.Camera(anchor=(VIEW[0] / 2, VIEW[1] / 2), follow=fighter_of(world, player))
    world.resources.add(camera, transient=True)
    world.resources.add(kit.CameraRig(bounds=(0, 0, WIDTH, DEPTH)), transient=True)
    return world


def bot(player: int) -> Iterator[int]:
    rng = random.Random(player)
    while True:
        yield from [rng.randrange(16)] * rng.randrange(4, 40)


def play(session: Session, options: argparse.Namespace) -> None:
    screen, clock = None if options.headless else Screen(session), pygame.Clock()
    presses = bot(session.player)
    for held in screen.buttons() if screen else presses:
        over = session.step == options.steps
        session.advance(None if over else next(presses) if options.bot and screen else held)
        if over and session.settled:
            return
        if (session.silence or 0) > PATIENCE:
            print("The other player has left.")
            return
        if screen:
            screen.show()
        clock.tick(60)


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not 0 <= int(port) < 1 << 16:
        raise ValueError(port)
    return host or "127.0.0.1", int(port)


def main() -> None:
    parser = argparse.ArgumentParser(description="A duel between two processes, with rollback.")
    parser.add_argument("player", type=int, choices=(0, 1))
    parser.add_argument("--listen", type=address, metavar="[HOST:]PORT", help="this end")
    parser.add_argument("--peer", type=address, metavar="[HOST:]PORT", help="the other end")
    parser.add_argument("--delay", type=int, default=2, help="steps before a press takes effect")
    parser.add_argument("--bot", action="store_true", help="let the computer play")
    parser.add_argument("--headless", action="store_true", help="the same, with no window")
    parser.add_argument("--steps", type=int, help="end after this many")
    options = parser.parse_args()
    here = options.listen or ("127.0.0.1", PORT + options.player)
    there = options.peer or ("127.0.0.1", PORT + 1 - options.player)
    try:
        link = UdpLink(here, there)
    except OSError as error:
        sys.exit(f"Cannot talk from {here[0]}:{here[1]} to {there[0]}:{there[1]}: {error}")
    with closing(link):
        try:
            session = Session(world_for(options.player), link, options.player, options.delay)
        except ValueError as error:
            parser.error(str(error))
        try:
            play(session, options)
            print(f"step {session.step}, agreed {session.agreed}, {checksum(session.world)}")
        except DesyncError as error:
            sys.exit(str(error))
        finally:
            session.leave()


if __name__ == "__main__":
    main()
