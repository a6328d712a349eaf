"""Packed sprites, by both painters, and `kit.draw`."""

import json
import math
import subprocess
import sys

import numpy as np
import pygame
import pytest

from covey import Commands, World, checksum, columns, compiled, kit, load, save, scenes
from covey.kit import Camera, PackedSprite, Position, Rotation, Scale, Shape, Sprite, image_id
from tests.display import desktop  # noqa: F401
from tests.inspector.clients import Direct
from tests.internals import RASTERISE, forced
from tests.kit.canvas import (
    BLACK,
    BLUE,
    GREEN,
    RED,
    WHITE,
    Dot,
    at,
    block,
    inked,
    new_world,
    pixels,
)


@pytest.fixture(params=["machine", "python"])
def world(request, monkeypatch):
    """With machine code, and as where there is no Numba."""
    if request.param == "python":
        monkeypatch.setattr(RASTERISE, "machine_code", lambda: None)
    with forced(request.param):
        yield new_world()


def packed(name, **fields):
    return PackedSprite(image_id(name), **fields)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("angle", [0, math.pi / 2, -math.pi, 1000 * math.tau + math.pi / 2])
def test_it_is_drawn_where_a_sprite_is(world, flip, angle):
    world.resources.add(Camera(10, 5, zoom=2, anchor=(20, 20), offset=(3, -2)))
    world.resources[kit.Assets].smooth = False
    entity = world.spawn(Position(25, 20), Rotation(angle), Scale(1, 2), Sprite("halves", flip))
    expected = pixels(world)
    entity.remove(Sprite)
    entity.add(packed("halves", flip=flip))
    assert expected.any() and (pixels(world) == expected).all()


def test_it_is_interpolated_and_takes_its_parents_scale(world):
    kit.add_motion(world)
    parent = world.spawn(Position(20, 50), kit.Velocity(1200, 0), Scale(2, 3))
    world.spawn(Position(), kit.Offset(), packed("red"), parent=parent)
    world.step(1.5 / 60)
    assert inked(world) == (20, 35, 20, 30)


def test_scenes_and_the_inspector_give_its_image_by_name(tmp_path):
    (file := tmp_path / "a.toml").write_text('[[entities]]\ncomponents.PackedSprite.image = "red"')
    (entity,) = scenes.read(file).spawn(world := new_world())
    page = Direct(world)
    assert entity[PackedSprite] == packed("red")
    assert page.row(entity, "PackedSprite.image")["text"] == "red"
    page.edit(entity, "PackedSprite.image", "halves")
    assert entity[PackedSprite] == packed("halves")
    with pytest.raises(TypeError, match=r'write image_id\("name"\)'):
        PackedSprite("red")


def test_it_shows_a_maps_tile_that_has_been_given_a_name(world, tmp_path):
    pygame.image.save(block(RED, (4, 6)), tmp_path / "tiles.png")
    (tmp_path / "a.tmx").write_text(
        """<map orientation="orthogonal" width="1" height="1" tilewidth="2" tileheight="6">
        <tileset firstgid="1" tilewidth="2" tileheight="6"><image source="tiles.png"/></tileset>
        </map>"""
    )
    world.resources[kit.Assets].add("bat", f"{tmp_path / 'a.tmx'}#2")
    world.spawn(Position(50, 50), packed("bat"))
    assert inked(world) == (49, 47, 2, 6)


def test_the_frame_advances_rounds_down_and_wraps(world):
    sprite = world.spawn(Position(50, 50), packed("cycle", fps=10))[PackedSprite]
    seen = []
    for _ in range(4):
        seen.append(at(world))
        world.run(6)
    assert seen == [RED, GREEN, BLUE, RED]
    sprite.frame = -0.5
    assert at(world) == BLUE


def test_a_tint_multiplies_colour_and_alpha(world):
    world.spawn(Position(50, 50), packed("blue", layer=-1))
    world.spawn(Position(50, 50), packed("white", tint=(255, 128, 0, 128)))
    assert at(world) == pytest.approx((128, 64, 127), abs=5)


def test_it_mixes_in_layers_with_renderables(world):
    world.resources[kit.Assets].smooth = False
    world.spawn(Position(50, 50), packed("white", layer=2), Scale(0.2, 0.2))
    world.spawn(Position(50, 50), Dot(layer=1))
    world.spawn(Position(50, 50), packed("red", layer=1))
    world.spawn(Position(50, 50), Shape(20, colour="blue", layer=-0.5))
    world.spawn(Position(50, 50), packed("white", layer=-3), Scale(4, 4))
    assert [at(world, x) for x in (50, 51, 54, 58, 65, 75)] == [
        WHITE,
        GREEN,
        RED,
        BLUE,
        WHITE,
        BLACK,
    ]


def test_sorting_by_y_takes_in_both_kinds():
    world = World()
    assets = kit.add_drawing(world, sort_by_y=[0])
    assets.add("white", block(WHITE))
    world.resources.add(Camera(y=-50))
    for y, colour in (4, BLUE), (-4, RED):
        world.spawn(Position(50, y), packed("white", tint=(*colour, 255)))
    world.spawn(Position(50, 0), Shape(10, colour=GREEN))
    assert [at(world, 50, y) for y in (43, 47, 51)] == [RED, GREEN, BLUE]


def test_the_order_holds_while_rows_are_moved_and_on_any_number_of_threads(monkeypatch):
    world = new_world()
    dice = np.random.default_rng(1)
    x, y = dice.uniform(0, 100, (2, 12_000))
    looks = columns(PackedSprite, image=image_id("white"), tint=dice.integers(0, 256, (12_000, 4)))
    entities = list(world.spawn_many(12_000, columns(Position, x=x, y=y), looks))
    for entity in entities[::3]:
        entity.add(Rotation())
    for entity in entities[1::3]:
        entity.despawn()
    monkeypatch.setenv("COVEY_THREADS", "1")
    before = pixels(world)
    world.run(120)
    monkeypatch.setenv("COVEY_THREADS", "3")
    assert (pixels(world) == before).all()


def test_what_is_off_or_at_no_place_is_left_out(world):
    world.spawn(Position(50, 50), packed("red")).disable(PackedSprite)
    for odd in Position(math.nan, 0), Position(1e300, 0), Rotation(math.inf), Scale(0, math.inf):
        world.spawn(odd, packed("red"))
    assert not pixels(world).any()


def test_more_images_and_a_changed_image_are_taken_in(world):
    assets = world.resources[kit.Assets]
    for number in range(20):
        assets.add(f"grey {number}", block((number + 1,) * 3, (4, 200 + number)))
        world.spawn(Position(5 * number + 2, 50), packed(f"grey {number}"))
        assets.add(f"wide {number}", block(RED, (300, 2)))
        world.spawn(packed(f"wide {number}"))
        assert pixels(world)[2 : 5 * number + 3 : 5, 50, 0].tolist() == [*range(1, number + 2)]
    assets.add("grey 0", block(GREEN, (4, 4)))
    assert at(world, 2) == GREEN


def test_an_unknown_or_oversized_image_is_named(world):
    entity = world.spawn(packed("gren"), name="frog")
    with pytest.raises(ValueError, match=r'(?s)no image "gren".*"green".*frog'):
        at(world)
    entity[PackedSprite].image = 7
    with pytest.raises(ValueError, match="image_id 7"):
        at(world)
    world.resources[kit.Assets].add("banner", block(RED, (20_000, 1)))
    entity[PackedSprite].image = image_id("banner")
    with pytest.raises(ValueError, match=r'16,384.*"banner"'):
        at(world)
    entity[PackedSprite].image = image_id("green")
    assert at(world, 0, 0) == GREEN


def test_an_id_follows_from_the_name_and_two_names_of_one_id_are_refused():
    assert image_id("plumless") == image_id("buckeroo") == 0x4DDB0C25
    assets = kit.add_drawing(World())
    assets.add("plumless", block(RED))
    with pytest.raises(ValueError, match=r'"buckeroo".*"plumless"'):
        assets.add("buckeroo", block(RED))


CYCLE = image_id("cycle")


@compiled
def hatch(commands: Commands):
    commands.spawn(Position(50, 50), PackedSprite(CYCLE, 1.0, tint=(255, 200, 255, 255)))


def test_compiled_code_spawns_it_and_a_save_holds_it(tmp_path):
    world, other = new_world(), new_world()
    world.add_system(hatch)
    world.step()
    world.remove_system(hatch)
    before = checksum(world)
    save(world, tmp_path / "game")
    at(other)
    load(other, tmp_path / "game")
    assert at(world) == at(other) == pytest.approx((0, 200, 0), abs=1)
    assert checksum(world) == before


@pytest.mark.parametrize(("flags", "depth"), [(0, 32), (pygame.SRCALPHA, 32), (0, 24)])
def test_draw_shows_some_layers_through_a_camera_on_any_surface(world, flags, depth):
    hero = world.spawn(Position(500, 500), packed("red", layer=1, tint=(255, 255, 255, 128)))
    world.spawn(Position(500, 500), packed("green", layer=2), Shape(50, layer=3))
    world.spawn(Position(508, 500), Shape(2, colour="blue"))
    camera = Camera(1, 1, anchor=(10, 10), follow=hero)
    whole = pygame.Surface((40, 40), flags, depth)
    part = whole.subsurface(20, 20, 20, 20)
    part.set_clip(8, 0, 12, 20)
    kit.draw(world, part, camera, layers=range(2))
    half = (255, 0, 0, 128) if flags else (128, 0, 0, 255)
    assert tuple(whole.get_at((30, 30))) == pytest.approx(half, abs=5)
    assert whole.get_at((38, 30))[:3] == BLUE and whole.get_at((27, 30))[:3] == BLACK
    assert camera.x == 1
    with pytest.raises(TypeError, match="layers lists"):
        kit.draw(world, part, layers=1)


def test_a_thread_or_a_traceback_that_keeps_the_pixels_does_not_lock_the_canvas(monkeypatch):
    world, kept, canvas = new_world(), [], pygame.Surface((100, 100), depth=32)
    monkeypatch.setattr(RASTERISE, "machine_code", lambda: print)
    monkeypatch.setattr("covey.kit.drawing.software.paint", lambda *given: kept.append(given))
    world.spawn(Position(50, 50), packed("red"), Sprite("halves"))
    world.render(canvas)
    assert kept and not canvas.get_locked()


BOTH_PAINTERS = """
import json, warnings
import numpy as np, pygame
from covey import World, columns, kit
from covey.app import Window
from covey.kit.drawing.opengl import gpu

def picture(smooth, on_gpu):
    world, dice = World(), np.random.default_rng(1)
    world.resources.add(Window(gpu=on_gpu), transient=True)
    image = pygame.Surface((64, 32), pygame.SRCALPHA)
    pygame.draw.circle(image, "orange", (12, 16), 12)
    image.fill((0, 90, 255, 200), (36, 4, 24, 12))
    kit.add_drawing(world, smooth=smooth).add("two", image, frames=2)
    n = 400
    world.spawn_many(
        n,
        columns(kit.Position, x=dice.uniform(0, 400, n), y=dice.uniform(0, 300, n)),
        columns(kit.Rotation, angle=dice.uniform(-9, 9, n) * dice.integers(0, 2, n)),
        columns(kit.Scale, x=dice.choice([1, -2], n), y=dice.choice([1, 2], n)),
        columns(kit.PackedSprite, image=kit.image_id("two"), frame=np.arange(n),
                layer=np.arange(n) // 200, tint=dice.integers(100, 256, (n, 4))),
    )
    world.spawn(kit.Position(200, 150), kit.Shape(100, layer=0.5))
    canvas = pygame.Surface((400, 300), depth=32)
    canvas.fill("navy")
    canvas.set_clip(10, 20, 380, 260)
    world.render(canvas)
    return pygame.surfarray.array3d(canvas).astype(int)

with warnings.catch_warnings(record=True) as said:
    warnings.simplefilter("always")
    gaps = [abs(picture(s, True) - picture(s, False)).max(axis=2) for s in (True, False)]
refusal = ""
if gpu():
    gpu().largest_side = 400
    kit.drawing.atlas.FIRST_SIDE = 512
    try:
        picture(True, True)
    except ValueError as error:
        refusal = str(error)
print(json.dumps([[(g > 12).mean() for g in gaps], [str(w.message) for w in said], refusal]))
"""


def both_painters(env):
    command = [sys.executable, "-c", BOTH_PAINTERS]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_opengl_gives_the_same_picture_and_names_what_is_beyond_its_limit(desktop):  # noqa: F811
    pytest.importorskip("moderngl")
    unlike, said, refusal = both_painters(desktop.env)
    assert max(unlike) < 0.01 and said == []
    assert "GPU's limit of 400" in refusal and '"two"' in refusal


def test_without_opengl_it_says_so_once_and_draws_in_software(desktop):  # noqa: F811
    unlike, said, _ = both_painters(desktop.env | {"MESA_GL_VERSION_OVERRIDE": "2.1"})
    assert unlike == [0, 0] and len(said) == 1 and said[0].startswith("Drawing in software")
