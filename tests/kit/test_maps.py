"""Maps in play: how they are drawn, what they stop, and what of them is saved."""

import io

import numpy as np
import pygame
import pytest

from covey import CoveyError, checksum, kit, load, restore, save, scenes, snapshot
from covey.kit import Camera, Position, TileMap, load_map, raycast
from tests.kit import canvas
from tests.kit.canvas import at, pixels
from tests.kit.tiled_files import (
    ACROSS,
    BLINK,
    BLUE,
    CORNER,
    DIAGONAL,
    DOWN,
    GLASS,
    GREEN,
    LEDGE,
    RAMP,
    RED,
    map_world,
    objects,
    properties,
    tiles,
    tileset,
    write_map,
)


@pytest.fixture
def start(tmp_path):
    def start(*layers, smooth=False, more=None, **options):
        world = map_world(tmp_path, smooth)
        path = write_map(tmp_path / "level.tmx", *layers, **more or {})
        return world, load_map(world, path, **options)

    return start


def test_chunks_give_what_one_blit_for_each_tile_would(start):
    cells = np.random.default_rng(1).integers(0, 6, (60, 60))
    shifted = tileset(firstgid=1, tileoffset={"x": -3, "y": 2})
    more = {"tilewidth": 5, "tileheight": 6, "tilesets": [shifted]}  # The tiles overlap.
    world, _ = start(tiles("a", np.where(cells == GLASS, RED, cells)), more=more)
    world.resources.add(Camera(205, 210))
    sheet, expected = world.resources[kit.Assets].image("tiles.png"), pygame.Surface((100, 100))
    for (row, column), number in np.ndenumerate(np.where(cells == GLASS, RED, cells)):
        part = (1 + (number - 1) % 4 * 10, 1 + (number - 1) // 4 * 10, 8, 8)
        if number:
            expected.blit(sheet, (column * 5 - 3 - 205, row * 6 - 210), part)
    assert (pixels(world) == pygame.surfarray.array3d(expected)).all()


@pytest.mark.parametrize("smooth", [False, True])
def test_no_zoom_shows_a_seam_in_translucent_tiles(start, smooth):
    world, _ = start(tiles("a", np.full((150, 150), GLASS), "zlib"), smooth=smooth)
    for zoom in (0.13, 0.5, 0.77, 1, 1.003, 1.37, 2, 3.3, 11.1, 300):
        world.resources.add(Camera(512.01, 511.97, zoom, (50, 50)))
        seen = pixels(world)
        assert seen.min() >= 122 and seen.max() <= 129, zoom


def test_flips_are_tileds(start):
    flips = [0, ACROSS, DOWN, DIAGONAL, DIAGONAL | ACROSS]
    world, _ = start(tiles("a", [[CORNER | flip for flip in flips]]))
    red = pixels(world)[:, :8, 0].T == 255
    plain = red[:, :8]
    assert plain.sum() == 8 and plain[:2, :4].all()
    assert (
        red[:, 8:40] == np.hstack([plain[:, ::-1], plain[::-1], plain.T, plain.T[:, ::-1]])
    ).all()


def test_animated_tiles_keep_their_durations_in_a_layer_and_as_objects(start):
    things = objects("b", {"id": 1, "gid": BLINK, "x": 20, "y": 8})
    world, _ = start(tiles("a", [[BLINK]]), things)
    for seconds, colour in [
        (0.05, canvas.RED),
        (0.1, canvas.GREEN),
        (0.13, canvas.GREEN),
        (0.13, canvas.RED),
    ]:
        world.step(seconds)
        assert at(world, 4, 4) == at(world, 24, 4) == colour


def test_parallax_opacity_and_hidden_layers(start):
    far = tiles("far", [[RED]], parallaxx=0.5, parallaxy=0, opacity=0.5)
    world, root = start(far, tiles("hidden", [[GREEN]], visible=False))
    world.resources.add(Camera(20, 999, anchor=(50, 50)))
    assert canvas.inked(world) == (40, 50, 8, 8) and at(world, 44, 54) == (128, 0, 0)
    root[TileMap].layer("far").opacity = 1
    assert at(world, 44, 54) == canvas.RED


def test_spawned_objects_are_children_drawn_between_the_layers(start, tmp_path):
    (tmp_path / "s.toml").write_text("[prefabs.post.components]\nPosition = {}")
    post = scenes.read(tmp_path / "s.toml").prefabs["post"]
    gem = {"id": 1, "gid": BLUE, "x": 0, "y": 8, "width": 16, "height": 8}
    things = objects("things", gem, {"id": 2, "type": "post", "x": 70, "y": 80})

    def make(world, it):
        return world.spawn(Position(it.x, it.y), kit.Sprite(it.image), name="gem")

    layers = tiles("back", [[RED, RED]]), things, tiles("front", [[0, GREEN]])
    world, root = start(*layers, spawn={"gem": make, "post": post})
    assert [at(world, x, 4) for x in (2, 6, 10)] == [canvas.RED, canvas.BLUE, canvas.GREEN]
    assert root.children[-1][Position] == Position(70, 80) and world.find("gem").parent == root
    root.despawn()
    assert not len(world) and not pixels(world).any()


def test_tiles_collide_by_their_own_shapes_flips_included(start):
    walls = objects("walls", {"id": 1, "x": -90, "y": 3, "width": 30, "height": 5})
    ground = tiles("ground", [[RED, RAMP, RAMP | ACROSS, LEDGE, 0]])
    world, _ = start(ground, walls, solid=["ground", "walls"])
    tops = [raycast(world, x, -20, x, 20).y for x in (4, 10, 18, 28, -70)]
    assert tops == pytest.approx([0, 6, 2, 0, 3]) and not raycast(world, 36, -20, 36, 20)
    assert raycast(world, 4, 20, 4, -20) and not raycast(world, 28, 20, 28, -20)


def test_a_tile_object_collides_by_its_tiles_shapes(start):
    ramp = {"gid": RAMP, "y": 16, "width": 32, "height": 16}
    turned = ramp | {"x": 200, "y": 0, "rotation": 90}
    each = ramp, ramp | {"x": 100, "gid": RAMP | ACROSS}, turned, ramp | {"x": 300, "gid": RED}
    world, _ = start(objects("props", *each), solid=["props"])
    tops = [raycast(world, x, -50, x, 50).y for x in (8, 108, 204, 308)]
    assert tops == pytest.approx([12, 4, 8, 0])


@pytest.mark.parametrize(("width", "height"), [(16, 16), (32, 16)])
def test_a_tiles_circle_stretches_and_turns_with_its_object(start, width, height):
    trunk = objects("", {"id": 1, "x": 2, "y": 4, "width": 4, "height": 4, "ellipse": {}})
    more = {"tilesets": [tileset(firstgid=1, tiles=[{"id": 0, "objectgroup": trunk}])]}
    tree = {"gid": RED, "width": width, "height": height, "rotation": 90}
    world, _ = start(objects("props", tree), more=more, solid=["props"])
    assert raycast(world, 4, -50, 4, 50).y == pytest.approx(width / 4)
    assert raycast(world, 50, width / 2, -50, width / 2).x == pytest.approx(8)
    assert raycast(world, 1, -50, 1, 50).y > width / 4 + 1


def test_a_spawned_object_leaves_no_wall_in_a_solid_layer(start, tmp_path):
    box = {"width": 8, "height": 8}
    walls = objects("walls", box | {"type": "door"}, box | {"y": 20})
    world, level = start(walls, solid=["walls"], spawn={"door": lambda world, at: world.spawn()})
    assert raycast(world, 4, -50, 4, 50).y == 20
    level.despawn()
    load_map(world, "level.tmx", solid=["walls"])
    assert raycast(world, 4, -50, 4, 50).y == 0


@pytest.mark.parametrize(
    ("value", "stops"), [(True, False), ("true", False), (False, True), ("False", True)]
)
def test_a_tile_layer_can_be_one_way_also_by_a_string(start, value, stops):
    world, _ = start(tiles("a", [[RED]], properties=properties(one_way=value)), solid=["a"])
    assert raycast(world, 4, -20, 4, 20) and bool(raycast(world, 4, 20, 4, -20)) == stops


def test_a_polygon_that_crosses_itself_is_solid_where_it_is_filled(start):
    bow_tie = {"polygon": [(0, 0), (40, 20), (40, 0), (0, 20)]}
    world, _ = start(objects("a", bow_tie), solid=["a"])
    for x, top in (4, 2), (16, 8), (24, 8), (36, 2):
        assert raycast(world, x, -20, x, 40).y == pytest.approx(top)
        assert raycast(world, x, 40, x, -20).y == pytest.approx(20 - top)


@pytest.mark.parametrize("shape", [kit.Collider(2, 2), kit.Collider(radius=1)])
def test_a_line_stops_rays_and_bodies_from_both_sides(start, shape):
    line = objects("a", {"id": 7, "polyline": [(0, 0), (8, 0), (16, -8), (16, -30)]})
    more = {"tilesets": [tileset(firstgid=1, tiles=[{"id": 0, "objectgroup": line}])]}
    for layer, cell in (line, None), (tiles("a", [[RED]]), (0, 0)):
        world, _ = start(layer, more=more, solid=["a"])
        hit = raycast(world, 4, -20, 4, 20)
        assert (hit.y, hit.normal_y, hit.cell) == (0, -1, cell)
        assert raycast(world, 12, 20, 12, -20).y == pytest.approx(-4, abs=0.02)
        assert raycast(world, 40, -20, 0, -20).x == pytest.approx(16, abs=0.02)
        ball = world.spawn(Position(4, -20), kit.Velocity(), kit.Gravity(), shape, kit.Body())
        world.run(30)
        assert ball[Position].y == -1


def test_a_ray_names_its_cell_and_the_array_has_the_edits(start):
    world, root = start(tiles("a", [[RED] * 3, [RED, 0, RED], [RED] * 3]), solid=["a"])
    for dx, dy in (1, 0), (0, 1), (-1, 0), (0, -1):
        assert raycast(world, 12, 12, 12 + 40 * dx, 12 + 40 * dy).cell == (1 + dx, 1 + dy)
    layer = root[TileMap].layer("a")
    before, layer[2, 0] = layer.array, BLUE
    assert (before[0, 2], layer.array[0, 2], layer.array.shape) == (RED, BLUE, (3, 3))
    assert not (before.flags.writeable or layer.array.flags.writeable)


def test_an_isometric_map_is_drawn_from_the_back_and_its_objects_are_projected(start):
    found, more = [], {"orientation": "isometric", "tilewidth": 8, "tileheight": 4}
    box = {"id": 1, "type": "t", "x": 4, "y": 0, "width": 4, "height": 4}
    things = objects("b", box, {"id": 2, "type": "t", "gid": RED, "x": 8, "y": 8})
    ground = tiles("a", [[RED, GREEN], [BLUE, 0], [0, 0]])
    world, root = start(ground, things, more=more, spawn={"t": lambda _, it: found.append(it)})
    layer = root[TileMap].layer("a")
    assert root[TileMap].bounds == (0, 0, 20, 10) and layer.centre_of((1, 0)) == (16, 4)
    assert [layer.cell_at(x, 4) for x in (8, 16)] == [(0, 1), (1, 0)]
    assert [(it.x, it.y) for it in found] == [(16, 4), (12, 4)]
    layer.entity[Position].y = 10
    row = [at(world, x, 11) for x in (3, 4, 11, 12, 19, 20)]
    assert row == [canvas.BLACK, *[canvas.BLUE] * 2, *[canvas.GREEN] * 2, canvas.BLACK]
    assert at(world, 12, 7) == canvas.RED
    with pytest.raises(CoveyError, match="isometric, and only an orthogonal map can be solid"):
        start(ground, more=more, solid=["a"])


@pytest.mark.parametrize(
    ("fillmode", "box"), [("stretch", (4, 2, 32, 16)), ("preserve-aspect-fit", (10, 2, 16, 16))]
)
def test_a_resized_tile_keeps_to_its_fill_mode_and_its_offset_grows(start, fillmode, box):
    sheet = tileset(
        firstgid=1, fillmode=fillmode, tilerendersize="grid", tileoffset={"x": 1, "y": 1}
    )
    more = {"tilewidth": 32, "tileheight": 16, "tilesets": [sheet]}
    thing = objects("a", {"id": 1, "gid": RED, "y": 16, "width": 32, "height": 16})
    for layer in tiles("a", [[RED]]), thing:
        assert canvas.inked(start(layer, more=more)[0]) == box


def test_tiles_keep_their_numbers_when_their_image_grows(start):
    more = {"tilesets": [tileset(firstgid=1, columns=2, tilecount=2)]}
    world, root = start(tiles("a", [[2, 3]]), more=more)
    assert [at(world, 4, 4), at(world, 9, 0)] == [canvas.GREEN, canvas.RED]
    with pytest.raises(CoveyError, match="no tile 5"):
        root[TileMap].layer("a")[0, 0] = 5


@pytest.mark.parametrize("options", [{"solid": True}, {"spawn": ["hero"]}])
def test_an_argument_of_the_wrong_kind_is_named(start, options):
    with pytest.raises(CoveyError, match=next(iter(options))):
        start(tiles("a", [[RED]]), **options)


def test_edits_show_collide_and_are_all_that_is_saved(start, tmp_path):
    world, root = start(tiles("a", np.full((300, 300), RED), "zlib"), solid=["a"])

    def top(world):
        return at(world, 4, 4), raycast(world, 4, -9, 4, 99).y

    before, snap = checksum(world), snapshot(world)
    assert top(world) == (canvas.RED, 0)
    root[TileMap].layer("a")[0, 0] = 0
    assert top(world) == (canvas.BLACK, 8)
    save(world, file := io.BytesIO())
    assert file.tell() < 10_000 and str(tmp_path).encode() not in file.getvalue()
    restore(world, snap)
    assert top(world) == (canvas.RED, 0)

    file.seek(0)
    load(later := map_world(tmp_path), file)
    assert top(later) == (canvas.BLACK, 8)
    later.query(TileMap).single().layer("a")[0, 0] = RED
    assert top(later) == (canvas.RED, 0) and checksum(later) == before


def test_mistakes_are_named_and_change_nothing(start):
    world, root = start(tiles("ground", [[RED]]), objects("things", {"id": 4, "type": "door"}))
    layer, count = root[TileMap].layer("ground"), len(world)
    for words, mistake in {
        'level.tmx has no layer "grund".*mean "ground"': lambda: load_map(
            world, "level.tmx", ["grund"]
        ),
        "prefab or a function": lambda: load_map(world, "level.tmx", spawn={"door": Position}),
        "Entity or None": lambda: load_map(world, "level.tmx", spawn={"door": lambda w, it: 1}),
        r"no cell \(1, 0\)": lambda: layer.__setitem__((1, 0), RED),
        "no tile 50": lambda: layer.__setitem__((0, 0), 50),
        "cell_at": lambda: layer[0.5, 0],
        "not a tile layer": lambda: root[TileMap].layer("things")[0, 0],
    }.items():
        with pytest.raises(CoveyError, match=words):
            mistake()
    assert len(world) == count and not layer.edits
