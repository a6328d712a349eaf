"""All that Covey takes from Numba beyond its documented extension API.

`cache` is all that a warm start needs; the other modules serve compiling. Each begins by listing
the names that it calls or overrides, since an override that Numba no longer calls fails in silence.
"""

import operator
import pkgutil

from covey.errors import CompileError


def require(owner: object, names: str) -> None:
    """Raise `CompileError` unless `owner` has each of these names, which spaces separate.

    `owner` is one of Numba's objects, or the "module" or "module:Class" to look in.
    """
    for name in names.split():
        try:
            found = pkgutil.resolve_name(owner) if isinstance(owner, str) else owner
            operator.attrgetter(name)(found)
        except (ImportError, AttributeError) as error:
            from numba import __version__

            label = owner.replace(":", ".") if isinstance(owner, str) else type(owner).__name__
            raise CompileError(
                f"Covey needs {label}.{name}, which Numba {__version__} does not have. Install a "
                "release of Numba that Covey supports (`pip check` names them), or set "
                "COVEY_COMPILE=0 to run everything as Python."
            ) from error
