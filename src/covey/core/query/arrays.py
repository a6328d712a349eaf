"""`query.arrays()`: lending packed components out as structured NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from covey.core.components.packed import layout_of
from covey.core.errors import CoveyRuntimeError, CoveyTypeError, names
from covey.core.query.selector import Maybe, Selector
from covey.core.storage.bits import Bits
from covey.core.storage.slots import as_index

if TYPE_CHECKING:
    from covey.core.entities.store import Store


@contextmanager
def lend(store: Store, selector: Selector) -> Iterator[Any]:
    _check_terms(selector)
    bits = store.bits(selector)
    _check_not_borrowed(store, selector, bits)
    slots = bits.span()
    places = {cls: store.pool(cls).locate(slots) for cls in selector.required()}
    records = {cls: store.pool(cls).get(where) for cls, where in places.items()}
    arrays: list[NDArray[Any]] = []
    for term in selector.terms:
        if term in records:
            arrays.append(records[term])
        else:
            ids = store.ids[as_index(slots)].copy()  # Ids are collected for use after the block.
            ids.flags.writeable = False
            arrays.append(ids)
    loan = (selector, bits)
    store.borrowed.append(loan)
    try:
        yield tuple(arrays) if len(arrays) > 1 else arrays[0]
    finally:
        store.borrowed.remove(loan)
        for cls, array in records.items():
            if not isinstance(places[cls], slice):
                store.pool(cls).put(places[cls], array)
            array.flags.writeable = False  # A late write would be lost, or land on someone else.


def _check_terms(selector: Selector) -> None:
    for term in selector.terms:
        if isinstance(term, Maybe):
            raise CoveyTypeError(
                f"{selector}.arrays() cannot give an optional term. Use one query with "
                f"{term.cls.__name__} and one without."
            )
    for cls in selector.required():
        if not layout_of(cls):
            raise CoveyTypeError(
                f"{selector}.arrays() needs @packed classes, and {cls.__name__} is not one. "
                f"To filter by it, write .having({cls.__name__})."
            )


def _check_not_borrowed(store: Store, selector: Selector, bits: Bits) -> None:
    for other, other_bits in store.borrowed:
        shared = [cls for cls in selector.required() if cls in other.required()]
        if shared and (bits.mask & other_bits.mask).any():
            raise CoveyRuntimeError(
                f"{selector}.arrays() overlaps the open block of {other}: both hold the "
                f"{names(shared)} of some entity, and one's writes would undo the other's. "
                "Close the first block before the second."
            )
