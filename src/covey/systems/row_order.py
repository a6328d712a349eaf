"""`add_system(order=...)`: the orders in which a per-entity system can visit its rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from covey.compiler.row_order import RowOrder
from covey.compiler.shuffling import shuffled
from covey.ecs.entities.store import Store
from covey.ecs.query.rows import RowReader
from covey.ecs.query.selector import Selector
from covey.errors import SystemDefinitionError, suggest
from covey.systems.parameters.base import Context
from covey.systems.parents_first import ParentsFirst
from covey.systems.signature import Signature

ORDERS = ("random", "parents_first")


def row_order(order: object, name: str, signature: Signature, context: Context) -> RowOrder | None:
    """Return the order that a system asks for; None for all its rows, by place."""
    if order is None:
        return None
    if order not in ORDERS:
        raise SystemDefinitionError(
            f'System "{name}" asks for the order {order!r}, but the orders are '
            f"{', '.join(map(repr, ORDERS))}.{suggest(str(order), ORDERS)}"
        )
    if signature.selector is None:
        raise SystemDefinitionError(
            f'System "{name}" runs once, so order={order!r} has no rows to put in order. '
            "Give it a component or an EntityId as a parameter."
        )
    if context.parallel:
        raise SystemDefinitionError(
            f'System "{name}" is parallel, so its rows have no order. '
            f"Remove parallel=True or order={order!r}."
        )
    if order == "parents_first":
        return RowOrder(arrange=ParentsFirst(context.store))
    return RowOrder(random=True)


def rows_in_order(
    order: RowOrder,
    context: Context,
    has_drawn: bool,
    skips_doomed: bool,
    store: Store,
    selector: Selector,
) -> Iterator[Any]:
    """Begin a plain system's loop. With `has_drawn`, a parameter has taken this run's key."""
    bits = store.bits(selector)
    places = order.places(bits)
    if order.random:
        places = shuffled(
            places, context.draws.last_key() if has_drawn else context.draws.next_key()
        )
    walk = bits.walk(places)
    if skips_doomed:
        walk = (place for place in walk if store.id_of(place) not in context.doomed)
    return map(RowReader(store, selector).read, walk)
