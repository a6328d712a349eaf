"""For a program that calls the runner: bundles the maps, images and sounds beside its script."""

from pathlib import Path
from typing import Any

from PyInstaller.config import CONF
from PyInstaller.log import logger

from covey._pyinstaller.program_files import data_files, module_names
from covey.core.host.bundle import MODULE_LIST


def hook(api: Any) -> None:
    folder = Path(api.analysis.inputs[-1][1]).parent
    outputs = [Path(CONF[name]).resolve() for name in ("workpath", "distpath")]
    listed = Path(CONF["workpath"], MODULE_LIST)
    listed.write_text("\n".join(module_names(folder, outputs)), "utf-8")
    api.add_datas([(str(listed), ".")])
    for path in data_files(folder, outputs):
        logger.info("Covey bundles %s", name := path.relative_to(folder))
        api.add_datas([(str(path), str(name.parent))])
