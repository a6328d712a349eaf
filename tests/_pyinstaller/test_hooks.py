"""Which of a program's files go into its bundle. Nothing here builds one."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from covey._pyinstaller import hook_folders

WANTED = {
    "hero [1].PNG": "",
    "sounds/jump.wav": "",
    "fonts/title.ttf": "",
    "maps/one.tmx": '<tileset source="sets/ground.json"/>',
    "maps/sets/ground.json": "{}",
    "maps/two.json": '{"tiledversion": "1.11"}',
    "scenes/menu.toml": "prefabs = 'parts.toml'",
    "scenes/parts.toml": "",
}
UNWANTED = {
    "game.py": 'read("scenes/menu.toml"), "my-secrets.json", "quick.save"',
    "rules/score.py": "",
    "secrets.json": "{}",
    "pyproject.toml": "",
    "quick.save": "",
    ".git/logo.png": "",
    "dist/game/hero.png": "",
    "out/game/hero.png": "",
    "env/pyvenv.cfg": "",
    "env/lib/icon.png": "",
    "env/lib/module.py": '"secrets.json"',
}


def test_the_hook_bundles_what_a_game_reads_and_nothing_private(tmp_path, monkeypatch):
    folder, work, added = tmp_path / "game", tmp_path / "work", []
    work.mkdir()
    for name, text in (WANTED | UNWANTED).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "maps" / "up").symlink_to(folder)
    settings = SimpleNamespace(CONF={"workpath": work, "distpath": folder / "out"})
    log = SimpleNamespace(logger=SimpleNamespace(info=lambda *_: None))
    monkeypatch.setitem(sys.modules, "PyInstaller.config", settings)
    monkeypatch.setitem(sys.modules, "PyInstaller.log", log)

    hook = runpy.run_path(str(Path(*hook_folders(), "hook-covey.cli.py")))["hook"]
    analysis = SimpleNamespace(inputs=[("game", str(folder / "game.py"), "PYSOURCE")])
    hook(SimpleNamespace(analysis=analysis, add_datas=added.extend))

    bundled = {Path(target, Path(source).name).as_posix(): source for source, target in added}
    assert Path(bundled.pop("covey-program.txt")).read_text().split() == ["game", "rules"]
    assert bundled == {name: str(folder / name) for name in WANTED}
