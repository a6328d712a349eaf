"""Covey's classes in files: public ones only, and their fields are kept for good.

fixtures/N.classes.txt lists those that came with format N, each with its fields then. To rename or
drop a class or a field, convert it in `persist/old_files.py`.
"""

from pathlib import Path

import pytest

import covey
from covey import FormatError, World, app, kit, save, scenes
from tests.internals import (
    ClassSchema,
    Sine,
    has_fields,
    is_own,
    name_of,
    own_class,
    schema_of,
    todays_name,
)
from tests.persist.parts import Box

LISTS = sorted(Path(__file__).with_name("fixtures").glob("*.classes.txt"))
LINES = [line for path in LISTS for line in path.read_text().splitlines()]
SAVED = {name: fields for name, *fields in map(str.split, LINES)}


def test_no_saved_class_or_field_has_gone_and_each_new_field_has_a_default():
    for name, fields in SAVED.items():
        cls = own_class(todays_name(name))
        assert cls is not None, name
        if schema_of(cls).migrate is None:
            today = ClassSchema(cls)
            assert set(fields) <= set(today.fields), name
            assert all(today.defaults[new] for new in today.fields if new not in fields), name


def test_every_class_that_can_be_saved_is_listed():
    public = [getattr(package, name) for package in (covey, app, kit) for name in package.__all__]
    classes = [each for each in public if isinstance(each, type) and is_own(each)]
    assert {name_of(cls) for cls in classes if has_fields(cls)} == {*map(todays_name, SAVED)}


@pytest.mark.parametrize("value", [Sine(), kit.ScriptedInput({})])
def test_a_private_class_or_a_service_is_in_no_save(path, value):
    world = World()
    world.spawn(Box(value))
    with pytest.raises(FormatError, match=type(value).__name__):
        save(world, path)


@pytest.mark.parametrize("name", ["Sine", "Assets", "PygameInput"])
def test_nor_can_a_scene_make_one(tmp_path, name):
    path = tmp_path / "level.toml"
    path.write_text(f"[[entities]]\ncomponents.{name} = {{}}")
    with pytest.raises(FormatError, match=f'Unknown class "{name}"|cannot be a component'):
        scenes.read(path)
