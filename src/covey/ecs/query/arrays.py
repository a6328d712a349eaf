"""`query.arrays()`: lending packed components out as structured NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from covey.ecs.components.packed import layout_of
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Maybe, Selector
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.slots import Int64s
from covey.errors import CoveyRuntimeError, CoveyTypeError, names


@contextmanager
def lend(
    store: Store, selector: Selector, some: Callable[[], Int64s] | None = None
) -> Iterator[Any]:
    """`some` gives the places to lend, if not all that match."""
    _check_terms(selector)
    bits = store.bits(selector)
    _check_not_borrowed(store, selector, bits)
    places = some() if some else None
    loans = {cls: store.lend(cls, bits, places) for cls in selector.required()}
    arrays: list[NDArray[Any]] = []
    for term in selector.terms:
        if term in loans:
            arrays.append(loans[term].records)
        else:
            ids = store.ids_at(bits.span() if places is None else places).copy()  # For use later.
            ids.flags.writeable = False
            arrays.append(ids)
    block = (selector, bits)

    def give_back() -> None:
        for loan in loans.values():
            loan.end()
        if block in store.borrowed:
            store.borrowed.remove(block)

    try:
        store.borrowed.append(block)
        for loan in loans.values():
            loan.begin()
        yield tuple(arrays) if len(arrays) > 1 else arrays[0]
        give_back()
    except BaseException:
        give_back()
        raise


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
        if shared and bits.overlaps(other_bits):
            raise CoveyRuntimeError(
                f"{selector}.arrays() overlaps the open block of {other}: both hold the "
                f"{names(shared)} of some entity, and one's writes would undo the other's. "
                "Close the first block before the second."
            )
