"""Saves, snapshots and recordings, and the one codec of component values."""

from covey.persist.classes import codec, schema

__all__ = ["codec", "schema"]
