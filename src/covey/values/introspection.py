"""Small questions about classes and values, whose answers differ by version or by library."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

FROZEN_DICTS: tuple[type[dict[Any, Any]], ...] = (
    (vars(builtins)["frozendict"],) if hasattr(builtins, "frozendict") else ()
)
"""Holds `frozendict` from Python 3.15, which is no subclass of `dict`."""
DICTS: tuple[type[dict[Any, Any]], ...] = (dict, *FROZEN_DICTS)

HEAP_TYPE = 1 << 9
"""The flag of a class that was made at run time, as every `class` statement's is."""


def is_coveys(module: str) -> bool:
    """Return whether the module of this name is Covey's. The demos count as a user's."""
    package, _, rest = module.partition(".")
    return package == "covey" and rest.partition(".")[0] != "demos"


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def unsized(number: float) -> float:
    """Return an array's item as a Python number, whose sums are neither wrapped nor rounded."""
    return number.item() if isinstance(number, np.generic) else number


def has_masked_values(value: Any) -> bool:
    """Return whether `np.asarray` would uncover values. Others do not pay to import `numpy.ma`."""
    if not hasattr(value, "recordmask"):
        return False
    return bool(np.ma.getmaskarray(value).tobytes().strip(b"\0"))  # A record has several flags.
