"""A save is all or nothing, and a bad file is refused with the world untouched."""

import errno
import os
import pickle
import struct
import subprocess
import sys
import tracemalloc

import pytest
from msgspec.msgpack import Ext

from covey import CoveyError, FormatError, World, checksum, load, save
from covey.persist import record, replay
from tests.internals import files, tables
from tests.persist import forging, parts
from tests.persist.parts import Box, Listener, Position, new_world
from tests.platforms import needs_posix


@pytest.fixture
def world(path):
    """A world that differs from the one saved at `path`."""
    world = new_world()
    first = world.spawn(Box([1]), Position(), name="first")
    world.spawn(Listener(), parent=first)
    save(world, path)
    first[Box].value.append(2)
    return world


def refused(world, path, words=None):
    before, box = checksum(world), world.find("first")[Box]
    with pytest.raises(FormatError, match=words) as caught:
        load(world, path, types=[parts])
    assert path.name in str(caught.value)
    assert checksum(world) == before and world.find("first")[Box] is box


@pytest.mark.parametrize("step", ["os.fsync", "os.replace", "zlib.crc32"])
def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(world, path, monkeypatch, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(step, full)
        with pytest.raises(OSError, match=r"No space.*game\.save") as caught:
            save(world, path)
    assert isinstance(caught.value, CoveyError)
    assert path.read_bytes() == old and list(path.parent.iterdir()) == [path]


def test_a_process_that_dies_while_saving_leaves_the_old_file(world, path):
    old = path.read_bytes()
    script = "import covey, os, sys; os.fsync = lambda _: os._exit(9); "
    script += "covey.save(covey.World(), sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == old


def test_a_missing_file_or_folder_is_the_usual_error(world, tmp_path):
    for call in (save, load):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            call(world, tmp_path / "nowhere" / "game.save")
        with pytest.raises(OSError) as caught:
            call(world, tmp_path)
        assert isinstance(caught.value, CoveyError)


@needs_posix
def test_a_save_keeps_a_link_and_the_permissions(world, path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o640)
    save(world, link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640


def test_any_cut_and_any_changed_byte_is_noticed(world, path):
    whole = path.read_bytes()
    for place in [*range(40), *range(40, len(whole), 37), *range(len(whole) - 90, len(whole))]:
        for broken in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(broken)
            with pytest.raises(FormatError):
                load(world, path, types=[parts])
    refused(world, path, "damaged")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: b"", "empty"),
        (lambda data: pickle.dumps({"a": 1}), "not a Covey save"),
        (lambda data: data[:-30], "cut short"),
        (lambda data: data + b"\n", "after its end"),
        (lambda data: data.replace(b"\r\n", b"\n"), "text mode"),
        (lambda data: data[:12] + struct.pack("<I", 9) + data[16:], "version 9.*Upgrade Covey"),
        (lambda data: data[:20] + struct.pack("<Q", 1 << 60) + data[28:], "cut short"),
    ],
)
def test_a_foreign_or_newer_file_says_so(world, path, change, words):
    path.write_bytes(change(path.read_bytes()))
    refused(world, path, words)


def test_a_save_and_a_recording_are_not_taken_for_each_other(world, path):
    with pytest.raises(FormatError, match="It is a save, not a recording"):
        replay(world, path)
    with record(world, path):
        pass
    refused(world, path, "It is a recording, not a save")


@pytest.mark.parametrize(
    "name", ["antigravity", "os.system", "Popen", "covey.Snapshot", "covey.Run", "covey.World"]
)
def test_a_file_names_no_class_that_it_was_not_given(world, path, name):
    forging.edit(path, lambda it: it["graph"]["forms"][0].update(name=name))
    refused(world, path, name)
    assert "antigravity" not in sys.modules


NESTED_RECORDS = [
    node
    for n in range(0, 90, 3)
    for node in (
        ["numpy.dtype", "record", 1, False, (n + 1,), (n + 2,)],
        ["tuple", "a", (n + 3,), 0],
        ["tuple", "b", (n + 3,), 0],
    )
]


def add_nodes(*nodes):
    """Return a change that appends nodes. A 1-tuple in them counts from the first of them."""

    def change(description):
        table = description["graph"]["nodes"]
        base = len(table)
        table += [[[p[0] + base] if type(p) is tuple else p for p in node] for node in nodes]

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (add_nodes(["class", "eval"]), "damaged"),
        (add_nodes(["class", "pygame.quit"]), "damaged"),
        (add_nodes(["numpy.dtype", "|O"]), "no array type"),
        (add_nodes(["bytearray", 1 << 40]), "wrong parts"),
        (
            add_nodes(["numpy.array", (1,), Ext(0, b""), "C", 1, 1 << 40], ["numpy.dtype", "<f8"]),
            "shape",
        ),
        (add_nodes(["tuple", (1,)], ["tuple", (0,)]), "part of itself"),
        (add_nodes(["list", [[[1]]]]), "damaged"),
        (add_nodes(["set", (1,)], *(["tuple", (n,)] for n in range(2, 999)), ["tuple"]), "limit"),
        (
            add_nodes(["set", (1,)], *(["tuple", (n,), (n,)] for n in range(2, 90)), ["tuple"]),
            "limit",
        ),
        (add_nodes(*NESTED_RECORDS, ["numpy.dtype", "|u1"]), "limit"),
        (add_nodes(["handle", (1,), 2, True], ["class", "int"]), "packed"),
        (lambda it: it["graph"]["forms"][0].update(fields=["__class__"]), "cannot have"),
        (lambda it: it.update(slots=1 << 30), "do not add up"),
        (lambda it: it["children"].append([2, [1]]), "cycle"),
        (lambda it: it["names"].append([2, "first"]), "names clash"),
        (lambda it: it["names"].append([3, "third"]), "absent"),
        (lambda it: it["objects"][0][1].append(5), "cannot be a component"),
        (lambda it: it["objects"][0][1].extend(it["objects"][1][1]), "two entities"),
        (lambda it: it["clock"].__setitem__(0, 0.0), "clock"),
    ],
)
def test_contents_that_break_a_rule_are_refused_in_little_memory(world, path, change, words):
    forging.edit(path, change)
    tracemalloc.start()
    try:
        refused(world, path, words)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_list_that_claims_billions_of_items_is_refused(world, path):
    found = forging.chunks_of(path)
    head, _, rest = found[0][1].partition(b"\xa5nodes")
    found[0][1] = head + b"\xa5nodes\xdd\xff\xff\xff\xf0" + rest[1:]
    forging.write(path, found)
    tracemalloc.start()
    try:
        refused(world, path, "damaged")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_sizes_beyond_the_limits_are_refused_on_both_sides(world, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tables, "memory_limit", lambda: 1000)
        refused(world, path, "would unpack to")
    for limit in ("LARGEST_FILE", "LARGEST_TEXT"):
        with monkeypatch.context() as patch:
            patch.setattr(files, limit, 1000)
            refused(world, path, "beyond the limit")
            with pytest.raises(FormatError, match="too much for one file"):
                save(World(), path)


def test_a_read_only_save_is_not_replaced(world, path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # A superuser may write any file.
    with pytest.raises(PermissionError, match="read-only"):
        save(world, path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_save_waits_for_windows_to_let_go_of_the_file(world, path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(errno.EACCES, "In use")] * 2

    def busy_at_first(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr("covey.host.files._PAUSES", (0, 0))
    monkeypatch.setattr(os, "replace", busy_at_first)
    save(world, path)
    load(world, path, types=[parts])
    assert world.find("first")[Box].value == [1, 2]


@pytest.mark.parametrize("name", ["", "a\0", "saves/"])
def test_a_path_that_can_be_no_file_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CoveyError):
        save(World(), name)
    assert not list(tmp_path.iterdir())


def test_an_extension_type_that_the_format_lacks_is_not_taken_for_bytes(world, path):
    forging.edit(path, lambda it: it["graph"]["nodes"].append(["list", Ext(1, b"")]))
    refused(world, path, "no known kind")


@pytest.mark.parametrize(("index", "value"), [(0, 1e6), (2, 1500), (2, 2**62), (3, float("nan"))])
def test_a_clock_that_would_make_a_timer_fire_without_end_is_refused(world, path, index, value):
    world.emit_after(0.02, Box(), repeat=True)
    save(world, path)
    forging.edit(path, lambda description: description["clock"].__setitem__(index, value))
    refused(world, path, "its clock|the clock")
