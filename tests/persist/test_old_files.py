"""Files that 0.2.0 made under its own rules for time, sines and scales. Never rewrite one."""

from pathlib import Path

import pytest

from covey import DivergenceError, Entity, World, checksum, kit, load, save, scenes
from covey.persist import record, replay
from tests.persist import crowd
from tests.placing import place_of
from tests.platforms import needs_linux_bits

FOLDER = Path(__file__).with_name("fixtures")
STEPS = [1 / 60] * 20 + [0.25, 0.01, 1.0] + [1 / 60] * 20

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def moving(**settings):
    world = World(**settings)
    kit.add_motion(world)
    return world


def windmill(*extra, angle=0.25):
    """The recordings hold a scaled hub that spins through `STEPS`, and gains blades."""
    world = moving()

    def grow():
        if world.time.tick % 20 == 0:
            blade = kit.Position(), kit.Offset(3, 1, angle), kit.Rotation(), *extra
            world.spawn(*blade, parent=world.find("hub"))

    world.add_system(grow, "fixed", name="grow")
    return world


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        pytest.param("hitch", [], marks=needs_linux_bits),
        ("portable", []),  # With add_motion(portable=True).
        pytest.param("inherited", [kit.Scale(0.5, 0.75)], marks=needs_linux_bits),
    ],
)
def test_a_recording_plays_by_the_settings_of_its_time_which_then_end(path, name, extra):
    world = windmill(*extra)
    replay(world, FOLDER / f"2-{name}.recording")
    assert (world.time.tick, len(world)) == (57, 4)
    assert world.time.elapsed == pytest.approx(1 / 60 + sum(STEPS))
    with record(world, path):
        for dt in STEPS:
            world.step(dt)
    replay(today := windmill(*extra), path)
    assert checksum(today) == checksum(world) and world.time.tick == 57 + 115


@needs_linux_bits
def test_an_old_recording_that_diverges_stops_there_with_todays_settings():
    world = windmill(angle=1.0)
    with pytest.raises(DivergenceError, match="diverged at step 20:"):
        replay(world, FOLDER / "2-hitch.recording")
    assert world.time.tick == 21
    world.step(1.0)
    assert world.time.tick == 81


def test_a_correction_stops_an_old_recording_and_points_to_the_changelog():
    """Its grandchild was placed without the scale of its grandparent."""
    with pytest.raises(DivergenceError, match=r"at step 1:.*Covey 0\.2 made it.*CHANGELOG"):
        replay(moving(), FOLDER / "2-corrected.recording")


AS_DRAWN = {
    "trunk": (50.0, 10.0, 0.3, -2, 4),
    "arm": (28.529108564197166, 11.732287779778057, -0.2, -1, 2),  # InheritScale(0.5, 0.5)
    "hand": (19.523120108964996, 17.639247399093634, -0.7, -1, 2),  # The arm's, InheritScale()
    "ring": (19.523120108964996, 17.639247399093634, 0.3, 3, 3),  # The arm's, Scale(3, 3)
    "bar": (28.529108564197166, 11.732287779778057, 0.8, 1, 1),
    "label": (34.06146347586977, 20.299262107467616, 1.3, 1, 1),  # The bar's.
    "pet": (1.0, 2.0, 0, 5, 5),  # With no Offset.
}


def as_drawn(entity):
    place, turn = entity[kit.Position], entity.get(kit.Rotation) or kit.Rotation()
    own, above = (entity.get(cls) or cls() for cls in (kit.Scale, kit.ParentScale))
    return place.x, place.y, turn.angle, own.x * above.x, own.y * above.y


def test_the_children_in_an_old_save_look_as_they_did(path):
    world = moving()
    load(world, FOLDER / "2-scales.save")
    for _ in range(2):
        assert {each.name: as_drawn(each) for each in world.query(Entity)} == {
            name: pytest.approx(pose) for name, pose in AS_DRAWN.items()
        }
        world.run(2)
        save(world, path)
        load(world, path)
    assert world.find("arm")[kit.Scale] == kit.Scale(0.5, 0.5)


@pytest.mark.parametrize(("cap", "ticks"), [(None, 60), (8, 8)])
def test_an_old_save_goes_on_under_the_programs_cap(cap, ticks):
    world = moving(max_fixed_steps=cap)
    load(world, FOLDER / "2-scales.save")
    world.step(1.0)
    assert world.time.tick == 2 + ticks


@pytest.mark.parametrize("name", ["InheritScale", '"covey.InheritScale"'])
def test_a_scene_that_names_a_class_which_has_gone_opens(tmp_path, name):
    (path := tmp_path / "level.toml").write_text(f"[[entities]]\ncomponents.{name} = {{x = 0.5}}")
    scenes.read(path).spawn(world := World())
    assert world.query(kit.Scale).single() == kit.Scale(0.5, 1)


@pytest.mark.parametrize(
    ("inherited", "own"),
    [
        ("", "InheritScale = {x = 0.5}, Scale = {x = 3, y = 3}"),
        ("", "Scale = {x = 3, y = 3}, InheritScale = {x = 0.5}"),
        ("InheritScale = {x = 0.5}", "Scale = {x = 3, y = 3}"),
        ("Scale = {x = 3, y = 3}", "InheritScale = {x = 0.5}"),
        ("InheritScale = {x = 0.5, y = 2}", "InheritScale = {y = 1}"),
    ],
)
def test_a_scenes_inherited_scale_overrules_the_scale_beside_it(tmp_path, inherited, own):
    (path := tmp_path / "level.toml").write_text(
        f"prefabs.limb.components = {{{inherited}}}\n"
        f'entities = [{{prefab = "limb", components = {{{own}}}}}]'
    )
    scenes.read(path).spawn(world := World())
    assert world.query(kit.Scale).single() == kit.Scale(0.5, 1)


@pytest.mark.parametrize("way", ["recording", "save"])
def test_a_large_mixed_world_comes_back_by_slot_and_is_mended_from_there(way):
    world = crowd.new()
    (replay if way == "recording" else load)(world, FOLDER / f"2-crowd.{way}", crowd.TYPES)
    assert world.resources[crowd.Trail].digest == 270523
    assert sum(size.value for size in world.query(crowd.Size)) == 77847
    assert all(place_of(entity) == entity.id % 2**32 for entity in world.query(Entity))
    world.run(40)
    blocks = {place_of(entity) // 64 for entity in world.query(Entity).having(crowd.Red)}
    assert len(blocks) < len(world.query(crowd.Red)) // 64 + 6
