"""What a frozen game needs of Covey that PyInstaller cannot see, as it is imported on first use."""

from pathlib import Path

hiddenimports = ["numba", "covey.persist"]
datas = [(str(Path(__file__).parent.parent / "inspector" / "page"), "covey/inspector/page")]
