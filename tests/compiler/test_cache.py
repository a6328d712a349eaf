"""The disk cache hits, is never stale, and survives damage, races and a missing folder."""

import os
import sys
import types

import pytest

from covey import World
from tests.internals import CallGraph, cache, code_cache, outside

GAME = """
    import sys
    from covey import World, compiled, packed
    import rules

    @packed
    class Count:
        n: int = 1

    class Full(Exception):
        pass

    def adding(step):
        @compiled
        def grow(count: Count):
            count.n = rules.scaled(count.n) + len(step)
            if count.n > 1000:
                raise Full(count.n)
        return grow

    world = World()
    entity = world.spawn(Count())
    for step in {steps}:
        world.add_system(adding("x" * step))  # Text is part of the code, whatever came before.
    world.step()
    result = entity[Count].n
    try:
        while True:
            world.step()
    except Full:
        print(result, "compiled" if "covey.compiler.jit.build" in sys.modules else "cached")
"""


@pytest.fixture
def play(launch, tmp_path):
    (tmp_path / "rules.py").write_text("def scaled(n):\n    return n * 2\n")
    return lambda *steps, **variables: launch(GAME.format(steps=steps), **variables)


def test_a_second_launch_compiles_nothing_until_a_helper_changes(play, tmp_path):
    assert play(1)()[0] == "3 compiled\n"
    assert play(1, PYTHONHASHSEED="7")()[0] == "3 cached\n"
    (tmp_path / "rules.py").write_text("def scaled(n):\n    return n * 3\n")
    assert play(1)()[0] == "4 compiled\n"


def test_cached_code_finds_the_symbols_that_numba_defines_late(launch):
    source = """
        from covey import World, compiled, packed

        @packed
        class Count:
            n: int = 1

        @compiled
        def look(count: Count):
            count.n = {"1": 5, "2": 6}[str(count.n)]

        world = World()
        entity = world.spawn(Count())
        world.add_system(look)
        world.step()
        print(entity[Count].n)
    """
    assert [launch(source)()[0] for _ in range(2)] == ["5\n", "5\n"]


def test_closures_cached_by_processes_at_once_keep_their_own_code(play):
    racing = [play(1), play(1), play(5)]
    assert [finish()[0].split()[0] for finish in racing] == ["3", "3", "7"]
    assert play(1, 5)()[0] == "11 cached\n"


SOURCE = """
from enum import IntEnum
import numpy as np
from covey import compiled, packed
import rules

class Size(IntEnum):
    BIG = 10

@packed
class Count:
    pad: np.int8 = 0
    n: float = 1.0
    def twice(self):
        return self.n * 2

@packed
class Bonus:
    n: float = 100.0

TABLE = np.array([1000.0])

def extra(scale=10000.0):
    return scale

@compiled
def grow(count: Count):
    count.n = count.twice() + Size.BIG + Bonus().n + TABLE[0] + extra() + rules.BASE
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs source in this process, as a notebook would, with only the disk to remember it."""
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path))

    def run(source=SOURCE, base=0.5):
        monkeypatch.setattr(cache, "_fetched", {})
        monkeypatch.setattr(outside, "_histories", {})
        rules = types.ModuleType("rules")
        rules.BASE = base
        monkeypatch.setitem(sys.modules, "rules", rules)
        scope = {"__name__": "__main__"}
        exec(source, scope)
        world = World()
        entity = world.spawn(scope["Count"]())
        world.add_system(scope["grow"])
        world.step()
        return entity[scope["Count"]].n

    return run


def entries(folder):
    return sorted((folder / "code").iterdir())


def test_no_edit_is_served_stale(run):
    assert run() == 11112.5
    assert run(base=0.25) == 11112.25
    for old, new, expected in [
        ("self.n * 2", "self.n * 3", 11113.5),
        ("BIG = 10", "BIG = 20", 11122.5),
        ("= 100.0", "= 200.0", 11212.5),
        ("[1000.0]", "[2000.0]", 12112.5),
        ("=10000.0", "=20000.0", 21112.5),
        ("    pad: np.int8 = 0\n", "", 11112.5),
        ("+ rules", "- rules", 11111.5),
    ]:
        assert run(SOURCE.replace(old, new)) == expected


@pytest.mark.filterwarnings("error")
def test_moved_code_is_still_cached_and_a_damaged_file_is_replaced(run, tmp_path):
    run()
    assert run("\n\n" + SOURCE) == 11112.5
    (path,) = entries(tmp_path)
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:999] + bytes(64) + whole[1063:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            code_cache.read(path.stem)
        assert run() == 11112.5
        assert code_cache.read(path.stem) is not None


def test_an_entry_that_does_not_load_gives_a_warning_with_the_cause(run, tmp_path):
    run()
    (path,) = entries(tmp_path)
    code_cache.write(path.stem, b"cgone_away\nthing\n.")  # A pickle of `gone_away.thing`.
    with pytest.warns(RuntimeWarning, match='system "grow" cannot be loaded .*gone_away'):
        assert run() == 11112.5
    path.unlink()
    path.mkdir()  # It can be neither read nor replaced.
    with pytest.warns(RuntimeWarning, match=f"cannot be loaded .*{path.name}"):
        assert run() == 11112.5


def test_it_runs_with_no_writable_folder(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert run() == 11112.5


def test_code_that_reads_a_large_array_is_cached_whatever_that_holds(run, tmp_path):
    for item in (1000.0, 3000.0):
        source = SOURCE.replace("np.array([1000.0])", f"np.full(200_000, {item})")
        assert run(source) == 10112.5 + item
    assert len(entries(tmp_path)) == 1


def test_the_least_recently_used_files_make_room(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(code_cache, "MAX_FILES", 3)
    for age, key in enumerate("abc"):
        code_cache.write(key, b"code")
        os.utime(tmp_path / "code" / f"{key}.bin", (age, age))
    assert code_cache.read("a") == b"code"
    code_cache.write("d", b"code")
    assert [path.stem for path in entries(tmp_path)] == ["a", "c", "d"]
    monkeypatch.setattr(code_cache, "MAX_BYTES", 1100)
    code_cache.write("e", bytes(1000))
    assert sum(path.stat().st_size for path in entries(tmp_path)) <= 1100


def test_the_generated_loop_can_be_printed(run, monkeypatch, capsys):
    monkeypatch.setenv("COVEY_SHOW_CODE", "llvm")
    run()
    shown = capsys.readouterr().err
    assert '# system "grow"\ndef kernel(' in shown
    assert "fadd double" in shown


@pytest.mark.parametrize("fault", ["ModuleNotFoundError", "OSError"])
def test_without_numba_everything_runs_with_one_warning(play, tmp_path, fault):
    (tmp_path / "numba.py").write_text(f"raise {fault}('no numba today')")
    out, err = play(1, 5, PYTHONWARNINGS="always")()
    assert out.startswith("11 ")
    assert err.count("Warning") == 1
    assert "no numba today" in err


def test_compiling_can_be_turned_off_without_importing_numba(play, tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemExit('imported')")
    assert play(1, COVEY_COMPILE="0")() == ("3 cached\n", "")


@pytest.mark.parametrize(
    "edit",
    [
        ("import IntEnum", "import IntFlag as IntEnum"),
        ("from numpy import cross", "from numpy.linalg import cross"),
        ("init=False", "init=False, default_factory=float"),
        ("a=1, *, b", "a, *, b=1"),
    ],
)
def test_an_edit_that_keeps_every_name_and_value_changes_the_key(edit):
    source = """if True:
        from dataclasses import field
        from enum import IntEnum
        from numpy import cross
        from covey import packed

        class Size(IntEnum):
            BIG = 1

        @packed
        class Count:
            n: float = field(init=False)

        def helper(a=1, *, b): ...

        def system():
            return Size, cross, Count, helper
    """

    def facts(text):
        scope = {"__name__": "__main__"}
        exec(text, scope)
        return CallGraph(scope["system"], [], {}, outside.Outside(scope["system"].__code__)).facts

    assert facts(source) == facts(source)
    assert facts(source) != facts(source.replace(*edit))


def test_the_key_follows_every_module_of_the_package_and_nothing_else(tmp_path):
    package = tmp_path / "covey"
    for name in "toolchain/cache.py", "far/away/module.py", "far/__pycache__/module.pyc":
        (package / name).parent.mkdir(parents=True)
        (package / name).write_text("A = 1")
    here, module = package / "toolchain/cache.py", package / "far/away/module.py"
    seen = [cache._own_code(here)]
    for edit in lambda: module.write_text("A = 2"), lambda: module.rename(package / "module.py"):
        edit()
        seen.append(cache._own_code(here))
    seen.append(cache._own_code(package / "frozen/cache.py"))
    assert len(set(seen)) == 4

    for name in "far/__pycache__/module.pyc", "far/notes.txt", "far/.#module.py":
        (package / name).write_text("A = 3")
    moved = package.rename(tmp_path / "elsewhere")
    assert cache._own_code(moved / "toolchain/cache.py") == seen[2]
