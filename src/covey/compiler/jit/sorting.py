"""A stable sort, as Python's is. Numba's would reorder the items whose keys are equal."""

from typing import Any

from numba.core import types

from covey.toolchain.templates import overload

_RUN = 12  # Up to this many items are sorted in place, with nothing allocated.


def sort(items: Any, keys: Any, reverse: Any) -> None:
    """Sort the lists `items` and `keys`, which may be one list, by `keys`. Only compiled."""


def _may_be_nan(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(isinstance(item, types.Number) for item in kind) and any(map(_may_be_nan, kind))
    return isinstance(kind, types.Float)


def _check_order(key: Any) -> Any:
    def check(key: Any) -> None:
        if key != key:
            raise ValueError("NaN has no place in a sorted list. Leave it out first.")

    return check if _may_be_nan(key) else lambda key: None


def _choose(items: Any, keys: Any, reverse: Any) -> Any:
    if isinstance(items, types.Array):
        return lambda items, keys, reverse: items.sort()

    def merge_sort(items: Any, keys: Any, reverse: Any) -> None:
        count = len(items)
        for at in range(count):
            item, key, to = items[at], keys[at], at
            if count > 1:
                _check_order(key)
            while to % _RUN and (keys[to - 1] < key if reverse else key < keys[to - 1]):
                items[to], keys[to] = items[to - 1], keys[to - 1]
                to -= 1
            items[to], keys[to] = item, key
        width = _RUN
        while width < count:
            old_items, old_keys = items[:], keys[:]
            for start in range(0, count - width, 2 * width):
                left, right = start, start + width
                to = start
                while left < start + width:
                    taken = left
                    if right < count and right < start + 2 * width:
                        first, second = old_keys[left], old_keys[right]
                        if first < second if reverse else second < first:
                            taken = right
                    items[to], keys[to] = old_items[taken], old_keys[taken]
                    left, right, to = left + (taken == left), right + (taken != left), to + 1
            width *= 2

    return merge_sort if isinstance(items, types.List) else None


overload(_check_order, _check_order)
overload(sort, _choose)
