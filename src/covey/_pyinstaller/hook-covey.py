"""What a frozen game needs of Covey that PyInstaller cannot see, as it is imported on first use."""

import sys
from pathlib import Path

from PyInstaller.utils.hooks import can_import_module, collect_submodules

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"

hiddenimports = ["numba", "covey.spatial.lanes", "covey.kit.drawing.blending"]
hiddenimports += collect_submodules("covey.persist")
hiddenimports += collect_submodules("pytiled_parser") + [_ZSTD] * can_import_module(_ZSTD)
# LLVM comes with Numba or not at all, and a frozen program cannot sweep or reload.
excludedimports = ["llvmlite", "distributed", "watchfiles"]
datas = [(str(Path(__file__).parent.parent / "inspector" / "page"), "covey/inspector/page")]
