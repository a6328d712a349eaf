"""On a real Dask cluster, on loopback."""

import socket
import threading
from pathlib import Path

import dask
import psutil
import pytest
from distributed import LocalCluster

from covey.batch import sweep
from tests.internals import ClusterError, connect

MODEL = """
import os, time
from pathlib import Path
from covey import packed
from rules import SCALE

@packed
class Draw:
    value: float = 0.0

def setup(world, n: int = 0):
    if n == 13:
        os._exit(9)
    while Path(FOLDER, f"hold{n}").exists():
        Path(FOLDER, f"worker{os.getppid()}").touch()
        time.sleep(0.02)
    world.spawn(Draw(world.random.random() * n * SCALE))

def report(world):
    from late import NAME
    return {NAME: world.query(Draw).single().value, "threads": os.environ["COVEY_THREADS"]}
"""


def local_cluster(**options):
    return LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        threads_per_worker=1,
        **options,
    )


@pytest.fixture(autouse=True)
def model(write, folder):
    write(f"FOLDER = {str(folder)!r}{MODEL}")
    write("SCALE = 2", "rules.py")
    write("NAME = 'draw'", "late.py")


def test_a_design_gives_the_same_rows_on_a_cluster():
    options = {"design": {"n": [3, 1, 3]}, "steps": 1}
    with local_cluster(n_workers=1) as cluster, cluster.get_client() as client:
        rows = sweep("model.py", executor=client.get_executor(), **options)
    draws = [row["draw"] for row in sweep("model.py", workers=1, **options)]
    assert [row["draw"] for row in rows] == draws and len(set(draws)) == 3


def test_a_cluster_without_the_files_gives_the_same_rows_though_a_worker_is_killed(
    command, write, read, until, monkeypatch
):
    monkeypatch.setenv("COVEY_THREADS", "1")
    grid = ("--set", "n=1,2,13,3,4", "--seeds", "1")
    assert command(*grid)[0] == 1
    expected = Path("out.csv").read_bytes()
    assert [bool(row["error"]) for row in read()] == [False, False, True, False, False]
    Path("out.csv").unlink()
    hold = write("", "hold3")
    killed = []

    def remove_the_files_and_kill_a_worker():
        try:
            [mark] = until(lambda: list(Path().glob("worker*")))
            for file in Path().glob("*.py"):
                file.unlink()
            worker = psutil.Process(int(mark.name.removeprefix("worker")))
            assert worker in psutil.Process().children()
            worker.kill()
            killed.append(worker)
        finally:
            hold.unlink()

    with local_cluster(n_workers=2) as cluster:
        killer = threading.Thread(target=remove_the_files_and_kill_a_worker)
        killer.start()
        status = command(*grid, "--dask", cluster.scheduler_address)[0]
        killer.join()
    assert (status, len(killed)) == (1, 1)
    assert Path("out.csv").read_bytes() == expected


def test_losing_the_scheduler_ends_the_sweep_with_no_false_rows(command, read, until):
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        cluster = local_cluster(n_workers=0)
        closer = threading.Thread(
            target=lambda: (until(lambda: cluster.scheduler.tasks), cluster.close())
        )
        closer.start()
        status, _, err = command("--dask", cluster.scheduler_address)
        closer.join()
    assert (status, read()) == (1, [])
    assert "has no workers yet" in err
    assert "out.csv has 0 of 1 runs. Add --resume" in err


def test_an_address_where_nothing_listens_is_named():
    with socket.socket() as unheard, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with (
            pytest.raises(ClusterError, match=f"answers at {address}"),
            connect(address, "", print),
        ):
            pass


def test_a_cluster_with_another_version_is_refused(monkeypatch):
    monkeypatch.setattr("covey.batch.dispatch.own_version", lambda: "0.0.0")
    with (
        local_cluster(n_workers=0) as cluster,
        pytest.raises(ClusterError, match=r"The scheduler has Covey .* Install Covey 0\.0\.0"),
        connect(cluster.scheduler_address, "", print),
    ):
        pass


def test_a_worker_that_joins_late_with_another_version_stops_the_sweep(command, read, write, until):
    info = write("Name: covey\nVersion: 0.0.7\n", "other/covey-0.0.7.dist-info/METADATA")
    preload = f"import sys\nsys.path.insert(0, {str(info.parent.parent)!r})"
    with local_cluster(n_workers=0, preload=[preload]) as cluster:
        joiner = threading.Thread(
            target=lambda: (until(lambda: cluster.scheduler.tasks), cluster.scale(1))
        )
        joiner.start()
        status, _, err = command("--dask", cluster.scheduler_address)
        joiner.join()
    assert (status, read()) == (1, [])
    assert "A worker has Covey 0.0.7" in err
