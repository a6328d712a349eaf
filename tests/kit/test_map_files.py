"""Reading Tiled's files: both formats give the same, and a bad one is named."""

import base64
import copy
import json
import math
import shutil
import zlib

import pygame
import pytest

from covey import CoveyError, FormatError, World
from covey.kit import MapLayer, TileMap, load_map, raycast
from tests.kit.tiled_files import (
    ACROSS,
    BLUE,
    GREEN,
    RED,
    map_world,
    objects,
    properties,
    tiles,
    tileset,
    write,
    write_map,
)


@pytest.fixture(params=["tmx", "tmj"])
def path(request, tmp_path):
    return tmp_path / f"level.{request.param}"


def opened(path):
    return load_map(World(), path)[TileMap]


def spawned(path, *kinds):
    found = []
    load_map(World(), path, spawn=dict.fromkeys(kinds, lambda world, it: found.append(it)))
    return found


@pytest.mark.parametrize("packing", ["csv", "", "zlib", "gzip"])
def test_cells_read_the_same_however_they_are_packed(path, packing):
    level = opened(write_map(path, tiles("a", [[RED, 0, 0], [0, 0, BLUE | ACROSS]], packing)))
    layer = level.layer("a")
    assert [layer[0, 0], layer[1, 0], layer[2, 1], layer[-1, 1]] == [RED, 0, BLUE | ACROSS, 0]
    assert layer.properties((2, 1)) == {"worth": 5, "wet": True} and level.bounds == (0, 0, 24, 16)


def test_an_infinite_map_spans_its_chunks(path):
    chunks = [
        {"x": -2, "y": -1, "width": 2, "height": 1, "data": [RED, GREEN]},
        {"x": 4, "y": 3, "width": 2, "height": 1, "data": [0, BLUE]},
    ]
    layer = {"type": "tilelayer", "name": "a", "chunks": chunks}
    level = opened(write_map(path, layer, infinite=True))
    assert level.bounds == (-16, -8, 48, 32)
    assert [level.layer("a")[cell] for cell in [(-2, -1), (-1, -1), (5, 3)]] == [RED, GREEN, BLUE]


def test_properties_are_plain_values(path):
    items = [
        {"type": "int", "value": 3},
        {"type": "class", "value": {"gold": 1}},
        {"type": "list", "value": [{"type": "color", "value": "#ff0000ff"}]},
    ]
    given = [
        *properties(title="Été", lives=3, pull=2.0, dark=False),
        {"name": "sky", "type": "color", "value": "#80ff0000"},
        {"name": "unset", "type": "color", "value": ""},
        {"name": "next", "type": "file", "value": "two.tmx"},
        {"name": "boss", "type": "object", "value": 7},
        {"name": "loot", "type": "class", "value": {"gold": 2, "rare": True}},
        {"name": "none", "type": "list", "value": []},
        {"name": "keys", "type": "list", "value": items},
    ]
    assert opened(write_map(path, objects("a"), properties=given)).properties == {
        "title": "Été",
        "lives": 3,
        "pull": 2.0,
        "dark": False,
        "sky": (255, 0, 0, 128),
        "unset": None,
        "next": "two.tmx",
        "boss": 7,
        "loot": {"gold": 2, "rare": True},
        "none": [],
        "keys": [3, {"gold": 1}, [(0, 0, 255, 255)]],
    }


def test_objects_come_with_their_centre_in_the_world(path):
    things = objects(
        "things",
        {"id": 1, "type": "door", "x": 10, "y": 0, "width": 8, "height": 4, "rotation": 90},
        {"id": 2, "gid": BLUE, "x": 0, "y": 16, "properties": properties(worth=9)},
        {"id": 3, "class": "door", "x": 5, "y": 5, "polyline": [(0, 0), (10, 2)]},
        offsetx=100,
    )
    group = {"type": "group", "name": "all", "offsety": 50, "layers": [things]}
    door, gem, line = spawned(write_map(path, group), "door", "gem")
    assert (door.x, door.y, door.angle) == pytest.approx((108, 54, math.pi / 2))
    assert (gem.x, gem.y, gem.width, gem.properties) == (104, 62, 8, {"worth": 9, "wet": True})
    assert (line.shape, line.points) == ("line", ((105, 55), (115, 57)))


@pytest.mark.parametrize("suffix", ["tx", "tj"])
def test_an_instance_overrides_its_template_in_either_format(path, suffix):
    write(path.with_name("set.tsx"), "tileset", tileset())
    chest = {"type": "chest", "gid": RED, "width": 8, "height": 8}
    template = {"tileset": {"firstgid": 1, "source": "set.tsx"}}
    template["object"] = chest | {"properties": properties(gold=1, locked=True)}
    write(path.with_name(f"chest.{suffix}"), "template", template)
    plain = {"id": 1, "template": f"chest.{suffix}", "x": 0, "y": 8}
    own = {"id": 2, "gid": 12, "width": 20, "height": 8, "properties": properties(gold=7)}
    group = {"type": "group", "layers": [objects("a", plain, plain | own)]}
    sets = [tileset(firstgid=1), {"firstgid": 11, "source": "set.tsx"}]
    one, two = spawned(write_map(path, group, tilesets=sets), "chest")
    assert (one.image[-3:], one.width, one.properties) == ("#11", 8, {"gold": 1, "locked": True})
    assert (two.image[-3:], two.width, two.properties) == ("#12", 20, {"gold": 7, "locked": True})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_map_reads_the_same_as_people_save_it(path, encoding):
    path = path.parent / "niveaux d'été" / path.name.upper().replace("TMJ", "tmj")
    path.parent.mkdir()
    outer = write(path.with_name("forêt.tsx"), "tileset", tileset("forêt.png"))
    write_map(path, tiles("Rivière", [[BLUE]]), tilesets=[{"firstgid": 1, "source": outer.name}])
    shutil.move(path.with_name("tiles.png"), path.with_name("forêt.png"))
    for file in (path, outer):
        file.write_bytes(file.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert opened(path).layer("Rivière").properties((0, 0))["worth"] == 5


BOMB = base64.b64encode(zlib.compress(bytes(1 << 22))).decode()
ONE = tiles("a", [[RED]])
FAR = [{"x": x, "y": x, "width": 1, "height": 1, "data": [1]} for x in (0, 10**6)]


@pytest.mark.parametrize(
    ("layer", "more", "words"),
    [
        (ONE, {"orientation": "staggered"}, "staggered; orthogonal and isometric"),
        (ONE, {"width": 10**6, "height": 10**6}, "1,000,000 by 1,000,000 tiles"),
        ({"type": "tilelayer", "chunks": FAR}, {"infinite": True}, "gaps in an infinite"),
        (ONE, {"tilewidth": 0}, "0 by 8 pixels"),
        (ONE, {"tilesets": [tileset("tils.png", firstgid=1)]}, 'tils.png.*mean "tiles.png"'),
        (ONE, {"tilesets": [{"firstgid": 1, "source": "gone.tsx"}]}, "tileset .*gone.tsx"),
        (tiles("a", [[99]]), {}, 'layer "a".*no tile 99'),
        (tiles("a", [[1, 1]], data=[1]), {}, 'layer "a".*2 by 1 tiles'),
        (tiles("a", [[1]], "zlib", data=BOMB), {}, "1 by 1 tiles, but has more"),
        (tiles("a", [[1]], "zlib", data="AAAA"), {}, 'layer "a".*damaged'),
        (objects("a", {"id": 1, "template": "gone.tx"}), {}, "template .*gone.tx"),
        (objects("a", {"id": 4, "width": -1}), {}, '"a": object 4: Its width must .* from 0'),
        (tiles("a", [[1]], opacity="half"), {}, 'layer "a": Its opacity must be .*half'),
        (ONE, {"tilesets": [tileset(firstgid=1, name="s", margin=-1)]}, 'tileset "s": Its margin'),
        (ONE, {"properties": [{"name": "p", "type": "bool", "value": 7}]}, 'property "p" must'),
    ],
)
def test_a_bad_map_is_refused_by_name_and_spawns_nothing(path, layer, more, words):
    world = World()
    with pytest.raises(CoveyError, match=f"{path.name}.*{words}"):
        load_map(world, write_map(path, layer, **more))
    assert not len(world)


def places_in(value):
    """Each container within a description, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def test_any_wrong_value_is_refused_by_name_or_does_no_harm(tmp_path):
    path = tmp_path / "level.tmj"
    things = objects(
        "b",
        {"id": 1, "gid": RED, "x": 1, "y": 9, "width": 8, "height": 8, "rotation": 3, "name": "n"},
        {"id": 2, "type": "t", "polyline": [(0, 0), (8, 8)], "properties": properties(a=1)},
    )
    picture = {"type": "imagelayer", "name": "c", "image": "tiles.png", "repeatx": True}
    ground = tiles("a", [[6, 7]], opacity=0.5, tintcolor="#ff0000", offsetx=1, parallaxx=1)
    whole = json.loads(write_map(path, ground, things, picture).read_text())
    for number in range(len(list(places_in(whole)))):
        for wrong in (None, -1, "x", [1]):
            holder, key = list(places_in(broken := copy.deepcopy(whole)))[number]
            holder[key] = wrong
            path.write_text(json.dumps(broken))
            world = map_world(tmp_path) if wrong == -1 else World()
            try:
                load_map(world, path, solid=["a", "b"] * (key != "name"))
            except (FormatError, FileNotFoundError) as error:
                assert path.name in str(error)
            else:
                assert wrong is not None, key
                raycast(world, 0, 0, 16, 8)
                world.render(pygame.Surface((8, 8)))


def test_a_file_property_is_from_the_map_wherever_it_was_set(path):
    (path.parent / "kit").mkdir()
    files = {"near": "../cave.tmx", "unset": "", "far": "C:/cave.tmx"}
    given = [{"name": name, "type": "file", "value": value} for name, value in files.items()]
    write(path.parent / "kit/door.tx", "template", {"object": {"type": "a", "properties": given}})
    outer = tileset("../tiles.png", tiles=[{"id": 0, "type": "a", "properties": given}])
    write(path.parent / "kit/set.tsj", "tileset", outer)
    things = objects("a", {"id": 1, "template": "kit/door.tx"}, {"id": 2, "gid": RED})
    write_map(path, things, tilesets=[{"firstgid": 1, "source": "kit/set.tsj"}])
    assert [it.properties for it in spawned(path, "a")] == [files | {"near": "cave.tmx"}] * 2


def test_json_has_lists_in_classes_and_old_tables_of_tiles(tmp_path):
    loot = {"bag": {"gold": [{"type": "int", "value": 5}]}}
    old = tileset(firstgid=1, tiles={}, tileproperties={"0": {"name": "rock"}})
    more = {"properties": [{"name": "loot", "type": "class", "value": loot}], "tilesets": [old]}
    level = opened(write_map(tmp_path / "level.tmj", ONE, **more))
    assert level.properties == {"loot": {"bag": {"gold": [5]}}}
    assert level.layer("a").properties((0, 0)) == {"name": "rock"}


def test_what_is_broken_does_no_harm_until_it_is_used(path):
    props = [{"id": 0, "image": "tiles.png"}, {"id": 1, "image": "gone.png"}]
    props.append({"id": 2, "image": "tiles.png", "animation": [{"tileid": 9, "duration": 1}]})
    sets = [{"firstgid": 1, "tilewidth": 8, "tileheight": 8, "tiles": props}]
    sets += [tileset("lost.png", firstgid=10), {"firstgid": 20, "source": "lost.tsx"}]
    write_map(path, ONE, objects("b", {"id": 1, "type": "t", "gid": 1}), tilesets=sets)
    assert [(it.width, it.height) for it in spawned(path, "t")] == [(40, 20)]
    level = opened(path)
    for number, words in {2: "gone.png", 3: "lost.png", 10: "lost.png", 20: "lost.tsx"}.items():
        with pytest.raises(CoveyError, match=words):
            level.layer("a")[0, 0] = number


def test_layers_of_one_name_are_numbered(path):
    level = opened(write_map(path, *map(objects, ["a", "a#3", "a", "a", "a"])))
    names = [child[MapLayer].name for child in level.entity.children]
    assert names == ["a", "a#3", "a#2", "a#4", "a#5"]


def test_what_is_no_map_is_refused(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        opened(path)
    whole = write_map(path, ONE).read_bytes()
    for content in (b"", whole[:200], b"[]", b"<tileset/>", b"\x89PNG\0"):
        path.write_bytes(content)
        with pytest.raises(FormatError, match=path.name):
            opened(path)
