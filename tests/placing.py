"""Making a small world place and mend its entities as a large one does."""

from tests.internals import internals, mending, placing


def crowded(world):
    """Lower the number of slots from which the world has homes."""
    internals(world).store.divide_beyond(4)
    return world


def mend(world, shares=None):
    """Begin a sweep unless one is under way, and do some shares of it, or all that are left."""
    store = internals(crowded(world)).store
    if store.changing:
        return
    if store.homes is None:
        placing.divide(store)
    store.homes.cursor = store.homes.cursor or 1
    for _ in range(1000 if shares is None else shares):
        if store.homes.cursor:
            mending.mend(store)


def place_of(entity):
    return internals(entity.world).store.place_at[entity.id % 2**32]
