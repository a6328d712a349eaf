"""Two ways to play the page's part: calling the handlers, or over HTTP to a world in a thread."""

import sys
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

from covey import World
from covey.inspector import serve, view
from tests.inspector.clients import Direct, Remote


@pytest.fixture
def world():
    return World()


@pytest.fixture
def page(world):
    return Direct(world)


@pytest.fixture
def viewed(monkeypatch):
    """`viewed(setup, ...)` calls `view` as at a prompt, where it returns at once."""
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    with ExitStack() as stack:

        def start(*functions, **settings):
            shown = stack.enter_context(view(*functions, **settings))
            client = stack.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))
            remote = Remote(shown.url, client)
            remote.view = shown
            return remote

        yield start


@pytest.fixture
def served():
    """`served(world)` serves it and steps it in a thread until the test ends."""
    with ExitStack() as stack:

        def start(world, loop=None, **options):
            inspector = serve(world, **options)
            done = threading.Event()
            failures = []

            def keep_stepping():
                while not done.is_set():
                    world.step()
                    time.sleep(0.004)

            def run():
                try:
                    loop(done) if loop else keep_stepping()
                except BaseException as error:
                    failures.append(error)

            def stop():
                done.set()
                inspector.close()
                thread.join(30)
                assert not thread.is_alive()
                assert not failures

            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            stack.callback(stop)
            client = stack.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))
            remote = Remote(inspector.url, client)
            remote.inspector, remote.thread = inspector, thread
            return remote

        yield start
