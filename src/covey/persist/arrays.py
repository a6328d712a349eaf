"""NumPy's types, arrays and scalars as plain values and bytes, with no trace of padding."""

from __future__ import annotations

import math
import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from covey.errors import DamageError

DEEPEST_RECORD, MOST_FIELDS = 32, 10_000

_SIMPLE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|c8|c16|[SUV]\d{1,9}|[Mm]8(\[\w+\])?)")


def simple_dtype(text: str) -> np.dtype[Any]:
    """Return the type of a text such as "<f8". None of these holds pointers."""
    if not _SIMPLE.fullmatch(text):
        raise DamageError(f"{text!r} is no array type")
    return np.dtype(text)


def split_dtype(dtype: np.dtype[Any]) -> tuple[Any, ...]:
    _check_size(dtype)
    titled = len(dtype.fields or ()) != len(dtype.names or ())
    if titled or dtype.metadata or dtype.type is np.record:
        raise TypeError("the titles, metadata or record class of a NumPy type cannot be kept")
    if dtype.subdtype is not None:
        return ("repeated", *dtype.subdtype)
    if dtype.fields is not None:
        fields = [(name, *dtype.fields[name][:2]) for name in dtype.names or ()]
        return ("record", dtype.itemsize, dtype.isalignedstruct, *fields)
    if not _SIMPLE.fullmatch(dtype.str):
        raise TypeError(f"NumPy's type {dtype} has no form that every platform reads")
    return (dtype.str,)


def join_dtype(text: str, *rest: Any) -> np.dtype[Any]:
    made: np.dtype[Any]
    if text == "repeated":
        made = np.dtype((_checked(rest[0]), tuple(rest[1])))
    elif text == "record":
        size, aligned, *fields = rest
        form = {
            "names": [field[0] for field in fields],
            "formats": [_checked(field[1]) for field in fields],
            "offsets": [field[2] for field in fields],
            "itemsize": size,
        }
        made = np.dtype(form, align=bool(aligned))  # type: ignore[call-overload]
    else:
        made = simple_dtype(text)
    _check_size(made)
    return made


def _check_size(dtype: np.dtype[Any]) -> None:
    """NumPy walks records by recursion, and a few that share their parts can stand for billions."""
    found = [(dtype.base, 0)]
    for each, depth in found:
        found += [(each[name].base, depth + 1) for name in each.names or ()]
        if depth > DEEPEST_RECORD or len(found) > MOST_FIELDS:
            raise ValueError("an array's records are nested beyond the limit")


def _checked(dtype: object) -> np.dtype[Any]:
    if not isinstance(dtype, np.dtype):
        raise DamageError("an array has no type")
    return dtype


def tidied(array: NDArray[Any], *, one_nan: bool) -> NDArray[Any]:
    """Return an array in C order with zeros for padding; with `one_nan`, every NaN the same.

    The sign and payload of a NaN depend on the processor that made it.
    """
    if array.dtype.names is not None:
        kinds = [array.dtype[name] for name in array.dtype.names]
        alike = len(set(kinds)) == 1 and kinds[0].kind in "iuf"
        if alike and kinds[0].itemsize * len(kinds) == array.itemsize:  # One pass will do.
            flat = np.ascontiguousarray(array).reshape(-1).view(kinds[0])
            return tidied(flat, one_nan=one_nan).view(array.dtype).reshape(array.shape)
        clean = np.zeros(array.shape, array.dtype)
        _copy_fields(array, clean, one_nan)
        return clean
    if one_nan and array.dtype.kind in "fc" and np.isnan(array).any():
        array = array.copy()
        for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
            part[np.isnan(part)] = math.nan
    return np.asarray(array, order="C")


def _copy_fields(source: NDArray[Any], target: NDArray[Any], one_nan: bool) -> None:
    for name in source.dtype.names or ():
        column = source[name]
        if column.dtype.names is not None:
            _copy_fields(column, target[name], one_nan)
        else:
            target[name] = tidied(column, one_nan=True) if one_nan else column


def split_array(array: NDArray[Any]) -> tuple[Any, ...]:
    order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
    data = tidied(array, one_nan=False).tobytes()
    return (array.dtype, data, order, array.flags.writeable, *array.shape)


def join_array(dtype: Any, data: bytes, order: Any, writeable: bool, *shape: int) -> NDArray[Any]:
    if type(data) is not bytes or any(type(length) is not int or length < 0 for length in shape):
        raise DamageError("an array has no data or no shape")
    if len(shape) > 64 or math.prod(shape) * _checked(dtype).itemsize != len(data):
        raise DamageError("an array's shape does not fit its data")
    if not dtype.itemsize and 0 not in shape and dtype.names is None:
        raise DamageError("an array's items have no size")
    array = np.ndarray(shape, dtype, data).copy(order) if data else np.zeros(shape, dtype)
    array.flags.writeable = bool(writeable)
    return array


class View(NamedTuple):
    """An array, and how it lies in the memory that it shares with others.

    That is counted in bytes, or for an array of objects in items.
    """

    array: NDArray[Any]
    offset: int
    strides: tuple[int, ...]

    def is_sound(self) -> bool:
        """Return whether a file's view fits its array, and lies within its memory."""
        fits = can_be_a_view(self.array) and len(self.strides) == self.array.ndim
        return (
            fits and all(abs(step) < sys.maxsize for step in self.strides) and self.extent()[0] >= 0
        )

    @classmethod
    def of(cls, array: NDArray[Any], start: int) -> View:
        """Return how an array lies in the memory that begins at this address."""
        unit = _unit(array)
        steps = tuple(step // unit for step in array.strides)
        return cls(array, (array.ctypes.data - start) // unit, steps)

    def extent(self) -> tuple[int, int]:
        """Return where it starts, and where it stops."""
        spans = [(n - 1) * step for n, step in zip(self.array.shape, self.strides, strict=True)]
        low, high = sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
        return self.offset + low, self.offset + high + self.array.itemsize // _unit(self.array)


def _unit(array: NDArray[Any]) -> int:
    return array.itemsize if array.dtype.hasobject else 1


def can_be_a_view(array: Any) -> bool:
    is_array = type(array) is np.ndarray and array.nbytes > 0
    return is_array and (array.dtype == object or not array.dtype.hasobject)


def are_sound(views: list[View]) -> bool:
    """Return whether a file's views can share memory: a number must never pass for a pointer."""
    return all(map(View.is_sound, views)) and len({v.array.dtype.hasobject for v in views}) == 1


def shared_memory(arrays: list[NDArray[Any]]) -> list[list[View]]:
    """Return each group of arrays whose memory overlaps, in the order of the list."""
    if all(array.flags.owndata for array in arrays):
        return []
    bounds = sorted((*byte_bounds(each), n) for n, each in enumerate(arrays) if can_be_a_view(each))
    groups: list[tuple[int, list[int]]] = []
    end = 0
    for low, high, number in bounds:
        if low >= end:
            groups.append((low, []))
        groups[-1][1].append(number)
        end = max(end, high)
    found = []
    for start, numbers in sorted(groups, key=lambda group: min(group[1])):
        if len(members := [arrays[number] for number in sorted(numbers)]) > 1:
            first = start - start % max(each.dtype.alignment for each in members)
            found.append([View.of(each, first) for each in members])
    return found


def laid_over(views: list[View], existing: list[NDArray[Any] | None]) -> list[NDArray[Any]]:
    """Return an array for each view, over one memory, and not yet filled.

    Those that are `existing` are used if all are, or if one of them is that whole memory.
    """
    size, memory = max(view.extent()[1] for view in views), None
    unit, dtype = _unit(views[0].array), object if views[0].array.dtype.hasobject else np.uint8
    for view, array in zip(views, existing, strict=True):
        if array is None or not (array.flags.forc and array.flags.writeable):
            continue
        if view[1:] == View.of(array, array.ctypes.data)[1:] and size * unit == array.nbytes:
            memory = array.ravel("K").view(dtype)
    if memory is None and any(array is None for array in existing):
        memory, existing = np.zeros(size, dtype), [None] * len(views)
    made = []
    for (like, offset, strides), array in zip(views, existing, strict=True):
        if array is None:
            steps = [step * unit for step in strides]
            array = np.ndarray(like.shape, like.dtype, memory, offset * unit, steps)
            array.flags.writeable = like.flags.writeable
        made.append(array)
    return made


def split_scalar(scalar: np.generic) -> tuple[Any, ...]:
    return (scalar.dtype, tidied(np.asarray(scalar, scalar.dtype), one_nan=False).tobytes())


def join_scalar(dtype: Any, data: bytes) -> Any:
    if not _checked(dtype).itemsize:
        return dtype.type()
    if dtype.kind in "SU" and type(data) is bytes:  # An array would drop the zeros at its end.
        wide = "utf-32-be" if dtype.str[0] == ">" else "utf-32-le"
        return dtype.type(data if dtype.kind == "S" else data.decode(wide, "surrogatepass"))
    return join_array(dtype, data, "C", True)[()]


def join_objects(shape: tuple[int, ...], *items: Any) -> NDArray[Any]:
    return np.fromiter(items, object, len(items)).reshape(shape)


_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_MOST_SEED_WORDS = 1024


def split_generator(generator: np.random.Generator) -> tuple[Any, ...]:
    """Return the state, then the seed sequence, from which `spawn` makes its children."""
    bits: Any = generator.bit_generator
    if type(bits) not in (getattr(np.random, name) for name in _BIT_GENERATORS):
        raise TypeError(f"{type(bits).__name__} is not one of NumPy's own bit generators")
    seeds = bits.seed_seq
    if type(seeds) is not np.random.SeedSequence:
        return (bits.state,)
    entropy, key = (
        tuple(map(int, np.array(each, object).flat)) for each in (seeds.entropy, seeds.spawn_key)
    )
    _check_seeds(entropy, key, seeds.pool_size)
    return bits.state, entropy, key, seeds.pool_size, seeds.n_children_spawned


def _check_seeds(entropy: tuple[int, ...], key: tuple[int, ...], pool: int) -> None:
    words = sum(int.bit_length(number) // 32 + 1 for number in entropy + key)
    if max(words, pool) > _MOST_SEED_WORDS:
        raise ValueError("a random generator's seed is beyond the limit")


def join_generator(state: dict[str, Any], *sequence: Any) -> Any:
    name = state["bit_generator"]
    if name not in _BIT_GENERATORS:
        raise DamageError(f"{name!r} is no random generator")
    # NumPy trusts these positions, and would read outside its memory.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise DamageError("a random generator is out of range")
    entropy, key, pool, spawned = sequence or ((0,), (), 4, 0)
    _check_seeds(entropy, key, pool)
    seeds = np.random.SeedSequence(
        entropy[0] if len(entropy) == 1 else entropy,
        spawn_key=key,
        pool_size=pool,
        n_children_spawned=spawned,
    )
    bits = getattr(np.random, name)(seeds)
    bits.state = state
    return np.random.Generator(bits)
