"""Finding a program's code in a frozen application, which has no source files."""

import importlib.util
import inspect
import sys
from pathlib import Path
from types import CodeType


def code_of(path: Path) -> CodeType | None:
    """Return the code of the script, or of a bundled module, that had this file's name."""
    main = vars(sys.modules["__main__"])
    if Path(main.get("__file__", "")).stem == path.stem:
        # The script cannot be imported, but it is running: this call comes from it.
        frame = inspect.currentframe()
        while frame and not (frame.f_globals is main and frame.f_code.co_name == "<module>"):
            frame = frame.f_back
        return frame.f_code if frame else None
    if not path.stem.isidentifier() or path.stem in sys.stdlib_module_names:
        return None
    spec = importlib.util.find_spec(path.stem)
    get_code = getattr(spec and spec.loader, "get_code", None)
    return get_code(path.stem) if get_code else None
