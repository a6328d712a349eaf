"""Which of a program's files go into its bundle. Nothing here runs PyInstaller."""

import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pygame
import pytest

from covey import World, kit
from tests.internals import bundle, hook_folders


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Write files, run the hook, and give the bundle's files with their sources, and warnings."""
    folder, work, added, warnings = tmp_path / "game", tmp_path / "work", [], []
    work.mkdir()
    settings = SimpleNamespace(CONF={"workpath": work, "distpath": folder / "art" / "out"})
    logger = SimpleNamespace(info=lambda *_: None, warning=lambda _, text: warnings.append(text))
    monkeypatch.setitem(sys.modules, "PyInstaller.config", settings)
    monkeypatch.setitem(sys.modules, "PyInstaller.log", SimpleNamespace(logger=logger))

    def build(files, imported=()):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        nodes = [SimpleNamespace(filename=str(folder / name)) for name in ("game.py", *imported)]
        api = SimpleNamespace(
            analysis=SimpleNamespace(inputs=[("game", str(folder / "game.py"), "PYSOURCE")]),
            module_graph=SimpleNamespace(
                iter_graph=lambda: [*nodes, SimpleNamespace(filename=None)]
            ),
            add_datas=added.extend,
        )
        runpy.run_path(str(Path(*hook_folders(), "hook-covey.cli.py")))["hook"](api)
        return {Path(to, Path(source).name).as_posix(): source for source, to in added}, warnings

    return build


GAME = '''
"""Not "logo.png"."""
HERE = Path(__file__).parent
SOUNDS = "sounds"
kit.add_drawing(world, HERE / "art"), kit.add_sound(world, folder=SOUNDS)
Sprite("hero [1].PNG"), Sprite("tree.png"), Text("contracts"), "quick.save"
read("scenes/menu.toml"), read(f"wave{n}.toml"), read("boss%d.toml" % n), read(f"{slot}.json")
load_map(world, os.path.join(HERE, "maps", "one.tmx")), HERE / "photos" / "used.jpg"
(HERE / "quests").glob("*.json")
open("levels.txt"), "Score: " + str(load("digits.png")), Sprite("gone.png")
'''
WANTED = {
    "hero [1].PNG": "",
    "digits.png": "",
    "art/tree.png": "",
    "art/far/hill.png": "",
    "art/two.json": '{"tiledversion": "1.11"}',
    "sounds/jump.wav": "",
    "rules/title.ttf": "",
    "photos/used.jpg": "",
    "maps/one.tmx": '<map><export target="copy.tmj"/><tileset source="sets/ground.json"/></map>',
    "maps/sets/ground.json": '{"tilewidth": 8, "image": "..\\\\ground.png"}',
    "maps/ground.png": "",
    "scenes/menu.toml": "entities = [{ components.Sprite.image = 'button.png' }]",
    "button.png": "",
    "wave1.toml": "",
    "boss2.toml": "",
    "quests/first.json": "{}",
    "levels.txt": "maps/three.tmx\nsecrets.json",
    "maps/three.tmx": "<map/>",
}
UNWANTED = {
    "game.py": GAME,
    "rules/score.py": 'Path(__file__).parent / "title.ttf"',
    "tools/upload.py": '"secrets.json"',
    "env/lib/site-packages/module.py": '"secrets.json"',
    "secrets.json": "{}",
    "logo.png": "",
    "quick.save": "",
    "contracts/signed.jpg": "",
    "photos/private.jpg": "",
    "maps/copy.tmj": "",
    "art/licence.txt": "",
    "art/.old/tree.png": "",
    "art/out/game/hero.png": "",
}


def test_the_hook_bundles_what_a_game_names_and_warns_of_what_it_cannot_find(build):
    imported = ["rules/score.py", "env/lib/site-packages/module.py"]
    bundled, warnings = build(WANTED | UNWANTED, imported)
    assert Path(bundled.pop("covey-program.txt")).read_text().split() == ["game", "rules"]
    assert sorted(bundled) == sorted(WANTED)
    assert [warning.split('"')[1] for warning in warnings] == ["quick.save", "*.json", "gone.png"]


def test_a_frozen_map_loads_what_it_names_outside_the_folder(build, tmp_path, monkeypatch):
    pygame.image.save(pygame.Surface((16, 16)), tmp_path / "t.png")
    size = 'tilewidth="16" tileheight="16"'
    bundled, warnings = build(
        {
            "game.py": 'load_map(world, "m.tmx")',
            "m.tmx": f'<map orientation="orthogonal" width="1" height="1" {size}>'
            '<tileset firstgid="1" source="../art/shared.tsx"/></map>',
            "../art/shared.tsx": f'<tileset {size}><image source="../t.png"/></tileset>',
        }
    )
    frozen = tmp_path / "elsewhere" / "_internal"
    for name, source in bundled.items():
        (frozen / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, frozen / name)
    monkeypatch.setattr(bundle, "folder", frozen)
    assert kit.load_map(World(), "m.tmx").alive
    assert len(bundled) == 4 and not warnings
