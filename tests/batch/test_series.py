"""Reports over time: `collect`, and a sweep's `every`."""

from pathlib import Path

import pytest

from covey import CoveyError, World, checksum, restore, snapshot
from covey.batch import collect, sweep
from tests.internals import Plan, ResultsFile, resume
from tests.kinds import both

MODEL = """
from covey.app import Quit
def setup(world, step: int = 99):
    def end():
        if world.time.tick == step:
            world.emit(Quit())
        1 / step
    world.add_system(end)
def report(world): return {"step": world.time.tick}
"""


def test_collect_keeps_a_copy_of_each_report_and_leaves_the_world_alone(world):
    seen = []
    world.add_system(lambda: seen.append(0))
    collector = collect(world, lambda w: {"n": len(seen), "seen": seen}, every=2)
    assert collector.frame().empty
    world.run(5)
    world.step(0)
    world.step(3 / 60)
    frame = collector.frame()
    assert (frame.index.name, frame["n"].to_dict()) == ("tick", {2: 2, 4: 4, 8: 7})
    assert frame["seen"][2] == [0, 0]
    collector.cancel()
    world.run(2)
    assert len(collector.rows) == 3

    watched, alone = World(), World()
    collect(watched, lambda w: {})
    watched.run(2), alone.run(2)
    assert checksum(watched) == checksum(alone)


def test_collect_skips_a_step_that_raised_and_goes_on_after_a_restore(world):
    world.add_system(lambda: 1 / (world.time.tick - 2))
    collector, start = collect(world, lambda w: {}), snapshot(world)
    try:
        world.run(2)
    except ZeroDivisionError:
        world.step()
    restore(world, start)
    world.step()
    assert [tick for tick, _ in collector.rows] == [1, 3, 1]


@both
def test_collect_stacks_a_query_or_its_frames_by_tick_and_id_from_the_start(world, k):
    def move(pos: k.Position):
        pos.x += 1

    first, second = world.spawn(k.Position(0), k.Health()), world.spawn(k.Position(10), k.Health(3))
    world.add_system(move)
    query = world.query(k.Position, k.Health)
    direct = collect(world, query, start=True)
    framed = collect(world, lambda _: query.frame(), start=True)
    world.step()
    first.despawn()
    third = world.spawn(k.Position(20), k.Health())
    world.step()
    table = direct.frame()
    assert table.equals(framed.frame())
    assert table.index.names == framed.frame().index.names == ["tick", "id"]
    assert table["Position.x"].to_dict() == {
        (0, first.id): 0,
        (1, first.id): 1,
        (2, third.id): 21,
        **{(tick, second.id): 10 + tick for tick in range(3)},
    }
    assert direct.rows[-1][1].equals(query.frame())
    query.despawn()
    world.step()
    assert len(direct.frame()) == 6


def test_collect_refuses_what_is_no_report(world):
    for arguments in ({},), (print, 0):
        with pytest.raises(CoveyError):
            collect(world, *arguments)
    collect(world, lambda w: 3)
    with pytest.raises(CoveyError, match="a DataFrame or a dict, not 3"):
        world.step()


def test_every_gives_a_row_for_each_reported_step_and_resumes_whole_runs(
    write, command, monkeypatch
):
    grid = {"step": [99, 3, 0]}
    rows = sweep(write(MODEL), grid, steps=5, every=2, workers=1, out="out.csv")
    assert list(rows[0]) == ["setting.step", "seed", "step", "report.step", "checksum", "error"]
    assert [row["step"] for row in rows] == [2, 4, 5, 2, 3, None]
    assert all(row["step"] == row.get("report.step") for row in rows)
    assert [bool(row["checksum"]) for row in rows] == [False, False, True, False, True, False]
    assert rows[2]["checksum"] == sweep("model.py", steps=5)[0]["checksum"]

    monkeypatch.setattr("os.fsync", lambda _: None)
    content, plan = Path("out.csv").read_bytes(), Plan(grid, 1, 5, 2)
    ends = [f"{row['checksum']},".encode() for row in rows if row["checksum"]]
    for size in range(content.index(b"ZeroDiv")):
        Path("out.csv").write_bytes(content[:size])
        resume(table := ResultsFile(Path("out.csv"), plan.leading), plan, bool)
        assert list(table.rows) == list(range(sum(end in content[:size] for end in ends))), size

    Path("out.csv").write_bytes(content.replace(b"99,0,4,4,,\r\n", b""))
    _, out, _ = command("--set", "step=99,3,0", "--steps", "5", "--every", "2", "--resume")
    assert "3 of 3 runs (1 from before; 1 failed" in out
    assert Path("out.csv").read_bytes() == content


@pytest.mark.parametrize("spelling", ["1000.0", '"1,000"', " 1000"])
def test_a_step_that_another_program_has_respelt_still_resumes(write, folder, spelling):
    model, out = write("def setup(world): pass"), folder / "out.csv"
    options = {"steps": 1001, "every": 1000, "out": out, "resume": True, "workers": 1}
    sweep(model, **options)
    written = out.read_bytes()
    out.write_bytes(written.replace(b"0,1000,", f"0,{spelling},".encode()))
    assert out.read_bytes() != written
    assert sweep(model, **options) == []
    assert out.read_bytes() == written
