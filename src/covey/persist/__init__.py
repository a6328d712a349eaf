"""Saves, snapshots and recordings, and the one codec of component values.

`snapshot`, `restore`, `checksum`, `save`, `load` and `Restored` are imported from `covey`.
"""

from covey.persist.classes import codec, schema
from covey.persist.recording import record
from covey.persist.replaying import replay
from covey.persist.snapshots import Snapshot

__all__ = ["Snapshot", "codec", "record", "replay", "schema"]
