"""Auth and the server, each tried on a server that the test itself starts on loopback."""

import logging
import re
import socket
import subprocess
import sys
import threading
from importlib import resources
from urllib.parse import urlsplit

import pytest

from covey import CoveyError, World
from covey.inspector import serve
from tests.inspector.parts import Box, Health
from tests.internals import LARGEST_REQUEST, internals, messages

JSON = {"content-type": "application/json"}
FILES = {file.name: file for file in (resources.files("covey.inspector") / "page").iterdir()}


def test_the_address_is_printed_and_is_on_loopback_with_a_new_token(served, capsys):
    first, second = (urlsplit(served(World()).url) for _ in range(2))
    printed = capsys.readouterr()
    assert (printed.out, first.geturl() in printed.err) == ("", True)
    assert first.hostname == "127.0.0.1"
    assert first.path != second.path
    assert len(first.path) > 32


def test_the_token_is_not_logged_and_other_uvicorn_servers_are_left_alone(
    served, caplog, monkeypatch
):
    monkeypatch.setenv("WEB_CONCURRENCY", "auto")
    caplog.set_level(logging.INFO, "uvicorn.access")
    served(World()).ask("status")
    logging.getLogger("uvicorn.access").info("another server's request")
    logged = [record.getMessage() for record in caplog.records if record.name == "uvicorn.access"]
    assert logged == ["another server's request"]


def test_only_the_token_the_right_host_and_the_pages_origin_get_in(world, served):
    entity = world.spawn()
    page = served(world)
    url = urlsplit(page.url)
    root, token = f"http://{url.netloc}", url.path.strip("/")
    despawn = {"ask": "despawn", "id": str(entity.id)}
    refused = [(f"{root}/{wrong}/", {}) for wrong in ("", token[:-1], token + "x", "é")]
    refused += [(page.url, {"host": host}) for host in (f"site.invalid:{url.port}", "localhost:1")]
    origins = ("http://site.invalid", "null", "http://127.0.0.1:1", root + ".site.invalid")
    refused += [(page.url, {"origin": origin}) for origin in origins]
    for address, headers in refused:
        for response in (
            page.http.get(address, headers=headers),
            page.http.post(address + "ask", json=despawn, headers=headers),
        ):
            assert response.status_code == 403
            assert token not in response.text
    assert entity.alive
    for host in (url.netloc, f"localhost:{url.port}"):
        headers = {"host": host, "origin": f"http://{host}"}
        assert page.http.post(page.url + "ask", json={"ask": "status"}, headers=headers).is_success


def test_a_request_that_is_too_large_or_ill_formed_is_refused(world, served):
    page = served(world)

    def status(content, headers=JSON):
        return page.http.post(page.url + "ask", content=content, headers=headers).status_code

    padded = b'{"ask": "status"}'.ljust(LARGEST_REQUEST)
    assert status(padded) == 200
    assert status(padded + b" ") == status(iter([padded, b" "])) == 413
    assert status(padded, {"content-type": "text/plain"}) == 415
    for body in (
        b"",
        b"[" * 50_000,
        b'{"a":' + b"[" * 50_000,
        b'{"ask": "entities", "text": "\xff"}',
        b'{"ask": "eval"}',
        b'{"ask": "status", "more": 1}',
        b'{"ask": "despawn", "id": 1}',
        b'{"ask": "despawn", "id": "-1"}',
        b'{"ask": "entities", "offset": -1}',
        b'{"ask": "edit", "path": [], "text": ""}',
    ):
        assert status(body) == 400, body
    assert page.http.get(page.url + "ask").status_code in (404, 405)
    assert page.ask("status")["entities"] == 0


def test_the_pages_files_and_no_others_are_served_under_a_strict_policy(world, served):
    page = served(world)
    for name, file in FILES.items():
        response = page.http.get(page.url + name)
        assert response.content == file.read_bytes()
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert not re.search(r"unsafe|\*|http|data:", policy)
    assert page.http.get(page.url[:-1], follow_redirects=True).text.startswith("<!doctype")
    for name in ("routes.py", "..%2Froutes.py", "%2E%2E/routes.py"):
        assert page.http.get(page.url + name).status_code == 404


def test_the_page_names_nothing_outside_and_makes_no_markup_from_text():
    for name, file in FILES.items():
        text = file.read_text(encoding="utf-8").replace('xmlns="http://www.w3.org/2000/svg"', "")
        assert not re.search(r"https?:|innerHTML|outerHTML|AdjacentHTML|\beval\b", text), name


def test_the_world_is_touched_only_between_steps_on_its_own_thread(world, served):
    touches = []

    class Watchful:
        def __repr__(self):
            touches.append((threading.current_thread(), internals(world).busy))
            return "watchful"

    entity = world.spawn(Watchful())
    world.add_system(lambda: threading.Event().wait(0.005))
    page = served(world)
    for _ in range(10):
        page.details(entity)
    assert set(touches) == {(page.thread, "")}


def test_a_fault_in_the_users_hook_goes_to_the_page_and_the_loop_goes_on(world, served):
    entity = world.spawn(Health())
    world.query(Health).on_exit(lambda health: 1 / 0)
    page = served(world)
    response = page.post("despawn", id=str(entity.id))
    assert response.status_code == 422
    assert "ZeroDivisionError" in response.json()["error"]
    assert page.ask("status")["entities"] == 0


def test_a_name_that_is_not_valid_unicode_is_still_sent(world, served):
    world.spawn(Box(), name="half \ud83d")
    assert served(world).ask("entities")["rows"][0]["name"] == "half \ud83d"


def test_an_order_that_timed_out_is_never_carried_out(world, served, monkeypatch):
    monkeypatch.setattr(messages.Order, "patience", 0.02)
    entity = world.spawn()
    page = served(world, loop=lambda done: None)
    response = page.post("despawn", id=str(entity.id))
    assert response.status_code == 503
    assert "not being stepped" in response.json()["error"]
    world.step()
    assert entity.alive


def test_poll_answers_for_a_world_that_is_not_stepped(world, served):
    world.spawn()
    page = served(world, loop=lambda done: None)
    threading.Thread(target=page.inspector.poll, args=(60,), daemon=True).start()
    status = page.ask("status")
    assert (status["entities"], status["tick"]) == (1, 0)


def test_a_busy_port_gets_a_clear_message_and_closing_frees_the_port(world):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(OSError, match=f"port {port}: another program is using it") as caught:
            serve(world, port=port)
    assert isinstance(caught.value, CoveyError)
    threads = threading.active_count()
    for _ in range(2):
        with serve(world, port=port) as inspector:
            assert urlsplit(inspector.url).port == port
            with pytest.raises(CoveyError, match="already has an inspector"):
                serve(world)
    inspector.close()
    assert threading.active_count() <= threads


@pytest.mark.parametrize("port", [-1, 65536, "80", None, True])
def test_a_port_that_is_no_port_is_refused(world, port):
    with pytest.raises(CoveyError, match="A port is a whole number"):
        serve(world, port=port)


def test_without_the_extra_the_message_says_what_to_install():
    code = (
        "import sys; sys.modules['uvicorn'] = sys.modules['starlette'] = None\n"
        "import covey, covey.inspector; covey.inspector.serve(covey.World())"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install starlette uvicorn" in result.stderr.splitlines()[-1]
