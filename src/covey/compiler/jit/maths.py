"""The everyday functions of `math` and NumPy that Numba lacks for plain numbers."""

import math
from typing import Any

import numpy as np
from numba.core import types

from covey.toolchain.templates import overload


def _are_numbers(*kinds: Any) -> bool:
    return all(isinstance(kind, types.Integer | types.Float) for kind in kinds)


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if _are_numbers(a, a_min, a_max):
        return lambda a, a_min, a_max: min(max(a, a_min), a_max)
    return None


def _fmod(x: Any, y: Any) -> Any:
    return (lambda x, y: np.fmod(float(x), float(y))) if _are_numbers(x, y) else None


def _log(x: Any, base: Any) -> Any:
    return (lambda x, base: math.log(x) / math.log(base)) if _are_numbers(x, base) else None


def _hypot(x: Any, y: Any, z: Any) -> Any:
    return (lambda x, y, z: math.hypot(math.hypot(x, y), z)) if _are_numbers(x, y, z) else None


def _dist(p: Any, q: Any) -> Any:
    if not all(isinstance(point, types.BaseTuple) and _are_numbers(*point) for point in (p, q)):
        return None
    if len(p) == len(q) == 2:
        return lambda p, q: math.hypot(p[0] - q[0], p[1] - q[1])
    if len(p) == len(q) == 3:
        return lambda p, q: math.hypot(p[0] - q[0], p[1] - q[1], p[2] - q[2])
    return None


def _isclose(a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    def isclose(a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
        if math.isinf(a) or math.isinf(b):
            return a == b
        return abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)

    return isclose if _are_numbers(a, b) else None


for _function, _choose in (
    (np.clip, _clip),
    (math.fmod, _fmod),
    (math.log, _log),
    (math.hypot, _hypot),
    (math.dist, _dist),
    (math.isclose, _isclose),
):
    overload(_function, _choose)
