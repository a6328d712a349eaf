"""What a recording says happened, in order. Like the save model, this is kept for good.

An entry is a MessagePack array of its tag and then its fields. A `check` is the start of the
world's checksum, in which a value that cannot be saved counts as its class. `constants` are as in a
`Description`. Tag 9 is from version 2. Tags 10 and 11, and each field that has a default, are from
version 3.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

import msgspec

from covey.persist.save_model import Count, Graph, Value

CHECK_BYTES = 8
"""How much of a checksum a recording keeps."""


class _Entry(msgspec.Struct, array_like=True):
    pass


class Start(_Entry, tag=0):
    """The first entry: the world is in the recording's first state."""

    check: bytes


class Step(_Entry, tag=1):
    dt: float


class Stepped(_Entry, tag=2):
    """The step has ended, perhaps by an exception. `check` is empty if none was taken."""

    raised: bool
    check: bytes


class Emit(_Entry, tag=3):
    """An event from outside, on an entity or, for id 0, on the world."""

    graph: Graph
    event: Value
    id: Count
    bubble: bool
    raised: bool = False
    constants: list[tuple[tuple[str, ...], Value]] = []


class Replace(_Entry, tag=4):
    """A load or restore: from outside, or by the game during the step or event before it."""

    by_game: bool
    state: Count | None
    """Which of the recording's states. None for a snapshot that the game takes in a replay too."""
    check: bytes


class Refused(_Entry, tag=5):
    """A load by the game that raised."""

    error: Literal["format", "file"]
    code: int
    message: str


class Finish(_Entry, tag=6):
    """The last entry. It has no check if an interrupt left the world half changed."""

    check: bytes
    state: Count | None = None
    """The world at the end, which can be compared when the classes no longer fit the checks.
    None if it cannot be saved, or was left half changed."""


class Scripted(_Entry, tag=7):
    """The program's `script` may have changed the world, so a replay has to let it do so too."""


class Classes(_Entry, tag=8):
    """The `outlines` of the classes that the checks counted. A replay counts no others."""

    outlines: dict[str, list[str]]
    attributes: dict[str, list[str]] | None = None
    """Those that they counted beside the fields, if that is known."""


class Call(_Entry, tag=9):
    """A call from outside, as a tuple of its name and arguments.

    - "set_state": the member.
    - "start_timer": the entity's id or 0, seconds, event and repeat. "cancel_timer": the timer.
    - From version 3, "reseed": the seed. "set_time": "scale" or "fixed_dt", and the value.
    """

    graph: Graph
    call: Value
    constants: list[tuple[tuple[str, ...], Value]] = []


class Origin(_Entry, tag=10):
    """What made the recording, such as "0.3.0" on "Linux x86_64". A frozen game has no release."""

    release: str
    platform: str
    seed: int = 0
    settings: dict[str, str] = {}
    """These and the seed are the options of `covey run`, if that made it."""


class Resume(_Entry, tag=11):
    """An interrupt cut a step or an event short, which is left out. The game went on from here."""

    state: Count


Input: TypeAlias = Emit | Call | Replace | Refused | Resume
Remark: TypeAlias = Scripted | Classes | Origin
Entry: TypeAlias = Start | Step | Stepped | Finish | Input | Remark
