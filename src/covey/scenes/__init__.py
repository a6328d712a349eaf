"""Levels and prefabs, read from TOML and JSON files."""

from covey.scenes.scene import Prefab, Scene, read

__all__ = ["Prefab", "Scene", "read"]
