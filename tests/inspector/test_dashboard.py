"""The report's history, the settings, the pace, and `view`."""

import re
import signal
import subprocess
import sys

import httpx
import pytest

import covey
from covey import CoveyError
from covey.app import Quit, SettingError
from covey.inspector import view
from covey.persist import record
from tests.inspector import village
from tests.inspector.clients import Direct, eventually, page_of
from tests.internals import MOST_POINTS, Dashboard, Program, Run, dashboard


def direct(report):
    run = Run(Program.from_functions({"setup": village.setup, "report": report}))
    return run, Direct(run.world, dashboard=Dashboard(run))


def step_to(page, tick):
    page.ask("step")
    eventually(lambda: page.tick == tick)
    return page.ask("report")


def test_the_plot_follows_steps_rewinds_and_restarts(viewed):
    table = [3, 4]
    page = viewed(village.setup, village.report, rain=0.25, table=table, seed=7)
    page.ask("report")
    step_to(page, 1)
    page.ask("snapshot")
    assert step_to(page, 2)["series"] == [
        {"name": "people", "values": [2, 2, 2], "whole": True},
        {"name": "<b>coins</b>.mean", "values": [0.5, 1.5, 2.5], "whole": False},
    ]
    page.ask("rewind", number=1)
    assert page.ask("report")["ticks"] == [0, 1]

    for refused, why in (
        ({"settings": {"people": "5"}}, "from 2 to 4, not 5"),
        ({"settings": {"motto": "<hi>"}}, "No village says <hi>"),
        ({"settings": {"table": "1"}}, "cannot be changed here"),
        ({"seed": "lucky"}, "The seed is a whole number"),
    ):
        assert why in page.post("restart", **refused).json()["error"]
    status = page.ask("status")
    assert (status["tick"], status["seed"], len(status["snapshots"])) == (1, "7", 1)

    page.ask("restart", settings={"people": "4"}, seed="8")
    status = page.ask("status")
    assert [each["text"] for each in status["settings"]] == ["4", "0.25", "dry", "", "[3, 4]"]
    assert (status["paused"], status["snapshots"]) == (True, [])
    page.ask("report")
    assert step_to(page, 1)["series"][0]["values"] == [4, 4]
    with page.view.hold() as world, page.view.hold():
        assert (world.seed, len(world)) == (8, 5)


def test_the_plot_shows_what_a_hold_has_changed(viewed):
    page = viewed(lambda world: None, lambda world: {"all": len(world)})
    assert page.ask("report")["series"][0]["values"] == [0]
    with page.view.hold() as world:
        world.spawn()
    assert page.ask("report")["series"][0]["values"] == [1]


def test_a_report_that_fails_or_draws_numbers_leaves_the_run_alone():
    run, page = direct(lambda world: {"rate": world.random.random() / world.time.tick})
    before = covey.checksum(run.world)
    assert "ZeroDivisionError" in page.ask("report")["problem"]
    assert covey.checksum(run.world) == before
    run.play(1)
    reply = page.ask("report")
    assert (reply["problem"], reply["ticks"], reply["series"][0]["values"][0]) == ("", [0, 1], None)


def test_a_long_history_is_thinned_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr(dashboard, "REPORT_SHARE", 1)
    run, page = direct(lambda world: {"tick": world.time.tick})
    page.ask("report")
    run.between_steps.append(page.handlers.dashboard.history.after_step)
    run.play(2501)
    reply = page.ask("report")
    ticks = reply["ticks"]
    assert MOST_POINTS / 2 <= len(ticks) <= MOST_POINTS
    assert (ticks[0], ticks[-1], reply["series"][0]["values"]) == (0, 2501, ticks)


def test_the_pace_spaces_steps_and_does_not_hurry_after_a_pause(monkeypatch):
    now = 100.0
    monkeypatch.setattr(dashboard, "perf_counter", lambda: now)
    _, page = direct(None)
    paced = page.handlers.dashboard
    page.ask("pace", rate=2)
    for late in (0, 0, 60, 0):
        now += paced.wait + late
        paced.begin_step()
        assert paced.wait == pytest.approx(0.5, abs=0.03)
    page.ask("pace", rate=None)
    assert paced.wait == 0


def test_a_recorded_run_is_not_restarted(tmp_path):
    run, page = direct(None)
    with record(run.world, tmp_path / "run"), pytest.raises(CoveyError, match="recorded"):
        page.ask("restart")


def test_quit_and_an_error_only_pause_a_view(viewed):
    def setup(world):
        world.add_system(lambda: world.emit(Quit()) if world.time.tick < 3 else 1 / 0)

    page = viewed(setup)
    for _ in range(2):
        while not page.ask("status")["failure"]:
            page.ask("pause", paused=False)
            eventually(lambda: page.ask("status")["paused"])
        page.ask("restart")
        assert (page.tick, page.ask("status")["failure"]) == (0, None)


def test_a_view_has_the_same_guards_and_only_it_may_be_framed(viewed, served, world):
    page = viewed(village.setup)
    root = page.url.rsplit("/", 2)[0]
    assert root.startswith("http://127.0.0.1:")
    assert page.http.get(f"{root}/guess/").status_code == 403
    for header in ({"Host": "example.test"}, {"Origin": "http://localhost:8888"}):
        assert page.http.get(page.url, headers=header).status_code == 403

    def ancestors(url):
        policy = page.http.get(url).headers["content-security-policy"]
        return re.search("frame-ancestors ([^;]*)", policy)[1].split()

    assert ancestors(served(world).url) == ["'none'"]
    for ancestor in ancestors(page.url):
        assert re.fullmatch(r"https?://(localhost|127\.0\.0\.1):\*|vscode-\w+:", ancestor)


def test_mistakes_are_raised_by_the_call_itself():
    with pytest.raises(SettingError, match="from 0 to 1, not 2"):
        view(village.setup, rain=2)
    with pytest.raises(SettingError, match='no setting "rian"'):
        view(village.setup, rian=1)
    with pytest.raises(CoveyError, match="takes the functions"):
        view("village.py")


START = "from covey.inspector import view\nfrom tests.inspector import village\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_script_waits_for_ctrl_c_and_then_goes_on():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = [sys.executable, "-c", START + "print(view(village.setup))"]
    with subprocess.Popen(script, **pipes) as process, httpx.Client(trust_env=False) as http:
        try:
            assert step_to(page_of(process, http), 1)["series"] == []
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "<View, closed>\n"
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_notebook_shows_a_frame_and_runs_its_next_cell():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        START + "shown = view(village.setup, people=3)\nshown",
        "with shown.hold() as world:\n    print(len(world))\nshown.close()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    first, second = nbclient.NotebookClient(notebook, timeout=120).execute().cells
    assert first.outputs[-1].data["text/html"].startswith('<iframe src="http://127.0.0.1:')
    assert second.outputs[0].text == "4\n"
