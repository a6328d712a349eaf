"""How much a scene file may ask for. Each is far above real use, and docs/scenes.md states them."""

FILE_BYTES = 16 * 1024 * 1024

NESTING = 64
"""Tables and lists inside each other; also prefabs that extend or contain each other."""

ENTITIES = 1_000_000
"""In one spawn, with every prefab and child counted."""

VALUES = 20_000_000
"""Components, fields and list items in one spawn."""
