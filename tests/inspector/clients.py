"""Stand-ins for the page, which send what it sends."""

import json
import re
import time

import msgspec

from tests.internals import Handlers, Request


def eventually(check, seconds=30):
    """Return the first true result of `check()`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)
    return result


class Client:
    def details(self, entity=None, flipped=()):
        """Return an entity's sections, or the resources', by name."""
        reply = self.ask("details", id=entity and str(entity.id), flipped=list(flipped))
        return {section["name"]: section for section in reply["sections"]}

    def row(self, entity, name):
        """Return the row called, say, "Body.size.[0]", unfolding what lies above it."""
        section, *labels = name.split(".")
        flipped, above = [], []
        for label in labels:
            rows = self.details(entity, flipped)[section]["rows"]
            rows = [row for row in rows if not above or row["path"][:-1] == above]
            row = next(row for row in rows if row["label"] == label)
            above = row["path"]
            if row.get("open") is False:
                flipped.append(above)
        return row

    def edit(self, entity, name, text):
        path = self.row(entity, name)["path"]
        self.ask("edit", id=entity and str(entity.id), path=path, text=text)

    def ids(self, **search):
        return [int(row["id"]) for row in self.ask("entities", **search)["rows"]]

    def component(self, name):
        return next(c["key"] for c in self.ask("entities")["components"] if c["name"] == name)


class Direct(Client):
    """Answered on the caller's thread, through strict JSON both ways. A refusal is raised."""

    def __init__(self, world, **options):
        self.handlers = Handlers(world, **options)

    def ask(self, ask, **fields):
        request = msgspec.json.decode(json.dumps({"ask": ask, **fields}), type=Request)
        return json.loads(json.dumps(self.handlers.answer(request), allow_nan=False))


class Remote(Client):
    def __init__(self, url, http):
        self.url, self.http = url, http

    def post(self, ask, **fields):
        return self.http.post(self.url + "ask", json={"ask": ask, **fields})

    def ask(self, ask, **fields):
        response = eventually(lambda: (r := self.post(ask, **fields)).status_code != 503 and r)
        assert response.status_code == 200, response.text
        return response.json()

    @property
    def tick(self):
        return self.ask("status")["tick"]


def page_of(process, http):
    for line in process.stderr:
        if found := re.search(r"http://127\.0\.0\.1:\S+", line):
            return Remote(found[0], http)
    raise AssertionError("No address was printed.")
