"""For a program that calls the runner: bundles the files that its own modules name."""

import sysconfig
from pathlib import Path
from typing import Any

from PyInstaller.config import CONF
from PyInstaller.log import logger

import covey
from covey._pyinstaller.program_files import Selection
from covey.host.bundle import MODULE_LIST


def hook(api: Any) -> None:
    folder = Path(api.analysis.inputs[-1][1]).parent.resolve()
    outputs = [Path(CONF[name]).resolve() for name in ("workpath", "distpath")]
    modules = _own_modules(api.module_graph, folder)
    names = {path.relative_to(folder).with_suffix("").parts[0] for path in modules}
    listed = Path(CONF["workpath"], MODULE_LIST)
    listed.write_text("\n".join(sorted(names)), "utf-8")
    api.add_datas([(str(listed), ".")])
    selection = Selection(folder, modules, outputs)
    for stored, path in sorted(selection.files.items()):
        logger.info("Covey bundles %s", path)
        api.add_datas([(str(path), str(stored.parent))])
    for warning in dict.fromkeys(selection.warnings):
        logger.warning("%s", warning)


def _own_modules(graph: Any, folder: Path) -> list[Path]:
    """The sources that PyInstaller has found imported, less any of a library below the folder."""
    found = (Path(node.filename) for node in graph.iter_graph() if node.filename)
    files = {file.parent.resolve() / file.name for file in found}
    libraries = [Path(covey.__file__).parent, Path(sysconfig.get_path("stdlib"))]
    return sorted(
        file
        for file in files
        if file.suffix in (".py", ".pyw") and folder in file.parents
        if "site-packages" not in file.relative_to(folder).parts
        if not any(library in file.parents for library in libraries)
    )
