"""The kept copies of a world's systems, in snapshots, saves and checksums."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.sections import Section, SectionRows, SectionState
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import DamageError
from covey.systems.changed.watch import Watch

Key = tuple[str, int, str]
"""A system's name and place among namesakes, and a parameter's name or `OWN_ROWS`."""


class Watches(Section):
    section = "changed"

    def __init__(self, listed: Callable[[], Iterable[tuple[Key | None, Watch]]]) -> None:
        """`listed` gives each watch, with no key if it is not state."""
        self._listed = listed
        self._unclaimed: dict[Key, dict[type, SectionRows]] = {}
        """What was loaded for systems that are not here."""

    def claim(self, key: Key | None, watch: Watch) -> None:
        """Give a watch that has just been added what was loaded for it."""
        if key in self._unclaimed:
            watch.adopt(watch.prepare(self._unclaimed.pop(key)))

    def section_state(self) -> SectionState | None:
        found = self._unclaimed | {key: watch.contents() for key, watch in self._listed() if key}
        keys = sorted(key for key, contents in found.items() if contents)
        if not keys:
            return None
        state = SectionState({"watches": keys})
        for cls in {cls for key in keys for cls in found[key]}:
            parts = {n: found[key][cls] for n, key in enumerate(keys) if cls in found[key]}
            ids = [each.columns["id"] for each in parts.values()]
            watch = np.array(list(parts), np.int32).repeat(list(map(len, ids)))
            records = _joined([each.records for each in parts.values()])
            state.rows[cls] = SectionRows(records, {"watch": watch, "id": _joined(ids)})
        return state

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        keys = state.values.get("watches")
        if type(keys) is not list or not all(
            type(key) is tuple and tuple(map(type, key)) == (str, int, str) for key in keys
        ):
            raise DamageError("a system's copy has no owner")
        for rows in state.rows.values():
            if {k: v.dtype for k, v in rows.columns.items()} != {"watch": np.int32, "id": np.int64}:
                raise DamageError("a system's copy has the wrong columns")
            watch, slots = rows.columns["watch"].astype(np.int64), rows.columns["id"] & SLOT_MASK
            if (slots >= len(ids)).any() or (np.diff(watch << 32 | slots) <= 0).any():
                raise DamageError("a system's copy is out of order")

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        loaded = _by_key(state) if state else {}
        made = [(it, it.prepare(loaded.pop(key, {}) if key else {})) for key, it in self._listed()]

        def commit() -> None:
            self._unclaimed = loaded
            for watch, kept in made:
                watch.adopt(kept)

        return commit


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    joined: NDArray[Any] = np.concatenate(parts, dtype=parts[0].dtype)
    return joined


def _by_key(state: SectionState) -> dict[Key, dict[type, SectionRows]]:
    found: dict[Key, dict[type, SectionRows]] = {}
    for cls, rows in state.rows.items():
        for number, key in enumerate(state.values["watches"]):
            part = slice(*rows.columns["watch"].searchsorted([number, number + 1]).tolist())
            if part.start < part.stop:
                ids = {"id": rows.columns["id"][part]}
                found.setdefault(key, {})[cls] = SectionRows(rows.records[part], ids)
    return found
